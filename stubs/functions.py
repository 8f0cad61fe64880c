"""Writes the stub of one function, method or property."""

from __future__ import annotations

import builtins
import inspect
from collections.abc import Callable
from typing import Any

from typedtensor._core.tensor.base import Tensor

from .annotations import Module
from .declarations import annotations_of, entry_of, function_of
from .inference.forms import forms_of, returns_subject
from .layout import docstring, unless_plugin
from .overloads import Text, narrowed, plain_default, signature_line
from .tags import result_class


def general_signature(
    module: Module, function: Callable[..., Any], receiver: str | None
) -> inspect.Signature:
    hints = annotations_of(function)
    parameters = [
        each.replace(
            annotation=Text(module.parameter(hints.get(each.name, Any))), default=plain_default(each.default)
        )
        for each in inspect.signature(function).parameters.values()
    ]
    if receiver:
        parameters[0] = parameters[0].replace(name=receiver, annotation=inspect.Parameter.empty)
    is_own_class = receiver and (function.__name__ == "__new__" or returns_subject(function))
    returns = module.refer("typing", "Self") if is_own_class else module.result(hints.get("return", Any))
    return inspect.Signature(parameters, return_annotation=Text(returns))


def definition(
    module: Module,
    name: str,
    function: Callable[..., Any],
    receiver: str | None = None,
    doc: str | None = None,
    *,
    overloaded: bool = True,
) -> list[str]:
    general = general_signature(module, function, receiver)
    body = docstring(doc or function.__doc__)
    forms = forms_of(function) if overloaded else []
    narrower = [each for form in forms for each in narrowed(module, function, general, form)]
    if not narrower:
        return [signature_line(name, general), *body]
    last = general
    if forms[-1].result.kind is Tensor and _same_arguments(narrower[-1], general):
        # mypy matches no unknown tensor to the protocols, which leaves those what holds for every tensor.
        last = general.replace(return_annotation=Text(result_class(module, forms[-1].result.rule)))
    if last == narrower[-1]:
        last = general
    overload = f"@{module.refer('typing', 'overload')}"
    lines = [line for each in (*narrower, last) for line in (overload, f"{signature_line(name, each)} ...")]
    return unless_plugin(module, lines, [signature_line(name, general), *body])


def _same_arguments(first: inspect.Signature, second: inspect.Signature) -> bool:
    return list(first.parameters.values())[1:] == list(second.parameters.values())[1:]


def member(module: Module, name: str, value: Any) -> list[str]:
    """Something declared on `Tensor`."""
    function = function_of(value)
    if not callable(function):
        return [f"{name}: {module.refer('typing', 'ClassVar')}[{module.result(type(value))}]"]
    doc = function.__doc__ or _protocol_doc(name)
    entry = entry_of(function)
    if doc and entry is not None and entry.infix:
        # The named method has the rest.
        doc = doc.partition("\n\n")[0]
    if isinstance(value, property):
        lines = ["@property", *definition(module, name, function, "self", doc, overloaded=False)]
        if value.fset is not None:
            setter = signature_line(name, general_signature(module, value.fset, "self"))
            lines += [f"@{name}.setter", f"{setter} ..."]
        return lines
    if name == "__new__":
        return definition(module, name, function, "cls", doc)
    if isinstance(value, classmethod):
        return ["@classmethod", *definition(module, name, function, "cls", doc)]
    if isinstance(value, staticmethod):
        return ["@staticmethod", *definition(module, name, function, None, doc)]
    return definition(module, name, function, "self", doc)


def _protocol_doc(name: str) -> str | None:
    word = name.strip("_")
    if hasattr(builtins, word) and name != word:
        return f"`{word}(self)`."
    return f"The `{name}` protocol." if name.startswith("__") else None
