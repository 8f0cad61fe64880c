"""Iterates over whatever followed code can hold."""

from __future__ import annotations

import enum
from collections.abc import Iterator
from typing import Any

from typedtensor._rules.unknown import Unknown, unknown_size

from ..core.exits import Raised
from ..core.forgetting import forget, replace
from ..core.repeating import Pace, drained, summary_of
from ..core.state import MAX_ITEMS, run
from ..core.values import MISSING, OPAQUE, Many, OneOf, Opaque, Rest, Stream, current, many, unknown_rest
from .calls import call_special, special
from .misuse import misused


def items(value: Any) -> Iterator[Any]:
    """The items. Where they are not known one by one, the last is a `Rest`."""
    value = current(value)
    if isinstance(value, OneOf) and len(others := [each for each in value.options if each is not None]) == 1:
        value = current(others[0])
    kind = type(value)
    if kind is tuple:
        return map(current, value)
    if kind is Stream:
        return _pulled(value)
    if isinstance(value, type):
        return iter(list(value) if issubclass(value, enum.Enum) else [unknown_rest()])
    source = call_special(value, "__iter__")
    if isinstance(source, Stream):
        return _pulled(source)
    if source is not MISSING and special(source, "__next__") is not MISSING:
        return _until(StopIteration, lambda _: call_special(source, "__next__"))
    if source is MISSING and not isinstance(value, Opaque) and special(value, "__getitem__") is not MISSING:
        return _by_index(value)
    if source is MISSING:
        misused("misc", "{} is not iterable", value)
    forget(value)
    return iter([unknown_rest()])


def _pulled(source: Stream) -> Iterator[Any]:
    while True:
        if current(source) is not source or source.branch is not run.branch:
            # The journal cannot wind an iterator back, so it is not followed into a branch or a loop.
            forget(source)
            yield unknown_rest()
            return
        run.spend(1)
        item = next(source.source, MISSING)
        if item is MISSING:
            return
        if type(item) is Rest:
            # Whatever is taken from it later is one of the same.
            replace(source, many(Stream, item.item, unknown_size()))
            yield item
            return
        yield current(item)


def _until(ending: type[Exception], fetch: Any) -> Iterator[Any]:
    pace, parked = Pace(), len(run.parked)
    for position in range(MAX_ITEMS):
        try:
            with run.using(handlers=[*run.handlers, ending]):
                item = fetch(position)
        except Raised as raised:
            if isinstance(raised.value, ending):
                return
            raise
        if len(run.parked) > parked or pace.is_spent():
            del run.parked[parked:]
            break
        yield item
    yield unknown_rest()


def _by_index(value: Any) -> Iterator[Any]:
    length = call_special(value, "__len__")
    if length is MISSING:
        return _until(IndexError, lambda position: call_special(value, "__getitem__", position))
    count = length if isinstance(length, int) else unknown_size()
    if type(count) is int and count <= 4:
        return (call_special(value, "__getitem__", position) for position in range(count))
    return iter([Rest(call_special(value, "__getitem__", Unknown()), count, True)])


def collect(value: Any, kind: type = list) -> Any:
    """A new list or tuple of the items, or a `Many`."""
    return gathered(drained(items(value)), kind)


def gathered(found: list[Any], kind: type = list) -> Any:
    if any(type(each) is Rest for each in found):
        rest = flattened(found)
        return many(kind, rest.item, rest.count)
    if len(found) > MAX_ITEMS:
        return many(kind, forget(found), len(found))
    return run.journal.born(found) if kind is list else tuple(found)


def flattened(found: list[Any]) -> Rest:
    """What stands for items among which any may be a `Rest`."""
    rests = [each if type(each) is Rest else Rest(each, 1, True) for each in found]
    item = summary_of([each.item for each in rests]).item
    return Rest(item, sum(each.count for each in rests), any(each.is_some for each in rests))


def listed(value: Any) -> list[Any]:
    """The items, which must be known one by one."""
    found = collect(value)
    if isinstance(found, Many):
        forget(found)
        raise ValueError("the number of items is unknown")
    return list(found)


def any_item(found: Any) -> Any:
    """What each item of a list, a tuple or a `Many` is."""
    item = found.item if isinstance(found, Many) else summary_of(list(found)).item
    return OPAQUE if item is MISSING else current(item)


def transposed(rows: Rest) -> Stream:
    """`zip(*rows)`, where the number of rows is not known one by one."""

    def column(item: Any) -> Any:
        return item._replace(item=column(item.item)) if type(item) is Rest else many(tuple, item, rows.count)

    return Stream(map(column, items(rows.item)))
