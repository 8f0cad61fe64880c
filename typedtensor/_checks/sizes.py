"""Reads the sizes in an annotation into the checker's normal form."""

from __future__ import annotations

import operator
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, Literal, NewType, TypeAlias, TypeVar, TypeVarTuple, get_args, get_origin

import typing_extensions

from .._rules.branching import Undecidable
from .._rules.errors import ArgumentTypeError
from .._rules.runs import ANY_RUN, Run, Sizes
from .._rules.size_types import Add, Div, Mul, Sub
from .._rules.symbolic import Symbol, symbol
from .._rules.unknown import is_unknown

_ARITHMETIC = {Add: operator.add, Sub: operator.sub, Mul: operator.mul, Div: operator.floordiv}

# What the type parameters of an alias or a class stand for.
Substitution: TypeAlias = Mapping[object, Sizes]


def symbol_for(variable: Any, identity: Hashable = None) -> Symbol:
    star = "*" if isinstance(variable, TypeVarTuple) else ""
    return Symbol(star + variable.__name__, identity or variable)


def sizes_named(variable: Any, identity: Hashable = None) -> Sizes:
    name = symbol_for(variable, identity)
    return (
        Run(variable.__name__, name.identity)
        if isinstance(variable, TypeVarTuple)
        else symbol(name.name, name.identity),
    )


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
            sizes += (ANY_RUN,)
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
