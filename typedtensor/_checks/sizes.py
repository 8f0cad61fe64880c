"""Reads the sizes in an annotation into the checker's normal form, and works out their values."""

from __future__ import annotations

import math
import operator
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NewType, TypeAlias, TypeVar, TypeVarTuple, get_args, get_origin

import typing_extensions

from .._rules.branching import Undecidable
from .._rules.errors import ArgumentTypeError
from .._rules.size_types import Add, Div, Mul, Sub
from .._rules.symbolic import Atom, Symbol, from_terms, is_symbolic, symbol, terms_of
from .._rules.unknown import is_unknown

T = TypeVar("T")

_ARITHMETIC = {Add: operator.add, Sub: operator.sub, Mul: operator.mul, Div: operator.floordiv}


@dataclass(frozen=True)
class Axes:
    """Any number of axes, named by a `TypeVarTuple` or not at all."""

    name: Symbol | None = None

    def __str__(self) -> str:
        return "..." if self.name is None else str(self.name)


# An int may be symbolic, and None is unknown.
Sizes: TypeAlias = tuple[int | Axes | None, ...]
# What the type parameters of an alias or a class stand for.
Substitution: TypeAlias = Mapping[object, Sizes]


def symbol_for(variable: Any, identity: Hashable = None) -> Symbol:
    star = "*" if isinstance(variable, TypeVarTuple) else ""
    return Symbol(star + variable.__name__, identity or variable)


def sizes_named(variable: Any, identity: Hashable = None) -> Sizes:
    name = symbol_for(variable, identity)
    return (Axes(name) if isinstance(variable, TypeVarTuple) else symbol(name.name, name.identity),)


def unpacked(annotation: Any) -> Any:
    """The `X` of `*X`, or None for an annotation without a star."""
    origin = get_origin(annotation)
    if getattr(origin, "_name", None) == "Unpack":
        return get_args(annotation)[0]
    return origin[get_args(annotation)] if origin and getattr(annotation, "__unpacked__", False) else None


def read_sizes(annotations: Sequence[Any], substitution: Substitution) -> Sizes:
    sizes: Sizes = ()
    for annotation in annotations:
        starred = unpacked(annotation)
        if starred is None:
            sizes += (_read_size(annotation, substitution),)
        elif isinstance(starred, TypeVarTuple):
            sizes += substitution.get(starred, sizes_named(starred))
        elif get_args(starred) in ((Any, ...), (int, ...)):
            sizes += (Axes(),)
        else:
            sizes += read_sizes(get_args(starred), substitution)
    return sizes


def _read_size(annotation: Any, substitution: Substitution) -> Any:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if annotation is Any or annotation is int:
        return None
    if isinstance(annotation, TypeVar) or _is_new_integer(annotation):
        return substitution.get(annotation, sizes_named(annotation))[0]
    if origin in (Literal, typing_extensions.Literal) and [type(each) for each in arguments] == [int]:
        return arguments[0]
    if origin not in _ARITHMETIC:
        raise ArgumentTypeError(f"{annotation!r} is not a size; {_advice(annotation)}")
    left, right = (_read_size(each, substitution) for each in arguments)
    try:
        size = None if left is None or right is None else _ARITHMETIC[origin](left, right)
    except (ZeroDivisionError, Undecidable):
        raise ArgumentTypeError(f"the size {left} is divided by zero") from None
    return None if is_unknown(size) else size


def _is_new_integer(annotation: Any) -> bool:
    return isinstance(annotation, NewType) and (
        annotation.__supertype__ is int or _is_new_integer(annotation.__supertype__)
    )


def _advice(annotation: object) -> str:
    if type(annotation) is int:
        return f"write Literal[{annotation}]"
    if isinstance(annotation, TypeVarTuple):
        return f"write *{annotation.__name__}"
    if annotation is ...:
        return "write *tuple[Any, ...] for any number of axes"
    return "use a TypeVar, a NewType of int, a Literal of one int, Any, or Add, Sub, Mul or Div of two sizes"


def show_sizes(sizes: Sizes) -> str:
    return f"[{', '.join('Any' if size is None else str(size) for size in sizes)}]"


def spread(is_variadic: Sequence[bool], values: Sequence[T]) -> list[tuple[T, ...]] | None:
    """The values that fall to each place: one, or all that are left over for the variadic place."""
    spare = len(values) - is_variadic.count(False)
    if spare < 0 or (spare and True not in is_variadic):
        return None
    groups, start = [], 0
    for variadic in is_variadic:
        end = start + (spare if variadic else 1)
        groups.append(tuple(values[start:end]))
        start = end
    return groups


def lone_symbol(size: int) -> Symbol | None:
    match terms_of(size):
        case (((Symbol() as name,), 1),):
            return name
    return None


def evaluate(size: int, known: Mapping[Symbol, Any]) -> int:
    """`size` with the known symbols replaced. The result is symbolic if others remain."""

    def value_of(atom: Atom) -> Any:
        if isinstance(atom, Symbol):
            return known[atom] if atom in known else from_terms([((atom,), 1)])
        return evaluate(atom.numerator, known) // evaluate(atom.denominator, known)

    if not is_symbolic(size):
        return size
    return sum(scale * math.prod(map(value_of, monomial)) for monomial, scale in terms_of(size))
