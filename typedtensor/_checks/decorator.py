"""Wraps functions and the members of classes in their contracts."""

from __future__ import annotations

import dataclasses
import functools
import inspect
from collections.abc import AsyncGenerator, Callable, Generator
from dataclasses import replace
from types import FrameType, FunctionType
from typing import Any, TypeAlias

from beartype.roar import BeartypeCallHintViolation

from .._rules.errors import ArgumentTypeError
from .annotations import is_record, pattern_of
from .contracts import Contract, kind_of, violation
from .frames import complaint
from .instances import ATTRIBUTE, bindings_from, store
from .patterns import Pattern, describe
from .scopes import Scope, annotations_of, by_name, defined_in, enclosing_names, parameters_of

Function: TypeAlias = Callable[..., Any]

_DESCRIPTORS = (staticmethod, classmethod, property, functools.cached_property)


def enforce(target: Any, caller: FrameType) -> Any:
    if isinstance(target, type):
        return _enforce_class(target, caller)
    if isinstance(target, (FunctionType, *_DESCRIPTORS)):
        return _enforce_member(target, None, caller)
    raise ArgumentTypeError(
        f"checked: expected a function or a class, got {describe(target)}; put @checked nearer to the def"
    )


def _enforce_class(cls: type, caller: FrameType | None) -> type:
    for name, member in list(vars(cls).items()):
        if isinstance(member, (FunctionType, *_DESCRIPTORS)):
            enforced = _enforce_member(member, cls, caller)
            if enforced is not member:
                setattr(cls, name, enforced)
    if parameters_of(cls) and not is_record(cls) and not hasattr(cls, ATTRIBUTE):
        setattr(cls, ATTRIBUTE, ())
    if inspect.get_annotations(cls) and "__init__" not in vars(cls) and not is_record(cls):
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


def _enforce_member(member: Any, cls: type | None, caller: FrameType | None) -> Any:
    def wrapped(function: Any, takes_self: bool = True) -> Any:
        return _wrap(function, cls, takes_self, caller) if isinstance(function, FunctionType) else function

    if isinstance(member, (staticmethod, classmethod)):
        return type(member)(wrapped(member.__func__, getattr(member, "__name__", "") == "__new__"))
    if isinstance(member, property):
        return member.getter(wrapped(member.fget)).setter(wrapped(member.fset)).deleter(wrapped(member.fdel))
    if isinstance(member, functools.cached_property):
        member.func = wrapped(member.func)
        return member
    return wrapped(member)


def _wrap(function: Any, cls: type | None, takes_self: bool, caller: FrameType | None) -> Any:
    earlier = vars(function).get("_contract")
    if earlier is not None and earlier.function is function.__wrapped__:
        function = earlier.function
    if not function.__annotations__:
        return function
    contract = Contract(function, _scope_of(function, cls, caller), cls if takes_self else None)
    if cls is not None and function.__name__ == "__init__":
        wrapper = _constructor(function, contract, cls)
    else:
        wrapper = _WRAPPERS[kind_of(function)](function, contract)
    functools.update_wrapper(wrapper, function)
    vars(wrapper)["_contract"] = contract
    return wrapper


def _scope_of(function: Any, cls: type | None, caller: FrameType | None) -> Scope:
    inner = inspect.unwrap(function)
    local = enclosing_names(cls or function, annotations_of(function, cls), caller)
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


def _function(function: Function, contract: Contract) -> Function:
    enter, leave = contract.enter, contract.leave

    def checked_call(*args: Any, **kwargs: Any) -> Any:
        return leave(enter(args, kwargs), function(*args, **kwargs))

    return checked_call


def _constructor(function: Function, contract: Contract, cls: type) -> Function:
    def checked_call(self: object, /, *args: Any, **kwargs: Any) -> None:
        keeps_sizes = bool(parameters_of(cls)) and not is_record(cls)
        if keeps_sizes:
            store(self, cls, ())
        verdict = contract.enter((self, *args), kwargs)
        if keeps_sizes:
            store(self, cls, bindings_from(cls, verdict.known))
        result = function(self, *args, **kwargs)
        contract.leave(verdict, self if is_record(cls) else result)

    return checked_call


def _coroutine(function: Function, contract: Contract) -> Function:
    async def checked_call(*args: Any, **kwargs: Any) -> Any:
        return contract.leave(contract.enter(args, kwargs), await function(*args, **kwargs))

    return checked_call


def _generator(function: Function, contract: Contract) -> Function:
    def checked_call(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        verdict = contract.enter(args, kwargs)
        source = function(*args, **kwargs)
        resume, message = source.send, None
        try:
            while True:
                item = contract.leave(verdict, resume(message))
                try:
                    resume, message = source.send, (yield item)
                except BaseException as error:
                    resume, message = source.throw, error
        except StopIteration as stop:
            return stop.value
        finally:
            source.close()

    return checked_call


def _async_generator(function: Function, contract: Contract) -> Function:
    async def checked_call(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
        verdict = contract.enter(args, kwargs)
        source = function(*args, **kwargs)
        resume, message = source.asend, None
        try:
            while True:
                item = contract.leave(verdict, await resume(message))
                try:
                    resume, message = source.asend, (yield item)
                except BaseException as error:
                    resume, message = source.athrow, error
        except StopAsyncIteration:
            return
        finally:
            await source.aclose()

    return checked_call


_WRAPPERS = {
    "function": _function,
    "coroutine": _coroutine,
    "generator": _generator,
    "async generator": _async_generator,
}


def check_value(value: object, hint: Any, caller: FrameType) -> None:
    if isinstance(hint, type):
        pattern = _pattern_of_class(hint)
    else:
        scope = Scope(caller.f_globals, caller.f_locals)
        pattern = pattern_of(scope.resolved(hint), scope)
    if message := complaint(pattern, value, None, "the value"):
        raise violation(BeartypeCallHintViolation, f"check(): {message}", hint)


@functools.lru_cache(maxsize=1024)
def _pattern_of_class(cls: type) -> Pattern:
    return pattern_of(cls, Scope())
