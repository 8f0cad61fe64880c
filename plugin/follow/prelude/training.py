"""The library's datasets, and its wrappers around a model or a function."""

import copy
from typing import Any

from typedtensor import nn

from ..core.values import OPAQUE

# Nothing that is imported from the follower is followed, so this is unknown.
UNKNOWN: Any = OPAQUE


class Dataset:
    def __add__(self, other: Any) -> Any:
        return ConcatDataset([self, other])


class IterableDataset(Dataset):
    pass


class TensorDataset(Dataset):
    def __init__(self, *tensors: Any) -> None:
        self.tensors = tensors

    def __getitem__(self, index: Any) -> Any:
        return tuple([each[index] for each in self.tensors])

    def __len__(self) -> int:
        return len(self.tensors[0])


class Subset(Dataset):
    def __init__(self, dataset: Any, indices: Any) -> None:
        self.dataset, self.indices = dataset, indices

    def __getitem__(self, index: Any) -> Any:
        return self.dataset[int(UNKNOWN)]

    def __len__(self) -> int:
        return len(self.indices)


class ConcatDataset(Dataset):
    def __init__(self, datasets: Any) -> None:
        self.datasets = list(datasets)

    def __getitem__(self, index: Any) -> Any:
        return [each[int(UNKNOWN)] for each in self.datasets][int(UNKNOWN)]

    def __len__(self) -> int:
        return sum([len(each) for each in self.datasets])

    def __getattr__(self, name: str) -> Any:
        return UNKNOWN


def random_split(dataset: Any, lengths: Any, generator: Any = None) -> Any:
    return [Subset(dataset, range(each if isinstance(each, int) else int(UNKNOWN))) for each in lengths]


class DataParallel(nn.Module):
    def __init__(self, module: Any, *arguments: Any, **options: Any) -> None:
        super().__init__()
        self.module = module

    def forward(self, *inputs: Any, **options: Any) -> Any:
        return self.module(*inputs, **options)


class DistributedDataParallel(DataParallel):
    def no_sync(self) -> Any:
        return UNKNOWN


class AveragedModel(DataParallel):
    def __init__(self, model: Any, *arguments: Any, **options: Any) -> None:
        super().__init__(copy.deepcopy(model))

    def update_parameters(self, model: Any) -> None:
        pass

    def __getattr__(self, name: str) -> Any:
        return UNKNOWN


class Function:
    setup_context: Any = None

    @classmethod
    def apply(cls, *inputs: Any, **options: Any) -> Any:
        own: Any = cls
        return (
            own.forward(*inputs, **options)
            if own.setup_context is not None
            else own.forward(UNKNOWN, *inputs, **options)
        )


def _ntuple(count: int, name: str = "") -> Any:
    return lambda value: tuple(value) if isinstance(value, (tuple, list)) else (value,) * count


_single, _pair, _triple, _quadruple = _ntuple(1), _ntuple(2), _ntuple(3), _ntuple(4)
