import copy
import pickle
import tracemalloc

import numpy as np
import pytest

import typedtensor as tt
from typedtensor.nn import functional as F
from typedtensor.nn.attention.bias import CausalBias, CausalVariant, causal_lower_right, causal_upper_left


def peak_bytes(call):
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_causal_attention_builds_neither_the_scores_nor_the_mask():
    length = 4096
    x = tt.randn(1, 1, length, 8)
    peak = peak_bytes(lambda: F.scaled_dot_product_attention(x, x, x, causal_lower_right(length, length)))
    assert peak < length * length / 2


def test_convolution_does_not_copy_out_every_window_at_once():
    image, weight = tt.ones(1, 4, 400, 400), tt.ones(2, 4, 7, 7)
    assert peak_bytes(lambda: F.conv2d(image, weight, padding=3)) < 10 * image.numel() * 4


def test_a_causal_bias_is_a_bool_matrix():
    bias = causal_lower_right(2, 4)
    assert isinstance(bias, CausalBias) and isinstance(bias, tt.BoolTensor2D)
    assert (bias.variant, bias.seq_len_q, bias.seq_len_kv) == (CausalVariant.LOWER_RIGHT, 2, 4)
    assert bias.int().tolist() == [[1, 1, 1, 0], [1, 1, 1, 1]]
    assert (~causal_upper_left(2, 3)).int().tolist() == [[0, 1, 1], [0, 0, 1]]
    assert "True" in repr(bias)
    for twin in (copy.deepcopy(bias), copy.copy(bias), pickle.loads(pickle.dumps(bias))):
        assert isinstance(twin, CausalBias) and twin.variant is bias.variant and tt.equal(twin, bias)
    with pytest.raises(tt.ArgumentError, match="read-only"):
        bias.fill_(False)


def test_attention_dropout_zeroes_weights_and_keeps_their_mean():
    zeros = tt.zeros(200, 4)
    weights = F.scaled_dot_product_attention(zeros, zeros, tt.eye(200), dropout_p=0.25).numpy()
    np.testing.assert_allclose(np.unique(weights), [0, 1 / 150], rtol=1e-6)
    assert (weights == 0).mean() == pytest.approx(0.25, abs=0.01)


def test_fractional_pooling_draws_its_windows():
    image = tt.randn(2, 3, 16, 16)
    (values, first), (_, second) = (F.fractional_max_pool2d(image, 2, 11, return_indices=True) for _ in "ab")
    assert not tt.equal(first, second)
    assert tt.equal(image.flatten(2).gather(2, first.flatten(2)), values.flatten(2))


@pytest.mark.parametrize(
    "call",
    [
        lambda x: F.conv2d(x, x),
        lambda x: F.max_pool2d(x, 2),
        lambda x: F.batch_norm(x, None, None, training=True),
        lambda x: F.layer_norm(x, (4,)),
    ],
)
def test_a_result_can_be_changed_in_place(call):
    x = tt.randn(2, 3, 4, 4, requires_grad=True)
    (expected,) = tt.autograd.grad(call(x).relu().sum(), x)
    assert tt.equal(tt.autograd.grad(call(x).relu_().sum(), x)[0], expected)


def test_a_refused_batch_norm_leaves_the_running_statistics():
    mean, shared_variance = tt.zeros(3), tt.ones(1).expand(3)
    with pytest.raises(tt.ArgumentError):
        F.batch_norm(tt.randn(4, 3), mean, shared_variance, training=True)
    assert not mean.any()


IMAGE, ROWS = tt.ones(1, 2, 4, 4), tt.ones(4, 4)
GRU = ([tt.ones(12, 4)] * 2, False, 1, 0.0, False, False)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: F.conv2d(IMAGE, IMAGE, stride=0), "stride must be at least 1"),
        (lambda: F.conv2d(IMAGE, IMAGE, stride=2, padding="same"), "needs a stride of 1"),
        (lambda: F.conv2d(IMAGE, IMAGE.double()), "float32 does not match float64"),
        (lambda: F.conv2d(IMAGE, IMAGE, padding=1 << 40), "too large"),
        (lambda: F.conv2d(IMAGE, IMAGE, stride=1 << 40, padding=1 << 40), "too large"),
        (lambda: F.max_pool2d(IMAGE, (2, 2, 2)), "one for each of 2 axes"),
        (lambda: F.max_unpool2d(IMAGE, IMAGE.long() * -1, 2), "index -1 is out of range"),
        (lambda: F.interpolate(IMAGE, scale_factor=float("nan")), "positive and finite"),
        (lambda: F.interpolate(IMAGE, 2, mode="linear"), "must be 3D"),
        (lambda: F.fold(ROWS, 5, 2), "4 patches, but output_size holds 16"),
        (lambda: F.batch_norm(IMAGE, None, None), "needed outside training"),
        (lambda: F.scaled_dot_product_attention(ROWS, ROWS, ROWS, causal_upper_left(4, 5)), "query and key"),
        (lambda: F.scaled_dot_product_attention(ROWS, ROWS, ROWS, ROWS.long()), "attn_mask must be bool"),
        (lambda: CausalBias(CausalVariant.UPPER_LEFT, -1, 2), "negative"),
        (lambda: tt.gru(ROWS, tt.tensor([1, 3]), tt.ones(1, 1, 4), *GRU), "never grow"),
        (lambda: tt.gru(ROWS, tt.tensor([2, 1]), tt.ones(1, 2, 4), *GRU), "adds up to 3"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(tt.TensorError, match=message):
        call()
