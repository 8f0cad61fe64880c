"""Calls the library in enough worlds to know a call's result, or that it fails in all of them."""

from __future__ import annotations

import heapq
import inspect
import itertools
import math
import os
import warnings
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache, reduce
from typing import Any

from typedtensor._core.dispatch.abstract import evaluate
from typedtensor._core.tensor.base import Tensor
from typedtensor._rules.branching import Undecidable
from typedtensor._rules.errors import ArgumentError, DTypeError, ShapeError, TensorError
from typedtensor._rules.suspicion import Suspicion, listen

from .values import (
    ANY_RUN,
    EVERY_DTYPE,
    OPAQUE,
    Items,
    Many,
    Starred,
    TensorValue,
    Value,
    join,
    with_common_end,
)
from .worlds import Question, World, questions

# Up to this many worlds are all tried. Of more, a sample varies each choice around one that works.
FEW_WORLDS = 32
MAX_FAILURES = 300
# With more open ranks than this, a sample could miss the ones that must change together.
MAX_OPEN_LENGTHS = 5

Picks = tuple[int, ...]


def is_debugging() -> bool:
    """Whether a fault in a rule or in the plugin should stop mypy, instead of giving an unknown type."""
    return bool(os.environ.get("TYPEDTENSOR_DEBUG"))


@dataclass(frozen=True)
class Call:
    function: Callable[..., Any]
    positional: tuple[Value | Starred, ...]
    keywords: tuple[tuple[str, Value], ...] = ()
    # Whether a result of an open rank keeps the last axes that it has in every world. No type can show them.
    keeps_end: bool = False


@dataclass(frozen=True)
class Outcome:
    value: Value = OPAQUE
    error: TensorError | None = None
    suspicions: tuple[Suspicion, ...] = ()
    # Whether the result is the first argument itself, unchanged in dtype and shape.
    is_receiver: bool = False
    # The arguments, by position or keyword, whose dtype or shape the call changes.
    changed: frozenset[Hashable] = frozenset()
    # An exception that is a bug of ours, and no mistake of the caller's.
    fault: Exception | None = None


_signature = cache(inspect.signature)


def _run_once(call: Call, world: World) -> Outcome:
    positional = world.build_all(call.positional, ())
    keywords = {name: world.build(value, (name,)) for name, value in call.keywords}
    arguments = itertools.chain(enumerate(positional), keywords.items())
    tensors = {key: (each, each._spec) for key, each in arguments if isinstance(each, Tensor)}
    with listen() as noted:
        try:
            result = call.function(*positional, **keywords)
        except TypeError as error:
            if error.__traceback__ and error.__traceback__.tb_next and _binds(call, positional, keywords):
                raise
            # mypy reports a call that fits no signature.
            raise Undecidable from None
    changed = frozenset(key for key, (tensor, spec) in tensors.items() if tensor._spec is not spec)
    given = {tuple(map(str, spec.shape)) for _, spec in tensors.values()}
    own = [each for each in noted if all(tuple(map(str, shape)) in given for shape in each.shapes)]
    is_receiver = 0 in tensors and result is positional[0] and 0 not in changed
    return Outcome(world.describe(result), None, tuple(own), is_receiver, changed)


def _binds(call: Call, positional: list[Any], keywords: dict[str, Any]) -> bool:
    try:
        _signature(call.function).bind(*positional, **keywords)
    except TypeError:
        return False
    return True


def _merged(first: Outcome, second: Outcome) -> Outcome:
    kinds = {each.kind for each in second.suspicions}
    return Outcome(
        join(first.value, second.value),
        None,
        tuple(each for each in first.suspicions if each.kind in kinds),
        first.is_receiver and second.is_receiver,
        first.changed | second.changed,
    )


@dataclass
class _Search:
    call: Call
    asked: list[Question]
    errors: dict[Picks, TensorError] = field(default_factory=dict)
    outcomes: dict[Picks, tuple[World, Outcome]] = field(default_factory=dict)

    def attempt(self, picks: Picks) -> bool:
        if picks not in self.errors and picks not in self.outcomes:
            world = World({each.key: each.answers[pick] for each, pick in zip(self.asked, picks)})
            try:
                self.outcomes[picks] = world, reduce(_merged, evaluate(lambda: _run_once(self.call, world)))
            except TensorError as error:
                self.errors[picks] = error.with_traceback(None)
        return picks in self.outcomes

    def first_success(self) -> Picks | None:
        """A world in which the call works. The kind of each error says which choices to change first."""
        queue: list[tuple[int, Picks]] = [(0, (0,) * len(self.asked))]
        while queue:
            cost, picks = heapq.heappop(queue)
            if picks in self.errors:
                continue
            if self.attempt(picks):
                return picks
            if len(self.errors) == MAX_FAILURES:
                raise Undecidable
            blames_dtype = isinstance(self.errors[picks], DTypeError)
            for place, question in enumerate(self.asked):
                if picks[place] + 1 < len(question.answers):
                    step = 1 if (question.topic == "dtype") == blames_dtype else 8
                    heapq.heappush(
                        queue, (cost + step, (*picks[:place], picks[place] + 1, *picks[place + 1 :]))
                    )
        return None

    def variations(self, base: Picks, topic: str) -> Iterator[Picks]:
        """Changes choices alone and together: dtypes to one dtype, and lengths by one amount."""
        places = [place for place, question in enumerate(self.asked) if question.topic == topic]
        sizes = range(len(places), 0, -1) if len(places) <= 3 or topic == "length" else (len(places), 1)
        for group in itertools.chain.from_iterable(itertools.combinations(places, size) for size in sizes):
            first = self.asked[group[0]]
            for answer in first.answers:
                picks = list(base)
                for place in group:
                    answers, wanted = self.asked[place].answers, answer
                    if topic == "length":
                        wanted += answers[base[place]] - first.answers[base[group[0]]]
                    picks[place] = answers.index(wanted) if wanted in answers else base[place]
                yield tuple(picks)

    def joined(self) -> Outcome:
        clear = [outcome for world, outcome in self.outcomes.values() if world.shows_runs]
        counted = clear or [outcome for _, outcome in self.outcomes.values()]
        outcome = reduce(_merged, counted)
        if self.call.keeps_end:
            outcome = replace(outcome, value=with_common_end(outcome.value, [each.value for each in counted]))
        suspicions = next(iter(self.outcomes.values()))[1].suspicions
        kinds = set.intersection(*({s.kind for s in each.suspicions} for _, each in self.outcomes.values()))
        outcome = replace(outcome, suspicions=tuple(each for each in suspicions if each.kind in kinds))
        if any(len(question.answers) == len(EVERY_DTYPE) for question in self.asked):
            return replace(outcome, value=_without_families(outcome.value))
        return outcome

    def is_settled(self, topic: str) -> bool:
        """Whether no further world can change the result's dtype, or its rank, and nothing is suspected."""
        outcome = self.joined()
        value = outcome.value
        if outcome.suspicions or not isinstance(value, TensorValue):
            return False
        return (
            value.dtypes == EVERY_DTYPE
            if topic == "dtype"
            else topic == "length" and value.shape == (ANY_RUN,)
        )

    def run(self) -> Outcome:
        if sum(question.topic == "length" for question in self.asked) > MAX_OPEN_LENGTHS:
            return Outcome()
        base = self.first_success()
        if base is None:
            return Outcome(error=self.certain_error())
        if math.prod(len(question.answers) for question in self.asked) <= FEW_WORLDS:
            for picks in itertools.product(*(range(len(question.answers)) for question in self.asked)):
                self.attempt(picks)
        else:
            for topic in ("length", "option", "dtype"):
                base = next((picks for picks, (world, _) in self.outcomes.items() if world.shows_runs), base)
                for picks in self.variations(base, topic):
                    if picks not in self.outcomes and self.attempt(picks) and self.is_settled(topic):
                        break
        return self.joined()

    def certain_error(self) -> TensorError | None:
        errors = list(self.errors.values())
        if not all(isinstance(each, (ShapeError, DTypeError, ArgumentError)) for each in errors):
            return None
        if any(question.is_open for question in self.asked) and len({each.args for each in errors}) > 1:
            # A rank or length that was not tried may work, unless the dtype is at fault.
            faults = [each for each in errors if isinstance(each, DTypeError)]
            return faults[0] if faults and not any(each.topic == "dtype" for each in self.asked) else None
        if any(question.topic == "dtype" for question in self.asked):
            return next((each for each in errors if not isinstance(each, DTypeError)), errors[0])
        return errors[0]


def _without_families(value: Any) -> Any:
    """A dtype that follows from an unknown one is unknown too, and not the family that the results share."""
    match value:
        case TensorValue() if len(value.dtypes) > 1:
            return TensorValue(EVERY_DTYPE, value.shape)
        case Items():
            return Items(value.kind, tuple(map(_without_families, value.items)))
        case Many():
            return Many(value.kind, _without_families(value.item))
    return value


@lru_cache(maxsize=1 << 14)
def outcome_of(call: Call) -> Outcome:
    asked = [*questions(Items(tuple, call.positional), ())]
    for name, value in call.keywords:
        asked += questions(value, (name,))
    try:
        with warnings.catch_warnings(action="ignore"):
            return _Search(call, list(dict.fromkeys(asked))).run()
    except Undecidable:
        return Outcome()
    except Exception as fault:
        if is_debugging():
            raise
        return Outcome(fault=fault.with_traceback(None))
