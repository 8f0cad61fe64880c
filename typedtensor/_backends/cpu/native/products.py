"""Runs `sum(left * right, axes)` as a matrix product, whatever the strides, and reads halves as they are.

An axis that only one operand has is a row or a column, and one that both have is a batch. So a convolution is
a product with a view of its input's windows, which are copied only a block at a time.
"""

from __future__ import annotations

import math
import struct
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from ...backend import Array
from ...formulas.axes import Axis, Described, byte_strides, merged_axes
from ...formulas.tracing import name_of
from ..threads import thread_count
from . import pool
from .compiler import processor
from .memory import step_of
from .multiplying import ROW_BYTES, ROWS, TERMS, Design, kernel_for, working_lanes
from .packing import Source

# With fewer rows or columns than this, packing costs more than it saves.
_FEWEST = 4
# The multiplications that are worth a task.
_TASK = 1 << 19
# A small result with a long sum is summed in pieces, which threads can share and which lose less to rounding.
_SMALL_RESULT, _PIECE, _PIECES_BYTES = 1 << 17, 4 * TERMS, 1 << 22
_LEFT, _RIGHT, _RESULT = range(3)


class _Job(NamedTuple):
    kernel: int
    numbers: bytes
    tasks: int
    swapped: bool


def _size(axes: Sequence[Axis]) -> int:
    return math.prod(each.size for each in axes)


def _seen_by(axes: Sequence[Axis], *operands: int) -> list[Axis]:
    """The axes in the same order, joined up wherever these operands allow it."""
    own = [Axis(each.size, tuple(each.strides[i] for i in operands)) for each in axes]
    return merged_axes(own, None) or [Axis(1, (0,) * len(operands))]


def _numbers(axes: Sequence[Axis]) -> list[int]:
    return [
        *(each.size for each in axes),
        *(step for own in zip(*(each.strides for each in axes)) for step in own),
    ]


def _reading(
    rows: Sequence[Axis], columns: Sequence[Axis], operand: int, dtype: np.dtype[Any]
) -> tuple[float, Source, list[int]]:
    """Roughly the cycles that packing an element takes, and the quicker way to do it."""
    rows, columns, lanes = _seen_by(rows, operand), _seen_by(columns, operand), working_lanes(name_of(dtype))
    ways = []
    for down, (size, (stride,)) in enumerate((columns[-1], rows[-1])):
        step = step_of(stride, dtype.itemsize)
        if not down or step:
            cycles = -(-size // lanes) * (3 + 2 * down + (2 * lanes if step is None else step)) / size
            ways.append((cycles, Source(name_of(dtype), len(rows), len(columns), bool(down), step)))
    return *min(ways, key=lambda way: way[0]), _numbers(rows) + _numbers(columns)


def _tile(rows: int, columns: int, lanes: int) -> tuple[float, int, int]:
    """The cycles for each term, and the shape of the tile that wastes the fewest."""
    tiles = [(6, 4, 1), (8, 2, 1.1), (8, 1, 1.6)] if processor().registers == 32 else [(6, 2, 1), (8, 1, 1.4)]
    return min(
        (
            -(-rows // height) * height * -(-columns // (vectors * lanes)) * vectors * slowness / 2,
            height,
            vectors,
        )
        for height, vectors, slowness in tiles
    )


def _blocks(
    rows: int, columns: int, most_columns: int, tile: tuple[int, int], others: int, wanted: int
) -> list[int]:
    """The size of a block, such that all are about equal and there are enough of them."""
    counts, extents = [-(-rows // ROWS), -(-columns // most_columns)], (rows, columns)

    def sizes() -> list[int]:
        return [-(-extent // count // unit) * unit for extent, count, unit in zip(extents, counts, tile)]

    def tasks() -> int:
        return others * math.prod(-(-extent // size) for extent, size in zip(extents, sizes()))

    while (tasks() < wanted or (tasks() < 4 * wanted and tasks() % wanted)) and max(sizes()) > 64:
        counts[sizes()[1] >= sizes()[0]] += 1
    return sizes()


class _Shape(NamedTuple):
    batch: list[Axis]
    rows: list[Axis]
    columns: list[Axis]
    terms: list[Axis]


def _classified(shape: tuple[int, ...], axes: tuple[int, ...], operands: Sequence[Described]) -> _Shape:
    strides, found = byte_strides(shape, operands), _Shape([], [], [], [])
    for position, size in enumerate(shape):
        axis = Axis(size, tuple(each[position] for each in strides))
        left, right = axis.strides[:2]
        if size > 1:
            found[3 if position in axes else 0 if left and right else 2 if right else 1].append(axis)
    batch, rows, columns = (merged_axes(each, [_RESULT]) for each in found[:3])
    return _Shape(batch, rows, columns, found.terms)


def _arranged(shape: _Shape, operands: Sequence[Described], first: int) -> tuple[float, Design, list[int]]:
    """The cycles, design and indices, with the terms in the order that one operand has them in."""
    batch, rows, columns, terms = shape._replace(terms=merged_axes(shape.terms, [first, 1 - first]))
    dtypes, outputs = [each[2] for each in operands], range(_RESULT, len(operands))
    left_cycles, left, left_numbers = _reading(rows, terms, _LEFT, dtypes[_LEFT])
    right_cycles, right, right_numbers = _reading(terms, columns, _RIGHT, dtypes[_RIGHT])
    m, n, lanes = _size(rows), _size(columns), working_lanes(left.dtype)
    cycles, height, vectors = _tile(m, n, lanes)
    cycles += left_cycles * m * -(-n * 4 // ROW_BYTES) + right_cycles * n * -(-m // ROWS)
    indices = [_seen_by(batch, *range(len(operands))), _seen_by(rows, *outputs), _seen_by(columns, *outputs)]
    last = indices[2][-1]
    steps = [step_of(stride, dtypes[i].itemsize) for i, stride in zip(outputs, last.strides)]
    cycles += -(-last.size // lanes) * (3 if steps[0] else 3 * lanes) / last.size * m * n / _size(terms)
    written = tuple((name_of(dtypes[i]), step) for i, step in zip(outputs, steps))
    design = Design(left, right, height, vectors, len(indices[0]), len(indices[1]), len(indices[2]), written)
    return (
        cycles,
        design,
        [*_numbers(indices[0]), *left_numbers, *right_numbers, *_numbers(indices[1]), *_numbers(indices[2])],
    )


@lru_cache(4096)
def pieces_for(shape: tuple[int, ...], axes: tuple[int, ...], operands: tuple[Described, ...]) -> int:
    """How many pieces the sum is taken in, or 0 if this is too thin to be a matrix product."""
    batch, rows, columns, terms = map(_size, _classified(shape, axes, operands))
    if min(rows, columns) < _FEWEST or terms < 2:
        return 0
    results = batch * rows * columns
    wanted = min(terms // _PIECE, _PIECES_BYTES // 4 // results, 256) if results <= _SMALL_RESULT else 1
    return -(-terms // -(-terms // max(wanted // 4 * 4, wanted // 2 * 2 * (wanted < 4), 1)))


@lru_cache(4096)
def _job(
    shape: tuple[int, ...], axes: tuple[int, ...], operands: tuple[Described, ...], pieces: int, threads: int
) -> _Job:
    ways = []
    for swapped in (False, True):
        ordered = (operands[1], operands[0], *operands[2:]) if swapped else operands
        found = _classified(shape, axes, ordered)
        ways += [(*_arranged(found, ordered, first), found, swapped) for first in (_LEFT, _RIGHT)]
    _, design, indices, found, swapped = min(ways, key=lambda way: way[0])
    batch, rows, columns, terms = map(_size, found)
    lanes, piece = working_lanes(design.left.dtype), -(-terms // pieces)
    wanted = max(min(threads, batch * rows * columns * terms // _TASK), 1)
    most_columns = ROW_BYTES // 4 * lanes // processor().lanes
    blocks = _blocks(
        rows, columns, most_columns, (design.height, design.vectors * lanes), batch * pieces, wanted
    )
    stretch = min(-(-piece // -(-piece // TERMS) // 16) * 16, TERMS)
    piece_bytes = math.prod(operands[_RESULT][0]) * operands[_RESULT][2].itemsize
    numbers = [rows, columns, terms, *blocks, stretch, piece, piece_bytes, *indices]
    tasks = batch * pieces * -(-rows // blocks[0]) * -(-columns // blocks[1])
    return _Job(kernel_for(design), struct.pack(f"{len(numbers)}q", *numbers), tasks, swapped)


def product_job(
    arrays: Sequence[Array], shape: tuple[int, ...], axes: tuple[int, ...], pieces: int
) -> pool.Job:
    """The arrays are the operands, the result and perhaps an addend. Further pieces follow the result."""
    job = _job(shape, axes, tuple([(a.shape, a.strides, a.dtype) for a in arrays]), pieces, thread_count())
    return pool.Job(
        job.kernel,
        job.numbers,
        (arrays[1], arrays[0], *arrays[2:]) if job.swapped else tuple(arrays),
        job.tasks,
    )
