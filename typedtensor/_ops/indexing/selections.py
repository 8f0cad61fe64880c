"""The ways in which index tensors select elements."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from ..._backends.backend import Array, Backend
from ..._backends.formulas.fusing import run_fused
from ..._core.tensor.base import Tensor
from ..._rules.dtypes import bool_
from ..._rules.errors import AxisError, ShapeError
from ..._rules.shapes import Shape, at_most, broadcast, match_shapes, wrap_index
from ..._rules.unknown import unknown_size

# Whole slices, index arrays and masks.
ArrayKey: TypeAlias = tuple[Any, ...]

# NumPy follows a mask with a branch for each element, but finds the places in a flat one with none.
LONG_MASK = 1 << 12


class Selection(ABC):
    @abstractmethod
    def shape(self, source: Shape, indices: Sequence[Tensor]) -> Shape:
        """The shape of what is selected from a tensor of the shape `source`."""

    @abstractmethod
    def checked(self, xp: Backend, array: Array, indices: Sequence[Array]) -> Sequence[Array]:
        """Indices that are in range. A GPU raises at its next read, and until then 0 stands for a bad one."""

    @abstractmethod
    def key_into(self, xp: Backend, array: Array, indices: Sequence[Array]) -> tuple[Array, ArrayKey]:
        """A view of `array` and the key into it, for indices that have been checked."""

    def locate(self, xp: Backend, array: Array, indices: Sequence[Array]) -> tuple[Array, ArrayKey]:
        return self.key_into(xp, array, self.checked(xp, array, indices))


def _require_index(index: int, size: int, axis: int, negatives: bool) -> None:
    if index < 0 and not negatives:
        raise AxisError(f"index {index} is out of range; here an index cannot be negative")
    wrap_index(index, size, axis)


def _screened(xp: Backend, index: Array, lowest: int, size: int) -> tuple[Array, Array]:
    index = index.astype(xp.int64)
    is_within = (index >= lowest) & (index < size)
    return xp.where(is_within, index, 0), xp.where(is_within, 0, index)


def _highest(xp: Backend, index: Array, axes: Shape) -> Array:
    return xp.where(index < 0, 1 << 31, index.astype(xp.int64)).max(axes)


def _largest_unsigned(xp: Backend, index: Array) -> int:
    if xp.compiles(index.size // 8):
        result, axes = xp.empty((), xp.int64), tuple(range(index.ndim))
        if run_fused(xp, _highest, (index, axes), (result,), axes):
            return int(result)
    return int(index.view(f"u{index.itemsize}").max())


def _within(xp: Backend, index: Array, size: int, axis: int, negatives: bool) -> Array:
    """An index that is in range."""
    if size and not xp.reads_at_once:
        safe, check = xp.empty(index.shape, index.dtype), (_require_index, size, axis, negatives)
        if xp.screen(_screened, (index, -size * negatives, size), (safe,), check):
            return safe
    # Read as unsigned, a negative index is huge, so one pass settles the usual case.
    if index.size and _largest_unsigned(xp, index) >= min(size, 1 << 31):
        for extreme in (index.min(), index.max()):
            _require_index(int(extreme), size, axis, negatives)
    return index


def arranged(shape: Sequence[int], covered: Sequence[int]) -> tuple[Sequence[int], Sequence[int]]:
    """The sizes of the axes without an index that come before the indexed ones in the result, and after."""
    rest = [size for axis, size in enumerate(shape) if axis not in covered]
    place = covered[0] if covered[-1] - covered[0] < len(covered) else 0
    return rest[:place], rest[place:]


@dataclass(frozen=True)
class OnAxes(Selection):
    """As in a subscript. Each index starts at its axis, and a mask covers as many axes as it has."""

    axes: tuple[int, ...]
    negatives: bool = True

    def shape(self, source: Shape, indices: Sequence[Tensor]) -> Shape:
        covered: list[int] = []
        picks: list[Shape] = []
        try:
            for index, axis in zip(indices, self.axes):
                is_mask = index.dtype is bool_
                if is_mask:
                    match_shapes(index.shape, source[axis : axis + index.ndim], "the mask")
                covered.extend(range(axis, axis + (index.ndim if is_mask else 1)))
                picks.append((unknown_size(),) if is_mask else index.shape)
            picked = broadcast(*picks) if len(picks) > 1 else picks[0]
        except ShapeError as error:
            raise AxisError(*error.args) from None
        before, after = arranged(source, covered)
        return (*before, *picked, *after)

    def checked(self, xp: Backend, array: Array, indices: Sequence[Array]) -> Sequence[Array]:
        return [
            index if index.dtype.kind == "b" else _within(xp, index, array.shape[axis], axis, self.negatives)
            for index, axis in zip(indices, self.axes)
        ]

    def key_into(self, xp: Backend, array: Array, indices: Sequence[Array]) -> tuple[Array, ArrayKey]:
        key: list[Any] = []
        reached = 0
        if xp.reads_at_once and len(indices) == 1 and indices[0].dtype.kind == "b":
            (mask,), (axis,) = indices, self.axes
            merged = (*array.shape[:axis], mask.size, *array.shape[axis + mask.ndim :])
            if mask.size >= LONG_MASK and (flat := xp.reshape_view(array, merged)) is not None:
                array, indices = flat, (xp.flatnonzero(mask),)
        for index, axis in zip(indices, self.axes):
            is_mask = index.dtype.kind == "b"
            key += [*[slice(None)] * (axis - reached), index]
            reached = axis + (index.ndim if is_mask else 1)
        return array, tuple(key)


@dataclass(frozen=True)
class Along(Selection):
    """As in `gather`: the index gives one coordinate, and its own position gives the others."""

    axis: int
    negatives: bool = False

    def shape(self, source: Shape, indices: Sequence[Tensor]) -> Shape:
        shape = indices[0].shape
        for axis, (size, limit) in enumerate(zip(shape, source)):
            if axis != self.axis and not at_most(size, limit):
                raise ShapeError(f"the index's size {size} exceeds the input's {limit} at axis {axis}")
        return shape

    def checked(self, xp: Backend, array: Array, indices: Sequence[Array]) -> Sequence[Array]:
        return (_within(xp, indices[0], array.shape[self.axis], self.axis, self.negatives),)

    def key_into(self, xp: Backend, array: Array, indices: Sequence[Array]) -> tuple[Array, ArrayKey]:
        (index,) = indices
        return array, tuple(
            index if axis == self.axis else xp.arange(size).reshape(size, *[1] * (index.ndim - axis - 1))
            for axis, size in enumerate(index.shape)
        )


@dataclass(frozen=True)
class Flat(Selection):
    """As in `take`: the index counts the elements in order."""

    negatives: bool = True

    def shape(self, source: Shape, indices: Sequence[Tensor]) -> Shape:
        return indices[0].shape

    def checked(self, xp: Backend, array: Array, indices: Sequence[Array]) -> Sequence[Array]:
        return (_within(xp, indices[0], array.size, 0, self.negatives),)

    def key_into(self, xp: Backend, array: Array, indices: Sequence[Array]) -> tuple[Array, ArrayKey]:
        (index,) = indices
        if array.flags.c_contiguous:
            return array.reshape(-1), (index,)
        places = xp.unravel_index(index.ravel().astype("int64") % array.size, array.shape)
        return array, tuple(each.reshape(index.shape) for each in places)
