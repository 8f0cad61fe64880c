"""Rounding to a quantized grid in floating point, for training, and choosing that grid."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ..._backends.backend import Array, Backend
from ..._core.dispatch.declare import FUNCTION, composite, primitive
from ..._core.dispatch.plan import Plans, Tiling
from ..._core.modes import local
from ..._core.tensor.base import Tensor
from ..._ops.tensor.values import host_values
from ..._rules.dtypes import DType, bool_, float32, int64
from ..._rules.errors import ArgumentError, ShapeError
from ..._rules.promotion import BOOLEAN, FLOATING, require_dtype, require_index
from ..._rules.shapes import at_most, match, match_shapes, numel, require_rank
from .conversion import require_values
from .schemes import along, require_channels, require_scale, require_zero_point

# The smallest scale that half precision still holds in full.
_SMALLEST_SCALE = float(np.float32(6.1e-5))


@primitive(kind="quantized")
def _on_grid(
    input: Tensor, scale: Tensor, zero_point: Tensor, low: int, high: int, learning_factor: float | None
) -> Plans:
    """The rounded values, and where they were within range. Only there does `input` get a gradient."""
    FLOATING.require(input.dtype)
    if not at_most(low, high):
        raise ArgumentError(f"quant_min {low} exceeds quant_max {high}")

    def kernel(xp: Backend, values: Array, scale: Array, zero_point: Array) -> Any:
        if learning_factor is not None:
            zero_point = xp.clip(xp.rint(zero_point), low, high).astype("int64")
        if scale.size:
            for extreme in (xp.min, xp.max):
                require_scale(float(extreme(scale)))
                require_zero_point(extreme(zero_point).item(), low, high)
        scaled = values * (1 / scale.astype("float32"))
        is_float = zero_point.dtype.kind == "f"
        wanted = xp.rint(scaled + zero_point) if is_float else xp.rint(scaled).astype("float64") + zero_point
        kept = xp.fmin(xp.fmax(wanted, low), high)
        return (kept - zero_point).astype(values.dtype) * scale.astype("float32"), kept == wanted

    def through(grad: Any, result: Any) -> Tensor:
        passed: Tensor = grad[0] * result[1]
        return passed

    def learning(grad: Any, input: Tensor, scale: Tensor, result: Any) -> tuple[Tensor, ...]:
        (rounded, inside), weighted = result, grad[0] * learning_factor
        return (
            through(grad, result),
            weighted * (rounded - input.where(inside, 0)) / scale,
            weighted * -scale * ~inside,
        )

    results = [(input.shape, input.dtype), (input.shape, bool_)]
    gradient = {"input": through} if learning_factor is None else learning
    return Plans(results, kernel, gradient, tiling=Tiling(temporaries=8))


def _one(value: Tensor | float, input: Tensor, what: str) -> Tensor:
    if not isinstance(value, Tensor):
        return input.new_full((), value, dtype=int64 if what == "zero_point" else float32)
    match(numel(value.shape), 1, f"as the number of elements in {what}")
    return value.reshape(())


@composite(FUNCTION, kind="quantized")
def fake_quantize_per_tensor_affine(
    input: Tensor, scale: Tensor | float, zero_point: Tensor | int, quant_min: int, quant_max: int
) -> Tensor:
    """Quantizes and dequantizes. The gradient passes unchanged wherever nothing was clamped."""
    grid = _one(scale, input, "scale"), _one(zero_point, input, "zero_point")
    return _on_grid(input, *grid, quant_min, quant_max, None)[0]


def _by_channel(input: Tensor, scale: Tensor, zero_point: Tensor, axis: int) -> tuple[Tensor, Tensor]:
    axis = require_channels(input, scale, zero_point, axis)
    return along(scale, axis, input), along(zero_point, axis, input)


@composite(FUNCTION, kind="quantized")
def fake_quantize_per_channel_affine(
    input: Tensor, scale: Tensor, zero_point: Tensor, axis: int, quant_min: int, quant_max: int
) -> Tensor:
    """`fake_quantize_per_tensor_affine` with a scale and a zero point for each position along an axis."""
    return _on_grid(input, *_by_channel(input, scale, zero_point, axis), quant_min, quant_max, None)[0]


@composite(FUNCTION, kind="quantized")
def _fake_quantize_learnable_per_tensor_affine(
    input: Tensor, scale: Tensor, zero_point: Tensor, quant_min: int, quant_max: int, grad_factor: float = 1.0
) -> Tensor:
    """Fake quantization whose scale and zero point get gradients too, multiplied by `grad_factor`."""
    grid = _one(scale, input, "scale"), _one(zero_point, input, "zero_point")
    return _on_grid(input, *grid, quant_min, quant_max, grad_factor)[0]


@composite(FUNCTION, kind="quantized")
def _fake_quantize_learnable_per_channel_affine(
    input: Tensor,
    scale: Tensor,
    zero_point: Tensor,
    axis: int,
    quant_min: int,
    quant_max: int,
    grad_factor: float = 1.0,
) -> Tensor:
    """`_fake_quantize_learnable_per_tensor_affine` along an axis."""
    return _on_grid(input, *_by_channel(input, scale, zero_point, axis), quant_min, quant_max, grad_factor)[0]


@composite(FUNCTION, kind="quantized")
def _choose_qparams_per_tensor(input: Tensor, reduce_range: bool = False) -> tuple[float, int]:
    """The scale and zero point with which 8 unsigned bits, or 7, span the tensor's values and zero."""
    require_values()
    least, most = (float(each) for each in input.detach().float().aminmax())
    if not math.isfinite(most - least):
        raise ArgumentError("the values must be finite")
    least, most, levels = min(least, 0), max(most, 0), 127 if reduce_range else 255
    scale = (most - least) / levels
    if scale < 1 / float(np.finfo(np.float32).max):
        scale = 0.1
    zero_point = round(-least / scale)
    return max(scale, _SMALLEST_SCALE), zero_point


def _rounding_error(values: Array, low: Any, high: Any, levels: int) -> Any:
    """The distance from `values` to a grid whose start and step are kept in half precision."""
    start = np.float32(np.float16(low))
    step = np.float32(np.float16((high - start) / np.float32(levels))) if high != start else np.float32(1)
    rounded = np.clip(np.rint((values - start) * (1 / step if step else 1)), 0, levels) * step + start
    return np.sqrt(np.cumsum((values - rounded) ** 2)[-1])


@composite(FUNCTION, kind="quantized")
def choose_qparams_optimized(
    input: Tensor, numel: int, n_bins: int, ratio: float, bit_width: int
) -> tuple[Tensor, Tensor]:
    """The upper and lower bounds that quantize the first `numel` values best.

    A greedy search trims up to `ratio` of their range, in steps of one bin.
    """
    require_dtype(input.dtype, (float32,))
    if local.mode.symbolic:
        return input.new_zeros(1), input.new_zeros(1)
    if not 0 < numel <= input.numel():
        raise ShapeError(f"numel must be from 1 to {input.numel()}, not {numel}")
    if n_bins < 1 or not 0 <= ratio <= 1 or not 0 < bit_width <= 32:
        raise ArgumentError("n_bins must be positive, ratio from 0 to 1, and bit_width from 1 to 32")
    with np.errstate(all="ignore"):
        values, levels = host_values(input).reshape(-1)[:numel], (1 << bit_width) - 1
        low, high = values.min(), values.max()
        step, best = (high - low) / np.float32(n_bins), (high, low)
        narrowest = np.float32(int(n_bins * (1 - float(np.float32(ratio))))) * step
        error = least = _rounding_error(values, low, high, levels)
        for _ in range(2 * n_bins):
            if not low + narrowest < high:
                break
            raised = _rounding_error(values, low + step, high, levels)
            lowered = _rounding_error(values, low, high - step, levels)
            if error < min(raised, lowered, least):
                least, best = error, (high, low)
            low, high, error = (low + step, high, raised) if raised < lowered else (low, high - step, lowered)
    return input.new_tensor([best[0]]), input.new_tensor([best[1]])


@composite(FUNCTION, kind="quantized")
def _rowwise_prune(weight: Tensor, mask: Tensor, compressed_indices_dtype: DType) -> tuple[Tensor, Tensor]:
    """The rows that `mask` keeps, and for each row its new position or -1."""
    require_rank(weight.shape, 2, what="weight")
    BOOLEAN.require(mask.dtype, "mask")
    match_shapes(mask.shape, weight.shape[:1], "mask")
    require_index(compressed_indices_dtype, "compressed_indices_dtype")
    return weight[mask], (mask.cumsum(0) - 1).masked_fill(~mask, -1).to(compressed_indices_dtype)
