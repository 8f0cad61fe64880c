"""Reads an argument's syntax for what its type does not say: constants, dtypes, and each item of a list."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

from mypy import nodes
from mypy.checker import TypeChecker
from mypy.nodes import Expression
from mypy.types import Type

from typedtensor._core.tensor.formats import MemoryFormat, TensorLayout
from typedtensor._core.tensor.spec import Size
from typedtensor._rules.branching import Undecidable
from typedtensor._rules.dtypes import DType
from typedtensor._rules.unknown import is_unknown

from .. import names
from ..abstract.values import (
    NONE,
    OPAQUE,
    Constant,
    Items,
    Many,
    Number,
    Opaque,
    SomeDType,
    Starred,
    TensorValue,
    Value,
    as_size,
)
from .reading import read
from .scopes import only_value
from .symbols import library_object

MAX_DEPTH = 24
MAX_EXPONENT = 64
MAX_BITS = 128

OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "//": operator.floordiv,
    "/": operator.truediv,
    "%": operator.mod,
    "**": operator.pow,
}
_SEQUENCES: dict[str, type] = {
    "builtins.list": list,
    "builtins.tuple": tuple,
    f"{Size.__module__}.Size": Size,
}
_CONSTANTS = {"builtins.None": None, "builtins.True": True, "builtins.False": False}


def calculate(symbol: str, left: Value, right: Value) -> Value | None:
    """The result of arithmetic on known numbers and sizes."""
    if not (isinstance(left, Constant) and isinstance(right, Constant)) or {left.kind, right.kind} - {
        int,
        float,
    }:
        return None
    if symbol not in OPERATORS or (
        symbol == "**" and not (type(right.value) is int and 0 <= right.value <= MAX_EXPONENT)
    ):
        return None
    try:
        result = OPERATORS[symbol](left.value, right.value)
    except (ArithmeticError, Undecidable):
        return None
    return (
        None
        if is_unknown(result) or (type(result) is int and result.bit_length() > MAX_BITS)
        else Constant(result)
    )


def value_of(
    checker: TypeChecker, expression: Expression | None, held: Type | None = None, depth: int = 0
) -> Value:
    """What is known of an expression that mypy has already checked."""
    if expression is None:
        return NONE if held is None else read(held)
    held = held or checker.lookup_type_or_none(expression)
    typed = OPAQUE if held is None else read(held)
    if isinstance(typed, (Constant, TensorValue)) or depth > MAX_DEPTH:
        return typed
    spelled = _spelled(checker, expression, depth + 1)
    return typed if spelled is None or spelled == OPAQUE else spelled


def _spelled(checker: TypeChecker, expression: Expression, depth: int) -> Value | None:
    def inner(each: Expression | None) -> Value:
        return value_of(checker, each, None, depth)

    match expression:
        case nodes.IntExpr() | nodes.FloatExpr() | nodes.ComplexExpr() | nodes.StrExpr():
            return Constant(expression.value)
        case nodes.EllipsisExpr():
            return Constant(...)
        case nodes.UnaryExpr(op="-"):
            return calculate("*", Constant(-1), inner(expression.expr))
        case nodes.OpExpr():
            return _combined(expression.op, inner(expression.left), inner(expression.right))
        case nodes.SliceExpr():
            bounds = map(inner, (expression.begin_index, expression.end_index, expression.stride))
            return Items(slice, tuple(Number(int) if each == OPAQUE else each for each in bounds))
        case nodes.TupleExpr() | nodes.ListExpr():
            items = [
                Starred(inner(i.expr)) if isinstance(i, nodes.StarExpr) else inner(i)
                for i in expression.items
            ]
            return Items(list if isinstance(expression, nodes.ListExpr) else tuple, tuple(items))
        case nodes.ListComprehension() if isinstance(
            item := inner(expression.generator.left_expr), TensorValue
        ):
            # Older versions of mypy give the list the parameter's own item type.
            return Many(list, item)
        case nodes.CallExpr(callee=nodes.RefExpr(fullname=name), args=[argument], arg_kinds=[nodes.ARG_POS]):
            return _converted(name, inner(argument))
        case nodes.RefExpr() if expression.fullname in _CONSTANTS:
            return Constant(_CONSTANTS[expression.fullname])
        case nodes.RefExpr() if names.is_library(expression.fullname):
            found = library_object(expression.fullname)
            return Constant(found) if isinstance(found, (DType, MemoryFormat, TensorLayout, float)) else None
        case nodes.MemberExpr(name="dtype") if isinstance(tensor := inner(expression.expr), TensorValue):
            return SomeDType(tensor.dtypes)
        case nodes.NameExpr() if (assigned := only_value(checker, expression)) is not None:
            return _if_complete(inner(assigned))
    return None


def _converted(function: str, value: Value) -> Value | None:
    if function in _SEQUENCES and isinstance(value, Items):
        return Items(_SEQUENCES[function], value.items)
    return value if function == "builtins.int" and as_size(value) is not None else None


def _combined(symbol: str, left: Value, right: Value) -> Value | None:
    if isinstance(left, (Items, Many)) and isinstance(right, (Items, Many)) and symbol == "+":
        return Items(left.kind, (Starred(left), Starred(right)))
    for sequence, count in ((left, as_size(right)), (right, as_size(left))):
        if isinstance(sequence, Items) and symbol == "*" and type(count) is int and count <= MAX_EXPONENT:
            return Items(sequence.kind, sequence.items * count)
    return calculate(symbol, left, right)


def _if_complete(value: Value) -> Value | None:
    """The types inside an assignment elsewhere may be gone. The variable's own type then says more."""
    is_partial = isinstance(value, Items) and any(
        _if_complete(i) is None for i in value.items if isinstance(i, (Items, Opaque))
    )
    return None if is_partial or value == OPAQUE else value
