"""Kernels choose a method by size, layout and magnitude. Each side of each choice has PyTorch's results."""

import math

import pytest

import typedtensor as tt

from ..oracle import assert_same, ours, torch
from .comparing import assert_agrees, doubles, functional


@pytest.mark.parametrize("shape", [(5,), (4, 4), (40, 10), (3, 17), (2, 40, 33), (70, 600), (3, 2100)])
@pytest.mark.parametrize("dtype", [torch.float16, torch.float32, torch.float64])
def test_softmax(shape, dtype):
    x = torch.randn(shape, dtype=dtype)
    inputs = [x, x * 30, x - 200, x + 200, x.transpose(0, -1)]
    inputs += [x.masked_fill(x > 1, odd) for odd in (-math.inf, math.inf, math.nan)]
    for each in inputs:
        for dim in (0, -1):
            assert_same(ours(each).softmax(dim), each.softmax(dim))


def test_softmax_rounds_its_input_to_the_dtype_first():
    x = torch.tensor([1000.2, 1000.0])
    assert ours(x).softmax(0, tt.float16).tolist() == x.softmax(0, torch.float16).tolist() == [0.5, 0.5]
    assert_agrees(lambda library, x: x.softmax(0, library.float64), x)


@pytest.mark.parametrize("shape", [(7,), (4, 5), (2, 3, 4), (256, 16), (700, 20), (300, 4, 5), (700, 3)])
@pytest.mark.parametrize("name", ["sum", "mean"])
def test_sums(shape, name):
    x = torch.rand(shape)
    for each in (x, x.transpose(0, -1), x[::2], x.masked_fill(x > 0.99, math.inf), x.bfloat16()):
        for arguments in [(), (0,), (-1,), (0, True), (-1, True)]:
            assert_same(getattr(ours(each), name)(*arguments), getattr(each, name)(*arguments))


@pytest.mark.parametrize("shape", [(1, 1), (5, 3), (64, 10), (40, 40), (20, 1000)])
@pytest.mark.parametrize("ignored", [-100, 0])
def test_cross_entropy(shape, ignored):
    target = torch.randint(shape[1], shape[:1]).masked_fill(torch.arange(shape[0]) % 3 == 1, ignored)
    assert_agrees(functional("cross_entropy", target, ignore_index=ignored), *doubles(shape), order=2)


@pytest.mark.parametrize("size", [10, 5000, 70_000])
def test_relu(size):
    x = torch.randn(size, 2)
    for each in (x, x.T, x[:, 0], x.masked_fill(x > 1, math.nan), x.half(), (x * 9).int()):
        assert_same(ours(each).relu(), each.relu())


@pytest.mark.parametrize("shape", [(6,), (1, 1, 6), (2, 6)])
def test_layer_norm(shape):
    def call(library, x, weight, bias):
        return library.nn.functional.layer_norm(x, (6,), weight, bias)

    assert_agrees(call, *doubles(shape, (6,), (6,)))
    assert tt.nn.functional.layer_norm(tt.ones(shape), (6,), eps=0.0).isnan().all()
