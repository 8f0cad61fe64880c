"""Dicts and sets. Their keys are always known: one that gets an unknown key is forgotten."""

from __future__ import annotations

from functools import partial
from typing import Any

from typedtensor._rules.unknown import unknown_size

from ..core.findings import fail
from ..core.forgetting import forget
from ..core.joining import join
from ..core.natives import method, models_class
from ..core.repeating import summary_of
from ..core.state import MAX_ITEMS, run
from ..core.values import MISSING, Opaque, Stream, current, unknown_rest
from ..objects.calls import call, call_special
from ..objects.comparing import as_bool, is_among, is_definite
from ..objects.iteration import any_item, collect, listed
from ..objects.mappings import pairs_of


class Ordered(dict[Any, Any]):
    """`OrderedDict`, whose own list of keys the journal could not wind back."""


class Defaulting(dict[Any, Any]):
    """`defaultdict`."""

    factory: Any = None


class View(Opaque):
    """A dict's keys, values or items."""

    mapping: dict[Any, Any]
    part: str


def _key(key: Any) -> Any:
    if type(key) not in (str, int) and not is_definite(key):
        raise ValueError
    return key


def _touched(container: Any) -> Any:
    run.journal.touch(container)
    return container


@method(dict, "update __init__")
def _update(mapping: dict[Any, Any], source: Any = (), /, **named: Any) -> None:
    pairs: Any = pairs_of(source)
    if pairs is None:
        pairs = [listed(each) for each in listed(source)]
    if len(mapping) + len(pairs) > MAX_ITEMS:
        raise ValueError
    run.spend(len(pairs) // 4)
    _touched(mapping).update({_key(key): value for key, value in pairs}, **named)


def _new(cls: type, /, *source: Any, **named: Any) -> Any:
    made = run.journal.born(cls())
    _update(made, *source, **named)
    return made


models_class(dict)(partial(_new, dict))
models_class(Ordered, "collections.OrderedDict")(partial(_new, Ordered))


@models_class(Defaulting, "collections.defaultdict")
def _new_defaulting(factory: Any = None, /, *source: Any, **named: Any) -> Any:
    made = _new(Defaulting, *source, **named)
    made.factory = factory
    return made


@method(dict, "__getitem__")
def _at(mapping: dict[Any, Any], key: Any) -> Any:
    factory = mapping.factory if type(mapping) is Defaulting else None
    if not is_definite(key):
        return forget(mapping) if factory is not None else any_item(list(mapping.values()))
    if key in mapping:
        return current(mapping[key])
    if factory is not None:
        _assign(mapping, key, made := call(factory))
        return made
    found = call_special(mapping, "__missing__", key)
    return fail(KeyError()) if found is MISSING else found


@method(dict, "get")
def _at_or(mapping: dict[Any, Any], key: Any, default: Any = None) -> Any:
    if not is_definite(key):
        return join(any_item(list(mapping.values())), default) if mapping else default
    return current(mapping.get(key, default))


@method(dict, "__setitem__")
def _assign(mapping: dict[Any, Any], key: Any, value: Any) -> None:
    if len(mapping) > MAX_ITEMS:
        raise ValueError
    _touched(mapping)[_key(key)] = value


@method(dict, "setdefault")
def _assign_if_new(mapping: dict[Any, Any], key: Any, value: Any = None) -> Any:
    if _key(key) not in mapping:
        _assign(mapping, key, value)
    return current(mapping[key])


@method(dict, "pop __delitem__")
def _pop(mapping: dict[Any, Any], key: Any, default: Any = MISSING) -> Any:
    if _key(key) in mapping:
        return current(_touched(mapping).pop(key))
    return fail(KeyError()) if default is MISSING else default


@method(dict, "__or__")
def _merged(mapping: dict[Any, Any], other: Any) -> Any:
    made = _new(dict, mapping)
    _update(made, other)
    return made


@method(dict, "__ior__")
def _updated(mapping: dict[Any, Any], other: Any) -> Any:
    _update(mapping, other)
    return mapping


@method(dict, "copy")
def _copy(mapping: dict[Any, Any]) -> Any:
    if type(mapping) is Defaulting:
        return _new_defaulting(mapping.factory, mapping)
    return _new(Ordered if type(mapping) is Ordered else dict, mapping)


@method((dict, set, frozenset), "__contains__")
def _has(container: Any, key: Any) -> Any:
    return key in container if is_definite(key) else as_bool(is_among(container, key))


method((dict, set, frozenset), "__len__")(lambda container: len(container))
method((dict, set), "clear")(lambda container: _touched(container).clear())
method(dict, "__iter__")(lambda mapping: Stream(iter(list(mapping))))
for _part in ("keys", "values", "items"):
    method(dict, _part)(
        partial(lambda part, mapping: View(mapping=mapping, part=part, holds=(mapping,)), _part)
    )


@method(View, "__iter__")
def _viewed(view: View) -> Stream:
    if current(view.mapping) is not view.mapping:
        return Stream(iter([unknown_rest()]))
    found = list(getattr(dict, view.part)(view.mapping))
    run.spend(len(found) // 16)
    return Stream(iter([(key, current(value)) for key, value in found] if view.part == "items" else found))


@method(View, "__len__")
def _view_length(view: View) -> Any:
    return len(view.mapping) if current(view.mapping) is view.mapping else unknown_size()


method(View, "__contains__")(lambda view, value: as_bool(is_among(view, value)))


def _new_set(cls: Any, source: Any = ()) -> Any:
    found = collect(source)
    return run.journal.born(cls(found)) if is_definite(found) else forget(found)


models_class(set)(partial(_new_set, set))
models_class(frozenset)(partial(_new_set, frozenset))


@method((set, frozenset), "__iter__")
def _members(members: Any) -> Stream:
    """Small ints come in order. Strings come in any, so a program must be right for this one too."""
    found = sorted(members, key=repr)
    is_ordered = len(found) < 2 or all(type(each) is int and 0 <= each < 8 for each in found)
    is_ordered |= all(type(each) is str for each in found)
    return Stream(iter(found if is_ordered else [summary_of(found)]))


def _with_members(name: str, is_change: bool, members: Any, *others: Any) -> Any:
    given = [
        _key(each) if name in ("add", "discard", "remove") else set(_key(listed(each))) for each in others
    ]
    run.spend(len(members) // 16)
    try:
        result = getattr(_touched(members) if is_change else members, name)(*given)
    except KeyError as error:
        return fail(error)
    if len(members) > MAX_ITEMS or (isinstance(result, (set, frozenset)) and len(result) > MAX_ITEMS):
        raise ValueError
    return result if result is members or not isinstance(result, set) else run.journal.born(result)


_SET_METHODS = {
    True: "add discard remove update __ior__ __iand__ __isub__ __ixor__",
    False: "union intersection difference issubset issuperset isdisjoint copy __or__ __and__ __sub__ __xor__",
}
for _is_change, _names in _SET_METHODS.items():
    for _name in _names.split():
        method(set if _is_change else (set, frozenset), _name)(partial(_with_members, _name, _is_change))
