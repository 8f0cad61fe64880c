"""Convolution and its two adjoints as contractions with views of windows, for a backend that compiles those.

Arrays are viewed as [batch, groups, outputs, inputs, *kernel, *positions], with size 1 for what they lack.
"""

from __future__ import annotations

import numpy as np

from ..._backends.backend import Array, Backend, Windows
from ..._backends.formulas.fusing import evaluate
from ..._backends.tiles import wide, working_dtype
from ..._rules.shapes import Shape
from ..reductions.summation import total
from .sliding import Sliding, allocated, has_channels_last, reach

# The most taps of a filter whose gradients are summed side by side.
_SIDE_BY_SIDE = 12
# Rows shorter than this fill too few vectors.
_NARROW = 40


def _batched(array: Array, rank: int) -> Array:
    return array if array.ndim == rank + 2 else array[None]


def _grouped(array: Array, groups: int, missing: int) -> Array:
    """[batch, channels, ...] with its channels as [groups, outputs, inputs], of which one is `missing`."""
    split = array.reshape(len(array), groups, -1, *array.shape[2:])
    return split[:, :, None] if missing == 2 else split[:, :, :, None]


def _without_kernel(array: Array, rank: int) -> Array:
    return array[(slice(None), slice(None), *[None] * rank)]


def _filters(weight: Array, groups: int) -> Array:
    return weight.reshape(1, groups, -1, *weight.shape[1:], *[1] * (weight.ndim - 2))


def gives_channels_last(images: Array, weight: Array) -> bool:
    """It goes by the filters or, if those are the same in both formats, by the images."""
    is_either = weight.shape[1] == 1 or max(weight.shape[2:]) == 1
    return images.ndim == weight.ndim and has_channels_last(images if is_either else weight)


def _depthwise_last(xp: Backend, weight: Array, channels_last: bool) -> Array:
    """Filters of one channel each are read side by side if the channels are."""
    if not (channels_last and weight.shape[1] == 1):
        return weight
    return xp.copied(weight.transpose(*range(1, weight.ndim), 0)).transpose(-1, *range(weight.ndim - 1))


def _per_channel(bias: Array | None, rank: int, groups: int, missing: int) -> Array | None:
    return None if bias is None else _grouped(bias.reshape(1, -1, *[1] * (2 * rank)), groups, missing)


def _kernel_axes(rank: int) -> Shape:
    return tuple(range(4, 4 + rank))


def _filter(
    xp: Backend, filters: Array, windows: Array, axes: Shape, out: Array, addend: Array | None
) -> None:
    """`contract`. A depthwise filter goes through narrow rows as one long one, gaps and all."""
    (rows, width), (pitch, step) = out.shape[-2:], windows.strides[-2:]
    is_narrow = (
        len(axes) > 2 and width < _NARROW and step == windows.itemsize and width <= pitch // step <= 2 * width
    )
    if not (is_narrow and filters.shape[2:4] == (1, 1) and pitch % step == 0):
        xp.contract(filters, windows, axes, out, addend)
        return
    length, leading = (rows - 1) * (pitch // step) + width, out.shape[:-2]
    joined = xp.lib.stride_tricks.as_strided(windows, (*windows.shape[:-2], 1, length), windows.strides)
    sums = xp.empty((*leading, rows, pitch // step), out.dtype)
    xp.contract(filters, joined, axes, sums.reshape(*leading, 1, -1)[..., :length], addend)
    xp.assign(out, sums[..., :width])


def _filter_planes(
    xp: Backend, images: Array, weight: Array, bias: Array | None, windows: Windows, out: Array
) -> bool:
    """The backend's own way with one filter for each channel, in one or two dimensions, if it has one."""
    rank = weight.ndim - 2
    if rank > 2 or not (weight.shape[1] == 1 and len(weight) == images.shape[1] == out.shape[1] and out.size):
        return False
    if rank == 1:
        images, weight, out = images[:, :, None], weight[:, :, None], out[:, :, None]
        windows = Windows((1, *windows.stride), (0, *windows.padding), (1, *windows.dilation))
    biases = np.zeros(len(weight), np.float32) if bias is None else bias
    return xp.filter_planes(images, weight[:, 0], biases, windows, out)


def forward(
    xp: Backend, sliding: Sliding, groups: int, input: Array, weight: Array, bias: Array | None
) -> Array:
    rank, is_last = sliding.rank, gives_channels_last(input, weight)
    result = allocated(xp, (*input.shape[: -1 - rank], len(weight), *sliding.count), input.dtype, is_last)
    moves = Windows(tuple(sliding.stride), tuple(sliding.padding), tuple(sliding.dilation))
    if _filter_planes(xp, _batched(input, rank), weight, bias, moves, _batched(result, rank)):
        return result
    windows = _grouped(sliding.windows(xp, sliding.pad(xp, _batched(input, rank), 0, is_last)), groups, 2)
    out = _grouped(_without_kernel(_batched(result, rank), rank), groups, 3)
    _filter(
        xp,
        _filters(_depthwise_last(xp, weight, is_last), groups),
        windows,
        (3, *_kernel_axes(rank)),
        out,
        _per_channel(bias, rank, groups, 3),
    )
    return result


def transposed(
    xp: Backend, sliding: Sliding, groups: int, output: Array, weight: Array, bias: Array | None
) -> Array:
    rank, is_last = sliding.rank, gives_channels_last(output, weight)
    filters, shape = (
        _filters(_depthwise_last(xp, weight, is_last), groups),
        (*output.shape[: -1 - rank], weight.shape[1] * groups, *sliding.size),
    )
    result = allocated(xp, shape, output.dtype, is_last)
    images, output, addend = (
        _batched(result, rank),
        _batched(output, rank),
        _per_channel(bias, rank, groups, 2),
    )
    if max(sliding.stride) == 1:
        borders = tuple(
            reach(k, d) - 1 - p for k, d, p in zip(sliding.kernel, sliding.dilation, sliding.padding)
        )
        turned = weight[(..., *[slice(None, None, -1)] * rank)]
        if _filter_planes(
            xp, output, turned, bias, Windows((1,) * rank, borders, tuple(sliding.dilation)), images
        ):
            return result
    axes = zip(sliding.size, sliding.count, sliding.kernel, sliding.stride, sliding.padding, sliding.dilation)
    if all(reach(k, d) == k == s and not p and n * s == size for size, n, k, s, p, d in axes):
        # The windows tile the result, so one product fills it.
        sources = _grouped(_without_kernel(output, rank), groups, 3)
        xp.contract(filters, sources, (2,), _grouped(sliding.windows(xp, images), groups, 2), addend)
        return result
    for places, taps, windows in sliding.phases(xp, output, is_last):
        out = _grouped(_without_kernel(images[(..., *places)], rank), groups, 2)
        if windows is None:
            out[...] = 0 if addend is None else addend
        else:
            some = filters[(*[slice(None)] * 4, *taps)]
            _filter(xp, some, _grouped(windows, groups, 3), (2, *_kernel_axes(rank)), out, addend)
    return result


def _sums_of_products(xp: Backend, axes: Shape, output: Array, *taps: Array) -> tuple[Array, ...]:
    return tuple(total(xp, wide(xp, output) * wide(xp, each), axes, True) for each in taps)


def weight_gradient(xp: Backend, sliding: Sliding, groups: int, input: Array, output: Array) -> Array:
    rank = sliding.rank
    input, output = _batched(input, rank), _batched(output, rank)
    is_last = has_channels_last(input) and has_channels_last(output)
    result = allocated(xp, (output.shape[1], input.shape[1] // groups, *sliding.kernel), input.dtype, is_last)
    windows = _grouped(sliding.windows(xp, sliding.pad(xp, input, 0, is_last)), groups, 2)
    output, out = _grouped(_without_kernel(output, rank), groups, 3), _filters(result, groups)
    positions = tuple(range(4 + rank, 4 + 2 * rank))
    if max(out.shape[2:4]) > 1 or sliding.kernel[-1] > _SIDE_BY_SIDE:
        xp.contract(output, windows, (0, *positions), out)
        return result
    # A depthwise filter's gradient is no matrix product. One pass over a plane serves a row of its taps.
    taps = [(..., slice(tap, tap + 1), *[slice(None)] * rank) for tap in range(sliding.kernel[-1])]
    sums = allocated(xp, (len(input), *out.shape[1:]), working_dtype(input), is_last)
    operands = (positions, output, *[windows[tap] for tap in taps])
    evaluate(xp, _sums_of_products, operands, [sums[tap] for tap in taps], positions)
    out[...] = total(xp, sums, (0,), True)
    return result
