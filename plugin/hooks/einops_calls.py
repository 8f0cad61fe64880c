"""einops, which is run like one of our own operators, since it computes shapes from any number-like sizes."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from functools import cache
from typing import Any

from mypy.plugin import FunctionContext
from mypy.types import Type

from typedtensor._rules.errors import ShapeError
from typedtensor._rules.shapes import show

from ..abstract.values import Items, Many, TensorValue, any_item
from ..translate.reading import read
from ..translate.signatures import blurred
from ..translate.writing import write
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


def call(fullname: str, hook: FunctionContext) -> Type:
    arguments = arguments_of(hook)
    first = read(arguments[0].type) if arguments else None
    if not isinstance(any_item(first) if isinstance(first, (Items, Many)) else first, TensorValue):
        return hook.default_return_type
    outcome = run(Site.of(hook), _with_our_errors(fullname.rpartition(".")[2]), arguments)
    # einops declares that the result has the type of the input, which is untrue of its shape.
    return write(outcome.value) or blurred(hook.default_return_type)
