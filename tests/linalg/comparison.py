"""Runs one expression in both libraries, and compares its values and gradients."""

import typedtensor as tt

from ..oracle import assert_same, ours, torch


def operands(shapes, dtype):
    generator = torch.Generator().manual_seed(0)
    return [torch.randn(shape, dtype=dtype, generator=generator).requires_grad_() for shape in shapes]


def assert_agree(expression, *shapes, dtype=torch.float64):
    """`expression(library, *tensors)` gives the same tensors, and the same gradients of their squares."""
    theirs = operands(shapes, dtype)
    outcomes = []
    for library, tensors in ((tt, ours(theirs)), (torch, theirs)):
        result = expression(library, *tensors)
        results = list(result) if isinstance(result, tuple) else [result]
        sum(((each + 1) * (each + 1).conj()).real.sum() for each in results).backward()
        outcomes.append([*results, *(each.grad for each in tensors)])
    assert_same(*outcomes)
