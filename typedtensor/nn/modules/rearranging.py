"""Layers that move elements about, or resample them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Generic

from ..._core.tensor.base import Tensor
from .. import functional as F
from ._layer import (
    Layer,
    Settings,
)


class Flatten(Layer, Generic[Settings]):
    """Joins a range of axes, by default all but the batch.

    [B, C, H, W] gives [B, C * H * W]. Both `start_dim` and `end_dim` are included.

    >>> nn.Flatten()(tt.randn(2, 3, 4, 5)).shape
    typedtensor.Size([2, 60])
    """

    def __init__(self, start_dim: int = 1, end_dim: int = -1) -> None:
        super().__init__()
        self.start_dim, self.end_dim = start_dim, end_dim

    def forward(self, input: Tensor) -> Tensor:
        return input.flatten(self.start_dim, self.end_dim)


class Unflatten(Layer, Generic[Settings]):
    """Splits an axis into several.

    The product of `unflattened_size`, in which one size may be -1, must be the size of `dim`.

    >>> nn.Unflatten(1, (3, 4, 5))(tt.randn(2, 60)).shape
    typedtensor.Size([2, 3, 4, 5])
    """

    def __init__(self, dim: int, unflattened_size: Sequence[int]) -> None:
        super().__init__()
        self.dim, self.unflattened_size = dim, unflattened_size

    def forward(self, input: Tensor) -> Tensor:
        return input.unflatten(self.dim, self.unflattened_size)


class PixelShuffle(Layer, Generic[Settings]):
    """Trades channels for resolution.

    With `r` for `upscale_factor`, [..., C * r * r, H, W] gives [..., C, H * r, W * r].

    >>> nn.PixelShuffle(2)(tt.randn(2, 12, 8, 8)).shape
    typedtensor.Size([2, 3, 16, 16])
    """

    def __init__(self, upscale_factor: int) -> None:
        super().__init__()
        self.upscale_factor = upscale_factor

    def forward(self, input: Tensor) -> Tensor:
        return F.pixel_shuffle(input, self.upscale_factor)


class PixelUnshuffle(Layer, Generic[Settings]):
    """Trades resolution for channels.

    With `r` for `downscale_factor`, [..., C, H * r, W * r] gives [..., C * r * r, H, W].

    >>> nn.PixelUnshuffle(2)(tt.randn(2, 3, 8, 8)).shape
    typedtensor.Size([2, 12, 4, 4])
    """

    def __init__(self, downscale_factor: int) -> None:
        super().__init__()
        self.downscale_factor = downscale_factor

    def forward(self, input: Tensor) -> Tensor:
        return F.pixel_unshuffle(input, self.downscale_factor)


class ChannelShuffle(Layer, Generic[Settings]):
    """Interleaves groups of channels.

    [B, C, ...] keeps its shape, and `groups` must divide C.

    >>> nn.ChannelShuffle(2)(tt.arange(6).view(1, 6, 1, 1)).flatten()
    LongTensor1D[6]([0, 3, 1, 4, 2, 5])
    """

    def __init__(self, groups: int) -> None:
        super().__init__()
        self.groups = groups

    def forward(self, input: Tensor) -> Tensor:
        return F.channel_shuffle(input, self.groups)


class Unfold(Layer, Generic[Settings]):
    """Lays out each window of an image as a column.

    [B, C, H, W] gives [B, C * kernel, windows], with the windows of a `Conv2d` of the same arguments.

    >>> nn.Unfold(kernel_size=4, stride=4)(tt.randn(2, 3, 8, 8)).shape
    typedtensor.Size([2, 48, 4])
    """

    def __init__(
        self,
        kernel_size: int | Sequence[int],
        dilation: int | Sequence[int] = 1,
        padding: int | Sequence[int] = 0,
        stride: int | Sequence[int] = 1,
    ) -> None:
        super().__init__()
        self.kernel_size, self.dilation = kernel_size, dilation
        self.padding, self.stride = padding, stride

    def forward(self, input: Tensor) -> Tensor:
        return F.unfold(input, self.kernel_size, self.dilation, self.padding, self.stride)


class Fold(Layer, Generic[Settings]):
    """Adds up columns into the windows of an image.

    [B, C * kernel, windows] gives [B, C, *output_size]. It undoes `Unfold` if the windows tile the image.

    >>> nn.Fold((8, 8), kernel_size=4, stride=4)(tt.randn(2, 48, 4)).shape
    typedtensor.Size([2, 3, 8, 8])
    """

    def __init__(
        self,
        output_size: int | Sequence[int],
        kernel_size: int | Sequence[int],
        dilation: int | Sequence[int] = 1,
        padding: int | Sequence[int] = 0,
        stride: int | Sequence[int] = 1,
    ) -> None:
        super().__init__()
        self.output_size, self.kernel_size = output_size, kernel_size
        self.dilation, self.padding = dilation, padding
        self.stride = stride

    def forward(self, input: Tensor) -> Tensor:
        return F.fold(input, self.output_size, self.kernel_size, self.dilation, self.padding, self.stride)


class Upsample(Layer, Generic[Settings]):
    """Resamples the spatial axes to a size, or by a factor.

    [B, C, *spatial] gives [B, C, *size]. The modes and `align_corners` are those of `F.interpolate`.

    >>> nn.Upsample(scale_factor=2)(tt.tensor([[[1.0, 2.0]]]))
    FloatTensor3D[1, 1, 4]([[[1., 1., 2., 2.]]])
    """

    def __init__(
        self,
        size: int | Sequence[int] | None = None,
        scale_factor: float | Sequence[float] | None = None,
        mode: str = "nearest",
        align_corners: bool | None = None,
        recompute_scale_factor: bool | None = None,
    ) -> None:
        super().__init__()
        self.size, self.scale_factor = size, scale_factor
        self.mode, self.align_corners = mode, align_corners
        self.recompute_scale_factor = recompute_scale_factor

    def forward(self, input: Tensor) -> Tensor:
        return F.interpolate(
            input, self.size, self.scale_factor, self.mode, self.align_corners, self.recompute_scale_factor
        )


class UpsamplingNearest2d(Upsample[Settings]):
    """An `Upsample` that repeats pixels.

    [B, C, H, W] gives [B, C, *size].

    >>> nn.UpsamplingNearest2d(scale_factor=2)(tt.randn(2, 3, 8, 8)).shape
    typedtensor.Size([2, 3, 16, 16])
    """

    def __init__(
        self, size: int | Sequence[int] | None = None, scale_factor: float | Sequence[float] | None = None
    ) -> None:
        super().__init__(size, scale_factor, "nearest")


class UpsamplingBilinear2d(Upsample[Settings]):
    """An `Upsample` that interpolates, with the corners aligned.

    [B, C, H, W] gives [B, C, *size].

    >>> nn.UpsamplingBilinear2d(size=(1, 3))(tt.tensor([[[[1.0, 2.0]]]]))
    FloatTensor4D[1, 1, 1, 3]([[[[1.0000, 1.5000, 2.0000]]]])
    """

    def __init__(
        self, size: int | Sequence[int] | None = None, scale_factor: float | Sequence[float] | None = None
    ) -> None:
        super().__init__(size, scale_factor, "bilinear", align_corners=True)
