"""Runs one call in both libraries."""

import warnings

import pytest

import typedtensor as tt

from ..oracle import assert_same, ours, torch

REFUSALS = (RuntimeError, IndexError, TypeError, ValueError)


def tensors_of(value):
    if isinstance(value, (tuple, list)):
        return [tensor for item in value for tensor in tensors_of(item)]
    return [value] if isinstance(value, (torch.Tensor, tt.Tensor)) else []


def assert_agree(call, *arguments):
    """`call(library, *arguments)` has the same results and gradients in both, or both refuse.

    Returns whether it was accepted.
    """
    mine = ours(arguments)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        try:
            expected = call(torch, *arguments)
        except REFUSALS:
            with pytest.raises(tt.TensorError):
                call(tt, *mine)
            return False
        actual = call(tt, *mine)
    assert_same(actual, expected)
    for first, second in zip(tensors_of(actual), tensors_of(expected)):
        assert first.requires_grad == second.requires_grad
        if second.requires_grad:
            weights = torch.randn(second.shape, dtype=second.dtype)
            second.backward(weights, retain_graph=True)
            first.backward(ours(weights), retain_graph=True)
    for first, second in zip(tensors_of(mine), tensors_of(arguments)):
        if second.grad is not None:
            assert_same(first.grad, second.grad)
            second.grad = None
    return True


def floats(*shape):
    return torch.randn(shape, dtype=torch.float64, requires_grad=True)
