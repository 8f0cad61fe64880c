"""Peaks stay near the size of operands and results, and caches stay small."""

import gc
import tracemalloc
from unittest import mock

import pytest

import typedtensor as tt
from benchmarks.calls import Inputs, calls, operators
from typedtensor._core.dispatch import operator
from typedtensor.nn import functional as F

MB = 1 << 20


def memory_of(job):
    """The bytes that a job leaves allocated, and the most that it held."""
    tracemalloc.start()
    try:
        job()
        gc.collect(0)
        return tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()


FOLDS = {
    "sum": lambda x: x.sum(),
    "sum as float64": lambda x: x.sum(0, dtype=tt.float64),
    "mean": lambda x: x.mean(1),
    "nanmean": lambda x: x.nanmean(1),
    "prod": lambda x: x.prod(0),
    "any": lambda x: x.any(),
    "amax": lambda x: x.amax(0),
    "max": lambda x: x.max(1),
    "argmin": lambda x: x.argmin(),
    "std": lambda x: x.std(1),
    "var": lambda x: x.var(),
    "norm": lambda x: x.norm(),
    "logsumexp": lambda x: x.logsumexp(0),
    "topk": lambda x: x.topk(2),
    "median": lambda x: x.median(1),
    "histc": lambda x: x.histc(),
    "mv": lambda x: x @ x[0],
    "vm": lambda x: x[0] @ x,
    "linear": lambda x: F.linear(x[:2], x, x[0]),
    "einsum": lambda x: tt.einsum("ij,j->i", x, x[0]),
}


@pytest.mark.parametrize("name", FOLDS)
@pytest.mark.parametrize("kind", ["half", "windows", "expanded"])
def test_a_fold_copies_no_operand(name, kind):
    line = tt.rand(4095, dtype=tt.float32 if kind == "windows" else tt.bfloat16)
    values = line[:2048].expand(2048, -1) if kind == "expanded" else line.unfold(0, 2048, 1)
    values = values.contiguous() if kind == "half" else values
    assert memory_of(lambda: FOLDS[name](values))[1] < 4 * MB


@pytest.mark.parametrize("call", [lambda x: x + x, F.gelu, lambda x: x.softmax(1), lambda x: x.cumsum(0)])
def test_a_half_is_not_widened_whole(call):
    values = tt.ones(2048, 2048, dtype=tt.bfloat16)
    call(values[:1])
    assert memory_of(lambda: call(values))[1] < 1.3 * values.nbytes


def ids(limit, *shape):
    return tt.randint(limit, shape)


# Each would hold 32 MB or more, were its intermediates whole.
BLOW_UPS = {
    "matmul": (tt.matmul, (128, 1, 256), (1, 256, 256)),
    "solve": (lambda a, b: tt.linalg.solve(a + 256 * tt.eye(256), b), (256, 256), (128, 256, 1)),
    "matrix_exp": (lambda a: (a / 100).matrix_exp(), (400, 400)),
    "cdist": (lambda a, b: tt.cdist(a, b, 1), (256, 128), (256, 128)),
    "batched cdist": (tt.cdist, (128, 1, 256), (256, 256)),
    "pdist": (tt.pdist, (256, 128)),
    "pairwise_distance": (F.pairwise_distance, (256, 1, 128), (256, 128)),
    "cosine_similarity": (lambda a, b: F.cosine_similarity(a, b, -1), (256, 1, 128), (256, 128)),
    "vecdot": (tt.linalg.vecdot, (256, 1, 128), (256, 128)),
    "bilinear": (F.bilinear, (2048, 64), (2048, 64), (64, 64, 64)),
    "bag sums": (lambda w: F.embedding_bag(ids(100, 32, 1024), w), (100, 256)),
    "bag maxima": (lambda w: F.embedding_bag(ids(100, 32, 1024), w, mode="max"), (100, 256)),
    "max_norm": (lambda w: F.embedding_bag(ids(100, 32, 1024), w, max_norm=1), (100, 256)),
    "max_pool": (lambda x: F.max_pool2d(x, 120, 1), (2, 136, 136)),
    "a long depthwise filter": (lambda x, w: F.conv1d(x, w, groups=4), (2, 4, 65536), (4, 1, 256)),
    "a wide average": (lambda x: F.avg_pool1d(x, 256, 1), (2, 4, 32768)),
    "dropout in attention": (lambda q: F.scaled_dot_product_attention(q, q, q, dropout_p=0.1), (2, 2048, 8)),
    "a learned mask": (lambda q, m: F.scaled_dot_product_attention(q, q, q, m), (2, 2048, 8), (2048,)),
    "shared keys": (lambda q, k: F.scaled_dot_product_attention(q, k, k), (1100, 1, 8), (4096, 8)),
    "ctc": (lambda x: F.ctc_loss(x, ids(3, 8, 200) + 1, [600] * 8, [200] * 8), (600, 8, 4)),
    "linear_cross_entropy": (
        lambda x, w: F.linear_cross_entropy(x, w, ids(4096, 2048)),
        (2048, 32),
        (4096, 32),
    ),
}


@pytest.mark.parametrize("name", BLOW_UPS)
def test_both_passes_hold_no_large_intermediate(name):
    call, *shapes = BLOW_UPS[name]
    leaves = [tt.rand(shape, requires_grad=True) for shape in shapes]
    assert memory_of(lambda: call(*leaves).sum().backward())[1] < 16 * MB


def test_the_tables_of_resampling_are_bounded():
    def resample_clips():
        for extra in range(12):
            F.interpolate(tt.ones(1, 1, 50_000 + extra), size=150_000, mode="linear")

    assert memory_of(resample_clips)[0] < 17 * MB


def test_the_steps_for_growing_lists_are_bounded(monkeypatch):
    monkeypatch.setattr(operator, "MAX_STEP_BYTES", MB)
    history = [tt.ones(1)] * 500
    assert memory_of(lambda: [tt.cat(history[:count]).shape for count in range(400, 500)])[0] < MB


def test_a_long_transform_leaves_no_plan_with_scipy():
    signal = tt.rand(1 << 16)
    with mock.patch("scipy.fft.rfftn", side_effect=AssertionError):
        spectrum = tt.fft.rfft(signal)
    tt.testing.assert_close(tt.fft.irfft(spectrum), signal)


@pytest.mark.filterwarnings("ignore")
def test_the_sweep_can_call_every_dense_operator():
    refused = []
    for name, function in operators().items():
        try:
            calls(name, function)[0](Inputs(64, 64))()
        except tt.TensorError:
            refused.append(name)
    assert refused == []
