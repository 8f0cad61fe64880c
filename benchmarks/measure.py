"""What a row is, and how it is measured."""

from __future__ import annotations

import gc
import importlib
import os
import re
import statistics
import time
import timeit
import tracemalloc
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any, Literal, TypeAlias

from .threads import wait_for_idle_pools

# Otherwise PyTorch's profiler prints a line when it starts and when it stops.
os.environ.setdefault("KINETO_LOG_LEVEL", "6")

# Does the work a given number of times, and returns the seconds that took.
Timer: TypeAlias = Callable[[int], float]
Summary: TypeAlias = Callable[[list[float]], float]

_FEWEST_ROUNDS = 3


class Unavailable(Exception):
    """A row cannot run here."""


@dataclass
class Settings:
    rounds: int = 31
    # How long one side runs before the other has its turn.
    turn_seconds: float = 0.005
    # A slow case stops at this, if it has had its fewest rounds.
    case_seconds: float = 6.0
    clock: Callable[[], float] = time.perf_counter
    threads: int = 1
    # The cases of a sweep to run.
    wanted: re.Pattern[str] = field(default_factory=lambda: re.compile(""))


settings = Settings()


@dataclass
class Figures:
    """What one job cost us and the rival."""

    name: str
    ours: float
    rival: float
    ratio: float
    unit: Literal["s", "B"]
    note: str = ""


@dataclass
class Case:
    """One job to time, done our way and the rival's."""

    name: str
    ours: Timer
    rival: Timer
    # Further figures to print, such as a difference in peak memory.
    note: str = ""


@dataclass
class Row:
    name: str
    work: str
    rival: str
    # The most that our cost may be, as a multiple of the rival's. None for a row that only informs.
    goal: float | None
    cases: Callable[[], Iterable[Case | Figures]]
    # Turns the ratios of the cases into the ratio of the row.
    summary: Summary
    # The most that the ratio of any one case may be.
    worst_goal: float | None = None


ROWS: dict[str, Row] = {}


def row(
    name: str,
    rival: str,
    goal: float | None,
    summary: Summary = statistics.geometric_mean,
    worst_goal: float | None = None,
) -> Callable[[Callable[[], Iterable[Case | Figures]]], Row]:
    """Declares a row from a generator of its cases, whose docstring says what the work is."""

    def declare(cases: Callable[[], Iterable[Case | Figures]]) -> Row:
        ROWS[name] = Row(name, (cases.__doc__ or name).rstrip("."), rival, goal, cases, summary, worst_goal)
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


def timed(case: Case, rounds: int | None = None, is_apart: bool = False) -> Figures:
    """The sides take turns, and the ratio is the median over pairs of turns, so a busy spell cancels out.

    Sides that are apart, each in a process of its own, see to warming up and to their idle threads.
    """
    sides = (case.ours, case.rival)
    counts = [_count_per_turn(side) for side in sides]
    seconds: tuple[list[float], list[float]] = ([], [])
    if not is_apart:
        gc.collect()
    spent = 0.0
    for turn in range(min(rounds or settings.rounds, settings.rounds)):
        for side in (0, 1) if turn % 2 else (1, 0):
            count = counts[side]
            seconds[side].append(sides[side](count) / count if is_apart else _turn(sides[side], count))
            spent += seconds[side][-1] * count
        if turn + 1 >= _FEWEST_ROUNDS and spent > settings.case_seconds:
            break
    ours, theirs = map(statistics.median, seconds)
    ratio = statistics.median(a / b for a, b in zip(*seconds))
    return Figures(case.name, ours, theirs, ratio, "s", case.note)


def _turn(side: Timer, count: int) -> float:
    if settings.threads > 1:
        wait_for_idle_pools()
    if count > 1:
        # The other side has emptied the caches, and this side's threads are asleep.
        side(count // 4 + 1)
    return side(count) / count


def _count_per_turn(side: Timer) -> int:
    if side(1) > settings.case_seconds / _FEWEST_ROUNDS:
        return 1
    count = 1
    while (seconds := side(count)) < settings.turn_seconds / 4:
        count *= 4
    return max(1, round(count * settings.turn_seconds / seconds))


def memory(name: str, ours: int, rival: int) -> Figures:
    return Figures(name, ours, rival, ours / rival, "B")


@contextmanager
def tracing() -> Iterator[None]:
    tracemalloc.start()
    try:
        yield
    finally:
        tracemalloc.stop()


def peak_bytes(side: Timer) -> int:
    """The most that Python and NumPy have allocated at once, beyond what they held before."""
    with tracing():
        side(1)
        return tracemalloc.get_traced_memory()[1]


def pytorch_peak_bytes(side: Timer) -> int:
    """Like `peak_bytes`, for an allocator that Python cannot trace."""
    with rival("torch").autograd.profiler.profile(profile_memory=True) as profile:
        side(1)
    events = sorted(profile.kineto_results.events(), key=lambda event: event.start_ns())
    return int(max(accumulate(event.nbytes() for event in events if event.name() == "[memory]")))
