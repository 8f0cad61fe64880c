"""Activations built on the logistic and normal distributions."""

from __future__ import annotations

import math
from collections.abc import Callable

from ..._backends.backend import Array, Backend
from ..._core.dispatch.declare import (
    BOTH,
    ELEMENTWISE,
    EVERY_FORM,
    EVERYDAY,
    FUNCTION,
    INPLACE_ARGUMENT,
    INPLACE_FUNCTION,
    OUT,
    composite,
    primitive,
    publish,
)
from ..._core.dispatch.plan import Kernel, Plan
from ..._core.tensor.base import Tensor
from ..._rules.errors import ArgumentError, ShapeError
from ..._rules.promotion import FLOATING, INEXACT, Kinds
from ..._rules.shapes import is_literal, replaced, require_min_rank, wrap_axis
from ..fusible import fusible
from ..pointwise.rules import chain, inexact, pointwise, widen
from ..pointwise.selection import chosen, select
from ..pointwise.special.normal import density, ndtr
from ..pointwise.trigonometric import tanh
from ..views.reshaping import reshape_to

# The tanh form of GELU is x * sigmoid(a * x + b * x ** 3).
_LINEAR, _CUBIC = (2 * math.sqrt(2 / math.pi) * factor for factor in (1, 0.044715))


def _activation(
    input: Tensor, kernel: Kernel, slope: Callable[[Tensor], Tensor], kinds: Kinds = FLOATING
) -> Plan:
    return pointwise((input,), kernel, lambda grad, input: chain(grad, input, slope), kinds=kinds)


@primitive(EVERY_FORM | INPLACE_FUNCTION | ELEMENTWISE | EVERYDAY, "sigmoid special.expit")
def sigmoid(input: Tensor) -> Plan:
    """`1 / (1 + exp(-input))`.

    It turns logits into probabilities. The shape is kept, and integers give floats.

    >>> tt.tensor([-2.0, 0.0, 2.0]).sigmoid()
    FloatTensor1D[3]([0.1192, 0.5000, 0.8808])
    """
    return inexact(
        (input,),
        lambda xp, x: 1 / (1 + xp.exp(-x)),
        lambda grad, result: chain(grad, result, lambda y: y * (1 - y)),
    )


publish("nn.functional.sigmoid", sigmoid)
publish("nn.functional.tanh", tanh)


def _gated_slope(logit: Tensor, rate: Tensor) -> Tensor:
    gate = sigmoid(logit)
    return gate * (1 + rate * (1 - gate))


@primitive(EVERY_FORM | INPLACE_ARGUMENT | ELEMENTWISE | EVERYDAY, "nn.functional.silu Tensor.swish")
def silu(input: Tensor) -> Plan:
    """`input * sigmoid(input)`.

    It is also called swish. The shape is kept.

    >>> F.silu(tt.tensor([-1.0, 0.0, 1.0]))
    FloatTensor1D[3]([-0.2689,  0.0000,  0.7311])
    """
    return _activation(input, lambda xp, x: x / (1 + xp.exp(-x)), lambda x: _gated_slope(x, x), INEXACT)


def _tanh_gelu(xp: Backend, x: Array) -> Array:
    return x / (1 + xp.exp(x * (x * x * -_CUBIC - _LINEAR)))


def _tanh_gelu_slope(x: Tensor) -> Tensor:
    linear, cubic = x * _LINEAR, x**3 * _CUBIC
    return _gated_slope(linear + cubic, linear + 3 * cubic)


@primitive(EVERY_FORM | ELEMENTWISE | EVERYDAY, "nn.functional.gelu")
def gelu(input: Tensor, approximate: str = "none") -> Plan:
    """`input * ndtr(input)`, or its usual approximation if `approximate` is "tanh".

    `ndtr` is the standard normal distribution function, so this is a smooth `relu`. The shape is kept.

    >>> F.gelu(tt.tensor([-1.0, 0.0, 1.0]))
    FloatTensor1D[3]([-0.1587,  0.0000,  0.8413])
    """
    if approximate == "tanh":
        return _activation(input, _tanh_gelu, _tanh_gelu_slope)
    if approximate != "none":
        raise ArgumentError(f"approximate must be 'none' or 'tanh', not {approximate!r}")
    return _activation(input, lambda xp, x: x * xp.special.ndtr(x), lambda x: ndtr(x) + x * density(x))


def log1p_exp(xp: Backend, x: Array) -> Array:
    """`log(1 + exp(x))`, without overflow."""
    return xp.log1p(xp.exp(-abs(x))) + xp.maximum(x, 0)


@primitive(BOTH | OUT | ELEMENTWISE | EVERYDAY, "nn.functional.softplus", autocast="float32 on a GPU")
def softplus(input: Tensor, beta: float = 1.0, threshold: float = 20.0) -> Plan:
    """`log(1 + exp(beta * input)) / beta`, or just `input` where `beta * input` exceeds `threshold`.

    It is a smooth `relu` that stays positive. The shape is kept.

    >>> F.softplus(tt.tensor([0.0, 30.0]))
    FloatTensor1D[2]([ 0.6931, 30.0000])
    """

    def kernel(xp: Backend, x: Array) -> Array:
        scaled = x * beta
        return chosen(xp, scaled > threshold, x, log1p_exp(xp, scaled) / beta)

    def gradient(grad: Tensor, input: Tensor) -> Tensor:
        scaled = input * beta
        return select(scaled > threshold, grad, grad * sigmoid(scaled))

    return pointwise((input,), kernel, gradient, kinds=FLOATING)


@primitive(
    FUNCTION | OUT | ELEMENTWISE | EVERYDAY, "nn.functional.logsigmoid Tensor.logsigmoid Tensor.log_sigmoid"
)
def logsigmoid(input: Tensor) -> Plan:
    """`log(sigmoid(input))`, without overflow or underflow.

    The shape is kept.

    >>> F.logsigmoid(tt.tensor([-200.0, 0.0]))
    FloatTensor1D[2]([-200.0000,   -0.6931])
    """
    return _activation(input, lambda xp, x: -log1p_exp(xp, -x), lambda x: sigmoid(-x))


def _mish(xp: Backend, x: Array) -> Array:
    # tanh(log(1 + e)) is n / (n + 2) for n = e * (e + 2).
    grown = xp.exp(xp.minimum(x, 20))
    grown = grown * (grown + 2)
    return x * (grown / (grown + 2))


@primitive(EVERY_FORM | INPLACE_ARGUMENT | ELEMENTWISE | EVERYDAY, "nn.functional.mish")
def mish(input: Tensor) -> Plan:
    """`input * tanh(softplus(input))`."""

    def gradient(grad: Tensor, input: Tensor) -> Tensor:
        x = widen(input)
        gate = tanh(softplus(x))
        return (grad * (gate + x * sigmoid(x) * (1 - gate.square()))).to(grad.dtype)

    return pointwise((input,), _mish, gradient, kinds=FLOATING)


@composite(FUNCTION | ELEMENTWISE | EVERYDAY, "nn.functional.softsign")
@fusible
def softsign(input: Tensor) -> Tensor:
    """`input / (1 + abs(input))`."""
    return input / (input.abs() + 1)


@composite(BOTH | ELEMENTWISE | EVERYDAY, "nn.functional.tanhshrink")
@fusible
def tanhshrink(input: Tensor) -> Tensor:
    """`input - tanh(input)`."""
    return input - tanh(input)


@fusible
def _gated(values: Tensor, gates: Tensor) -> Tensor:
    return (values * sigmoid(widen(gates))).to(values.dtype)


@composite(BOTH | OUT | EVERYDAY, "nn.functional.glu")
def glu(input: Tensor, dim: int = -1) -> Tensor:
    """The first half of `input` along `dim`, times the sigmoid of the second half.

    [..., 2 * D] gives [..., D].

    >>> F.glu(tt.randn(2, 8)).shape
    typedtensor.Size([2, 4])
    """
    require_min_rank(input.shape, 1)
    axis = wrap_axis(dim, input.ndim)
    size = input.shape[axis]
    if is_literal(size % 2, 1):
        raise ShapeError(f"the size {size} at axis {axis} cannot be halved")
    FLOATING.require(input.dtype)
    return _gated(*reshape_to(input, replaced(input.shape, axis, 2, size // 2)).unbind(axis))
