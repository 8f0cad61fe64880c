"""Moving elements between the channels and the spatial axes."""

from __future__ import annotations

from collections.abc import Sequence

from ..._backends.backend import Array, Backend
from ..._core.dispatch.declare import BOTH, FUNCTION, OUT, composite, primitive
from ..._core.dispatch.plan import Plan
from ..._core.tensor.base import Tensor
from ..._core.tensor.formats import MemoryFormat
from ..._rules import dtypes
from ..._rules.errors import ArgumentError, DTypeError, ShapeError
from ..._rules.promotion import is_inexact
from ..._rules.shapes import Shape, at_most, is_literal, numel, require_min_rank, require_rank
from ..views.reshaping import reshape_to
from .sliding import PerAxis, Sliding, per_axis, slide, spatial_size


def _divided(size: int, parts: int, what: str) -> int:
    if size % parts != 0:
        raise ShapeError(f"input has {size} {what}, which is not a multiple of {parts}")
    return size // parts


def _require_positive(value: int, name: str) -> None:
    if not at_most(1, value):
        raise ArgumentError(f"{name} must be at least 1, not {value}")


def _regrouped(input: Tensor, parts: Shape, order: Sequence[int], shape: Shape) -> Tensor:
    """A copy of `input` that is split into `parts`, reordered, and joined into `shape`."""
    reordered = reshape_to(input, parts).permute(order)
    return reshape_to(reordered.clone(memory_format=MemoryFormat.contiguous_format), shape)


@composite(FUNCTION, "nn.functional.pixel_shuffle pixel_shuffle")
def pixel_shuffle(input: Tensor, upscale_factor: int) -> Tensor:
    """Turns [*, C * r * r, H, W] into [*, C, H * r, W * r].

    >>> F.pixel_shuffle(tt.randn(2, 12, 8, 8), 2).shape
    typedtensor.Size([2, 3, 16, 16])
    """
    require_min_rank(input.shape, 3)
    _require_positive(r := upscale_factor, "upscale_factor")
    *batch, stacked, height, width = input.shape
    channels = _divided(stacked, r * r, "channels")
    parts = (numel(batch) * channels, r, r, height, width)
    return _regrouped(input, parts, (0, 3, 1, 4, 2), (*batch, channels, height * r, width * r))


@composite(FUNCTION, "nn.functional.pixel_unshuffle pixel_unshuffle")
def pixel_unshuffle(input: Tensor, downscale_factor: int) -> Tensor:
    """Turns [*, C, H * r, W * r] into [*, C * r * r, H, W]."""
    require_min_rank(input.shape, 3)
    _require_positive(r := downscale_factor, "downscale_factor")
    *batch, channels, rows, columns = input.shape
    height, width = _divided(rows, r, "rows"), _divided(columns, r, "columns")
    parts = (numel(batch) * channels, height, r, width, r)
    return _regrouped(input, parts, (0, 2, 4, 1, 3), (*batch, channels * r * r, height, width))


@composite(
    BOTH,
    "nn.functional.channel_shuffle channel_shuffle "
    "nn.functional.native_channel_shuffle native_channel_shuffle",
)
def channel_shuffle(input: Tensor, groups: int) -> Tensor:
    """Interleaves `groups` runs of channels."""
    require_min_rank(input.shape, 3)
    _require_positive(groups, "groups")
    parts = (input.shape[0], groups, _divided(input.shape[1], groups, "channels"), numel(input.shape[2:]))
    return _regrouped(input, parts, (0, 2, 1, 3), input.shape)


def _patches(
    input: Tensor, size: Shape, kernel_size: PerAxis, dilation: PerAxis, padding: PerAxis, stride: PerAxis
) -> Sliding:
    if not (is_inexact(input.dtype) or input.dtype is dtypes.bool_):
        raise DTypeError(f"input must be floating, complex or bool, not {input.dtype.name}")
    kernel, strides = per_axis(kernel_size, 2, "kernel_size"), per_axis(stride, 2, "stride")
    return slide(size, kernel, strides, per_axis(padding, 2, "padding", 0), per_axis(dilation, 2, "dilation"))


@primitive()
def _unfold(input: Tensor, sliding: Sliding) -> Plan:
    shape = (*input.shape[:-3], input.shape[-3] * numel(sliding.kernel), numel(sliding.count))

    def kernel(xp: Backend, array: Array) -> Array:
        padded = sliding.pad(xp, array.reshape(-1, 1, *sliding.size))
        return xp.copied(sliding.windows(xp, padded)).reshape(shape)

    return Plan(shape, input.dtype, kernel, lambda grad: _fold(grad, sliding), widen=False)


@primitive()
def _fold(input: Tensor, sliding: Sliding) -> Plan:
    channels = _divided(input.shape[-2], numel(sliding.kernel), "elements in each patch")
    shape = (*input.shape[:-2], channels, *sliding.size)

    def kernel(xp: Backend, array: Array) -> Array:
        return sliding.overlap_add(xp, array.reshape(-1, 1, *sliding.kernel, *sliding.count)).reshape(shape)

    return Plan(shape, input.dtype, kernel, lambda grad: _unfold(grad, sliding))


@composite(FUNCTION | OUT, "nn.functional.unfold")
def unfold(
    input: Tensor,
    kernel_size: int | Sequence[int],
    dilation: int | Sequence[int] = 1,
    padding: int | Sequence[int] = 0,
    stride: int | Sequence[int] = 1,
) -> Tensor:
    """The sliding patches of [batch?, C, H, W], as the columns of [batch?, C * kernel, patches].

    There is a patch for each place at which a convolution with these arguments has a result.

    >>> F.unfold(tt.randn(2, 3, 8, 8), kernel_size=4, stride=4).shape
    typedtensor.Size([2, 48, 4])
    """
    return _unfold(input, _patches(input, spatial_size(input, 2), kernel_size, dilation, padding, stride))


@composite(FUNCTION | OUT, "nn.functional.fold")
def fold(
    input: Tensor,
    output_size: int | Sequence[int],
    kernel_size: int | Sequence[int],
    dilation: int | Sequence[int] = 1,
    padding: int | Sequence[int] = 0,
    stride: int | Sequence[int] = 1,
) -> Tensor:
    """Adds patches back into an image of `output_size`: the adjoint of `unfold`.

    [batch?, C * kernel, patches] gives [batch?, C, *output_size]. Where patches overlap, they are summed.

    >>> F.fold(tt.randn(2, 48, 4), (8, 8), kernel_size=4, stride=4).shape
    typedtensor.Size([2, 3, 8, 8])
    """
    require_rank(input.shape, 2, 3)
    sliding = _patches(input, per_axis(output_size, 2, "output_size"), kernel_size, dilation, padding, stride)
    if is_literal(input.shape[-2], 0):
        raise ShapeError("the patches of input are empty")
    if input.shape[-1] != numel(sliding.count):
        raise ShapeError(f"input has {input.shape[-1]} patches, but output_size holds {numel(sliding.count)}")
    return _fold(input, sliding)
