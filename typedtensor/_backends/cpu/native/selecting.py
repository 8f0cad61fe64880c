"""Finds the few largest or smallest elements of each row, in one pass.

The best so far stay sorted in registers, and only an element that beats the last of them is put in.
"""

from __future__ import annotations

import struct
from functools import cache

import numpy as np

from ...backend import Array
from ...formulas.tracing import name_of
from . import pool
from .compiler import address_of
from .ir import Value
from .memory import Run, first_lanes, step_of, store, vectors
from .running import TASK

_LANES = 16
_HIGHEST = (1 << 31) - 1


def _keys(values: Value, largest: bool) -> Value:
    """Integers that are higher for better values, and above the lowest int32. NaN is the largest value."""
    bits = values.bits_as("int32")
    sizes = bits & _HIGHEST
    keys = (values != values).choose(_HIGHEST, (bits < 0).choose(-sizes, sizes))
    return keys if largest else -keys


@cache
def _kernel_for(dtype: str, step: int | None, width: int, largest: bool) -> int:
    code = pool.Kernel()
    rows, grain, length, count, row_stride, stride = code.numbers(6)
    run, first = Run(dtype, _LANES, step, stride), code.task * grain
    nothing, highest = code.constant(-_HIGHEST - 1, "int32", width), code.constant(_HIGHEST, "int32", width)
    one_down = [width, *range(width - 1)]
    for row in code.range(first, (first + grain).at_most(rows)):
        best, places, bar = code.variable(nothing), code.variable(nothing), code.variable(nothing.lane(0))
        for position, mask in vectors(code, length, _LANES):
            found = run.load(code.array(0) + row * row_stride + position * stride, mask)
            keys = _keys(found.spread(_LANES), largest)
            beats = keys > bar.get()
            left = code.variable((beats if mask is None else beats & mask).bits_as("int16"))
            with code.when(left.get() != 0):
                with code.forever() as go_on_if:
                    go_on_if(left.get() != 0)
                    lane = code.call("llvm.cttz.i16", "int16", 1, left.get(), code.constant(True, "bool"))
                    key, place = keys.lane(lane), position.to("int32") + lane.to("int32")
                    ahead = best.get().shuffled(one_down, highest)
                    stays, is_next = best.get() >= key, ahead >= key
                    for held, new, moved in (
                        (best, key, ahead),
                        (places, place, places.get().shuffled(one_down)),
                    ):
                        held.set(stays.choose(held.get(), is_next.choose(new, moved)))
                    left.set(left.get() & (left.get() - 1))
                bar.set(best.get().lane(count - 1))
        store(code.array(1) + row * count * 8, places.get().to("int64"), mask=first_lanes(count, width))
    return address_of(code)


def top_places(rows: Array, count: int, largest: bool) -> Array:
    (height, length), result = rows.shape, np.empty((len(rows), count), np.int64)
    width, grain = max(_LANES, 1 << (count - 1).bit_length()), -(-TASK // length)
    kernel = _kernel_for(name_of(rows.dtype), step_of(rows.strides[1], rows.itemsize), width, largest)
    numbers = struct.pack("6q", height, grain, length, count, *rows.strides)
    pool.run(kernel, numbers, (rows, result), -(-height // grain))
    return result
