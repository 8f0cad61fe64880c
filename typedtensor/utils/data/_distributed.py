"""Deals a dataset out among the ranks of a job."""

from __future__ import annotations

from collections.abc import Iterator, Sized
from typing import Any, TypeVar

import numpy as np

from ... import distributed
from ..._ops.random.generator import Generator, rng_of
from ..._rules.errors import ArgumentError
from ._datasets import Dataset, length_of
from ._samplers import Sampler, batch_count, require_count

T_co = TypeVar("T_co", covariant=True)


class DistributedSampler(Sampler[T_co]):
    """This rank's share of the indices. To make the shares equal a few repeat, unless `drop_last`.

    Call `set_epoch` before each epoch, or every one has the same order.

    >>> list(tt.utils.data.DistributedSampler(range(5), num_replicas=2, rank=1, shuffle=False))
    [1, 3, 0]
    """

    def __init__(
        self,
        dataset: Sized | Dataset[Any],
        num_replicas: int | None = None,
        rank: int | None = None,
        shuffle: bool = True,
        seed: int = 0,
        drop_last: bool = False,
    ) -> None:
        self.num_replicas = distributed.get_world_size() if num_replicas is None else num_replicas
        self.rank = distributed.get_rank() if rank is None else rank
        require_count(self.num_replicas, "num_replicas")
        if not 0 <= self.rank < self.num_replicas:
            raise ArgumentError(f"rank must be from 0 to {self.num_replicas - 1}, not {self.rank}")
        self.dataset, self.shuffle, self.seed, self.drop_last, self.epoch = (
            dataset,
            shuffle,
            seed,
            drop_last,
            0,
        )
        self.num_samples = batch_count(length_of(dataset), self.num_replicas, drop_last)
        self.total_size = self.num_samples * self.num_replicas

    def set_epoch(self, epoch: int) -> None:
        """Chooses the shuffle, which is otherwise the same in each pass."""
        self.epoch = epoch

    def __iter__(self) -> Iterator[Any]:
        order = np.arange(length_of(self.dataset))
        if self.shuffle:
            rng_of(Generator().manual_seed(self.seed + self.epoch)).shuffle(order)
        return map(int, np.resize(order, self.total_size)[self.rank :: self.num_replicas])

    def __len__(self) -> int:
        return self.num_samples
