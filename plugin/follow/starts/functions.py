"""Starts at a function, once for each value of its flags, and again whenever a size is learnt."""

from __future__ import annotations

import re
from collections.abc import Hashable
from typing import Any, Final

from typedtensor._core import modes
from typedtensor._rules.dtypes import FLOATING, float32
from typedtensor._rules.solver import evaluate
from typedtensor._rules.symbolic import Symbol, symbol
from typedtensor.nn import Module

from ..annotations.forms import tensor_hint
from ..core.exits import Exit
from ..core.notes import Notes
from ..core.repeating import drained
from ..core.sizes import Restart, choose
from ..core.state import Attempt, Exhausted, run
from ..core.values import OPAQUE, Stream, current
from ..objects.calls import call
from ..objects.iteration import items
from ..syntax.effects import effects_of
from ..syntax.functions import Function
from .examples import Context, arguments_for, receiver_for
from .fixing import rule_for

# The steps of all the passes from one function: with shapes in its annotations, and without.
SHAPED_STEPS: Final = 150_000
PLAIN_STEPS: Final = 12_000
MAX_PATHS: Final = 12
MAX_RESTARTS: Final = 16

_BUILDERS: Final = ("__init__", "__post_init__")
_CASTING: Final = re.compile(r"autocast|custom_fwd|precision|fp16|fp32|bf16")


class Receivers:
    """The instances that have been built, each of which serves every method that supposes the same."""

    def __init__(self) -> None:
        self.built: dict[tuple[type, bool], list[tuple[Attempt, Notes, Any, bool]]] = {}
        # Those that took a whole start's steps to build, as they would again for each method.
        self.too_costly: set[tuple[type, bool]] = set()

    def get(self, cls: type, is_thorough: bool) -> Any:
        attempt, held = run.attempt, self.built.setdefault((cls, is_thorough), [])
        for then, notes, made, doubts in held:
            if _supposes_the_same(attempt, then):
                attempt.asked |= then.asked
                attempt.made |= then.made
                attempt.bound |= then.bound
                attempt.doubted |= then.doubted
                run.notes.absorb(notes)
                run.doubts_precision |= doubts
                return made
        if (cls, is_thorough) in self.too_costly:
            return OPAQUE
        start = run.steps
        try:
            made = receiver_for(cls, is_thorough)
        except Exhausted:
            if run.steps - start > (SHAPED_STEPS if is_thorough else PLAIN_STEPS) // 2:
                self.too_costly.add((cls, is_thorough))
            raise
        then = Attempt(
            asked=dict(attempt.asked),
            made=dict(attempt.made),
            bound=dict(attempt.bound),
            doubted=set(attempt.doubted),
        )
        held.append((then, notes := Notes(), made, run.doubts_precision))
        notes.absorb(run.notes)
        attempt.built.clear()
        return made


def _supposes_the_same(now: Attempt, then: Attempt) -> bool:
    return all(now.answers.get(question, False) == answer for question, answer in then.asked.items()) and all(
        evaluate(symbol(name.name, name.identity), now.learnt) == size for name, size in then.made.items()
    )


def _decorator_names(function: Function) -> set[str]:
    every = [effects_of(each) for each in getattr(function.node, "decorator_list", ())]
    return {name for each in every for name in each.read | each.attributes}


def _may_run_in_other_precision(function: Function) -> bool:
    """Under a decorator such as `autocast`, or as a method of a model that its caller has converted."""
    if any(map(_CASTING.search, _decorator_names(function))):
        return True
    hints = filter(None, map(tensor_hint, function.shaped.values()))
    return function.is_method and any(each.dtypes <= set(FLOATING) - {float32} for each in hints)


def _kind_of(function: Function) -> str:
    """Whether it is a "function", a "method" or a "classmethod", going by its decorators."""
    names = _decorator_names(function)
    if not function.is_method or "staticmethod" in names or not function.positional:
        return "function"
    return (
        "classmethod"
        if "classmethod" in names or function.short_name in ("__new__", "__init_subclass__")
        else "method"
    )


def _run_once(function: Function, receivers: Receivers, was_called: bool) -> None:
    kind, cls, is_thorough = _kind_of(function), function.owner and function.owner.cls, function.has_shapes
    first: list[Any] = []
    run.doubts_precision |= _may_run_in_other_precision(function)
    if kind != "function":
        first = [OPAQUE if cls is None else cls if kind == "classmethod" else receivers.get(cls, is_thorough)]
    if kind == "method" and function.short_name in _BUILDERS:
        return
    start = run.journal.mark()
    try:
        if (
            is_thorough
            and first
            and isinstance(first[0], Module)
            and "training" in effects_of(function.node).attributes
        ):
            run.journal.touch(vars(first[0]), first[0])
            vars(first[0])["training"] = not choose("training")
        arguments, keywords = arguments_for(function, Context(is_thorough), len(first))
        objects = [*first, *arguments, *keywords.values()]
        run.attempt.may_become = rule_for(
            function, [each for each in objects if isinstance(each, Module)], was_called
        )
        result = call(function, [*map(current, first), *arguments], keywords)
        if isinstance(result, Stream):
            drained(items(result))
    finally:
        run.journal.restore(start)


def _follow_path(
    function: Function, answers: dict[Hashable, bool], receivers: Receivers, was_called: bool
) -> tuple[Attempt, Notes]:
    learnt: dict[Symbol, int] = {}
    assumed = Notes().assumed
    for _ in range(MAX_RESTARTS):
        attempt, notes = Attempt(answers, learnt, function=function), Notes(assumed=assumed)
        fresh = {"stack": [], "parked": [], "handlers": [], "layers": [], "muted": False, "path": object()}
        with (
            run.using(attempt=attempt, notes=notes, doubts_precision=run.doubts_precision, **fresh),
            modes.using(autocast=None),
        ):
            try:
                _run_once(function, receivers, was_called)
            except Restart:
                continue
            except (Exit, Exhausted, RecursionError):
                pass
            except Exception as fault:
                run.project.note_fault(function.source.span(function.node), fault)
        return attempt, notes
    return attempt, Notes()


def follow_function(function: Function, receivers: Receivers, was_called: bool) -> Notes:
    run.limit = run.steps + (SHAPED_STEPS if function.has_shapes else PLAIN_STEPS)
    total, tried = Notes(), 0
    waiting: list[dict[Hashable, bool]] = [{}]
    while waiting and tried < MAX_PATHS and run.steps < run.limit:
        answers = waiting.pop(0)
        attempt, notes = _follow_path(function, answers, receivers, was_called)
        total.absorb(notes)
        tried += 1
        # Each later question is answered the other way once, with those before it as they were.
        questions = [each for each in attempt.asked if each not in answers]
        waiting += [
            answers | dict.fromkeys(questions[:place], False) | {each: True}
            for place, each in enumerate(questions)
        ]
    if waiting:
        # A path that was not tried may get past what is only tentative.
        total.failures = [each for each in total.failures if not each.is_tentative]
    return total
