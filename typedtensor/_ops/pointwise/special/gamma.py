"""The gamma function and its relatives."""

from __future__ import annotations

import math

from ...._backends.backend import Array, Backend
from ...._core.dispatch.declare import (
    BOTH,
    ELEMENTWISE,
    EVERY_FORM,
    EVERYDAY,
    FUNCTION,
    INPLACE,
    METHOD,
    OUT,
    composite,
    primitive,
)
from ...._core.dispatch.plan import Gradient, Plan
from ...._core.tensor.base import Operand, Tensor
from ...._rules.errors import ArgumentError
from ...._rules.promotion import FLOATING, REAL, REAL_NUMERIC, result_type, to_inexact
from ..rules import inexact, no_gradient, widen, with_tensor
from .rules import from_scipy, polynomial


@primitive(EVERY_FORM | ELEMENTWISE | EVERYDAY, "lgamma special.gammaln")
def lgamma(input: Tensor) -> Plan:
    """The logarithm of the absolute value of the gamma function."""
    return inexact(
        (input,),
        lambda xp, x: xp.where(xp.isinf(x), abs(x), xp.special.gammaln(x)),
        lambda grad, input: grad * digamma(input),
        kinds=REAL,
    )


@primitive(EVERY_FORM | ELEMENTWISE | EVERYDAY, "digamma special.digamma special.psi")
def digamma(input: Tensor) -> Plan:
    """The derivative of `lgamma`."""
    return from_scipy("digamma", (input,), lambda grad, input: grad * _polygamma(input, 1))


def _trigamma(x: Array) -> Array:
    """The asymptotic series at `x + 6`, which is good to float32's precision."""
    far = 1 / (x + 6)
    series = polynomial(far, (0, 1, 1 / 2, 1 / 6, 0, -1 / 30, 0, 1 / 42, 0, -1 / 30))
    return sum((1 / (x + step) ** 2 for step in range(6)), series)


@primitive(ELEMENTWISE)
def _polygamma(input: Tensor, n: int) -> Plan:
    def kernel(xp: Backend, array: Array) -> Array:
        x = array.astype(xp.float64)
        if n > 1:
            factorial = xp.special.gamma(xp.asarray(n + 1.0))
            return (-1) ** (n + 1) * factorial * xp.special.zeta(n + 1.0, x)
        # The series takes a step for each unit that x lies below zero, which the reflection spares it.
        positive = xp.where(x < 0, 1 - x, x)
        is_quick = xp.is_tracing and array.dtype == xp.float32
        series = _trigamma(positive) if is_quick else xp.special.zeta(2.0, positive)
        return xp.where(x < 0, (math.pi / xp.sin(math.pi * (x % 1))) ** 2 - series, series)

    return inexact((input,), kernel, lambda grad, input: grad * _polygamma(input, n + 1), kinds=REAL)


@composite(METHOD | INPLACE | ELEMENTWISE | EVERYDAY, "polygamma")
def _polygamma_method(input: Tensor, n: int) -> Tensor:
    """The derivative of order `n` of `digamma`."""
    if n < 0:
        raise ArgumentError(f"n must be at least 0, not {n}")
    return digamma(input) if n == 0 else _polygamma(input, n)


@composite(FUNCTION | OUT | ELEMENTWISE, "polygamma special.polygamma")
def polygamma(n: int, input: Tensor) -> Tensor:
    """The derivative of order `n` of `digamma`."""
    return _polygamma_method(input, n)


@composite(EVERY_FORM | ELEMENTWISE | EVERYDAY, "mvlgamma special.multigammaln")
def mvlgamma(input: Tensor, p: int) -> Tensor:
    """The logarithm of the multivariate gamma function in `p` dimensions."""
    if p < 1:
        raise ArgumentError(f"p must be at least 1, not {p}")
    dtype = to_inexact(REAL_NUMERIC.require(input.dtype))
    x = widen(input.to(dtype))
    offsets = x.new_full((p,), 0.5).cumsum(0) - 0.5
    return (lgamma(x.unsqueeze(-1) - offsets).sum(-1) + p * (p - 1) * math.log(math.pi) / 4).to(dtype)


def _incomplete_gamma(name: str, input: Tensor, other: Tensor, sign: int) -> Plan:
    gradients: Gradient = {
        "input": no_gradient("the gradient of the incomplete gamma function with respect to input"),
        "other": lambda grad, input, other: (
            sign * grad * ((input - 1) * other.log() - other - lgamma(input)).exp()
        ),
    }
    FLOATING.require(result_type(input, other))
    return from_scipy(name, (input, other), gradients)


@primitive(EVERY_FORM | ELEMENTWISE | EVERYDAY, "igamma special.gammainc")
def igamma(input: Tensor, other: Tensor) -> Plan:
    """The regularised lower incomplete gamma function of shape `input`, at `other`."""
    return _incomplete_gamma("gammainc", input, other, 1)


@primitive(EVERY_FORM | ELEMENTWISE | EVERYDAY, "igammac special.gammaincc")
def igammac(input: Tensor, other: Tensor) -> Plan:
    """`1 - igamma(input, other)`, accurate where that is small."""
    return _incomplete_gamma("gammaincc", input, other, -1)


@primitive(BOTH | OUT | ELEMENTWISE | EVERYDAY, "special.zeta")
def zeta(input: Operand, other: Operand) -> Plan:
    """The Hurwitz zeta function: the sum of `(k + other) ** -input` for k from 0."""
    gradients: Gradient = {
        "input": no_gradient("the gradient of zeta with respect to input"),
        "other": lambda grad, input, other: -grad * input * zeta(input + 1, other),
    }
    return from_scipy("zeta", with_tensor(input, other), gradients)
