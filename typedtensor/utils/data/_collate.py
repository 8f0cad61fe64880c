"""Turns samples into batches."""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping, MutableMapping, Sequence
from typing import Any

import numpy as np

from ..._core.tensor.base import Tensor
from ..._ops.creation.from_data import as_tensor
from ..._ops.views.joining import stack
from ..._rules.dtypes import float64
from ..._rules.errors import ArgumentError, ArgumentTypeError, ShapeError


def _is_array(value: object) -> bool:
    return isinstance(value, (np.ndarray, np.generic)) and value.dtype.kind not in "OSU"


def _is_sequence(value: object) -> bool:
    return isinstance(value, Sequence) and not isinstance(value, (str, bytes))


def _like(container: Any, items: list[Any]) -> Any:
    """A container of the same kind with other items. A plain tuple becomes a list."""
    if isinstance(container, MutableMapping):
        result = copy.copy(container)
        result.update(zip(container, items))
        return result
    if isinstance(container, Mapping):
        return dict(zip(container, items))
    return type(container)(*items) if hasattr(container, "_fields") else items


def map_leaves(function: Callable[[Any], Any], value: Any) -> Any:
    if isinstance(value, Mapping):
        return _like(value, [map_leaves(function, item) for item in value.values()])
    if _is_sequence(value):
        return _like(value, [map_leaves(function, item) for item in value])
    return function(value)


def default_convert(data: Any) -> Any:
    """One sample, with each NumPy array in it as a tensor."""
    return map_leaves(lambda leaf: as_tensor(leaf) if _is_array(leaf) else leaf, data)


def default_collate(batch: Sequence[Any]) -> Any:
    """Stacks samples along a new first axis, keeping the structure of their dicts and tuples."""
    if not len(batch):
        raise ArgumentError("an empty batch cannot be collated")
    first = batch[0]
    if isinstance(first, Tensor):
        return stack(list(batch))
    if _is_array(first):
        return stack([as_tensor(sample) for sample in batch])
    if isinstance(first, (int, float)):
        return as_tensor(list(batch), dtype=float64 if isinstance(first, float) else None)
    if isinstance(first, (str, bytes)):
        return batch
    if isinstance(first, Mapping):
        if any(not isinstance(sample, Mapping) or sample.keys() != first.keys() for sample in batch):
            raise ArgumentError(f"every sample of a batch must have the keys {list(first)}")
        return _like(first, [default_collate([sample[key] for sample in batch]) for key in first])
    if _is_sequence(first):
        if any(not _is_sequence(sample) or len(sample) != len(first) for sample in batch):
            raise ShapeError(f"every sample of a batch must be a sequence of {len(first)} items")
        return _like(first, [default_collate(column) for column in zip(*batch)])
    raise ArgumentTypeError(f"a {type(first).__name__} cannot be collated; pass a collate_fn")
