"""Magnitudes and signs."""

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
    composite,
    primitive,
)
from ..._core.dispatch.plan import Gradient, Plan
from ..._core.tensor.base import Operand, Tensor
from ..._rules.promotion import NUMERIC, REAL, same_dtype
from .rules import inexact, pointwise, predicate, zero_gradient
from .selection import masked


@primitive(EVERY_FORM | INPLACE_FUNCTION | ELEMENTWISE | EVERYDAY, "abs absolute Tensor.__abs__")
def abs(input: Tensor) -> Plan:
    """The absolute value, which is real for a complex number.

    The shape is kept.

    >>> tt.tensor([1, -2]).abs(), tt.tensor([3 + 4j]).abs()
    (LongTensor1D[2]([1, 2]), FloatTensor1D[1]([5.]))
    """
    real = input.dtype.to_real()
    return pointwise((input,), "absolute", lambda grad, input: grad * sgn(input), kinds=NUMERIC, result=real)


@primitive(EVERY_FORM | ELEMENTWISE | EVERYDAY)
def sign(input: Tensor) -> Plan:
    """1 for a positive element, -1 for a negative one, and 0 for any other, NaN included.

    The shape is kept.

    >>> tt.tensor([-3.0, 0.0, 0.5]).sign()
    FloatTensor1D[3]([-1.,  0.,  1.])
    """

    def kernel(xp: Backend, x: Array) -> Array:
        return (x > 0).astype(xp.int8) - (x < 0)

    return pointwise((input,), kernel, zero_gradient, kinds=REAL)


@primitive(ELEMENTWISE)
def _direction(input: Tensor) -> Plan:
    def gradient(grad: Tensor, input: Tensor, result: Tensor) -> Tensor:
        return masked((grad - result * result * grad.conj()) / (2 * abs(input)), input != 0)

    return pointwise((input,), lambda xp, z: xp.where(z == 0, 0, z / xp.absolute(z)), gradient)


@composite(EVERY_FORM | ELEMENTWISE | EVERYDAY)
def sgn(input: Tensor) -> Tensor:
    """`input / abs(input)`, which is 0 at 0. It extends `sign` to complex numbers."""
    return _direction(input) if input.dtype.is_complex else sign(input)


@primitive(BOTH | OUT | ELEMENTWISE | EVERYDAY)
def signbit(input: Tensor) -> Plan:
    """Whether each element has its sign bit set, as -0.0 does."""
    return predicate(
        (input,), "signbit" if input.dtype.is_floating_point else lambda xp, x: x < 0, kinds=REAL
    )


@primitive(EVERY_FORM | ELEMENTWISE | EVERYDAY)
def copysign(input: Tensor, other: Operand) -> Plan:
    """The magnitude of `input` with the sign of `other`."""
    gradients: Gradient = {
        "input": lambda grad, input, result: grad * sign(input) * sign(result),
        "other": lambda grad: grad.new_zeros(grad.shape),
    }
    return inexact((input, other), "copysign", gradients, kinds=REAL)


@primitive(BOTH | OUT | ELEMENTWISE | EVERYDAY)
def angle(input: Tensor) -> Plan:
    """The argument of each number in radians, which is 0 or pi for a real one."""
    if not input.dtype.is_complex:
        return inexact((input,), lambda xp, x: xp.where(xp.isnan(x), x, (x < 0) * math.pi), zero_gradient)
    return pointwise(
        (input,),
        lambda xp, z: xp.arctan2(z.imag, z.real),
        lambda grad, input: masked(grad * 1j / input.conj(), input != 0),
        result=input.dtype.to_real(),
    )


@primitive(EVERY_FORM | ELEMENTWISE | EVERYDAY)
def heaviside(input: Tensor, values: Tensor) -> Plan:
    """0 below zero, 1 above it, and `values` at zero."""
    same_dtype(input, values)
    gradient: Gradient = {
        "input": lambda grad: grad.new_zeros(grad.shape),
        "values": lambda grad, input: grad.masked_fill(input != 0, 0),
    }
    return pointwise(
        (input, values), lambda xp, x, at_zero: xp.where(x == 0, at_zero, x > 0), gradient, kinds=REAL
    )
