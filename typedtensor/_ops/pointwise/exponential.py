"""Exponentials, logarithms and roots."""

from __future__ import annotations

from ..._core.declare import EVERY_FORM, INPLACE_FUNCTION, primitive
from ..._core.plan import Plan
from ..._core.tensor import Tensor
from .rules import inexact


@primitive(EVERY_FORM | INPLACE_FUNCTION)
def exp(input: Tensor) -> Plan:
    """e to the power of each element."""
    return inexact((input,), "exp", lambda grad, result: grad * result.conj())


@primitive(EVERY_FORM | INPLACE_FUNCTION)
def log(input: Tensor) -> Plan:
    """The natural logarithm."""
    return inexact((input,), "log", lambda grad, input: grad / input.conj())


@primitive(EVERY_FORM | INPLACE_FUNCTION)
def sqrt(input: Tensor) -> Plan:
    """The square root."""
    return inexact((input,), "sqrt", lambda grad, result: grad / (2 * result.conj()))
