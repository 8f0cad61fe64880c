"""What a function's code says of it."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator
from types import CodeType
from typing import Any


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)


def body_of(function: Callable[..., Any]) -> list[CodeType]:
    code = getattr(inspect.unwrap(function), "__code__", None)
    return [] if code is None else list(_codes(code))


def calls_check(function: Callable[..., Any]) -> bool:
    """Whether the body may want the sizes of its instance, although the signature does not."""
    return any("check" in (*code.co_names, *code.co_freevars) for code in body_of(function))


def kind_of(function: Callable[..., Any]) -> str:
    if inspect.iscoroutinefunction(function):
        return "coroutine"
    if inspect.isasyncgenfunction(function):
        return "async generator"
    return "generator" if inspect.isgeneratorfunction(function) else "function"
