"""Reads the sizes in an annotation into the checker's normal form."""

from __future__ import annotations

import operator
from collections.abc import Hashable, Mapping, Sequence
from typing import (
    Annotated,
    Any,
    ForwardRef,
    Literal,
    NewType,
    TypeAlias,
    TypeVar,
    TypeVarTuple,
    Unpack,
    get_args,
    get_origin,
)

import typing_extensions

from .._rules.branching import Undecidable
from .._rules.errors import ArgumentTypeError
from .._rules.runs import ANY_RUN, Run, Sizes, spread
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
        elif is_alias(get_origin(starred) or starred):
            value, inner = _aliased(starred, substitution)
            sizes += read_sizes([Unpack[value]], inner)
        elif get_origin(starred) is not tuple:
            raise ArgumentTypeError(
                f"{annotation!r} is not a group of sizes; put a star on a TypeVarTuple or a tuple"
            )
        elif get_args(starred) in ((Any, ...), (int, ...)):
            sizes += (ANY_RUN,)
        else:
            sizes += read_sizes(get_args(starred), substitution)
    return sizes


def _read_size(annotation: Any, substitution: Substitution) -> Any:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if annotation is Any or annotation is int:
        return None
    if origin is Annotated:
        return _read_size(arguments[0], substitution)
    if is_alias(origin or annotation):
        return _read_size(*_aliased(annotation, substitution))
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


def is_alias(value: object) -> bool:
    """Whether `value` comes from a `type` statement, or from its backport."""
    return type(value).__name__ == "TypeAliasType"


def _aliased(annotation: Any, substitution: Substitution) -> tuple[Any, Substitution]:
    """The value of an alias, and what the variables in it stand for."""
    alias = get_origin(annotation) or annotation
    parameters, given = alias.__type_params__, read_sizes(get_args(annotation), substitution)
    is_variadic = [isinstance(each, TypeVarTuple) for each in parameters]
    groups = spread(is_variadic, given) if given else [(ANY_RUN if each else None,) for each in is_variadic]
    if groups is None:
        raise ArgumentTypeError(f"{alias.__name__} takes {len(parameters)} sizes, not {len(given)}")
    value = alias.__value__
    if isinstance(value, str):
        names = {each.__name__: each for each in parameters}
        value = typing_extensions.evaluate_forward_ref(
            ForwardRef(value, module=alias.__module__), locals=names
        )
    return value, {**substitution, **dict(zip(parameters, groups))}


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
