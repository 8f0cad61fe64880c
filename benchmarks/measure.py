"""What a row is, and how it is timed."""

from __future__ import annotations

import gc
import importlib
import statistics
import time
import timeit
import tracemalloc
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, TypeAlias

# Does the work a given number of times, and returns the seconds that took.
Timer: TypeAlias = Callable[[int], float]


class Unavailable(Exception):
    """A row cannot run here."""


@dataclass
class Settings:
    rounds: int = 15
    # How long one side runs before the other has its turn.
    turn_seconds: float = 0.005
    clock: Callable[[], float] = time.perf_counter


settings = Settings()


@dataclass
class Case:
    """One job, done our way and the rival's."""

    name: str
    ours: Timer
    rival: Timer
    # Further figures to print, such as a ratio of peak memory.
    note: str = ""


@dataclass
class Row:
    name: str
    work: str
    rival: str
    # The most that our time may be, as a multiple of the rival's.
    goal: float
    cases: Callable[[], Iterable[Case]]
    # Turns the ratios of the cases into the ratio of the row.
    summary: Callable[[list[float]], float] = field(default=statistics.geometric_mean)


ROWS: dict[str, Row] = {}


def row(
    name: str, rival: str, goal: float, summary: Callable[[list[float]], float] = statistics.geometric_mean
) -> Callable[[Callable[[], Iterable[Case]]], Row]:
    """Declares a row from a generator of its cases, whose docstring says what the work is."""

    def declare(cases: Callable[[], Iterable[Case]]) -> Row:
        ROWS[name] = Row(name, (cases.__doc__ or name).rstrip("."), rival, goal, cases, summary)
        return ROWS[name]

    return declare


def rival(module: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError:
        raise Unavailable(f"{module} is not installed") from None


def timer(work: str | Callable[[], object], **names: Any) -> Timer:
    """Times a function, or a statement over `names`, which spares small jobs the cost of a call."""
    return timeit.Timer(work, timer=settings.clock, globals=names).timeit


def seconds_each(case: Case) -> tuple[float, float]:
    """Our best time and the rival's. They take turns, so that a busy spell of the machine slows both."""
    sides = (case.ours, case.rival)
    counts = [_count_per_turn(side) for side in sides]
    best = [float("inf")] * 2
    gc.collect()
    for turn in range(settings.rounds):
        for side in (0, 1) if turn % 2 else (1, 0):
            best[side] = min(best[side], sides[side](counts[side]) / counts[side])
    return best[0], best[1]


def _count_per_turn(side: Timer) -> int:
    side(1)
    count = 1
    while (seconds := side(count)) < settings.turn_seconds / 4:
        count *= 4
    return max(1, round(count * settings.turn_seconds / seconds))


def peak_bytes(side: Timer) -> int:
    """The most that Python and NumPy have allocated at once, beyond what they held before."""
    tracemalloc.start()
    try:
        side(1)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
