"""`DataLoader`. It gives the first batch, and then all others at once."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

from typedtensor._core.dispatch.abstract import abstract_tensor
from typedtensor._core.tensor.base import Tensor
from typedtensor._rules import dtypes
from typedtensor._rules.unknown import Unknown, unknown_size

from ...abstract.values import TensorValue
from ..core.natives import NAMES, attribute, method, models, models_class
from ..core.state import run
from ..core.values import (
    MISSING,
    OPAQUE,
    UNKNOWN_KEYWORDS,
    Array,
    Opaque,
    Rest,
    Row,
    Stream,
    Vague,
    current,
    many,
    tensor_from,
    unknown_bool,
    unknown_rest,
)
from ..objects.calls import call, special
from ..objects.comparing import truth
from ..objects.iteration import any_item, collect
from ..objects.subscripts import get_item
from .iterators import length


class Loader(Opaque):
    dataset: Any
    batch_size: Any
    collate: Any
    drop_last: Any
    is_sampled: bool


@models_class(Loader, "torch.utils.data.DataLoader")
def _loader(
    dataset: Any,
    batch_size: Any = MISSING,
    shuffle: Any = None,
    sampler: Any = None,
    *others: Any,
    **options: Any,
) -> Loader:
    options |= dict(zip(("batch_sampler", "num_workers", "collate_fn", "pin_memory", "drop_last"), others))
    if UNKNOWN_KEYWORDS in options:
        # Such as `**({"num_workers": 4} if cuda else {})`.
        if run.project.mentions("collate_fn") and "collate_fn" not in options:
            raise TypeError
        sampler, batch_size = OPAQUE, OPAQUE if batch_size is MISSING else batch_size
        options.setdefault("drop_last", unknown_bool())
    batch_size = 1 if batch_size is MISSING else batch_size
    if options.get("batch_sampler") is not None or isinstance(batch_size, Opaque):
        batch_size = unknown_size()
    collate, drop_last = options.get("collate_fn"), options.get("drop_last", False)
    return Loader(
        dataset=dataset,
        batch_size=batch_size,
        collate=collate,
        drop_last=drop_last,
        is_sampled=sampler is not None,
    )


NAMES["torch.utils.data.DataLoader"].takes_unknown_keywords = True
attribute(Loader, "dataset")(lambda loader: current(loader.dataset))
attribute(Loader, "batch_size")(lambda loader: loader.batch_size)


def collated(sample: Any, count: Any) -> Any:
    """A batch of `count` samples, each like `sample`."""
    sample = current(sample)
    run.spend(1)
    sample = sample.tensor if isinstance(sample, Array) else sample
    if isinstance(sample, Row) and sample.kind in (list, dict):
        sample = sample.fields if sample.kind is dict else list(sample.fields.values())
    if isinstance(sample, Tensor):
        return abstract_tensor([count, *sample.shape], sample.dtype)
    if isinstance(sample, Vague):
        size = None if type(count) is Unknown else count
        return tensor_from(TensorValue(sample.value.dtypes, (size, *sample.value.shape)))
    if isinstance(sample, (bool, int, float)):
        dtype = (
            dtypes.bool_
            if isinstance(sample, bool)
            else dtypes.int64
            if isinstance(sample, int)
            else dtypes.float64
        )
        return abstract_tensor([count], dtype)
    if type(sample) is dict:
        return run.journal.born({key: collated(each, count) for key, each in sample.items()})
    if type(sample) in (list, tuple):
        return run.journal.born([collated(each, count) for each in sample])
    return (
        tuple.__new__(type(sample), [collated(each, count) for each in sample])
        if isinstance(sample, tuple)
        else OPAQUE
    )


@models("torch.utils.data.default_collate")
def _collate(batch: Any) -> Any:
    found = collect(batch)
    return collated(any_item(found), length(found))


def _sample(dataset: Any) -> Any:
    if special(dataset, "__getitem__") is not MISSING:
        return get_item(dataset, Unknown())
    return OPAQUE if isinstance(dataset, Opaque) else any_item(collect(dataset))


def _batch(loader: Loader, sample: Any, count: Any) -> Any:
    if loader.collate is None:
        return collated(sample, count)
    return call(loader.collate, (many(list, sample, count),))


@method(Loader, "__iter__")
def _batches(loader: Loader) -> Stream:
    def batches() -> Iterator[Any]:
        dataset, size = current(loader.dataset), loader.batch_size
        total = unknown_size() if loader.is_sampled else length(dataset)
        if size is None:
            yield unknown_rest()
            return
        sample, drops = _sample(dataset), truth(loader.drop_last)
        if type(total) is not int or type(size) is not int or size < 1 or drops is None:
            yield _batch(loader, sample, size)
            yield Rest(_batch(loader, sample, size if drops else unknown_size()), unknown_size())
            return
        full, last = divmod(total, size)
        usual, smaller = partial(_batch, loader, sample, size), partial(_batch, loader, sample, last)
        has_smaller = bool(last) and not drops
        if full:
            yield usual()
        if full > 1 and has_smaller:
            yield Rest(_batch(loader, sample, unknown_size()), full, True, (usual(), smaller()))
        elif full > 1:
            yield Rest(usual(), full - 1)
        elif has_smaller:
            yield smaller()

    return Stream(batches())


@method(Loader, "__len__")
def _count(loader: Loader) -> Any:
    total, size, drops = length(current(loader.dataset)), loader.batch_size, truth(loader.drop_last)
    if loader.is_sampled or type(total) is not int or type(size) is not int or size < 1 or drops is None:
        return unknown_size()
    return total // size if drops else -(-total // size)
