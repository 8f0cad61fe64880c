"""Which conditions hold where in a function, from its syntax alone."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from mypy import nodes
from mypy.nodes import Context, Expression, Statement
from mypy.server.subexpr import get_subexpressions

from .scopes import statements

_JUMPS = (nodes.ReturnStmt, nodes.RaiseStmt, nodes.ContinueStmt, nodes.BreakStmt)


class Span(NamedTuple):
    start: tuple[int, int]
    end: tuple[int, int]

    @classmethod
    def of(cls, first: Context, last: Context) -> Span:
        return cls((first.line, first.column), (last.end_line or last.line, last.end_column or 0))

    def holds(self, node: Context) -> bool:
        return self.start <= (node.line, node.column) < self.end


@dataclass(eq=False)
class Test:
    condition: Expression
    # Those of the condition, or of the whole of `x if condition else y`.
    lines: range
    # The truth values with which the function goes on. An `assert` has one, as does an `if` that raises.
    outcomes: tuple[bool, ...] = (True, False)
    # The code that runs only after one outcome.
    regions: list[tuple[Span, bool]] = field(default_factory=list)
    # In `return x if condition else y`, the variables.
    returned: list[nodes.NameExpr] = field(default_factory=list)

    def governs(self, code: list[Statement] | list[Expression], truth: bool) -> None:
        if code:
            self.regions.append((Span.of(code[0], code[-1]), truth))

    def truth_at(self, node: Context) -> bool | None:
        return next((truth for span, truth in self.regions if span.holds(node)), None)

    def contains(self, node: Context) -> bool:
        return Span.of(self.condition, self.condition).holds(node)


def _lines(node: Context) -> range:
    return range(node.line, (node.end_line or node.line) + 1)


def _sides(statement: nodes.IfStmt) -> dict[bool, list[Statement]]:
    """An `elif` is an `if` inside the `else`."""
    return {True: statement.body[0].body, False: statement.else_body.body if statement.else_body else []}


def _ends_in(code: list[Statement], kinds: type | tuple[type, ...]) -> bool:
    if code and isinstance(code[-1], nodes.IfStmt):
        return all(_ends_in(side, kinds) for side in _sides(code[-1]).values())
    return bool(code) and isinstance(code[-1], kinds)


def settled_by(code: list[Statement]) -> Iterator[tuple[Expression, bool]]:
    """The conditions whose truth is known once these statements have been passed."""
    for statement in code:
        if isinstance(statement, nodes.AssertStmt):
            yield statement.expr, True
        elif isinstance(statement, nodes.IfStmt):
            open_sides = [each for each in _sides(statement).items() if not _ends_in(each[1], _JUMPS)]
            if len(open_sides) == 1:
                yield statement.expr[0], open_sides[0][0]
                yield from settled_by(open_sides[0][1])


def tests_in(body: list[Statement]) -> list[Test]:
    """In the order in which they end."""
    whole = nodes.Block(body)
    tests: dict[int, Test] = {}
    blocks, results = [], set()
    for statement in statements([whole]):
        if isinstance(statement, nodes.Block):
            blocks.append(statement.body)
        elif isinstance(statement, nodes.ReturnStmt):
            results.add(statement.expr)
        elif isinstance(statement, nodes.AssertStmt):
            tests[id(statement.expr)] = Test(statement.expr, _lines(statement.expr), (True,))
        elif isinstance(statement, nodes.IfStmt):
            sides = _sides(statement)
            outcomes = tuple(truth for truth, side in sides.items() if not _ends_in(side, nodes.RaiseStmt))
            tests[id(statement.expr[0])] = test = Test(statement.expr[0], _lines(statement.expr[0]), outcomes)
            for truth, side in sides.items():
                test.governs(side, truth)
    for block in blocks:
        for place, statement in enumerate(block):
            for condition, truth in settled_by([statement]):
                tests[id(condition)].governs(block[place + 1 :], truth)
    for expression in get_subexpressions(whole):
        if isinstance(expression, nodes.ConditionalExpr):
            tests[id(expression.cond)] = test = Test(expression.cond, _lines(expression))
            test.governs([expression.if_expr], True)
            test.governs([expression.else_expr], False)
            choices = (expression.if_expr, expression.else_expr) if expression in results else ()
            test.returned = [each for each in choices if isinstance(each, nodes.NameExpr)]
    return sorted(tests.values(), key=lambda test: test.lines.stop)
