"""Runs a formula: shares its lines among threads, and launches its kernels."""

from __future__ import annotations

import ctypes
import math
import struct
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np

from ...backend import Array, Backend
from ...formulas.axes import Axis, Described, axes_of, byte_strides
from ...formulas.graph import Formula
from ...formulas.tracing import name_of
from .compiler import kernel_for
from .source import THREADS, Layout, constant_dtypes, source_of

_WARP = 32
# The blocks and the threads that keep a large GPU busy.
_MANY_BLOCKS, _MANY_THREADS = 1024, 1 << 17
# The terms of one thread: the fewest that are worth a thread, and a piece; and the most before a line is cut.
_FEWEST_TERMS, _PIECE_TERMS, _LONG = 4, 16, 128
# The most terms that a thread adds in single precision, and the most totals of pieces that it merges.
_SHORT, _MOST_MERGED = 256, 32
_SMALL = 1 << 31


class _Launch(NamedTuple):
    source: str
    blocks: int
    # What follows the addresses in the kernel's `Job`, up to the constants.
    numbers: bytes


class _Job(NamedTuple):
    launches: list[_Launch]
    partials: int


def _power_of_two(least: int) -> int:
    return 1 << (least - 1).bit_length()


def _team(kept: Sequence[Axis], reduced: Sequence[Axis], ranking: Sequence[int]) -> tuple[int, int]:
    """The threads of a line, and how far apart their numbers are. Neighbours should read neighbours."""
    lines, length = (math.prod(axis.size for axis in axes) for axes in (kept, reduced))
    wanted = _power_of_two(-(-length // _FEWEST_TERMS))

    def step(axis: Axis) -> float:
        return next((abs(axis.strides[i]) for i in ranking if axis.strides[i]), math.inf)

    if not reduced or step(reduced[-1]) < step(kept[-1]) or lines == 1:
        return min(wanted, THREADS), 1
    if lines >= _MANY_THREADS:
        return 1, 1
    spacing = min(_power_of_two(lines), _WARP)
    return min(wanted, THREADS // spacing), spacing


@lru_cache(4096)
def job_for(
    formula: Formula,
    axes: tuple[int, ...],
    shape: tuple[int, ...],
    operands: tuple[Described, ...],
    may_cut: bool,
    flags: bool,
) -> _Job:
    read, strides = len(formula.inputs), byte_strides(shape, operands)
    if not formula.rounds and all(each[i] for each in strides[read:] for i in axes if shape[i] > 1):
        axes = ()
    kept, reduced, ranking = axes_of(shape, axes, strides, read)
    kept = kept or [Axis(1, (0,) * len(operands))]
    lines, length = (math.prod(axis.size for axis in each) for each in (kept, reduced))

    team, spacing = _team(kept, reduced, ranking)
    blocks, terms, pieces = -(-lines * team // THREADS), -(-length // team), 1
    if may_cut and terms > _LONG and 4 * blocks <= _MANY_BLOCKS:
        pieces = min(_MANY_BLOCKS // blocks, terms // _PIECE_TERMS, _MOST_MERGED * team)
    terms = -(-terms // pieces)
    steady = tuple(not any(axis.strides[i] for axis in reduced) for i in range(len(operands)))
    dtypes = tuple(name_of(dtype) for _, _, dtype in operands)
    is_small = max(lines, terms * team * pieces) < _SMALL
    layout = Layout(len(kept), len(reduced), dtypes, steady, is_small, terms <= _SHORT, flags)

    def launch(stage: int | None, cuts: int) -> _Launch:
        numbers = [lines, length, team, spacing, terms * team, pieces, cuts]
        numbers += [axis.size for axis in kept + reduced]
        numbers += [axis.strides[i] for i in range(len(operands)) for axis in kept + reduced]
        return _Launch(
            source_of(formula, layout, stage), blocks * cuts, struct.pack(f"{len(numbers)}q", *numbers)
        )

    if pieces == 1:
        return _Job([launch(None, 1)], 0)
    stages = [launch(stage, pieces) for stage in range(len(formula.rounds))]
    stages.append(launch(len(stages), 1 if all(steady[read:]) else pieces))
    return _Job(stages, sum(map(len, formula.rounds)) * pieces * lines)


@cache
def _packing(formula: Formula) -> tuple[struct.Struct, list[tuple[int, bool]]]:
    """How the constants are packed; and which they are, with whether each is a float32."""
    dtypes = constant_dtypes(formula)
    codes = "".join({"int64": "q", "float64": "d", "float32": "f"}[each] for each in dtypes.values())
    # A structure's size is a multiple of its widest member's.
    return struct.Struct(f"{codes}0q"), [(slot, dtype == "float32") for slot, dtype in dtypes.items()]


def run_formula(
    xp: Backend,
    formula: Formula,
    constants: Sequence[float],
    inputs: Sequence[Any],
    outputs: Sequence[Array],
    shape: tuple[int, ...],
    axes: tuple[int, ...],
    flags: bool = False,
) -> None:
    """`Backend.run_formula`, on the current GPU. For `flags`, see `Layout`."""
    read = [inputs[slot] for slot in formula.inputs]
    arrays = [*read, *outputs]
    addresses = [each.data.ptr for each in arrays]
    # One piece of a line could write its result over what another has yet to read.
    may_cut = bool(axes) and not any(
        each.size < math.prod(shape) and each.data.ptr in addresses[: len(read)] for each in outputs
    )
    job = job_for(
        formula, axes, shape, tuple([(a.shape, a.strides, a.dtype) for a in arrays]), may_cut, flags
    )
    partials = xp.empty(job.partials, np.int64) if job.partials else None
    start = struct.pack(f"{len(arrays) + 1}Q", *addresses, 0 if partials is None else partials.data.ptr)
    packing, slots = _packing(formula)
    # A number that is too large for a float32 becomes infinite, where `struct` might refuse it.
    end = packing.pack(
        *[ctypes.c_float(constants[i]).value if single else constants[i] for i, single in slots]
    )
    for source, blocks, numbers in job.launches:
        parameter = start + numbers + end
        # CuPy passes a NumPy array of one element by value.
        kernel_for(xp, source)((blocks,), (THREADS,), (np.frombuffer(parameter, f"V{len(parameter)}"),))
