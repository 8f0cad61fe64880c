"""`contextlib.contextmanager`."""

from __future__ import annotations

import ast
from typing import Any

from ..core.forgetting import forget
from ..core.natives import Native, method, models
from ..core.values import OPAQUE, Opaque, Rest, Stream, unknown_bool
from ..objects.calls import call
from ..objects.iteration import items
from ..syntax.functions import Function


class Manager(Opaque):
    source: Stream


@models("contextlib.contextmanager")
def _context_manager(function: Any) -> Any:
    if not isinstance(function, Function):
        raise TypeError
    # Such a generator is not followed a piece at a time.
    is_whole = any(isinstance(each, (ast.ExceptHandler, ast.With)) for each in ast.walk(function.node))
    may_swallow = any(isinstance(each, ast.ExceptHandler) for each in ast.walk(function.node))

    def make(*arguments: Any, **keywords: Any) -> Manager:
        if is_whole:
            function.abandon(arguments[0] if arguments and function.is_method else None)
            forget(*arguments[function.is_method :], *keywords.values())
        return Manager(
            source=OPAQUE if is_whole else call(function, arguments, keywords), may_swallow=may_swallow
        )

    made = Native(make, function.name)
    made.binds = True
    return made


@method(Manager, "__enter__")
def _enter(manager: Manager) -> Any:
    found = next(items(manager.source), OPAQUE)
    return OPAQUE if type(found) is Rest else found


@method(Manager, "__exit__")
def _exit(manager: Manager, *exception: Any) -> Any:
    _enter(manager)
    return unknown_bool()
