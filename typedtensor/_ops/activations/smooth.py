"""Activations built on the logistic and normal distributions."""

from __future__ import annotations

from typing import Literal

from ..._backends.backend import Array, Backend
from ..._core.declare import EVERY_FORM, INPLACE_FUNCTION, primitive
from ..._core.plan import Plan
from ..._core.tensor import Tensor
from ..pointwise.fusion import chain, fused
from ..pointwise.rules import inexact


def _sigmoid(xp: Backend, out: Array, x: Array) -> None:
    xp.exp(xp.negative(x, out=out), out=out)
    out += 1
    xp.divide(1, out, out=out)


def _sigmoid_gradient(xp: Backend, out: Array, result: Array, grad: Array) -> None:
    xp.subtract(1, result, out=out)
    out *= result
    out *= grad


@primitive(EVERY_FORM | INPLACE_FUNCTION, "sigmoid special.expit nn.functional.sigmoid")
def sigmoid(input: Tensor) -> Plan:
    """`1 / (1 + exp(-input))`."""
    return inexact(
        (input,),
        fused(_sigmoid),
        lambda grad, result: chain(grad, result, _sigmoid_gradient, lambda y: y * (1 - y)),
    )


@primitive(EVERY_FORM, "nn.functional.gelu")
def gelu(input: Tensor, approximate: Literal["none", "tanh"] = "none") -> Plan:
    """`input` times the normal distribution function of it."""
    if approximate == "tanh":
        return inexact(
            (input,), lambda xp, x: 0.5 * x * (1 + xp.tanh(0.7978845608028654 * (x + 0.044715 * x * x * x)))
        )
    return inexact((input,), lambda xp, x: x * xp.special.ndtr(x))
