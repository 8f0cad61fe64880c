"""What a model's own annotations say."""

from __future__ import annotations

import contextlib
import inspect
from collections.abc import Callable
from types import FunctionType, MethodType
from typing import Any, get_args

from beartype.roar import BeartypeCallHintViolation

from .._checks.annotations import is_record
from .._checks.contracts import Contract
from .._checks.decorator import scope_of
from .._checks.functions import kind_of
from .._checks.hints import Hint
from .._checks.instances import Instance, own_sizes
from .._checks.scopes import Scope, parameters_of
from .._checks.sizes import symbol_for
from .._rules.solver import Conflict, Known, solve

EMPTY = inspect.Parameter.empty


class Signature:
    def __init__(self, function: Callable[..., Any]) -> None:
        self.instance = function.__self__ if isinstance(function, MethodType) else None
        self.classes = [each for each in type(self.instance).__mro__ if parameters_of(each)]
        self.parameters: list[inspect.Parameter] = []
        self.scope = Scope()
        self._contract: Contract | None = None
        self.inner = inner = inspect.unwrap(
            function.__func__ if isinstance(function, MethodType) else function
        )
        try:
            signature = inspect.signature(function)
        except (ValueError, NameError):
            return
        owner = next(
            (each for each in type(self.instance).__mro__ if getattr(inner, "__name__", "") in vars(each)),
            None,
        )
        if contract := getattr(function, "_contract", None):
            self.scope = contract.scope
        elif isinstance(inner, FunctionType):
            self.scope = scope_of(inner, owner, None)
        self.parameters = [
            each.replace(annotation=self._resolved(each.annotation)) for each in signature.parameters.values()
        ]
        annotations = [
            self._resolved(signature.return_annotation),
            *(each.annotation for each in self.parameters),
        ]
        # Annotations without sizes are often loose, so only those who write sizes are held to theirs.
        is_exact = any(self._has_sizes(each) for each in annotations)
        if is_exact and isinstance(inner, FunctionType) and kind_of(inner) == "function":
            self._contract = Contract(inner, self.scope, None if owner is None or is_record(owner) else owner)

    def _resolved(self, annotation: Any) -> Any:
        try:
            return annotation if annotation is EMPTY else self.scope.resolved(annotation)
        except (NameError, AttributeError, SyntaxError, TypeError):
            return EMPTY

    def _has_sizes(self, annotation: Any) -> bool:
        annotation, _ = self.scope.expanded(annotation)
        return isinstance(annotation, Hint) or any(map(self._has_sizes, get_args(annotation)))

    def own_variables(self) -> set[Any]:
        """The size variables that belong to the instance."""
        return {symbol_for(each) for cls in self.classes for each in parameters_of(cls)}

    def bound_sizes(self) -> Known:
        known: Known = {}
        for cls in self.classes:
            pattern = Instance(cls, own_sizes(cls))
            with contextlib.suppress(Conflict):
                known = solve(pattern.facts(pattern.observe(self.instance), "self")) | known
        return {name: value for name, value in known.items() if not isinstance(value, str)}

    def holder(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Callable[[Any], object]:
        """What holds the result of this call to its annotation, if the arguments fit theirs."""
        if (contract := self._contract) is not None:
            with contextlib.suppress(BeartypeCallHintViolation, NameError):
                verdict = contract.enter(args if self.instance is None else (self.instance, *args), kwargs)
                return lambda result: contract.leave(verdict, result)
        return id
