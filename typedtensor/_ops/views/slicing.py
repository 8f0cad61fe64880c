"""Views of part of a tensor."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeAlias

from ..._backends.backend import Array, Backend
from ..._core.dispatch.declare import BOTH, EVERYDAY, composite, primitive
from ..._core.dispatch.execution import wrap_view
from ..._core.dispatch.plan import Plan
from ..._core.tensor.base import Tensor
from ..._core.tensor.spec import spec_of
from ..._rules.errors import ArgumentError, AxisError, ShapeError
from ..._rules.promotion import INTEGER
from ..._rules.shapes import Shape, at_most, replaced, require_rank, require_sizes, wrap_axis, wrap_index
from ..._rules.unknown import is_unknown, unknown_size

# A slice's start, stop and step. Slices themselves cannot be hashed before Python 3.12.
Span: TypeAlias = tuple[int | None, int | None, int | None]
# For each leading axis a position or a span, with None for a new axis.
Key: TypeAlias = tuple[int | Span | None, ...]

WHOLE: Span = (None, None, None)


class Repeated(tuple[Tensor, ...]):
    """Tells the checker that there are any number of pieces like the one that this holds."""

    __slots__ = ()

    def __new__(cls, piece: Tensor) -> Repeated:
        return super().__new__(cls, (piece,))


def _clamped(bound: int | None, size: int, default: int) -> int:
    if bound is None:
        return default
    if is_unknown(bound) or is_unknown(size):
        return unknown_size()
    if at_most(0, bound):
        return bound if at_most(bound, size) else size
    return bound + size if at_most(0, bound + size) else 0


def _span_length(span: Span, size: int) -> int:
    if span == WHOLE:
        return size
    step = 1 if span[2] is None else span[2]
    if not at_most(1, step):
        raise ArgumentError(f"a slice's step must be positive, not {step}; use flip() to reverse an axis")
    distance = _clamped(span[1], size, size) - _clamped(span[0], size, 0)
    return (distance + step - 1) // step if at_most(0, distance) else 0


def _sliced_shape(shape: Shape, key: Key) -> Shape:
    result, axis = [], 0
    for item in key:
        if item is None:
            result.append(1)
            continue
        if isinstance(item, tuple):
            result.append(_span_length(item, shape[axis]))
        else:
            wrap_index(item, shape[axis], axis)
        axis += 1
    return (*result, *shape[axis:])


def _array_key(key: Key) -> tuple[Any, ...]:
    # The ellipsis keeps a single element a 0-dim view.
    return (*(slice(*item) if isinstance(item, tuple) else item for item in key), ...)


def _part(xp: Backend, array: Array, index: tuple[Any, ...]) -> Array:
    """NumPy starts an empty slice at 0. Here it keeps its place, from which `out=` may write."""
    part = array[index]
    if part.size or not array.size:
        return part
    items = (item for item in index[:-1] if item is not None)
    offset = sum(
        (item.indices(size)[0] if isinstance(item, slice) else item % size) * stride
        for item, size, stride in zip(items, array.shape, array.strides)
    )
    return xp.strided(xp.span(array), part.dtype, part.shape, part.strides, offset)


@primitive()
def sliced(input: Tensor, key: Key) -> Plan:
    before, index = input.shape, _array_key(key)
    return Plan(
        _sliced_shape(before, key),
        input.dtype,
        lambda xp, array: _part(xp, array, index),
        lambda grad: _embedded(grad, before, key),
        view=True,
    )


@primitive()
def _embedded(input: Tensor, shape: Sequence[int], key: Key) -> Plan:
    index = _array_key(key)

    def kernel(xp: Backend, array: Array) -> Array:
        result = xp.zeros(shape, array.dtype)
        result[index] = array
        return result

    return Plan(shape, input.dtype, kernel, lambda grad: sliced(grad, key), widen=False)


def along(input: Tensor, axis: int, item: int | Span) -> Tensor:
    """A position or a span on one axis, which is counted from the front."""
    return sliced(input, (*[WHOLE] * axis, item))


def slice_along(input: Tensor, dim: int, start: int | None, end: int | None, step: int) -> Tensor:
    return along(input, wrap_axis(dim, input.ndim, scalar_has_axis=False), (start, end, step))


@composite(BOTH | EVERYDAY)
def select(input: Tensor, dim: int, index: int) -> Tensor:
    """A view of one position along `dim`, without that axis."""
    return along(input, wrap_axis(dim, input.ndim, scalar_has_axis=False), index)


@composite(BOTH | EVERYDAY)
def narrow(input: Tensor, dim: int, start: Tensor | int, length: int) -> Tensor:
    """A view of `length` positions along `dim`.

    It is the slice `start : start + length` on that axis, but refuses to run past the end.

    >>> tt.arange(6).narrow(0, 2, 3)
    LongTensor1D[3]([2, 3, 4])
    """
    if isinstance(start, Tensor):
        INTEGER.require(start.dtype, "start")
        require_rank(start.shape, 0, what="start")
        return narrow(input, dim, start.item(), length)
    axis = wrap_axis(dim, input.ndim, scalar_has_axis=False)
    size = input.shape[axis]
    require_sizes([length])
    if not (at_most(-size, start) and at_most(start, size)):
        raise AxisError(f"start {start} is out of range for axis {axis} of size {size}")
    start = start if at_most(0, start) else start + size
    if not at_most(start + length, size):
        raise ShapeError(f"{length} positions from {start} do not fit in axis {axis} of size {size}")
    return narrowed(input, axis, start, length)


@primitive()
def narrowed(input: Tensor, axis: int, start: int, length: int) -> Plan:
    # Unlike a slice, this has its length even where the start is unknown.
    before, key = input.shape, (*[WHOLE] * axis, (start, start + length, None))
    index = _array_key(key)
    return Plan(
        replaced(before, axis, length),
        input.dtype,
        lambda xp, array: _part(xp, array, index),
        lambda grad: _embedded(grad, before, key),
        view=True,
    )


def unrecorded_view(input: Tensor, data: Array) -> Tensor:
    """A tensor over a view of `input`'s array, made without a plan. Autograd learns nothing of it."""
    spec = input._spec
    return wrap_view(data, spec_of(data.shape, spec.dtype, spec.device, spec.inference), input)
