"""Recording. Python reports each call to the profile, so operators cost nothing more when there is none."""

from __future__ import annotations

import enum
import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import FrameType
from typing import Any, Self

from .._backends.cuda import device_count
from .._core.tensor.base import Tensor
from .._rules.errors import ArgumentError, UnsupportedError
from ._events import Event, EventList


class ProfilerActivity(enum.Enum):
    """The kinds of device that a profiler can be asked to watch.

    >>> with tt.profiler.profile(activities=[tt.profiler.ProfilerActivity.CPU]) as session:
    ...     y = tt.ones(4)
    >>> len(session.events())
    1
    """

    CPU = enum.auto()
    CUDA = enum.auto()
    XPU = enum.auto()


class ProfilerAction(enum.Enum):
    """What a profiler's schedule asks for at a step.

    >>> schedule = tt.profiler.schedule(wait=1, warmup=1, active=2)
    >>> [schedule(step).name for step in range(4)]
    ['NONE', 'WARMUP', 'RECORD', 'RECORD_AND_SAVE']
    """

    NONE = enum.auto()
    WARMUP = enum.auto()
    RECORD = enum.auto()
    RECORD_AND_SAVE = enum.auto()


def _now() -> float:
    return time.perf_counter_ns() / 1000


class _Recorder:
    def __init__(self, record_shapes: bool) -> None:
        self.events, self.record_shapes = EventList(), record_shapes
        # The events under way, each with the frame or the label that will end it.
        self.open: list[tuple[object, Event]] = []

    def begin(self, owner: object, name: str, values: Iterable[object] = ()) -> None:
        shapes = [list(each._spec.shape) for each in values if isinstance(each, Tensor)]
        self.events.append(Event(name, _now(), shapes))
        self.open.append((owner, self.events[-1]))

    def end(self, owner: object) -> None:
        if self.open and self.open[-1][0] is owner:
            event = self.open.pop()[1]
            event.cpu_time_total = _now() - event.start
            event.self_cpu_time_total += event.cpu_time_total
            if self.open:
                self.open[-1][1].self_cpu_time_total -= event.cpu_time_total

    def __call__(self, frame: FrameType, happening: str, value: object) -> None:
        if happening == "return":
            self.end(frame)
        elif happening == "call" and (name := operator_name(frame)):
            self.begin(frame, name, frame.f_locals.values() if self.record_shapes else ())


def operator_name(frame: FrameType) -> str | None:
    """Each entry point has globals of its own, which a comprehension in it shares."""
    function = frame.f_globals.get("_itself")
    is_entry_point = hasattr(function, "_entry_point") and frame.f_code is getattr(function, "__code__", None)
    return frame.f_globals["_entry"].name if is_entry_point else None


@contextmanager
def record_function(name: str) -> Iterator[None]:
    """Gives a block, or each call of a decorated function, a row of its own in the profile."""
    recorder, label = sys.getprofile(), object()
    if isinstance(recorder, _Recorder):
        recorder.begin(label, name)
    try:
        yield
    finally:
        if isinstance(recorder, _Recorder):
            recorder.end(label)


def schedule(
    *, wait: int, warmup: int, active: int, repeat: int = 0, skip_first: int = 0
) -> Callable[[int], ProfilerAction]:
    """Cycles of steps, of which the last `active` are recorded: `repeat` cycles, or with 0 without end."""
    if min(wait, warmup, active - 1, repeat, skip_first) < 0:
        raise ArgumentError("active must be positive, and no count negative")
    cycle = [ProfilerAction.NONE] * wait + [ProfilerAction.WARMUP] * warmup
    cycle += [*[ProfilerAction.RECORD] * (active - 1), ProfilerAction.RECORD_AND_SAVE]

    def action(step: int) -> ProfilerAction:
        done, place = divmod(step - skip_first, len(cycle))
        return ProfilerAction.NONE if done < 0 or 0 < repeat <= done else cycle[place]

    return action


class profile:
    """Times the operators that this thread calls. With a `schedule`, call `step` after each iteration.

    >>> with tt.profiler.profile() as session:
    ...     y = tt.ones(4, 4).exp()
    >>> [event.name for event in session.events()]
    ['ones', 'exp']
    """

    def __init__(
        self,
        *,
        activities: Iterable[ProfilerActivity] | None = None,
        schedule: Callable[[int], ProfilerAction] | None = None,
        on_trace_ready: Callable[[profile], object] | None = None,
        record_shapes: bool = False,
        **more: bool,
    ) -> None:
        if wanted := [name for name, value in more.items() if value]:
            raise UnsupportedError(f"{wanted[0]} is not supported: a profile has only times and shapes")
        if ProfilerActivity.CUDA in (activities or ()) and device_count():
            raise UnsupportedError("a GPU's kernels are not timed; use cuda.Event, or cupyx.profiler")
        self.schedule = schedule or (lambda step: ProfilerAction.RECORD)
        self.on_trace_ready, self.step_num = on_trace_ready, 0
        self._recorder, self._is_saved = _Recorder(record_shapes), False
        self._outer: Any = None

    def start(self) -> None:
        self._outer = sys.getprofile()
        if self.schedule(self.step_num) in (ProfilerAction.RECORD, ProfilerAction.RECORD_AND_SAVE):
            if self._is_saved:
                self._recorder, self._is_saved = _Recorder(self._recorder.record_shapes), False
            sys.setprofile(self._recorder)

    def _pause(self, saves: bool) -> None:
        was_recording = sys.getprofile() is self._recorder
        sys.setprofile(self._outer)
        if was_recording and saves:
            self._is_saved = True
            if self.on_trace_ready:
                self.on_trace_ready(self)

    def step(self) -> None:
        """Tells the schedule that an iteration has ended."""
        self._pause(self.schedule(self.step_num) is ProfilerAction.RECORD_AND_SAVE)
        self.step_num += 1
        self.start()

    def stop(self) -> None:
        self._pause(True)

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def events(self) -> EventList:
        """Those of the latest cycle."""
        return self._recorder.events

    def key_averages(self, group_by_input_shape: bool = False) -> EventList:
        return self.events().key_averages(group_by_input_shape)

    def export_chrome_trace(self, path: str | os.PathLike[str]) -> None:
        self.events().export_chrome_trace(path)


def enabled_profile(enabled: bool = True, **options: Any) -> profile:
    """`profile` as `autograd.profiler` has it."""
    return profile(schedule=None if enabled else lambda step: ProfilerAction.NONE, **options)


def tensorboard_trace_handler(dir_name: str, worker_name: str | None = None) -> Callable[[profile], None]:
    """An `on_trace_ready` that writes each cycle's timeline into a folder."""

    def write(finished: profile) -> None:
        Path(dir_name).mkdir(parents=True, exist_ok=True)
        finished.export_chrome_trace(
            Path(dir_name, f"{worker_name or os.getpid()}.{time.time_ns()}.pt.trace.json")
        )

    return write
