"""Pooling over windows of one size."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import numpy as np

from ..._backends.backend import Array, Backend
from ..._backends.formulas.fusing import evaluate, run_fused
from ..._backends.tiles import block_size, wide, working_dtype
from ..._core.dispatch.declare import FUNCTION, OUT, composite, primitive
from ..._core.dispatch.plan import Plan
from ..._core.tensor.base import Tensor
from ..._rules import dtypes
from ..._rules.errors import ArgumentError, ShapeError
from ..._rules.promotion import REAL_NUMERIC, require_dtype
from ..._rules.shapes import Shape, at_most, match_shapes, numel, show
from ..reductions.summation import total
from .planes import argmax_among, first_largest, put_in_planes
from .sliding import (
    MANY_CHANNELS,
    RANKS,
    PerAxis,
    Sliding,
    allocated,
    has_channels_last,
    per_axis,
    slide,
    spatial_size,
)

# The input elements that are pooled at once, so that what one axis leaves is in cache for the next.
BLOCK = 1 << 17
# Along a longer kernel than this, a reduction beats a pass for each of its positions.
MAX_PASSES = 12


def _sliding(
    input: Tensor,
    rank: int,
    kernel_size: PerAxis,
    stride: PerAxis | None,
    padding: PerAxis,
    dilation: PerAxis,
    ceil_mode: bool,
) -> Sliding:
    REAL_NUMERIC.require(input.dtype)
    kernel, paddings = per_axis(kernel_size, rank, "kernel_size"), per_axis(padding, rank, "padding", 0)
    if not all(at_most(p, k // 2) for p, k in zip(paddings, kernel)):
        raise ArgumentError(f"padding {show(paddings)} is more than half of kernel_size {show(kernel)}")
    dilations = per_axis(dilation, rank, "dilation")
    return slide(spatial_size(input, rank), kernel, _strides(stride, kernel), paddings, dilations, ceil_mode)


def _strides(stride: PerAxis | None, kernel: Shape) -> Shape:
    return kernel if stride is None or stride == () else per_axis(stride, len(kernel), "stride")


def _pooled_shape(shape: Shape, sliding: Sliding) -> Shape:
    return (*shape[: -sliding.rank], *sliding.count)


def _pool(xp: Backend, array: Array, sliding: Sliding, fill: float, pairwise: str) -> Array:
    """Reduces each window, one axis at a time, with the ufunc `pairwise`: "add" or "maximum"."""
    planes = array.reshape(-1, 1, *sliding.size)
    result = xp.empty((len(planes), 1, *sliding.count), array.dtype)
    combine, step = getattr(xp, pairwise), max(block_size(xp, BLOCK) // numel(sliding.size), 1)
    axes = list(enumerate(zip(sliding.count, sliding.kernel, sliding.stride, sliding.dilation), 2))
    for start in range(0, len(planes), step):
        part = sliding.pad(xp, planes[start : start + step], fill)
        for axis, (n, k, s, d) in axes:
            shape, strides = [k, *part.shape], [part.strides[axis] * d, *part.strides]
            shape[axis + 1], strides[axis + 1] = n, part.strides[axis] * s
            taps = xp.lib.stride_tricks.as_strided(part, shape, strides)
            if k <= MAX_PASSES:
                part = reduce(combine, taps)
            else:
                part = total(xp, taps, (0,)) if pairwise == "add" else taps.max(0)
        result[start : start + step] = part
    return result.reshape(_pooled_shape(array.shape, sliding))


def _largest(xp: Backend, axes: Shape, windows: Array) -> Array:
    return windows.max(axes)


def _mean(xp: Backend, axes: Shape, windows: Array, divisors: Array) -> Array:
    return wide(xp, windows).sum(axes) / divisors


def _sum(xp: Backend, axes: Shape, windows: Array) -> Array:
    return total(xp, windows, axes, True)


def _kernel_axes(sliding: Sliding) -> Shape:
    return tuple(range(2, 2 + sliding.rank))


def _compiled(
    xp: Backend,
    formula: Callable[..., Array],
    array: Array,
    sliding: Sliding,
    fill: float,
    dtype: Any,
    *others: Any,
) -> Array | None:
    """A formula of each window, if there are enough of them."""
    if not xp.compiles(array.size * 8):
        return None
    images = array if array.ndim == sliding.rank + 2 else array[None]
    is_last = images is array and has_channels_last(array) and array.shape[1] >= MANY_CHANNELS
    result, axes = allocated(xp, _pooled_shape(array.shape, sliding), dtype, is_last), _kernel_axes(sliding)
    windows = sliding.windows(xp, sliding.pad(xp, images, fill, is_last))
    out = result.reshape(*windows.shape[:2], *[1] * sliding.rank, *sliding.count)
    return result if run_fused(xp, formula, (axes, windows, *others), (out,), axes) else None


def _lowest(array: Array) -> float:
    return np.iinfo(array.dtype).min if array.dtype.kind in "iu" else -np.inf


def _maxima(xp: Backend, array: Array, sliding: Sliding) -> Array:
    found = _compiled(xp, _largest, array, sliding, _lowest(array), array.dtype)
    return _pool(xp, wide(xp, array), sliding, _lowest(array), "maximum") if found is None else found


def positions_of_maxima(xp: Backend, array: Array, sliding: Sliding) -> Array:
    """The flat position of each window's first maximum, or of its last NaN."""
    if xp.compiles(array.size * 8):
        area = numel(sliding.size)
        places = sliding.windows(xp, sliding.pad(xp, xp.positions(area).reshape(1, 1, *sliding.size), -1))
        found = _compiled(xp, first_largest, array, sliding, _lowest(array), np.int64, places, area - 1)
        if found is not None:
            return found
    array = wide(xp, array)
    if numel(sliding.kernel) > MAX_PASSES * numel(sliding.count) and max(sliding.dilation) == 1:
        # A few large windows are gathered whole, with the nearest element standing in for the padding.
        axes = zip(sliding.size, sliding.count, sliding.kernel, sliding.stride, sliding.padding)
        rows = [(xp.arange(n)[:, None] * s - p + xp.arange(k)).clip(0, size - 1) for size, n, k, s, p in axes]
        return argmax_among(xp, array, [each[None] for each in rows])
    planes = array.reshape(-1, 1, *sliding.size)
    maxima = _maxima(xp, planes, sliding)
    windows = sliding.windows(xp, sliding.pad(xp, planes))
    places = xp.arange(numel(sliding.size)).reshape(1, 1, *sliding.size)
    places = sliding.windows(xp, sliding.pad(xp, places, -1))
    taps, is_padded = list(sliding.taps()), sliding.padded_size != sliding.size
    # Each hit scores the number of taps from it to the end, so the highest score is the first hit.
    score = np.min_scalar_type(len(taps)).type
    best = xp.zeros(maxima.shape, score)
    for number, tap in enumerate(taps):
        hit = windows[tap] == maxima
        if is_padded:
            hit &= places[tap] >= 0
        xp.maximum(best, hit * score(len(taps) - number), out=best)
    if not best.all():
        for number, tap in enumerate(taps):
            best[xp.isnan(windows[tap])] = len(taps) - number
    steps = np.cumprod((1, *sliding.size[:0:-1]))[::-1]
    in_kernel = (steps * sliding.dilation) @ np.indices(sliding.kernel).reshape(sliding.rank, -1)
    starts = np.tensordot(steps * sliding.stride, np.indices(sliding.count), 1) - steps @ sliding.padding
    positions = xp.from_host(np.append(in_kernel, 0)[::-1].copy()).take(best)
    positions += xp.from_host(starts)
    if is_padded and max(sliding.dilation) > 1:
        # A dilated window can miss the input altogether.
        positions = positions.clip(0, numel(sliding.size) - 1)
    return positions.reshape(_pooled_shape(array.shape, sliding))


@primitive()
def _argmax(input: Tensor, sliding: Sliding) -> Plan:
    shape = _pooled_shape(input.shape, sliding)
    return Plan(shape, dtypes.int64, lambda xp, array: positions_of_maxima(xp, array, sliding), widen=False)


@primitive()
def _max(input: Tensor, sliding: Sliding) -> Plan:
    return Plan(
        _pooled_shape(input.shape, sliding),
        input.dtype,
        lambda xp, array: _maxima(xp, array, sliding),
        lambda grad, input: put_in_planes(grad, _argmax(input, sliding), sliding.size, accumulate=True),
        widen=False,
    )


def _divisors(xp: Backend, sliding: Sliding, with_padding: bool, override: int | None, like: Array) -> Array:
    """What the sum of each window is divided by. An overhang beyond the padding never counts."""
    if override is not None:
        return override
    lengths = []
    for size, n, k, s, p in zip(sliding.size, sliding.count, sliding.kernel, sliding.stride, sliding.padding):
        starts, margin = np.arange(n) * s - p, p if with_padding else 0
        lengths.append(np.minimum(starts + k, size + margin) - np.maximum(starts, -margin))
    return xp.from_host(reduce(np.multiply.outer, lengths).astype(working_dtype(like)))


@primitive()
def average(input: Tensor, sliding: Sliding, with_padding: bool, override: int | None) -> Plan:
    if not input.dtype.is_floating_point:
        require_dtype(input.dtype, (*dtypes.FLOATING, dtypes.int64))
    if override == 0:
        raise ArgumentError("divisor_override must not be 0")

    def kernel(xp: Backend, array: Array) -> Array:
        divisors, is_whole = _divisors(xp, sliding, with_padding, override, array), array.dtype.kind == "i"
        if (
            not is_whole
            and (found := _compiled(xp, _mean, array, sliding, 0, array.dtype, divisors)) is not None
        ):
            return found
        sums = _pool(xp, wide(xp, array), sliding, 0, "add")
        return (sums - xp.fmod(sums, divisors)) // divisors if is_whole else sums / divisors

    return Plan(
        _pooled_shape(input.shape, sliding),
        input.dtype,
        kernel,
        lambda grad: _share_out(grad, sliding, with_padding, override),
        widen=False,
    )


@primitive()
def _share_out(input: Tensor, sliding: Sliding, with_padding: bool, override: int | None) -> Plan:
    """The adjoint of `average`."""
    shape = (*input.shape[: -sliding.rank], *sliding.size)

    def kernel(xp: Backend, array: Array) -> Array:
        shares = array / _divisors(xp, sliding, with_padding, override, array)
        if xp.compiles(array.size * 8) and numel(sliding.stride) <= MAX_PASSES:
            result, axes = xp.empty(shape, input.dtype._numpy), _kernel_axes(sliding)
            planes = result.reshape(-1, 1, *[1] * sliding.rank, *sliding.size)
            for places, _, windows in sliding.phases(xp, shares.reshape(-1, 1, *sliding.count)):
                if windows is None:
                    planes[(..., *places)] = 0
                else:
                    evaluate(xp, _sum, (axes, windows), (planes[(..., *places)],), axes)
            return result
        shares = shares.reshape(-1, 1, *[1] * sliding.rank, *sliding.count)
        return sliding.overlap_add(xp, shares).reshape(shape)

    return Plan(shape, input.dtype, kernel, lambda grad: average(grad, sliding, with_padding, override))


def _declare_max_pool(rank: int) -> None:
    name = f"max_pool{rank}d"

    @composite(FUNCTION, f"nn.functional.{name}_with_indices" + f" {name}_with_indices" * (rank == 1))
    def with_indices(
        input: Tensor,
        kernel_size: int | Sequence[int],
        stride: int | Sequence[int] | None = None,
        padding: int | Sequence[int] = 0,
        dilation: int | Sequence[int] = 1,
        ceil_mode: bool = False,
        return_indices: bool = True,
    ) -> tuple[Tensor, Tensor]:
        """The maximum of each window and, whatever `return_indices` is, its flat position in its channel."""
        sliding = _sliding(input, rank, kernel_size, stride, padding, dilation, ceil_mode)
        return _max(input, sliding), _argmax(input, sliding)

    @composite(FUNCTION | OUT, f"nn.functional.{name} {name}")
    def max_pool(
        input: Tensor,
        kernel_size: int | Sequence[int],
        stride: int | Sequence[int] | None = None,
        padding: int | Sequence[int] = 0,
        dilation: int | Sequence[int] = 1,
        ceil_mode: bool = False,
        return_indices: bool = False,
    ) -> Tensor | tuple[Tensor, Tensor]:
        """The maximum of each window, and if asked its flat position in its channel.

        The input is [batch?, channels, *spatial]. `stride` is `kernel_size` by default, which divides each
        spatial size by it, rounding down unless `ceil_mode`. In two dimensions:

        >>> F.max_pool2d(tt.arange(8.0).view(1, 2, 4), 2)
        FloatTensor3D[1, 1, 2]([[[5., 7.]]])
        """
        if return_indices:
            return with_indices(input, kernel_size, stride, padding, dilation, ceil_mode)
        return _max(input, _sliding(input, rank, kernel_size, stride, padding, dilation, ceil_mode))


def _declare_max_unpool(rank: int) -> None:
    @composite(FUNCTION | OUT, f"nn.functional.max_unpool{rank}d")
    def max_unpool(
        input: Tensor,
        indices: Tensor,
        kernel_size: int | Sequence[int],
        stride: int | Sequence[int] | None = None,
        padding: int | Sequence[int] = 0,
        output_size: Sequence[int] | None = None,
    ) -> Tensor:
        """Puts pooled maxima back at their `indices`, with zeros elsewhere."""
        REAL_NUMERIC.require(input.dtype)
        require_dtype(indices.dtype, (dtypes.int64,), "indices")
        match_shapes(indices.shape, input.shape, "indices")
        kernel, paddings = per_axis(kernel_size, rank, "kernel_size"), per_axis(padding, rank, "padding", 0)
        strides = _strides(stride, kernel)
        axes = zip(spatial_size(input, rank), kernel, strides, paddings)
        size = usual = tuple((n - 1) * s + k - 2 * p for n, k, s, p in axes)
        if output_size is not None:
            if len(output_size) not in (rank, rank + 2):
                raise ShapeError(f"output_size must have {rank} or {rank + 2} sizes, not {len(output_size)}")
            size = tuple(output_size[-rank:])
            if not all(
                at_most(n - s + 1, m) and at_most(m, n + s - 1) for m, n, s in zip(size, usual, strides)
            ):
                raise ShapeError(f"output_size {show(size)} is a stride or more away from {show(usual)}")
        return put_in_planes(input, indices, size, accumulate=False)


def _declare_average_pools(rank: int) -> None:
    @composite(FUNCTION | OUT, f"nn.functional.avg_pool{rank}d" + " avg_pool1d" * (rank == 1))
    def avg_pool(
        input: Tensor,
        kernel_size: int | Sequence[int],
        stride: int | Sequence[int] | None = None,
        padding: int | Sequence[int] = 0,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
        divisor_override: int | None = None,
    ) -> Tensor:
        """The mean of each window.

        The shapes are as in max pooling. The zeros of `padding` count unless `count_include_pad` is false. In
        two dimensions:

        >>> F.avg_pool2d(tt.arange(8.0).view(1, 2, 4), 2)
        FloatTensor3D[1, 1, 2]([[[2.5000, 4.5000]]])
        """
        sliding = _sliding(input, rank, kernel_size, stride, padding, 1, ceil_mode)
        return average(input, sliding, count_include_pad, divisor_override)

    @composite(FUNCTION, f"nn.functional.lp_pool{rank}d")
    def lp_pool(
        input: Tensor,
        norm_type: float,
        kernel_size: int | Sequence[int],
        stride: int | Sequence[int] | None = None,
        ceil_mode: bool = False,
    ) -> Tensor:
        """The `norm_type`-th root of each window's sum of `norm_type`-th powers."""
        if norm_type == 0:
            raise ArgumentError("norm_type must not be 0")
        sliding = _sliding(input, rank, kernel_size, stride, 0, 1, ceil_mode)
        if norm_type in (np.inf, -np.inf):
            return _max(input.abs(), sliding) if norm_type > 0 else -_max(-input.abs(), sliding)
        means = average(input**norm_type, sliding, True, None)
        # A window of zeros has no gradient, where the root's would be infinite.
        return (means.where(means != 0, 0) * numel(sliding.kernel)) ** (1 / norm_type)


for _rank in RANKS:
    _declare_max_pool(_rank)
    _declare_max_unpool(_rank)
    _declare_average_pools(_rank)
