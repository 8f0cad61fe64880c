"""What runs in a worker."""

from __future__ import annotations

import multiprocessing
import os
import queue
import random
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import threadpoolctl  # type: ignore[import-untyped]

from ...._api.seeding import manual_seed
from ...._backends.cpu.threads import set_thread_count
from .. import _fetching
from . import transport
from .failures import Failure, failure_of
from .pickling import Codec, opened

# The seconds that a worker has to finish its batch once it is told to stop, or its parent is gone.
GRACE = 3.0


class Job(NamedTuple):
    fetcher: _fetching.Fetcher
    setup: Callable[[int], None] | None
    num_workers: int
    base_seed: int


class Finished:
    """What a worker sends when its stream has no more batches."""


def serve(number: int, tasks: Any, results: Any, inherited: tuple[Job, Codec] | None) -> None:
    """Answers tasks until their pipe closes. One that is not forked gets its job from that pipe first."""
    # Ctrl-C reaches the whole process group, and what it means is for the parent to say.
    signal.signal(signal.SIGINT, lambda *_: None)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    # Otherwise the parent's event loop would hear of this process's signals.
    signal.set_wakeup_fd(-1)
    # A dataset may start processes of its own.
    multiprocessing.current_process().daemon = False
    transport.keep_from_children(tasks, results)
    inbox, outbox, stopped = queue.SimpleQueue[bytes](), queue.SimpleQueue[Any](), threading.Event()
    # With a thread at each pipe, neither side ever waits for the other to read.
    threading.Thread(target=_listen, args=(tasks, inbox, stopped), daemon=True).start()
    threading.Thread(target=_reply, args=(results, outbox), daemon=True).start()

    worker = _Worker(number)
    worker.start(lambda: inherited or opened(inbox.get()))
    while not stopped.is_set() and (task := inbox.get()) and not stopped.is_set():
        outbox.put(worker.answer(task))


def _use_one_thread() -> None:
    """Threads in each worker would fight over the cores. `set_num_threads` would import all of SciPy."""
    set_thread_count(1)
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    for library in threadpoolctl.ThreadpoolController().select(user_api="blas").lib_controllers:
        if library.num_threads > 1:
            library.set_num_threads(1)


def _listen(tasks: Any, inbox: queue.SimpleQueue[bytes], stopped: threading.Event) -> None:
    with suppress(EOFError, OSError):
        while True:
            inbox.put(tasks.recv_bytes())
    stopped.set()
    inbox.put(b"")
    time.sleep(GRACE)
    os._exit(1)


def _reply(results: Any, outbox: queue.SimpleQueue[Any]) -> None:
    with results, suppress(ConnectionError):
        while True:
            transport.send(results, *outbox.get())


class _Worker:
    def __init__(self, number: int) -> None:
        self._number = number
        self._codec = Codec([])
        self._failure: Failure | None = None
        self._streams: dict[int, Iterator[Any]] = {}

    def start(self, receive: Callable[[], tuple[Job, Codec]]) -> None:
        try:
            job, self._codec = receive()
            self._fetcher = job.fetcher
            _use_one_thread()
            seed = job.base_seed + self._number
            random.seed(seed)
            manual_seed(seed)
            np.random.seed(np.random.SeedSequence([job.base_seed, self._number, 1]).generate_state(4))
            info = _fetching.WorkerInfo(self._number, job.num_workers, seed, job.fetcher.dataset)
            _fetching.this_worker = info
            if job.setup is not None:
                job.setup(self._number)
        except Exception as error:
            self._failure = failure_of(error, self._number, self._codec)

    def answer(self, task: bytes) -> tuple[object, transport.Message]:
        label, open_passes, key = Codec([]).decode([task])
        self._streams = {each: stream for each, stream in self._streams.items() if each in open_passes}
        try:
            frames = self._codec.encode(self._failure or self._batch(label[0], self._codec.decode(key)))
        except Exception as error:
            frames = self._codec.encode(failure_of(error, self._number, self._codec))
        return label, transport.packed(frames)

    def _batch(self, pass_number: int, key: Any) -> Any:
        if not self._fetcher.is_stream:
            return self._fetcher.fetch(key)
        if pass_number not in self._streams:
            self._streams[pass_number] = self._fetcher.stream()
        return next(self._streams[pass_number], Finished())
