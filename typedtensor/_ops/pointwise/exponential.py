"""Exponentials, logarithms and roots."""

from __future__ import annotations

import math

from ..._backends.backend import Array, Backend
from ..._core.dispatch.declare import (
    BOTH,
    ELEMENTWISE,
    EVERY_FORM,
    EVERYDAY,
    INPLACE_FUNCTION,
    OUT,
    primitive,
)
from ..._core.dispatch.plan import Plan
from ..._core.tensor.base import Tensor
from ..._rules.promotion import FLOATING, INEXACT, result_type
from .rules import inexact, pointwise

LOG_2 = math.log(2)


@primitive(EVERY_FORM | INPLACE_FUNCTION | ELEMENTWISE | EVERYDAY)
def exp(input: Tensor) -> Plan:
    """e to the power of each element."""
    return inexact((input,), "exp", lambda grad, result: grad * result.conj())


@primitive(EVERY_FORM | INPLACE_FUNCTION | ELEMENTWISE | EVERYDAY)
def log(input: Tensor) -> Plan:
    """The natural logarithm."""
    return inexact((input,), "log", lambda grad, input: grad / input.conj())


@primitive(EVERY_FORM | INPLACE_FUNCTION | ELEMENTWISE | EVERYDAY)
def sqrt(input: Tensor) -> Plan:
    """The square root."""
    return inexact((input,), "sqrt", lambda grad, result: grad / (2 * result.conj()))


@primitive(EVERY_FORM | INPLACE_FUNCTION | ELEMENTWISE | EVERYDAY)
def rsqrt(input: Tensor) -> Plan:
    """`1 / sqrt(input)`."""
    return inexact(
        (input,), lambda xp, x: 1 / xp.sqrt(x), lambda grad, result: grad * (-0.5 * result**3).conj()
    )


@primitive(EVERY_FORM | INPLACE_FUNCTION | ELEMENTWISE | EVERYDAY, "exp2 special.exp2")
def exp2(input: Tensor) -> Plan:
    """2 to the power of each element."""
    return inexact((input,), "exp2", lambda grad, result: grad * result.conj() * LOG_2)


@primitive(EVERY_FORM | INPLACE_FUNCTION | ELEMENTWISE | EVERYDAY, "expm1 special.expm1")
def expm1(input: Tensor) -> Plan:
    """`exp(input) - 1`, accurate near zero."""
    return inexact((input,), "expm1", lambda grad, result: grad * (result.conj() + 1))


@primitive(EVERY_FORM | INPLACE_FUNCTION | ELEMENTWISE | EVERYDAY)
def log2(input: Tensor) -> Plan:
    """The logarithm to base 2."""
    return inexact((input,), "log2", lambda grad, input: grad / (input.conj() * LOG_2))


@primitive(EVERY_FORM | INPLACE_FUNCTION | ELEMENTWISE | EVERYDAY)
def log10(input: Tensor) -> Plan:
    """The logarithm to base 10."""
    return inexact((input,), "log10", lambda grad, input: grad / (input.conj() * math.log(10)))


def _complex_log1p(xp: Backend, z: Array) -> Array:
    # NumPy rounds 1 + z first. The factor undoes that rounding.
    shifted = 1 + z
    corrected = xp.where(shifted == 1, z, xp.log(shifted) * (z / (shifted - 1)))
    return xp.where(abs(z) < 0.5, corrected, xp.log(shifted))


@primitive(EVERY_FORM | INPLACE_FUNCTION | ELEMENTWISE | EVERYDAY, "log1p special.log1p")
def log1p(input: Tensor) -> Plan:
    """`log(1 + input)`, accurate near zero."""
    kernel = _complex_log1p if input.dtype.is_complex else "log1p"
    return inexact((input,), kernel, lambda grad, input: grad / (input.conj() + 1))


def _complex_logaddexp(xp: Backend, first: Array, second: Array) -> Array:
    swap = first.real < second.real
    low, high = xp.where(swap, first, second), xp.where(swap, second, first)
    total = high + _complex_log1p(xp, xp.exp(low - high))
    return xp.where(low.real == -math.inf, high, total)


@primitive(BOTH | OUT | ELEMENTWISE | EVERYDAY)
def logaddexp(input: Tensor, other: Tensor) -> Plan:
    """`log(exp(input) + exp(other))`, without overflow."""
    gradients = {
        "input": lambda grad, input, other: grad * (input - other).sigmoid().conj(),
        "other": lambda grad, input, other: grad * (other - input).sigmoid().conj(),
    }
    kernel = _complex_logaddexp if result_type(input, other).is_complex else "logaddexp"
    return pointwise((input, other), kernel, gradients, kinds=INEXACT)


@primitive(BOTH | OUT | ELEMENTWISE | EVERYDAY)
def logaddexp2(input: Tensor, other: Tensor) -> Plan:
    """`log2(2 ** input + 2 ** other)`, without overflow."""
    gradients = {
        "input": lambda grad, input, other: grad / (1 + exp2(other - input)),
        "other": lambda grad, input, other: grad / (1 + exp2(input - other)),
    }
    return pointwise((input, other), "logaddexp2", gradients, kinds=FLOATING)
