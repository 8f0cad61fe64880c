"""Symbolic sizes in one normal form: integer polynomials over symbols and floor quotients.

They pass for `int`, so rules are written once, on ints. A constant is always a real `int`.
"""

from __future__ import annotations

import math
import operator
import threading
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NoReturn, TypeAlias, cast

from .branching import Undecidable, decide
from .unknown import Unknown, unknown_size

# A size with more terms or factors than this is unknown, which bounds the checker's work.
MAX_TERMS = 64

# Rules do the same few sums again and again.
_remembered = lru_cache(maxsize=4096, typed=True)


@dataclass(frozen=True)
class Symbol:
    """A named size. `identity` tells apart symbols of one name."""

    name: str
    identity: Hashable = None

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class Quotient:
    numerator: int
    denominator: int

    def __str__(self) -> str:
        return f"{_grouped(self.numerator)} // {_grouped(self.denominator)}"


Atom: TypeAlias = Symbol | Quotient
Monomial: TypeAlias = tuple[Atom, ...]
Terms: TypeAlias = tuple[tuple[Monomial, int], ...]


def _arithmetic(exact: Callable[[int, int], int], inexact: Callable[[Any, Any], Any]) -> tuple[Any, Any]:
    """A binary method and its reflection. Anything but a size on the other side gives an unknown."""

    def forward(self: int, other: int) -> Any:
        return exact(self, other) if _is_size(other) else _unknown_result(inexact, other)

    def reflected(self: int, other: int) -> Any:
        return exact(other, self) if _is_size(other) else _unknown_result(inexact, other)

    return forward, reflected


def _is_size(value: object) -> bool:
    return type(value) in (int, bool, Polynomial)


def _unknown_result(operation: Callable[[Any, Any], Any], other: object) -> Any:
    return operation(Unknown(), other) if isinstance(other, (int, float, complex)) else NotImplemented


def terms_of(size: int) -> Terms:
    """The (monomial, coefficient) pairs of a size, in canonical order, with the constant last."""
    if type(size) in (int, bool):
        return (((), int(size)),) if size else ()
    return cast(Polynomial, size).terms


@lru_cache(maxsize=1024)
def _atom_order(atom: Atom) -> tuple[bool, str, str]:
    return isinstance(atom, Quotient), str(atom), repr(atom)


def _weight(terms: Iterable[tuple[Monomial, int]]) -> int:
    """How many atoms there are, those inside quotients included."""
    atoms = [atom for monomial, _ in terms for atom in monomial]
    parts = [part for a in atoms if isinstance(a, Quotient) for part in (a.numerator, a.denominator)]
    return len(atoms) + sum(_weight(terms_of(part)) for part in parts)


def from_terms(terms: Iterable[tuple[Monomial, int]]) -> int:
    totals: Counter[Monomial] = Counter()
    for monomial, coefficient in terms:
        totals[tuple(sorted(monomial, key=_atom_order))] += coefficient
    kept = [term for term in totals.items() if term[1]]
    if not any(monomial for monomial, _ in kept):
        return totals[()]
    if _weight(kept) > MAX_TERMS:
        return unknown_size()
    kept.sort(key=lambda term: (-len(term[0]), [_atom_order(atom) for atom in term[0]]))
    return cast(int, Polynomial(tuple(kept)))


@_remembered
def symbol(name: str, identity: Hashable = None) -> int:
    return from_terms([((Symbol(name, identity),), 1)])


@_remembered
def _add(left: int, right: int) -> int:
    return from_terms(terms_of(left) + terms_of(right))


def _subtract(left: int, right: int) -> int:
    return _add(left, _multiply(right, -1))


@_remembered
def _multiply(left: int, right: int) -> int:
    return from_terms((a + b, p * q) for a, p in terms_of(left) for b, q in terms_of(right))


def _without(monomial: Monomial, factors: Monomial) -> Monomial | None:
    remaining = Counter(monomial)
    remaining.subtract(factors)
    return None if min(remaining.values(), default=0) < 0 else tuple(remaining.elements())


@_remembered
def divide_exactly(numerator: int, denominator: int) -> int | None:
    """The polynomial that gives `numerator` when multiplied by `denominator`, if there is one."""
    lead, scale = terms_of(denominator)[0]
    result = 0
    while _is_size(numerator) and terms_of(numerator):
        monomial, coefficient = terms_of(numerator)[0]
        rest = _without(monomial, lead)
        if rest is None or coefficient % scale:
            return None
        step = from_terms([(rest, coefficient // scale)])
        result, numerator = result + step, numerator - step * denominator
    return result if _is_size(numerator) else None


@_remembered
def _floor_divide(numerator: int, denominator: int) -> int:
    if not terms_of(denominator):
        raise Undecidable
    exact = divide_exactly(numerator, denominator)
    if exact is not None:
        return exact
    if type(denominator) is int:
        return _divide_by_constant(numerator, denominator)
    terms = terms_of(numerator) + terms_of(denominator)
    shared = Counter(terms[0][0])
    for monomial, _ in terms:
        shared &= Counter(monomial)
    common = from_terms([(tuple(shared.elements()), math.gcd(*(scale for _, scale in terms)))])
    if common != 1:
        return (numerator // common) // (denominator // common)
    return from_terms([((Quotient(numerator, denominator),), 1)])


def _divide_by_constant(numerator: int, divisor: int) -> int:
    if divisor < 0:
        return -numerator // -divisor
    whole = from_terms((monomial, scale // divisor) for monomial, scale in terms_of(numerator))
    rest = numerator - whole * divisor
    if type(rest) is int:
        return whole
    common = math.gcd(divisor, *(scale for monomial, scale in terms_of(rest) if monomial))
    if common > 1:
        reduced = from_terms((monomial, scale // common) for monomial, scale in terms_of(rest))
        return whole + reduced // (divisor // common)
    for monomial, scale in terms_of(rest):
        inner = monomial[0] if len(monomial) == 1 and scale == 1 else None
        if isinstance(inner, Quotient) and type(inner.denominator) is int:
            others = rest - from_terms([(monomial, 1)])
            return whole + (inner.numerator + others * inner.denominator) // (inner.denominator * divisor)
    return whole + from_terms([((Quotient(rest, divisor),), 1)])


def _modulo(numerator: int, denominator: int) -> int:
    # A symbolic remainder would differ from 0 by its form alone, and fail checks that may well hold.
    remainder = numerator - numerator // denominator * denominator
    return remainder if type(remainder) is int else unknown_size()


def _power(base: int, exponent: int) -> int:
    if type(exponent) is int and 0 <= exponent <= MAX_TERMS:
        return math.prod([base] * exponent)
    return unknown_size()


def _true_divide(numerator: int, denominator: int) -> Any:
    return Unknown(float)


def lower_bound(size: int) -> int | None:
    """The least value of a size, taking every symbol to be at least 1, if its form shows one."""
    if not _is_size(size) or any(monomial and scale < 0 for monomial, scale in terms_of(size)):
        return None
    total = 0
    for monomial, scale in terms_of(size):
        for atom in monomial:
            if isinstance(atom, Quotient):
                top = lower_bound(atom.numerator)
                if top is None or top < 0:
                    return None
                scale *= top // atom.denominator if type(atom.denominator) is int else 0
        total += scale
    return total


def provably_less(left: int, right: int) -> bool:
    return (lower_bound(right - left) or 0) > 0


def _less(left: Any, right: Any) -> Any:
    if not (_is_size(left) and _is_size(right)):
        return bool(Unknown(bool))
    if provably_less(left, right):
        return True
    return not provably_less(right, left + 1) and decide(("positive", right - left))


class _Watcher(threading.local):
    pairs: list[Any] | None = None


_watcher = _Watcher()


@contextmanager
def unequal_sizes() -> Iterator[list[tuple[int, int]]]:
    """The sizes that are found to differ inside the block, which tells the checker why a rule has failed."""
    outer, pairs = _watcher.pairs, list[tuple[int, int]]()
    _watcher.pairs = pairs
    try:
        yield pairs
    finally:
        _watcher.pairs = outer


class Polynomial:
    """A size that holds at least one symbol. Two are equal only if their normal forms are."""

    __slots__ = ("_hash", "terms")

    def __init__(self, terms: Terms) -> None:
        self.terms, self._hash = terms, hash(terms)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return int

    __add__, __radd__ = _arithmetic(_add, operator.add)
    __sub__, __rsub__ = _arithmetic(_subtract, operator.sub)
    __mul__, __rmul__ = _arithmetic(_multiply, operator.mul)
    __floordiv__, __rfloordiv__ = _arithmetic(_floor_divide, operator.floordiv)
    __mod__, __rmod__ = _arithmetic(_modulo, operator.mod)
    __pow__, __rpow__ = _arithmetic(_power, operator.pow)
    __truediv__, __rtruediv__ = _arithmetic(_true_divide, operator.truediv)

    def __neg__(self) -> Any:
        return self * -1

    def __abs__(self) -> Any:
        return -self if self < 0 else self

    def _itself(self) -> Polynomial:
        return self

    def _needs_value(self) -> NoReturn:
        raise Undecidable

    __pos__ = __floor__ = __ceil__ = __trunc__ = _itself
    __index__ = __int__ = __float__ = _needs_value

    def __eq__(self, other: object) -> bool:
        if self is other or (type(other) is Polynomial and self.terms == other.terms):
            return True
        if _watcher.pairs is not None and _is_size(other):
            _watcher.pairs.append((self, other))
        return False if type(other) is Polynomial else NotImplemented

    def __hash__(self) -> int:
        return self._hash

    def __lt__(self, other: object) -> Any:
        return _less(self, other)

    def __gt__(self, other: object) -> Any:
        return _less(other, self)

    def __le__(self, other: object) -> bool:
        return not _less(other, self)

    def __ge__(self, other: object) -> bool:
        return not _less(self, other)

    def __reduce__(self) -> tuple[Any, ...]:
        return from_terms, (self.terms,)

    def __format__(self, spec: str) -> str:
        return repr(self)

    def __repr__(self) -> str:
        return _shown(self)


@_remembered
def _shown(size: Polynomial) -> str:
    text = ""
    for monomial, scale in sorted(size.terms, key=lambda term: term[1] < 0):
        alone = len(monomial) == 1 and scale == 1
        factors = [str(a) if alone or isinstance(a, Symbol) else f"({a})" for a in monomial]
        if abs(scale) != 1 or not monomial:
            factors.insert(0, str(abs(scale)))
        text += f" {'-' if scale < 0 else '+'} {' * '.join(factors)}"
    return text[3:] if text[1] == "+" else f"-{text[3:]}"


def _grouped(size: int) -> str:
    return f"({size})" if " " in str(size) else str(size)


def is_symbolic(size: object) -> bool:
    return type(size) is Polynomial


def as_quotient(size: int) -> Quotient | None:
    """The floor quotient that `size` consists of, if it is just that."""
    match terms_of(size) if is_symbolic(size) else ():
        case (((Quotient() as quotient,), 1),):
            return quotient
    return None


@_remembered
def as_fraction(size: int) -> tuple[int, int]:
    """A numerator and denominator for `size`, assuming that each of its quotients is exact."""
    numerator, denominator = 0, 1
    for monomial, scale in terms_of(size):
        top, bottom = scale, 1
        for atom in monomial:
            if isinstance(atom, Symbol):
                top *= from_terms([((atom,), 1)])
            else:
                (a, b), (c, d) = as_fraction(atom.numerator), as_fraction(atom.denominator)
                top, bottom = top * a * d, bottom * b * c
        numerator, denominator = numerator * bottom + top * denominator, denominator * bottom
    return numerator, denominator


def symbols_in(size: int) -> set[Symbol]:
    found: set[Symbol] = set()
    for monomial, _ in terms_of(size):
        for atom in monomial:
            found |= (
                {atom}
                if isinstance(atom, Symbol)
                else symbols_in(atom.numerator) | symbols_in(atom.denominator)
            )
    return found


def substituted(size: int, replace: Callable[[Symbol], int]) -> int:
    """`size` with another size in the place of each symbol."""

    def value(atom: Atom) -> int:
        if isinstance(atom, Symbol):
            return replace(atom)
        return substituted(atom.numerator, replace) // substituted(atom.denominator, replace)

    return sum(scale * math.prod(map(value, monomial)) for monomial, scale in terms_of(size))


def divisors_in(size: int) -> list[int]:
    quotients = [atom for monomial, _ in terms_of(size) for atom in monomial if isinstance(atom, Quotient)]
    return [divisor for each in quotients for divisor in (each.denominator, *divisors_in(each.numerator))]


def reconciled(first: int, second: int) -> int | None:
    """The simpler of two sizes that are equal whenever the sizes divide as code of that kind requires.

    That covers `H * (D // H)` and `D`, and the even and odd halves `(D + 1) // 2` and `D // 2`. It does not
    cover `2 * (H // 2)` and `H`, which is how pooling loses a pixel.
    """
    divisors = divisors_in(first), divisors_in(second)
    every = [*divisors[0], *divisors[1]]
    if every and all(map(is_symbolic, every)):
        (a, b), (c, d) = as_fraction(first), as_fraction(second)
        pair = [a * d, c * b]
    elif all(divisors) and not any(map(is_symbolic, every)):
        multiple = math.prod(set(every)) ** 2
        pair = [
            substituted(size, lambda each: multiple * from_terms([((each,), 1)])) for size in (first, second)
        ]
    else:
        return None
    agree = all(map(_is_size, pair)) and pair[0] == pair[1]
    return min(first, second, key=lambda size: len(str(size))) if agree else None
