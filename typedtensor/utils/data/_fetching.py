"""How a batch is made, in this process or in a worker."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ..._ops.creation.from_data import from_numpy
from ._collate import default_collate
from ._datasets import IterableDataset, Subset, TensorDataset, samples_at
from ._samplers import batched


@dataclass(frozen=True)
class WorkerInfo:
    """A loading process's number, its seed, and its own copy of the dataset."""

    id: int
    num_workers: int
    seed: int
    dataset: Any


this_worker: WorkerInfo | None = None


def get_worker_info() -> WorkerInfo | None:
    """The worker that this process is, or None outside a loader's workers."""
    return this_worker


@dataclass
class Fetcher:
    dataset: Any
    collate: Callable[[Any], Any]
    is_batched: bool
    # These two are for a stream. Otherwise the keys come in batches.
    batch_size: int | None
    drop_last: bool

    @property
    def is_stream(self) -> bool:
        return isinstance(self.dataset, IterableDataset)

    def fetch(self, key: Any) -> Any:
        return _never_stopping(self._batch_at, key)

    def _batch_at(self, key: Any) -> Any:
        if not self.is_batched:
            return self.collate(self.dataset[key])
        rows = _rows_at_once(self.dataset, key) if self.collate is default_collate else None
        return rows or self.collate(samples_at(self.dataset, key))

    def stream(self) -> Iterator[Any]:
        size = self.batch_size
        groups = batched(self.dataset, size, self.drop_last) if size else self.dataset
        return map(partial(_never_stopping, self.collate), groups)


def _never_stopping(function: Callable[[Any], Any], argument: Any) -> Any:
    try:
        return function(argument)
    except StopIteration as error:
        # It would end the epoch early, in silence.
        raise RuntimeError("the dataset or collate_fn raised StopIteration") from error


def _rows_at_once(dataset: Any, indices: Sequence[Any]) -> list[Any] | None:
    """The batch of a plain `TensorDataset`, by indexing each tensor once."""
    while type(dataset) is Subset:
        subset: Any = dataset
        dataset, indices = subset.dataset, [subset.indices[index] for index in indices]
    if type(dataset) is not TensorDataset or set(map(type, indices)) != {int}:
        return None
    return list(dataset[from_numpy(np.array(indices))])
