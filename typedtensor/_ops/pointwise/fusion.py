"""Kernels of many steps that reuse their buffers and stay in the processor's cache."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import TypeAlias

from ..._backends.backend import Array, Backend
from ..._core.dispatch.declare import ELEMENTWISE, primitive
from ..._core.dispatch.mutation import records
from ..._core.dispatch.plan import Plan
from ..._core.tensor.base import Tensor
from .rules import pointwise

# `formula(xp, out, *arrays)` fills `out`. The arrays have its shape, which has at least one axis.
Formula: TypeAlias = Callable[..., object]


def blocks(xp: Backend, count: int, item_bytes: int) -> Iterator[slice]:
    """Cuts `count` items into runs that fit the cache. A GPU takes them all at once."""
    length = max(xp.block_bytes // max(item_bytes, 1) if xp.block_bytes else count, 1)
    return (slice(start, start + length) for start in range(0, count, length))


def fused(formula: Formula) -> Callable[..., Array]:
    """The kernel that applies `formula` to arrays of one shape, a block at a time."""

    def kernel(xp: Backend, *arrays: Array) -> Array:
        out = xp.empty_like(arrays[0])
        if out.ndim and out.nbytes <= (xp.block_bytes or out.nbytes):
            formula(xp, out, *arrays)
            return out
        order = sorted(range(out.ndim), key=lambda axis: -out.strides[axis])
        flat = [array.transpose(order).reshape(-1) for array in (out, *arrays)]
        for block in blocks(xp, out.size, out.itemsize):
            formula(xp, *[array[block] for array in flat])
        return out

    return kernel


@primitive(ELEMENTWISE)
def _fused_gradient(saved: Tensor, grad: Tensor, formula: Formula) -> Plan:
    return pointwise((saved, grad), fused(formula))


def chain(grad: Tensor, saved: Tensor, formula: Formula, slope: Callable[[Tensor], Tensor]) -> Tensor:
    """`grad * slope(saved)`, by `formula(xp, out, saved, grad)` unless it must be differentiated again."""
    if records(grad, saved) or saved.dtype.is_complex:
        return grad * slope(saved).conj()
    return _fused_gradient(saved, grad, formula)


def odd_polynomial(xp: Backend, out: Array, x: Array, coefficients: Sequence[float]) -> Array:
    """Fills `out` with `c[0] * x + c[1] * x ** 3 + ...`, and returns it."""
    squared = x * x
    xp.multiply(squared, coefficients[-1], out=out)
    for coefficient in coefficients[-2:0:-1]:
        out += coefficient
        out *= squared
    out += coefficients[0]
    out *= x
    return out
