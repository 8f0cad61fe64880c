"""`inspect.signature`, with which decorators turn a constructor's arguments into a config."""

from __future__ import annotations

from typing import Any

from ..core.forgetting import forget
from ..core.natives import NAMES, method, models
from ..core.state import run
from ..core.values import Method
from ..objects.attributes import new_namespace
from ..objects.lookup import lookup
from ..syntax.functions import Function

NAMES["inspect.Parameter.empty"] = NAMES["inspect._empty"] = _EMPTY = type("empty", (), {})


@models("inspect.signature")
def _signature(target: Any) -> Any:
    is_bound = isinstance(target, (Method, type))
    function = lookup(target, "__init__") if isinstance(target, type) else target
    function = function.function if isinstance(function, Method) else function
    if not isinstance(function, Function) or function.is_wrapper or not function.source.is_users:
        raise TypeError
    given = function.node.args
    every = [*given.posonlyargs, *given.args, given.vararg, *given.kwonlyargs, given.kwarg]
    names = [each.arg for each in every if each is not None][is_bound:]
    parameters = {
        name: new_namespace({"name": name, "default": function.defaults.get(name, _EMPTY)}, is_complete=False)
        for name in names
    }
    return new_namespace({"parameters": run.journal.born(parameters)}, is_complete=False)


@models("inspect.getfullargspec")
def _specification(function: Any) -> Any:
    if not isinstance(function, Function) or not function.source.is_users:
        raise TypeError
    given, defaults = function.node.args, function.defaults
    named = [each.arg for each in given.kwonlyargs]
    fields = {
        "args": run.journal.born(list(function.positional)),
        "varargs": given.vararg and given.vararg.arg,
        "varkw": given.kwarg and given.kwarg.arg,
        "defaults": tuple(defaults[name] for name in function.positional if name in defaults) or None,
        "kwonlyargs": run.journal.born(named),
        "kwonlydefaults": run.journal.born({name: defaults[name] for name in named if name in defaults})
        or None,
    }
    return new_namespace(fields, is_complete=False)


@method(Function, "__setattr__")
def _set(function: Function, name: str, value: Any) -> None:
    if name == "__wrapped__":
        function.is_wrapper = True
    elif name in ("__defaults__", "__kwdefaults__"):
        function.defaults = dict.fromkeys(function.parameters, forget(value))
    else:
        forget(value)
