"""Iterates over a dataset in batches."""

from __future__ import annotations

import itertools
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, Generic, TypeVar

import numpy as np

from ..._backends.cuda import device_count
from ..._ops.creation.from_data import from_numpy
from ..._ops.random.generator import Generator, rng_of
from ..._rules.errors import ArgumentError, UnsupportedError
from ._collate import default_collate, default_convert, map_leaves
from ._datasets import Dataset, IterableDataset, Subset, TensorDataset, length_of, samples_at
from ._samplers import BatchSampler, RandomSampler, SequentialSampler, batch_count, batched, require_count
from ._workers import FINISHED, WorkerInfo, get_worker_info, prefetched

T_co = TypeVar("T_co", covariant=True)


class DataLoader(Generic[T_co]):
    """A dataset's samples in batches. With `num_workers`, threads load them ahead."""

    def __init__(
        self,
        dataset: Dataset[T_co] | Sequence[T_co],
        batch_size: int | None = 1,
        shuffle: bool | None = None,
        sampler: Iterable[Any] | None = None,
        batch_sampler: Iterable[Sequence[Any]] | None = None,
        num_workers: int = 0,
        collate_fn: Callable[[Any], Any] | None = None,
        pin_memory: bool = False,
        drop_last: bool = False,
        timeout: float = 0,
        worker_init_fn: Callable[[int], None] | None = None,
        multiprocessing_context: None = None,
        generator: Generator | None = None,
        *,
        prefetch_factor: int | None = None,
        persistent_workers: bool = False,
        in_order: bool = True,
    ) -> None:
        if multiprocessing_context is not None:
            raise UnsupportedError("workers are threads, so there is no multiprocessing_context")
        require_count(num_workers, "num_workers", 0)
        if not num_workers and (prefetch_factor is not None or persistent_workers or timeout):
            raise ArgumentError("prefetch_factor, persistent_workers and timeout need num_workers above 0")
        if not timeout >= 0:
            raise ArgumentError(f"timeout cannot be negative, but is {timeout}")
        for name, count in (("prefetch_factor", prefetch_factor), ("batch_size", batch_size)):
            if count is not None:
                require_count(count, name)
        if batch_size is None and drop_last:
            raise ArgumentError("drop_last needs a batch_size")
        if isinstance(dataset, IterableDataset):
            if shuffle or sampler is not None or batch_sampler is not None:
                raise ArgumentError("an IterableDataset has its own order, and takes no shuffle or sampler")
        elif batch_sampler is not None:
            if batch_size != 1 or shuffle or sampler is not None or drop_last:
                raise ArgumentError("batch_sampler excludes batch_size, shuffle, sampler and drop_last")
            batch_size = None
        else:
            if sampler is None:
                sampler = (
                    RandomSampler(dataset, generator=generator) if shuffle else SequentialSampler(dataset)
                )
            elif shuffle:
                raise ArgumentError("sampler excludes shuffle")
            if batch_size is not None:
                batch_sampler = BatchSampler(sampler, batch_size, drop_last)
        is_batched = batch_size is not None or batch_sampler is not None
        self.collate_fn = collate_fn or (default_collate if is_batched else default_convert)
        self.dataset, self.sampler, self.batch_sampler = dataset, sampler, batch_sampler
        self.batch_size, self.drop_last, self.generator = batch_size, drop_last, generator
        self.num_workers, self.worker_init_fn, self.timeout = num_workers, worker_init_fn, timeout
        self.prefetch_factor = (prefetch_factor or 2) if num_workers else None
        self.pin_memory, self.persistent_workers, self.in_order = pin_memory, persistent_workers, in_order
        self._workers: list[WorkerInfo] = []

    def __setattr__(self, name: str, value: object) -> None:
        if name in ("dataset", "sampler", "batch_sampler", "batch_size", "drop_last") and name in vars(self):
            raise ArgumentError(f"{name} cannot change once the loader is made; make another loader")
        super().__setattr__(name, value)

    def __len__(self) -> int:
        if not isinstance(self.dataset, IterableDataset):
            return length_of(self._keys())
        return batch_count(length_of(self.dataset), self.batch_size or 1, self.drop_last)

    def __iter__(self) -> Iterator[Any]:
        # Drawn even without workers, so that their number has no effect on the shuffle.
        seed = int(rng_of(self.generator).integers(1 << 62))
        is_stream = isinstance(self.dataset, IterableDataset)
        if not self.num_workers:
            keys = () if is_stream else self._keys()
            batches = (
                self._stream(self.dataset) if is_stream else (self._fetch(key, self.dataset) for key in keys)
            )
        else:
            workers = self._workers or [
                WorkerInfo(number, self.num_workers, seed + number, self.dataset, self.worker_init_fn)
                for number in range(self.num_workers)
            ]
            self._workers = workers if self.persistent_workers else []
            jobs = self._stream_jobs() if is_stream else (partial(self._fetch, key) for key in self._keys())
            batches = prefetched(workers, jobs, self.prefetch_factor or 2, self.timeout, self.in_order)
        if self.pin_memory and device_count():
            return (map_leaves(_pinned, batch) for batch in batches)
        if self.pin_memory:
            warnings.warn("pin_memory has no effect without a GPU", stacklevel=2)
        return batches

    def _keys(self) -> Any:
        return self.sampler if self.batch_sampler is None else self.batch_sampler

    def _fetch(self, key: Any, dataset: Any) -> Any:
        if self.batch_sampler is None:
            return self.collate_fn(dataset[key])
        rows = _rows_at_once(dataset, key) if self.collate_fn is default_collate else None
        return rows or self.collate_fn(samples_at(dataset, key))

    def _stream(self, dataset: Any) -> Iterator[Any]:
        size = self.batch_size
        return (
            self.collate_fn(each) for each in (batched(dataset, size, self.drop_last) if size else dataset)
        )

    def _stream_jobs(self) -> Iterator[Callable[[Any], Any]]:
        streams: dict[WorkerInfo | None, Iterator[Any]] = {}

        def next_batch(dataset: Any) -> Any:
            worker = get_worker_info()
            if worker not in streams:
                streams[worker] = self._stream(dataset)
            return next(streams[worker], FINISHED)

        return itertools.repeat(next_batch)


def _pinned(value: Any) -> Any:
    return value.pin_memory() if hasattr(value, "pin_memory") else value


def _rows_at_once(dataset: Any, indices: Sequence[Any]) -> list[Any] | None:
    """The batch of a plain `TensorDataset`, by indexing each tensor once."""
    while type(dataset) is Subset:
        subset: Any = dataset
        dataset, indices = subset.dataset, [subset.indices[index] for index in indices]
    if type(dataset) is not TensorDataset or set(map(type, indices)) != {int}:
        return None
    return list(dataset[from_numpy(np.array(indices))])
