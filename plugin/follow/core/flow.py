"""Follows each side of what cannot be decided, in one pass, and joins the states where they meet."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from .exits import Exit, Halt, Raised, is_handled
from .joining import join, merge
from .state import run
from .values import MISSING


@contextmanager
def supposing(*, is_same_path: bool = False) -> Iterator[None]:
    """The code inside may not run at all."""
    run.fork_count += 1
    with run.using(forks=run.forks + 1, branch=object(), path=run.path if is_same_path else object()):
        yield


def park(exit: Exit) -> None:
    """Keeps an exit for the statement that it leads to. A path that fails is dropped."""
    if not isinstance(exit, Halt) and (not isinstance(exit, Raised) or is_handled(exit.value)):
        exit.mark = run.journal.mark()
        run.parked.append(exit.with_traceback(None))


def meet(value: Any, ends: list[tuple[int, Any]]) -> Any:
    """Joins the present state and `value`, unless that is `MISSING`, with those of other paths."""
    if value is MISSING:
        if not ends:
            raise Halt
        mark, value = ends.pop()
        run.journal.restore(mark)
    for mark, other in ends:
        merge(mark)
        value = join(other, value)
    return value


def fork(*branches: Callable[[], Any]) -> Any:
    """The joined value of the branches, of which one is taken."""
    start, frame = run.journal.mark(), run.stack[-1] if run.stack else None
    node = frame.node if frame else None
    ends: list[tuple[int, Any]] = []
    value = MISSING
    for place, branch in enumerate(branches):
        if value is not MISSING:
            ends.append((run.journal.mark(), value))
        if place:
            run.journal.restore(start)
        try:
            with supposing():
                value = branch()
        except Exit as exit:
            value = MISSING
            park(exit)
    if frame is not None and node is not None:
        # What is lost as the branches meet is lost where they parted.
        frame.node = node
    return meet(value, ends)


def take_parked(kind: type[Exit], start: int) -> list[Exit]:
    taken = [each for each in run.parked[start:] if isinstance(each, kind)]
    run.parked[start:] = [each for each in run.parked[start:] if not isinstance(each, kind)]
    return taken


def gather(kind: type[Exit], body: Callable[[], Any]) -> Any:
    """Runs `body`, and goes on from its end and from each exit of `kind` that was taken in it."""
    start = len(run.parked)
    try:
        value = body()
    except kind as exit:
        value = exit.value
    except Exit as exit:
        if not any(isinstance(each, kind) for each in run.parked[start:]):
            raise
        value = MISSING
        park(exit)
    if len(run.parked) == start:
        return value
    return meet(value, [(each.mark, each.value) for each in take_parked(kind, start)])
