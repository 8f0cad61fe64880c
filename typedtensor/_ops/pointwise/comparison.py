"""Comparisons."""

from __future__ import annotations

from ..._core.declare import EVERY_FORM, primitive
from ..._core.plan import Plan
from ..._core.tensor import Operand, Tensor
from ..._rules.promotion import REAL
from .rules import predicate


@primitive(EVERY_FORM, symbol="==")
def eq(input: Tensor, other: Operand) -> Plan:
    """`input == other`, for each element."""
    return predicate((input, other), "equal")


@primitive(EVERY_FORM, "ne not_equal", symbol="!=")
def ne(input: Tensor, other: Operand) -> Plan:
    """`input != other`, for each element."""
    return predicate((input, other), "not_equal")


@primitive(EVERY_FORM, "lt less", symbol="<")
def lt(input: Tensor, other: Operand) -> Plan:
    """`input < other`, for each element."""
    return predicate((input, other), "less", kinds=REAL)


@primitive(EVERY_FORM, "le less_equal", symbol="<=")
def le(input: Tensor, other: Operand) -> Plan:
    """`input <= other`, for each element."""
    return predicate((input, other), "less_equal", kinds=REAL)


@primitive(EVERY_FORM, "gt greater", symbol=">")
def gt(input: Tensor, other: Operand) -> Plan:
    """`input > other`, for each element."""
    return predicate((input, other), "greater", kinds=REAL)


@primitive(EVERY_FORM, "ge greater_equal", symbol=">=")
def ge(input: Tensor, other: Operand) -> Plan:
    """`input >= other`, for each element."""
    return predicate((input, other), "greater_equal", kinds=REAL)
