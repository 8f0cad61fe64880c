"""Reading and writing by index tensors and masks."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ..._backends.backend import Array, Backend, require_in_range
from ..._backends.cpu import quiet
from ..._backends.devices import META, backend_of
from ..._core.declare import primitive
from ..._core.mutation import count_write, overwrite, records, require_writable
from ..._core.plan import Plan
from ..._core.tensor import Tensor
from ..._rules import dtypes
from ..._rules.errors import AxisError, ShapeError
from ..._rules.promotion import same_dtype
from ..._rules.shapes import Shape, broadcast, match_shapes, require_broadcasts_to
from ..._rules.unknown import unknown_size


def _indexed_shape(shape: Shape, indices: Sequence[Tensor], axes: Sequence[int]) -> Shape:
    """The shape of the selection. Each index starts at its axis, and a mask covers as many as it has."""
    covered: list[int] = []
    picks: list[Shape] = []
    try:
        for index, axis in zip(indices, axes):
            is_mask = index.dtype is dtypes.bool_
            if is_mask:
                match_shapes(index.shape, shape[axis : axis + index.ndim], "the mask")
            covered.extend(range(axis, axis + (index.ndim if is_mask else 1)))
            picks.append((unknown_size(),) if is_mask else index.shape)
        picked = broadcast(*picks)
    except ShapeError as error:
        raise AxisError(*error.args) from None
    rest = [size for axis, size in enumerate(shape) if axis not in covered]
    place = covered[0] if covered[-1] - covered[0] < len(covered) else 0
    return (*rest[:place], *picked, *rest[place:])


def _array_key(indices: Sequence[Array], axes: Sequence[int]) -> tuple[Any, ...]:
    key: list[Any] = []
    reached = 0
    for index, axis in zip(indices, axes):
        key += [*[slice(None)] * (axis - reached), index]
        reached = axis + (index.ndim if index.dtype.kind == "b" else 1)
    return tuple(key)


def _resolved(indices: Sequence[Tensor], axes: Sequence[int]) -> tuple[list[Tensor], tuple[int, ...]]:
    """The same selection with each mask turned into positions, whose number the rules can see."""
    tensors, places = [], []
    for index, axis in zip(indices, axes):
        parts = mask_positions(index).unbind(1) if index.dtype is dtypes.bool_ else (index,)
        tensors.extend(parts)
        places.extend(range(axis, axis + len(parts)))
    return tensors, tuple(places)


@primitive()
def mask_positions(input: Tensor) -> Plan:
    """One row of coordinates for each element that is not zero."""
    return Plan((unknown_size(), input.ndim), dtypes.int64, lambda xp, array: xp.argwhere(array))


@primitive()
def _take(input: Tensor, indices: Sequence[Tensor], axes: Sequence[int]) -> Plan:
    shape = input.shape
    return Plan(
        _indexed_shape(shape, indices, axes),
        input.dtype,
        lambda xp, array, arrays: xp.take_at(array, _array_key(arrays, axes)),
        {"input": lambda grad, indices: _put(grad.new_zeros(shape), indices, grad, axes, True)},
        widen=False,
    )


def _write(xp: Backend, target: Array, key: tuple[Any, ...], values: Array, accumulate: bool) -> None:
    if accumulate:
        require_in_range(target, key)
        xp.add_at(target, key, values)
    else:
        xp.put_at(target, key, values)


@primitive()
def _put(
    input: Tensor, indices: Sequence[Tensor], values: Tensor, axes: Sequence[int], accumulate: bool
) -> Plan:
    def kernel(xp: Backend, array: Array, arrays: Sequence[Array], new: Array) -> Array:
        result = array.copy()
        _write(xp, result, _array_key(arrays, axes), new, accumulate)
        return result

    def kept_gradient(grad: Tensor, indices: Sequence[Tensor]) -> Tensor:
        return grad if accumulate else _put(grad, indices, grad.new_zeros(()), axes, False)

    gradients = {"input": kept_gradient, "values": lambda grad, indices: _take(grad, indices, axes)}
    return Plan(input.shape, input.dtype, kernel, gradients, widen=accumulate)


def take_indexed(input: Tensor, indices: Sequence[Tensor], axes: tuple[int, ...]) -> Tensor:
    if len(indices) > 1:
        _indexed_shape(input.shape, indices, axes)
        indices, axes = _resolved(indices, axes)
    return _take(input, indices, axes)


def without_leading_ones(values: Tensor, rank: int) -> Tensor:
    """An assigned value may have more axes than its target, if the extra ones have size 1."""
    return values.squeeze(tuple(range(values.ndim - rank))) if values.ndim > rank else values


def put_indexed(
    target: Tensor, indices: Sequence[Tensor], axes: tuple[int, ...], values: Tensor, accumulate: bool = False
) -> Tensor:
    """Writes in place. Outside autograd it costs only as much as the selection is large."""
    require_writable(target, allow_overlap=True)
    same_dtype(target, values)
    shape = _indexed_shape(target.shape, indices, axes)
    if (values.ndim or len(indices) > 1) and target.device is not META:
        indices, axes = _resolved(indices, axes)
        shape = _indexed_shape(target.shape, indices, axes)
    values = without_leading_ones(values, len(shape))
    require_broadcasts_to(values.shape, shape)
    if target.device is META or records(target, values):
        return overwrite(target, _put(target, indices, values, axes, accumulate), allow_overlap=True)
    xp, key = backend_of(target.device), _array_key([index._data for index in indices], axes)
    quiet().run(xp.bind(_write), xp, target._data, key, values.to(target.device)._data, accumulate)
    count_write(target)
    return target
