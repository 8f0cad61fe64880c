"""What a condition such as `x.size(1) == 1` shows about sizes.

mypy cannot treat two type variables as equal in part of a function. So where a condition pins a size
down, that size is forgotten, and code that relies on the condition raises no false alarm.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple, TypeAlias

from mypy import nodes
from mypy.checker import TypeChecker
from mypy.nodes import Context, Expression

from typedtensor._rules.symbolic import Symbol, is_symbolic, symbols_in, terms_of

from ..abstract.values import OPAQUE, Constant, Items, Value, as_size
from .branches import Test, settled_by, tests_in
from .expressions import calculate, value_of
from .reading import Forgotten, read
from .scopes import class_facts, name_of, only_value
from .symbols import ByIdentity

Evaluate: TypeAlias = Callable[[Expression], Value]

# How far flags that are defined by other flags are followed.
MAX_FLAGS = 3

_NEGATIONS = {"==": "!=", "<": ">=", ">": "<=", "in": "not in"}
_NEGATIONS |= {second: first for first, second in _NEGATIONS.items()}


class Relation(NamedTuple):
    left: int
    operator: str
    right: int


Shown: TypeAlias = dict[bool, set[Relation]]


def _from_arguments(expression: Expression) -> Value:
    """A size in the constructor, whose inferred types may be gone by the time that a method is checked."""
    match expression:
        case nodes.IntExpr():
            return Constant(expression.value)
        case nodes.NameExpr(node=nodes.Var(is_argument=True, type=held)) if held is not None:
            return read(held)
        case nodes.OpExpr():
            sides = map(_from_arguments, (expression.left, expression.right))
            return calculate(expression.op, *sides) or OPAQUE
    return OPAQUE


def _paired(left: object, operator: str, right: object) -> Iterator[Relation]:
    if operator == "in" and isinstance(right, Items):
        for item in right.items:
            yield from _paired(left, "==", item)
    elif operator == "==" and isinstance(left, Items) and isinstance(right, Items):
        if len(left.items) == len(right.items):
            for first, second in zip(left.items, right.items):
                yield from _paired(first, operator, second)
    elif (one := as_size(left)) is not None and (other := as_size(right)) is not None:
        yield Relation(one, operator, other)


def _remainders(sides: Iterable[Expression], evaluate: Evaluate) -> Iterator[Relation]:
    """A test of a remainder bears on quotients, whatever its outcome."""
    for side in sides:
        if isinstance(side, nodes.OpExpr) and side.op == "%":
            yield from _paired(evaluate(side.left), "%", evaluate(side.right))


def _relations(
    checker: TypeChecker, condition: Expression, truth: bool, evaluate: Evaluate, depth: int = 0
) -> Iterator[Relation]:
    """The relations that code may rely on where a condition has this truth."""
    parts: list[Expression | None] = []
    is_choice = False
    match condition:
        case nodes.UnaryExpr(op="not"):
            parts, truth = [condition.expr], not truth
        case nodes.OpExpr(op="and" | "or"):
            parts, is_choice = [condition.left, condition.right], (condition.op == "or") == truth
        case nodes.OpExpr(op="%"):
            yield from _remainders([condition], evaluate)
        case nodes.ComparisonExpr():
            yield from _remainders(condition.operands, evaluate)
            for written, left, right in condition.pairwise():
                if written in _NEGATIONS and (truth or len(condition.operators) == 1):
                    operator = written if truth else _NEGATIONS[written]
                    yield from _paired(evaluate(left), operator, evaluate(right))
        case _ if as_size(value := evaluate(condition)) is not None:
            yield from _paired(value, "!=" if truth else "==", Constant(0))
        case nodes.NameExpr():
            parts = [only_value(checker, condition)]
        case nodes.MemberExpr() if evaluate is not _from_arguments:
            bindings = class_facts(checker).bindings.get(name_of(condition) or "", [])
            parts, evaluate = [value for _, value in bindings], _from_arguments
    if depth >= MAX_FLAGS:
        return
    for part in filter(None, parts):
        found = _relations(checker, part, truth, evaluate, depth + isinstance(condition, nodes.RefExpr))
        # Of alternatives, only those such as `c == 1 or c == 3` say anything.
        yield from (each for each in found if not is_choice or each.operator in ("==", "%"))


def _upper_bounds(relation: Relation) -> list[tuple[int, int]]:
    """Pairs of sizes, of which the first is at most the second."""
    left, operator, right = relation
    if operator in (">", ">="):
        left, right = right, left
    if operator == "==":
        return [(left, right), (right, left)]
    return [] if operator in ("!=", "not in") else [(left, right - (operator in ("<", ">")))]


def _pinned(relations: Iterable[Relation]) -> Forgotten:
    symbols: set[Symbol] = set()
    divided: set[Symbol] = set()
    constants: set[int] = set()
    bounds = []
    for relation in relations:
        if relation.operator != "%":
            bounds += _upper_bounds(relation)
        # A quotient by a symbolic size is taken to be exact anyway.
        elif not is_symbolic(relation.right):
            divided |= symbols_in(relation.left)
    gaps = {terms_of(low - high) for low, high in bounds}
    for low, high in bounds:
        # A size of at most one is as good as known, and a bound on one side only is not.
        if terms_of(high - low) in gaps or (not is_symbolic(high) and high <= 1):
            symbols |= symbols_in(low - high)
            constants |= {each for each in (low, high) if not is_symbolic(each)}
    return Forgotten(frozenset(symbols), frozenset(divided), frozenset(constants))


def _informative(relations: Iterable[Relation]) -> set[Relation]:
    return {
        each
        for each in relations
        if is_symbolic(each.left if each.operator == "%" else each.left - each.right)
    }


def _from_constructor(checker: TypeChecker, function: nodes.FuncItem) -> set[Relation]:
    constructor = function.info.names.get("__init__") if function.info else None
    definition = constructor.node if constructor else None
    definition = definition.func if isinstance(definition, nodes.Decorator) else definition
    if not isinstance(definition, nodes.FuncDef) or definition is function:
        return set()
    settled = settled_by(definition.body.body)
    return _informative(each for pair in settled for each in _relations(checker, *pair, _from_arguments))


class Conditions:
    """Those of one function. Each is read once as mypy passes it, which keeps a long function quick."""

    def __init__(self, checker: TypeChecker, function: nodes.FuncItem) -> None:
        self._tests = tests_in(function.body.body)
        self._on_line: dict[int, list[Test]] = {}
        for test in self._tests:
            for line in test.lines:
                self._on_line.setdefault(line, []).append(test)
        self._given = _from_constructor(checker, function)
        self._passed = 0
        # For each test that has been passed and says anything, what each outcome shows.
        self._shown: dict[Test, Shown] = {}

    def around(self, place: Context) -> list[Test]:
        """The tests whose condition `place` is part of."""
        return [test for test in self._on_line.get(place.line, ()) if test.contains(place)]

    @staticmethod
    def _read(checker: TypeChecker, test: Test) -> Shown:
        evaluate = partial(value_of, checker)
        return {
            truth: _informative(_relations(checker, test.condition, truth, evaluate))
            for truth in (True, False)
        }

    def _move_to(self, checker: TypeChecker, line: int) -> None:
        passed = bisect_right(self._tests, line, key=lambda test: test.lines.stop)
        # mypy goes back in loops and in later passes, and may then infer other types.
        for test in self._tests[passed : self._passed]:
            self._shown.pop(test, None)
        for test in self._tests[self._passed : passed]:
            if any((shown := self._read(checker, test)).values()):
                self._shown[test] = shown
        self._passed = passed

    def forgotten_at(self, checker: TypeChecker, place: Context) -> tuple[Forgotten, Forgotten]:
        """The sizes to forget in an expression, and those that a `return` may lack from here on."""
        self._move_to(checker, place.line)
        current = {test: self._read(checker, test) for test in self._on_line.get(place.line, ())}
        known, alternatives = set(self._given), []
        for test, shown in (self._shown | current).items():
            truth = test.truth_at(place)
            if truth is not None:
                known |= shown[truth]
            # The other side of a branch may call no hook, as in `return x`.
            if (truth is not None and len(test.outcomes) > 1) or test.contains(place):
                alternatives = [shown[each] for each in test.outcomes]
        here = possible = _pinned(known)
        for alternative in alternatives:
            possible |= _pinned(known | alternative)
        return (
            here._replace(constants=frozenset()),
            possible._replace(symbols=possible.symbols | possible.divided),
        )


_conditions = ByIdentity[tuple[TypeChecker, nodes.FuncItem], Conditions | None](
    lambda key: Conditions(*key), lambda key: key[1].body.body, None
)


def conditions_of(checker: TypeChecker) -> Conditions | None:
    """Those of the function that is being checked."""
    function = checker.scope.top_level_function()
    return _conditions((checker, function)) if function and checker.return_types else None
