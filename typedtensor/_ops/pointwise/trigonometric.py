"""Circular and hyperbolic functions."""

from __future__ import annotations

import math

from ..._backends.backend import Array, Backend
from ..._core.dispatch.declare import (
    ELEMENTWISE,
    EVERY_FORM,
    EVERYDAY,
    INPLACE_FUNCTION,
    METHOD,
    composite,
    primitive,
)
from ..._core.dispatch.plan import Plan
from ..._core.tensor.base import Tensor
from ..._rules.promotion import FLOATING, REAL
from .rules import chain, inexact, pointwise, tensor_like
from .selection import masked


@primitive(EVERY_FORM | INPLACE_FUNCTION | ELEMENTWISE | EVERYDAY)
def sin(input: Tensor) -> Plan:
    """The sine.

    Angles are in radians. The shape is kept, and integers give floats.

    >>> tt.tensor([0, tt.pi / 6]).sin()
    FloatTensor1D[2]([0.0000, 0.5000])
    """
    return inexact((input,), "sin", lambda grad, input: grad * cos(input).conj())


@primitive(EVERY_FORM | INPLACE_FUNCTION | ELEMENTWISE | EVERYDAY)
def cos(input: Tensor) -> Plan:
    """The cosine.

    Angles are in radians. The shape is kept, and integers give floats.

    >>> tt.tensor([0, tt.pi / 3]).cos()
    FloatTensor1D[2]([1.0000, 0.5000])
    """
    return inexact((input,), "cos", lambda grad, input: -grad * sin(input).conj())


@primitive(EVERY_FORM | INPLACE_FUNCTION | ELEMENTWISE | EVERYDAY, autocast="float32 on a GPU")
def tan(input: Tensor) -> Plan:
    """The tangent."""
    return inexact((input,), "tan", lambda grad, result: grad * (1 + result.square()).conj())


@primitive(EVERY_FORM | INPLACE_FUNCTION | ELEMENTWISE | EVERYDAY, "asin arcsin", autocast="float32 on a GPU")
def asin(input: Tensor) -> Plan:
    """The inverse sine."""
    return inexact((input,), "arcsin", lambda grad, input: grad * (1 - input.square()).rsqrt().conj())


@primitive(EVERY_FORM | INPLACE_FUNCTION | ELEMENTWISE | EVERYDAY, "acos arccos", autocast="float32 on a GPU")
def acos(input: Tensor) -> Plan:
    """The inverse cosine."""
    return inexact((input,), "arccos", lambda grad, input: -grad * (1 - input.square()).rsqrt().conj())


@primitive(EVERY_FORM | INPLACE_FUNCTION | ELEMENTWISE | EVERYDAY, "atan arctan")
def atan(input: Tensor) -> Plan:
    """The inverse tangent."""
    return inexact((input,), "arctan", lambda grad, input: grad / (1 + input.square()).conj())


@primitive(EVERY_FORM | INPLACE_FUNCTION | ELEMENTWISE | EVERYDAY, autocast="float32 on a GPU")
def sinh(input: Tensor) -> Plan:
    """The hyperbolic sine."""
    return inexact((input,), "sinh", lambda grad, input: grad * cosh(input).conj())


@primitive(EVERY_FORM | INPLACE_FUNCTION | ELEMENTWISE | EVERYDAY, autocast="float32 on a GPU")
def cosh(input: Tensor) -> Plan:
    """The hyperbolic cosine."""
    return inexact((input,), "cosh", lambda grad, input: grad * sinh(input).conj())


@primitive(EVERY_FORM | INPLACE_FUNCTION | ELEMENTWISE | EVERYDAY)
def tanh(input: Tensor) -> Plan:
    """The hyperbolic tangent.

    It runs from -1 to 1. The shape is kept, and integers give floats.

    >>> tt.tensor([-20.0, 0.0, 1.0]).tanh()
    FloatTensor1D[3]([-1.0000,  0.0000,  0.7616])
    """
    return inexact((input,), "tanh", lambda grad, result: chain(grad, result, lambda y: -y.square() + 1))


@primitive(EVERY_FORM | INPLACE_FUNCTION | ELEMENTWISE | EVERYDAY, "asinh arcsinh")
def asinh(input: Tensor) -> Plan:
    """The inverse hyperbolic sine."""
    return inexact((input,), "arcsinh", lambda grad, input: grad * (1 + input.square()).rsqrt().conj())


@primitive(EVERY_FORM | INPLACE_FUNCTION | ELEMENTWISE | EVERYDAY, "acosh arccosh")
def acosh(input: Tensor) -> Plan:
    """The inverse hyperbolic cosine."""
    return inexact(
        (input,), "arccosh", lambda grad, input: grad * ((input + 1).rsqrt() * (input - 1).rsqrt()).conj()
    )


@primitive(EVERY_FORM | INPLACE_FUNCTION | ELEMENTWISE | EVERYDAY, "atanh arctanh")
def atanh(input: Tensor) -> Plan:
    """The inverse hyperbolic tangent."""
    return inexact((input,), "arctanh", lambda grad, input: grad / (1 - input.square()).conj())


@composite(METHOD | ELEMENTWISE | EVERYDAY)
def cot(input: Tensor) -> Tensor:
    """The cotangent."""
    return tan(input).reciprocal()


@composite(METHOD | ELEMENTWISE | EVERYDAY)
def sec(input: Tensor) -> Tensor:
    """The secant."""
    return cos(input).reciprocal()


@composite(METHOD | ELEMENTWISE | EVERYDAY)
def csc(input: Tensor) -> Tensor:
    """The cosecant."""
    return sin(input).reciprocal()


@primitive(EVERY_FORM | ELEMENTWISE | EVERYDAY, "atan2 arctan2")
def atan2(input: Tensor, other: Tensor) -> Plan:
    """The angle of the point (`other`, `input`), from -pi to pi.

    The operands broadcast, and y comes first.

    >>> tt.atan2(tt.tensor([1.0, 0.0]), tt.tensor([0.0, -1.0]))
    FloatTensor1D[2]([1.5708, 3.1416])
    """

    def gradient(grad: Tensor, input: Tensor, other: Tensor) -> tuple[Tensor, Tensor]:
        y, x = tensor_like(input, grad), tensor_like(other, grad)
        squared = x * x + y * y
        scaled = grad * masked(squared.reciprocal(), squared != 0)
        return scaled * x, -scaled * y

    return inexact((input, other), "arctan2", gradient, kinds=REAL)


@primitive(EVERY_FORM | ELEMENTWISE | EVERYDAY)
def hypot(input: Tensor, other: Tensor) -> Plan:
    """`sqrt(input ** 2 + other ** 2)`, without overflow."""
    gradients = {
        "input": lambda grad, input, result: grad * (input / result),
        "other": lambda grad, other, result: grad * (other / result),
    }
    return pointwise((input, other), "hypot", gradients, kinds=FLOATING)


@primitive(EVERY_FORM | INPLACE_FUNCTION | ELEMENTWISE | EVERYDAY, "sinc special.sinc")
def sinc(input: Tensor) -> Plan:
    """`sin(pi * input) / (pi * input)`, which is 1 at 0."""

    def kernel(xp: Backend, x: Array) -> Array:
        angle = math.pi * x
        return xp.where(x == 0, 1, xp.sin(angle) / angle)

    def gradient(grad: Tensor, input: Tensor, result: Tensor) -> Tensor:
        # At 0 this is the first term of the series, which keeps the second derivative right.
        at_zero = input == 0
        slope = (cos(math.pi * input) - result) / (input + at_zero)
        return grad * (input * (-(math.pi**2) / 3)).where(at_zero, slope).conj()

    return inexact((input,), kernel, gradient)


@composite(EVERY_FORM | INPLACE_FUNCTION | ELEMENTWISE | EVERYDAY)
def deg2rad(input: Tensor) -> Tensor:
    """Degrees as radians."""
    REAL.require(input.dtype)
    return input * (math.pi / 180)


@composite(EVERY_FORM | INPLACE_FUNCTION | ELEMENTWISE | EVERYDAY)
def rad2deg(input: Tensor) -> Tensor:
    """Radians as degrees."""
    REAL.require(input.dtype)
    return input * (180 / math.pi)
