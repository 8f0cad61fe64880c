"""The orders in which samples are read. A random order is settled when iteration starts."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence, Sized
from typing import Any, Generic, TypeVar

import numpy as np

from ..._core.tensor.base import Tensor
from ..._ops.creation.from_data import as_tensor
from ..._ops.random.generator import Generator, rng_of
from ..._rules.dtypes import float64
from ..._rules.errors import ArgumentError, ArgumentTypeError
from ..._rules.shapes import require_rank
from ._datasets import Dataset, length_of

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)


def require_count(value: object, name: str, least: int = 1) -> None:
    if not isinstance(value, (int, np.integer)) or isinstance(value, bool) or value < least:
        raise ArgumentError(f"{name} must be an int of at least {least}, not {value!r}")


def _require_flag(value: object, name: str) -> None:
    if not isinstance(value, bool):
        raise ArgumentTypeError(f"{name} must be a bool, not {value!r}")


def batched(items: Iterable[T], size: int, drop_last: bool) -> Iterator[list[T]]:
    source = iter(items)
    while len(batch := list(itertools.islice(source, size))) >= (size if drop_last else 1):
        yield batch


def batch_count(length: int, size: int, drop_last: bool) -> int:
    return length // size if drop_last else -(-length // size)


_DRAWN_AT_ONCE = 1 << 20


class Sampler(Generic[T_co]):
    """The base of all samplers. A subclass defines `__iter__`, and usually `__len__`.

    >>> class Backwards(tt.utils.data.Sampler):
    ...     def __iter__(self):
    ...         return iter([2, 1, 0])
    >>> list(tt.utils.data.DataLoader([10, 20, 30], batch_size=3, sampler=Backwards()))
    [LongTensor1D[3]([30, 20, 10])]
    """

    def __iter__(self) -> Iterator[T_co]:
        raise NotImplementedError(f"{type(self).__name__} must define __iter__")


class SequentialSampler(Sampler[int]):
    """Every index, in order.

    >>> list(tt.utils.data.SequentialSampler(["a", "b", "c"]))
    [0, 1, 2]
    """

    def __init__(self, data_source: Sized | Dataset[Any]) -> None:
        self.data_source = data_source

    def __iter__(self) -> Iterator[int]:
        return iter(range(len(self)))

    def __len__(self) -> int:
        return length_of(self.data_source)


class RandomSampler(Sampler[int]):
    """Indices in a random order. Without replacement, none comes again until all have come.

    >>> sorted(tt.utils.data.RandomSampler(["a", "b", "c"]))
    [0, 1, 2]
    """

    def __init__(
        self,
        data_source: Sized | Dataset[Any],
        replacement: bool = False,
        num_samples: int | None = None,
        generator: Generator | None = None,
    ) -> None:
        _require_flag(replacement, "replacement")
        self.data_source, self.replacement, self.generator = data_source, replacement, generator
        self._num_samples = num_samples
        if not length_of(data_source):
            raise ArgumentError("an empty dataset cannot be sampled")
        require_count(self.num_samples, "num_samples")

    @property
    def num_samples(self) -> int:
        """How many indices one pass gives."""
        return length_of(self.data_source) if self._num_samples is None else self._num_samples

    def __iter__(self) -> Iterator[int]:
        rng = rng_of(self.generator)
        first = self._round(rng)
        indices: Iterable[Any] = first
        if len(first) < len(self):
            # A count such as 10**10 stands for no end, so the rest is drawn as it is needed.
            later = np.random.default_rng(rng.integers(1 << 63))
            indices = itertools.chain(
                indices, (each for _ in itertools.count() for each in self._round(later))
            )
        return map(int, itertools.islice(indices, len(self)))

    def _round(self, rng: np.random.Generator) -> np.ndarray[Any, Any]:
        total = length_of(self.data_source)
        if self.replacement:
            return rng.integers(total, size=min(len(self), _DRAWN_AT_ONCE))
        return rng.permutation(total)

    def __len__(self) -> int:
        return self.num_samples


class SubsetRandomSampler(Sampler[int]):
    """The given indices, in a random order.

    >>> sorted(tt.utils.data.SubsetRandomSampler([7, 3, 5]))
    [3, 5, 7]
    """

    def __init__(self, indices: Sequence[int], generator: Generator | None = None) -> None:
        self.indices, self.generator = indices, generator

    def __iter__(self) -> Iterator[int]:
        return (self.indices[int(each)] for each in rng_of(self.generator).permutation(len(self)))

    def __len__(self) -> int:
        return len(self.indices)


class WeightedRandomSampler(Sampler[int]):
    """Indices drawn in proportion to their weights.

    There is a weight for each sample, not for each class, and they need not sum to 1.

    >>> list(tt.utils.data.WeightedRandomSampler([0.0, 5.0, 0.0], num_samples=3))
    [1, 1, 1]
    """

    def __init__(
        self,
        weights: Sequence[float] | Tensor,
        num_samples: int,
        replacement: bool = True,
        generator: Generator | None = None,
    ) -> None:
        require_count(num_samples, "num_samples")
        _require_flag(replacement, "replacement")
        self.weights = as_tensor(weights, dtype=float64)
        require_rank(self.weights.shape, 1, what="weights")
        self.num_samples, self.replacement, self.generator = num_samples, replacement, generator

    def __iter__(self) -> Iterator[int]:
        drawn = self.weights.multinomial(self.num_samples, self.replacement, generator=self.generator)
        return map(int, drawn.tolist())

    def __len__(self) -> int:
        return self.num_samples


class BatchSampler(Sampler[list[int]]):
    """Another sampler's indices, in lists of `batch_size`.

    >>> list(tt.utils.data.BatchSampler(range(5), batch_size=2, drop_last=False))
    [[0, 1], [2, 3], [4]]
    """

    def __init__(self, sampler: Iterable[int], batch_size: int, drop_last: bool) -> None:
        require_count(batch_size, "batch_size")
        _require_flag(drop_last, "drop_last")
        self.sampler, self.batch_size, self.drop_last = sampler, batch_size, drop_last

    def __iter__(self) -> Iterator[list[int]]:
        return batched(iter(self.sampler), self.batch_size, self.drop_last)

    def __len__(self) -> int:
        return batch_count(length_of(self.sampler), self.batch_size, self.drop_last)
