"""A key as addresses, which is how compiled kernels read and write a selection."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..._backends.backend import Array, Backend, has_distinct_elements
from ..._backends.formulas.fusing import may_gain, run_fused
from ..._backends.formulas.graph import DTYPES
from ..._backends.formulas.tracing import dtype_name
from ..._rules.shapes import Shape, numel
from .selections import ArrayKey, arranged

_broadcast = lru_cache(1024)(np.broadcast_shapes)


class Addressed(NamedTuple):
    shape: Shape
    # What would be selected if every index were 0. It broadcasts to the shape, as the indices do.
    origin: Array
    # Each index, with the size and the stride of the axis that it is for.
    indices: list[tuple[Array, int, int]]


def _counts_along(xp: Backend, index: Array, rank: int) -> int | None:
    """The axis among the last `rank` along which an index is 0, 1, 2 and so on, if that is all it is."""
    if index.size < 2 or index.size != max(index.shape) or not xp.reads_at_once:
        return None
    flat = index.reshape(-1)
    is_count = flat[0] == 0 and flat[-1] == flat.size - 1 and (flat == np.arange(flat.size)).all()
    return rank - index.ndim + index.shape.index(index.size) if is_count else None


def most_to_a_place(xp: Backend, indices: Sequence[Array]) -> int:
    """How many of the picks that some indices make can be of one place."""
    picked = np.broadcast_shapes(*(each.shape for each in indices))
    apart = {_counts_along(xp, each, len(picked)) for each in indices}
    return numel([size for axis, size in enumerate(picked) if axis not in apart])


def _along_one_axis(xp: Backend, array: Array, index: Array, axis: int) -> Addressed | None:
    shape, size = array.shape, array.shape[axis]
    if not may_gain(xp, -(-(array.size // size * index.size) // 4)):
        return None
    origin = array[(slice(None),) * axis + (0,) + (None,) * index.ndim + (...,)]
    spread = index[(...,) + (None,) * (array.ndim - axis - 1)]
    return Addressed(
        shape[:axis] + index.shape + shape[axis + 1 :], origin, [(spread, size, array.strides[axis])]
    )


def _addressed(xp: Backend, array: Array, key: ArrayKey) -> Addressed | None:
    """None for a selection that is small, or that a mask makes."""
    covered = [axis for axis, index in enumerate(key) if not isinstance(index, slice)]
    if (
        not array.size
        or dtype_name(array.dtype) not in DTYPES
        or any(key[axis].dtype.kind == "b" for axis in covered)
    ):
        return None
    if len(covered) == 1:
        return _along_one_axis(xp, array, key[covered[0]], covered[0])
    picked = _broadcast(*[key[axis].shape for axis in covered])
    count = numel([*picked, *[size for axis, size in enumerate(array.shape) if axis not in covered]])
    if not may_gain(xp, -(-count // 4)):
        return None
    before, after = arranged(range(array.ndim), covered)
    sizes, strides = [1] * len(picked), [0] * len(picked)
    indices: list[tuple[Array, int, int]] = []
    for axis in covered:
        index, is_last = key[axis], axis == covered[-1]
        along = None if is_last and not indices else _counts_along(xp, index, len(picked))
        if along is None:
            indices.append((index[(..., *[None] * len(after))], array.shape[axis], array.strides[axis]))
        else:
            sizes[along], strides[along] = index.size, strides[along] + array.strides[axis]
    shapes = [[array.shape[axis] for axis in side] for side in (before, after)]
    steps = [[array.strides[axis] for axis in side] for side in (before, after)]
    origin = xp.lib.stride_tricks.as_strided(
        array, (*shapes[0], *sizes, *shapes[1]), (*steps[0], *strides, *steps[1])
    )
    return Addressed((*shapes[0], *picked, *shapes[1]), origin, indices)


def _picked(xp: Backend, origin: Array, *indices: Array) -> Array:
    return xp.pick(origin, zip(indices[::3], indices[1::3], indices[2::3]))


def compiled_read(xp: Backend, array: Array, key: ArrayKey) -> Array | None:
    """`array[key]` for a key that is within bounds, if that is worth compiling."""
    if (found := _addressed(xp, array, key)) is None:
        return None
    result, operands = xp.empty(found.shape, array.dtype), [each for index in found.indices for each in index]
    return result if run_fused(xp, _picked, (found.origin, *operands), (result,)) else None


def compiled_write(xp: Backend, ufunc: str | None, target: Array, key: ArrayKey, values: Array) -> bool:
    """`target[key] = values`, or `ufunc.at`, likewise. False if nothing was done."""
    found = _addressed(xp, target, key) if xp.scatters and (ufunc is None or target.dtype != bool) else None
    if found is None or not xp.compiles(numel(found.shape) * 8) or values.ndim > len(found.shape):
        return False
    if not has_distinct_elements(target) or xp.may_share_memory(target, values):
        return False
    xp.scatter(ufunc, found.origin, values, found.indices, found.shape)
    return True
