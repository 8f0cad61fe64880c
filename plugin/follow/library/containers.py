"""The modules that hold others by position or by name, and a module's registries."""

from __future__ import annotations

from functools import partial
from typing import Any, Final

from typedtensor import nn
from typedtensor._core.tensor.base import Tensor
from typedtensor.nn import Module
from typedtensor.nn.modules._members import Registry

from ..core.findings import fail
from ..core.forgetting import forget, replace
from ..core.joining import join_items
from ..core.natives import method
from ..core.repeating import take_turns
from ..core.state import MAX_ITEMS, run
from ..core.values import Many, Opaque, Stream, current, many
from ..objects.attributes import touch_module
from ..objects.calls import call
from ..objects.comparing import is_definite
from ..objects.iteration import any_item, collect, listed
from .tensors import item

_LISTED: Final = (nn.Sequential, nn.ModuleList, nn.ParameterList)
_KEYED: Final = (nn.ModuleDict, nn.ParameterDict)


def _held(value: Any, depth: int = 0) -> Any:
    """`value` as plain lists and dicts of names, modules and tensors, which is all that a container takes."""
    value = current(value)
    if depth > 3 or isinstance(value, Many):
        raise ValueError
    if value is None or type(value) in (str, int) or isinstance(value, (Module, Tensor)):
        return value
    if isinstance(value, dict):
        return {key: _held(each, depth + 1) for key, each in value.items()}
    if isinstance(value, (list, tuple, Stream)):
        return [_held(each, depth + 1) for each in listed(value)]
    if type(value) is slice and is_definite((value.start, value.stop, value.step)):
        return value
    raise ValueError


def _change(holder: type, name: str, container: Any, /, *arguments: Any, **keywords: Any) -> Any:
    takes_many = (
        name in ("__init__", "extend", "update", "__iadd__", "__add__") and holder is not nn.Sequential
    )
    if type(container) is nn.ModuleList and takes_many and name != "__add__" and len(arguments) == 1:
        arguments = (collect(arguments[0]) if arguments[0] is not None else None,)
        if isinstance(arguments[0], Many):
            return _stretch(container, name, arguments[0])
    given = [_held(collect(each) if takes_many and _is_view(each) else each) for each in arguments]
    named = {key: _held(each) for key, each in keywords.items()}
    touch_module(container)
    try:
        result = getattr(holder, name)(container, *given, **named)
        run.spend(1 + (len(container) if name != "append" else 0) // 2)
    except (IndexError, KeyError) as error:
        return fail(error)
    except (RuntimeError, AttributeError):
        return forget(container, *given)
    return forget(container) if len(container) > MAX_ITEMS else result


def _stretch(container: Any, name: str, added: Many) -> Any:
    """A list of an unknown number of layers is followed as a plain list."""
    held = [] if name == "__init__" else list(container)
    replace(container, stretched := many(list, join_items([*held, added.item]), len(held) + added.count))
    return None if name == "__init__" else stretched


class Chain(Opaque):
    """A `Sequential` of an unknown number of layers."""

    parts: list[Any]


@method(Chain, "__call__ forward")
def _through(chain: Chain, input: Any) -> Any:
    held = run.journal.born({"value": input})

    def turn(layer: Any) -> None:
        result = call(layer, (current(held["value"]),))
        run.journal.touch(held)
        held["value"] = result

    for part in chain.parts:
        take_turns(iter([part]), turn)
    return held["value"]


def _is_view(value: Any) -> bool:
    """Whether `value` is given for its items, and is not a plain collection."""
    return isinstance(value, Module) and not isinstance(value, _KEYED)


for _holder in (*_LISTED, *_KEYED):
    for (
        _name
    ) in "__init__ __setitem__ __delitem__ __iadd__ __add__ append extend insert pop update clear".split():  # noqa: SIM905
        if hasattr(_holder, _name):
            method(_holder, _name)(partial(_change, _holder, _name))


def _entries(container: Any) -> Any:
    return container if isinstance(container, Registry) else container._held_items


@method((*_LISTED, *_KEYED, Registry), "__len__")
def _length(container: Any) -> int:
    return len(_entries(container))


@method(_LISTED, "__iter__")
@method((*_KEYED, Registry), "values")
def _values(container: Any) -> Any:
    return Stream(iter(list(_entries(container).values())))


method((*_KEYED, Registry), "__iter__ keys")(lambda container: Stream(iter(list(_entries(container)))))
method((*_KEYED, Registry), "items")(lambda container: Stream(iter(list(_entries(container).items()))))


@method(_LISTED, "__getitem__")
def _at(container: Any, index: Any) -> Any:
    index = item(index) if isinstance(index, Tensor) else index
    held = list(_entries(container).values())
    run.spend(len(held) // 16)
    if type(index) is slice:
        part = held[_held(index)]
        if isinstance(container, nn.Sequential):
            return nn.Sequential(*part)
        return nn.ParameterList(part) if isinstance(container, nn.ParameterList) else nn.ModuleList(part)
    if isinstance(index, float):
        return fail(TypeError(), "index" * run.is_certain, "a position must be an int, not a float")
    if type(index) not in (int, bool):
        return any_item(held)
    if -len(held) <= index < len(held):
        return current(held[index])
    return fail(
        IndexError(), "index" * run.is_certain, f"index {index} is out of range for {len(held)} items"
    )


@method((*_KEYED, Registry), "__getitem__")
def _named(container: Any, key: Any) -> Any:
    held = _entries(container)
    if type(key) is not str:
        return any_item(list(held.values()))
    return current(held[key]) if key in held else fail(KeyError())


@method(Registry, "get")
def _named_or(registry: Any, key: Any, default: Any = None) -> Any:
    return default if type(key) is str and key not in registry else _named(registry, key)


@method(Registry, "__setitem__")
def _replace_member(registry: Any, key: Any, value: Any) -> None:
    owner = registry._owner()
    if (
        type(key) is str
        and isinstance(value, (Module, Tensor))
        and not key.startswith("_")
        and owner is not None
    ):
        touch_module(owner)
        registry[key] = value
    else:
        forget(owner, value)
