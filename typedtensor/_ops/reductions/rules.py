"""What reductions share: their axes, their result types and the way back for their gradients."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

from ..._backends.backend import Array, Backend
from ..._core.dispatch.plan import Plans, Tiling
from ..._core.tensor.base import Tensor
from ..._rules import dtypes
from ..._rules.errors import AxisError
from ..._rules.promotion import REAL
from ..._rules.shapes import Shape, is_literal, numel, reduced
from ..views.reshaping import reshape_to

Dims: TypeAlias = int | Sequence[int] | None
Finder: TypeAlias = Callable[[Backend, Array], Array]


class ValuesAndIndices(NamedTuple):
    """Elements picked along an axis, and their positions in it."""

    values: Tensor
    indices: Tensor


def with_kept_axes(result: Tensor, shape: Shape, axes: Sequence[int]) -> Tensor:
    """A reduction's result or gradient, shaped to broadcast against the input."""
    kept = reduced(shape, axes, keepdim=True)
    return reshape_to(result, kept) if 0 < result.ndim < len(kept) else result


def count_over(shape: Sequence[int], axes: Sequence[int]) -> int:
    """How many elements go into each result."""
    return numel([shape[axis] for axis in axes])


def length_of(shape: Sequence[int], axis: int) -> int:
    """The size of an axis, where a 0-dim tensor has one of size 1."""
    return shape[axis] if shape else 1


def require_elements(shape: Sequence[int], axes: Sequence[int]) -> None:
    if shape:
        for axis in axes:
            if is_literal(shape[axis], 0):
                raise AxisError(f"axis {axis} is empty, so there is no element to pick")


def positions_along(xp: Backend, array: Array, axis: int) -> Array:
    """0, 1, 2, ... along an axis, shaped to broadcast against `array`."""
    return xp.arange(array.shape[axis]).reshape(-1, *[1] * (array.ndim - axis - 1))


def take_along(xp: Backend, array: Array, indices: Array, axis: int) -> Array:
    """`take_along_axis`, several times faster along the last axis."""
    if axis < array.ndim - 1 or not (array.size and array.flags.c_contiguous):
        return xp.take_along_axis(array, indices, axis)
    return array.take(indices + xp.arange(0, array.size, array.shape[-1]).reshape(*array.shape[:-1], 1))


def picking(input: Tensor, axis: int, shape: Shape, find: Finder, temporaries: int | None = 8) -> Plans:
    """Values and indices of the given shape. `find` gives the indices, keeping the axis.

    With no count of temporaries, it gets the whole array in its own dtype.
    """
    before = input.shape
    lined = before or (1,)

    def kernel(xp: Backend, array: Array) -> tuple[Array, Array]:
        array = array if before else array.reshape(1)
        indices = find(xp, array)
        values = take_along(xp, array, indices, axis)
        return (
            (values, indices) if len(shape) == len(lined) else (values.squeeze(axis), indices.squeeze(axis))
        )

    def gradient(grad: tuple[Tensor, None], result: tuple[Tensor, Tensor]) -> Tensor:
        source, indices = (t if t.ndim == len(lined) else t.unsqueeze(axis) for t in (grad[0], result[1]))
        return reshape_to(source.new_zeros(lined).scatter_add(axis, indices, source), before)

    results = [(shape, REAL.require(input.dtype)), (shape, dtypes.int64)]
    if temporaries is None:
        return Plans(results, kernel, gradient, widen=False)
    return Plans(results, kernel, gradient, tiling=Tiling((axis,), temporaries=temporaries))


def picking_one(input: Tensor, axis: int, keepdim: bool, find: Finder, temporaries: int = 8) -> Plans:
    """`picking` for one element of each line."""
    require_elements(input.shape, (axis,))
    return picking(input, axis, reduced(input.shape, (axis,), keepdim), find, temporaries)


def sharing_ties(grad: Tensor, winners: Tensor, axes: Sequence[int]) -> Tensor:
    """Divides the gradient of each result evenly among the elements that equal it."""
    count = winners.sum(tuple(axes), keepdim=True)
    return with_kept_axes(grad, winners.shape, axes) / count * winners


def same_or_nan(values: Tensor, result: Tensor) -> Tensor:
    return (values == result) | (values.isnan() & result.isnan())
