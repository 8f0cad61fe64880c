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
from ...._rules import dtypes
from ..fusion import fused, odd_polynomial
from .rules import from_scipy

# erf(x) = tanh(c[0] * x + c[1] * x ** 3 + ...) with a relative error below 1e-7 for every x. The
# coefficients are a weighted minimax fit on [0, 4.3], and the polynomial keeps growing beyond that.
ATANH_OF_ERF = (
    1.128379274,
    0.1027690556,
    -1.918304074e-4,
    -6.197849981e-4,
    8.763745437e-5,
    -5.668496254e-6,
    1.418533979e-7,
)

_ERF_SLOPE_AT_ZERO = 2 / math.sqrt(math.pi)
_SQRT_2_PI = math.sqrt(2 * math.pi)


def density(x: Tensor) -> Tensor:
    """The density of the standard normal distribution."""
    return (x.square() * -0.5).exp() / _SQRT_2_PI


def _erf_slope(x: Tensor) -> Tensor:
    return (-x.square()).exp() * _ERF_SLOPE_AT_ZERO


def _single_precision_erf(xp: Backend, out: Array, x: Array) -> None:
    xp.tanh(odd_polynomial(xp, out, x, ATANH_OF_ERF), out=out)


@primitive(EVERY_FORM | INPLACE_FUNCTION | ELEMENTWISE | EVERYDAY, "erf special.erf")
def erf(input: Tensor) -> Plan:
    """The error function."""
    plan = from_scipy("erf", (input,), lambda grad, input: grad * _erf_slope(input))
    if plan.dtype is not dtypes.float64:
        plan.kernel = fused(_single_precision_erf)
    return plan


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


@primitive(EVERY_FORM | ELEMENTWISE | EVERYDAY, "erfinv special.erfinv")
def erfinv(input: Tensor) -> Plan:
    """The inverse of `erf`."""
    return from_scipy("erfinv", (input,), lambda grad, result: grad / _erf_slope(result))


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
