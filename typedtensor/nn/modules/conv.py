"""Convolutions and their transposes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, ClassVar, Generic, cast

from ..._backends.devices import DeviceLike
from ..._core.tensor.base import Tensor
from ..._ops.spatial.sliding import reach
from ..._rules.dtypes import DTypeLike
from ..._rules.errors import ArgumentError, ShapeError
from ..._rules.shapes import at_most, require_rank, show
from ..._rules.size_types import Dim
from .. import functional as F
from ._layer import (
    In,
    Out,
    Settings,
    Weighted,
    require_choice,
    require_split,
    sizes_per_axis,
)

if TYPE_CHECKING:
    from ..._porting.added.nn_modules_conv import *  # noqa: F403


class _ConvNd(Weighted, Generic[In, Out, Settings]):
    _rank: ClassVar[int]
    _functional_form: ClassVar[Callable[..., Tensor]]
    transposed = False

    in_channels: Dim[In]
    out_channels: Dim[Out]
    padding: tuple[int, ...] | str

    def __init__(
        self,
        in_channels: Dim[In],
        out_channels: Dim[Out],
        kernel_size: int | Sequence[int],
        stride: int | Sequence[int],
        padding: int | Sequence[int] | str,
        dilation: int | Sequence[int],
        transposed: bool,
        output_padding: int | Sequence[int],
        groups: int,
        bias: bool,
        padding_mode: str = "zeros",
        device: DeviceLike | None = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        super().__init__()
        require_split(in_channels, "input channels", groups, "groups")
        require_split(out_channels, "output channels", groups, "groups")
        self.in_channels, self.out_channels, self.groups = in_channels, out_channels, groups
        # A user's direct subclass has no rank, and gives a size for each axis.
        rank = getattr(self, "_rank", None) or len(cast(Sequence[int], kernel_size))
        self.kernel_size = sizes_per_axis(kernel_size, rank, "kernel_size")
        self.stride = sizes_per_axis(stride, rank, "stride")
        self.dilation = sizes_per_axis(dilation, rank, "dilation")
        if isinstance(padding, str) and not transposed:
            self.padding = require_choice(padding, "padding", "valid", "same")
            if padding == "same" and any(step != 1 for step in self.stride):
                raise ArgumentError(f"padding='same' needs a stride of 1, not {show(self.stride)}")
        else:
            self.padding = sizes_per_axis(padding, rank, "padding", 0)
        self.transposed = transposed
        self.output_padding = sizes_per_axis(output_padding, rank, "output_padding", 0)
        modes = ("zeros",) if transposed else ("zeros", "reflect", "replicate", "circular")
        self.padding_mode = require_choice(padding_mode, "padding_mode", *modes)
        first, second = (in_channels, out_channels) if transposed else (out_channels, in_channels)
        self._create_own_tensors(
            (first, second // groups, *self.kernel_size), out_channels, bias, device, dtype
        )


class _Conv(_ConvNd[In, Out, Settings]):
    def __init__(
        self,
        in_channels: Dim[In],
        out_channels: Dim[Out],
        kernel_size: int | Sequence[int],
        stride: int | Sequence[int] = 1,
        padding: int | Sequence[int] | str = 0,
        dilation: int | Sequence[int] = 1,
        groups: int = 1,
        bias: bool = True,
        padding_mode: str = "zeros",
        device: DeviceLike | None = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        window = kernel_size, stride, padding, dilation
        super().__init__(
            in_channels, out_channels, *window, False, 0, groups, bias, padding_mode, device, dtype
        )

    @property
    def _reversed_padding_repeated_twice(self) -> list[int]:
        """The padding as `F.pad` takes it."""
        if isinstance(self.padding, str):
            spans = map(reach, self.kernel_size, self.dilation)
            totals = [span - 1 if self.padding == "same" else 0 for span in spans]
        else:
            totals = [2 * each for each in self.padding]
        return [side for total in reversed(totals) for side in (total // 2, total - total // 2)]

    def _conv_forward(self, input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        padding: int | tuple[int, ...] | str = self.padding
        if self.padding_mode != "zeros":
            input, padding = F.pad(input, self._reversed_padding_repeated_twice, self.padding_mode), 0
        return type(self)._functional_form(
            input, weight, bias, self.stride, padding, self.dilation, self.groups
        )

    def forward(self, input: Tensor) -> Tensor:
        return self._conv_forward(input, self.weight, self.bias)


class _ConvTranspose(_ConvNd[In, Out, Settings]):
    padding: tuple[int, ...]
    transposed = True

    def __init__(
        self,
        in_channels: Dim[In],
        out_channels: Dim[Out],
        kernel_size: int | Sequence[int],
        stride: int | Sequence[int] = 1,
        padding: int | Sequence[int] = 0,
        output_padding: int | Sequence[int] = 0,
        groups: int = 1,
        bias: bool = True,
        dilation: int | Sequence[int] = 1,
        padding_mode: str = "zeros",
        device: DeviceLike | None = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        window = kernel_size, stride, padding, dilation, True, output_padding
        super().__init__(in_channels, out_channels, *window, groups, bias, padding_mode, device, dtype)

    def _output_padding(
        self, input: Tensor, output_size: Sequence[int] | None, *settings: object
    ) -> Sequence[int]:
        """Subclasses written for PyTorch also pass the layer's own settings."""
        if output_size is None:
            return self.output_padding
        require_rank(input.shape, self._rank + 1, self._rank + 2)
        require_rank(output_size, self._rank, input.ndim, what="output_size")
        extras = []
        for axis in range(-self._rank, 0):
            step, span = self.stride[axis], reach(self.kernel_size[axis], self.dilation[axis])
            least = (input.shape[axis] - 1) * step - 2 * self.padding[axis] + span
            extras.append(output_size[axis] - least)
            if not (at_most(0, extras[-1]) and at_most(extras[-1], step - 1)):
                raise ShapeError(
                    f"output_size[{axis}] must be from {least} to {least + step - 1}, not {output_size[axis]}"
                )
        return extras

    def forward(self, input: Tensor, output_size: Sequence[int] | None = None) -> Tensor:
        extra = self._output_padding(input, output_size)
        return type(self)._functional_form(
            input, self.weight, self.bias, self.stride, self.padding, extra, self.groups, self.dilation
        )


class Conv1d(_Conv[In, Out, Settings]):
    """A convolution over one spatial axis.

    [B, in_channels, L] gives [B, out_channels, L'], and B may be absent. Each spatial size N becomes `(N + 2
    * padding - dilation * (kernel_size - 1) - 1) // stride + 1`. `padding="same"` keeps the size. `dilation`
    spaces out the kernel's taps, and `groups` splits the channels into sets that do not mix. `weight` is
    [out_channels, in_channels / groups, *kernel_size].

    >>> conv = nn.Conv1d(3, 16, kernel_size=3, stride=2, padding=1)
    >>> conv(tt.randn(2, 3, 8)).shape
    typedtensor.Size([2, 16, 4])
    """

    _rank = 1
    _functional_form = staticmethod(F.conv1d)


class Conv2d(_Conv[In, Out, Settings]):
    """A convolution over two spatial axes.

    [B, in_channels, H, W] gives [B, out_channels, H', W'], and B may be absent. Each spatial size N becomes
    `(N + 2 * padding - dilation * (kernel_size - 1) - 1) // stride + 1`. `padding="same"` keeps the size.
    `dilation` spaces out the kernel's taps, and `groups` splits the channels into sets that do not mix.
    `weight` is [out_channels, in_channels / groups, *kernel_size].

    >>> conv = nn.Conv2d(3, 16, kernel_size=3, stride=2, padding=1)
    >>> conv(tt.randn(2, 3, 8, 8)).shape
    typedtensor.Size([2, 16, 4, 4])
    """

    _rank = 2
    _functional_form = staticmethod(F.conv2d)


class Conv3d(_Conv[In, Out, Settings]):
    """A convolution over three spatial axes.

    [B, in_channels, D, H, W] gives [B, out_channels, D', H', W'], and B may be absent. Each spatial size N
    becomes `(N + 2 * padding - dilation * (kernel_size - 1) - 1) // stride + 1`. `padding="same"` keeps the
    size. `dilation` spaces out the kernel's taps, and `groups` splits the channels into sets that do not mix.
    `weight` is [out_channels, in_channels / groups, *kernel_size].

    >>> conv = nn.Conv3d(3, 16, kernel_size=3, stride=2, padding=1)
    >>> conv(tt.randn(2, 3, 8, 8, 8)).shape
    typedtensor.Size([2, 16, 4, 4, 4])
    """

    _rank = 3
    _functional_form = staticmethod(F.conv3d)


class ConvTranspose1d(_ConvTranspose[In, Out, Settings]):
    """The transpose of a convolution over one spatial axis.

    [B, in_channels, L] gives [B, out_channels, L'], where each size N becomes `(N - 1) * stride - 2 * padding
    + dilation * (kernel_size - 1) + output_padding + 1`. That undoes the change of size of a `Conv1d`, and
    `output_padding` restores what its stride rounded off.

    >>> upsample = nn.ConvTranspose1d(16, 3, kernel_size=4, stride=2, padding=1)
    >>> upsample(tt.randn(2, 16, 4)).shape
    typedtensor.Size([2, 3, 8])
    """

    _rank = 1
    _functional_form = staticmethod(F.conv_transpose1d)


class ConvTranspose2d(_ConvTranspose[In, Out, Settings]):
    """The transpose of a convolution over two spatial axes.

    [B, in_channels, H, W] gives [B, out_channels, H', W'], where each size N becomes `(N - 1) * stride - 2 *
    padding + dilation * (kernel_size - 1) + output_padding + 1`. That undoes the change of size of a
    `Conv2d`, and `output_padding` restores what its stride rounded off.

    >>> upsample = nn.ConvTranspose2d(16, 3, kernel_size=4, stride=2, padding=1)
    >>> upsample(tt.randn(2, 16, 4, 4)).shape
    typedtensor.Size([2, 3, 8, 8])
    """

    _rank = 2
    _functional_form = staticmethod(F.conv_transpose2d)


class ConvTranspose3d(_ConvTranspose[In, Out, Settings]):
    """The transpose of a convolution over three spatial axes.

    [B, in_channels, D, H, W] gives [B, out_channels, D', H', W'], where each size N becomes `(N - 1) * stride
    - 2 * padding + dilation * (kernel_size - 1) + output_padding + 1`. That undoes the change of size of a
    `Conv3d`, and `output_padding` restores what its stride rounded off.

    >>> upsample = nn.ConvTranspose3d(16, 3, kernel_size=4, stride=2, padding=1)
    >>> upsample(tt.randn(2, 16, 4, 4, 4)).shape
    typedtensor.Size([2, 3, 8, 8, 8])
    """

    _rank = 3
    _functional_form = staticmethod(F.conv_transpose3d)
