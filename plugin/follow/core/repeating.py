"""Loops. Turns are followed one by one while they show something new, and the others all at once."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from typing import Any

from typedtensor._rules.unknown import is_unknown, unknown_size
from typedtensor.nn import Module

from .exits import Continue, Exit
from .flow import gather, park, supposing
from .forgetting import forget
from .joining import join_items, merge
from .state import MAX_ITEMS, Scope, run
from .values import OPAQUE, Many, Rest, current

# The steps that a loop may take one by one: if its turns use the same layers again, if they use none, and
# if each builds or calls a layer of its own.
REPEATED_STEPS = 1_000
PLAIN_STEPS = 20_000
NOVEL_STEPS = 400_000
MAX_UNDECIDED_EXITS = 3
MAX_PASSES = 8

Turn = Callable[[Any], object]


class Pace:
    """Tells when the rest of a loop is no longer worth following turn by turn."""

    def __init__(self) -> None:
        self.start, self.parked, self.read = run.steps, len(run.parked), len(run.layers)
        self.seen: set[int] = set()
        self.novel_steps, self.turn_start = 0, run.steps

    def is_spent(self) -> bool:
        """To be asked after each turn."""
        used, self.read = set(run.layers[self.read :]), len(run.layers)
        steps, self.turn_start = run.steps - self.turn_start, run.steps
        if not used <= self.seen:
            self.seen |= used
            self.novel_steps += steps
            return self.novel_steps > NOVEL_STEPS
        if len(run.parked) > self.parked + MAX_UNDECIDED_EXITS:
            return True
        return run.steps - self.start - self.novel_steps > (REPEATED_STEPS if used else PLAIN_STEPS)


def summary_of(items: list[Any]) -> Rest:
    """What stands for all of `items`, which may end in a `Rest`."""
    if items and type(last := items[-1]) is Rest:
        joined = join_items([*items[:-1], last.item])
        return Rest(joined, len(items) - 1 + last.count, last.is_some or len(items) > 1)
    return Rest(join_items(items), len(items))


def drained(source: Iterator[Any]) -> list[Any]:
    items = list(itertools.islice(source, MAX_ITEMS + 1))
    run.spend(len(items) // 8)
    return items if len(items) <= MAX_ITEMS else [Rest(forget(items), unknown_size(), True)]


def note_layers(item: Any) -> None:
    """A turn for a module of its own is never a repeat."""
    run.layers += [
        id(each) for each in (item if type(item) is tuple else (item,))[:4] if isinstance(each, Module)
    ]


def take_turns(source: Iterator[Any], turn: Turn, *, is_warm: bool = False) -> None:
    pace = Pace()
    for item in source:
        if type(item) is Rest and item.parts is not None:
            summarise(Rest(item.parts[0], item.count - 1), turn, is_warm=is_warm)
            item = item.parts[1]
        elif type(item) is Rest:
            return summarise(item, turn, is_warm=is_warm)
        note_layers(item)
        gather(Continue, lambda: turn(item))  # noqa: B023
        if pace.is_spent():
            rest = drained(source)
            if len(rest) > 2:
                return summarise(summary_of(rest), turn, is_warm=True)
            return take_turns(iter(rest), turn)
    return None


def summarise(rest: Rest, turn: Turn, *, is_warm: bool = False) -> None:
    """Follows two turns as they are, and then widens what changes until a further turn changes nothing.

    One turn is enough if the loop `is_warm`, from turns that were followed one by one.
    """

    def once() -> bool:
        gather(Continue, lambda: turn(rest.item))
        return True

    def perhaps(*, is_expected: bool = False) -> bool:
        before = run.journal.mark()
        try:
            with supposing(is_same_path=is_expected):
                once()
        except Exit as exit:
            park(exit)
            run.journal.restore(before)
            return False
        return True

    if type(rest.count) is int and rest.count < 2:
        return take_turns(iter([rest.item] * rest.count), turn)
    is_counted = not is_unknown(rest.count)
    is_some = is_counted or rest.is_some
    # A script's loop is written to go round more than once.
    is_script = run.attempt.function is None
    start, parked = run.journal.mark(), len(run.parked)
    with run.using(branch=object()):
        if not (once() if is_some else perhaps(is_expected=is_script)):
            return None
        first, lengths = run.journal.mark(), _growth(start)
        if is_warm or (once() if is_counted else perhaps(is_expected=is_script)):
            turns = 1 if is_warm else 2
            steady = [(each, old, step) for each, old, step in lengths if _length(each) == old + turns * step]
            if (
                _widen(start if is_warm else first, start, perhaps)
                and is_counted
                and len(run.parked) == parked
            ):
                for grown, old, step in steady:
                    _set_count(current(grown), old + step * rest.count)
    if not is_some:
        merge(start)
    return None


def _set_count(stretched: Any, count: int) -> None:
    if isinstance(stretched, Many):
        run.journal.touch(vars(stretched), stretched)
        stretched.count = count


def _length(grown: Any) -> int | None:
    return len(grown) if current(grown) is grown else None


def _growth(start: int) -> list[tuple[Any, int, int]]:
    """Each list that has grown since `start`, with its length then and what it has gained."""
    lists = [each for each in run.journal.since(start) if type(each.target) is list]
    return [
        (each.target, len(each.contents), len(each.target) - len(each.contents))
        for each in lists
        if not each.replacement and (_length(each.target) or 0) > len(each.contents)
    ]


def _widen(before: int, start: int, turn: Callable[[], bool]) -> bool:
    """True if every further turn is sure to take the same way through the body."""
    forks, passes = run.fork_count, 0
    while _merged(before, passes):
        if passes == MAX_PASSES:
            forget_changes(start)
            return False
        before, passes = run.journal.mark(), passes + 1
        if not turn():
            return False
    return run.fork_count == forks + passes


def _merged(before: int, passes: int) -> bool:
    # An object that each turn makes anew would add an option for ever.
    with run.using(max_options=run.max_options if passes == 0 else 0):
        return merge(before)


def forget_changes(mark: int) -> None:
    for target, contents, _, owner in run.journal.since(mark):
        if isinstance(owner, Scope):
            run.journal.touch(target, owner)
            target.update({name: OPAQUE for name, value in target.items() if contents.get(name) is not value})
        else:
            forget(target, owner)
