"""Streams, which are a GPU's queues of work, and events, which are points in them."""

from __future__ import annotations

from contextlib import AbstractContextManager, ExitStack, nullcontext
from typing import Any, Self

from .._backends.devices import Device, DeviceLike, backend_of
from .._core.dispatch.declare import public
from .._core.tensor.base import Tensor
from .._rules.errors import ArgumentError, DeviceError
from .gpus import _gpu


@public("cuda.Event")
class Event:
    """A point in a stream. Other streams or the host can wait for it, and two of them time the work between.

    >>> if tt.cuda.is_available():
    ...     start, end = tt.cuda.Event(enable_timing=True), tt.cuda.Event(enable_timing=True)
    ...     start.record()
    ...     end.record()
    ...     end.synchronize()
    ...     milliseconds = start.elapsed_time(end)
    """

    def __init__(self, enable_timing: bool = False, blocking: bool = False) -> None:
        self._is_timed, self._blocks = enable_timing, blocking
        # It belongs to the GPU on which it is first recorded.
        self._event: Any = None
        self.device: Device | None = None

    def record(self, stream: Stream | None = None) -> None:
        """Marks the end of what is now queued on a stream, by default the current one."""
        stream = stream or current_stream()
        if self.device not in (None, stream.device):
            raise DeviceError(f"an event of {self.device} cannot be recorded on {stream.device}")
        xp, self.device = backend_of(stream.device), stream.device
        self._event = self._event or xp.bind(xp.cuda.Event)(self._blocks, not self._is_timed)
        stream._call("record", self._event)

    def wait(self, stream: Stream | None = None) -> None:
        """Makes later work on a stream wait for this event."""
        if self._event:
            (stream or current_stream())._call("wait_event", self._event)

    def query(self) -> bool:
        """Whether the work before it is done."""
        return not self._event or bool(self._event.done)

    def synchronize(self) -> None:
        """Makes the host wait for it."""
        if self.device:
            self._event.synchronize()
            backend_of(self.device).raise_errors()

    def elapsed_time(self, end_event: Event) -> float:
        """The milliseconds from this event to a later one."""
        if not (self.device and end_event.device and self._is_timed and end_event._is_timed):
            raise ArgumentError("both events must be made with enable_timing=True, and recorded")
        return float(backend_of(self.device).cuda.get_elapsed_time(self._event, end_event._event))


@public("cuda.Stream")
class Stream:
    """A queue whose work may overlap with that of others. A lower `priority` goes first.

    >>> if tt.cuda.is_available():
    ...     with tt.cuda.stream(side := tt.cuda.Stream()):
    ...         batch = tt.ones(4, pin_memory=True).cuda(non_blocking=True)
    ...     tt.cuda.current_stream().wait_stream(side)
    ...     batch.record_stream(tt.cuda.current_stream())
    """

    def __init__(self, device: DeviceLike | None = None, priority: int = 0) -> None:
        self.device = _gpu(device)
        self._stream: Any = backend_of(self.device).new_stream(priority)
        self._blocks: list[ExitStack] = []

    @classmethod
    def _of(cls, device: Device, stream: Any) -> Self:
        made = object.__new__(cls)
        made.device, made._stream, made._blocks = device, stream, []
        return made

    def _call(self, method: str, *arguments: Any) -> Any:
        return backend_of(self.device).bind(getattr(self._stream, method))(*arguments)

    @property
    def cuda_stream(self) -> int:
        """CUDA's handle."""
        return int(self._stream.ptr)

    def record_event(self, event: Event | None = None) -> Event:
        """An event at the end of what is now queued."""
        event = event or Event()
        event.record(self)
        return event

    def wait_event(self, event: Event) -> None:
        """Makes later work on this stream wait for an event."""
        event.wait(self)

    def wait_stream(self, stream: Stream) -> None:
        """Makes later work on this stream wait for what is now queued on another."""
        self.wait_event(stream.record_event())

    def query(self) -> bool:
        """Whether all its work is done."""
        return bool(backend_of(self.device).bind(getattr)(self._stream, "done"))

    def synchronize(self) -> None:
        """Makes the host wait for all its work."""
        self._call("synchronize")
        backend_of(self.device).raise_errors()

    def __enter__(self) -> Self:
        outer = current_stream(self.device)
        with ExitStack() as block:
            block.enter_context(backend_of(self.device).cuda.Device(self.device.index))
            self._call("use")
            block.callback(outer._call, "use")
            self._blocks.append(block.pop_all())
        return self

    def __exit__(self, *exception: object) -> None:
        self._blocks.pop().close()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Stream) and other.device is self.device and other._stream == self._stream

    def __hash__(self) -> int:
        return hash((self.device, self.cuda_stream))


@public("cuda.current_stream")
def current_stream(device: DeviceLike | None = None) -> Stream:
    """The stream that this thread's work on a GPU goes to."""
    gpu = _gpu(device)
    return Stream._of(gpu, backend_of(gpu).cuda.get_current_stream(gpu.index))


@public("cuda.default_stream")
def default_stream(device: DeviceLike | None = None) -> Stream:
    """The stream that each thread starts with."""
    gpu = _gpu(device)
    return Stream._of(gpu, backend_of(gpu).cuda.Stream.null)


@public("cuda.set_stream")
def set_stream(stream: Stream) -> None:
    """Makes a stream, and its GPU, the current ones in this thread."""
    backend_of(stream.device).cuda.Device(stream.device.index).use()
    stream._call("use")


@public("cuda.stream")
def stream(stream: Stream | None) -> AbstractContextManager[object]:
    """Inside this, work goes to the stream given."""
    return stream or nullcontext()


@public("Tensor.record_stream")
def record_stream(input: Tensor, stream: Stream) -> None:
    """Says that another stream uses this tensor, so that its memory is not reused too early."""
    if input.device is not stream.device:
        raise DeviceError(f"a stream of {stream.device} cannot use a tensor on {input.device}")
    backend_of(input.device).streams.guard(input._data, stream._stream)


@public("cuda.is_current_stream_capturing")
def is_current_stream_capturing() -> bool:
    """Whether a CUDA graph is being captured, which it never is."""
    return False
