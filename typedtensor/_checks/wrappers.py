"""The functions that stand in for checked ones, and the way from a body back to its call."""

from __future__ import annotations

import functools
import inspect
from collections.abc import AsyncGenerator, Callable, Generator
from types import FrameType
from typing import Any, TypeAlias

from beartype.roar import BeartypeCallHintViolation

from . import libraries
from .annotations import is_record
from .contracts import Contract
from .functions import kind_of
from .instances import bindings_from, store
from .scopes import parameters_of
from .shortcuts import specialise
from .verdicts import Verdict

Function: TypeAlias = Callable[..., Any]

# Each wrapper keeps its verdict in a local of this name, where `verdict_around` finds it. Calls pay nothing.
_VERDICT = "typedtensor_verdict"
_NO_CALL = Verdict([])


def wrapper_for(contract: Contract, constructs: type | None, *, is_decorated: bool) -> Function:
    function, kind = contract.function, kind_of(contract.function)
    if constructs is not None:
        wrapper = _constructor(function, contract, constructs)
    else:
        wrapper = _WRAPPERS[kind](function, contract)
    if is_decorated and kind.endswith("generator"):
        wrapper = _eager(wrapper, contract)
    elif hasattr(function, "__wrapped__") and kind == "function":
        wrapper = _doubtful(wrapper, contract)
    # `torch.compile` allows each code object a few compilations, and profilers go by its name.
    wrapper.__code__ = wrapper.__code__.replace(co_name=function.__name__)
    functools.update_wrapper(wrapper, function)
    vars(wrapper)["_contract"] = contract
    return wrapper


def unchecked(function: Any) -> Any:
    """What a wrapper of ours stands in for. Anything else is returned as it is."""
    attributes = getattr(function, "__dict__", {})
    contract = attributes.get("_contract")
    # `functools.wraps` copies the attribute to other wrappers.
    is_ours = isinstance(contract, Contract) and contract.function is attributes.get("__wrapped__")
    return attributes["__wrapped__"] if is_ours else function


def verdict_around(frame: FrameType) -> Verdict:
    """The verdict on the checked call whose body `frame` runs. A function that it calls has its own sizes."""
    outer = frame.f_back
    while outer is not None:
        if _VERDICT in outer.f_code.co_varnames:
            names = outer.f_locals
            if _VERDICT in names and frame.f_code in names["contract"].body:
                verdict: Verdict = names[_VERDICT]
                return verdict
        outer = outer.f_back
    return _NO_CALL


def _function(function: Function, contract: Contract) -> Function:
    def checked_call(*args: Any, **kwargs: Any) -> Any:
        if libraries.is_tracing():
            return function(*args, **kwargs)
        typedtensor_verdict = contract.enter(args, kwargs)
        if wrapper := vars(contract).pop("wrapper", None):
            specialise(wrapper, contract)
        return contract.leave(typedtensor_verdict, function(*args, **kwargs))

    # Until the first call has resolved the annotations.
    vars(contract)["wrapper"] = checked_call
    return checked_call


def _constructor(function: Function, contract: Contract, cls: type) -> Function:
    def checked_call(self: object, /, *args: Any, **kwargs: Any) -> None:
        if libraries.is_tracing():
            function(self, *args, **kwargs)
            return
        keeps_sizes = bool(parameters_of(cls)) and not is_record(cls)
        if keeps_sizes:
            store(self, cls, ())
        typedtensor_verdict = contract.enter((self, *args), kwargs)
        if keeps_sizes:
            store(self, cls, bindings_from(cls, typedtensor_verdict.known))
        result = function(self, *args, **kwargs)
        contract.leave(typedtensor_verdict, self if is_record(cls) else result)

    return checked_call


def _coroutine(function: Function, contract: Contract) -> Function:
    async def checked_call(*args: Any, **kwargs: Any) -> Any:
        typedtensor_verdict = contract.enter(args, kwargs)
        return contract.leave(typedtensor_verdict, await function(*args, **kwargs))

    return checked_call


def _generator(function: Function, contract: Contract) -> Function:
    def checked_call(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        if libraries.is_tracing():
            return (yield from function(*args, **kwargs))
        typedtensor_verdict = contract.enter(args, kwargs)
        source = function(*args, **kwargs)
        resume, message = source.send, None
        try:
            while True:
                item = contract.hold(typedtensor_verdict, contract.yielded, resume(message))
                try:
                    resume, message = source.send, (yield item)
                except GeneratorExit:
                    raise
                except BaseException as error:
                    resume, message = source.throw, error
                else:
                    contract.receive(typedtensor_verdict, message)
        except StopIteration as stop:
            result = stop.value
        finally:
            source.close()
        return contract.leave(typedtensor_verdict, result)

    return checked_call


def _async_generator(function: Function, contract: Contract) -> Function:
    async def checked_call(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
        typedtensor_verdict = contract.enter(args, kwargs)
        source = function(*args, **kwargs)
        resume, message = source.asend, None
        try:
            while True:
                item = contract.hold(typedtensor_verdict, contract.yielded, await resume(message))
                try:
                    resume, message = source.asend, (yield item)
                except BaseException as error:
                    resume, message = source.athrow, error
                else:
                    contract.receive(typedtensor_verdict, message)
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


def _eager(wrapper: Function, contract: Contract) -> Function:
    """Checks a generator's arguments at the call. Its decorator has already seen that it is a generator."""

    def checked_call(*args: Any, **kwargs: Any) -> Any:
        if not libraries.is_tracing():
            contract.enter(args, kwargs)
        return wrapper(*args, **kwargs)

    return checked_call


def _doubtful(wrapper: Function, contract: Contract) -> Function:
    """Outside a decorator, a call that does not suit the signature is one that the decorator changes."""

    def checked_call(*args: Any, **kwargs: Any) -> Any:
        if not libraries.is_tracing():
            try:
                contract.enter(args, kwargs)
            except BeartypeCallHintViolation:
                if _binds(contract.function, args, kwargs):
                    raise
            else:
                return wrapper(*args, **kwargs)
        return contract.function(*args, **kwargs)

    return checked_call


def _binds(function: Function, args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
    try:
        inspect.signature(function).bind(*args, **kwargs)
    except TypeError:
        return False
    return True
