"""einops, which is run like one of our own operators, since it computes shapes from any number-like sizes."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from functools import cache
from typing import Any

from mypy.erasetype import erase_typevars
from mypy.plugin import FunctionContext, FunctionSigContext
from mypy.types import CallableType, Instance, Type, get_proper_type

from typedtensor._rules.errors import ShapeError
from typedtensor._rules.shapes import show

from ..abstract.values import Items, Many, TensorValue, any_item
from ..translate.writing import write, write_tensor
from .operators import run
from .sites import Site, arguments_of

FUNCTIONS = frozenset(f"einops.einops.{name}" for name in ("rearrange", "reduce", "repeat", "einsum"))


@cache
def _with_our_errors(name: str) -> Callable[..., Any]:
    einops = importlib.import_module("einops")

    def function(*arguments: Any, **options: Any) -> Any:
        try:
            return getattr(einops, name)(*arguments, **options)
        except einops.EinopsError as error:
            fault = ShapeError(str(error).rpartition("\n")[2].strip())
            shape = getattr(arguments[0], "shape", None) if arguments else None
            fault.context = name if shape is None else f"{name}: {show(shape)}"
            raise fault from None

    function.__name__ = name
    return function


def signature(hook: FunctionSigContext) -> CallableType:
    """einops declares that the result has the type of the input, which is untrue of its shape."""
    erased = get_proper_type(erase_typevars(hook.default_signature))
    assert isinstance(erased, CallableType)
    return erased.copy_modified(variables=[])


def call(fullname: str, hook: FunctionContext) -> Type:
    site, arguments = Site.of(hook), arguments_of(hook)
    if not arguments:
        return hook.default_return_type
    first = site.value(arguments[0])
    if isinstance(any_item(first) if isinstance(first, (Items, Many)) else first, TensorValue):
        outcome = run(site, _with_our_errors(fullname.rpartition(".")[2]), arguments)
        return write(outcome.value) or write_tensor(TensorValue())
    # Another library's array keeps its type, as einops declares.
    held = get_proper_type(arguments[0].type)
    return held.args[0] if isinstance(held, Instance) and held.type.fullname == "builtins.list" else held
