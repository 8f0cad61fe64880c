"""`raise`, `try` and `with`."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Final

from typedtensor._core import modes

from ..core.exits import Exit, Halt, Raised, catches
from ..core.flow import fork, supposing, take_parked
from ..core.forgetting import forget
from ..core.joining import merge
from ..core.repeating import forget_changes
from ..core.state import Frame, run
from ..core.values import MISSING, OPAQUE, Opaque, Routine
from ..objects.calls import call_special
from ..objects.comparing import truth
from ..objects.lookup import lookup
from .assignments import assign
from .dispatch import evaluate, execute, handles
from .effects import effects_of
from .scopes import find_name, write_name

Clause = tuple[Any, Callable[[Any], None]]

# The variable that holds the exception which is being handled.
_CAUGHT: Final = ".exception"
# With more states than this in which an unknown call may raise, a handler knows nothing that has changed.
_MAX_CALLS: Final = 16
_SWALLOWING: Final = re.compile(r"raises|suppress|expect|ignore|retry|attempt", re.IGNORECASE)


@handles("Raise")
def _raise(frame: Frame, node: ast.Raise) -> None:
    value = find_name(frame.scope, _CAUGHT) if node.exc is None else evaluate(frame, node.exc)
    if isinstance(value, type) and issubclass(value, BaseException):
        value = BaseException.__new__(value) if value is BaseException else _blank(value)
    raise Raised(value if isinstance(value, BaseException) else OPAQUE)


def _blank(cls: type[BaseException]) -> Any:
    try:
        return cls.__new__(cls)
    except TypeError:
        return OPAQUE


def _dispatch(clauses: Sequence[Clause], exception: Any) -> None:
    if not clauses:
        raise Raised(exception)
    (wanted, handle), *others = clauses
    answer = catches(wanted, exception)
    if answer is None:
        fork(partial(handle, exception), partial(_dispatch, others, exception))
    else:
        handle(exception) if answer else _dispatch(others, exception)


def _guarded(frame: Frame, node: Any, body: Callable[[], None], clauses: list[Clause], then: Any) -> None:
    """Runs `body`, then a clause for each exception that it may raise, and `then` if it raises none."""
    before, parked, unknowns = run.journal.mark(), len(run.parked), run.unknowns
    made = len(run.may_raise_at)
    try:
        with run.using(handlers=[*run.handlers, *(wanted for wanted, _ in clauses)]):
            body()
        ending = then
    except Raised as raised:
        ending = partial(_dispatch, clauses, raised.value)
    except Exit as exit:
        ending = partial(_leave, exit)
    taken = take_parked(Raised, parked)
    # An interrupt ends the program, as far as its shapes go.
    unforeseen = [each for each in clauses if each[0] is not KeyboardInterrupt and run.unknowns > unknowns]
    if not taken and not unforeseen:
        ending()
        return
    after, calls = run.journal.mark(), sorted({each for each in run.may_raise_at[made:] if each > before})

    def at(mark: int, work: Callable[[], None]) -> None:
        run.journal.restore(mark)
        work()

    def anywhere() -> None:
        if len(calls) > _MAX_CALLS:
            forget_changes(before)
        for mark in (before, *calls[:_MAX_CALLS], *(each.mark for each in run.parked[parked:])):
            merge(mark)
        for name in sorted(name for statement in node.body for name in effects_of(statement).assigned):
            write_name(frame.scope, name, OPAQUE)
        with run.using(muted=True):
            fork(*(partial(handle, OPAQUE) for _, handle in unforeseen))

    others = [partial(at, each.mark, partial(_dispatch, clauses, each.value)) for each in taken]
    fork(*others, *([anywhere] if unforeseen else []), partial(at, after, ending))


def _leave(exit: Exit) -> None:
    raise exit


def _finally(body: Callable[[], None], final: Callable[[], None]) -> None:
    parked, ending = len(run.parked), None
    try:
        body()
    except Exit as exit:
        ending = exit
    for taken in run.parked[parked:]:
        here = run.journal.mark()
        run.journal.restore(taken.mark)
        try:
            with supposing():
                final()
            taken.mark = run.journal.mark()
        except Exit as other:
            other.mark = run.journal.mark()
            run.parked[run.parked.index(taken)] = other
        run.journal.restore(here)
    if not isinstance(ending, Halt):
        final()
    if ending is not None:
        raise ending


@handles("Try", "TryStar")
def _try(frame: Frame, node: ast.Try) -> None:
    def handle(handler: ast.ExceptHandler, exception: Any) -> None:
        for name in filter(None, (handler.name, _CAUGHT)):
            write_name(frame.scope, name, exception)
        execute(frame, handler.body)

    body = partial(execute, frame, node.body)
    if node.handlers:
        clauses: list[Clause] = [
            (BaseException if each.type is None else evaluate(frame, each.type), partial(handle, each))
            for each in node.handlers
        ]
        body = partial(_guarded, frame, node, body, clauses, partial(execute, frame, node.orelse))
    _finally(body, partial(execute, frame, node.finalbody)) if node.finalbody else body()


def _may_swallow(manager: Any, node: ast.expr) -> bool:
    leave = lookup(type(manager), "__exit__")
    if isinstance(leave, Routine):
        return bool(
            getattr(leave, "may_return_value", False) or getattr(manager, "__dict__", {}).get("may_swallow")
        )
    effects = effects_of(node)
    return any(map(_SWALLOWING.search, effects.read | effects.attributes))


@handles("With")
def _with(frame: Frame, node: ast.With, place: int = 0) -> None:
    if place == len(node.items):
        return execute(frame, node.body)
    item = node.items[place]
    manager = evaluate(frame, item.context_expr)
    frame.node = item.context_expr

    def leave(*exception: Any) -> Any:
        frame.node = item.context_expr
        return call_special(manager, "__exit__", *(exception or (None, None, None)))

    def swallow(exception: Any) -> None:
        answer = leave(OPAQUE if isinstance(exception, Opaque) else type(exception), exception, None)
        is_swallowed = None if answer is MISSING else truth(answer)
        if is_swallowed is False:
            raise Raised(exception)

    with modes.using(autocast=modes.local.mode.autocast):
        value = call_special(manager, "__enter__")
        if item.optional_vars is not None:
            assign(frame, item.optional_vars, forget(manager) if value is MISSING else value)
        body = partial(_with, frame, node, place + 1)
        if _may_swallow(manager, item.context_expr):
            return _guarded(frame, node, body, [(BaseException, swallow)], leave)
        return body() if value is MISSING else _finally(body, leave)
