"""Runs one call in both libraries."""

import pytest

import typedtensor as tt

from ..oracle import assert_same, ours, torch


def random(*shape, dtype=torch.float64, seed=0):
    return torch.randn(shape, dtype=dtype, generator=torch.Generator().manual_seed(seed))


def agree(call, *arguments, **tolerances):
    """`call(library, *arguments)` gives PyTorch's result, or both libraries refuse it."""
    try:
        expected = call(torch, *arguments)
    except (RuntimeError, IndexError, ValueError):
        with pytest.raises(tt.TensorError):
            call(tt, *ours(arguments))
    else:
        assert_same(call(tt, *ours(arguments)), expected, **tolerances)


def agree_with_gradients(call, *tensors):
    def differentiated(library, *inputs):
        result = call(library, *inputs)
        weights = library.arange(result.numel(), dtype=library.float64).cos().reshape(result.shape)
        (result * weights * (1 + 2j if result.dtype.is_complex else 1)).real.sum().backward()
        return result, [each.grad for each in inputs]

    inputs = [each.clone().requires_grad_() for each in tensors]
    assert_same(differentiated(tt, *ours(inputs)), differentiated(torch, *inputs))
