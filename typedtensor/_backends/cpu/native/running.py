"""Runs a formula: orders and merges its operands' axes, and cuts the work into tasks.

The tasks depend on shapes and strides alone, and so the results do not depend on the number of threads.
"""

from __future__ import annotations

import math
import struct
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np

from ...backend import Array, extent
from ...formulas.axes import Axis, Described, axes_of, byte_strides
from ...formulas.graph import REDUCTIONS, Formula, Node, formula_of
from ...formulas.tracing import name_of
from . import pool
from .compiler import processor
from .loops import Layout, kernel_for
from .memory import step_of

# About how many simple steps on elements make a task, and the fewest tasks that are worth sharing.
TASK = 1 << 15
_FEWEST_TASKS = 2
# The most terms that one lane adds in single precision, and the most steps that are unrolled.
_SHORT, _UNROLLED = 256, 72
# Lines are cut into pieces if they are so few, or if a vector would take so many strides across memory.
_FEW_LINES, _LONG_WALK = 16, 128
_WALK = _LONG_WALK // 2
# The sums of pieces are kept this few, unless that leaves too few pieces.
_PARTIAL_SUMS, _FEWEST_PIECES = 1 << 13, 8
_CACHE_LINE = 64


class _Job(NamedTuple):
    kernel: int
    numbers: bytes
    tasks: int
    pieces: int


def _steps(axis: Axis, sizes: Sequence[int]) -> tuple[int | None, ...]:
    return tuple(map(step_of, axis.strides, sizes))


def _cost(formula: Formula, axis: Axis, sizes: Sequence[int], overhead: float = 8) -> float:
    """Roughly the cycles for each element, with vectors along this axis."""
    work, read = formula.cost, len(formula.inputs)
    for operand, (step, stride) in enumerate(zip(_steps(axis, sizes), axis.strides)):
        passes = len(formula.rounds) or 1 if operand < read else 1
        work += 2 if step is not None else passes * (24 if abs(stride) <= _CACHE_LINE else 128)
    picked = formula.slots("moved")
    if any(stride and slot not in picked for slot, stride in zip(formula.inputs, axis.strides)):
        work += 24 * len(picked)
    return (-(-axis.size // processor().lanes) * work + overhead) / axis.size


def _line_cost(formula: Formula) -> int:
    """The cycles at the end of a line that vectors lie along: each total is folded, and used as a scalar."""
    return (
        sum(24 if node.op in REDUCTIONS else 30 * (node.op in ("log", "sqrt")) for node in formula.nodes)
        or 32
    )


def _tiled(kept: list[Axis], sizes: Sequence[int]) -> list[Axis]:
    """Goes through a transposed operand in strips, whose cache lines stay until all of each is used."""
    *outer, last = kept
    far = [i for i, stride in enumerate(last.strides) if abs(stride) > _CACHE_LINE]
    across = next((axis for axis in outer if far and axis.strides[far[0]] == sizes[far[0]]), None)
    width = next((each for each in (64, 32, 16) if last.size % each == 0 and last.size > 2 * each), None)
    if across is None or width is None:
        return kept
    outer.remove(across)
    strips = Axis(last.size // width, tuple(stride * width for stride in last.strides))
    return [*outer, strips, across, Axis(width, last.strides)]


def _walks_far(count: int, lines: int, operands: Sequence[Described]) -> bool:
    """Windows do not: they overlap in little memory, which the sums of pieces would dwarf."""
    memory = max(extent(shape, strides, dtype.itemsize) for shape, strides, dtype in operands)
    return count > _LONG_WALK and (lines <= _PARTIAL_SUMS or memory >= 8 * _FEWEST_PIECES * lines)


@lru_cache(4096)
def _job(
    formula: Formula,
    axes: tuple[int, ...],
    shape: tuple[int, ...],
    operands: tuple[Described, ...],
    in_pieces: bool | None,
) -> _Job | None:
    """With `in_pieces` left open, None if the reductions should be done a round at a time, in pieces."""
    read, strides = len(formula.inputs), byte_strides(shape, operands)
    sizes = [dtype.itemsize for _, _, dtype in operands]
    steady = tuple(not any(each[i] for i in axes) for each in strides)
    kept, reduced, _ = axes_of(shape, axes, strides, read)
    single = Axis(1, tuple(sizes))
    work, lines, count = formula.cost, math.prod(a.size for a in kept), math.prod(a.size for a in reduced)
    along = bool(reduced) and (
        not kept
        or _cost(formula, reduced[-1], sizes, 8 + _line_cost(formula) * reduced[-1].size // count)
        < _cost(formula, kept[-1], sizes)
    )
    kept = kept or [single]
    if not along and len(kept) > 1 and _cost(formula, kept[-2], sizes) < _cost(formula, kept[-1], sizes):
        kept[-2:] = kept[-1], kept[-2]
    if not reduced:
        kept = _tiled(kept, sizes)
    vector, lanes = reduced[-1] if along else kept[-1], processor().lanes
    if reduced and not formula.scans and vector.size >= 4 * lanes:
        # Each step of a reduction waits for the last, so several run side by side.
        lanes *= 2 if along or work > 8 else 4
    elif max(sizes) == 1 and vector.size >= 4 * lanes:
        lanes *= 4
    elif max(sizes) == 2 and vector.size >= 4 * lanes and work <= 4 and None not in _steps(vector, sizes):
        lanes *= 2
    elif vector.size <= lanes // 2 > 4:
        # Half a register crosses fewer cache lines.
        lanes //= 2
    can_cut = formula.rounds and reduced and not formula.scans and lines * count >= 2 * TASK
    piece, pieces = 0, 1
    if in_pieces and reduced:
        first = reduced[0]
        wanted = (
            -(-count // (_SHORT * lanes))
            if along
            else min(count // _WALK + 1, max(_PARTIAL_SUMS // lines, _FEWEST_PIECES))
        )
        piece = -(-first.size // max(wanted, 1))
        piece = -(-piece // lanes) * lanes if along and len(reduced) == 1 else piece
        pieces, count = -(-first.size // piece), count // first.size * piece
        totals = [size * lines for size in sizes[read:]]
        kept.insert(0, Axis(pieces, (*(stride * piece for stride in first.strides[:read]), *totals)))
    elif (
        in_pieces is None
        and can_cut
        and (lines < _FEW_LINES and count >= 2 * TASK if along else _walks_far(count, lines, operands))
    ):
        return None
    # A window's loops are short and known, so the innermost are unrolled.
    unrolled: list[int | None] = [None] * len(reduced)
    if not along and len(reduced) > 1 and not piece and not formula.scans:
        for first in range(len(reduced))[::-1]:
            if math.prod(axis.size for axis in reduced[first:]) * work <= _UNROLLED:
                unrolled[first] = reduced[first].size
    nearby = reduced[-1].strides if any(unrolled) else (_CACHE_LINE,) * len(operands)
    layout = Layout(
        kept=len(kept),
        reduced=tuple(unrolled),
        nearby=tuple(stride if abs(stride) < _CACHE_LINE // 2 else None for stride in nearby),
        along=along,
        lanes=lanes,
        steps=_steps(vector, sizes),
        steady=steady,
        in_pieces=bool(piece),
        short=count <= _SHORT * (min(vector.size, lanes) if along else 1),
    )
    lines *= pieces
    grain = max(TASK * 4 // (count * (work + 3)), 1)
    grain = grain if along else -(-grain // 64) * 64
    if lines < _FEWEST_TASKS * grain:
        grain = lines
    numbers = [lines, grain, piece, *(axis.size for axis in kept + reduced)]
    numbers += [axis.strides[i] for i in range(len(operands)) for axis in kept + reduced]
    kernel = kernel_for(formula, layout, tuple(name_of(dtype) for _, _, dtype in operands[read:]))
    return _Job(kernel, struct.pack(f"{len(numbers)}q", *numbers), -(-lines // grain), pieces)


@cache
def _packing(formula: Formula) -> tuple[struct.Struct, tuple[int, ...]]:
    """How the constants are packed, and which they are."""
    dtypes = {node.slot: node.dtype for node in formula.nodes if node.op == "constant"}
    slots = formula.slots("constant")
    return struct.Struct("".join("qd"["float" in dtypes[slot]] for slot in slots)), slots


def _numbers(job: _Job, formula: Formula, constants: Sequence[float]) -> bytes:
    packing, slots = _packing(formula)
    return job.numbers + packing.pack(*[constants[i] for i in slots]) if slots else job.numbers


def _start(job: _Job, formula: Formula, constants: Sequence[float], arrays: list[Array]) -> None:
    pool.run(job.kernel, _numbers(job, formula, constants), tuple(arrays), job.tasks)


def formula_job(
    formula: Formula,
    constants: Sequence[float],
    arrays: Sequence[Array],
    shape: tuple[int, ...],
    axes: tuple[int, ...],
) -> pool.Job:
    """The whole formula as one job. The arrays are the inputs that are read, and then the outputs."""
    job = _job(formula, axes, shape, tuple([(a.shape, a.strides, a.dtype) for a in arrays]), False)
    assert job is not None
    return pool.Job(job.kernel, _numbers(job, formula, constants), tuple(arrays), job.tasks)


def run_formula(
    formula: Formula,
    constants: Sequence[float],
    inputs: Sequence[Any],
    outputs: Sequence[Array],
    shape: tuple[int, ...],
    axes: tuple[int, ...],
) -> None:
    arrays = [*[inputs[i] for i in formula.inputs], *outputs]
    job = _job(formula, axes, shape, tuple([(a.shape, a.strides, a.dtype) for a in arrays]), None)
    if job is None:
        _run_in_rounds(formula, constants, list(inputs), outputs, shape, axes)
    else:
        _start(job, formula, constants, arrays)


@cache
def _rounds(formula: Formula, first_slot: int) -> tuple[list[Formula], list[Node]]:
    """A formula for each round, and the nodes with every reduction made a further input."""
    nodes, rounds = list(formula.nodes), []
    for reductions in formula.rounds:
        rounds.append(formula_of(nodes, reductions))
        for position in reductions:
            nodes[position] = Node("input", nodes[position].dtype, (), first_slot)
            first_slot += 1
    return rounds, nodes


@cache
def _rest(formula: Formula, first_slot: int, results: tuple[int, ...]) -> Formula:
    return formula_of(_rounds(formula, first_slot)[1], [formula.results[each] for each in results])


def _run_in_rounds(
    formula: Formula,
    constants: Sequence[float],
    inputs: list[Any],
    outputs: Sequence[Array],
    shape: tuple[int, ...],
    axes: tuple[int, ...],
) -> None:
    first_slot, lines = len(inputs), tuple(1 if i in axes else n for i, n in enumerate(shape))
    for part in _rounds(formula, first_slot)[0]:
        nodes, arrays = [part.nodes[each] for each in part.results], [inputs[i] for i in part.inputs]
        totals = [np.empty(lines, "float64" if "float" in node.dtype else node.dtype) for node in nodes]
        job = _job(part, axes, shape, tuple([(a.shape, a.strides, a.dtype) for a in arrays + totals]), True)
        assert job is not None
        totals = [np.empty((job.pieces, *lines), each.dtype) for each in totals]
        _start(job, part, constants, arrays + totals)
        for node, pieces in zip(nodes, totals):
            merged = getattr(np, REDUCTIONS[node.op]).reduce(pieces, 0)
            inputs.append(merged.astype(node.dtype))
    for wanted in {shape, lines}:
        chosen = tuple(
            i for i, each in enumerate(outputs) if (each.size == math.prod(shape)) == (wanted == shape)
        )
        if chosen:
            rest = _rest(formula, first_slot, chosen)
            run_formula(rest, constants, inputs, [outputs[i] for i in chosen], wanted, ())
