"""Combines values at the places that a key selects, a tile at a time."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import zip_longest

import numpy as np

from ..._backends.backend import Array, Backend
from ..._backends.tiles import TILE, block_size, in_double, part, tiles, working_dtype
from ..._rules.shapes import Shape, contiguous_strides, numel
from .addressing import compiled_write, most_to_a_place
from .selections import ArrayKey, arranged

# From this many elements on, `add.at` gains more from a flat index than it costs to make one.
_FLATTEN_FROM = 1024
# The values that one place gets on average before their sum is kept in double precision.
_MANY = 32


class Places:
    """The elements of an array of some shape that a key selects. Its indices are in range, and not masks."""

    def __init__(self, xp: Backend, shape: Shape, key: ArrayKey) -> None:
        covered = [axis for axis, index in enumerate(key) if not isinstance(index, slice)]
        picked = np.broadcast_shapes(*(key[axis].shape for axis in covered))
        before, after = arranged(range(len(shape)), covered)
        self.xp, self.sizes, self.picks = xp, shape, numel(picked)
        self.shape = (*(shape[axis] for axis in before), *picked, *(shape[axis] for axis in after))
        # For each axis of the array, the coordinates along it and how many axes of the selection follow.
        coordinates = {axis: (key[axis], len(after)) for axis in covered}
        coordinates |= {
            axis: (xp.arange(shape[axis]), len(self.shape) - 1 - i) for i, axis in enumerate(before)
        }
        coordinates |= {axis: (xp.arange(shape[axis]), len(after) - 1 - i) for i, axis in enumerate(after)}
        self.coordinates = {
            axis: each.reshape((*each.shape, *[1] * n)) for axis, (each, n) in coordinates.items()
        }

    def with_values(self, values: Array, dtype: np.dtype[np.generic]) -> Iterator[tuple[Array, Array]]:
        """Runs of flat offsets in order, each with the values that go there."""
        xp, strides = self.xp, contiguous_strides(self.sizes)
        for key in tiles(self.shape, block_size(xp)) if numel(self.shape) else ():
            offsets = xp.asarray(
                sum(
                    part(each, key).astype(xp.int64) % self.sizes[axis] * strides[axis]
                    for axis, each in self.coordinates.items()
                )
            )
            sent = xp.broadcast_to(xp.convert(part(values, key), dtype), offsets.shape)
            yield offsets.ravel(), sent.ravel()


def accumulator_dtype(array: Array, count: int, picks: int) -> np.dtype[np.generic]:
    """What to add `count` values to `array` in, if up to `picks` of them may go to one place.

    Added in order, the small terms of a long sum are lost. A wider copy is not made for a few of them.
    """
    if array.size > max(4 * count, TILE):
        return array.dtype  # type: ignore[no-any-return]
    is_long = picks > _MANY and (count >= _MANY * array.size or picks >= TILE)
    return in_double(array.dtype) if is_long else working_dtype(array)


def add_at(xp: Backend, target: Array, key: ArrayKey, values: Array) -> None:
    """`target[key] += values`, where an index that repeats adds each time."""
    indices = [each for each in key if not isinstance(each, slice)]
    is_few = all(each.size < _FLATTEN_FROM for each in (values, *indices)) and target.itemsize > 2
    if is_few or any(each.dtype.kind == "b" for each in indices):
        xp.add_at(target, key, xp.convert(values, target.dtype))
        return
    picks = numel(np.broadcast_shapes(*(each.shape for each in indices)))
    count = picks * numel(
        [size for size, index in zip_longest(target.shape, key) if not hasattr(index, "shape")]
    )
    dtype = accumulator_dtype(target, count, most_to_a_place(xp, indices))
    if dtype == target.dtype and compiled_write(xp, "add", target, key, values):
        return
    if dtype == target.dtype and not target.flags.c_contiguous:
        xp.add_at(target, key, xp.convert(values, dtype))
        return
    sums = target if dtype == target.dtype else xp.ascontiguousarray(xp.convert(target, dtype))
    if sums is target or not compiled_write(xp, "add", sums.reshape(target.shape), key, values):
        for offsets, sent in Places(xp, target.shape, key).with_values(values, dtype):
            xp.add_at(sums.reshape(-1), (offsets,), sent)
    if sums is not target:
        xp.assign(target, xp.convert(sums, target.dtype).reshape(target.shape))
