"""Calls whatever followed code can hold."""

from __future__ import annotations

import enum
import re
from collections.abc import Mapping, Sequence
from functools import partial
from types import MappingProxyType
from typing import Any, Final

from typedtensor._rules.symbolic import is_symbolic
from typedtensor.nn import Module

from ..core.findings import lose
from ..core.flow import fork
from ..core.forgetting import doubt_names, forget, is_instance_with_state
from ..core.state import run
from ..core.values import (
    MISSING,
    OPAQUE,
    Method,
    OneOf,
    Opaque,
    Routine,
    current,
    is_followed,
)
from .lookup import Foreign, lookup
from .misuse import is_plain, misused

NO_KEYWORDS: Final[Mapping[str, Any]] = MappingProxyType({})
MAX_CONSTRUCTIONS: Final = 3

# The unknown functions that are taken to leave what they are given as it is.
_READERS: Final = re.compile(
    r"(torch|numpy|scipy|sklearn|pandas|matplotlib|wandb|mlflow|logging|warnings|pprint|rich|json|yaml|os|math"
    r"|inspect|typing|torchinfo|torchsummary)\.(?!.*(shuffle|prune|quantiz|fuse|convert|parametriz|fsdp|consume))"
    r"|(.*\.)?(_*log\w*|info|debug|warn\w*|error|print\w*|dumps?|save\w*|write\w*|format|join|add_scalars?)$"
)
# The unknown decorators that are taken to give back what they are given.
_MARKERS: Final = re.compile(
    r"register(?!_to_config)|deprecat|export|docstring|typecheck|beartype|jaxtyped|override|final"
    r"|abstractmethod|allow_in_graph|pytest\.mark|total_ordering|runtime_checkable|unique$",
    re.IGNORECASE,
)


def call(function: Any, arguments: Sequence[Any] = (), keywords: Mapping[str, Any] = NO_KEYWORDS) -> Any:
    if isinstance(function, Routine):
        return current(function.run(arguments, keywords))
    function = current(function)
    if isinstance(function, OneOf):
        options = [each for each in function.options if each is not None]
        return fork(*(partial(call, each, arguments, keywords) for each in options))
    if (found := special(function, "__call__")) is not MISSING:
        return call(found, arguments, keywords)
    if isinstance(function, type):
        return _construct(function, arguments, keywords)
    if is_plain(function):
        return misused("operator", "{} is not callable", function)
    return call_unknown(function, arguments, keywords)


def call_unknown(function: Any, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
    run.unknowns += 1
    if run.handlers:
        run.may_raise_at.append(run.journal.mark())
    path = function.path if isinstance(function, Opaque) else ""
    given = (*arguments, *keywords.values())
    forget(function, *(given if not _READERS.match(path) else [a for a in given if isinstance(a, Routine)]))
    lose(f"{path or 'what is called here'} is not followed", *given)
    return Opaque(path=path[-100:]) if path else OPAQUE


def decorate(decorator: Any, target: Any) -> Any:
    if type(decorator) is not Opaque:
        return call(decorator, (target,))
    if _MARKERS.search(decorator.path):
        return target
    forget(target)
    return Opaque(wraps=target, path=getattr(target, "name", "") if isinstance(target, Routine) else "")


def bind(found: Any, instance: Any, cls: type) -> Any:
    """What reading a class's attribute gives. `instance` is `MISSING` if it is read through the class."""
    if isinstance(found, Routine):
        return Method(found, instance) if found.binds and instance is not MISSING else found
    kind = type(found)
    if kind is property:
        return found if instance is MISSING else call(found.fget, (instance,))
    if kind is staticmethod:
        return found.__func__
    if kind is classmethod:
        return Method(found.__func__, cls) if isinstance(found.__func__, Routine) else OPAQUE
    if kind is Opaque and instance is not MISSING:
        if isinstance(found.wraps, Routine):
            found.wraps.abandon(instance)
        elif found is OPAQUE and isinstance(instance, (list, dict, set)):
            return Opaque(holds=(instance,))
    elif kind in (list, dict, set):
        # A remembered call would not see a change to it.
        run.events += 1
    elif is_followed(kind) and (getter := lookup(kind, "__get__")) is not MISSING:
        return call(getter, (found, None if instance is MISSING else instance, cls))
    return current(found)


def special(value: Any, name: str) -> Any:
    """The bound method that an operator or a protocol uses, or `MISSING`."""
    found = lookup(type(value), name)
    return found if found is MISSING else bind(found, value, type(value))


def call_special(value: Any, name: str, *arguments: Any) -> Any:
    """`MISSING` if `value` has no such method."""
    found = special(value, name)
    return found if found is MISSING else call(found, arguments)


def _construct(cls: type, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
    if issubclass(cls, enum.Enum):
        found = [
            each
            for each in cls
            if arguments and type(arguments[0]) in (int, str) and each.value == arguments[0]
        ]
        return found[0] if found else OPAQUE
    if is_followed(cls):
        _note_construction(cls, arguments, keywords)
    instance = call(bind(lookup(cls, "__new__"), MISSING, cls), (cls, *arguments), keywords)
    if isinstance(instance, Opaque) or cls not in type(instance).__mro__:
        return instance
    if isinstance(instance, Module):
        run.layers.append(id(instance))
        run.attempt.built[id(instance)] = instance
    if isinstance(instance, Foreign):
        doubt_names(instance)
    initializer = special(instance, "__init__")
    if isinstance(initializer, Routine):
        if call(initializer, arguments, keywords) is OPAQUE:
            # The call failed, so attributes are missing.
            doubt_names(instance)
    elif initializer is not MISSING:
        forget(instance, *arguments, *keywords.values())
    return current(instance)


def _is_general(value: Any) -> bool:
    if isinstance(value, (list, tuple)):
        return any(map(is_symbolic, value[:16] if type(value) in (list, tuple) else ()))
    if is_instance_with_state(value) and not isinstance(value, Module):
        return any(map(is_symbolic, vars(value).values()))
    return is_symbolic(value)


def _note_construction(cls: type, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> None:
    seen = run.constructions.setdefault(cls, [])
    if run.stack:
        run.built_by_program.add(cls)
    # An undecided branch may be one that is never taken with these arguments.
    is_supposed = run.attempt.made or run.forks
    if len(seen) < MAX_CONSTRUCTIONS and not (is_supposed or any(map(_is_general, arguments))):
        seen.append((tuple(arguments), dict(keywords)))
