"""Long sums and large offsets: each result and gradient against the same call in double precision."""

import numpy as np
import pytest

import typedtensor as tt
from typedtensor.nn import functional as F

LONG = 1 << 19


def uniform(*shape, offset=0):
    return tt.from_numpy(np.random.default_rng(sum(shape)).random(shape, np.float32) + offset)


def outcomes(call, inputs, dtype):
    leaves = [each.to(dtype).detach().requires_grad_() for each in inputs]
    result = call(*leaves)
    seed = (uniform(result.numel()) - 0.25).to(inputs[0].dtype).to(dtype).view(result.shape)
    return [each.detach().double() for each in (result, *tt.autograd.grad(result, leaves, seed))]


def assert_within_rounding(call, *inputs, roundings=32):
    """The error is measured against the largest element, in units of the dtype's last place."""
    limits = tt.finfo(inputs[0].dtype)
    for actual, exact in zip(outcomes(call, inputs, inputs[0].dtype), outcomes(call, inputs, tt.float64)):
        assert (actual - exact).abs().max() <= roundings * limits.eps * exact.abs().max().clamp(
            min=limits.tiny
        )


def one_place(x):
    return tt.zeros(len(x), dtype=tt.int64)


ALONG_A_LONG_AXIS = {
    "sum": lambda x: x.sum(0),
    "nanmean": lambda x: x.nanmean(0),
    "var": lambda x: x.var(0),
    "std": lambda x: x.std(),
    "norm": lambda x: x.norm(3, 0),
    "logsumexp": lambda x: x.logsumexp(0),
    "softmax": lambda x: x.softmax(0),
    "log_softmax": lambda x: x.log_softmax(0),
    "cumsum": lambda x: x.cumsum(0),
    "logcumsumexp": lambda x: x.logcumsumexp(0),
    "cov": lambda x: x.T.cov(),
    "masked.var": lambda x: tt.masked.var(x, 0, mask=tt.ones(x.shape, dtype=tt.bool)),
    "dot": lambda x: x[:, 0] @ x[:, 1],
    "mv": lambda x: x[:, 0] @ x,
    "einsum": lambda x: tt.einsum("ij,ij->j", x, x),
    "index_add": lambda x: x.new_zeros(1, 2).index_add(0, one_place(x), x),
    "scatter_reduce": lambda x: x.new_zeros(1).scatter_reduce(0, one_place(x), x[:, 0], "mean"),
    "embedding_bag": lambda x: F.embedding_bag(tt.arange(len(x))[None], x),
    "avg_pool": lambda x: F.avg_pool1d(x.T, len(x) - 2, 1),
    "adaptive_avg_pool": lambda x: F.adaptive_avg_pool1d(x.T, 3),
    "layer_norm": lambda x: F.layer_norm(x.T, (len(x),)),
    "batch_norm": lambda x: F.batch_norm(x, None, None, training=True),
    "batch_norm of planes": lambda x: F.batch_norm(x.T[None], None, None, training=True),
    "instance_norm": lambda x: F.instance_norm(x.T[None]),
    "group_norm": lambda x: F.group_norm(x.T[None], 1),
    "cross_entropy": lambda x: F.cross_entropy(x[None], tt.zeros(1, 2, dtype=tt.int64)),
}


@pytest.mark.parametrize("name", ALONG_A_LONG_AXIS)
@pytest.mark.parametrize("is_adjacent", [False, True])
def test_a_long_axis_with_a_large_offset(name, is_adjacent):
    values = uniform(2, LONG, offset=1000).T if is_adjacent else uniform(LONG, 2, offset=1000)
    assert_within_rounding(ALONG_A_LONG_AXIS[name], values)


@pytest.mark.parametrize(
    "call",
    [
        lambda x: F.layer_norm(x, (64,)),
        lambda x: F.layer_norm(x[0], (64,)),
        lambda x: F.batch_norm(x, x.new_full((64,), 1000.5), x.new_full((64,), 0.125)),
        lambda x: tt.cdist(x[:40], x[40:]),
        lambda x: x.std(1),
    ],
)
def test_a_large_offset_alone(call):
    assert_within_rounding(call, uniform(100, 64, offset=1000))


@pytest.mark.parametrize("dtype", [tt.float16, tt.bfloat16])
@pytest.mark.parametrize(
    "call",
    [
        lambda x: x.mean(0),
        lambda x: x.var(),
        lambda x: x.logsumexp(0),
        lambda x: x.softmax(0),
        lambda x: F.layer_norm(x.T, (len(x),)),
        lambda x: F.kl_div(-x, x, reduction="batchmean"),
        lambda x: F.l1_loss(x, x.detach() * 2, weight=x.detach()),
        lambda x: F.mse_loss(x, x.detach() * 2, weight=x.detach()),
        lambda x: x.new_zeros(1, 2).index_add_(0, one_place(x), x / 64),
    ],
)
def test_halves_are_added_in_single_precision(call, dtype):
    assert_within_rounding(call, uniform(LONG // 2, 2, offset=1).to(dtype), roundings=2)


def test_the_gradient_of_a_shared_parameter_over_many_samples():
    rows, weight = uniform(LONG, 2), uniform(2)
    assert_within_rounding(
        lambda x, w: F.layer_norm(x.view(-1, 8), (8,), w.repeat(4), w.repeat(4)), rows, weight
    )
    assert_within_rounding(lambda x, w: x @ w, rows, weight)
    assert_within_rounding(lambda w: F.embedding(one_place(rows), w[None]), weight)


def test_sums_over_sliding_windows():
    assert_within_rounding(lambda x: x.unfold(0, LONG - 2, 1).sum(1), uniform(LONG, offset=1000))
