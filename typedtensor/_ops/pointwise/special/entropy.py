"""Logarithmic terms of probabilities."""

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
from ...._core.tensor.base import Operand, Tensor
from ...._rules.promotion import REAL
from ..rules import inexact, tensor_like, with_tensor
from ..selection import masked, select, zeroed


@primitive(EVERY_FORM | INPLACE_FUNCTION | ELEMENTWISE | EVERYDAY, "logit special.logit")
def logit(input: Tensor, eps: float | None = None) -> Plan:
    """`log(input / (1 - input))`. With `eps`, the input is first kept that far from 0 and 1."""
    margin = None if eps is None or eps < 0 else eps

    def kernel(xp: Backend, x: Array) -> Array:
        if margin is not None:
            low = xp.scalar(margin, x.dtype)
            x = xp.where(x < low, low, xp.minimum(x, 1 - low))
        return xp.log(x / (1 - x))

    def gradient(grad: Tensor, input: Tensor) -> Tensor:
        low, outside = (0.0, math.nan) if margin is None else (margin, 0.0)
        return select((input >= low) & (input <= 1 - low), grad / (input * (1 - input)), outside)

    return inexact((input,), kernel, gradient, kinds=REAL)


@primitive(BOTH | OUT | ELEMENTWISE | EVERYDAY, "special.entr")
def entr(input: Tensor) -> Plan:
    """`-input * log(input)`, which is 0 at 0 and minus infinity below."""

    def kernel(xp: Backend, x: Array) -> Array:
        return xp.where(x < 0, xp.scalar(-math.inf, x.dtype), zeroed(xp, -x * xp.log(x), x != 0))

    return inexact((input,), kernel, lambda grad, input: -grad * (1 + input.log()), kinds=REAL)


def _times_logarithm(input: Operand, other: Operand, logarithm: str, offset: int) -> Plan:
    def kernel(xp: Backend, x: Array, y: Array) -> Array:
        return zeroed(xp, x * getattr(xp, logarithm)(y), (x != 0) | xp.isnan(y))

    def input_gradient(grad: Tensor, input: Tensor, other: Operand) -> Tensor:
        y = tensor_like(other, grad)
        return masked((xlog1py if offset else xlogy)(grad, y), ~((input == 0) & (y <= -offset)))

    gradients = {"input": input_gradient, "other": lambda grad, input, other: grad * input / (other + offset)}
    return inexact(with_tensor(input, other), kernel, gradients, kinds=REAL)


@primitive(EVERY_FORM | INPLACE_FUNCTION | ELEMENTWISE | EVERYDAY, "xlogy special.xlogy")
def xlogy(input: Operand, other: Operand) -> Plan:
    """`input * log(other)`, which is 0 where `input` is, unless `other` is NaN."""
    return _times_logarithm(input, other, "log", 0)


@primitive(EVERY_FORM | ELEMENTWISE | EVERYDAY, "special.xlog1py")
def xlog1py(input: Operand, other: Operand) -> Plan:
    """`input * log1p(other)`, which is 0 where `input` is, unless `other` is NaN."""
    return _times_logarithm(input, other, "log1p", 1)
