"""A value of the wrong kind altogether, such as a tensor that is called."""

from __future__ import annotations

from typing import Any

from typedtensor._core.tensor.base import Tensor
from typedtensor._core.tensor.spec import Size
from typedtensor.nn import Module

from ..core.findings import fail, holds_tensor
from ..core.state import run
from ..core.values import NUMBERS, OPAQUE, Opaque, is_followed
from .lookup import Foreign

_PLAIN = (*NUMBERS, type(None), str, tuple, list, dict, Size)


def is_plain(value: Any) -> bool:
    """Whether every special method that it has when the program runs is known."""
    if isinstance(value, (Opaque, Foreign)):
        return False
    if isinstance(value, type):
        return issubclass(value, Module) and not issubclass(value, Foreign)
    return type(value) in _PLAIN or isinstance(value, (Tensor, Module, tuple)) or is_followed(type(value))


def kind_name(value: Any) -> str:
    if isinstance(value, type):
        return f"type[{value.__name__}]"
    return "None" if value is None else "Tensor" if isinstance(value, Tensor) else type(value).__name__


def misused(code: str, template: str, *values: Any) -> Any:
    """`template` has a place for the kind of each value. Only the script's values are sure to be wrong."""
    if not all(map(is_plain, values)):
        return OPAQUE
    # What a layer or an operator gives beside its main result is often forgotten, as in `x.max(1) * 2`.
    is_sure = run.is_certain or (
        any(isinstance(each, tuple) and holds_tensor(each) for each in values)
        and all(each is not None for each in values)
    )
    if not (is_sure or run.handlers):
        # A default such as None may be one that this path never has.
        return fail(TypeError()) if run.forks else OPAQUE
    return fail(TypeError(), code * is_sure, template.format(*(f'"{kind_name(each)}"' for each in values)))
