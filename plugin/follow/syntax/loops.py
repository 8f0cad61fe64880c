"""`for`, `while` and comprehensions."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from functools import partial
from typing import Any, Final

from typedtensor._rules.unknown import unknown_size

from ..core.exits import Break, Continue, Done, Exit, Halt
from ..core.flow import gather
from ..core.forgetting import forget
from ..core.repeating import Pace, summarise, take_turns
from ..core.state import Frame, run
from ..core.values import OPAQUE, Opaque, Rest, Stream, current
from ..objects.calls import call_special
from ..objects.iteration import items
from .assignments import assign
from .conditions import branch
from .dispatch import entered, evaluate, execute, handles, inner_frame
from .expressions import new_dict, new_set

# The variable in which a comprehension gets its first iterable.
ITERABLE: Final = ".0"


class _Sent(Opaque):
    """What a generator is sent, which is unknown but no sign that anything may have raised."""


class _Past(Exit):
    """Skips a loop's `else` clause."""


def run_for(frame: Frame, node: ast.For, source: Iterator[Any], *, is_warm: bool = False) -> None:
    def turn(item: Any) -> None:
        assign(frame, node.target, item)
        execute(frame, node.body)
        frame.node = node.iter

    def whole() -> None:
        frame.node = node.iter
        take_turns(source, turn, is_warm=is_warm)
        if node.orelse:
            raise Done

    _with_else(frame, node, whole) if node.orelse else gather(Break, whole)


def _with_else(frame: Frame, node: ast.For | ast.While, whole: Any) -> None:
    """`whole` ends in `Done` where the `else` clause runs, and in `Break` where it does not."""

    def broken() -> None:
        gather(Break, whole)
        raise _Past

    def finished() -> None:
        gather(Done, broken)
        execute(frame, node.orelse)

    gather(_Past, finished)


@handles("For")
def _for(frame: Frame, node: ast.For) -> None:
    iterable, forks = evaluate(frame, node.iter), run.fork_count
    frame.node = node.iter
    run_for(frame, node, items(iterable))
    if isinstance(iterable, Stream) and run.fork_count != forks and current(iterable) is iterable:
        # It may have been left at any item.
        forget(iterable)


@handles("While")
def run_while(frame: Frame, node: ast.While) -> None:
    def done() -> None:
        raise Done

    def turn(item: Any = None) -> None:
        branch(frame, node.test, partial(execute, frame, node.body), done)

    def whole() -> None:
        pace = Pace()
        while not pace.is_spent():
            gather(Continue, turn)
        summarise(Rest(None, unknown_size(), True), turn, is_warm=True)
        # Each way out has been taken by now.
        raise Halt

    _with_else(frame, node, whole)


@handles("Break")
def _break(frame: Frame, node: ast.Break) -> None:
    raise Break


@handles("Continue")
def _continue(frame: Frame, node: ast.Continue) -> None:
    raise Continue


@handles("Yield")
def _yield(frame: Frame, node: ast.Yield) -> Any:
    """Where a generator is run to its end at once."""
    call_special(
        current(frame.yielded), "append", None if node.value is None else evaluate(frame, node.value)
    )
    return _Sent()


@handles("YieldFrom")
def _yield_from(frame: Frame, node: ast.YieldFrom) -> Any:
    call_special(current(frame.yielded), "extend", evaluate(frame, node.value))
    return _Sent()


def as_statements(node: Any) -> list[ast.stmt]:
    """The loops of a comprehension, around a `yield` of its element."""
    body: list[ast.stmt] | None = getattr(node, "statements", None)
    if body is None:

        def placed(made: Any, like: ast.AST = node) -> Any:
            return ast.copy_location(made, like)

        element = (
            placed(ast.Tuple([node.key, node.value], ast.Load()))
            if isinstance(node, ast.DictComp)
            else node.elt
        )
        body = [placed(ast.Expr(placed(ast.Yield(element))))]
        for clause in reversed(node.generators):
            for test in reversed(clause.ifs):
                body = [placed(ast.If(test, body, []))]
            iterable = (
                placed(ast.Name(ITERABLE, ast.Load()), clause.iter)
                if clause is node.generators[0]
                else clause.iter
            )
            body = [placed(ast.For(clause.target, iterable, body, []))]
        node.statements = body
    return body


def comprehension_frame(frame: Frame, node: Any) -> Frame:
    iterable = evaluate(frame, node.generators[0].iter)
    frame.node = node
    inner = inner_frame(frame, "comprehension", frame.name)
    inner.scope.names[ITERABLE] = OPAQUE if any(each.is_async for each in node.generators) else iterable
    return inner


@handles("ListComp", "SetComp", "DictComp")
def _comprehension(frame: Frame, node: ast.ListComp | ast.SetComp | ast.DictComp) -> Any:
    with entered(comprehension_frame(frame, node)) as inner:
        inner.yielded = run.journal.born([])
        execute(inner, as_statements(node))
    found = current(inner.yielded)
    return (
        found
        if isinstance(node, ast.ListComp)
        else new_set(found)
        if isinstance(node, ast.SetComp)
        else new_dict(found)
    )
