"""Sends each node to the function for its kind."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from typedtensor._core.tensor.base import Tensor
from typedtensor._core.tensor.spec import Size
from typedtensor._rules.unknown import Unknown

from ..core.findings import note_value
from ..core.state import MAX_DEPTH, Exhausted, Frame, Scope, run
from ..core.values import ATOMS, OPAQUE, Many, OneOf, Opaque, Vague, current
from .effects import forget_effects

Handler = TypeVar("Handler", bound=Callable[..., Any])

_UNKNOWN = (Opaque, OneOf, Vague, Many)
HANDLERS: dict[type, Callable[[Frame, Any], Any]] = {}


def handles(*names: str) -> Callable[[Handler], Handler]:
    """A name that this version of Python lacks is left out."""

    def register(function: Handler) -> Handler:
        HANDLERS.update({getattr(ast, name): function for name in names if hasattr(ast, name)})
        return function

    return register


@handles("AsyncFor", "AsyncWith", "Await", "TemplateStr", "Interpolation", "FormattedValue", "Starred")
def unfollowed(frame: Frame, node: ast.AST) -> Any:
    """Also for any kind of node that a later Python adds."""
    forget_effects(frame.scope, node, everything=True)
    return OPAQUE


_OTHERWISE: Callable[[Frame, Any], Any] = unfollowed


def evaluate(frame: Frame, node: ast.AST) -> Any:
    run.steps += 1
    value = HANDLERS.get(type(node), _OTHERWISE)(frame, node)
    if type(value) in ATOMS:
        return value
    if run.replaced:
        value = current(value)
    if isinstance(value, Opaque):
        if value.is_imported:
            return value
        run.unknowns += type(value) in _UNKNOWN
    elif type(value) is Unknown:
        run.unknowns += 1
    run.glances += isinstance(value, (Tensor, Size, Opaque)) and not isinstance(value, Many)
    if frame.source is run.project.main:
        note_value(frame, node, value)
    return value


def execute(frame: Frame, body: Sequence[ast.stmt]) -> None:
    for statement in body:
        run.spend(1)
        frame.node = statement
        HANDLERS.get(type(statement), _OTHERWISE)(frame, statement)


@contextmanager
def entered(frame: Frame) -> Iterator[Frame]:
    stack = run.stack
    if len(stack) > 2 * MAX_DEPTH:
        raise Exhausted
    stack.append(frame)
    try:
        yield frame
    finally:
        stack.pop()


def inner_frame(frame: Frame, kind: str, name: str) -> Frame:
    """For a comprehension, a class's body or type parameters."""
    inner = Frame(frame.source, Scope(kind, frame.scope, run.journal.born({})), name, frame.node)
    inner.function, inner.owner, inner.receiver, inner.sizes = (
        frame.function,
        frame.owner,
        frame.receiver,
        frame.sizes,
    )
    return inner
