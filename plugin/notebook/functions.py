"""A live function, which is followed from its source when it is first called."""

from __future__ import annotations

import ast
import contextlib
from collections.abc import Mapping, Sequence
from types import FunctionType
from typing import Any, Protocol

from ..follow.core.findings import lose
from ..follow.core.forgetting import forget
from ..follow.core.state import Frame, Scope, Source, run
from ..follow.core.values import Routine, is_followed
from ..follow.syntax.classes import ClassInfo, info_of
from ..follow.syntax.dispatch import entered
from ..follow.syntax.functions import Function
from .reading import definition_of


class Twins(Protocol):
    def of(self, value: object) -> Any: ...
    def scope_for(self, live: dict[str, Any], node: ast.AST) -> Scope: ...


def closure_of(function: FunctionType) -> dict[str, Any]:
    found = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or ()):
        # The variable may have no value yet.
        with contextlib.suppress(ValueError):
            found[name] = cell.cell_contents
    return found


class LiveFunction(Routine):
    binds = True

    def __init__(self, live: FunctionType, twins: Twins, owner: ClassInfo | None = None) -> None:
        self.live, self.twins, self.owner, self.name = live, twins, owner, live.__code__.co_name
        self.function: Function | None = None

    def _followed(self) -> Function | None:
        if self.function is None and (found := definition_of(self.live)):
            self.function = self._built(*found)
        if self.function is not None:
            # Going back to an earlier state may have undone the names that it was given last time.
            self.twins.scope_for(self.live.__globals__, self.function.node)
        return self.function

    def _built(self, tree: ast.Module, node: Any) -> Function:
        source, live = Source(self.live.__code__.co_filename, tree), self.live
        outer = {name: self.twins.of(value) for name, value in closure_of(live).items()}
        scope = Scope("function", self.twins.scope_for(live.__globals__, node), outer)
        # Only this tells the class of a method under a decorator, which `super()` needs.
        cls = outer.get("__class__")
        owner = info_of(cls) if isinstance(cls, type) and is_followed(cls) else self.owner
        frame = Frame(source, Scope("class", scope, {}) if owner else scope, self.name, node)
        frame.owner = owner
        with entered(frame), run.using(muted=True):
            function = Function(frame, node)
        defaults = dict(zip(function.positional[::-1], (live.__defaults__ or ())[::-1]))
        defaults |= live.__kwdefaults__ or {}
        function.defaults = {name: self.twins.of(value) for name, value in defaults.items()}
        return function

    def run(self, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
        if function := self._followed():
            return function.run(arguments, keywords)
        forget(*arguments, *keywords.values())
        return lose(f"the source of {self.name} is not at hand", *arguments)

    def abandon(self, receiver: Any = None) -> None:
        if function := self._followed():
            function.abandon(receiver)
