"""One pass over the data, dealt round a pool of workers."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any

from .failures import Failure
from .pool import Pool
from .process import Finished


class Prefetcher:
    def __init__(self, pool: Pool, keys: Iterator[Any], ahead: int, timeout: float, in_order: bool) -> None:
        self._pool, self._in_order = pool, in_order
        self._tasks = enumerate(keys)
        self._inbox = pool.new_inbox(timeout)
        # The worker that has each task, oldest first.
        self._pending: dict[int, int] = {}
        for position in range(ahead * pool.size):
            self._submit(position % pool.size)

    def _submit(self, worker: int) -> None:
        for task, key in itertools.islice(self._tasks, 1):
            self._pool.submit(self._inbox, task, worker, key)
            self._pending[task] = worker

    def advance(self) -> tuple[Any, Exception | None]:
        """The next batch, or the error to raise in its place, which is StopIteration after the last."""
        while self._pending:
            awaited = [next(iter(self._pending))] if self._in_order else list(self._pending)
            task = self._pool.await_any(self._inbox, awaited)
            worker = self._pending.pop(task)
            codec, frames = self._inbox.arrived.pop(task)
            try:
                batch = codec.decode(frames)
            except Exception as error:
                batch = Failure(error.with_traceback(None), "It was raised as a batch was unpickled.")
            if not isinstance(batch, Finished):
                self._submit(worker)
                return (None, batch.explained()) if isinstance(batch, Failure) else (batch, None)
        return None, StopIteration()
