"""Starts workers, talks to them, and sees that they end."""

from __future__ import annotations

import itertools
import math
import multiprocessing
import pickle
import signal
import sys
import threading
import time
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from multiprocessing.connection import wait
from multiprocessing.util import Finalize
from typing import Any, NamedTuple

from ...._rules.errors import TensorError
from . import transport
from .pickling import Codec, Parcel, all_classes
from .process import GRACE, Job, serve

_POLL_SECONDS = 1.0


class WorkerError(TensorError):
    """A loader has lost its workers."""


class WorkerTimeout(WorkerError, TimeoutError):
    """No batch came within the loader's `timeout`."""


class _Worker(NamedTuple):
    process: Any
    tasks: Any
    results: Any
    codec: Codec


class Inbox:
    """The frames that have come for one pass over the data, by task."""

    def __init__(self, number: int) -> None:
        self.number = number
        self.arrived: dict[int, tuple[Codec, list[Any]]] = {}


def _default_context() -> Any:
    """Only a fork runs a script that has no main guard, so on Linux it stands in for Python's default."""
    default = multiprocessing.get_all_start_methods()[0]
    # Making any lock or queue sets the method to the default, which is then no choice of the program's.
    chosen = multiprocessing.get_start_method(allow_none=True) or default
    return multiprocessing.get_context("fork" if sys.platform == "linux" and chosen == default else chosen)


@contextmanager
def _as_parent() -> Iterator[None]:
    """A daemon may have no children lest they be orphaned, but ours end when their parent does."""
    this = multiprocessing.current_process()
    was_daemon, this.daemon = this.daemon, False
    try:
        yield
    finally:
        this.daemon = was_daemon


class Pool:
    """The workers of one loader. They end when nothing refers to it. Passes that overlap can share it."""

    def __init__(self, job: Job, context: Any) -> None:
        self.size, self._timeout = job.num_workers, 0.0
        self._workers: list[_Worker] = []
        self._inboxes: weakref.WeakValueDictionary[int, Inbox] = weakref.WeakValueDictionary()
        self._pass_numbers = itertools.count()
        self._lock = threading.Lock()
        self._finalizer = Finalize(self, _stop, (self._workers,), exitpriority=10)
        context = context or _default_context()
        codec = Codec(all_classes()) if context.get_start_method() == "fork" else None
        with self._killed_on_error(), _as_parent():
            for number in range(self.size):
                self._start(context, number, job, codec)

    def _start(self, context: Any, number: int, job: Job, codec: Codec | None) -> None:
        (their_tasks, tasks), (results, their_results) = context.Pipe(), context.Pipe()
        transport.keep_from_children(tasks, results)
        parcel = Parcel(job)
        arguments = (number, their_tasks, their_results, (job, codec) if codec else parcel)
        process = context.Process(target=serve, args=arguments, name=f"DataLoader-{number}", daemon=True)
        with their_tasks, their_results:
            process.start()
        self._workers.append(_Worker(process, tasks, results, codec or Codec(parcel.classes)))
        if parcel.contents:
            self._send(number, parcel.contents)

    @property
    def is_open(self) -> bool:
        return not self._workers[0].tasks.closed

    @contextmanager
    def _killed_on_error(self) -> Iterator[None]:
        """After an interruption a pipe may hold half a message, and a worker may be stuck."""
        try:
            yield
        except BaseException:
            for worker in self._workers:
                worker.process.kill()
            self._finalizer()
            raise

    def new_inbox(self, timeout: float) -> Inbox:
        """Starts a pass. A timeout of 0 is none."""
        self._timeout = timeout
        for worker in self._workers:
            transport.limit_waits(worker.tasks, timeout)
            transport.limit_waits(worker.results, timeout)
        inbox = Inbox(next(self._pass_numbers))
        self._inboxes[inbox.number] = inbox
        return inbox

    def submit(self, inbox: Inbox, task: int, number: int, key: Any) -> None:
        frames = [bytearray(frame) for frame in self._workers[number].codec.encode(key)]
        with self._lock, self._killed_on_error():
            self._send(number, pickle.dumps(((inbox.number, task), set(self._inboxes), frames)))

    def _send(self, number: int, contents: bytes) -> None:
        try:
            self._workers[number].tasks.send_bytes(contents)
        except BlockingIOError:
            raise self._timed_out() from None
        except ConnectionError:
            # A death is reported by whoever next waits for a batch.
            pass

    def await_any(self, inbox: Inbox, tasks: Sequence[int]) -> int:
        """Waits until one of the tasks has its answer in `inbox`, and says which."""
        if not self.is_open:
            raise WorkerError("the workers of this pass were stopped; iterate over the DataLoader again")
        deadline = time.monotonic() + (self._timeout or math.inf)
        with self._lock, self._killed_on_error():
            while (task := next((each for each in inbox.arrived if each in tasks), None)) is None:
                left = deadline - time.monotonic()
                if not self._receive(min(left, _POLL_SECONDS)) and left <= 0:
                    raise self._timed_out()
        return task

    def _timed_out(self) -> WorkerTimeout:
        return WorkerTimeout(f"DataLoader timed out after {self._timeout} seconds without a batch")

    def _receive(self, seconds: float) -> bool:
        ready = wait([worker.results for worker in self._workers], seconds)
        for worker in self._workers:
            if worker.results in ready:
                try:
                    (pass_number, task), frames = transport.receive(worker.results)
                except BlockingIOError:
                    raise self._timed_out() from None
                except (EOFError, OSError):
                    worker.process.join(GRACE)
                    if worker.process.is_alive():
                        raise
                    raise _death_of(worker.process) from None
                if inbox := self._inboxes.get(pass_number):
                    inbox.arrived[task] = worker.codec, frames
            elif not ready and not worker.process.is_alive():
                raise _death_of(worker.process)
        return bool(ready)


def _death_of(process: Any) -> WorkerError:
    code = process.exitcode
    cause = (
        f"was killed by signal {-code} ({signal.strsignal(-code)})" if code < 0 else f"gave exit code {code}"
    )
    advice = ", as happens when memory runs out" if code == -9 else ""
    return WorkerError(
        f"DataLoader worker (pid {process.pid}) exited unexpectedly: it {cause}{advice}; "
        "num_workers=0 may show why"
    )


def _stop(workers: list[_Worker]) -> None:
    for worker in workers:
        worker.tasks.close()
        worker.results.close()
    deadline = time.monotonic() + GRACE
    try:
        for worker in workers:
            worker.process.join(max(deadline - time.monotonic(), 0))
    finally:
        for worker in workers:
            worker.process.kill()
            worker.process.join()
            worker.process.close()
