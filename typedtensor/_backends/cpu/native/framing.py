"""Copies short rows and writes their borders in the same task, while their cache lines are at hand."""

from __future__ import annotations

import math
import struct
from functools import cache, lru_cache

import numpy as np

from ...backend import Array, Widths
from . import pool
from .compiler import address_of, processor
from .memory import load, store, vectors
from .running import TASK

# Beyond these, the borders are little of the work, and the tables would be large.
_LONGEST_ROW, _MOST_ROWS = 1 << 11, 1 << 14
_NUMPY_MODES = {"reflect": "reflect", "replicate": "edge", "circular": "wrap"}


@cache
def _kernel_for(size: int, lanes: int, is_constant: bool) -> int:
    """Its arrays are the result, the source, the filler, and the tables of `_places`."""
    code, dtype, register = pool.Kernel(), f"int{8 * size}", 4 * processor().lanes // size
    lines, grain, height, source_height, width, source_width, before = code.numbers(7)
    result, source, filler, rows, columns = (code.array(each) for each in range(5))
    first, fill = code.task * grain, load(filler, dtype).spread(register)
    plane, row = code.variable(first // height), code.variable(first % height)
    stop = (first + grain).at_most(lines)
    if is_constant:
        for position, mask in vectors(code, (stop - first) * width, register):
            store(result + (first * width + position) * size, fill, mask=mask)
    for line in code.range(first, stop):
        target, origin = result + line * width * size, load(rows + row.get() * 8, "int64")
        start = source + (plane.get() * source_height + origin) * source_width * size
        if not is_constant:
            for span in ((0, before), (before + source_width, width)):
                for column in code.range(*span):
                    place = load(columns + column * 8, "int64")
                    store(target + column * size, load(start + place * size, dtype))
        with code.when(origin >= 0):
            # The last vector overlaps the one before, which is quicker than a mask.
            for position in code.range(0, source_width, lanes):
                position = position.at_most(source_width - lanes)
                store(target + (before + position) * size, load(start + position * size, dtype, lanes))
        is_last = row.get() + 1 == height
        plane.set(plane.get() + is_last.to("int64"))
        row.set(is_last.choose(0, row.get() + 1))
    return address_of(code)


@lru_cache(64)
def _places(shape: tuple[int, ...], widths: Widths, mode: str) -> Array:
    """Where each element of the padded shape comes from, or -1."""
    places = np.arange(math.prod(shape), dtype=np.int64).reshape(shape)
    if not shape:
        return places
    if mode == "constant":
        return np.pad(places, widths, constant_values=-1)
    return np.pad(places, widths, _NUMPY_MODES[mode])  # type: ignore[call-overload]


def framed(array: Array, widths: Widths, mode: str, filler: Array) -> Array | None:
    shape = [size + before + after for size, (before, after) in zip(array.shape, widths)]
    first = next(axis for axis, pair in enumerate(widths) if any(pair))
    height, width = math.prod(shape[first:-1]), shape[-1]
    if width > _LONGEST_ROW or height > _MOST_ROWS:
        return None
    result, plane, row = np.empty(shape, array.dtype), array.shape[first:-1], array.shape[-1:]
    lines, grain = result.size // width, -(-TASK // (4 * width))
    numbers = struct.pack("7q", lines, grain, height, math.prod(plane), width, *row, widths[-1][0])
    tables = _places(plane, widths[first:-1], mode), _places(row, widths[-1:], mode)
    lanes = min(1 << row[0].bit_length() - 1, 4 * processor().lanes // array.itemsize)
    kernel = _kernel_for(array.itemsize, lanes, mode == "constant")
    pool.run(kernel, numbers, (result, array, filler, *tables), -(-lines // grain))
    return result
