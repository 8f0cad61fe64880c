"""Sums and means."""

from __future__ import annotations

from collections.abc import Sequence

from ..._core.arguments import Spread
from ..._core.declare import BOTH, METHOD, OUT, composite, primitive
from ..._core.plan import Plan
from ..._core.tensor import Tensor
from ..._rules.dtypes import DType
from ..._rules.promotion import INEXACT, to_accumulator
from ..._rules.shapes import Shape, is_literal, numel, reduced, reduction_axes, require_broadcasts_to
from ..views.reshaping import reshape_to


def with_kept_axes(result: Tensor, shape: Shape, axes: Sequence[int]) -> Tensor:
    """A reduction's result or gradient, shaped to broadcast against the input."""
    return reshape_to(result, reduced(shape, axes, keepdim=True))


@primitive(BOTH | OUT)
def sum(
    input: Tensor,
    dim: int | Sequence[int] | None = None,
    keepdim: bool = False,
    *,
    dtype: DType | None = None,
) -> Plan:
    """The sum over `dim`, or over everything. Integers and booleans are summed as int64."""
    shape, axes = input.shape, reduction_axes(dim, input.ndim)
    dtype = dtype or to_accumulator(input.dtype)
    return Plan(
        reduced(shape, axes, keepdim),
        dtype,
        lambda xp, array: array.sum(axes, keepdims=keepdim),
        lambda grad: with_kept_axes(grad, shape, axes).expand(shape),
        operands=dtype,
    )


@primitive(BOTH | OUT)
def mean(
    input: Tensor,
    dim: int | Sequence[int] | None = None,
    keepdim: bool = False,
    *,
    dtype: DType | None = None,
) -> Plan:
    """The mean over `dim`, or over everything."""
    shape, axes = input.shape, reduction_axes(dim, input.ndim)
    dtype = INEXACT.require(dtype or input.dtype)
    count = numel([shape[axis] for axis in axes])
    return Plan(
        reduced(shape, axes, keepdim),
        dtype,
        lambda xp, array: array.sum(axes, keepdims=keepdim) / count,
        lambda grad: with_kept_axes(grad / count, shape, axes).expand(shape),
        operands=dtype,
    )


@composite(METHOD)
def sum_to_size(input: Tensor, size: Spread) -> Tensor:
    """Sums over the axes that broadcasting from `size` would add or repeat."""
    require_broadcasts_to(size, input.shape)
    padded = (*[1] * (input.ndim - len(size)), *size)
    axes = tuple(i for i, n in enumerate(padded) if is_literal(n, 1) and not is_literal(input.shape[i], 1))
    return reshape_to(sum(input, axes, keepdim=True) if axes else input, size)
