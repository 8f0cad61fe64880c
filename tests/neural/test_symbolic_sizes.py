import re

import pytest

import typedtensor as tt
from typedtensor._core.dispatch.abstract import abstract_tensor, evaluate
from typedtensor._rules.symbolic import symbol
from typedtensor._rules.unknown import unknown_size
from typedtensor.nn import functional as F
from typedtensor.nn.attention.bias import causal_lower_right

B, C, D, H, W, T, S, K = map(symbol, "BCDHWTSK")


def x(*shape, dtype=tt.float32):
    return abstract_tensor(shape, dtype)


def lstm(input, *packing, batch_first=()):
    parameters = [x(4 * H, D), x(4 * H, H)] * 2 + [x(4 * H, 2 * H), x(4 * H, H)] * 2
    return tt.lstm(input, *packing, [x(4, B, H)] * 2, parameters, False, 2, 0.1, True, True, *batch_first)


def multi_head(query, key, **options):
    arguments = (D, H, x(3 * D, D), x(3 * D), None, None, False, 0.1, x(D, D), x(D))
    return F.multi_head_attention_forward(query, key, key, *arguments, **options)


def attention(query, key, *mask, **options):
    return F.scaled_dot_product_attention(query, key, key, *mask, **options)


SHAPES = [
    (lambda: F.conv2d(x(B, C, H, W), x(D, C, 3, 3), x(D), 2, 1), (B, D, (H + 1) // 2, (W + 1) // 2)),
    (lambda: F.conv1d(x(B, C, T), x(C, 1, K), groups=C), (B, C, T - K + 1)),
    (lambda: F.conv1d(x(C, T), x(D, C, K), padding="same"), (D, T)),
    (lambda: F.conv1d(x(B, unknown_size(), T), x(D, C, 1)), (B, D, T)),
    (lambda: F.conv_transpose2d(x(B, C, H, W), x(C, D, 4, 4), None, 2, 1), (B, D, 2 * H, 2 * W)),
    (lambda: F.max_pool2d(x(B, C, H, W), 2), (B, C, H // 2, W // 2)),
    (lambda: F.max_pool1d(x(B, C, T), 2, ceil_mode=True, return_indices=True)[1], (B, C, (T + 1) // 2)),
    (lambda: F.avg_pool1d(x(B, C, T), K), (B, C, (T - K) // K + 1)),
    (lambda: F.lp_pool1d(x(B, C, T), 2, 3), (B, C, T // 3)),
    (lambda: F.max_unpool1d(x(B, C, T), x(B, C, T, dtype=tt.int64), 2), (B, C, 2 * T)),
    (lambda: F.adaptive_avg_pool2d(x(B, C, H, W), 1), (B, C, 1, 1)),
    (lambda: F.adaptive_avg_pool2d(x(B, C, H, W), (K, None)), (B, C, K, W)),
    (lambda: F.adaptive_max_pool2d(x(B, C, H, W), 3), (B, C, 3, 3)),
    (lambda: F.fractional_max_pool2d(x(B, C, H, W), 2, output_ratio=0.5), (B, C, H // 2, W // 2)),
    (lambda: F.interpolate(x(B, C, H, W), scale_factor=(2.0, 1 / 3)), (B, C, 2 * H, W // 3)),
    (lambda: F.interpolate(x(B, C, H, W), (T, S), mode="bicubic"), (B, C, T, S)),
    (lambda: F.unfold(x(B, C, H, W), 2, stride=2), (B, 4 * C, (H // 2) * (W // 2))),
    (lambda: F.fold(F.unfold(x(B, C, H, W), 3), (H, W), 3), (B, C, H, W)),
    (lambda: F.pixel_shuffle(x(B, 4 * C, H, W), 2), (B, C, 2 * H, 2 * W)),
    (lambda: F.pixel_unshuffle(x(B, C, H, W), 2), (B, 4 * C, H // 2, W // 2)),
    (lambda: x(B, C, T).channel_shuffle(2), (B, C, T)),
    (lambda: F.grid_sample(x(B, C, H, W), F.affine_grid(x(B, 2, 3), (B, C, T, S))), (B, C, T, S)),
    (lambda: F.layer_norm(x(B, T, D), (D,), x(D), x(D)), (B, T, D)),
    (lambda: F.rms_norm(x(B, T, D), (D,), x(D)), (B, T, D)),
    (lambda: F.batch_norm(x(B, C, T), x(C), x(C), x(C), x(C), True), (B, C, T)),
    (lambda: F.instance_norm(x(B, C, T), x(C), x(C)), (B, C, T)),
    (lambda: F.group_norm(x(B, C, T), 8, x(C), x(C)), (B, C, T)),
    (lambda: F.local_response_norm(x(B, C, T), 3), (B, C, T)),
    (lambda: tt.renorm(x(B, C), 2, 0, 1), (B, C)),
    (lambda: attention(x(B, H, T, D), x(B, H, S, D), causal_lower_right(T, S), 0.1), (B, H, T, D)),
    (lambda: attention(x(B, H, T, D), x(B, K, S, D), x(H, T, S), enable_gqa=True), (B, H, T, D)),
    (lambda: multi_head(x(T, B, D), x(S, B, D), key_padding_mask=x(B, S, dtype=tt.bool))[1], (B, T, S)),
    (lambda: multi_head(x(T, D), x(S, D), need_weights=False)[0], (T, D)),
    (lambda: lstm(x(B, T, D), batch_first=[True])[0], (B, T, 2 * H)),
    (lambda: lstm(x(S, D), x(T, dtype=tt.int64))[2], (4, B, H)),
    (lambda: tt.gru_cell(x(B, D), x(B, H), x(3 * H, D), x(3 * H, H)), (B, H)),
]


@pytest.mark.parametrize(("call", "shape"), SHAPES)
def test_result_shapes(call, shape):
    assert set(evaluate(lambda: tuple(call().shape))) == {shape}


ERRORS = [
    (lambda: F.conv2d(x(B, 3, H, W), x(8, 16, 3, 3)), "input has 3 channels, but weight expects 16"),
    (lambda: F.conv2d(x(B, 3, 2, W), x(8, 3, 3, 3)), "size 2 at axis -2, padding included, but the kernel"),
    (lambda: F.batch_norm(x(B, C, T), x(D), x(D)), "input has C channels, but running_mean expects D"),
    (lambda: F.group_norm(x(B, 6, T), 4), "6 channels, which do not split into 4 groups"),
    (lambda: F.layer_norm(x(B, D, T), (D,)), "input ends in [T], but normalized_shape is [D]"),
    (lambda: attention(x(B, T, D), x(B, S, C)), "query has D features, but key has C"),
    (lambda: attention(x(B, T, D), x(B, S, D), causal_lower_right(S, T)), "attn_mask [S, T] does not"),
    (lambda: multi_head(x(T, B, D), x(S, C, D)), "query has a batch of B, but key has C"),
    (lambda: lstm(x(B, T, D), batch_first=[False]), "hx[0] has the shape [4, B, H], not [4, T, H]"),
    (lambda: lstm(x(T, B, C), batch_first=[False]), "input has C features, but w_ih expects D"),
]


@pytest.mark.parametrize(("call", "message"), ERRORS)
def test_shape_errors(call, message):
    with pytest.raises(tt.ShapeError, match=re.escape(message)):
        evaluate(call)
