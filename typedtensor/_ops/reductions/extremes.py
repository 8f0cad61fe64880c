"""The largest and smallest elements, and where they are."""

from __future__ import annotations

from typing import Literal, NamedTuple, TypeAlias

from ..._backends.backend import Array, Backend
from ..._backends.tiles import TILE, block_size, tiles, wide, working_dtype
from ..._core.dispatch.declare import BOTH, EVERYDAY, EXACT_OUT, OUT, composite, primitive
from ..._core.dispatch.plan import Plan, Plans, Tiling
from ..._core.tensor.base import Tensor
from ..._rules import dtypes
from ..._rules.errors import ArgumentTypeError
from ..._rules.promotion import REAL, REAL_NUMERIC
from ..._rules.shapes import Shape, at_most, numel, reduced, reduction_axes, wrap_axis
from .rules import (
    Dims,
    ValuesAndIndices,
    picking_one,
    require_elements,
    same_or_nan,
    sharing_ties,
    with_kept_axes,
)

End: TypeAlias = Literal["max", "min"]


class MinAndMax(NamedTuple):
    """The smallest and the largest elements."""

    min: Tensor
    max: Tensor


def _extreme(input: Tensor, dim: Dims, keepdim: bool, end: End, *, nan_wins: bool = False) -> Plan:
    shape, axes = input.shape, reduction_axes(dim, input.ndim)
    require_elements(shape, axes)

    def gradient(grad: Tensor, input: Tensor, result: Tensor) -> Tensor:
        result = with_kept_axes(result, shape, axes)
        return sharing_ties(grad, same_or_nan(input, result) if nan_wins else input == result, axes)

    return Plan(
        reduced(shape, axes, keepdim),
        REAL.require(input.dtype),
        lambda xp, array: getattr(array, end)(axes, keepdims=keepdim),
        gradient,
        tiling=Tiling(axes, f"{end}imum"),
    )


@primitive(BOTH | OUT | EXACT_OUT | EVERYDAY)
def amax(input: Tensor, dim: Dims = (), keepdim: bool = False) -> Plan:
    """The largest element over `dim`, or of all. Ties share the gradient.

    The axes in `dim` go, or stay with size 1 if `keepdim`.

    >>> tt.randn(2, 3, 4, 5).amax((2, 3)).shape
    typedtensor.Size([2, 3])
    """
    return _extreme(input, dim, keepdim, "max")


@primitive(BOTH | OUT | EXACT_OUT | EVERYDAY)
def amin(input: Tensor, dim: Dims = (), keepdim: bool = False) -> Plan:
    """The smallest element over `dim`, or of all. Ties share the gradient.

    The axes in `dim` go, or stay with size 1 if `keepdim`.

    >>> tt.randn(2, 3, 4, 5).amin((2, 3)).shape
    typedtensor.Size([2, 3])
    """
    return _extreme(input, dim, keepdim, "min")


@primitive()
def _overall(input: Tensor, end: End) -> Plan:
    return _extreme(input, None, False, end, nan_wins=True)


def _first(xp: Backend, array: Array, shape: Shape, axis: int, end: str) -> tuple[Array, Array]:
    """The formula for an extreme along an axis, and for the first place where it or a NaN is."""
    extreme, places = getattr(array, end)(axis), xp.positions(shape[axis], len(shape) - axis - 1)
    return extreme, xp.where((array == extreme) | (array != array), places, shape[axis]).min(axis)


@primitive()
def _along(input: Tensor, dim: int, keepdim: bool, end: End) -> Plans:
    shape, axis, method = input.shape, wrap_axis(dim, input.ndim), f"arg{end}"
    plan = picking_one(
        input, axis, keepdim, lambda xp, array: getattr(array, method)(axis, keepdims=True), temporaries=0
    )
    pick = plan.kernel
    plan.kernel = lambda xp, array: (
        _first(xp, array, shape, axis, end) if xp.is_tracing and shape else pick(xp, array)
    )
    return plan


def _overloaded(
    input: Tensor, dim: Tensor | int | None, keepdim: bool, other: Tensor | None, end: End
) -> Tensor | ValuesAndIndices:
    if other is not None and dim is not None:
        raise ArgumentTypeError("give either dim or other, not both")
    if not (dim is None or isinstance(dim, Tensor)):
        return ValuesAndIndices(*_along(input, dim, keepdim, end))
    if keepdim:
        raise ArgumentTypeError("keepdim needs a dim")
    other = dim if other is None else other
    if other is None:
        return _overall(input, end)
    return input.maximum(other) if end == "max" else input.minimum(other)


@composite(BOTH | OUT | EVERYDAY)
def max(
    input: Tensor, dim: Tensor | int | None = None, keepdim: bool = False, *, other: Tensor | None = None
) -> Tensor | ValuesAndIndices:
    """The largest element; with a dim, the values and indices along it; with a tensor, `maximum`.

    That axis goes, or stays with size 1 if `keepdim`. For the values alone, or several axes, use `amax`.

    >>> x = tt.tensor([[1, 9, 3], [7, 5, 6]])
    >>> values, indices = x.max(1)
    >>> x.max(), values, indices
    (LongTensor0D(9), LongTensor1D[2]([9, 7]), LongTensor1D[2]([1, 0]))
    """
    return _overloaded(input, dim, keepdim, other, "max")


@composite(BOTH | OUT | EVERYDAY)
def min(
    input: Tensor, dim: Tensor | int | None = None, keepdim: bool = False, *, other: Tensor | None = None
) -> Tensor | ValuesAndIndices:
    """The smallest element; with a dim, the values and indices along it; with a tensor, `minimum`.

    That axis goes, or stays with size 1 if `keepdim`. For the values alone, or several axes, use `amin`.

    >>> x = tt.tensor([[1, 9, 3], [7, 5, 6]])
    >>> values, indices = x.min(1)
    >>> x.min(), values, indices
    (LongTensor0D(1), LongTensor1D[2]([1, 5]), LongTensor1D[2]([0, 1]))
    """
    return _overloaded(input, dim, keepdim, other, "min")


@composite(BOTH | OUT | EXACT_OUT)
def aminmax(input: Tensor, *, dim: int | None = None, keepdim: bool = False) -> MinAndMax:
    """`amin` and `amax` together."""
    return MinAndMax(amin(input, dim, keepdim), amax(input, dim, keepdim))


def _flat_position(xp: Backend, array: Array, method: str) -> Array:
    if array.flags.c_contiguous and array.dtype is working_dtype(array):
        return getattr(array, method)()
    positions, values, start = [], [], 0
    for key in tiles(array.shape, block_size(xp)):
        run = wide(xp, array[key]).ravel()
        position = getattr(run, method)(keepdims=True)
        positions.append(position + start)
        values.append(run[position])
        start += run.size
    return xp.concatenate(positions)[getattr(xp.concatenate(values), method)(keepdims=True)]


def _position(input: Tensor, dim: int | None, keepdim: bool, method: str) -> Plan:
    REAL_NUMERIC.require(input.dtype)
    axes = reduction_axes(dim, input.ndim)
    require_elements(input.shape, axes)
    shape, axis = reduced(input.shape, axes, keepdim), axes[0] if len(axes) == 1 else None
    if len(axes) == input.ndim and not at_most(numel(input.shape), TILE):
        return Plan(
            shape,
            dtypes.int64,
            lambda xp, array: _flat_position(xp, array, method).reshape(shape),
            widen=False,
        )

    def kernel(xp: Backend, array: Array) -> Array:
        if xp.is_tracing and axis is not None:
            return _first(xp, array, input.shape, axis, method[3:])[1]
        return getattr(array, method)(axis, keepdims=keepdim)

    return Plan(shape, dtypes.int64, kernel, tiling=None if axis is None else Tiling(axes))


@primitive(BOTH | OUT | EXACT_OUT | EVERYDAY)
def argmax(input: Tensor, dim: int | None = None, keepdim: bool = False) -> Plan:
    """The index of the first largest element along `dim`, or in the flattened tensor.

    That axis goes, or stays with size 1 if `keepdim`. The result is int64: scores of [B, classes] give labels
    of [B].

    >>> tt.tensor([[1, 9, 3], [7, 5, 6]]).argmax(-1)
    LongTensor1D[2]([1, 0])
    """
    return _position(input, dim, keepdim, "argmax")


@primitive(BOTH | OUT | EXACT_OUT | EVERYDAY)
def argmin(input: Tensor, dim: int | None = None, keepdim: bool = False) -> Plan:
    """The index of the first smallest element along `dim`, or in the flattened tensor.

    That axis goes, or stays with size 1 if `keepdim`. The result is int64.

    >>> tt.tensor([[1, 9, 3], [7, 5, 6]]).argmin(-1)
    LongTensor1D[2]([0, 1])
    """
    return _position(input, dim, keepdim, "argmin")
