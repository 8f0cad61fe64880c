"""Quotients, remainders and divisors."""

from __future__ import annotations

from collections.abc import Callable
from typing import Literal

from ..._backends.backend import Array, Backend
from ..._core.dispatch.declare import (
    ELEMENTWISE,
    EVERY_FORM,
    EVERYDAY,
    INPLACE_FUNCTION,
    composite,
    primitive,
)
from ..._core.dispatch.plan import Gradient, Kernel, Plan
from ..._core.tensor.base import Operand, Tensor
from ..._rules.errors import ArgumentError
from ..._rules.promotion import INTEGER, REAL_NUMERIC, result_type
from .rules import conjugate, inexact, pointwise, with_tensor, zero_gradient


@primitive(EVERY_FORM | ELEMENTWISE | EVERYDAY, symbol="/")
def true_divide(input: Operand, other: Operand) -> Plan:
    """`input / other`, which is floating even for integers."""
    gradients: Gradient = {
        "input": lambda grad, other: grad / conjugate(other),
        "other": lambda grad, input, other: -(grad / conjugate(other)) * conjugate(input) / conjugate(other),
    }
    return inexact((input, other), "divide", gradients)


def _whole_division(
    input: Operand,
    other: Operand,
    kernel: Kernel,
    gradient: Gradient,
    integer_kernel: Callable[..., Array] | None = None,
) -> Plan:
    """An operator that divides with a remainder, and so refuses an integer divisor of zero."""

    def divide_integers(xp: Backend, dividend: Array, divisor: Array) -> Array:
        if dividend.size and not divisor.all():
            raise ArgumentError("an integer cannot be divided by zero")
        if integer_kernel:
            return integer_kernel(xp, dividend, divisor)
        return getattr(xp, str(kernel))(dividend, divisor)

    floating = result_type(input, other).is_floating_point
    return pointwise((input, other), kernel if floating else divide_integers, gradient, kinds=REAL_NUMERIC)


@primitive(EVERY_FORM | ELEMENTWISE | EVERYDAY, symbol="//")
def floor_divide(input: Operand, other: Operand) -> Plan:
    """`input / other`, rounded down.

    The operands broadcast, and their dtypes are promoted.

    >>> tt.tensor([7, -7]) // 2
    LongTensor1D[2]([ 3, -4])
    """
    return _whole_division(input, other, "floor_divide", zero_gradient)


@primitive(ELEMENTWISE)
def _truncated_divide(input: Operand, other: Operand) -> Plan:
    return _whole_division(
        input,
        other,
        lambda xp, a, b: xp.trunc(a / b),
        zero_gradient,
        lambda xp, a, b: (a - xp.fmod(a, b)) // b,
    )


@composite(EVERY_FORM | ELEMENTWISE | EVERYDAY, "div divide Tensor.__div__")
def div(input: Operand, other: Operand, *, rounding_mode: Literal["trunc", "floor"] | None = None) -> Tensor:
    """`input / other`, rounded towards zero or down if `rounding_mode` says so.

    The operands broadcast. `rounding_mode` is "trunc" or "floor"; without it, even integers give floats.

    >>> tt.tensor([7, -7]) / 2
    FloatTensor1D[2]([ 3.5000, -3.5000])
    >>> tt.tensor([7, -7]).div(2, rounding_mode="trunc")
    LongTensor1D[2]([ 3, -3])
    """
    if rounding_mode is None:
        return true_divide(input, other)
    return floor_divide(input, other) if rounding_mode == "floor" else _truncated_divide(input, other)


@composite(ELEMENTWISE | EVERYDAY, names="Tensor.__rdiv__")
def __rdiv__(input: Tensor, other: Operand) -> Tensor:
    """`other / input`."""
    return true_divide(other, input)


@primitive(EVERY_FORM | ELEMENTWISE | EVERYDAY, symbol="%")
def remainder(input: Operand, other: Operand) -> Plan:
    """The remainder of `input / other`, with the sign of `other`.

    The operands broadcast, and their dtypes are promoted. For the sign of `input`, use `fmod`.

    >>> tt.tensor([7, -7]) % 3
    LongTensor1D[2]([1, 2])
    """
    gradients: Gradient = {
        "input": lambda grad: grad,
        "other": lambda grad, input, other: -grad * (input // other),
    }
    with_tensor(input, other)
    return _whole_division(input, other, "remainder", gradients)


@primitive(EVERY_FORM | ELEMENTWISE | EVERYDAY)
def fmod(input: Tensor, other: Operand) -> Plan:
    """The remainder of `input / other`, with the sign of `input`."""
    gradients: Gradient = {
        "input": lambda grad: grad,
        "other": lambda grad, input, other: -grad * _truncated_divide(input, other),
    }
    return _whole_division(input, other, "fmod", gradients)


@primitive(EVERY_FORM | INPLACE_FUNCTION | ELEMENTWISE | EVERYDAY, autocast="float32 on a GPU")
def reciprocal(input: Tensor) -> Plan:
    """`1 / input`.

    The shape is kept, and integers give floats.

    >>> tt.tensor([2, 4]).reciprocal()
    FloatTensor1D[2]([0.5000, 0.2500])
    """
    return inexact((input,), lambda xp, x: 1 / x, lambda grad, result: -grad * (result * result).conj())


@primitive(EVERY_FORM | INPLACE_FUNCTION | ELEMENTWISE | EVERYDAY)
def gcd(input: Tensor, other: Tensor) -> Plan:
    """The greatest common divisor."""
    return pointwise((input, other), "gcd", kinds=INTEGER)


@primitive(EVERY_FORM | INPLACE_FUNCTION | ELEMENTWISE | EVERYDAY)
def lcm(input: Tensor, other: Tensor) -> Plan:
    """The least common multiple."""
    return pointwise((input, other), lambda xp, a, b: abs(xp.lcm(a, b)), kinds=INTEGER)
