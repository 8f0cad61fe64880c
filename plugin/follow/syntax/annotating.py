"""Evaluates annotations, which is put off until one is needed."""

from __future__ import annotations

import ast
import contextlib
from typing import Any

from ..annotations.forms import Form, declare, form
from ..core.exits import Exit
from ..core.notes import Notes
from ..core.state import Frame, run
from ..core.values import OPAQUE
from .dispatch import entered, evaluate, handles, inner_frame
from .scopes import write_name

_MAX_QUOTED = 2000


def annotation_value(frame: Frame, node: ast.expr | None) -> Any:
    if node is None:
        return OPAQUE
    outer = frame.node
    with run.using(notes=Notes(), handlers=[]), contextlib.suppress(Exit):
        try:
            return _unquoted(frame, evaluate(frame, node), 0)
        finally:
            frame.node = outer
    return OPAQUE


def _unquoted(frame: Frame, value: Any, depth: int) -> Any:
    if isinstance(value, Form) and value.origin not in ("Literal", "Annotated") and value.arguments:
        return form(value.origin, tuple(_unquoted(frame, each, depth) for each in value.arguments))
    if type(value) is not str:
        return value
    try:
        tree = ast.parse(f"({value}\n)", mode="eval").body if len(value) < _MAX_QUOTED and depth < 3 else None
    except (SyntaxError, ValueError, MemoryError):
        tree = None
    return OPAQUE if tree is None else _unquoted(frame, evaluate(frame, tree), depth + 1)


def with_type_parameters(frame: Frame, node: ast.AST) -> Frame:
    """A frame that has the variables of `def f[T]`, `class C[T]` or `type A[T]`."""
    parameters = getattr(node, "type_params", ())
    if not parameters:
        return frame
    inner = inner_frame(frame, "parameters", frame.name)
    with entered(inner):
        for each in parameters:
            bound = getattr(each, "bound", None)
            write_name(inner.scope, each.name, declare(each, bound and annotation_value(inner, bound)))
    return inner


@handles("TypeAlias")
def _alias(frame: Frame, node: Any) -> None:
    inner = with_type_parameters(frame, node)
    with entered(inner):
        value = annotation_value(inner, node.value)
    if inner is not frame and isinstance(value, Form):
        value = Form(**vars(value) | {"order": tuple(inner.scope.names.values())})
    write_name(frame.scope, node.name.id, value)
