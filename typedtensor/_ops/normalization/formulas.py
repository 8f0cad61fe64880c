"""The formulas that every normalisation shares. Each standardises lines of `count` elements along `axes`."""

from __future__ import annotations

from typing import Any

from ..._backends.backend import Array, Backend
from ..._backends.tiles import wide
from ..._rules.shapes import Shape
from ..reductions.summation import total


def _deviations(
    xp: Backend, x: Array, axes: Shape, count: int, centered: bool
) -> tuple[Array, Array, Array, Array]:
    """The deviations from a rounded mean, that mean, what it misses the true one by, and the variance."""
    x, count = wide(xp, x), max(count, 1)
    if not centered:
        return x, xp.zero(x.dtype), xp.zero(x.dtype), total(xp, x * x, axes, True) / count
    mean = total(xp, x, axes, True) / count
    x = x - mean
    rest = total(xp, x, axes, True) / count
    return x, mean, rest, xp.maximum(total(xp, x * x, axes, True) / count - rest * rest, 0)


def moments(xp: Backend, x: Array, axes: Shape, count: int) -> tuple[Array, Array, Array]:
    """The mean in two parts, and the variance."""
    _, mean, rest, variance = _deviations(xp, x, axes, count, True)
    return mean + rest, xp.where(xp.isfinite(rest), rest - ((mean + rest) - mean), 0), variance


def moving_averages(xp: Backend, *operands: Any) -> tuple[Array, ...]:
    """From two averages and two new values, the share of an average to keep, and that of each new value."""
    averages, values, (keep, *shares) = operands[:2], operands[2:4], operands[4:]
    return tuple(wide(xp, old) * keep + new * share for old, new, share in zip(averages, values, shares))


def _affine(xp: Backend, x: Array, weight: Array | None, bias: Array | None) -> Array:
    x = x if weight is None else x * wide(xp, weight)
    return x if bias is None else x + wide(xp, bias)


def standardized(
    xp: Backend,
    x: Array,
    weight: Array | None,
    bias: Array | None,
    axes: Shape,
    count: int,
    eps: float,
    centered: bool,
) -> Array:
    x, _, rest, variance = _deviations(xp, x, axes, count, centered)
    return _affine(xp, (x - rest if centered else x) * (1 / xp.sqrt(variance + eps)), weight, bias)


def _less_mean(xp: Backend, x: Array, mean: Array, rest: Array | None) -> Array:
    x = wide(xp, x) - wide(xp, mean)
    return x if rest is None else x - rest


def _scale(xp: Backend, variance: Array, eps: float) -> Array:
    return 1 / xp.sqrt(wide(xp, variance) + eps)


def rescaled(
    xp: Backend,
    x: Array,
    mean: Array,
    rest: Array | None,
    variance: Array,
    weight: Array | None,
    bias: Array | None,
    eps: float,
) -> Array:
    """`standardized`, given the statistics."""
    return _affine(
        xp, _less_mean(xp, x, mean, rest), _affine(xp, _scale(xp, variance, eps), weight, None), bias
    )


def input_gradient(
    xp: Backend,
    grad: Array,
    x: Array,
    weight: Array | None,
    axes: Shape,
    count: int,
    eps: float,
    centered: bool,
) -> tuple[Array, ...]:
    """That of `standardized`, followed by the statistics that `parameter_gradients` takes."""
    x, mean, rest, variance = _deviations(xp, x, axes, count, centered)
    inner, scale = _affine(xp, wide(xp, grad), weight, None), 1 / xp.sqrt(variance + eps)
    along = total(xp, inner * x, axes, True) / count
    if centered:
        level = total(xp, inner, axes, True) / count
        along, inner, x = along - level * rest, inner - level, x - rest
    return (inner - x * (along * scale * scale)) * scale, mean, rest, scale


def parameter_gradients(
    xp: Backend, grad: Array, x: Array, mean: Array, rest: Array | None, scale: Array, axes: Shape
) -> tuple[Array, Array]:
    """Those of a weight and a bias that are the same along `axes`."""
    grad = wide(xp, grad)
    terms = grad * (_less_mean(xp, x, mean, rest) * scale)
    return (total(xp, terms, axes, True), total(xp, grad, axes, True)) if axes else (terms, grad)


def channel_gradients(
    xp: Backend,
    grad: Array,
    x: Array,
    mean: Array,
    rest: Array | None,
    variance: Array,
    weight: Array | None,
    eps: float,
    axes: Shape,
    count: int,
) -> tuple[Array, ...]:
    """All three gradients of `rescaled`. With a `rest`, the statistics were those of `x` itself."""
    scale = _scale(xp, variance, eps)
    for_weight, for_bias = parameter_gradients(xp, grad, x, mean, rest, scale, axes)
    grad = wide(xp, grad)
    if rest is not None:
        grad = grad - for_bias / count - _less_mean(xp, x, mean, rest) * (for_weight * scale / count)
    return grad * _affine(xp, scale, weight, None), for_weight, for_bias
