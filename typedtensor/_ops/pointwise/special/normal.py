"""The error function and the normal distribution."""

from __future__ import annotations

import math

from ...._backends.backend import Array, Backend
from ...._core.dispatch.declare import (
    BOTH,
    ELEMENTWISE,
    EVERY_FORM,
    EVERYDAY,
    INPLACE_FUNCTION,
    OUT,
    primitive,
)
from ...._core.dispatch.plan import Plan
from ...._core.tensor.base import Tensor
from ...._rules.promotion import REAL
from ..rules import chain, inexact
from .rules import from_scipy, polynomial

_ERF_SLOPE_AT_ZERO = 2 / math.sqrt(math.pi)
_SQRT_2_PI = math.sqrt(2 * math.pi)
# Chebyshev interpolants of erfinv(x) / x for float32, in w - 2.5 and sqrt(w) - 3 for w = -log(1 - x ** 2).
_ERFINV_MIDDLE = (
    *(1.50140936, 0.246640279, -0.00417739288, -0.00125272639, 2.18349386e-4),
    *(-4.97241969e-6, -3.46398527e-6, 4.68131347e-7, 2.33359673e-8, -8.93192592e-9),
)
_ERFINV_TAIL = (
    *(2.8329768, 1.00167504, 0.00944564509, -0.00763859214, 0.00568360493),
    *(-0.00359055213, 0.0014946019, -7.07736495e-5, -3.17686707e-4, 1.25706944e-4),
)


def _erfinv(xp: Backend, x: Array) -> Array:
    if not (xp.is_tracing and x.dtype == xp.float32):
        return xp.special.erfinv(x)
    w = -xp.log((1 - x) * (1 + x))
    return x * xp.where(w < 5, polynomial(w - 2.5, _ERFINV_MIDDLE), polynomial(xp.sqrt(w) - 3, _ERFINV_TAIL))


def density(x: Tensor) -> Tensor:
    """The density of the standard normal distribution."""
    return (x.square() * -0.5).exp() / _SQRT_2_PI


def _erf_slope(x: Tensor) -> Tensor:
    return (-x.square()).exp() * _ERF_SLOPE_AT_ZERO


@primitive(EVERY_FORM | INPLACE_FUNCTION | ELEMENTWISE | EVERYDAY, "erf special.erf")
def erf(input: Tensor) -> Plan:
    """The error function.

    It runs from -1 to 1. The shape is kept, and integers give floats.

    >>> tt.tensor([0.0, 1.0]).erf()
    FloatTensor1D[2]([0.0000, 0.8427])
    """
    return from_scipy("erf", (input,), lambda grad, input: chain(grad, input, _erf_slope))


@primitive(EVERY_FORM | INPLACE_FUNCTION | ELEMENTWISE | EVERYDAY, "erfc special.erfc")
def erfc(input: Tensor) -> Plan:
    """`1 - erf(input)`, accurate for large input."""
    return from_scipy("erfc", (input,), lambda grad, input: -grad * _erf_slope(input))


@primitive(BOTH | OUT | ELEMENTWISE | EVERYDAY, "special.erfcx")
def erfcx(input: Tensor) -> Plan:
    """`exp(input ** 2) * erfc(input)`, without overflow for large input."""
    return from_scipy(
        "erfcx", (input,), lambda grad, input, result: grad * (2 * input * result - _ERF_SLOPE_AT_ZERO)
    )


@primitive(EVERY_FORM | ELEMENTWISE | EVERYDAY, "erfinv special.erfinv", autocast="float32 on a GPU")
def erfinv(input: Tensor) -> Plan:
    """The inverse of `erf`."""
    return inexact((input,), _erfinv, lambda grad, result: grad / _erf_slope(result), kinds=REAL)


@primitive(BOTH | OUT | ELEMENTWISE | EVERYDAY, "special.ndtr")
def ndtr(input: Tensor) -> Plan:
    """The distribution function of the standard normal distribution."""
    return from_scipy("ndtr", (input,), lambda grad, input: grad * density(input))


@primitive(BOTH | OUT | ELEMENTWISE | EVERYDAY, "special.ndtri")
def ndtri(input: Tensor) -> Plan:
    """The inverse of `ndtr`."""
    return from_scipy("ndtri", (input,), lambda grad, result: grad / density(result))


@primitive(BOTH | OUT | ELEMENTWISE | EVERYDAY, "special.log_ndtr")
def log_ndtr(input: Tensor) -> Plan:
    """`log(ndtr(input))`, without underflow."""
    return from_scipy(
        "log_ndtr",
        (input,),
        lambda grad, input, result: grad * (-0.5 * input.square() - result).exp() / _SQRT_2_PI,
    )
