"""Writes or combines values at the places that index arrays name.

Tasks never share a place, and each takes its values in order. So the result is that of one plain loop.
"""

from __future__ import annotations

import math
import struct
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

from ...backend import Array, Picks
from ...formulas.axes import Axis, Described, byte_strides, merged_axes
from ...formulas.tracing import name_of
from ..threads import thread_count
from . import pool
from .compiler import address_of, processor
from .ir import Value
from .maths import FUNCTIONS
from .memory import Run, as_bits, in_registers, load, size_of, step_of, vectors
from .running import TASK

_AHEAD, _TOGETHER = 16, 4


class _Design(NamedTuple):
    """What the machine code depends on. The arrays are the target, the values and the indices."""

    # A ufunc's name, or None to overwrite.
    op: str | None
    dtypes: tuple[str, ...]
    rank: int
    # The steps of the target and the values along the last axis, if no index changes along it.
    steps: tuple[int | None, int | None] | None
    # The axis that tasks share out. If None, they share out the range of the first index.
    cut: int | None
    # Whether the last two arrays are not indices, but say which row of the values to take and its factor.
    picks: bool


def _write(design: _Design) -> pool.Kernel:
    code, operands = pool.Kernel(), range(len(design.dtypes))
    (grain,), sizes = code.numbers(1), code.numbers(design.rank)
    strides, limits = [code.numbers(design.rank) for _ in operands], [code.numbers(2) for _ in operands[2:]]
    source = limits[-2:][: design.picks]
    limits = limits[: len(limits) - 2 * design.picks]
    first, working = code.task * grain, in_registers(design.dtypes[0])

    def combine(target: Run, place: Value, value: Value, factor: Value | None, mask: Value | None) -> None:
        value = value.to(working) if factor is None else value.to(working) * factor
        target.store(
            place, FUNCTIONS[design.op](target.load(place, mask), value) if design.op else value, mask
        )

    def index_at(address: Value, operand: int, size: Value) -> Value:
        index = load(address, design.dtypes[operand]).to("int64")
        # The caller has checked the bounds, but another thread may have changed the indices since.
        return code.intrinsic("umin", code.intrinsic("umin", index, index + size), size - 1)

    def prepared(addresses: list[Value]) -> Callable[[], None]:
        """Reads what an element or a row needs, and returns what writes it."""
        place, is_own = addresses[0], code.constant(True, "bool")
        for operand, (size, stride) in enumerate(limits, 2):
            index = index_at(addresses[operand], operand, size)
            place = place + index * stride
            if design.cut is None and operand == 2:
                is_own = (index >= first) & (index < first + grain)
        start, factor = addresses[1], None
        for size, stride in source:
            start = start + index_at(addresses[-2], -2, size) * stride
            factor = load(addresses[-1], design.dtypes[-1]).to(working)
        element = load(start, design.dtypes[1]) if design.steps is None else None

        def write() -> None:
            with code.when(is_own):
                if element is not None:
                    combine(Run(design.dtypes[0], 1, 0, grain), place, element, factor, None)
                    return
                lanes, steps = processor().lanes, design.steps or ()
                target, values = (
                    Run(design.dtypes[i], lanes, step, strides[i][-1]) for i, step in enumerate(steps)
                )
                for position, mask in vectors(code, sizes[-1], lanes):
                    found = values.load(start + position * strides[1][-1], mask)
                    combine(target, place + position * strides[0][-1], found, factor, mask)

        return write

    def moved(addresses: list[Value], axis: int, position: Value) -> list[Value]:
        return [address + position * own[axis] for address, own in zip(addresses, strides)]

    def nest(addresses: list[Value], axis: int) -> None:
        if axis == design.rank - (design.steps is not None):
            prepared(addresses)()
            return
        begin, end = (
            (first, (first + grain).at_most(sizes[axis]))
            if axis == design.cut
            else code.alike(0, sizes[axis])
        )
        if axis == design.rank - 1:
            # A load may have to wait for the address of each earlier write, so several loads come first.
            whole = begin + ((end - begin) & -_TOGETHER)
            for position in code.range(begin, whole, _TOGETHER):
                here, writes = moved(addresses, axis, position), []
                for _ in range(_TOGETHER):
                    writes.append(prepared(here))
                    here = [address + own[axis] for address, own in zip(here, strides)]
                for write in writes:
                    write()
            begin = whole
        for position in code.range(begin, end):
            if source and axis == 0:
                ((size, stride),) = source
                # Rows that are picked lie anywhere, so a later one is fetched meanwhile.
                later = addresses[-2] + (position + _AHEAD).at_most(sizes[0] - 1) * strides[-2][0]
                row = addresses[1] + index_at(later, -2, size) * stride
                for line in (0, 64, 128):
                    code.call(
                        "llvm.prefetch.p0",
                        None,
                        1,
                        row + line,
                        *[code.constant(n, "int32") for n in (0, 3, 1)],
                    )
            nest(moved(addresses, axis, position), axis + 1)

    nest([code.array(each) for each in operands], 0)
    return code


@cache
def _kernel_for(design: _Design) -> int:
    return address_of(_write(design))


@lru_cache(1024)
def _job(
    op: str | None,
    shape: tuple[int, ...],
    operands: tuple[Described, ...],
    limits: tuple[tuple[int, int], ...],
    picks: bool,
    threads: int,
) -> tuple[int, bytes, int]:
    strides, dtypes = byte_strides(shape, operands), tuple(name_of(each[2]) for each in operands)
    if op is None and not picks and dtypes[0] == dtypes[1]:
        dtypes = (as_bits(dtypes[0]), as_bits(dtypes[1]), *dtypes[2:])
    axes = merged_axes(
        [Axis(n, tuple(each[i] for each in strides)) for i, n in enumerate(shape) if n > 1], None
    )
    axes = axes or [Axis(1, (0,) * len(operands))]
    last = axes[-1]
    has_rows = last.size >= 4 and last.strides[0] and not any(last.strides[2:])
    steps = (step_of(last.strides[0], size_of(dtypes[0])), step_of(last.strides[1], size_of(dtypes[1])))
    free = [i for i, each in enumerate(axes[: -1 if has_rows else None]) if each.strides[0]]
    cut = max(free, key=lambda i: axes[i].size, default=None)
    extent = limits[0][0] if cut is None else axes[cut].size
    tasks = min(threads if has_rows or cut is not None else 1, math.prod(shape) // TASK + 1)
    grain = -(-extent // tasks)
    numbers = [
        grain,
        *(each.size for each in axes),
        *(s for own in zip(*(a.strides for a in axes)) for s in own),
    ]
    numbers += [number for limit in limits for number in limit]
    kernel = _kernel_for(_Design(op, dtypes, len(axes), steps if has_rows else None, cut, picks))
    return kernel, struct.pack(f"{len(numbers)}q", *numbers), -(-extent // grain)


def scatter(
    op: str | None,
    origin: Array,
    values: Array,
    indices: Sequence[tuple[Array, int, int]],
    shape: tuple[int, ...],
    picks: Picks | None,
) -> None:
    indices = [*indices, *([picks[:3], (picks.factors, 1, 0)] if picks else [])]
    arrays = (origin, values, *[each[0] for each in indices])
    described = tuple([(each.shape, each.strides, each.dtype) for each in arrays])
    limits = tuple([each[1:] for each in indices])
    kernel, numbers, tasks = _job(op, shape, described, limits, picks is not None, thread_count())
    pool.run(kernel, numbers, arrays, tasks)
