"""`if`, `assert`, `and`, `or`, `not` and comparisons."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable
from functools import partial
from typing import Any, Final

from typedtensor._rules.unknown import Unknown
from typedtensor.nn import Module

from ..core.exits import Raised
from ..core.findings import report
from ..core.flow import fork
from ..core.state import Frame, run
from ..core.values import Opaque
from ..objects.comparing import as_bool, compare, contains, identical, negated, truth
from .dispatch import evaluate, execute, handles
from .effects import effects_of

_COMPARISONS: Final = {
    ast.Eq: "eq",
    ast.NotEq: "ne",
    ast.Lt: "lt",
    ast.LtE: "le",
    ast.Gt: "gt",
    ast.GtE: "ge",
}
_OF_TENSORS: Final = re.compile(r"shape|size|n?dims?$|dimension|numel|dtype|rank")
_OF_KINDS: Final = re.compile(r"len$|isinstance|hasattr|is_|type$")


def _mentions(test: ast.AST, pattern: re.Pattern[str]) -> bool:
    effects = effects_of(test)
    return any(map(pattern.search, effects.read | effects.attributes))


def _may_be_size(value: Any) -> bool:
    return type(value) is Opaque or (isinstance(value, Unknown) and value.kind is int)


def _reads_size(frame: Frame, test: ast.AST) -> bool:
    """Whether it reads a variable that its function takes from a tensor's shape."""
    counts = {name for name in effects_of(test).read if _may_be_size(frame.scope.names.get(name))}
    if not counts:
        return False
    body = frame.function.node if frame.function else frame.source.tree
    if "sizes" not in vars(body):
        vars(body)["sizes"] = {
            name
            for each in ast.walk(body)
            if isinstance(each, ast.Assign) and effects_of(each).attributes & {"shape", "size", "ndim", "dim"}
            for name in effects_of(each).assigned
        }
    return not counts.isdisjoint(vars(body)["sizes"])


def _is_of_progress(test: ast.AST, glances: int) -> bool:
    """Whether it only asks how far some count has got, as `len(memory) >= batch_size` does."""
    return (
        run.glances == glances
        and not run.attempt.made
        and all(
            isinstance(each.ops[0], (ast.Lt, ast.LtE, ast.Gt, ast.GtE))
            or isinstance(getattr(each.left, "op", None), ast.Mod)
            for each in ast.walk(test)
            if isinstance(each, ast.Compare)
        )
    )


def _undecided(frame: Frame, test: ast.AST, glances: int, *branches: Callable[[], Any]) -> Any:
    """A test of a shape may rule a branch out, in a way that was not followed. Its errors are then none.

    `glances` is their count before the test.
    """
    frame.node = test
    is_of_shape = _mentions(test, _OF_TENSORS) or _mentions(test, _OF_KINDS)
    may_rule_out = (is_of_shape and not _is_of_progress(test, glances)) or _reads_size(frame, test)
    with run.using(muted=run.muted or may_rule_out):
        return fork(*branches)


def decide(frame: Frame, test: ast.expr, wanted: bool | None = None) -> bool | None:
    """`wanted` is the outcome without which the program stops, if there is one."""
    if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
        return negated(decide(frame, test.operand, negated(wanted)))
    if isinstance(test, ast.BoolOp):
        is_all = isinstance(test.op, ast.And)
        return _decide_each(frame, test.values, is_all, wanted if wanted is is_all else None)
    value = _comparison(frame, test, wanted) if isinstance(test, ast.Compare) else evaluate(frame, test)
    frame.node = test
    return truth(value)


def _decide_each(frame: Frame, tests: list[ast.expr], is_all: bool, wanted: bool | None) -> bool | None:
    for place, test in enumerate(tests):
        answer = decide(frame, test, wanted)
        if answer is None and (rest := tests[place + 1 :]):
            with run.using(muted=True):
                return truth(
                    fork(lambda: not is_all, lambda: as_bool(_decide_each(frame, rest, is_all, wanted)))
                )
        if answer is not is_all:
            return answer
    return is_all


def branch(frame: Frame, test: ast.expr, then: Callable[[], Any], otherwise: Callable[[], Any]) -> Any:
    glances, answer = run.glances, decide(frame, test)
    if answer is None:
        return _undecided(frame, test, glances, then, otherwise)
    return then() if answer else otherwise()


def _raises(body: list[ast.stmt]) -> bool:
    return bool(body) and isinstance(body[-1], ast.Raise)


def _report_guard(frame: Frame, test: ast.expr, what: str) -> None:
    """A check of the program's own that is sure to fail, if it is about sizes or a model's settings."""
    is_of_sizes = _mentions(test, _OF_TENSORS) or any(isinstance(each.receiver, Module) for each in run.stack)
    # A setting that is None by default may be one that the user has to give.
    tests_none = any(isinstance(each, (ast.Is, ast.IsNot)) for each in ast.walk(test))
    is_excused = tests_none and not any(each.name.endswith(".forward") for each in run.stack)
    if run.is_certain and is_of_sizes and not is_excused and not run.handlers:
        frame.node = test
        report("tensor-shape", f"{what}: {ast.unparse(test)[:200]}")


@handles("If")
def _if(frame: Frame, node: ast.If) -> None:
    wanted = None if _raises(node.body) == _raises(node.orelse) else _raises(node.orelse)
    glances, answer = run.glances, decide(frame, node.test, wanted)
    if answer is None:
        _undecided(
            frame,
            node.test,
            glances,
            partial(execute, frame, node.body),
            partial(execute, frame, node.orelse),
        )
        return
    if wanted is (not answer):
        _report_guard(frame, node.test, f"this is {str(answer).lower()}, so the program raises")
    execute(frame, node.body if answer else node.orelse)


@handles("IfExp")
def _either(frame: Frame, node: ast.IfExp) -> Any:
    return branch(
        frame, node.test, partial(evaluate, frame, node.body), partial(evaluate, frame, node.orelse)
    )


@handles("Assert")
def _assert(frame: Frame, node: ast.Assert) -> None:
    answer = decide(frame, node.test, True)
    if answer is False:
        _report_guard(frame, node.test, "this assertion fails")
        raise Raised(AssertionError())
    run.unknowns += answer is None


@handles("BoolOp")
def _first_decisive(frame: Frame, node: ast.BoolOp, start: int = 0) -> Any:
    for place, each in enumerate(node.values[start:-1], start):
        glances, value = run.glances, evaluate(frame, each)
        answer = truth(value)
        if answer is None:
            # A bool that ends an `and` is False, and one that ends an `or` is True.
            ending = isinstance(node.op, ast.Or) if isinstance(value, bool) else value
            rest = partial(_first_decisive, frame, node, place + 1)
            return _undecided(frame, each, glances, lambda: ending, rest)  # noqa: B023
        if answer == isinstance(node.op, ast.Or):
            return value
    return evaluate(frame, node.values[-1])


def _link(operator: ast.cmpop, left: Any, right: Any) -> Any:
    if isinstance(operator, (ast.Is, ast.IsNot, ast.In, ast.NotIn)):
        answer = (
            identical(left, right) if isinstance(operator, (ast.Is, ast.IsNot)) else contains(right, left)
        )
        return as_bool(answer if isinstance(operator, (ast.Is, ast.In)) else negated(answer))
    return compare(_COMPARISONS[type(operator)], left, right)


@handles("Compare")
def _comparison(frame: Frame, node: ast.Compare, wanted: bool | None = None) -> Any:
    def links(left: Any, place: int) -> Any:
        operator, right = node.ops[place], evaluate(frame, node.comparators[place])
        frame.node = node
        if wanted is None or (not wanted and len(node.ops) > 1):
            result = _link(operator, left, right)
        else:
            with run.using(expects_equal=wanted != isinstance(operator, (ast.NotEq, ast.NotIn))):
                result = _link(operator, left, right)
        if place + 1 == len(node.ops) or (answer := truth(result)) is False:
            return result
        return links(right, place + 1) if answer else fork(lambda: False, partial(links, right, place + 1))

    return links(evaluate(frame, node.left), 0)
