"""A signature, compiled on its first call, and the verdicts on the shapes that it has been called with."""

from __future__ import annotations

import inspect
import sys
from collections import abc
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property
from types import CodeType
from typing import Any, NamedTuple, get_args, get_origin

from beartype.roar import BeartypeCallHintParamViolation as ParamViolation
from beartype.roar import BeartypeCallHintReturnViolation as ReturnViolation
from beartype.roar import BeartypeCallHintViolation

from .._rules.solver import Conflict, Fact, solve
from .annotations import (
    collection_pattern,
    field_annotations,
    is_record,
    pattern_of,
    record_pattern,
    tuple_pattern,
)
from .functions import body_of, calls_check, kind_of
from .instances import Receiver, own_sizes
from .patterns import ANYTHING, Mismatch, OfClass, Pattern, facts_of
from .scopes import Scope, annotation_texts, names_in, parameters_of
from .sizes import unpacked
from .verdicts import MAX_FACTS, MAX_VERDICTS, Verdict, is_small

_EMPTY = inspect.Parameter.empty
_BY_KEYWORD = sys.maxsize


class Parameter(NamedTuple):
    where: str
    pattern: Pattern
    position: int = _BY_KEYWORD
    keyword: str = ""
    default: Any = _EMPTY


class Outcome(NamedTuple):
    """A value that is held to the sizes which the arguments have bound."""

    where: str
    pattern: Pattern = ANYTHING


class Contract:
    """`owner` is the checked class of a method that takes `self`, or of a record's generated constructor."""

    def __init__(self, function: Callable[..., Any], scope: Scope, owner: type | None) -> None:
        self.function, self.scope, self.owner = function, scope, owner
        self.parameters: list[Parameter] = []
        self.result = Outcome("the return value")
        self.yielded, self.sent = Outcome("a yielded value"), Outcome("a sent value")
        # The parameters again, as the plain tuples that the loop in `enter` unpacks fastest.
        self._steps: list[tuple[Callable[[Any], Any], int, str, Any]] | None = None
        # Where `*args` starts and which keywords `**kwargs` leaves, if either is annotated.
        self.variadic: tuple[int, frozenset[str]] | None = None
        self._verdicts: dict[tuple[Any, ...], Verdict] = {}
        # The verdicts again, by the fingerprints of the arguments.
        self.shortcuts: dict[Any, Verdict] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        """cloudpickle sends a function of `__main__` by value. Only the names it needs go with it."""
        wanted = names_in(annotation_texts(self.function, self.owner))
        module = {name: value for name, value in self.scope.module.items() if name in wanted}
        return Contract, (self.function, replace(self.scope, module=module), self.owner)

    @cached_property
    def body(self) -> list[CodeType]:
        """The function's code, and that of the comprehensions and functions inside it."""
        return body_of(self.function)

    def enter(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Verdict:
        steps = self._steps
        if steps is None:
            steps = self._compile()
        if self.variadic is not None:
            start, named = self.variadic
            extra = {name: value for name, value in kwargs.items() if name not in named}
            kwargs = {**kwargs, "*": args[start:], "**": extra}
        count = len(args)
        key: tuple[Any, ...] = ()
        for observe, position, keyword, default in steps:
            value = args[position] if position < count else kwargs.get(keyword, default)
            try:
                key += (observe(value),)
            except Mismatch as mismatch:
                # A default binds sizes if it fits, and Python itself reports a missing argument.
                if value is not default:
                    where = self.parameters[len(key)].where
                    raise self._refusal(ParamViolation, mismatch, where, self._facts(key)) from None
                key += (None,)
        return self._verdicts.get(key) or self._judge(key)

    def leave(self, verdict: Verdict, value: Any) -> Any:
        return value if value is NotImplemented else self.hold(verdict, self.result, value)

    def learn(self, fingerprint: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Verdict:
        verdict = self.enter(args, kwargs)
        if len(self.shortcuts) >= MAX_VERDICTS:
            self.shortcuts.clear()
        if fingerprint is not None and len(verdict.facts) <= MAX_FACTS:
            self.shortcuts[fingerprint] = verdict
        return verdict

    def learn_result(self, verdict: Verdict, fingerprint: Any, value: Any) -> Any:
        self.leave(verdict, value)
        if fingerprint is not None and len(verdict.results) < MAX_VERDICTS and is_small(fingerprint):
            verdict.results.add(fingerprint)
        return value

    def receive(self, verdict: Verdict, message: Any) -> None:
        # `next` sends None.
        if message is not None:
            self.hold(verdict, self.sent, message, ParamViolation)

    def hold(self, verdict: Verdict, outcome: Outcome, value: Any, kind: Any = ReturnViolation) -> Any:
        where, pattern = outcome
        try:
            verdict.require(pattern, value, where)
        except Conflict as conflict:
            raise self._violation(kind, conflict) from None
        return value

    def _facts(self, key: tuple[Any, ...]) -> Iterable[Fact]:
        for parameter, seen in zip(self.parameters, key):
            yield from facts_of(parameter.pattern, seen, parameter.where)

    def _judge(self, key: tuple[Any, ...]) -> Verdict:
        try:
            verdict = Verdict(list(self._facts(key)))
        except Conflict as conflict:
            raise self._violation(ParamViolation, conflict) from None
        if len(self._verdicts) >= MAX_VERDICTS:
            self._verdicts.clear()
        if len(verdict.facts) <= MAX_FACTS:
            self._verdicts[key] = verdict
        return verdict

    def _refusal(self, kind: Any, mismatch: Mismatch, where: str, earlier: Iterable[Fact]) -> Exception:
        try:
            conflict = Conflict(mismatch.place(where), mismatch.reason, solve(earlier))
        except Conflict as first:
            conflict = first
        return self._violation(kind, conflict)

    def _violation(self, kind: type[BeartypeCallHintViolation], conflict: Conflict) -> Exception:
        return violation(kind, f"{self.function.__qualname__}(): {conflict}", self.function)

    def _compile(self) -> list[tuple[Callable[[Any], Any], int, str, Any]]:
        try:
            signature = inspect.signature(self.function)
            parameters = self._read_parameters(list(signature.parameters.values()))
            self._read_result(signature.return_annotation)
        except NameError as error:
            raise NameError(
                f"{self.function.__qualname__}(): an annotation cannot be checked: {error}"
            ) from None
        held: list[Parameter | Outcome] = [*parameters, self.result, self.yielded, self.sent]
        if any(each.pattern.is_ours for each in held) or calls_check(self.function):
            parameters.insert(
                0, Parameter("self", self._read_self(), 0, next(iter(signature.parameters), ""))
            )
        self.parameters = [each for each in parameters if each.pattern is not ANYTHING]
        self._steps = [(each.pattern.observe, *each[2:]) for each in self.parameters]
        return self._steps

    def _read_parameters(self, declared: list[inspect.Parameter]) -> list[Parameter]:
        fields = field_annotations(self.owner, self.scope) if self.owner and self._fills_fields() else {}
        named = frozenset(each.name for each in declared if each.kind in _NAMED)
        positional = sum(each.kind < each.VAR_POSITIONAL for each in declared)
        parameters = []
        for position, each in enumerate(declared):
            annotation, scope = fields.get(each.name, (each.annotation, self.scope))
            if annotation is _EMPTY:
                continue
            annotation, where = scope.resolved(annotation), f"parameter {each.name}"
            if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
                self.variadic = positional, named
                stars = "*" if each.kind is each.VAR_POSITIONAL else "**"
                parameters.append(
                    Parameter(where, _variadic_pattern(stars, annotation, scope), keyword=stars)
                )
            else:
                place = position if position < positional else _BY_KEYWORD
                keyword = each.name if each.name in named else ""
                parameters.append(
                    Parameter(where, pattern_of(annotation, scope), place, keyword, each.default)
                )
        return parameters

    def _fills_fields(self) -> bool:
        """Whether the function is the constructor generated for a dataclass or a named tuple."""
        if self.owner is None or not is_record(self.owner):
            return False
        options = getattr(self.owner, "__dataclass_params__", None)
        return self.function.__name__ == (
            "__new__" if options is None else "__init__" if options.init else ""
        )

    def _read_self(self) -> Pattern:
        if self.owner is None or not parameters_of(self.owner) or self.function.__name__ == "__new__":
            return ANYTHING
        if not is_record(self.owner):
            return Receiver(self.owner, own_sizes(self.owner))
        return ANYTHING if self.function.__name__ == "__init__" else self._fields_pattern(self.owner)

    def _fields_pattern(self, record: type) -> Pattern:
        return record_pattern(record, replace(self.scope, inside=(record,))) or ANYTHING

    def _read_result(self, annotation: Any) -> None:
        function, inner = self.function, inspect.unwrap(self.function)
        if self.owner and is_record(self.owner) and function.__name__ == "__init__":
            # The result is the instance, with what default factories and `__post_init__` gave it.
            self.result = Outcome("self", self._fields_pattern(self.owner))
        elif annotation is _EMPTY or kind_of(function) != kind_of(inner):
            # A decorator such as `contextmanager` returns something other than the annotation says.
            return
        elif kind_of(function).endswith("generator"):
            stream, scope = self.scope.expanded(self.scope.resolved(annotation))
            given = get_args(stream) if get_origin(stream) in _STREAMS else ()
            patterns = [*(pattern_of(each, scope) for each in given), ANYTHING, ANYTHING, ANYTHING]
            self.yielded, self.sent, self.result = (
                each._replace(pattern=pattern)
                for each, pattern in zip((self.yielded, self.sent, self.result), patterns)
            )
        else:
            self.result = self.result._replace(
                pattern=pattern_of(self.scope.resolved(annotation), self.scope)
            )


_NAMED = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)
_STREAMS = (
    abc.Iterable,
    abc.Iterator,
    abc.Generator,
    abc.AsyncIterable,
    abc.AsyncIterator,
    abc.AsyncGenerator,
)


def _variadic_pattern(stars: str, annotation: Any, scope: Scope) -> Pattern:
    starred = unpacked(annotation)
    if starred is not None:
        return (
            pattern_of(starred, scope) if stars == "**" else tuple_pattern((annotation,), scope) or ANYTHING
        )
    item = pattern_of(annotation, scope)
    if item is ANYTHING:
        return item
    return (
        collection_pattern(tuple, [item]) if stars == "*" else collection_pattern(dict, [OfClass(str), item])
    )


def violation(kind: type[BeartypeCallHintViolation], message: str, culprit: object) -> Exception:
    error = kind(message, (culprit,))
    # beartype would capitalise a function's name.
    error.args = (message, *error.args[1:])
    # beartype pickles only the instance's dict, and a violation in a worker would arrive with no message.
    vars(error)["args"] = (message,)
    return error
