"""Finds values for the symbols that agree with every size seen in a call, whatever their order."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

from .._rules.branching import Undecidable
from .._rules.shapes import show
from .._rules.symbolic import Symbol, is_symbolic, terms_of
from .._rules.unknown import is_unknown
from .sizes import Axes, Sizes, evaluate, lone_symbol, spread


class Place(NamedTuple):
    """A value in a call, in the words of an error message."""

    where: str
    expected: str
    actual: str


class Equation(NamedTuple):
    size: int | Symbol
    # An int for a size, a tuple for several axes, and the dtype and shape as text for a whole tensor.
    value: Any
    place: Place
    axis: int | None = None


class Refusal(NamedTuple):
    place: Place
    reason: str


class Choice(NamedTuple):
    """The members of a union that a value may be. The facts of one of them must hold."""

    options: tuple[tuple[Fact, ...], ...]


Fact: TypeAlias = Equation | Refusal | Choice
Known: TypeAlias = dict[Symbol, Any]


class Conflict(Exception):
    def __init__(self, place: Place, reason: str, known: Known) -> None:
        where, expected, actual = place
        message = f"{where} must be {expected}, not {actual}" + (f": {reason}" if reason else "")
        if known:
            bound = ", ".join(f"{name} = {_shown(value)}" for name, value in known.items())
            message += f" (sizes bound so far: {bound})"
        super().__init__(message)


def _shown(value: object) -> str:
    return show(value) if isinstance(value, tuple) else str(value)


def shape_facts(sizes: Sizes, shape: Sequence[Any], place: Place, *, axes: bool = True) -> Iterator[Fact]:
    is_variadic = [isinstance(size, Axes) for size in sizes]
    groups = spread(is_variadic, shape)
    if groups is None:
        least = "at least " if True in is_variadic else ""
        yield Refusal(place, f"it is {len(shape)}D, not {least}{is_variadic.count(False)}D")
        return
    axis = 0
    for size, group in zip(sizes, groups):
        if isinstance(size, Axes):
            if size.name is not None:
                yield Equation(size.name, group, place)
        elif size is not None:
            yield Equation(lone_symbol(size) or size, group[0], place, axis if axes else None)
        axis += len(group)


def solve(facts: Iterable[Fact], given: Known | None = None) -> Known:
    """The value of each symbol that the facts determine. Raises `Conflict` if they cannot all hold."""
    known = dict(given or {})
    pending: list[Equation] = []
    choices: list[Choice] = []
    for fact in facts:
        if isinstance(fact, Refusal):
            raise Conflict(fact.place, fact.reason, known)
        if isinstance(fact, Choice):
            choices.append(fact)
        elif is_symbolic(fact.size):
            # Arithmetic waits for the plain sizes, so that it is what an error blames.
            pending.append(fact)
        else:
            _settle(fact, known)
    while len(left := [each for each in pending if not _settle(each, known)]) < len(pending):
        pending = left
    for position, choice in enumerate(choices):
        if not any(_already_holds(option, known) for option in choice.options):
            return _try_each(choice, [*pending, *choices[position + 1 :]], known)
    return known


def _already_holds(facts: Iterable[Fact], known: Known) -> bool:
    try:
        return len(solve(facts, known)) == len(known)
    except Conflict:
        return False


def _try_each(choice: Choice, rest: list[Fact], known: Known) -> Known:
    conflicts = []
    for option in choice.options:
        try:
            return solve([*option, *rest], known)
        except Conflict as conflict:
            conflicts.append(conflict)
    raise conflicts[0]


def _settle(equation: Equation, known: Known) -> bool:
    """Checks an equation or learns from it. False if too much is still unknown."""
    size, value = equation.size, equation.value
    if isinstance(size, Symbol):
        if size not in known and type(value) is int and value < 0:
            raise _conflict(equation, "a size cannot be negative", known)
        wanted = known.setdefault(size, value)
    else:
        try:
            wanted = evaluate(size, known)
        except (ZeroDivisionError, Undecidable):
            raise _conflict(equation, f"{size} divides by zero", known) from None
        if is_symbolic(wanted) or is_unknown(wanted):
            return is_symbolic(wanted) and _invert(equation, wanted, known)
    if wanted != value:
        name = "" if type(size) is int else f"{size} = "
        raise _conflict(equation, f"{_shown(value)} does not match {name}{_shown(wanted)}", known)
    return True


def _invert(equation: Equation, size: int, known: Known) -> bool:
    """Solves `scale * name + offset == value`, if `size` has that form."""
    match [term for term in terms_of(size) if term[0]]:
        case [((Symbol() as name,), scale)]:
            solution, remainder = divmod(equation.value - evaluate(size, {name: 0}), scale)
            if remainder or solution < 0:
                raise _conflict(equation, f"no {name} makes {equation.size} equal {equation.value}", known)
            known[name] = solution
            return True
    return False


def _conflict(equation: Equation, reason: str, known: Known) -> Conflict:
    axis = "" if equation.axis is None else f" at axis {equation.axis}"
    return Conflict(equation.place, reason + axis, known)
