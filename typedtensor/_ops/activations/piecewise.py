"""Rectifiers, and the other activations that are defined piece by piece."""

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
    INPLACE,
    INPLACE_ARGUMENT,
    INPLACE_FUNCTION,
    OUT,
    composite,
    primitive,
)
from ..._core.dispatch.plan import EACH_ELEMENT, Plan, Prepared
from ..._core.tensor.base import Operand, Tensor
from ..._rules.dtypes import DType, widened
from ..._rules.errors import ArgumentError
from ..._rules.promotion import FLOATING, REAL_NUMERIC, same_dtype
from ..._rules.shapes import is_literal, match, numel, require_rank
from ..fusible import fusible
from ..pointwise.rules import chain, fitted, pointwise
from ..pointwise.selection import chosen, masked, select, zeroed
from ..views.reshaping import reshape_to

_IN_PLACE = INPLACE | INPLACE_ARGUMENT | INPLACE_FUNCTION

_SELU_ALPHA = 1.6732632423543772
_SELU_SCALE = 1.0507009873554805


@primitive(ELEMENTWISE)
def _relu_gradient(grad: Tensor, rectified: Tensor) -> Plan:
    gradient = {"grad": lambda outer, rectified: _relu_gradient(outer, rectified)}
    return Plan(
        grad.shape,
        grad.dtype,
        lambda xp, g, y: zeroed(xp, g, y != 0),
        gradient,
        widen=False,
        keep_order=True,
        tiling=EACH_ELEMENT,
    )


def _rectifier(xp: Backend, dtype: DType) -> Callable[[Array], Array]:
    maximum, zero = xp.maximum, xp.zero(widened(dtype)._numpy)
    return lambda x: maximum(x, zero)


@primitive(BOTH | _IN_PLACE | ELEMENTWISE | EVERYDAY, "relu nn.functional.relu")
def relu(input: Tensor) -> Plan:
    """`max(input, 0)`.

    The shape is kept.

    >>> F.relu(tt.tensor([-2.0, 0.0, 3.0]))
    FloatTensor1D[3]([0., 0., 3.])
    """
    dtype = input.dtype
    return pointwise(
        (input,),
        Prepared(lambda xp: _rectifier(xp, dtype), exact=True),
        lambda grad, result: _relu_gradient(grad, result),
        kinds=REAL_NUMERIC,
    )


@primitive(EVERY_FORM | _IN_PLACE | ELEMENTWISE | EVERYDAY, "nn.functional.hardtanh")
def hardtanh(input: Tensor, min_val: float = -1.0, max_val: float = 1.0) -> Plan:
    """`input` limited to the range from `min_val` to `max_val`. Unlike `clamp`, it is flat at both ends."""
    dtype = input.dtype
    if min_val > max_val:
        raise ArgumentError(f"min_val {min_val} is greater than max_val {max_val}")
    if not dtype.is_signed and min_val <= -1:
        raise ArgumentError(f"the limits of {dtype.name} cannot be negative")
    return pointwise(
        (input,),
        lambda xp, x: x.clip(fitted(xp, min_val, dtype), fitted(xp, max_val, dtype)),
        lambda grad, input: masked(grad, ~((input <= min_val) | (input >= max_val))),
        kinds=REAL_NUMERIC,
    )


@composite(BOTH | INPLACE | INPLACE_ARGUMENT | ELEMENTWISE | EVERYDAY, "nn.functional.relu6")
def relu6(input: Tensor) -> Tensor:
    """`input` limited to the range from 0 to 6."""
    return hardtanh(input, 0, 6)


@primitive(FUNCTION | OUT | _IN_PLACE | ELEMENTWISE | EVERYDAY, "threshold nn.functional.threshold")
def threshold(input: Tensor, threshold: float, value: float) -> Plan:
    """`input` where it exceeds `threshold`, and `value` elsewhere."""
    dtype = input.dtype
    return pointwise(
        (input,),
        lambda xp, x: chosen(xp, x <= fitted(xp, threshold, dtype), fitted(xp, value, dtype), x),
        lambda grad, input: masked(grad, ~(input <= threshold)),
        kinds=REAL_NUMERIC,
    )


@primitive(ELEMENTWISE)
def _leak(input: Tensor, side: Tensor, slope: Operand) -> Plan:
    """`input` where `side` is positive, and `slope * input` elsewhere."""
    gradients = {
        "input": lambda grad, side, slope: _leak(grad, side, slope),
        "slope": lambda grad, input, side: masked(grad * input, ~(side > 0)),
    }
    FLOATING.require(input.dtype)
    return pointwise((input, side, slope), lambda xp, x, s, k: chosen(xp, s > 0, x, x * k), gradients)


@composite(EVERY_FORM | _IN_PLACE | ELEMENTWISE | EVERYDAY, "nn.functional.leaky_relu")
def leaky_relu(input: Tensor, negative_slope: float = 0.01) -> Tensor:
    """`input` where it is positive, and `negative_slope * input` elsewhere.

    The shape is kept.

    >>> F.leaky_relu(tt.tensor([-2.0, 3.0]), 0.1)
    FloatTensor1D[2]([-0.2000,  3.0000])
    """
    return _leak(input, input, negative_slope)


@composite(BOTH | EVERYDAY, "prelu nn.functional.prelu", autocast="lower")
def prelu(input: Tensor, weight: Tensor) -> Tensor:
    """`leaky_relu` with a learnable slope: one for all, or one for each channel of axis 1."""
    same_dtype(input, weight)
    require_rank(weight.shape, 0, 1, what="weight")
    count = numel(weight.shape)
    if not is_literal(count, 1):
        match(count, input.shape[1] if input.ndim > 1 else 1, "as the number of channels")
    return _leak(input, input, reshape_to(weight, (count, *[1] * (input.ndim - 2)) if input.ndim > 1 else ()))


@composite(BOTH | _IN_PLACE | ELEMENTWISE | EVERYDAY, "rrelu nn.functional.rrelu")
def rrelu(input: Tensor, lower: float = 1 / 8, upper: float = 1 / 3, training: bool = False) -> Tensor:
    """`leaky_relu` with slopes drawn between `lower` and `upper` in training, and their mean otherwise."""
    if not lower <= upper:
        raise ArgumentError(f"lower must be at most upper, but they are {lower} and {upper}")
    FLOATING.require(input.dtype)
    slope = input.new_empty(input.shape).uniform_(lower, upper) if training else (lower + upper) / 2
    return _leak(input, input, slope)


@primitive(ELEMENTWISE)
def _exponential_linear(input: Tensor, depth: float, rate: float, scale: float) -> Plan:
    """`scale * input` where it is positive, and `depth * expm1(rate * input)` elsewhere."""

    def kernel(xp: Backend, x: Array) -> Array:
        return chosen(xp, x > 0, x * scale, xp.expm1(x * rate) * depth)

    def slope(x: Tensor) -> Tensor:
        return select(x <= 0, (x.clamp(max=0) * rate).exp() * (depth * rate), scale)

    return pointwise((input,), kernel, lambda grad, input: chain(grad, input, slope), kinds=FLOATING)


@composite(EVERY_FORM | _IN_PLACE | ELEMENTWISE | EVERYDAY, "nn.functional.elu")
def elu(input: Tensor, alpha: float = 1.0) -> Tensor:
    """`input` where it is positive, and `alpha * (exp(input) - 1)` elsewhere.

    The shape is kept.

    >>> F.elu(tt.tensor([-1.0, 0.0, 3.0]))
    FloatTensor1D[3]([-0.6321,  0.0000,  3.0000])
    """
    return _exponential_linear(input, alpha, 1.0, 1.0)


@composite(BOTH | _IN_PLACE | ELEMENTWISE | EVERYDAY, "celu nn.functional.celu")
def celu(input: Tensor, alpha: float = 1.0) -> Tensor:
    """`input` where it is positive, and `alpha * (exp(input / alpha) - 1)` elsewhere."""
    if alpha == 0:
        raise ArgumentError("alpha cannot be 0")
    return _exponential_linear(input, alpha, 1 / alpha, 1.0)


@composite(BOTH | _IN_PLACE | ELEMENTWISE | EVERYDAY, "selu nn.functional.selu")
def selu(input: Tensor) -> Tensor:
    """`elu` with the constants that keep a mean of 0 and a variance of 1 from layer to layer."""
    return _exponential_linear(input, _SELU_ALPHA * _SELU_SCALE, 1.0, _SELU_SCALE)


@primitive(EVERY_FORM | INPLACE_ARGUMENT | ELEMENTWISE | EVERYDAY, "nn.functional.hardsigmoid")
def hardsigmoid(input: Tensor) -> Plan:
    """A ramp from 0 at -3 to 1 at 3."""
    return pointwise(
        (input,),
        lambda xp, x: (x + 3).clip(0, 6) / 6,
        lambda grad, input: masked(grad / 6, input.abs() < 3),
        kinds=FLOATING,
    )


@primitive(EVERY_FORM | INPLACE_ARGUMENT | ELEMENTWISE | EVERYDAY, "nn.functional.hardswish")
def hardswish(input: Tensor) -> Plan:
    """`input * hardsigmoid(input)`."""

    def gradient(grad: Tensor, input: Tensor) -> Tensor:
        return masked(select(input < 3, grad * (input / 3 + 0.5), grad), ~(input <= -3))

    return pointwise((input,), lambda xp, x: x * (x + 3).clip(0, 6) / 6, gradient, kinds=FLOATING)


@fusible
def _shrunk(input: Tensor, lambd: float, is_soft: bool) -> Tensor:
    moved = input - input.detach().clamp(-lambd, lambd) if is_soft else input
    return masked(moved, ~(input.abs() <= lambd))


@composite(BOTH | OUT | ELEMENTWISE | EVERYDAY, "hardshrink nn.functional.hardshrink")
def hardshrink(input: Tensor, lambd: float = 0.5) -> Tensor:
    """`input`, with 0 in place of each element within `lambd` of zero."""
    FLOATING.require(input.dtype)
    return _shrunk(input, lambd, False)


@composite(BOTH | OUT | ELEMENTWISE | EVERYDAY, "nn.functional.softshrink")
def softshrink(input: Tensor, lambd: float = 0.5) -> Tensor:
    """Each element moved towards zero by `lambd`, but not past it."""
    if not 0 <= lambd < math.inf:
        raise ArgumentError(f"lambd must be finite and at least 0, not {lambd}")
    FLOATING.require(input.dtype)
    return _shrunk(input, lambd, True)
