"""Normalisation of inputs of [batch, channels, *spatial], with a scale and a shift for each channel."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import lru_cache

from ..._backends.backend import Array, Backend
from ..._backends.formulas.fusing import empty_in_order, evaluate
from ..._core.dispatch.declare import FUNCTION, OUT, composite, primitive
from ..._core.dispatch.mutation import overwrite, records, require_writable
from ..._core.dispatch.plan import Plan, Plans
from ..._core.modes import local
from ..._core.tensor.base import Tensor, wrap
from ..._core.tensor.spec import Spec
from ..._rules.dtypes import widened
from ..._rules.errors import ArgumentError, AutogradError, ShapeError
from ..._rules.shapes import Shape, at_most, is_literal, numel, require_min_rank, show
from ..views.reshaping import reshape_to
from . import formulas
from .features import mean_and_scale, standardize
from .statistics import check_parameters, standardizing_gradients


def _channels(rank: int, *arrays: Array | None) -> list[Array]:
    """Vectors with an element for each channel, shaped to broadcast."""
    return [None if each is None else each.reshape(1, -1, *[1] * (rank - 2)) for each in arrays]


def _per_channel(values: Tensor, input: Tensor) -> Tensor:
    return reshape_to(values, (*values.shape, *[1] * (input.ndim - 2)))


def _other_axes(input: Tensor) -> Shape:
    return (0, *range(2, input.ndim))


def _samples_per_channel(input: Tensor) -> int:
    return input.shape[0] * numel(input.shape[2:])


@primitive()
def _moments(input: Tensor) -> Plans:
    """Each channel's mean in two parts, and its variance. `_normalize` accounts for their gradient."""
    axes, count, dtype = _other_axes(input), _samples_per_channel(input), widened(input.dtype)

    def kernel(xp: Backend, x: Array) -> list[Array]:
        results = [xp.empty(x.shape[1], dtype._numpy) for _ in range(3)]
        if x.shape[1]:
            evaluate(xp, formulas.moments, (x, axes, count), _channels(x.ndim, *results), axes)
        return results

    return Plans([(input.shape[1:2], dtype)] * 3, kernel, widen=False)


@primitive()
def _normalize(
    input: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    mean: Tensor,
    rest: Tensor | None,
    variance: Tensor,
    eps: float,
) -> Plan:
    """There is a `rest` if the statistics are the input's own."""

    def kernel(
        xp: Backend, x: Array, weight: Array, bias: Array, mean: Array, rest: Array, variance: Array
    ) -> Array:
        result = empty_in_order(xp, x.shape, x.dtype, (x,))
        if x.size:
            operands = (x, *_channels(x.ndim, mean, rest, variance, weight, bias), eps)
            evaluate(xp, formulas.rescaled, operands, (result,))
        return result

    def gradient(
        grad: Tensor,
        input: Tensor,
        weight: Tensor | None,
        mean: Tensor,
        rest: Tensor | None,
        variance: Tensor,
    ) -> tuple[Tensor, ...]:
        if not records(grad, input, weight):
            return _gradients(grad, input, weight, mean, rest, variance, eps)
        axes, factors = _other_axes(input), None if weight is None else _per_channel(weight, input)
        if rest is not None:
            for_input, for_weight, _ = standardizing_gradients(grad, input, factors, axes, eps)
        else:
            scaled = grad * _per_channel((variance + eps).rsqrt(), input)
            for_input = scaled if factors is None else scaled * factors
            for_weight = scaled * (input - _per_channel(mean, input))
        return for_input, for_weight.sum(axes), grad.sum(axes)

    return Plan(input.shape, input.dtype, kernel, gradient, widen=False, keep_order=True)


@primitive()
def _gradients(
    grad: Tensor,
    input: Tensor,
    weight: Tensor | None,
    mean: Tensor,
    rest: Tensor | None,
    variance: Tensor,
    eps: float,
) -> Plans:
    axes, count, dtype = _other_axes(input), _samples_per_channel(input), widened(input.dtype)

    def kernel(
        xp: Backend, grad: Array, x: Array, weight: Array, mean: Array, rest: Array, variance: Array
    ) -> list[Array]:
        result, allocate = empty_in_order(xp, x.shape, x.dtype, (x,)), xp.empty if x.size else xp.zeros
        sums = [allocate(x.shape[1], dtype._numpy) for _ in range(2)]
        if x.size:
            operands = (grad, x, *_channels(x.ndim, mean, rest, variance, weight), eps, axes, count)
            evaluate(xp, formulas.channel_gradients, operands, (result, *_channels(x.ndim, *sums)), axes)
        return [result, *sums]

    return Plans(
        [(input.shape, input.dtype), *[(mean.shape, dtype)] * 2], kernel, widen=False, keep_order=True
    )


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


@primitive()
def _moved(
    old_mean: Tensor, old_variance: Tensor, mean: Tensor, variance: Tensor, count: int, momentum: float
) -> Plans:
    def kernel(xp: Backend, *arrays: Array) -> list[Array]:
        results = [xp.empty(each.shape, each.dtype) for each in arrays[:2]]
        unbiased = momentum * count / (count - 1) if count > 1 else math.nan
        evaluate(xp, formulas.moving_averages, (*arrays, 1 - momentum, momentum, unbiased), results)
        return results

    return Plans([(each.shape, each.dtype) for each in (old_mean, old_variance)], kernel, widen=False)


def _track(running: Sequence[Tensor], mean: Tensor, variance: Tensor, count: int, momentum: float) -> None:
    """Moves the running statistics towards the mean and the unbiased variance of `count` samples."""
    if is_literal(count, 0):
        return
    for each in running:
        require_writable(each)
    for each, value in zip(running, _moved(running[0], running[1], mean, variance, count, momentum)):
        overwrite(each, value)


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
    mean, rest, variance = (running[0], None, running[1]) if running and not training else _moments(input)
    result = _normalize(input, weight, bias, mean, rest, variance, eps)
    if running and training:
        _track(running, mean, variance, _samples_per_channel(input), momentum)
    return result, mean, variance


def _check_channels(input: Tensor, **parameters: Tensor | None) -> None:
    specs = [None if each is None else each._spec for each in parameters.values()]
    (_check_specs.__wrapped__ if local.mode.symbolic else _check_specs)(
        input._spec, tuple(parameters), *specs
    )


# For a small input these checks would take as long as the work.
@lru_cache(256)
def _check_specs(spec: Spec, names: tuple[str, ...], *specs: Spec | None) -> None:
    input, parameters = wrap(None, spec), {name: wrap(None, each) for name, each in zip(names, specs) if each}
    require_min_rank(input.shape, 2)
    for name, each in parameters.items():
        if each.ndim == 1 and each.shape[0] != input.shape[1]:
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
    """Standardises each channel by the running statistics, or in training by the batch's, updating them.

    [B, C, ...] keeps its shape, and the other tensors are [C]. `momentum` is the share of the new batch in
    the running statistics.

    >>> mean, variance = tt.zeros(1), tt.ones(1)
    >>> F.batch_norm(tt.tensor([[1.0], [3.0]]), mean, variance, training=True).flatten(), mean
    (FloatTensor1D[2]([-1.0000,  1.0000]), FloatTensor1D[1]([0.2000]))
    """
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
    each = (groups, input.shape[1] // groups)
    weight, bias = (None if own is None else reshape_to(own, (*each, 1)) for own in (weight, bias))
    rows = reshape_to(input, (input.shape[0], *each, numel(input.shape[2:])))
    return reshape_to(standardize(rows, weight, bias, (2, 3), eps, True), input.shape)


def _grouped(input: Tensor, groups: int) -> Tensor:
    return reshape_to(input, (input.shape[0], groups, input.shape[1] // groups * numel(input.shape[2:])))


@composite(FUNCTION, "nn.functional.group_norm group_norm", autocast="float32 on a GPU")
def group_norm(
    input: Tensor,
    num_groups: int,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
) -> Tensor:
    """Standardises each group of channels in each sample, then scales and shifts each channel.

    [B, C, ...] keeps its shape. `num_groups` must divide C, and `weight` and `bias` are [C].

    >>> F.group_norm(tt.randn(2, 6, 8, 8), 3).shape
    typedtensor.Size([2, 6, 8, 8])
    """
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
        mean, variance = (reshape_to(each, (batch, channels)).mean(0) for each in each_sample[::2])
        _track(running, mean, variance, area, momentum)
    return result
