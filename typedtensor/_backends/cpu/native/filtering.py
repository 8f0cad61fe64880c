"""Depthwise convolution of planes that are stored row by row.

A few rows of the result stay in registers, so each load serves them all. Masks stand for the padding.
"""

from __future__ import annotations

import struct
from functools import cache
from typing import NamedTuple

import numpy as np

from ...backend import Array, Windows
from ...formulas.tracing import name_of
from . import pool
from .compiler import address_of, processor
from .memory import Run, first_lanes, load, size_of, store
from .running import TASK

_MOST_ROWS, _MOST_TAPS, _MOST_REACH = 8, 64, 256
# What a row above or below the input is read from.
_ZEROS = np.zeros(2 * _MOST_REACH, np.float32)


class _Design(NamedTuple):
    dtype: str
    lanes: int
    rows: int
    kernel: tuple[int, ...]
    stride: tuple[int, ...]
    dilation: tuple[int, ...]


@cache
def _kernel_for(design: _Design) -> int:
    """Its arrays are the input, the filters and biases in float32, the result, and zeros."""
    dtype, lanes, rows, (tall, wide), (down, along), (gap_down, gap_along) = design
    code, size = pool.Kernel(), size_of(dtype)
    planes, grain, channels, height, width, out_height, out_width, top, left = code.numbers(9)
    image_stride, channel_stride, row_stride = code.numbers(3)
    images, filters, biases, result, zeros = (code.array(each) for each in range(5))
    run, first = Run(dtype, lanes, along, grain), code.task * grain
    for plane in code.range(first, (first + grain).at_most(planes)):
        channel = plane % channels
        image = images + plane // channels * image_stride + channel * channel_stride
        taps, bias = filters + channel * (4 * tall * wide), load(biases + channel * 4, "float32")
        for column in code.range(0, out_width, lanes):
            start = column * along - left
            places = code.constant(range(0, lanes * along, along), "int32") + start.to("int32")
            shifted = [places + tap * gap_along for tap in range(wide)]
            masks = [(each >= 0) & (each < width.to("int32")) for each in shifted]
            stored = first_lanes((out_width - column).at_most(lanes), lanes)
            for row in code.range(0, out_height, rows):
                sums = [bias.spread(lanes)] * rows
                for line in sorted({r * down + t * gap_down for r in range(rows) for t in range(tall)}):
                    y = row * down + line - top
                    source = ((y >= 0) & (y < height)).choose(image + y * row_stride + start * size, zeros)
                    for tap, mask in enumerate(masks):
                        values = run.load(source + tap * gap_along * size, mask)
                        for r in range(rows):
                            level, rest = divmod(line - r * down, gap_down)
                            if not rest and 0 <= level < tall:
                                sums[r] = values.fma(
                                    load(taps + 4 * (level * wide + tap), "float32"), sums[r]
                                )
                for r, total in enumerate(sums):
                    with code.when(row + r < out_height):
                        place = (plane * out_height + row + r) * out_width + column
                        store(result + place * size, total, dtype, stored)
    return address_of(code)


def filter_planes(images: Array, filters: Array, biases: Array, windows: Windows, out: Array) -> bool:
    (height, width), kernel, lanes = out.shape[2:], filters.shape[1:], processor().lanes
    is_small = filters[0].size <= _MOST_TAPS and kernel[1] * windows.dilation[1] <= _MOST_REACH
    is_in_rows = images.strides[3] == images.itemsize and out.flags.c_contiguous and windows.stride[1] <= 2
    if not (is_small and is_in_rows and images.shape[3] + abs(windows.padding[1]) < 1 << 30):
        return False
    lanes //= 2 if width <= lanes // 2 > 4 else 1
    rows = -(-height // -(-height // (_MOST_ROWS * processor().registers // 32)))
    design = _Design(name_of(out.dtype), lanes, rows, kernel, windows.stride, windows.dilation)
    planes, grain = len(out) * len(filters), -(-TASK // (height * width))
    sizes = (planes, grain, *images.shape[1:], height, width, *windows.padding, *images.strides[:3])
    weights = [np.ascontiguousarray(each, np.float32) for each in (filters, biases)]
    pool.run(
        _kernel_for(design), struct.pack("12q", *sizes), (images, *weights, out, _ZEROS), -(-planes // grain)
    )
    return True
