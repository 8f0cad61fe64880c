"""The threads that load batches ahead."""

from __future__ import annotations

import copy
import itertools
import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import Any

from ..._ops.random.generator import Generator, defaults
from ._datasets import Dataset

# What a job returns when its worker has no more batches.
FINISHED = object()

_current = threading.local()


class WorkerInfo:
    """A loading thread's number, its seed, and its own shallow copy of the dataset."""

    def __init__(
        self, id: int, num_workers: int, seed: int, dataset: Any, setup: Callable[[int], None] | None
    ) -> None:
        self.id, self.num_workers, self.seed = id, num_workers, seed
        self.dataset = copy.copy(dataset) if isinstance(dataset, Dataset) else dataset
        self._generator = Generator().manual_seed(seed)
        self._setup = setup

    def _run(self, job: Callable[[Any], Any]) -> Any:
        _current.worker = self
        defaults.thread.cpu = self._generator
        if self._setup is not None:
            self._setup(self.id)
            self._setup = None
        return job(self.dataset)


def get_worker_info() -> WorkerInfo | None:
    """The worker that this thread is, or None outside a loader's workers."""
    return getattr(_current, "worker", None)


def prefetched(
    workers: list[WorkerInfo],
    jobs: Iterator[Callable[[Any], Any]],
    ahead: int,
    timeout: float,
    in_order: bool,
) -> Iterator[Any]:
    """The results of `jobs`, which are dealt round the workers, with at most `ahead` waiting for each."""
    threads = [ThreadPoolExecutor(1, f"DataLoader-{worker.id}") for worker in workers]
    pending: deque[tuple[Future[Any], int]] = deque()
    is_stuck = False

    def submit(number: int) -> None:
        for job in itertools.islice(jobs, 1):
            pending.append((threads[number].submit(workers[number]._run, job), number))

    try:
        for position in range(ahead * len(workers)):
            submit(position % len(workers))
        while pending:
            awaited = [pending[0][0]] if in_order else [future for future, _ in pending]
            done = wait(awaited, timeout or None, FIRST_COMPLETED).done
            if not done:
                is_stuck = True
                raise TimeoutError(f"no batch was loaded in {timeout} seconds")
            future, number = next(entry for entry in pending if entry[0] in done)
            pending.remove((future, number))
            batch = future.result()
            if batch is not FINISHED:
                submit(number)
                yield batch
    finally:
        for future, _ in pending:
            future.cancel()
        # The garbage collector may close this from a worker, which cannot wait for itself.
        for thread in threads:
            thread.shutdown(wait=not is_stuck and get_worker_info() not in workers)
