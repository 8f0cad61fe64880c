"""Normalisation of inputs of [batch, channels, *spatial], with a scale and a shift for each channel."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..._backends.backend import Array, Backend
from ..._backends.tiles import TILE
from ..._core.dispatch.declare import FUNCTION, OUT, composite, primitive
from ..._core.dispatch.mutation import records, require_writable
from ..._core.dispatch.plan import Plan, Plans
from ..._core.tensor.base import Tensor
from ..._rules.dtypes import widened
from ..._rules.errors import ArgumentError, AutogradError, ShapeError
from ..._rules.shapes import Shape, at_most, is_literal, numel, require_min_rank, show
from ..reductions.summation import row_sums
from ..views.reshaping import reshape_to
from .features import layer_norm, mean_and_scale
from .statistics import check_parameters, is_far_off, standardizing_gradients

# Planes smaller than this make loops too short to be worth running one by one.
SHORT = 16


def _planes(array: Array) -> Array:
    return array.reshape(*array.shape[:2], numel(array.shape[2:]))


def _channel_sums(xp: Backend, planes: Array, other: Array | None = None) -> Array:
    if planes.shape[2] >= SHORT:
        return row_sums(xp, planes, other).sum(0, np.float64).astype(planes.dtype)
    return (planes if other is None else planes * other).sum(0, np.float64).sum(1).astype(planes.dtype)


def _spread(planes: Array, values: Array) -> Array:
    """One value for each channel, laid out to make long loops when it is broadcast against `planes`."""
    batch, channels, area = planes.shape
    return values.repeat(area).reshape(channels, area) if batch >= 4 else values[:, None]


def _recentre(xp: Backend, deviations: Array) -> Array:
    """Takes what rounding left of each channel's mean from its deviations, and returns that."""
    rest = _channel_sums(xp, deviations) / max(len(deviations) * deviations.shape[2], 1)
    deviations -= _spread(deviations, rest)
    return rest


def _per_channel(values: Tensor, input: Tensor) -> Tensor:
    return reshape_to(values, (*values.shape, *[1] * (input.ndim - 2)))


def _other_axes(input: Tensor) -> Shape:
    return (0, *range(2, input.ndim))


def _samples_per_channel(input: Tensor) -> int:
    return input.shape[0] * numel(input.shape[2:])


@primitive()
def _moments(input: Tensor) -> Plans:
    """Each channel's mean and variance. `_normalize` accounts for their gradient."""
    count = _samples_per_channel(input)

    def kernel(xp: Backend, array: Array) -> tuple[Array, Array]:
        planes = _planes(array)
        mean = _channel_sums(xp, planes) / max(count, 1)
        deviations = planes - _spread(planes, mean)
        variance = _channel_sums(xp, deviations, deviations) / max(count, 1)
        if is_far_off(xp, mean, variance**-0.5):
            mean += xp.nan_to_num(_recentre(xp, deviations))
            variance = _channel_sums(xp, deviations, deviations) / max(count, 1)
        return mean, variance

    return Plans([(input.shape[1:2], widened(input.dtype))] * 2, kernel)


@primitive()
def _normalize(
    input: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    mean: Tensor,
    variance: Tensor,
    eps: float,
    own_moments: bool,
) -> Plan:
    def kernel(xp: Backend, array: Array, weight: Array, bias: Array, mean: Array, variance: Array) -> Array:
        planes, scale = _planes(array), (variance + eps) ** -0.5
        factors = scale if weight is None else scale * weight
        if is_far_off(xp, mean, scale):
            result, shift = planes - _spread(planes, mean), bias
            if own_moments:
                _recentre(xp, result)
            result *= _spread(planes, factors)
        else:
            result = planes * _spread(planes, factors)
            shift = -mean * factors if bias is None else bias - mean * factors
        if shift is not None:
            result += _spread(planes, shift)
        return result.reshape(array.shape)

    def gradient(
        grad: Tensor, input: Tensor, weight: Tensor | None, mean: Tensor, variance: Tensor
    ) -> tuple[Tensor, ...]:
        if not records(grad, input, weight):
            return _gradients(grad, input, weight, mean, variance, eps, own_moments)
        axes, factors = _other_axes(input), None if weight is None else _per_channel(weight, input)
        if own_moments:
            for_input, for_weight, _ = standardizing_gradients(grad, input, factors, axes, eps)
        else:
            scaled = grad * _per_channel((variance + eps).rsqrt(), input)
            for_input = scaled if factors is None else scaled * factors
            for_weight = scaled * (input - _per_channel(mean, input))
        return for_input, for_weight.sum(axes), grad.sum(axes)

    return Plan(input.shape, input.dtype, kernel, gradient)


@primitive()
def _gradients(
    grad: Tensor,
    input: Tensor,
    weight: Tensor | None,
    mean: Tensor,
    variance: Tensor,
    eps: float,
    own_moments: bool,
) -> Plans:
    count = _samples_per_channel(input)

    def kernel(
        xp: Backend, grad: Array, array: Array, weight: Array, mean: Array, variance: Array
    ) -> tuple[Array, ...]:
        incoming, scale = _planes(grad), (variance + eps) ** -0.5
        result = _planes(array) - _spread(incoming, mean)
        if own_moments and is_far_off(xp, mean, scale):
            _recentre(xp, result)
        for_weight, for_bias = _channel_sums(xp, incoming, result) * scale, _channel_sums(xp, incoming)
        if own_moments and count > TILE:
            # The deviations should sum to zero, and so many of them magnify what they miss by.
            for_weight -= _channel_sums(xp, result) * scale * (for_bias / count)
        if own_moments:
            result *= _spread(incoming, for_weight * scale / -count)
            result -= _spread(incoming, for_bias / count)
            result += incoming
        factors = _spread(incoming, scale if weight is None else scale * weight)
        xp.multiply(result if own_moments else incoming, factors, out=result)
        return result.reshape(array.shape), for_weight, for_bias

    return Plans([(input.shape, input.dtype), *[(mean.shape, widened(input.dtype))] * 2], kernel)


def _running_statistics(
    mean: Tensor | None, variance: Tensor | None, required: bool
) -> tuple[Tensor, Tensor] | None:
    if mean is not None and variance is not None:
        if records(mean, variance):
            raise AutogradError("running_mean and running_var cannot require grad")
        return mean, variance
    if mean is not None or variance is not None:
        raise ArgumentError("give both running_mean and running_var, or neither")
    if required:
        raise ArgumentError("running_mean and running_var are needed outside training")
    return None


def _track(running: Sequence[Tensor], mean: Tensor, variance: Tensor, count: int, momentum: float) -> None:
    """Moves the running statistics towards the mean and the unbiased variance of `count` samples."""
    if is_literal(count, 0):
        return
    for each in running:
        require_writable(each)
    for each, latest in zip(running, (mean, variance * count / (count - 1))):
        each.copy_(each.to(latest.dtype) * (1 - momentum) + latest * momentum)


def _batch_norm(
    input: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    training: bool,
    momentum: float,
    eps: float,
) -> tuple[Tensor, Tensor, Tensor]:
    """The result, and the mean and variance that it used."""
    _check_channels(input, weight=weight, bias=bias, running_mean=running_mean, running_var=running_var)
    running = _running_statistics(running_mean, running_var, required=not training)
    mean, variance = running if running and not training else _moments(input)
    result = _normalize(input, weight, bias, mean, variance, eps, training)
    if running and training:
        _track(running, mean, variance, _samples_per_channel(input), momentum)
    return result, mean, variance


def _check_channels(input: Tensor, **parameters: Tensor | None) -> None:
    require_min_rank(input.shape, 2)
    for name, each in parameters.items():
        if each is not None and each.ndim == 1 and each.shape[0] != input.shape[1]:
            raise ShapeError(f"input has {input.shape[1]} channels, but {name} expects {each.shape[0]}")
    check_parameters(input, input.shape[1:2], **parameters)


@composite(FUNCTION, "nn.functional.batch_norm")
def batch_norm(
    input: Tensor,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Tensor:
    """Standardises each channel by the running statistics, or in training by the batch's, updating them."""
    if input.ndim == 1 and is_literal(input.shape[0], 0):
        # An empty vector is a batch with no channels.
        no_channels = reshape_to(input, (0, 0))
        return batch_norm(
            no_channels, running_mean, running_var, weight, bias, training, momentum, eps
        ).flatten()
    require_min_rank(input.shape, 2)
    if training and is_literal(_samples_per_channel(input), 1):
        raise ShapeError("training needs more than one value in each channel of input")
    if eps < 0 or (training and eps == 0):
        raise ArgumentError(f"eps must be {'positive in training' if training else 'at least 0'}, not {eps}")
    return _batch_norm(input, weight, bias, running_mean, running_var, training, momentum, eps)[0]


@composite(FUNCTION | OUT)
def native_batch_norm(
    input: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    training: bool,
    momentum: float,
    eps: float,
) -> tuple[Tensor, Tensor, Tensor]:
    """`batch_norm`, with the batch's mean and reciprocal standard deviation, empty outside training."""
    result, mean, variance = _batch_norm(
        input, weight, bias, running_mean, running_var, training, momentum, eps
    )
    dtype = next(each.dtype for each in (weight, bias, running_mean, input) if each is not None)
    if not training:
        return result, mean.new_zeros(0, dtype=dtype), mean.new_zeros(0, dtype=dtype)
    return result, mean.to(dtype), (variance + eps).rsqrt().to(dtype)


def _normalize_groups(
    input: Tensor, groups: int, weight: Tensor | None, bias: Tensor | None, eps: float
) -> Tensor:
    rows = _grouped(input.to(widened(input.dtype)), groups)
    result = reshape_to(layer_norm(rows, rows.shape[2:], eps=eps), input.shape)
    if weight is not None:
        result = result * _per_channel(weight, input)
    return (result if bias is None else result + _per_channel(bias, input)).to(input.dtype)


def _grouped(input: Tensor, groups: int) -> Tensor:
    return reshape_to(input, (input.shape[0], groups, input.shape[1] // groups * numel(input.shape[2:])))


@composite(FUNCTION, "nn.functional.group_norm group_norm")
def group_norm(
    input: Tensor,
    num_groups: int,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
) -> Tensor:
    """Standardises each group of channels in each sample, then scales and shifts each channel."""
    _check_channels(input, weight=weight, bias=bias)
    if not at_most(1, num_groups):
        raise ArgumentError(f"num_groups must be at least 1, not {num_groups}")
    if input.shape[1] % num_groups != 0:
        raise ShapeError(f"input has {input.shape[1]} channels, which do not split into {num_groups} groups")
    return _normalize_groups(input, num_groups, weight, bias, eps)


@composite(FUNCTION)
def native_group_norm(
    input: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    N: int,
    C: int,
    HxW: int,
    group: int,
    eps: float,
) -> tuple[Tensor, Tensor, Tensor]:
    """`group_norm`, with the mean and the reciprocal standard deviation of each sample's groups."""
    result = group_norm(input, group, weight, bias, eps)
    if (*input.shape[:2], numel(input.shape[2:])) != (N, C, HxW):
        raise ShapeError(f"N, C and HxW are {show((N, C, HxW))}, which does not describe input")
    dtype = check_parameters(input, (C,), weight=weight, bias=bias)
    mean, scale = mean_and_scale(_grouped(input, group), (2,), eps)
    return result, mean.squeeze(2).to(dtype), scale.squeeze(2).to(dtype)


@composite(FUNCTION, "nn.functional.instance_norm")
def instance_norm(
    input: Tensor,
    running_mean: Tensor | None = None,
    running_var: Tensor | None = None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    use_input_stats: bool = True,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Tensor:
    """Standardises each channel of each sample by its own statistics, or by the running ones."""
    if not use_input_stats:
        return _batch_norm(input, weight, bias, running_mean, running_var, False, momentum, eps)[0]
    _check_channels(input, weight=weight, bias=bias, running_mean=running_mean, running_var=running_var)
    (batch, channels), area = input.shape[:2], numel(input.shape[2:])
    if is_literal(area, 1):
        raise ShapeError("input needs more than one value in each channel of each sample")
    running = _running_statistics(running_mean, running_var, required=False)
    result = _normalize_groups(input, 1 if is_literal(channels, 0) else channels, weight, bias, eps)
    if running and not is_literal(batch, 0):
        each_sample = _moments(reshape_to(input, (1, batch * channels, area)))
        mean, variance = (reshape_to(each, (batch, channels)).mean(0) for each in each_sample)
        _track(running, mean, variance, area, momentum)
    return result
