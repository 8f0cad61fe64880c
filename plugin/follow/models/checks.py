"""The functions with which a program states a type."""

from __future__ import annotations

from typing import Any

from ..annotations.forms import has_shapes
from ..annotations.holding import hold, refined
from ..core.natives import models
from ..core.state import run


@models("torch.check typing.assert_type typing_extensions.assert_type")
def _check(value: Any, annotation: Any, /) -> Any:
    if not has_shapes(annotation):
        return value
    sizes = run.stack[-1].sizes if run.stack[-1].function else {}
    if not run.handlers:
        hold({"the value": (value, annotation)}, sizes, "tensor-shape")
    return refined(value, annotation, sizes)


models("builtins.reveal_type typing.reveal_type typing_extensions.reveal_type")(lambda value, /: value)
