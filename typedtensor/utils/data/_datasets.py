"""Collections of samples."""

from __future__ import annotations

import itertools
import math
import warnings
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Generic, TypeVar

from ..._core.tensor.base import Tensor
from ..._ops.random.generator import Generator, rng_of
from ..._rules.errors import ArgumentError, ArgumentTypeError, AxisError, ShapeError
from ..._rules.shapes import show

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)


class Dataset(Generic[T_co]):
    """Samples by index. A subclass defines `__getitem__`, usually `__len__`, and maybe `__getitems__`.

    >>> class Squares(tt.utils.data.Dataset):
    ...     def __len__(self):
    ...         return 3
    ...
    ...     def __getitem__(self, index):
    ...         return index**2
    >>> list(tt.utils.data.DataLoader(Squares(), batch_size=3))
    [LongTensor1D[3]([0, 1, 4])]
    """

    def __getitem__(self, index: Any, /) -> T_co:
        raise NotImplementedError(f"{type(self).__name__} must define __getitem__")

    def __add__(self, other: Dataset[T_co]) -> Dataset[T_co]:
        return ConcatDataset([self, other])


class IterableDataset(Dataset[T_co], Iterable[T_co]):
    """A stream of samples. A subclass defines `__iter__`.

    Each worker of a loader runs the whole stream, unless `__iter__` takes its share with `get_worker_info`.

    >>> class Count(tt.utils.data.IterableDataset):
    ...     def __iter__(self):
    ...         return iter(range(3))
    >>> list(tt.utils.data.DataLoader(Count(), batch_size=2))
    [LongTensor1D[2]([0, 1]), LongTensor1D[1]([2])]
    """

    def __add__(self, other: Dataset[T_co]) -> Dataset[T_co]:
        return ChainDataset([self, other])


def length_of(dataset: Any) -> int:
    """`Dataset` does not promise a length, but everything here that asks for one needs it."""
    return len(dataset)


def samples_at(dataset: Any, indices: Sequence[Any]) -> list[Any]:
    together = getattr(dataset, "__getitems__", None)
    return together(indices) if together else [dataset[index] for index in indices]


class TensorDataset(Dataset[tuple[Tensor, ...]]):
    """Tensors of one length. A sample is one row of each.

    >>> dataset = tt.utils.data.TensorDataset(tt.zeros(5, 3), tt.arange(5))
    >>> len(dataset), dataset[4]
    (5, (FloatTensor1D[3]([0., 0., 0.]), LongTensor0D(4)))
    """

    def __init__(self, *tensors: Tensor) -> None:
        if not tensors or not all(isinstance(each, Tensor) for each in tensors):
            raise ArgumentTypeError("TensorDataset takes one or more tensors")
        if any(not each.ndim or each.shape[0] != tensors[0].shape[0] for each in tensors):
            shapes = ", ".join(show(each.shape) for each in tensors)
            raise ShapeError(f"the tensors of a TensorDataset must agree at axis 0, but are {shapes}")
        self.tensors = tensors

    def __getitem__(self, index: Any, /) -> tuple[Tensor, ...]:
        return tuple(tensor[index] for tensor in self.tensors)

    def __len__(self) -> int:
        return self.tensors[0].shape[0]


class StackDataset(Dataset[Any]):
    """Datasets of one length, side by side. A sample is a tuple, or a dict if they are given by name.

    >>> tt.utils.data.StackDataset(text=["yes", "no"], label=[1, 0])[1]
    {'text': 'no', 'label': 0}
    """

    def __init__(self, *args: Dataset[Any] | Sequence[Any], **kwargs: Dataset[Any] | Sequence[Any]) -> None:
        if bool(args) == bool(kwargs):
            raise ArgumentError("StackDataset takes one or more datasets, all by position or all by name")
        self.datasets = args or kwargs
        self._parts: list[Any] = list(args or kwargs.values())
        if len(lengths := set(map(length_of, self._parts))) > 1:
            raise ShapeError(f"the datasets of a StackDataset must have one length, not {sorted(lengths)}")

    def _sample(self, items: Iterable[Any]) -> Any:
        return dict(zip(self.datasets, items)) if isinstance(self.datasets, dict) else tuple(items)

    def __getitem__(self, index: Any, /) -> Any:
        return self._sample([part[index] for part in self._parts])

    def __getitems__(self, indices: Sequence[Any]) -> list[Any]:
        if type(self).__getitem__ is not StackDataset.__getitem__:
            return [self[index] for index in indices]
        columns = [samples_at(part, indices) for part in self._parts]
        return [self._sample(row) for row in zip(*columns, strict=True)]

    def __len__(self) -> int:
        return length_of(self._parts[0])


class Subset(Dataset[T_co]):
    """The samples of a dataset at some indices.

    >>> tt.utils.data.Subset(["a", "b", "c"], [2, 0])[0]
    'c'
    """

    def __init__(self, dataset: Dataset[T_co] | Sequence[T_co], indices: Sequence[int]) -> None:
        self.dataset, self.indices = dataset, indices

    def __getitem__(self, index: Any, /) -> T_co:
        inner: Any = (
            [self.indices[each] for each in index] if isinstance(index, list) else self.indices[index]
        )
        sample: T_co = self.dataset[inner]
        return sample

    def __getitems__(self, indices: Sequence[int]) -> list[T_co]:
        if type(self).__getitem__ is not Subset.__getitem__:
            return [self[index] for index in indices]
        return samples_at(self.dataset, [self.indices[index] for index in indices])

    def __len__(self) -> int:
        return len(self.indices)


class ConcatDataset(Dataset[T_co]):
    """Several datasets, end to end.

    >>> joined = tt.utils.data.ConcatDataset([["a", "b"], ["c"]])
    >>> len(joined), joined[2]
    (3, 'c')
    """

    def __init__(self, datasets: Iterable[Dataset[T_co] | Sequence[T_co]]) -> None:
        self.datasets = list(datasets)
        if not self.datasets:
            raise ArgumentError("ConcatDataset needs at least one dataset")
        if any(isinstance(each, IterableDataset) for each in self.datasets):
            raise ArgumentTypeError("an IterableDataset has no indices; use ChainDataset")
        self.cumulative_sizes = list(itertools.accumulate(map(length_of, self.datasets)))

    def __getitem__(self, index: int, /) -> T_co:
        if not -len(self) <= index < len(self):
            raise AxisError(f"index {index} is out of range for {len(self)} samples")
        index %= len(self)
        part = bisect_right(self.cumulative_sizes, index)
        return self.datasets[part][index - (self.cumulative_sizes[part - 1] if part else 0)]

    def __len__(self) -> int:
        return self.cumulative_sizes[-1]


class ChainDataset(IterableDataset[T_co]):
    """Several streams, one after another.

    >>> class Count(tt.utils.data.IterableDataset):
    ...     def __iter__(self):
    ...         return iter(range(2))
    >>> list(tt.utils.data.ChainDataset([Count(), Count()]))
    [0, 1, 0, 1]
    """

    def __init__(self, datasets: Iterable[Dataset[T_co]]) -> None:
        self.datasets: list[Any] = list(datasets)
        if not all(isinstance(each, IterableDataset) for each in self.datasets):
            raise ArgumentTypeError("ChainDataset takes only IterableDatasets; use ConcatDataset")

    def __iter__(self) -> Iterator[T_co]:
        return itertools.chain.from_iterable(self.datasets)

    def __len__(self) -> int:
        return sum(map(length_of, self.datasets))


def random_split(
    dataset: Dataset[T] | Sequence[T], lengths: Sequence[float], generator: Generator | None = None
) -> list[Subset[T]]:
    """Deals the samples at random into parts of the given lengths, or of fractions that add up to 1."""
    total = length_of(dataset)
    if any(not length >= 0 for length in lengths):
        raise ArgumentError(f"a length cannot be negative: {list(lengths)}")
    if math.isclose(sum(lengths), 1):
        counts = [math.floor(total * share) for share in lengths]
        for position in range(total - sum(counts)):
            counts[position % len(counts)] += 1
        if 0 in counts:
            warnings.warn(f"part {counts.index(0)} of the split is empty", stacklevel=2)
    else:
        counts = [int(length) for length in lengths]
        if counts != list(lengths) or sum(counts) != total:
            raise ArgumentError(f"the lengths {list(lengths)} add up to neither 1 nor the {total} samples")
    order = rng_of(generator).permutation(total).tolist()
    return [
        Subset(dataset, order[end - count : end]) for count, end in zip(counts, itertools.accumulate(counts))
    ]
