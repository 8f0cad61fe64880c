"""Normalisation of each sample over its last axes."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..._backends.backend import Array, Backend
from ..._backends.formulas.fusing import evaluate
from ..._core.dispatch.declare import FUNCTION, composite, primitive
from ..._core.dispatch.mutation import records
from ..._core.dispatch.plan import Plan, Plans, Tiling
from ..._core.tensor.base import Tensor
from ..._rules.dtypes import widened
from ..._rules.errors import ShapeError
from ..._rules.promotion import INEXACT
from ..._rules.shapes import Shape, is_literal, match_shapes, numel, reduced, show
from ..reductions.rules import count_over
from ..reductions.summation import ones
from . import formulas
from .statistics import check_parameters, moments, standardizing_gradients

# The statistics of one vector up to this long are scalars, which NumPy is ten times quicker with.
_SHORT_VECTOR = 1 << 11


def _normalized_axes(input: Tensor, normalized_shape: Sequence[int]) -> Shape:
    rank = len(normalized_shape)
    if not rank:
        raise ShapeError("normalized_shape must have at least one size")
    if tuple(input.shape[-rank:]) != tuple(normalized_shape):
        raise ShapeError(
            f"input ends in {show(input.shape[-rank:])}, but normalized_shape is {show(normalized_shape)}"
        )
    return tuple(range(input.ndim - rank, input.ndim))


def _one_vector(
    xp: Backend, x: Array, weight: Array | None, bias: Array | None, eps: float, centered: bool
) -> Array:
    flat, width = x.ravel(), x.size
    if centered:
        unit = ones(xp, width, x.dtype)
        flat = flat - flat.dot(unit) / width
        flat -= flat.dot(unit) / width
    flat = flat * (flat.dot(flat) / width + eps) ** -0.5
    if weight is not None:
        flat *= weight.ravel()
    if bias is not None:
        flat += bias.ravel()
    return flat.reshape(x.shape)


def _plan(input: Tensor, parameter: Tensor | None, axes: Shape, eps: float, centered: bool) -> Plan:
    """The weight and the bias have one shape, which broadcasts. `parameter` is either."""
    count, own = count_over(input.shape, axes), None if parameter is None else parameter.shape
    size = numel(input.shape)

    def kernel(xp: Backend, x: Array, weight: Array | None, bias: Array | None = None) -> Array:
        if xp.reads_at_once and 0 < size == count <= _SHORT_VECTOR and numel(own or (count,)) == count:
            return _one_vector(xp, x, weight, bias, eps, centered)
        return formulas.standardized(xp, x, weight, bias, axes, count, eps, centered)

    def gradient(grad: Tensor, input: Tensor, weight: Tensor | None, needs: list[bool]) -> tuple[Tensor, ...]:
        if records(grad, input, weight):
            return standardizing_gradients(grad, input, weight, axes, eps, centered)
        return _gradients(grad, input, weight, axes, own if any(needs[1:]) else None, eps, centered)

    return Plan(input.shape, input.dtype, kernel, gradient, tiling=Tiling(axes, temporaries=3))


@primitive()
def _gradients(
    grad: Tensor,
    input: Tensor,
    weight: Tensor | None,
    axes: Sequence[int],
    parameter_shape: Sequence[int] | None,
    eps: float,
    centered: bool,
) -> Plans:
    """That of the input and, if their shape is given, those of the weight and the bias."""
    shape, axes, wide = input.shape, tuple(axes), widened(input.dtype)
    own = () if parameter_shape is None else (*[1] * (len(shape) - len(parameter_shape)), *parameter_shape)
    count, shared = (
        count_over(shape, axes),
        tuple(axis for axis, size in enumerate(own) if is_literal(size, 1)),
    )

    def kernel(xp: Backend, grad: Array, x: Array, weight: Array | None) -> list[Array]:
        result = xp.empty(shape, x.dtype)
        statistics = [xp.empty(reduced(shape, axes, True), wide._numpy) for _ in range(3)]
        operands = (grad, x, weight, axes, count, eps, centered)
        evaluate(xp, formulas.input_gradient, operands, (result, *statistics), axes)
        if parameter_shape is None:
            return [result]
        sums = [xp.empty(own, wide._numpy) for _ in range(2)]
        evaluate(xp, formulas.parameter_gradients, (grad, x, *statistics, shared), sums, shared)
        return [result, *[each.reshape(parameter_shape) for each in sums]]

    parameters = [] if parameter_shape is None else [(parameter_shape, wide)] * 2
    return Plans([(shape, input.dtype), *parameters], kernel, widen=False)


@primitive()
def standardize(
    input: Tensor, weight: Tensor | None, bias: Tensor | None, axes: Sequence[int], eps: float, centered: bool
) -> Plan:
    """`layer_norm` over any axes, with parameters of one shape that broadcasts."""
    return _plan(input, bias if weight is None else weight, tuple(axes), eps, centered)


@primitive(FUNCTION, "nn.functional.layer_norm layer_norm", autocast="float32 on a GPU")
def layer_norm(
    input: Tensor,
    normalized_shape: Sequence[int],
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
) -> Plan:
    """Gives the last axes zero mean and unit variance, then scales and shifts each of their elements.

    `normalized_shape` is the shape of those axes, and of `weight` and `bias`. The shape is kept.

    >>> F.layer_norm(tt.tensor([[1.0, 3.0], [0.0, 50.0]]), (2,))
    FloatTensor2D[2, 2]([[-1.0000,  1.0000],
                         [-1.0000,  1.0000]])
    """
    axes = _normalized_axes(input, normalized_shape)
    check_parameters(input, normalized_shape, weight=weight, bias=bias)
    return _plan(input, bias if weight is None else weight, axes, eps, centered=True)


@composite(FUNCTION, "nn.functional.rms_norm rms_norm", autocast="float32 on a GPU")
def rms_norm(
    input: Tensor, normalized_shape: Sequence[int], weight: Tensor | None = None, eps: float | None = None
) -> Tensor:
    """Divides by the root mean square of the last axes, then scales each of their elements.

    `normalized_shape` is the shape of those axes, and of `weight`. No mean is subtracted. The shape is kept.

    >>> F.rms_norm(tt.tensor([[1.0, 7.0]]), (2,))
    FloatTensor2D[1, 2]([[0.2000, 1.4000]])
    """
    axes, wide = _normalized_axes(input, normalized_shape), widened(INEXACT.require(input.dtype))
    if weight is not None:
        match_shapes(weight.shape, normalized_shape, "weight")
    if eps is None:
        eps = float(np.finfo(wide._numpy).eps)
    if not wide.is_complex:
        return standardize(input, weight, None, axes, eps, False)
    result = input * (moments(input.to(wide), axes, centered=False)[1] + eps).rsqrt()
    return (result if weight is None else result * weight).to(input.dtype)


def mean_and_scale(input: Tensor, axes: Sequence[int], eps: float) -> tuple[Tensor, Tensor]:
    """The mean and the reciprocal standard deviation."""
    wide = input.to(widened(input.dtype))
    return wide.mean(axes, keepdim=True), (moments(wide, axes)[1] + eps).rsqrt()


@composite(FUNCTION, autocast="float32 on a GPU")
def native_layer_norm(
    input: Tensor, normalized_shape: Sequence[int], weight: Tensor | None, bias: Tensor | None, eps: float
) -> tuple[Tensor, Tensor, Tensor]:
    """`layer_norm`, with the mean and the reciprocal standard deviation that it used."""
    result = layer_norm(input, normalized_shape, weight, bias, eps)
    dtype = check_parameters(input, normalized_shape, weight=weight, bias=bias)
    mean, scale = mean_and_scale(input.detach(), _normalized_axes(input, normalized_shape), eps)
    if numel(normalized_shape) == 0:
        mean = mean.new_zeros(mean.shape)
    return result, mean.to(dtype), scale.to(dtype)
