"""Writes the stub of one function, method or property."""

from __future__ import annotations

import inspect
import textwrap
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from typedtensor._core.formats import TensorLayout
from typedtensor._core.tensor import Tensor

from .annotations import Module, resolve

# Names in the parameters that an operator's forms add to its declaration.
_ADDED = {"Sequence": Sequence, "Tensor": Tensor, "TensorLayout": TensorLayout}


class _Text(str):
    __repr__ = str.__str__


def annotations_of(function: Callable[..., Any]) -> dict[str, Any]:
    signature = inspect.signature(function)
    written = {name: each.annotation for name, each in signature.parameters.items()}
    written["return"] = signature.return_annotation
    entry = getattr(function, "_entry_point", None)
    definition = inspect.unwrap(function) if entry is None else entry.operator.definition
    hints = resolve(
        {name: text for name, text in written.items() if text is not signature.empty},
        definition.__module__,
        _ADDED,
    )
    if entry is not None and entry.infix:
        other = list(signature.parameters)[1]
        hints[other] = (
            Any if entry.operator.symbol in ("==", "!=") else hints[other] | np.ndarray[Any, Any] | np.generic
        )
    return hints


def _default(value: Any) -> Any:
    if value is inspect.Parameter.empty:
        return value
    is_plain = value is None or (
        type(value) in (bool, int, float, str) and repr(value) not in ("inf", "-inf")
    )
    return value if is_plain else _Text("...")


def docstring(text: str | None) -> list[str]:
    return textwrap.indent(f'"""{inspect.cleandoc(text)}"""', "    ").splitlines() if text else ["    ..."]


def definition(
    module: Module,
    name: str,
    function: Callable[..., Any],
    *,
    receiver: str | None = None,
    returns: str | None = None,
) -> list[str]:
    hints = annotations_of(function)
    parameters = [
        each.replace(
            annotation=_Text(module.parameter(hints.get(each.name, Any))), default=_default(each.default)
        )
        for each in inspect.signature(function).parameters.values()
    ]
    if receiver:
        parameters[0] = parameters[0].replace(name=receiver, annotation=inspect.Parameter.empty)
    returns = returns or module.result(hints.get("return", Any))
    return [f"def {name}{inspect.Signature(parameters)} -> {returns}:", *docstring(function.__doc__)]


def member(module: Module, name: str, value: Any) -> list[str]:
    """Something declared on `Tensor`."""
    if isinstance(value, property):
        assert value.fget is not None
        lines = ["@property", *definition(module, name, value.fget, receiver="self")]
        if value.fset is not None:
            lines += [f"@{name}.setter", *definition(module, name, value.fset, receiver="self")]
        return lines
    function = getattr(value, "__func__", value)
    if name == "__new__":
        return definition(module, name, function, receiver="cls", returns=module.refer("typing", "Self"))
    if isinstance(value, classmethod):
        return ["@classmethod", *definition(module, name, function, receiver="cls")]
    if isinstance(value, staticmethod):
        return ["@staticmethod", *definition(module, name, function)]
    if not callable(value):
        return [f"{name}: {module.refer('typing', 'ClassVar')}[{module.result(type(value))}]"]
    # Python requires these to return the tensor itself, and a checker to see that.
    is_augmented = getattr(
        getattr(value, "_entry_point", None), "infix", False
    ) and value._entry_point.name.endswith("_")
    return definition(
        module, name, value, receiver="self", returns=module.refer("typing", "Self") if is_augmented else None
    )
