"""einops, which is run like one of our own operators, since it computes shapes from any number-like sizes."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from functools import cache
from typing import Any

from typedtensor._rules.errors import ShapeError
from typedtensor._rules.shapes import show


@cache
def with_our_errors(name: str) -> Callable[..., Any]:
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
