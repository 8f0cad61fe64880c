"""Compiled operators give what NumPy's kernels give, for any strides and however the work is cut up."""

from functools import partial

import numpy as np
import pytest

import typedtensor as tt
from typedtensor import nn
from typedtensor._backends.cpu.native import compiler, loops, multiplying, products, scattering, transposing
from typedtensor._backends.cpu.threads import _Chosen
from typedtensor.nn import functional as F

from ..compiling import always_compiled, never_compiled

INDEX = tt.from_numpy(np.random.default_rng(0).integers(5, size=(5, 70, 19)))
X, IMAGES = (5, 70, 19), (2, 4, 13, 21)
CALLS = {
    "broadcast": (lambda x, y, z: tt.addcmul(z, x, y), X, (70, 1), (19,)),
    "activation": (lambda x: F.gelu(x) + F.softsign(x), X),
    "sums": (lambda x: x.sum((0, 2))[:5] + x.mean(1)[:, 0] + x.sum(), X),
    "long sums": (lambda x: x.sum(0)[:3] + x.var(1)[:3] + x.std(), (300, 70)),
    "extremes": (lambda x: x.amax(1) + x.min(1)[0] + x.cummax(1)[0][:, -2], X),
    "scans": (lambda x: x.cumsum(1) + x.logcumsumexp(2), X),
    "softmax": (lambda x: x.softmax(0) + x.log_softmax(1), (140, 37)),
    "layer norm": (lambda x, w, b: F.layer_norm(x, (19,), w, b), X, (19,), (19,)),
    "batch norm": (lambda x, w: F.batch_norm(x, None, None, w, w, True), IMAGES, (4,)),
    "group norm": (lambda x, w: F.group_norm(x, 2, w, w), IMAGES, (4,)),
    "losses": (lambda x, y: F.cross_entropy(x, INDEX[:, 0]) + F.smooth_l1_loss(x, y), X, X),
    "copies": (lambda x: tt.cat([x.flip(2), x.roll(3, 1)], 1).transpose(1, 2).reshape(-1), X),
    "gather": (lambda x: x.gather(0, INDEX) + x[INDEX[:, 0, 0]] + x[..., INDEX[0, 0] - 5], X),
    "scatter": (lambda x, y: x.scatter_add(2, INDEX, y) + x.index_add(0, INDEX[0, :5, 0], y), X, X),
    "product": (F.linear, (3, 133, 331), (70, 331), (70,)),
    "long product": (tt.matmul, (5, 6000), (6000, 9)),
    "batched product": (tt.matmul, (2, 1, 9, 33), (3, 33, 300)),
    "thin product": (tt.matmul, (2, 200), (200, 75)),
    "convolution": (lambda x, w, b: F.conv2d(x, w, b, (2, 1), 2, (1, 2)), IMAGES, (9, 4, 3, 2), (9,)),
    "transposed": (lambda x, w: F.conv_transpose2d(x, w, None, (3, 2), 1, 1), IMAGES, (4, 6, 2, 4)),
    "depthwise": (lambda x, w: F.conv2d(x, w, None, 1, 1, 1, 4), IMAGES, (4, 1, 3, 3)),
    "spread depthwise": (lambda x, w, b: F.conv2d(x, w, b, (3, 2), (4, 1), 2, 4), IMAGES, (4, 1, 2, 5), (4,)),
    "wide depthwise": (lambda x, w: F.conv2d(x, w, None, 1, (0, 9), (2, 1), 4), IMAGES, (4, 1, 3, 4)),
    "depthwise in 1D": (lambda x, w, b: F.conv_transpose1d(x, w, b, 1, 2, 0, 70), X, (70, 1, 4), (70,)),
    "pools": (lambda x: F.max_pool2d(x, 3, 2, 1) + F.avg_pool2d(x, 3, 2, 1), IMAGES),
    "adaptive": (lambda x: F.adaptive_max_pool2d(x, (5, 3)) + F.adaptive_max_pool2d(x, (1, 3)), IMAGES),
    "grid": (lambda x, grid: F.grid_sample(x, grid, align_corners=False), IMAGES, (2, 6, 9, 2)),
    "bags": (lambda x, w: F.embedding_bag(INDEX[0], x, mode="sum", per_sample_weights=w), (5, 21), (70, 19)),
    "borders": (lambda x: F.pad(x, (2, 3, 1, 0), "reflect") + F.pad(x, (2, 3, 1, 0), "replicate"), IMAGES),
    "interpolate": (lambda x: F.interpolate(x, (20, 9), mode="bilinear"), IMAGES),
    "attention": (lambda q, k: F.scaled_dot_product_attention(q, k, k, is_causal=True), (2, 40, 8), (50, 8)),
}
LAYOUTS = {
    "contiguous": lambda shape, dtype: tt.randn(shape).to(dtype),
    "transposed": lambda shape, dtype: tt.randn(shape[::-1]).to(dtype).permute(*range(len(shape))[::-1]),
    "spaced": lambda shape, dtype: tt.randn(*shape, 2).to(dtype)[..., 1],
}


def outcomes(call, inputs):
    leaves = [each.detach().requires_grad_() for each in inputs]
    result = call(*leaves)
    seed = tt.from_numpy(np.cos(np.arange(result.numel()))).view(result.shape).to(result.dtype)
    return [result, *tt.autograd.grad(result, leaves, seed)]


def compare(name, layout, dtype):
    call, *shapes = CALLS[name]
    inputs = [LAYOUTS[layout](shape, dtype) for shape in shapes]
    with never_compiled():
        expected = outcomes(call, inputs)
    with always_compiled(task=64):
        found = outcomes(call, inputs)
    for ours, truth in zip(found, expected, strict=True):
        error = tt.finfo(dtype).eps * (2 if dtype.itemsize == 2 else 32) * truth.abs().max().item()
        tt.testing.assert_close(ours, truth, rtol=0, atol=error)


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize(("layout", "dtype"), list(zip(LAYOUTS, (tt.bfloat16, tt.float32, tt.float64))))
def test_values_and_gradients(name, layout, dtype):
    compare(name, layout, dtype)


@pytest.mark.parametrize("name", ["activation", "softmax", "copies", "scatter", "convolution"])
def test_a_processor_with_narrower_vectors(name, monkeypatch):
    with always_compiled():
        own = compiler.processor()
    if own.lanes != 16:
        pytest.skip("this processor's vectors are narrow already")
    narrow = compiler.Processor("haswell", frozenset(each for each in own.features if "avx512" not in each))
    caches = [loops.kernel_for, multiplying.kernel_for, products._job]
    caches = [*caches, *(getattr(m, n) for m in (scattering, transposing) for n in ("_job", "_kernel_for"))]
    monkeypatch.setattr(compiler, "find_processor", lambda: narrow)
    try:
        for each in caches:
            each.cache_clear()
        compare(name, "contiguous", tt.float16 if name == "convolution" else tt.float32)
    finally:
        for each in caches:
            each.cache_clear()


@pytest.mark.parametrize("kind", [nn.LSTM, nn.GRU, nn.RNN])
@pytest.mark.parametrize(("batch", "threads"), [(1, 1), (5, 1), (70, 3)])
def test_a_recurrence_in_one_loop(kind, batch, threads, monkeypatch):
    monkeypatch.setattr(_Chosen, "count", threads)
    layer, x = kind(3, 80, 2, bidirectional=True), tt.randn(4, batch, 3, requires_grad=True)
    results = []
    for way in (never_compiled, always_compiled):
        with way():
            outputs, last = layer(x)
            loss = outputs.sin().sum() + last[1].sum()
            results.append([outputs, last, tt.autograd.grad(loss, [x, *layer.parameters()])])
    tt.testing.assert_close(*results, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("way", [never_compiled, always_compiled])
@pytest.mark.parametrize(("size", "groups"), [(3, 1), (1, 1), (3, 2), (3, 10)])
@pytest.mark.parametrize("kind", [nn.Conv2d, nn.ConvTranspose2d])
def test_channels_stay_last_through_a_model_in_that_format(kind, size, groups, way):
    model = nn.Sequential(kind(10, 10, size, 2, size // 2, groups=groups), nn.BatchNorm2d(10))
    x = tt.randn(2, 10, 7, 9)

    def run(x):
        x = x.detach().requires_grad_()
        y = model(x)
        return y, tt.autograd.grad(F.max_pool2d(y, 2).sin().sum(), [x, model[0].weight])

    expected = run(x)
    model.to(memory_format=tt.channels_last)
    with way():
        found = run(x.contiguous(memory_format=tt.channels_last))
    assert expected[0].is_contiguous() and found[0].is_contiguous(memory_format=tt.channels_last)
    tt.testing.assert_close(found, expected, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize(
    ("call", "values"),
    [
        (
            tt.erfinv,
            lambda: tt.cat([tt.linspace(-1.1, 1.1, 999), 1 - 2 ** -tt.arange(26.0), tt.tensor([-1.0, 0])]),
        ),
        (partial(tt.polygamma, 1), lambda: tt.cat([tt.linspace(-9.9, 30, 999), 10 ** tt.arange(-9.0, 9)])),
    ],
)
def test_series_for_single_precision(call, values):
    with always_compiled():
        found = call(values())
    tt.testing.assert_close(found, call(values().double()).float(), rtol=6e-7, atol=0, equal_nan=True)


def test_an_operand_that_overlaps_the_target_is_read_first():
    x = tt.randn(300, 300)
    expected = x[:, 1:] + x[:, :-1]
    assert x[:, 1:].add_(x[:, :-1]).equal(expected)


@pytest.mark.parametrize("index", [-301, 300, 1 << 40])
def test_an_index_out_of_range_is_refused_and_nothing_is_written(index):
    x, indices = tt.zeros(300, 300), tt.zeros(300, 300, dtype=tt.int64)
    indices[-1, -1] = index
    calls = [lambda: x.gather(1, indices), lambda: x[indices[-1]], lambda: x.scatter_add_(0, indices, x + 1)]
    for call in [*calls, lambda: x.index_add_(0, indices[-1], x + 1)]:
        with pytest.raises(IndexError):
            call()
    assert not x.any()


def test_large_draws_do_not_depend_on_the_kernels_and_have_their_moments():
    def draws():
        tt.manual_seed(3)
        return tt.rand(301, 333), F.dropout(tt.ones(301, 333), 0.25), tt.randn(301, 333)

    with never_compiled():
        expected = draws()
    uniform, dropped, normal = draws()
    assert uniform.equal(expected[0]) and dropped.equal(expected[1])
    tt.testing.assert_close(normal, expected[2])
    assert 0 <= uniform.min() <= uniform.max() < 1 and abs(uniform.mean() - 0.5) < 0.004
    assert abs((dropped == 0).float().mean() - 0.25) < 0.006 and abs(dropped.mean() - 1) < 0.008
    assert abs(normal.mean()) < 0.013 and abs(normal.var() - 1) < 0.02 and abs((normal**4).mean() - 3) < 0.13
    assert abs((normal[1:] * normal[:-1]).mean()) < 0.013 and not tt.rand(301, 333).equal(uniform)
