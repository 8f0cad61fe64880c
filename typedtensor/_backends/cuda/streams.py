"""A GPU's further streams, and the waits that keep shared memory safe among them.

CuPy gives freed memory at once to the next array of the stream that allocated it, whoever else still uses it.
"""

from __future__ import annotations

import itertools
import sys
from collections.abc import Callable
from typing import Any

from ..backend import Array, Backend

# As in PyTorch, the streams of one priority are handed out in turn, and never destroyed.
_MOST = 32
# Those of each GPU that has any.
in_use: list[Streams] = []


class Streams:
    def __init__(self, xp: Backend) -> None:
        self._xp, self._turns = xp, itertools.count()
        self._made: dict[tuple[int, int], Any] = {}

    def new(self, priority: int) -> Any:
        """The GPU must be the current one."""
        cuda, key = self._xp.cuda, (priority, next(self._turns) % _MOST)
        if not self._made:
            in_use.append(self)
        if key not in self._made:
            self._made[key] = cuda.Stream(non_blocking=True, priority=priority)
            self._made[key].wait_event(self._mark(cuda.get_current_stream()))
        return self._made[key]

    def _mark(self, stream: Any) -> Any:
        return stream.record(self._xp.cuda.Event(disable_timing=True))

    def _others(self, stream: Any) -> list[Any]:
        return [each for each in (self._xp.cuda.Stream.null, *self._made.values()) if each != stream]

    def _follow(self, stream: Any) -> None:
        mark = self._mark(stream)
        for each in self._others(stream):
            each.wait_event(mark)

    def _meet(self) -> None:
        current = self._xp.cuda.get_current_stream()
        for each in self._others(current):
            current.wait_event(self._mark(each))
        self._follow(current)

    def meet(self) -> None:
        """Later work on any stream waits for what all have queued so far. The host does not wait."""
        if self._made:
            self._xp.bind(self._meet)()

    def guard(self, array: Array, stream: Any) -> None:
        """Once the array's memory is freed, nothing reuses it before `stream` has caught up."""
        memory, name = array.data.mem, f"used_by_{stream.ptr}"
        if hasattr(memory, "__dict__") and not hasattr(memory, name):
            setattr(memory, name, _OnRelease(self._xp.bind(self._follow), stream))


class _OnRelease:
    """CuPy's memory takes attributes, but no weak references."""

    def __init__(self, function: Callable[[Any], None], stream: Any) -> None:
        self._function, self._stream = function, stream

    def __del__(self, is_exiting: Callable[[], bool] = sys.is_finalizing) -> None:
        if not is_exiting():
            self._function(self._stream)


def meet_on_every_gpu() -> None:
    for each in in_use:
        each.meet()
