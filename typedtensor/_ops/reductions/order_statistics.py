"""Elements picked by their rank: medians, quantiles and the mode."""

from __future__ import annotations

from typing import Literal, TypeAlias

from ..._backends.backend import Array, Backend
from ..._core.dispatch.declare import BOTH, DISJOINT, EVERYDAY, EXACT_OUT, OUT, composite, primitive
from ..._core.dispatch.mutation import records
from ..._core.dispatch.plan import Plan, Plans
from ..._core.tensor.base import Tensor
from ..._rules import dtypes
from ..._rules.errors import ArgumentError, ArgumentTypeError, ShapeError
from ..._rules.promotion import REAL_NUMERIC, require_dtype, same_dtype
from ..._rules.shapes import at_most, is_literal, numel, reduced, reduction_axes, require_rank, wrap_axis
from ..views.reshaping import reshape_to
from .rules import ValuesAndIndices, length_of, picking_one, positions_along, same_or_nan, sharing_ties
from .sorting import sort, stable_order

Interpolation: TypeAlias = Literal["linear", "lower", "higher", "midpoint", "nearest"]


@primitive()
def _kthvalue(input: Tensor, k: int, dim: int, keepdim: bool) -> Plans:
    REAL_NUMERIC.require(input.dtype)
    axis = wrap_axis(dim, input.ndim)
    length = length_of(input.shape, axis)
    if not (at_most(1, k) and at_most(k, length)):
        raise ShapeError(f"k counts from 1 and is {k}, and axis {axis} has {length} elements")
    key = (*[slice(None)] * axis, slice(k - 1, k))
    return picking_one(input, axis, keepdim, lambda xp, array: xp.argpartition(array, k - 1, axis)[key])


@composite(BOTH | OUT | EXACT_OUT | DISJOINT)
def kthvalue(input: Tensor, k: int, dim: int = -1, keepdim: bool = False) -> ValuesAndIndices:
    """The `k`th smallest element along `dim`, counting from 1, and its index."""
    return ValuesAndIndices(*_kthvalue(input, k, dim, keepdim))


@primitive()
def median_along(input: Tensor, dim: int, keepdim: bool, skip_nan: bool) -> Plans:
    axis = wrap_axis(dim, input.ndim)

    def find(xp: Backend, array: Array) -> Array:
        numbers = (array == array).sum(axis, keepdims=True)
        rank = xp.maximum(numbers - 1, 0) // 2
        if not skip_nan:
            # The first NaN comes right after the numbers.
            rank = xp.where(numbers < array.shape[axis], numbers, rank)
        return xp.take_along_axis(stable_order(xp, array, axis), rank, axis)

    return picking_one(input, axis, keepdim, find)


@primitive()
def _median_overall(input: Tensor, skip_nan: bool) -> Plan:
    axes, dtype = tuple(range(input.ndim)), input.dtype
    if is_literal(numel(input.shape), 0) and not dtype.is_floating_point:
        raise ShapeError(f"an empty tensor has no median, and {dtype.name} has no NaN to stand for it")

    def kernel(xp: Backend, array: Array) -> Array:
        numbers = int(xp.count_nonzero(array == array))
        if not numbers or (numbers < array.size and not skip_nan):
            return xp.nan
        middle = (numbers - 1) // 2
        return xp.partition(array.ravel(), middle)[middle].copy()

    return Plan(
        (), dtype, kernel, lambda grad, input, result: sharing_ties(grad, same_or_nan(input, result), axes)
    )


def _median(input: Tensor, dim: int | None, keepdim: bool, skip_nan: bool) -> Tensor | ValuesAndIndices:
    REAL_NUMERIC.require(input.dtype)
    if dim is not None:
        return ValuesAndIndices(*median_along(input, dim, keepdim, skip_nan))
    if keepdim:
        raise ArgumentTypeError("keepdim needs a dim")
    return _median_overall(input, skip_nan)


@composite(BOTH | OUT | EXACT_OUT | EVERYDAY)
def median(input: Tensor, dim: int | None = None, keepdim: bool = False) -> Tensor | ValuesAndIndices:
    """The middle element, or the lower of two; with a dim, the values and indices along it.

    That axis goes, or stays with size 1 if `keepdim`. For the mean of the two middle elements, use
    `quantile(0.5)`.

    >>> tt.tensor([4, 1, 3, 2]).median()
    LongTensor0D(2)
    """
    return _median(input, dim, keepdim, skip_nan=False)


@composite(BOTH | OUT | EXACT_OUT | EVERYDAY)
def nanmedian(input: Tensor, dim: int | None = None, keepdim: bool = False) -> Tensor | ValuesAndIndices:
    """`median` of the elements that are not NaN."""
    return _median(input, dim, keepdim, skip_nan=True)


@primitive()
def _mode(input: Tensor, dim: int, keepdim: bool) -> Plans:
    axis = wrap_axis(dim, input.ndim)

    def find(xp: Backend, array: Array) -> Array:
        order, positions = stable_order(xp, array, axis), positions_along(xp, array, axis)
        ordered = xp.take_along_axis(array, order, axis)
        run_starts = xp.accumulate("maximum", (ordered != xp.roll(ordered, 1, axis)) * positions, axis)
        return xp.take_along_axis(order, (positions - run_starts).argmax(axis, keepdims=True), axis)

    return picking_one(input, axis, keepdim, find)


@composite(BOTH | OUT | EXACT_OUT)
def mode(input: Tensor, dim: int = -1, keepdim: bool = False) -> ValuesAndIndices:
    """The smallest of the most frequent elements along `dim`, and where it last occurs."""
    return ValuesAndIndices(*_mode(input, dim, keepdim))


@primitive()
def _fractions(q: Tensor) -> Plan:
    require_rank(q.shape, 0, 1, what="q")

    def kernel(xp: Backend, array: Array) -> Array:
        if not ((array >= 0) & (array <= 1)).all():
            raise ArgumentError("q must be from 0 to 1")
        return array

    return Plan(q.shape, q.dtype, kernel, lambda grad: grad)


@primitive()
def _in_order(input: Tensor) -> Plan:
    """The values of `sort` along the last axis, without the indices that a gradient needs."""
    return Plan(input.shape, input.dtype, lambda xp, array: xp.sort(array, -1))


def _quantile(
    input: Tensor, q: Tensor | float, dim: int | None, keepdim: bool, method: Interpolation, skip_nan: bool
) -> Tensor:
    require_dtype(input.dtype, (dtypes.float32, dtypes.float64))
    if is_literal(numel(input.shape), 0):
        raise ShapeError("an empty tensor has no quantiles")
    q = _fractions(q if isinstance(q, Tensor) else input.new_full((), q))
    same_dtype(input, q)
    axes = reduction_axes(dim, input.ndim)
    lines = input.movedim(axes[0], -1) if len(axes) == 1 else input.flatten()
    ordered = sort(lines).values if records(input) else _in_order(lines)
    is_number = ordered == ordered
    numbers = is_number.sum(-1, keepdim=True)
    last = (numbers - 1).clamp(min=0)
    ranks = q.flatten() * last.to(q.dtype)

    def at(rank: Tensor) -> Tensor:
        index = rank.long().minimum(last)
        if not skip_nan:
            index = index.masked_fill(~is_number.all(-1, keepdim=True), ordered.shape[-1] - 1)
        return ordered.gather(-1, index)

    if method in ("linear", "midpoint"):
        result = at(ranks).lerp(at(ranks.ceil()), ranks.frac() if method == "linear" else 0.5)
    else:
        result = at(ranks if method == "lower" else ranks.ceil() if method == "higher" else ranks.round())
    return reshape_to(result.movedim(-1, 0), (*q.shape, *reduced(input.shape, axes, keepdim)))


@composite(BOTH | OUT | EXACT_OUT | EVERYDAY, autocast="float32")
def quantile(
    input: Tensor,
    q: Tensor | float,
    dim: int | None = None,
    keepdim: bool = False,
    *,
    interpolation: Interpolation = "linear",
) -> Tensor:
    """The `q`th quantiles along `dim`, or of everything. The axis of `q`, if it has one, comes first.

    `q` is from 0 to 1. `interpolation` says what to take between two elements: "linear", "lower", "higher",
    "nearest" or "midpoint".

    >>> tt.tensor([0.0, 10.0]).quantile(0.25)
    FloatTensor0D(2.5000)
    >>> tt.randn(5, 100).quantile(tt.tensor([0.1, 0.9]), dim=1).shape
    typedtensor.Size([2, 5])
    """
    return _quantile(input, q, dim, keepdim, interpolation, skip_nan=False)


@composite(BOTH | OUT | EXACT_OUT | EVERYDAY, autocast="float32")
def nanquantile(
    input: Tensor,
    q: Tensor | float,
    dim: int | None = None,
    keepdim: bool = False,
    *,
    interpolation: Interpolation = "linear",
) -> Tensor:
    """`quantile` of the elements that are not NaN."""
    return _quantile(input, q, dim, keepdim, interpolation, skip_nan=True)
