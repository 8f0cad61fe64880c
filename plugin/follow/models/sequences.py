"""Lists, tuples and ranges, and the sequences whose length is not known."""

from __future__ import annotations

import enum
import itertools
from collections.abc import Iterator
from typing import Any, Final

from typedtensor._core.tensor.base import Tensor
from typedtensor._core.tensor.spec import Size
from typedtensor._rules.shapes import show
from typedtensor._rules.symbolic import is_symbolic, lower_bound
from typedtensor._rules.unknown import Unknown, is_unknown, unknown_size

from ..core.findings import fail
from ..core.forgetting import forget, replace
from ..core.joining import join_items
from ..core.natives import method, models_class
from ..core.sizes import sampled
from ..core.state import MAX_ITEMS, run
from ..core.values import MISSING, OPAQUE, Array, Axes, Many, Opaque, Rest, Stream, current, many
from ..library.tensors import item
from ..objects.calls import call, call_special
from ..objects.comparing import as_bool, equal, is_among, is_definite, truth
from ..objects.iteration import any_item, collect, gathered, items
from ..objects.misuse import misused

# The numbers of a range that are given one by one.
_MAX_TURNS: Final = 1024
_SEQUENCES: Final = (list, tuple)


def as_index(value: Any) -> Any:
    """An int, which may be symbolic or unknown."""
    value = value.tensor if isinstance(value, Array) else value
    if isinstance(value, Tensor) and value.is_floating_point():
        fail(TypeError(), "tensor-dtype", f"a tensor of {value.dtype.name} cannot stand for an int")
    value = item(value) if isinstance(value, Tensor) else value
    if isinstance(value, int):
        return value.value if isinstance(value, enum.Enum) else value + 0
    if (own := call_special(value, "__index__")) is not MISSING and isinstance(own, int):
        return own
    misused("arg-type", "{} cannot stand for an int", value)
    return unknown_size()


def _exact(index: Any) -> Any:
    """An int or a slice of ints, or `MISSING`."""
    if type(index) is not slice:
        return index if type(index := as_index(index)) is int else MISSING
    bounds = [None if each is None else as_index(each) for each in (index.start, index.stop, index.step)]
    return slice(*bounds) if all(each is None or type(each) is int for each in bounds) else MISSING


def _kind(sequence: Any) -> type:
    return sequence.kind if isinstance(sequence, Many) else list if isinstance(sequence, list) else tuple


def _count(sequence: Any) -> Any:
    return sequence.count if isinstance(sequence, Many) else len(sequence)


def _made(sequence: Any, found: Any) -> Any:
    """A new sequence, of the kind that an operation on `sequence` gives."""
    run.spend(len(found) // 16)
    return Size(found) if isinstance(sequence, Size) else gathered(list(found), _kind(sequence))


models_class(list)(lambda source=(): source if isinstance(source, Axes) else collect(source))
models_class(tuple)(lambda source=(): source if isinstance(source, Axes) else collect(source, tuple))
models_class(slice)(lambda *bounds: slice(*bounds))
method((*_SEQUENCES, Many), "__len__")(_count)
method((*_SEQUENCES, range), "__contains__")(lambda sequence, value: as_bool(_holds(sequence, value)))


def _holds(sequence: Any, value: Any) -> bool | None:
    return value in sequence if type(sequence) is range and type(value) is int else is_among(sequence, value)


@method(list, "__iter__")
def _live(sequence: list[Any]) -> Stream:
    def each() -> Iterator[Any]:
        for place in itertools.count():
            if (now := current(sequence)) is not sequence:
                yield Rest(now.item if isinstance(now, Many) else OPAQUE, unknown_size())
            if now is not sequence or place >= len(sequence):
                return
            yield sequence[place]

    return Stream(each())


method(tuple, "__iter__")(lambda sequence: Stream(iter(sequence)))
method(Many, "__iter__")(lambda sequence: Stream(iter([Rest(any_item(sequence), sequence.count)])))


@method((*_SEQUENCES, range), "__getitem__")
def _at(sequence: Any, index: Any) -> Any:
    exact = _exact(index)
    if exact is MISSING:
        found = unknown_size() if type(sequence) is range else any_item(sequence)
        return many(_kind(sequence), found, unknown_size()) if type(index) is slice else found
    if type(exact) is slice:
        return sequence[exact] if type(sequence) is range else _made(sequence, sequence[exact])
    if -len(sequence) <= exact < len(sequence):
        return current(sequence[exact])
    if isinstance(sequence, Size):
        return fail(IndexError(), "tensor-shape", f"the shape {show(sequence)} has no axis {exact}")
    return fail(
        IndexError(), "index" * run.is_certain, f"index {exact} is out of range for {len(sequence)} items"
    )


@method(Many, "__getitem__")
def _any_of(sequence: Many, index: Any) -> Any:
    if type(index) is not slice:
        return any_item(sequence)
    exact, count = _exact(index), sequence.count
    if exact is not MISSING and type(count) is int:
        count = len(range(count)[exact])
    elif exact is MISSING or (exact.start, exact.stop) != (None, None) or exact.step not in (None, 1, -1):
        count = unknown_size()
    return many(sequence.kind, sequence.item, count)


@method((*_SEQUENCES, Many), "__add__")
def _joined(left: Any, right: Any) -> Any:
    if isinstance(right, Axes):
        return NotImplemented
    if type(right) is Opaque or not isinstance(right, (*_SEQUENCES, Many)) or _kind(left) is not _kind(right):
        return NotImplemented
    found = [*items(left), *items(right)]
    is_size = (isinstance(left, Size) or isinstance(right, Size)) and all(
        isinstance(each, int) for each in found
    )
    return Size(found) if is_size else _made(() if _kind(left) is tuple else [], found)


@method((*_SEQUENCES, Many), "__mul__ __rmul__")
def _repeated(sequence: Any, times: Any) -> Any:
    if isinstance(times, (float, Array)) or (isinstance(times, Tensor) and times.ndim):
        return NotImplemented
    times = sampled(as_index(times))
    if type(times) is int and not isinstance(sequence, Many) and len(sequence) * times <= MAX_ITEMS:
        return _made(sequence, list(sequence) * max(times, 0) if sequence else [])
    return many(_kind(sequence), any_item(sequence), _count(sequence) * times)


@method((*_SEQUENCES, range), "index")
def _position(sequence: Any, value: Any) -> Any:
    for place, each in enumerate(items(sequence)):
        if (answer := None if type(each) is Rest else equal(each, value)) is not False:
            return place if answer else unknown_size()
    return fail(ValueError())


@method(_SEQUENCES, "count")
def _occurrences(sequence: Any, value: Any) -> Any:
    answers = [equal(each, value) for each in sequence]
    return unknown_size() if None in answers else sum(map(bool, answers))


def _touched(sequence: list[Any]) -> list[Any]:
    run.journal.touch(sequence)
    return sequence


def stretch(sequence: Any, found: Any, count: Any) -> None:
    """Makes a list stand for `count` items, each like `found` or like one that it holds."""
    if isinstance(sequence, Many):
        run.journal.touch(vars(sequence), sequence)
        sequence.item, sequence.count = join_items([sequence.item, found]), count
    elif type(sequence) is list:
        replace(sequence, many(list, join_items([*sequence, found]), count))
    else:
        forget(sequence, found)


@method((list, Many), "append")
def _append(sequence: Any, value: Any) -> None:
    if isinstance(sequence, Many) or len(sequence) >= MAX_ITEMS:
        stretch(sequence, value, _count(sequence) + 1)
    else:
        _touched(sequence).append(value)


@method((list, Many), "extend")
def _extend(sequence: Any, source: Any) -> None:
    added = collect(source)
    sequence = current(sequence)
    if type(sequence) is Opaque:
        forget(added)
    elif isinstance(sequence, Many) or isinstance(added, Many) or len(sequence) + len(added) > MAX_ITEMS:
        if isinstance(added, Many) or added:
            stretch(sequence, any_item(added), _count(sequence) + _count(added))
    else:
        _touched(sequence).extend(added)


@method((list, Many), "__iadd__")
def _extended(sequence: Any, source: Any) -> Any:
    if _kind(sequence) is not list:
        return NotImplemented
    _extend(sequence, source)
    return current(sequence)


@method((list, Many), "__imul__")
def _multiplied(sequence: Any, times: Any) -> Any:
    if _kind(sequence) is not list:
        return NotImplemented
    _assign(sequence, slice(None), _repeated(sequence, times))
    return current(sequence)


@method((list, Many), "insert")
def _insert(sequence: Any, index: Any, value: Any) -> None:
    if isinstance(sequence, Many) or (exact := _exact(index)) is MISSING or len(sequence) >= MAX_ITEMS:
        stretch(sequence, value, _count(sequence) + 1)
    else:
        _touched(sequence).insert(exact, value)


@method((list, Many), "__setitem__")
def _assign(sequence: Any, index: Any, value: Any) -> None:
    exact = MISSING if isinstance(sequence, Many) else _exact(index)
    if type(index) is slice:
        value = collect(value)
        if exact is MISSING or isinstance(value, Many) or len(sequence) + len(value) > MAX_ITEMS:
            return stretch(sequence, any_item(value), unknown_size())
    elif exact is MISSING:
        return stretch(sequence, value, _count(sequence))
    try:
        _touched(sequence)[exact] = value
    except (IndexError, ValueError) as error:
        fail(error)
    return None


@method((list, Many), "pop __delitem__")
def _pop(sequence: Any, index: Any = -1) -> Any:
    exact = MISSING if isinstance(sequence, Many) else _exact(index)
    if exact is MISSING:
        found = any_item(sequence)
        stretch(sequence, found, unknown_size() if type(index) is slice else _count(sequence) - 1)
        return found
    if type(exact) is slice:
        del _touched(sequence)[exact]
        return None
    if not -len(sequence) <= exact < len(sequence):
        return fail(
            IndexError(), "index" * run.is_certain, f"there is no item {exact} of {len(sequence)} to take"
        )
    return current(_touched(sequence).pop(exact))


@method(list, "remove")
def _remove(sequence: list[Any], value: Any) -> None:
    if (place := _position(sequence, value)) is not OPAQUE:
        _pop(sequence, place)


method(list, "clear")(lambda sequence: _touched(sequence).clear())
method(list, "reverse")(lambda sequence: _touched(sequence).reverse())
method((list, Many), "copy")(lambda sequence: collect(sequence))
method(Many, "reverse sort")(lambda sequence, **options: None)


@method(list, "__init__")
def _refill(sequence: list[Any], source: Any = ()) -> None:
    _assign(sequence, slice(None), source)


@method(list, "sort")
def sort(sequence: list[Any], *, key: Any = None, reverse: Any = False) -> None:
    held = list(sequence)
    keys = held if key is None else [call(key, (current(each),)) for each in held]
    if not is_definite(keys) or (backwards := truth(reverse)) is None:
        return stretch(sequence, any_item(held), len(held)) if len(held) > 1 else None
    run.spend(len(held))
    _touched(sequence)[:] = [
        held[i] for i in sorted(range(len(held)), key=keys.__getitem__, reverse=backwards)
    ]
    return None


@models_class(range)
def _range(*bounds: Any) -> Any:
    given = [sampled(as_index(each)) for each in bounds]
    if all(type(each) is int for each in given):
        made = range(*given)
        len(made)
        return made
    start, stop, step = (0, *given, 1) if len(given) == 1 else (*given, 1)[:3]
    count = (
        unknown_size()
        if type(step) is not int or step == 0
        else (stop - start + step - step // abs(step)) // step
    )
    if type(count) is int:
        return (
            tuple(start + place * step for place in range(count))
            if count <= 64
            else many(tuple, Unknown(), count)
        )
    # The count is its length only if it cannot be negative.
    is_sure = is_symbolic(count) and (lower_bound(count + 8) or 0) > 0
    return many(tuple, Unknown(), count if is_sure and not is_unknown(count) else unknown_size())


@method(range, "__iter__")
def _numbers(numbers: range) -> Stream:
    rest = [Rest(Unknown(), len(numbers) - _MAX_TURNS)] if len(numbers) > _MAX_TURNS else []
    return Stream(itertools.chain(numbers[:_MAX_TURNS], rest))


method(range, "__len__")(lambda numbers: len(numbers))
