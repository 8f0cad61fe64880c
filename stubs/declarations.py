"""Reads what was declared behind a public function."""

from __future__ import annotations

import inspect
import sys
import types
import typing
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from typedtensor._core.dispatch.entry_points import EntryPoint
from typedtensor._core.tensor.base import Tensor
from typedtensor._core.tensor.formats import TensorLayout

# Names in the parameters that an operator's forms add to its declaration.
_ADDED = {"Sequence": Sequence, "Tensor": Tensor, "TensorLayout": TensorLayout}


def function_of(value: Any) -> Any:
    """The function inside a property, a class method or a static method. Anything else is left as it is."""
    return value.fget if isinstance(value, property) else getattr(value, "__func__", value)


def entry_of(function: object) -> EntryPoint | None:
    return getattr(function, "_entry_point", None)


def definition_of(function: Callable[..., Any]) -> Callable[..., Any]:
    entry = entry_of(function)
    found: Callable[..., Any] = inspect.unwrap(function) if entry is None else entry.operator.definition
    return found


def annotations_of(function: Callable[..., Any], *, widened: bool = True) -> dict[str, Any]:
    """`widened` adds what Python's binary operators take beyond their declaration."""
    signature = inspect.signature(function)
    written = {name: each.annotation for name, each in signature.parameters.items()}
    written["return"] = signature.return_annotation
    holder = types.SimpleNamespace(
        __annotations__={name: text for name, text in written.items() if text is not signature.empty}
    )
    hints = typing.get_type_hints(holder, _ADDED | vars(sys.modules[definition_of(function).__module__]))
    entry = entry_of(function)
    if widened and entry is not None and entry.infix:
        other = list(signature.parameters)[1]
        is_equality = entry.operator.symbol in ("==", "!=")
        hints[other] = Any if is_equality else hints[other] | np.ndarray[Any, Any] | np.generic
    return hints
