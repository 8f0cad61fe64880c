"""Binds the size variables of a signature to the sizes of a call, whatever their order.

The run-time checks give it ints, and the checker symbolic sizes too. What is unknown binds nothing and
contradicts nothing.
"""

from __future__ import annotations

from collections.abc import Container, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from .branching import Undecidable
from .runs import ANY_RUN, Axis, Run, has_run, show_sizes
from .symbolic import (
    Symbol,
    divide_exactly,
    from_terms,
    is_symbolic,
    reconciled,
    substituted,
    symbols_in,
    terms_of,
)
from .unknown import is_unknown


class Place(NamedTuple):
    """A value in a call, in the words of an error message."""

    where: str
    expected: str
    actual: str


class Equation(NamedTuple):
    size: int | Symbol
    # An int for a size, a tuple for a run of axes, and text for a dtype or a tensor: "int8" or "int8[2, 3]".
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
# The identities of the symbols to bind, or None for all. Any other symbol stands for itself.
Variables: TypeAlias = Container[Hashable] | None


class Conflict(Exception):
    """`fault` is the message without the sizes bound so far."""

    def __init__(self, place: Place, reason: str, known: Known) -> None:
        where, expected, actual = place
        self.fault = f"{where} must be {expected}, not {actual}" + (f": {reason}" if reason else "")
        bound = ", ".join(f"{name} = {_shown(value)}" for name, value in known.items())
        super().__init__(self.fault + (f" (sizes bound so far: {bound})" if known else ""))


def _shown(value: object) -> str:
    return show_sizes(value, "?") if isinstance(value, tuple) else str(value)


def size_facts(size: Axis, value: Axis, place: Place, axis: int | None = None) -> Iterator[Fact]:
    if isinstance(size, int) and value is not None and not is_unknown(size) and not is_unknown(value):
        yield Equation(lone_symbol(size) or size, value, place, axis)


def shape_facts(
    sizes: Sequence[Axis], shape: Sequence[Axis], place: Place, *, axes: bool = True
) -> Iterator[Fact]:
    """What follows from a value of `shape` having `sizes`. Without `axes`, a message names no axis."""
    least = sum(not isinstance(size, Run) for size in sizes)
    if not has_run(shape) and (len(shape) < least or (len(shape) > least and not has_run(sizes))):
        yield Refusal(place, f"it is {len(shape)}D, not {'at least ' * has_run(sizes)}{least}D")
        return
    # The axes line up from each end as far as the first run.
    head = _leading(sizes, shape)
    tail = _leading(sizes[head:][::-1], shape[head:][::-1])
    for axis in range(head):
        yield from size_facts(sizes[axis], shape[axis], place, axis if axes else None)
    match sizes[head : len(sizes) - tail]:
        case [Run() as run] if run.origin is not None:
            middle = tuple(None if is_unknown(each) else each for each in shape[head : len(shape) - tail])
            if ANY_RUN not in middle:
                yield Equation(run.symbol, middle, place)
    for axis in range(-tail, 0):
        number = axis if has_run(shape) else axis + len(shape)
        yield from size_facts(sizes[axis], shape[axis], place, number if axes else None)


def _leading(first: Sequence[Axis], second: Sequence[Axis]) -> int:
    pairs = list(zip(first, second))
    return next((axis for axis, pair in enumerate(pairs) if has_run(pair)), len(pairs))


def lone_symbol(size: int) -> Symbol | None:
    match terms_of(size):
        case (((Symbol() as name,), 1),):
            return name
    return None


def _size_of(name: Symbol) -> int:
    return from_terms([((name,), 1)])


def evaluate(size: int, known: Mapping[Symbol, Any]) -> int:
    """`size` with the known symbols replaced. The result is symbolic if others remain."""
    if not is_symbolic(size):
        return size
    return substituted(size, lambda name: known[name] if name in known else _size_of(name))


def solve(facts: Iterable[Fact], given: Known | None = None, variables: Variables = None) -> Known:
    """The value of each variable that the facts determine. Raises `Conflict` if they cannot all hold.

    Only the left of an equation holds variables, so a function may pass its own sizes to itself.
    """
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
            _settle_plain(fact, known, variables)
    while len(left := [each for each in pending if not _settle(each, known, variables)]) < len(pending):
        pending = left
    for position, choice in enumerate(choices):
        if not any(_already_holds(option, known, variables) for option in choice.options):
            return _try_each(choice, [*pending, *choices[position + 1 :]], known, variables)
    return known


def _already_holds(facts: Iterable[Fact], known: Known, variables: Variables) -> bool:
    try:
        return len(solve(facts, known, variables)) == len(known)
    except Conflict:
        return False


def _try_each(choice: Choice, rest: list[Fact], known: Known, variables: Variables) -> Known:
    conflicts = []
    for option in choice.options:
        try:
            return solve([*option, *rest], known, variables)
        except Conflict as conflict:
            conflicts.append(conflict)
    raise conflicts[0]


def _is_open(name: Symbol, known: Known, variables: Variables) -> bool:
    return name not in known and (variables is None or name.identity in variables)


def _settle_plain(equation: Equation, known: Known, variables: Variables) -> None:
    name, value = equation.size, equation.value
    if not isinstance(name, Symbol):
        _compare(equation, name, known)
    elif _is_open(name, known, variables):
        if type(value) is int and value < 0:
            raise _conflict(equation, "a size cannot be negative", known)
        known[name] = value
    elif name in known:
        _compare(equation, known[name], known)
        if isinstance(value, str) and isinstance(known[name], str):
            known[name] = max(known[name], value, key=len)
        elif isinstance(value, tuple) and None in known[name] and not has_run((*known[name], *value)):
            known[name] = tuple(new if old is None else old for old, new in zip(known[name], value))
    elif isinstance(value, int):
        _compare(equation, _size_of(name), known)


def _agree(first: Any, second: Any) -> bool:
    if first is None or second is None or first == second:
        return True
    if isinstance(first, str) and isinstance(second, str):
        return first.partition("[")[0] == second or second.partition("[")[0] == first
    if isinstance(first, tuple) and isinstance(second, tuple):
        return has_run((*first, *second)) or (len(first) == len(second) and all(map(_agree, first, second)))
    return is_symbolic(first) and is_symbolic(second) and reconciled(first, second) is not None


def _compare(equation: Equation, wanted: Any, known: Known) -> None:
    if not _agree(wanted, equation.value):
        name = "" if str(equation.size) == _shown(wanted) else f"{equation.size} = "
        raise _conflict(equation, f"{_shown(equation.value)} does not match {name}{_shown(wanted)}", known)


def _settle(equation: Equation, known: Known, variables: Variables) -> bool:
    """Checks arithmetic or learns from it. False if too much is still unknown."""
    assert not isinstance(equation.size, Symbol)
    # Each open variable gets a stand-in, since the values of the others may hold a symbol just like it.
    opened = {
        Symbol(name.name, (Equation, name.identity)): name
        for name in symbols_in(equation.size)
        if _is_open(name, known, variables)
    }
    try:
        wanted = evaluate(equation.size, known | {name: _size_of(new) for new, name in opened.items()})
    except (ZeroDivisionError, Undecidable):
        raise _conflict(equation, f"{equation.size} divides by zero", known) from None
    if is_unknown(wanted):
        return True
    match list(symbols_in(wanted) & opened.keys()):
        case []:
            _compare(equation, wanted, known)
            return True
        case [stand_in] if line := _as_line(wanted, stand_in):
            return _invert(equation, opened[stand_in], *line, known)
    return False


def _as_line(size: int, name: Symbol) -> tuple[int, int] | None:
    """The scale and the offset, if `size` is `scale * name + offset`."""
    offset = from_terms(term for term in terms_of(size) if name not in symbols_in(from_terms([term])))
    scale = divide_exactly(size - offset, _size_of(name))
    return None if scale is None or name in symbols_in(scale) else (scale, offset)


def _invert(equation: Equation, name: Symbol, scale: int, offset: int, known: Known) -> bool:
    solution = divide_exactly(equation.value - offset, scale)
    if solution is not None and (is_symbolic(solution) or solution >= 0):
        known[name] = solution
        return True
    if any(map(is_symbolic, (equation.value, scale, offset))):
        return False
    raise _conflict(equation, f"no {name} makes {equation.size} equal {equation.value}", known)


def _conflict(equation: Equation, reason: str, known: Known) -> Conflict:
    axis = "" if equation.axis is None else f" at axis {equation.axis}"
    return Conflict(equation.place, reason + axis, known)
