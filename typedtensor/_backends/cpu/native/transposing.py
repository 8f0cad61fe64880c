"""Copies an array whose elements are adjacent along one axis into one where they are along another."""

from __future__ import annotations

import math
import struct
from functools import cache, lru_cache

from ...backend import Array, has_distinct_elements
from ...formulas.axes import Axis, Described, byte_strides, merged_axes
from . import pool
from .compiler import address_of, processor
from .memory import first_lanes, load, store, transposed
from .packing import Index
from .running import TASK

# The rows of the target that a task writes side by side, in bytes of the source.
_STRIP_BYTES = 128
_LONGEST_RUN = 1024
_FEWEST = 6


@cache
def _kernel_for(itemsize: int, rank: int) -> int:
    code, dtype = pool.Kernel(), f"int{8 * itemsize}"
    lanes = processor().lanes * 4 // max(itemsize, 4)
    units, grain, rows, columns, source_stride, target_stride = code.numbers(6)
    batch, height = Index(code, rank, 2), _STRIP_BYTES // itemsize
    strips, runs = (rows + (height - 1)) // height, (columns + (_LONGEST_RUN - 1)) // _LONGEST_RUN
    for unit in code.range(code.task * grain, ((code.task + 1) * grain).at_most(units)):
        top, left = unit % strips * height, unit // strips % runs * _LONGEST_RUN
        source, target = (
            code.array(i) + each for i, each in enumerate(batch.offsets(unit // strips // runs))
        )
        for column in code.range(left, (left + _LONGEST_RUN).at_most(columns), lanes):
            for row in code.range(top, (top + height).at_most(rows), lanes):
                across, down = (columns - column).at_most(lanes), (rows - row).at_most(lanes)
                start, place = source + row * itemsize, target + row * target_stride + column * itemsize
                is_whole = (across == lanes) & (down == lanes)
                for at_edge in (False, True):
                    with code.when(~is_whole if at_edge else is_whole):
                        reads, writes = (
                            first_lanes(each, lanes) if at_edge else None for each in (down, across)
                        )
                        lines = [
                            (column + i).at_most(columns - 1) if at_edge else column + i for i in range(lanes)
                        ]
                        square = transposed(
                            [load(start + each * source_stride, dtype, lanes, reads) for each in lines]
                        )
                        for line, vector in enumerate(square):
                            with code.when(down > line if at_edge else is_whole):
                                store(place + target_stride * line, vector, mask=writes)
    return address_of(code)


@lru_cache(1024)
def _job(source: Described, target: Described) -> tuple[int, bytes, int] | None:
    shape, itemsize = target[0], target[2].itemsize
    strides = byte_strides(shape, (source, target))
    axes = merged_axes(
        [Axis(n, pair) for n, *own in zip(shape, *strides) for pair in [tuple(own)] if n > 1], [1]
    )
    down = next((each for each in axes if each.strides[0] == itemsize), None)
    if down is None or down is axes[-1] or axes[-1].strides[1] != itemsize or not axes[-1].strides[0]:
        return None
    *batch, across = [each for each in axes if each is not down]
    if min(down.size, across.size) < _FEWEST:
        return None
    batch, height = batch or [Axis(1, (0, 0))], _STRIP_BYTES // itemsize
    units = math.prod(each.size for each in batch) * -(-down.size // height) * -(-across.size // _LONGEST_RUN)
    grain = max(TASK * units // math.prod(shape), 1)
    numbers = [units, grain, down.size, across.size, across.strides[0], down.strides[1]]
    numbers += [*(each.size for each in batch), *(each.strides[i] for i in (0, 1) for each in batch)]
    return _kernel_for(itemsize, len(batch)), struct.pack(f"{len(numbers)}q", *numbers), -(-units // grain)


def copy_transposed(target: Array, source: Array) -> bool:
    """False if the two arrays, which have one dtype, do not lie like that."""
    job = _job(*[(each.shape, each.strides, each.dtype) for each in (source, target)])
    if job is not None:
        pool.run(job[0], job[1], (source, target), job[2])
    return job is not None


def is_turned(array: Array, model: Array) -> bool:
    """Whether `copy_transposed` could bring an array into the order of another, and is worth a copy."""
    if not (2 <= array.itemsize <= 8 and has_distinct_elements(array) and model.base is None):
        return False
    strides = tuple([step // model.itemsize * array.itemsize for step in model.strides])
    return _job((array.shape, array.strides, array.dtype), (array.shape, strides, array.dtype)) is not None
