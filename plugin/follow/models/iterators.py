"""The built-in functions that iterate, and those of `itertools` that have no end."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any, Final

from typedtensor._rules.unknown import Unknown, unknown_size
from typedtensor.nn import Module

from ..core.findings import fail
from ..core.forgetting import forget
from ..core.joining import join, same_size
from ..core.natives import method, models
from ..core.repeating import drained, summary_of
from ..core.values import MISSING, Many, Opaque, Rest, Stream
from ..objects.arithmetic import binary
from ..objects.calls import call_special
from ..objects.iteration import any_item, collect, items
from ..objects.misuse import misused
from .sequences import as_index, sort

# The items of an endless iterator that are given one by one.
_MAX_ENDLESS: Final = 256


@models("builtins.len")
def length(value: Any) -> Any:
    found = call_special(value, "__len__")
    if isinstance(value, type) and hasattr(value, "__members__"):
        return len(value.__members__)
    if found is MISSING:
        misused("arg-type", "{} has no length", value)
    return found if isinstance(found, int) else unknown_size()


@models("builtins.iter")
def _iter(value: Any) -> Any:
    return value if isinstance(value, Stream) else Stream(items(value))


@models("builtins.next")
def _next(source: Any, default: Any = MISSING) -> Any:
    if not isinstance(source, (Stream, Many)):
        found = call_special(source, "__next__")
        return forget(source, default) if found is MISSING or default is not MISSING else found
    found = next(items(source), MISSING)
    if type(found) is Rest:
        return found.item if found.is_some else join(found.item, default)
    return found if found is not MISSING else fail(StopIteration()) if default is MISSING else default


method(Stream, "__next__")(_next)


@models("builtins.enumerate")
def _enumerate(iterable: Any, start: Any = 0) -> Stream:
    def numbered(source: Iterator[Any]) -> Iterator[Any]:
        for place, each in enumerate(source):
            if type(each) is Rest:
                parts = each.parts and ((Unknown(), each.parts[0]), (Unknown(), each.parts[1]))
                yield each._replace(item=(Unknown(), each.item), parts=parts)
            else:
                yield first + place, each

    first = as_index(start)
    return Stream(numbered(items(iterable)))


@models("builtins.zip")
def _zip(*iterables: Any, strict: Any = False) -> Stream:
    def rows(sources: list[Iterator[Any]]) -> Iterator[Any]:
        while sources:
            row = list(
                itertools.takewhile(lambda each: each is not MISSING, (next(s, MISSING) for s in sources))
            )
            if len(row) < len(sources):
                return
            if not any(type(each) is Rest for each in row):
                yield tuple(row)
            elif any(isinstance(each, Module) and not isinstance(each, Opaque) for each in row):
                # What goes with a list of layers is taken to be as long.
                endless = [itertools.repeat(each.item) if type(each) is Rest else None for each in row]
                sources = [new or old for new, old in zip(endless, sources)]
                yield tuple(each.item if type(each) is Rest else each for each in row)
            else:
                rests = [summary_of([each, *drained(source)]) for each, source in zip(row, sources)]
                is_even = all(same_size(each.count, rests[0].count) for each in rests)
                count = rests[0].count if is_even else unknown_size()
                yield Rest(tuple(each.item for each in rests), count, all(each.is_some for each in rests))
                return

    return Stream(rows(list(map(items, iterables))))


@models("builtins.reversed")
def _reversed(value: Any) -> Any:
    own = call_special(value, "__reversed__")
    if own is not MISSING:
        return own
    found = value[::-1] if type(value) is range else collect(value)
    return Stream(items(found[::-1] if type(found) is list else found))


@models("builtins.sorted")
def _sorted(iterable: Any, /, **options: Any) -> Any:
    found = sorted(iterable) if type(iterable) in (set, frozenset) and not options else collect(iterable)
    if not isinstance(found, Many):
        sort(found, **options)
    return found


def _endless(first: Iterator[Any], later: Any) -> Stream:
    return Stream(itertools.chain(itertools.islice(first, _MAX_ENDLESS), [Rest(later, unknown_size(), True)]))


@models("itertools.count")
def _count(start: Any = 0, step: Any = 1) -> Stream:
    numbers = (binary("add", start, binary("mul", place, step)) for place in itertools.count())
    return _endless(numbers, binary("add", start, binary("mul", Unknown(), step)))


@models("itertools.repeat")
def _repeat(value: Any, times: Any = None) -> Stream:
    if times is None:
        return _endless(itertools.repeat(value), value)
    count = as_index(times)
    return Stream(
        iter([value] * count if type(count) is int and count <= _MAX_ENDLESS else [Rest(value, count)])
    )


@models("itertools.cycle")
def _cycle(iterable: Any) -> Stream:
    def turns(found: Any) -> Iterator[Any]:
        if not isinstance(found, Many):
            yield from itertools.islice(itertools.cycle(found), _MAX_ENDLESS)
        if isinstance(found, Many) or found:
            yield Rest(any_item(found), unknown_size(), True)

    return Stream(turns(collect(iterable)))


@models("itertools.islice")
def _islice(iterable: Any, *bounds: Any) -> Stream:
    def part(source: Iterator[Any], wanted: range) -> Iterator[Any]:
        for place, each in zip(range(wanted.stop), source):
            if type(each) is Rest:
                yield Rest(each.item, unknown_size(), each.is_some and wanted.start <= place)
            elif place in wanted:
                yield each

    if not all(each is None or type(each) is int for each in bounds):
        return Stream(iter([Rest(any_item(collect(iterable)), unknown_size())]))
    return Stream(part(items(iterable), range(1 << 40)[slice(*bounds)]))
