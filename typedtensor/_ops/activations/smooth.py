"""Activations built on the logistic and normal distributions."""

from __future__ import annotations

import math
from collections.abc import Callable

from ..._backends.backend import Array, Backend, replaceable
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
from ..._core.dispatch.plan import Plan
from ..._core.tensor.base import Tensor
from ..._rules import dtypes
from ..._rules.errors import ArgumentError, ShapeError
from ..._rules.promotion import FLOATING, INEXACT, Kinds
from ..._rules.shapes import is_literal, replaced, require_min_rank, wrap_axis
from ..pointwise.fusion import Formula, chain, fused, odd_polynomial
from ..pointwise.rules import inexact, pointwise, widen
from ..pointwise.selection import chosen, select
from ..pointwise.special.normal import ATANH_OF_ERF, density, ndtr
from ..pointwise.trigonometric import tanh
from ..views.reshaping import reshape_to

# GELU is x * sigmoid(p(x)) for an odd polynomial p: by definition in its tanh form, and to within float32
# rounding in its exact form. These are the coefficients of -p.
_TANH_GELU = tuple(-2 * math.sqrt(2 / math.pi) * factor for factor in (1, 0.044715))
_EXACT_GELU = tuple(-2 * factor / math.sqrt(2) ** (2 * i + 1) for i, factor in enumerate(ATANH_OF_ERF))


def _activation(
    input: Tensor,
    value: Formula,
    gradient: Formula,
    slope: Callable[[Tensor], Tensor],
    kinds: Kinds = FLOATING,
) -> Plan:
    return pointwise(
        (input,), fused(value), lambda grad, input: chain(grad, input, gradient, slope), kinds=kinds
    )


def _over_one_plus_exp(xp: Backend, numerator: Array, out: Array) -> None:
    xp.exp(out, out=out)
    out += 1
    xp.divide(numerator, out, out=out)


def _sigmoid(xp: Backend, out: Array, x: Array) -> None:
    _over_one_plus_exp(xp, 1, xp.negative(x, out=out))


def _sigmoid_gradient(xp: Backend, out: Array, result: Array, grad: Array) -> None:
    xp.subtract(1, result, out=out)
    out *= result
    out *= grad


@primitive(EVERY_FORM | INPLACE_FUNCTION | ELEMENTWISE | EVERYDAY, "sigmoid special.expit")
def sigmoid(input: Tensor) -> Plan:
    """`1 / (1 + exp(-input))`."""

    def gradient(grad: Tensor, result: Tensor) -> Tensor:
        return chain(grad, result, _sigmoid_gradient, lambda y: y * (1 - y))

    return inexact((input,), fused(_sigmoid), gradient)


publish("nn.functional.sigmoid", sigmoid)
publish("nn.functional.tanh", tanh)


def _silu(xp: Backend, out: Array, x: Array) -> None:
    _over_one_plus_exp(xp, x, xp.negative(x, out=out))


def _gated_gradient(gate: Array, rate: Array, grad: Array) -> None:
    """Turns `gate = sigmoid(p(x))` into the gradient of `x * gate`, given `rate = x * p'(x)`."""
    factor = 1 - gate
    factor *= rate
    factor += 1
    gate *= factor
    gate *= grad


def _silu_gradient(xp: Backend, out: Array, x: Array, grad: Array) -> None:
    _sigmoid(xp, out, x)
    _gated_gradient(out, x, grad)


def _gated_slope(logit: Tensor, rate: Tensor) -> Tensor:
    gate = sigmoid(logit)
    return gate * (1 + rate * (1 - gate))


@primitive(EVERY_FORM | INPLACE_ARGUMENT | ELEMENTWISE | EVERYDAY, "nn.functional.silu Tensor.swish")
def silu(input: Tensor) -> Plan:
    """`input * sigmoid(input)`."""
    return _activation(input, _silu, _silu_gradient, lambda x: _gated_slope(x, x), INEXACT)


@replaceable("tanh_gelu")
def _tanh_gelu(xp: Backend, out: Array, x: Array) -> None:
    _over_one_plus_exp(xp, x, odd_polynomial(xp, out, x, _TANH_GELU))


@replaceable("tanh_gelu_gradient")
def _tanh_gelu_gradient(xp: Backend, out: Array, x: Array, grad: Array) -> None:
    _over_one_plus_exp(xp, 1, odd_polynomial(xp, out, x, _TANH_GELU))
    rate = odd_polynomial(xp, xp.empty_like(out), x, (-_TANH_GELU[0], -3 * _TANH_GELU[1]))
    _gated_gradient(out, rate, grad)


def _tanh_gelu_slope(x: Tensor) -> Tensor:
    linear, cubic = x * -_TANH_GELU[0], x**3 * -_TANH_GELU[1]
    return _gated_slope(linear + cubic, linear + 3 * cubic)


def _times_ndtr(xp: Backend, out: Array, factor: Array, x: Array) -> None:
    if out.dtype == dtypes.float32._numpy:
        _over_one_plus_exp(xp, factor, odd_polynomial(xp, out, x, _EXACT_GELU))
    else:
        xp.multiply(factor, xp.special.ndtr(x), out=out)


@replaceable("gelu")
def _gelu(xp: Backend, out: Array, x: Array) -> None:
    _times_ndtr(xp, out, x, x)


@replaceable("gelu_gradient")
def _gelu_gradient(xp: Backend, out: Array, x: Array, grad: Array) -> None:
    _times_ndtr(xp, out, 1, x)
    bump = x * x
    bump *= -0.5
    xp.exp(bump, out=bump)
    bump *= x
    bump *= 1 / math.sqrt(2 * math.pi)
    out += bump
    out *= grad


@primitive(EVERY_FORM | ELEMENTWISE | EVERYDAY, "nn.functional.gelu")
def gelu(input: Tensor, approximate: str = "none") -> Plan:
    """`input * ndtr(input)`, or its usual approximation if `approximate` is "tanh"."""
    if approximate == "tanh":
        return _activation(input, _tanh_gelu, _tanh_gelu_gradient, _tanh_gelu_slope)
    if approximate != "none":
        raise ArgumentError(f"approximate must be 'none' or 'tanh', not {approximate!r}")
    return _activation(input, _gelu, _gelu_gradient, lambda x: ndtr(x) + x * density(x))


def log1p_exp_of_negative(xp: Backend, out: Array, x: Array) -> None:
    """Fills `out` with `log1p(exp(-abs(x)))`."""
    small = xp.exp(-abs(x))
    # NumPy's log1p is several times slower than a logarithm and the correction for rounding 1 + small.
    rounded = small + 1
    small -= rounded - 1
    small /= rounded
    xp.log(rounded, out=out)
    out += small


def _softplus(xp: Backend, out: Array, x: Array) -> None:
    log1p_exp_of_negative(xp, out, x)
    out += xp.maximum(x, 0)


@primitive(BOTH | OUT | ELEMENTWISE | EVERYDAY, "nn.functional.softplus")
def softplus(input: Tensor, beta: float = 1.0, threshold: float = 20.0) -> Plan:
    """`log(1 + exp(beta * input)) / beta`, or just `input` where `beta * input` exceeds `threshold`."""

    def formula(xp: Backend, out: Array, x: Array) -> None:
        scaled = x * beta
        _softplus(xp, out, scaled)
        out /= beta
        out[...] = chosen(xp, scaled > threshold, x, out)

    def gradient(grad: Tensor, input: Tensor) -> Tensor:
        scaled = input * beta
        return select(scaled > threshold, grad, grad * sigmoid(scaled))

    return pointwise((input,), fused(formula), gradient, kinds=FLOATING)


def _logsigmoid(xp: Backend, out: Array, x: Array) -> None:
    _softplus(xp, out, -x)
    xp.negative(out, out=out)


def _logsigmoid_gradient(xp: Backend, out: Array, x: Array, grad: Array) -> None:
    out[...] = x
    _over_one_plus_exp(xp, grad, out)


@primitive(
    FUNCTION | OUT | ELEMENTWISE | EVERYDAY, "nn.functional.logsigmoid Tensor.logsigmoid Tensor.log_sigmoid"
)
def logsigmoid(input: Tensor) -> Plan:
    """`log(sigmoid(input))`, without overflow or underflow."""
    return _activation(input, _logsigmoid, _logsigmoid_gradient, lambda x: sigmoid(-x))


def _mish(xp: Backend, out: Array, x: Array) -> None:
    _softplus(xp, out, x)
    xp.tanh(out, out=out)
    out *= x


@primitive(EVERY_FORM | INPLACE_ARGUMENT | ELEMENTWISE | EVERYDAY, "nn.functional.mish")
def mish(input: Tensor) -> Plan:
    """`input * tanh(softplus(input))`."""

    def gradient(grad: Tensor, input: Tensor) -> Tensor:
        x = widen(input)
        gate = tanh(softplus(x))
        return grad * (gate + x * sigmoid(x) * (1 - gate.square()))

    return pointwise((input,), fused(_mish), gradient, kinds=FLOATING)


@composite(FUNCTION | ELEMENTWISE | EVERYDAY, "nn.functional.softsign")
def softsign(input: Tensor) -> Tensor:
    """`input / (1 + abs(input))`."""
    return input / (input.abs() + 1)


@composite(BOTH | ELEMENTWISE | EVERYDAY, "nn.functional.tanhshrink")
def tanhshrink(input: Tensor) -> Tensor:
    """`input - tanh(input)`."""
    return input - tanh(input)


@composite(BOTH | OUT | EVERYDAY, "nn.functional.glu")
def glu(input: Tensor, dim: int = -1) -> Tensor:
    """The first half of `input` along `dim`, times the sigmoid of the second half."""
    require_min_rank(input.shape, 1)
    axis = wrap_axis(dim, input.ndim)
    size = input.shape[axis]
    if is_literal(size % 2, 1):
        raise ShapeError(f"the size {size} at axis {axis} cannot be halved")
    halves = reshape_to(widen(input), replaced(input.shape, axis, 2, size // 2))
    return (halves.select(axis, 0) * sigmoid(halves.select(axis, 1))).to(FLOATING.require(input.dtype))
