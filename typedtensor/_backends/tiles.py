"""Works through large arrays a tile at a time, so that temporaries and widened halves stay small."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np

from .backend import Array, Backend, extent

# The elements that go through all the passes of a kernel together, while they are in cache.
TILE = 1 << 16
# Up to this many tiles, cutting a job up costs more than it saves.
_FEW_TILES = 4
# Temporaries of up to this many tiles are let be: the allocator reuses them, and so they are quick.
_HARMLESS_TILES = 32
# A line up to this long is never cut, so the results that have to be merged are few.
_SHORT_LINE = 256
_CPU_BLOCK_BYTES, _DEVICE_BLOCK_BYTES = 1 << 18, 1 << 25
_HALVES = {"float16": "float32", "bfloat16": "float32", "complex32": "complex64"}

Key: TypeAlias = tuple[slice, ...]
# A ufunc's name, or `merge(first, second)`: what makes one result of those of two pieces of a line.
Merge: TypeAlias = str | Callable[[Array, Array], Array]


def block_size(xp: Backend, elements: int = TILE) -> int:
    """`elements`, tuned for a CPU's cache, or far more on a device where each call costs more than a miss."""
    return max(elements * (xp.block_bytes or _DEVICE_BLOCK_BYTES) // _CPU_BLOCK_BYTES, 1)


def is_large(xp: Backend, elements: int) -> bool:
    return elements > _FEW_TILES * block_size(xp)


def is_wasteful(xp: Backend, temporaries: int) -> bool:
    """Whether temporaries of so many elements are worth avoiding."""
    return temporaries > _HARMLESS_TILES * block_size(xp)


def needs_tiles(xp: Backend, array: Array) -> bool:
    """Whether a temporary with an element for each of this array's is worth avoiding."""
    return is_large(xp, array.size) and (
        is_wasteful(xp, array.size) or array.dtype is not working_dtype(array) or overlaps(array)
    )


def overlaps(array: Array) -> bool:
    """Whether a copy would be larger than the array's memory, as one of sliding windows is."""
    return not array.flags.c_contiguous and extent(array.shape, array.strides, array.itemsize) < array.nbytes


def working_dtype(array: Array) -> np.dtype[Any]:
    """The dtype to compute in, which is single precision for a half."""
    dtype: np.dtype[Any] = array.dtype
    return np.dtype(_HALVES[dtype.type.__name__]) if dtype.type.__name__ in _HALVES else dtype


def wide(xp: Backend, array: Array) -> Array:
    dtype = working_dtype(array)
    return array if dtype is array.dtype else xp.convert(array, dtype)


def in_double(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """The double-precision dtype for a floating or complex one. Any other stays."""
    kind = np.dtype(_HALVES.get(dtype.type.__name__, dtype)).kind
    return np.dtype({"f": "float64", "c": "complex128"}.get(kind, dtype))


def tiles(shape: Sequence[int], limit: int, whole: Sequence[int] = (), like: Array = None) -> Iterator[Key]:
    """Keys that cut a shape into tiles of at most `limit` elements, unless the `whole` axes alone have more.

    The tiles are runs in the memory of `like`, or else in C order. An axis that is not cut has `slice(None)`.
    """
    room = limit // max(math.prod(shape[axis] for axis in whole), 1)
    cuts = [[slice(None)] for _ in shape]
    inner_first = [axis for axis in reversed(range(len(shape))) if axis not in whole]
    if like is not None:
        inner_first.sort(key=lambda axis: like.strides[axis] or math.inf)
    for axis in inner_first:
        step = max(room, 1)
        if step < shape[axis]:
            cuts[axis] = [slice(start, start + step) for start in range(0, shape[axis], step)]
        room //= max(shape[axis], 1)
    return itertools.product(*cuts)


def key_for(shape: Sequence[int], key: Key) -> Key:
    """The key into an array of this shape that broadcasts against the tile at `key`."""
    own = key[len(key) - len(shape) :]
    return tuple([slice(None) if size == 1 else cut for size, cut in zip(shape, own)])


def part(value: Any, key: Key) -> Any:
    """The part of an operand that broadcasts against the tile at `key`. A number is the same everywhere."""
    return value[key_for(value.shape, key)] if getattr(value, "ndim", 0) else value


def _keys(xp: Backend, operands: Sequence[Any], whole: Sequence[int]) -> Iterator[Key]:
    arrays = [each for each in operands if isinstance(each, xp.ndarray)]
    shape = np.broadcast_shapes(*(each.shape for each in arrays))
    return tiles(shape, block_size(xp), whole, next((each for each in arrays if each.shape == shape), None))


def fill(
    xp: Backend,
    results: Sequence[Array],
    function: Callable[..., Any],
    operands: Sequence[Any],
    whole: Sequence[int] = (),
) -> None:
    """Writes what `function` gives for each tile of the operands, which has the `whole` axes uncut."""
    keys = list(_keys(xp, operands, whole))

    def write(task: int) -> None:
        key = keys[task]
        found = function(*[part(each, key) for each in operands])
        for result, value in zip(results, found if isinstance(found, (tuple, list)) else (found,)):
            target, value = part(result, key), xp.asarray(value)
            if value.dtype.kind != target.dtype.kind:
                value = xp.convert(value, target.dtype)
            target[...] = value.reshape(target.shape) if value.size == target.size else value

    xp.each_task(write, len(keys))


def reduce_tiles(
    xp: Backend,
    function: Callable[..., Array],
    operands: Sequence[Any],
    axes: Sequence[int],
    dtype: np.dtype[Any],
    merge: Merge = "add",
) -> Array:
    """What `function` reduces the operands to, with `axes` kept. Pieces are merged in double precision."""
    shape = np.broadcast_shapes(*(getattr(each, "shape", ()) for each in operands))
    kept = [1 if axis in axes else size for axis, size in enumerate(shape)]
    if math.prod(shape[axis] for axis in axes) <= _SHORT_LINE:
        result = xp.empty(kept, dtype)
        fill(xp, [result], function, operands, axes)
        return result
    combine, result = getattr(xp, merge) if isinstance(merge, str) else merge, None
    for key in _keys(xp, operands, ()):
        value = xp.asarray(function(*[part(each, key) for each in operands]))
        if result is None:
            result = xp.empty(kept, in_double(value.dtype))
        target = part(result, key)
        value = value.reshape(target.shape).astype(result.dtype, copy=False)
        target[...] = combine(target, value) if any(key[axis].start for axis in axes) else value
    return xp.convert(result, dtype)
