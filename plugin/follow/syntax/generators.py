"""Generators. They run a piece at a time while all is decided, and from then on to their end at once."""

from __future__ import annotations

import ast
import itertools
from collections.abc import Callable, Generator, Iterator, Sequence
from functools import partial
from typing import Any

from typedtensor._rules.branching import Undecidable

from ..core.exits import Break, Continue, Exit, Halt, Return
from ..core.flow import fork
from ..core.repeating import Pace, drained, summary_of
from ..core.state import Frame, run
from ..core.values import Rest, Stream, current, unknown_rest
from ..objects.iteration import flattened, items
from .assignments import assign
from .conditions import decide
from .dispatch import entered, evaluate, execute, handles
from .effects import forget_outer_effects
from .loops import as_statements, comprehension_frame, run_for, run_while

Items = Generator[Any, None, None]


def yields(node: ast.AST) -> bool:
    found: bool | None = getattr(node, "yields", None)
    if found is None:
        parts = [
            each for each in ast.iter_child_nodes(node) if not isinstance(each, (ast.FunctionDef, ast.Lambda))
        ]
        found = vars(node)["yields"] = isinstance(node, (ast.Yield, ast.YieldFrom)) or any(map(yields, parts))
    return found


def _at_once(frame: Frame, work: Callable[[], Any]) -> Items:
    frame.yielded = run.journal.born([])
    parked, ending = len(run.parked), None
    try:
        work()
    except Exit as exit:
        ending = exit
    if len(run.parked) > parked or isinstance(ending, Halt):
        # Some path has left for a statement that cannot be gone back to, or the loop has no end.
        del run.parked[parked:]
        raise Undecidable
    yield from list(items(current(frame.yielded)))
    if ending is not None:
        raise ending


def _produce(frame: Frame, body: Sequence[ast.stmt]) -> Items:
    for statement in body:
        run.spend(1)
        if isinstance(statement, ast.FunctionDef) or not yields(statement):
            yield from _at_once(frame, partial(execute, frame, [statement]))
        elif isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Yield):
            yield None if statement.value.value is None else evaluate(frame, statement.value.value)
        elif isinstance(statement, ast.Expr) and isinstance(statement.value, ast.YieldFrom):
            yield from items(evaluate(frame, statement.value.value))
        elif isinstance(statement, ast.If):
            yield from _produce_if(frame, statement)
        elif isinstance(statement, (ast.For, ast.While)):
            yield from _produce_loop(frame, statement)
        elif isinstance(statement, ast.Try) and not statement.handlers:
            try:
                yield from _produce(frame, statement.body)
            except (Return, Break, Continue):
                yield from _produce(frame, statement.finalbody)
                raise
            yield from _produce(frame, statement.finalbody)
        elif isinstance(statement, (ast.With, ast.Try)):
            yield from _at_once(frame, partial(execute, frame, [statement]))
        else:
            raise Undecidable


def _produce_if(frame: Frame, node: ast.If) -> Items:
    answer = decide(frame, node.test)
    if answer is not None:
        return (yield from _produce(frame, node.body if answer else node.orelse))
    with_either = partial(fork, partial(execute, frame, node.body), partial(execute, frame, node.orelse))
    return (yield from _at_once(frame, with_either))


def _produce_loop(frame: Frame, node: ast.For | ast.While) -> Items:
    pace = Pace()
    source = items(evaluate(frame, node.iter)) if isinstance(node, ast.For) else itertools.repeat(None)
    for item in source:
        is_exact = type(item) is not Rest and not pace.is_spent()
        if isinstance(node, ast.For):
            if not is_exact:
                is_warm = type(item) is not Rest
                rest = [item, *drained(source)]
                rest = [summary_of(rest)] if len(rest) > 2 else rest
                return (
                    yield from _at_once(frame, partial(run_for, frame, node, iter(rest), is_warm=is_warm))
                )
            assign(frame, node.target, item)
        elif not is_exact or (answer := decide(frame, node.test)) is None:
            return (yield from _at_once(frame, partial(run_while, frame, node)))
        elif not answer:
            break
        try:
            yield from _produce(frame, node.body)
        except Continue:
            pass
        except Break:
            return None
    return (yield from _produce(frame, node.orelse))


def _resumed(frame: Frame, body: Sequence[ast.stmt], abandon: Callable[[], None]) -> Iterator[Any]:
    produced = _produce(frame, body)
    held: list[Any] = []
    while True:
        try:
            with entered(frame):
                item = next(produced)
        except (StopIteration, Return):
            break
        except Undecidable:
            abandon()
            held.append(unknown_rest())
            break
        if held or type(item) is Rest:
            held.append(item)
        else:
            yield item
    if held:
        yield flattened(held)


def generator(frame: Frame, node: ast.AST, body: Sequence[ast.stmt], routine: Any) -> Stream:
    def abandon() -> None:
        if routine is not None:
            routine.abandon()
        elif frame.scope.parent is not None:
            forget_outer_effects(frame.scope.parent, node)

    return Stream(_resumed(frame, body, abandon), routine)


@handles("GeneratorExp")
def _generator_expression(frame: Frame, node: ast.GeneratorExp) -> Stream:
    return generator(comprehension_frame(frame, node), node, as_statements(node), None)
