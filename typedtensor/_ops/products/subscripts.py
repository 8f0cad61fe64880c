"""The notation of `einsum`."""

from __future__ import annotations

import string
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from ..._rules.errors import ArgumentError, ArgumentTypeError, ShapeError

# In the order of the numbers that stand for them in sublists.
_LETTERS = string.ascii_uppercase + string.ascii_lowercase
_FIRST_UNNAMED = 0x100


def unnamed(count: int) -> str:
    """Subscripts for axes without a letter. A shorter run ends a longer one, as in broadcasting."""
    return "".join(chr(_FIRST_UNNAMED + position) for position in reversed(range(count)))


def describe(subscript: str) -> str:
    if subscript in _LETTERS:
        return f"subscript {subscript}"
    return f"axis {_FIRST_UNNAMED - ord(subscript) - 1} of the ellipsis"


def from_sublist(sublist: object) -> str:
    """The text for subscripts given as numbers."""
    if not isinstance(sublist, (list, tuple)):
        raise ArgumentTypeError(f"subscripts must be a list of ints, not {type(sublist).__name__}")
    for item in sublist:
        if item is not ... and not (isinstance(item, int) and 0 <= item < len(_LETTERS)):
            raise ArgumentError(
                f"a subscript must be ... or an int from 0 to {len(_LETTERS) - 1}, not {item!r}"
            )
    return "".join("..." if item is ... else _LETTERS[item] for item in sublist)


def _letters(term: str, owner: str) -> str:
    letters = term.replace("...", "", 1).replace(" ", "")
    for character in letters:
        if character == ".":
            raise ArgumentError(f"the dots in {term!r} for {owner} are not one ellipsis")
        if character not in _LETTERS:
            raise ArgumentError(f"the subscript {character!r} of {owner} is not a letter")
    return letters


def _expanded(term: str, count: int) -> str:
    return term.replace("...", unnamed(count)).replace(" ", "")


@lru_cache(maxsize=1024)
def parse(equation: str, ranks: Sequence[int]) -> tuple[tuple[str, ...], str]:
    """One subscript for each axis of each operand, and of the result."""
    left, arrow, right = equation.partition("->")
    given = left.split(",")
    if len(given) != len(ranks):
        raise ArgumentError(f"{equation!r} is for {len(given)} operands, not {len(ranks)}")
    terms, widest = [], 0
    counts: Counter[str] = Counter()
    for position, (term, rank) in enumerate(zip(given, ranks)):
        letters = _letters(term, f"operand {position}")
        spare = rank - len(letters)
        if spare < 0 or (spare and "..." not in term):
            raise ShapeError(
                f"the subscripts {term.strip()!r} do not fit operand {position}, which is {rank}D"
            )
        terms.append(_expanded(term, spare))
        widest = max(widest, spare)
        counts.update(letters)
    if not arrow:
        right = "..." + "".join(sorted(letter for letter, count in counts.items() if count == 1))
    for letter, count in Counter(_letters(right, "the result")).items():
        if letter not in counts:
            raise ArgumentError(f"the result's subscript {letter} is in no operand")
        if count > 1:
            raise ArgumentError(f"the result has the subscript {letter} twice")
    return tuple(terms), _expanded(right, widest)
