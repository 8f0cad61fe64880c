"""Symbolic sizes: when two that differ are a mistake, and when one becomes the other."""

from __future__ import annotations

import ast
import enum
import math
import re
from collections.abc import Hashable, Sequence
from typing import Any, NoReturn

from typedtensor._rules.branching import Undecidable
from typedtensor._rules.errors import ArgumentTypeError, DTypeError, ShapeError
from typedtensor._rules.solver import evaluate, lone_symbol
from typedtensor._rules.symbolic import (
    Symbol,
    as_fraction,
    divide_exactly,
    divisors_in,
    from_terms,
    is_symbolic,
    lower_bound,
    substituted,
    symbol,
    symbols_in,
    terms_of,
)
from typedtensor._rules.unknown import is_unknown

from ..report import ARGUMENT, VARIABLE
from .findings import note_assumption
from .state import run

# Divisible by whatever code is likely to divide a size by.
_ROUND = 720_720 * 1024
_WIDTHS = re.compile(r"dim|width|height|feat|chan|size|emb|hidden|len|model|vocab|class|^\w$", re.IGNORECASE)

Pair = tuple[int, int]


class Restart(BaseException):
    """Something was learnt about a size, so the pass starts again."""


class Verdict(enum.Enum):
    MISTAKE = enum.auto()
    # A mistake, unless some path gets past it: a flag may be what says that the two are equal.
    SUSPECT = enum.auto()
    # It holds for some sizes, and so is a requirement on callers.
    REQUIREMENT = enum.auto()


def choose(question: Hashable) -> bool:
    """False at first. The start is followed again with True."""
    attempt, run.events = run.attempt, run.events + 1
    return attempt.asked.setdefault(question, attempt.answers.get(question, False))


def size_named(name: str, identity: str) -> int:
    attempt = run.attempt
    made = attempt.made[Symbol(name, identity)] = evaluate(symbol(name, identity), attempt.learnt)
    return made


def learn(name: Symbol, size: int) -> NoReturn:
    learnt = run.attempt.learnt
    learnt.update({other: evaluate(value, {name: size}) for other, value in learnt.items()} | {name: size})
    # What was noted in the remembered calls goes with this pass.
    run.memory.clear()
    raise Restart


def sampled(count: Any) -> Any:
    """A constructor's count of layers becomes 2, since the layers have to be built."""
    is_building = is_symbolic(count) and any(frame.name.endswith("__init__") for frame in run.stack)
    if not is_building:
        return count
    for name in sorted(symbols_in(count), key=str):
        if name.identity == ARGUMENT and not _WIDTHS.search(name.name.rpartition(".")[2]):
            learn(name, 2)
    return count


def doubt(*sizes: int) -> None:
    for size in filter(is_symbolic, sizes):
        run.events += 1
        run.attempt.doubted |= symbols_in(size)


def _solutions(difference: int) -> list[tuple[Symbol, int | None]]:
    """Each symbol that is a term of its own, variables first, with the size that makes `difference` 0."""
    found = []
    for monomial, scale in terms_of(difference):
        rest = difference - from_terms([(monomial, scale)])
        if len(monomial) == 1 and isinstance(name := monomial[0], Symbol) and name not in symbols_in(rest):
            size = divide_exactly(-rest, scale)
            found.append((name, size if size is not None and (lower_bound(size) or 0) > 0 else None))
    return sorted(found, key=lambda each: (each[0].identity != VARIABLE, each[0].name))


def assume_equal(left: int, right: int) -> None:
    """A condition of the user's says so."""
    for name, size in _solutions(left - right):
        if size is not None:
            learn(name, size)
    doubt(left, right)


def may_be_equal(left: int, right: int) -> bool:
    difference = left - right
    return not any((lower_bound(each) or 0) > 0 for each in (difference, -difference))


def _variables(size: int) -> set[Symbol]:
    return {each for each in symbols_in(size) if each.identity == VARIABLE}


def _agree_for_round_sizes(left: int, right: int) -> bool:
    """Whether only rounding sets them apart."""
    divisors = divisors_in(left - right)
    if any(map(is_symbolic, divisors)):
        return as_fraction(left - right)[0] == 0
    order = sorted(symbols_in(left - right), key=str)
    return any(
        substituted(left - right, lambda each: _ROUND * (7 + 6 * order.index(each)) + offset) == 0  # noqa: B023
        for offset in range(32 if divisors else 0)
    )


def _cancelled(left: int, right: int) -> tuple[int, int]:
    """Both without the symbols that divide both."""
    for name in symbols_in(left) & symbols_in(right):
        factor = symbol(name.name, name.identity)
        if None not in (parts := (divide_exactly(left, factor), divide_exactly(right, factor))):
            return _cancelled(*parts)  # type: ignore[arg-type]
    return left, right


def mentions(text: str, size: object) -> bool:
    return re.search(rf"(?<![\w.]){re.escape(str(size))}(?![\w.])", text) is not None


def weigh(
    error: Exception, unequal: Sequence[Pair], *, may_be_one: bool = False
) -> tuple[Verdict, Pair | None]:
    """The verdict on an error, and its two sizes. `unequal` are those found to differ on the way to it."""
    fact = str(error.args[0]) if error.args else ""
    pair = error.sizes if isinstance(error, ShapeError) else None
    if pair is None and unequal and not isinstance(error, (DTypeError, ArgumentTypeError)):
        pair = next((each for each in reversed(unequal) if all(mentions(fact, size) for size in each)), None)
        names = symbols_in(unequal[-1][0]) | symbols_in(unequal[-1][1])
        is_about_rank = re.search(r"rank|dimensions|\dD\b|out of range", fact)
        if pair is None and not is_about_rank and any(mentions(fact, name) for name in names):
            note_assumption()
            return Verdict.REQUIREMENT, None
    return Verdict.MISTAKE if pair is None else judge(*pair, may_be_one=may_be_one), pair


def judge(left: int, right: int, *, may_be_one: bool = False) -> Verdict:
    """What it means that two sizes must be equal and are not. If a symbol can become one, it restarts."""
    try:
        verdict = _judge(left, right, may_be_one)
    except (Undecidable, AttributeError, ZeroDivisionError):
        # A size grew past what a polynomial holds.
        verdict = Verdict.REQUIREMENT
    if verdict is Verdict.REQUIREMENT:
        note_assumption()
    return verdict


def _judge(left: int, right: int, may_be_one: bool) -> Verdict:
    difference = left - right
    if not is_symbolic(difference):
        return Verdict.REQUIREMENT if is_unknown(difference) else Verdict.MISTAKE
    if symbols_in(difference) & run.attempt.doubted or _agree_for_round_sizes(left, right):
        return Verdict.REQUIREMENT
    *scales, constant = [scale for _, scale in terms_of(difference)]
    if not terms_of(difference)[-1][0] and constant % math.gcd(*scales):
        return Verdict.MISTAKE
    if is_rounded := bool(divisors_in(difference)):
        (a, b), (c, d) = as_fraction(left), as_fraction(right)
        left, right = a * d, c * b
    left, right = _cancelled(left, right)
    names = symbols_in(left - right)
    if not names:
        return Verdict.MISTAKE
    if all(each.identity == VARIABLE for each in names) and _variables(left) and _variables(right):
        return Verdict.REQUIREMENT if run.attempt.are_akin(names) else Verdict.MISTAKE
    if _are_arguments_of_one_call(left, right):
        return Verdict.REQUIREMENT if _is_built_out_of_sight() else Verdict.SUSPECT
    return Verdict.REQUIREMENT if is_rounded else _solve(left - right, may_be_one)


def _are_arguments_of_one_call(left: int, right: int) -> bool:
    names = [lone_symbol(left), lone_symbol(right)]
    owners = {each.name.rpartition(".")[0] for each in names if each and each.identity == ARGUMENT}
    return all(each and each.identity == ARGUMENT for each in names) and len(owners) == 1


def _is_built_out_of_sight() -> bool:
    """Whether the file calls the class of the start where it was not followed, perhaps with equal sizes."""
    function = run.attempt.function
    cls = function and not function.has_shapes and function.owner and function.owner.cls
    if not cls or cls in run.built_by_program:
        return False
    calls = (each.func for each in ast.walk(function.source.tree) if isinstance(each, ast.Call))
    return any(isinstance(each, ast.Name) and each.id == cls.__name__ for each in calls)


def _solve(difference: int, may_be_one: bool) -> Verdict:
    variables, is_alone = _variables(difference), len(symbols_in(difference)) == 1
    for name, size in _solutions(difference):
        if variables and name not in variables:
            break
        if size is None:
            if is_alone and variables:
                return Verdict.MISTAKE
        elif (size == 1 and not may_be_one and variables) or not run.attempt.may_become(name, size):
            return Verdict.MISTAKE
        else:
            note_assumption()
            learn(name, size)
    return Verdict.REQUIREMENT
