"""Runs one expression in both libraries."""

import functools

import typedtensor as tt

from ..oracle import assert_same, ours, torch


def named(path, *args, **kwargs):
    """The expression that calls a public function with some tensors, and then these arguments."""

    def call(library, *tensors):
        return functools.reduce(getattr, path.split("."), library)(*tensors, *args, **kwargs)

    return call


def randn(*shape, dtype=torch.float64, seed=0):
    return torch.randn(shape, dtype=dtype, generator=torch.Generator().manual_seed(seed))


def assert_same_values(expression, *tensors):
    assert_same(expression(tt, *ours(tensors)), expression(torch, *tensors))


def assert_same_gradients(expression, *tensors):
    """Compares the result, and its gradient in each floating tensor."""
    theirs = [each.detach().requires_grad_(each.is_floating_point()) for each in tensors]
    mine = ours(theirs)
    actual, expected = expression(tt, *mine), expression(torch, *theirs)
    assert_same(actual, expected)
    weights = randn(*expected.shape, dtype=expected.dtype, seed=99)
    actual.backward(ours(weights))
    expected.backward(weights)
    assert_same([each.grad for each in mine], [each.grad for each in theirs])
