"""Bessel and Airy functions."""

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
    composite,
    primitive,
)
from ...._core.dispatch.plan import Plan
from ...._core.tensor.base import Tensor
from ...._rules.promotion import REAL
from ..rules import inexact
from ..selection import select
from .rules import from_scipy, on_host


def _over(value: Tensor, x: Tensor) -> Tensor:
    """`value / x` for a function of order 1, which starts as `x / 2`."""
    at_zero = x == 0
    return select(at_zero, 0.5, value / (x + at_zero))


@primitive(EVERY_FORM | INPLACE_FUNCTION | ELEMENTWISE | EVERYDAY, "i0 special.i0")
def i0(input: Tensor) -> Plan:
    """The modified Bessel function of the first kind, of order 0."""
    return from_scipy("i0", (input,), lambda grad, input: grad * i1(input))


@primitive(BOTH | OUT | ELEMENTWISE | EVERYDAY, "special.i1")
def i1(input: Tensor) -> Plan:
    """The modified Bessel function of the first kind, of order 1."""
    return from_scipy("i1", (input,), lambda grad, input, result: grad * (i0(input) - _over(result, input)))


@primitive(BOTH | OUT | ELEMENTWISE | EVERYDAY, "special.i0e")
def i0e(input: Tensor) -> Plan:
    """`exp(-abs(input)) * i0(input)`, without overflow."""
    return from_scipy(
        "i0e", (input,), lambda grad, input, result: grad * (i1e(input) - input.sign() * result)
    )


@primitive(BOTH | OUT | ELEMENTWISE | EVERYDAY, "special.i1e")
def i1e(input: Tensor) -> Plan:
    """`exp(-abs(input)) * i1(input)`, without overflow."""
    return from_scipy(
        "i1e",
        (input,),
        lambda grad, input, result: grad * (i0e(input) - input.sign() * result - _over(result, input)),
    )


@primitive(BOTH | OUT | ELEMENTWISE | EVERYDAY, "special.bessel_j0")
def bessel_j0(input: Tensor) -> Plan:
    """The Bessel function of the first kind, of order 0."""
    return from_scipy("j0", (input,), lambda grad, input: -grad * bessel_j1(input))


@primitive(BOTH | OUT | ELEMENTWISE | EVERYDAY, "special.bessel_j1")
def bessel_j1(input: Tensor) -> Plan:
    """The Bessel function of the first kind, of order 1."""
    return from_scipy(
        "j1", (input,), lambda grad, input, result: grad * (bessel_j0(input) - _over(result, input))
    )


@primitive(BOTH | OUT | ELEMENTWISE | EVERYDAY, "special.bessel_y0")
def bessel_y0(input: Tensor) -> Plan:
    """The Bessel function of the second kind, of order 0."""
    return from_scipy("y0", (input,), lambda grad, input: -grad * bessel_y1(input))


@primitive(BOTH | OUT | ELEMENTWISE | EVERYDAY, "special.bessel_y1")
def bessel_y1(input: Tensor) -> Plan:
    """The Bessel function of the second kind, of order 1."""
    return from_scipy("y1", (input,), lambda grad, input, result: grad * (bessel_y0(input) - result / input))


@primitive(BOTH | OUT | ELEMENTWISE | EVERYDAY, "special.modified_bessel_k0")
def modified_bessel_k0(input: Tensor) -> Plan:
    """The modified Bessel function of the second kind, of order 0."""
    return from_scipy("k0", (input,), lambda grad, input: -grad * modified_bessel_k1(input))


@primitive(BOTH | OUT | ELEMENTWISE | EVERYDAY, "special.modified_bessel_k1")
def modified_bessel_k1(input: Tensor) -> Plan:
    """The modified Bessel function of the second kind, of order 1."""
    return from_scipy(
        "k1", (input,), lambda grad, input, result: -grad * (modified_bessel_k0(input) + result / input)
    )


@primitive(BOTH | OUT | ELEMENTWISE | EVERYDAY, "special.scaled_modified_bessel_k0")
def scaled_modified_bessel_k0(input: Tensor) -> Plan:
    """`exp(input) * modified_bessel_k0(input)`, without underflow."""
    return from_scipy(
        "k0e", (input,), lambda grad, input, result: grad * (result - scaled_modified_bessel_k1(input))
    )


@primitive(BOTH | OUT | ELEMENTWISE | EVERYDAY, "special.scaled_modified_bessel_k1")
def scaled_modified_bessel_k1(input: Tensor) -> Plan:
    """`exp(input) * modified_bessel_k1(input)`, without underflow."""
    return from_scipy(
        "k1e",
        (input,),
        lambda grad, input, result: grad * (result - scaled_modified_bessel_k0(input) - result / input),
    )


@composite(BOTH | OUT | ELEMENTWISE | EVERYDAY, "special.modified_bessel_i0")
def modified_bessel_i0(input: Tensor) -> Tensor:
    """The same as `i0`."""
    return i0(input)


@composite(BOTH | OUT | ELEMENTWISE | EVERYDAY, "special.modified_bessel_i1")
def modified_bessel_i1(input: Tensor) -> Tensor:
    """The same as `i1`."""
    return i1(input)


@primitive(BOTH | OUT | ELEMENTWISE | EVERYDAY, "special.spherical_bessel_j0")
def spherical_bessel_j0(input: Tensor) -> Plan:
    """`sin(input) / input`, which is 1 at 0. It has no gradient."""
    return inexact(
        (input,), lambda xp, x: xp.where(x == 0, 1, xp.where(xp.isinf(x), 0, xp.sin(x) / x)), kinds=REAL
    )


@primitive(BOTH | OUT | ELEMENTWISE | EVERYDAY, "special.airy_ai")
def airy_ai(x: Tensor) -> Plan:
    """The Airy function Ai. It has no gradient."""

    def kernel(xp: Backend, array: Array) -> Array:
        # SciPy gives NaN for a very large argument, long after the function has underflowed.
        value = on_host(xp, "airy", xp.minimum(array, 200))[0]
        return xp.where(array == math.inf, math.nan, value)

    return inexact((x,), kernel, kinds=REAL)
