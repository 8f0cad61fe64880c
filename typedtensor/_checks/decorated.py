"""Reaches the `def` inside decorators and descriptors.

Annotations describe what the `def` itself is given and returns, whatever a decorator makes of that. So it is
checked there, as if `@checked` stood next to it.
"""

from __future__ import annotations

import contextlib
import functools
import inspect
import operator
from collections.abc import Callable
from types import CellType, FunctionType, MethodType
from typing import Any, NamedTuple

from .wrappers import unchecked

_CACHE = type(functools.cache(id))
# A decorator that looks at these would see our wrapper's, so it is checked from outside.
_INTROSPECTION = frozenset(
    ("__code__", "__defaults__", "__kwdefaults__", "__globals__", "getfullargspec", "isgeneratorfunction")
)


class Position(NamedTuple):
    """What stands around a function."""

    owner: type | None
    takes_self: bool = True
    is_decorated: bool = False


def with_checks(member: Any, position: Position, wrap: Callable[[Any, Position], Any]) -> Any:
    """`member` with `wrap` applied to each function that it was made from. None if it is no such thing."""

    def inner(part: Any, **changes: Any) -> Any:
        changed = with_checks(part, position._replace(**changes), wrap)
        return part if changed is None else changed

    kind = type(member)
    if kind is FunctionType:
        return _function(unchecked(member), position, wrap, inner)
    if issubclass(kind, (staticmethod, classmethod)):
        return kind(inner(member.__func__, takes_self=getattr(member, "__name__", "") == "__new__"))
    if issubclass(kind, property):
        # A subclass may have a constructor of its own.
        copy = property.__new__(kind)
        property.__init__(copy, inner(member.fget), inner(member.fset), inner(member.fdel), member.__doc__)
        _attributes(copy).update(_attributes(member))
        return copy
    if kind is _CACHE:
        cache = functools.lru_cache(**member.cache_parameters())(inner(member.__wrapped__))
        cache.__dict__ = vars(member)
        return cache
    if kind is functools.partial or kind is functools.partialmethod:
        takes_self = kind is functools.partialmethod
        return kind(inner(member.func, takes_self=takes_self), *member.args, **member.keywords)
    if kind is functools.singledispatchmethod:
        _register_again(member.dispatcher, inner)
        return member
    if kind is MethodType and position.owner is None:
        return MethodType(inner(member.__func__), member.__self__)
    held = [] if issubclass(kind, type) else _attributes_held(member, position.owner)
    for name in held:
        vars(member)[name] = inner(vars(member)[name], is_decorated=True)
    return member if held else None


def _function(function: Any, position: Position, wrap: Callable[..., Any], inner: Callable[..., Any]) -> Any:
    if {"registry", "dispatch", "register"} <= vars(function).keys():
        if position.owner is None:
            _register_again(function, inner)
        return function
    # Inside `torch.compile`, nothing would be checked.
    if "_torchdynamo_orig_callable" in vars(function):
        return wrap(function, position)

    def in_decorator(value: Any) -> Any:
        return inner(value, is_decorated=True) if _is_decorated_by(function, value, position.owner) else value

    def in_helper(value: Any) -> Any:
        is_helper = type(value) is FunctionType and not hasattr(value, "__wrapped__")
        changed = in_decorator(value)
        return _with_closure(value, in_decorator) if changed is value and is_helper else changed

    copy = _with_closure(function, in_helper if hasattr(function, "__wrapped__") else in_decorator)
    return wrap(function, position) if copy is function else copy


def _with_closure(function: Any, change: Callable[[Any], Any]) -> Any:
    """A copy, since the original may be another package's. Attributes, such as counts, stay shared."""
    if not _INTROSPECTION.isdisjoint(function.__code__.co_names):
        return function
    old = function.__closure__ or ()
    new = [cell if (value := change(_contents(cell))) is _contents(cell) else CellType(value) for cell in old]
    if all(map(operator.is_, old, new)):
        return function
    copy = FunctionType(function.__code__, function.__globals__, closure=tuple(new))
    functools.update_wrapper(copy, function)
    copy.__dict__ = vars(function)
    copy.__defaults__, copy.__kwdefaults__ = function.__defaults__, function.__kwdefaults__
    return copy


def _contents(cell: CellType) -> object:
    with contextlib.suppress(ValueError):
        return cell.cell_contents
    return None


def _register_again(dispatcher: Any, inner: Callable[..., Any]) -> None:
    for cls, implementation in list(dispatcher.registry.items()):
        dispatcher.register(cls, inner(implementation))


def _attributes(value: object) -> Any:
    return vars(value) if type(value).__dictoffset__ else {}


def _is_defined_in(value: object, owner: type | None) -> bool:
    if owner is None or type(value) not in (FunctionType, _CACHE, staticmethod, classmethod):
        return False
    name = getattr(inspect.unwrap(value), "__qualname__", "")  # type: ignore[arg-type]
    return name.rpartition(".")[0] == owner.__qualname__


def _is_decorated_by(decorator: object, value: object, owner: type | None) -> bool:
    wrapped = _attributes(decorator).get("__wrapped__")
    if wrapped is None:
        # A decorator without `functools.wraps`.
        return _is_defined_in(value, owner) and not _is_defined_in(decorator, owner)
    if type(value) is functools.partial:
        return _is_decorated_by(decorator, value.func, owner)
    if type(value) is _CACHE and _attributes(value).get("__wrapped__") is wrapped:
        return True
    # A copy made above shares its attributes with the original.
    return value is wrapped or _attributes(unchecked(value)) is _attributes(unchecked(wrapped))


def _attributes_held(member: object, owner: type | None) -> list[str]:
    """Where a descriptor, or a decorator that is an object, keeps its function."""
    if isinstance(member, functools.cached_property):
        return ["func"]
    attributes = _attributes(member)
    if owner is None:
        return [name for name, value in attributes.items() if _is_decorated_by(member, value, None)]
    is_descriptor = hasattr(type(member), "__get__")
    return [name for name, value in attributes.items() if is_descriptor and _is_defined_in(value, owner)]
