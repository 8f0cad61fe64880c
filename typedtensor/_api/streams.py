"""Streams and events. Each GPU's work goes to one queue, which keeps any order that streams could ask for."""

from __future__ import annotations

from contextlib import AbstractContextManager, nullcontext
from typing import Any, Self

from .._backends.devices import DeviceLike, backend_of
from .._core.dispatch.declare import public
from .._rules.errors import ArgumentError
from .gpus import _gpu, synchronize


@public("cuda.Event")
class Event:
    """A point in a GPU's queue."""

    def __init__(self, enable_timing: bool = False, blocking: bool = False) -> None:
        self._cuda = backend_of(_gpu(None)).cuda
        self._event: Any = self._cuda.Event(block=blocking, disable_timing=not enable_timing)
        self._is_timed = enable_timing

    def record(self, stream: Stream | None = None) -> None:
        self._event.record()

    def wait(self, stream: Stream | None = None) -> None:
        """Later work already waits for earlier work."""

    def query(self) -> bool:
        return bool(self._event.done)

    def synchronize(self) -> None:
        self._event.synchronize()

    def elapsed_time(self, end_event: Event) -> float:
        """The milliseconds from this event to a later one."""
        if not (self._is_timed and end_event._is_timed):
            raise ArgumentError("both events must be made with enable_timing=True")
        return float(self._cuda.get_elapsed_time(self._event, end_event._event))


@public("cuda.Stream")
class Stream:
    """A GPU's one queue. Streams therefore never overlap."""

    def __init__(self, device: DeviceLike | None = None, priority: int = 0) -> None:
        self.device = _gpu(device)

    def wait_stream(self, stream: Stream) -> None:
        """Later work already waits for earlier work."""

    def wait_event(self, event: Event) -> None:
        """Later work already waits for earlier work."""

    def synchronize(self) -> None:
        synchronize(self.device)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        pass


@public("cuda.current_stream cuda.default_stream")
def current_stream(device: DeviceLike | None = None) -> Stream:
    """A GPU's queue."""
    return Stream(device)


@public("cuda.stream")
def stream(stream: Stream | None) -> AbstractContextManager[object]:
    """A block whose work could go to another stream. It goes to the same queue."""
    return nullcontext()


@public("Tensor.record_stream")
def record_stream(input: object, stream: Stream) -> None:
    """A hint. With one queue, memory is never reused too early."""


@public("cuda.is_current_stream_capturing")
def is_current_stream_capturing() -> bool:
    """Whether a CUDA graph is being captured, which it never is."""
    return False
