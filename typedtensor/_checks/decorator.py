"""Wraps functions and the members of classes in their contracts."""

from __future__ import annotations

import dataclasses
import functools
import inspect
from dataclasses import replace
from types import FrameType
from typing import Any

from beartype.roar import BeartypeCallHintViolation
from typing_extensions import is_protocol

from .._rules.errors import ArgumentTypeError
from .._rules.solver import Conflict
from .annotations import is_record, pattern_of
from .contracts import Contract, violation
from .decorated import Position, with_checks
from .functions import calls_check
from .instances import ATTRIBUTE
from .patterns import Pattern, describe
from .scopes import Scope, annotation_texts, by_name, defined_in, enclosing_names, parameters_of
from .verdicts import Verdict
from .wrappers import verdict_around, wrapper_for


def enforce(target: Any, caller: FrameType) -> Any:
    if isinstance(target, type):
        return _enforce_class(target, caller)
    enforced = with_checks(target, Position(None), functools.partial(_wrap, caller=caller))
    if enforced is None:
        raise ArgumentTypeError(
            f"checked: expected a function or a class, got {describe(target)}; put @checked nearer to the def"
        )
    return enforced


def _enforce_class(cls: type, caller: FrameType | None) -> type:
    for name, member in list(vars(cls).items()):
        # From Python 3.14, the compiler keeps a class's annotations in a function.
        if not name.startswith("__annotate"):
            enforced = with_checks(member, Position(cls), functools.partial(_wrap, caller=caller))
            if enforced is not None and enforced is not member:
                setattr(cls, name, enforced)
    # Whatever a protocol is given would become one of its members.
    if not is_record(cls) and not is_protocol(cls):
        if parameters_of(cls) and not hasattr(cls, ATTRIBUTE):
            setattr(cls, ATTRIBUTE, ())
        if annotation_texts(cls) and "__init__" not in vars(cls):
            _await_dataclass(cls)
    return cls


def _await_dataclass(cls: Any) -> None:
    """A `@dataclass` above `@checked` writes `__init__` later, so that is wrapped when it first runs."""
    own = getattr(cls, "__post_init__", None)

    def post_init(self: Any, /, *arguments: Any) -> None:
        # With slots, the dataclass is a copy of `cls`.
        owners = (each for each in type(self).__mro__ if "__post_init__" in vars(each))
        record: Any = next(
            each for each in owners if inspect.unwrap(vars(each)["__post_init__"]) is post_init
        )
        if "__dataclass_fields__" in vars(record) and not hasattr(record.__init__, "_contract"):
            _enforce_class(record, None)
            given = {each.name: getattr(self, each.name) for each in dataclasses.fields(record) if each.init}
            record.__init__._contract.enter((self,), given)
        if own is not None:
            own(self, *arguments)

    cls.__post_init__ = post_init


def _wrap(function: Any, position: Position, caller: FrameType | None) -> Any:
    cls = position.owner
    if not annotation_texts(function) and not (cls and parameters_of(cls) and calls_check(function)):
        return function
    contract = Contract(function, scope_of(function, cls, caller), cls if position.takes_self else None)
    constructs = cls if function.__name__ == "__init__" else None
    return wrapper_for(contract, constructs, is_decorated=position.is_decorated)


def scope_of(function: Any, cls: type | None, caller: FrameType | None) -> Scope:
    inner = inspect.unwrap(function)
    local = enclosing_names(cls or function, annotation_texts(function, cls), caller)
    scope = Scope(local=local)
    if cls is not None:
        nested = {
            name: value for name, value in vars(cls).items() if isinstance(value, type) or _is_alias(value)
        }
        scope = defined_in(cls, local | nested)
    # A generated constructor has no module of its own.
    is_generated = cls is not None and is_record(cls) and function.__name__ in ("__init__", "__new__")
    return replace(
        scope,
        module=scope.module if is_generated else getattr(inner, "__globals__", scope.module),
        local={**scope.local, **by_name(getattr(inner, "__type_params__", ()))},
    )


def _is_alias(value: object) -> bool:
    return type(value).__module__ in ("typing", "typing_extensions", "types")


def check_value(value: object, hint: Any, caller: FrameType) -> None:
    verdict = verdict_around(caller)
    if isinstance(hint, type):
        pattern = _pattern_of_class(hint)
    else:
        # This pattern is new each time, so the call's verdict has nothing to gain from remembering it.
        verdict = Verdict(verdict.facts)
        scope = Scope(caller.f_globals, caller.f_locals)
        pattern = pattern_of(scope.resolved(hint), scope)
    try:
        verdict.require(pattern, value, "the value")
    except Conflict as conflict:
        raise violation(BeartypeCallHintViolation, f"check(): {conflict}", hint) from None


@functools.lru_cache(maxsize=1024)
def _pattern_of_class(cls: type) -> Pattern:
    return pattern_of(cls, Scope())
