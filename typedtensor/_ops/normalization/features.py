"""Normalisation of each sample over its last axes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from ..._backends.backend import Array, Backend, replaceable
from ..._backends.tiles import block_size, in_double
from ..._core.dispatch.declare import FUNCTION, composite, primitive
from ..._core.dispatch.mutation import records
from ..._core.dispatch.plan import Plan, Plans, Tiling
from ..._core.tensor.base import Tensor
from ..._rules.dtypes import widened
from ..._rules.errors import ShapeError
from ..._rules.promotion import INEXACT
from ..._rules.shapes import Shape, match_shapes, numel, show
from ..activations.rows import broadcast_in_place
from ..reductions.summation import column_sums, ones, row_sums
from .statistics import check_parameters, is_far_off, moments, standardizing_gradients

# Up to this many blocks, or elements of a lone vector, are added without regard to the order.
_FEW_BLOCKS = 16
_SHORT_VECTOR = 1 << 13


def _normalized_axes(input: Tensor, normalized_shape: Sequence[int]) -> Shape:
    rank = len(normalized_shape)
    if not rank:
        raise ShapeError("normalized_shape must have at least one size")
    if tuple(input.shape[-rank:]) != tuple(normalized_shape):
        raise ShapeError(
            f"input ends in {show(input.shape[-rank:])}, but normalized_shape is {show(normalized_shape)}"
        )
    return tuple(range(input.ndim - rank, input.ndim))


def _row_blocks(xp: Backend, width: int, *arrays: Array) -> Iterator[list[Array]]:
    if arrays[0].size:
        broadcast_in_place(xp, arrays[0], width)
        matrices, step = [each.reshape(-1, width) for each in arrays], max(block_size(xp) // width, 1)
        for start in range(0, len(matrices[0]), step):
            yield [each[start : start + step] for each in matrices]


def _means(xp: Backend, rows: Array, other: Array | None = None) -> Array:
    """The mean of each row, or of its products with another's, shaped to broadcast."""
    width = rows.shape[-1]
    if rows.ndim == 2:
        return row_sums(xp, rows, other)[:, None] / width
    return rows.dot(ones(xp, width, rows.dtype) if other is None else other) / width


def _standardize(xp: Backend, rows: Array, out: Array, eps: float, centered: bool) -> Array:
    """Writes the standardised rows, or lone vector, to `out`, and returns the factor that scaled each."""
    if centered:
        mean = _means(xp, rows)
        rows = xp.subtract(rows, mean, out=out)
    scale = (_means(xp, rows, rows) + eps) ** -0.5
    if centered and is_far_off(xp, mean, scale):
        rows -= _means(xp, rows)
        scale = (_means(xp, rows, rows) + eps) ** -0.5
    xp.multiply(rows, scale, out=out)
    return scale


@replaceable("layer_norm")
def _normalized(
    xp: Backend,
    array: Array,
    weight: Array | None,
    bias: Array | None,
    width: int,
    eps: float,
    centered: bool,
) -> Array:
    result = xp.empty(array.shape, array.dtype)
    # The statistics of one token are scalars, whose arithmetic is ten times quicker than an array's.
    is_one = 0 < array.size == width <= _SHORT_VECTOR
    for rows, out in [(array.ravel(), result.ravel())] if is_one else _row_blocks(xp, width, array, result):
        _standardize(xp, rows, out, eps, centered)
        if weight is not None:
            out *= weight.ravel()
        if bias is not None:
            out += bias.ravel()
    return result


@replaceable("layer_norm_gradient")
def _normalized_gradients(
    xp: Backend, grad: Array, array: Array, weight: Array | None, width: int, eps: float, centered: bool
) -> tuple[Array, Array, Array]:
    """The gradient of the input, and the flat ones of the weight and the bias."""
    result = xp.empty(array.shape, array.dtype)
    has_many_blocks = array.size > _FEW_BLOCKS * max(block_size(xp), width)
    for_weight, for_bias = (
        xp.zeros(width, in_double(array.dtype) if has_many_blocks else array.dtype) for _ in range(2)
    )
    factors = xp.ones(width, array.dtype) if weight is None else weight.reshape(-1)
    for incoming, rows, out in _row_blocks(xp, width, grad, array, result):
        scale = _standardize(xp, rows, out, eps, centered)
        scratch = incoming * out
        for_weight += column_sums(xp, scratch)
        for_bias += column_sums(xp, incoming)
        out *= (row_sums(xp, scratch, factors) / -width)[:, None]
        out += xp.multiply(incoming, factors, out=scratch)
        if centered:
            out -= (row_sums(xp, scratch) / width)[:, None]
        out *= scale
    return result, for_weight, for_bias


def _plan(input: Tensor, axes: Shape, eps: float, centered: bool) -> Plan:
    width = numel(input.shape[axes[0] :])

    def kernel(xp: Backend, array: Array, weight: Array | None, bias: Array | None = None) -> Array:
        return _normalized(xp, array, weight, bias, width, eps, centered)

    def gradient(grad: Tensor, input: Tensor, weight: Tensor | None) -> tuple[Tensor, ...]:
        if records(grad, input, weight):
            return standardizing_gradients(grad, input, weight, axes, eps, centered)
        return _gradients(grad, input, weight, axes[0], eps, centered)

    return Plan(input.shape, input.dtype, kernel, gradient, tiling=Tiling(axes))


@primitive()
def _gradients(
    grad: Tensor, input: Tensor, weight: Tensor | None, first_axis: int, eps: float, centered: bool
) -> Plans:
    shape, wide = input.shape[first_axis:], widened(input.dtype)
    width = numel(shape)

    def kernel(xp: Backend, grad: Array, array: Array, weight: Array | None) -> tuple[Array, ...]:
        result, for_weight, for_bias = _normalized_gradients(xp, grad, array, weight, width, eps, centered)
        return result, for_weight.reshape(shape), for_bias.reshape(shape)

    return Plans([(input.shape, input.dtype), (shape, wide), (shape, wide)], kernel, operands=wide)


@primitive(FUNCTION, "nn.functional.layer_norm layer_norm")
def layer_norm(
    input: Tensor,
    normalized_shape: Sequence[int],
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
) -> Plan:
    """Gives the last axes zero mean and unit variance, then scales and shifts each of their elements."""
    axes = _normalized_axes(input, normalized_shape)
    check_parameters(input, normalized_shape, weight=weight, bias=bias)
    return _plan(input, axes, eps, centered=True)


@primitive()
def _real_rms_norm(input: Tensor, weight: Tensor | None, axes: Sequence[int], eps: float) -> Plan:
    return _plan(input, tuple(axes), eps, centered=False)


@composite(FUNCTION, "nn.functional.rms_norm rms_norm")
def rms_norm(
    input: Tensor, normalized_shape: Sequence[int], weight: Tensor | None = None, eps: float | None = None
) -> Tensor:
    """Divides by the root mean square of the last axes, then scales each of their elements."""
    axes, wide = _normalized_axes(input, normalized_shape), widened(INEXACT.require(input.dtype))
    if weight is not None:
        match_shapes(weight.shape, normalized_shape, "weight")
    if eps is None:
        eps = float(np.finfo(wide._numpy).eps)
    if not wide.is_complex:
        return _real_rms_norm(input, weight, axes, eps)
    result = input * (moments(input.to(wide), axes, centered=False)[1] + eps).rsqrt()
    return (result if weight is None else result * weight).to(input.dtype)


def mean_and_scale(input: Tensor, axes: Sequence[int], eps: float) -> tuple[Tensor, Tensor]:
    """The mean and the reciprocal standard deviation."""
    wide = input.to(widened(input.dtype))
    return wide.mean(axes, keepdim=True), (moments(wide, axes)[1] + eps).rsqrt()


@composite(FUNCTION)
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
