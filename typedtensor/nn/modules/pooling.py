"""Pooling and unpooling."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Generic

from ..._core.tensor.base import Tensor
from ..._rules.errors import ArgumentError
from .. import functional as F
from ._layer import (
    Layer,
    Settings,
)

if TYPE_CHECKING:
    from ..._porting.added.nn_modules_pooling import *  # noqa: F403


class _Pool(Layer, Generic[Settings]):
    _functional_form: ClassVar[Callable[..., Tensor]]


class _Windowed(_Pool[Settings]):
    def __init__(
        self,
        kernel_size: int | Sequence[int],
        stride: int | Sequence[int] | None = None,
        padding: int | Sequence[int] = 0,
    ) -> None:
        super().__init__()
        self.kernel_size, self.padding = kernel_size, padding
        self.stride = kernel_size if stride is None else stride


class _MaxPool(_Windowed[Settings]):
    def __init__(
        self,
        kernel_size: int | Sequence[int],
        stride: int | Sequence[int] | None = None,
        padding: int | Sequence[int] = 0,
        dilation: int | Sequence[int] = 1,
        return_indices: bool = False,
        ceil_mode: bool = False,
    ) -> None:
        super().__init__(kernel_size, stride, padding)
        self.dilation, self.return_indices, self.ceil_mode = dilation, return_indices, ceil_mode

    def forward(self, input: Tensor) -> Any:
        return type(self)._functional_form(
            input,
            self.kernel_size,
            self.stride,
            self.padding,
            self.dilation,
            self.ceil_mode,
            self.return_indices,
        )


class _MaxUnpool(_Windowed[Settings]):
    def forward(self, input: Tensor, indices: Tensor, output_size: Sequence[int] | None = None) -> Tensor:
        return type(self)._functional_form(
            input, indices, self.kernel_size, self.stride, self.padding, output_size
        )


class _AvgPool(_Windowed[Settings]):
    def __init__(
        self,
        kernel_size: int | Sequence[int],
        stride: int | Sequence[int] | None = None,
        padding: int | Sequence[int] = 0,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
        divisor_override: int | None = None,
    ) -> None:
        super().__init__(kernel_size, stride, padding)
        self.ceil_mode, self.count_include_pad = ceil_mode, count_include_pad
        self.divisor_override = divisor_override

    def forward(self, input: Tensor) -> Tensor:
        options = (self.ceil_mode, self.count_include_pad, self.divisor_override)
        return type(self)._functional_form(input, self.kernel_size, self.stride, self.padding, *options)


class _LPPool(_Pool[Settings]):
    def __init__(
        self,
        norm_type: float,
        kernel_size: int | Sequence[int],
        stride: int | Sequence[int] | None = None,
        ceil_mode: bool = False,
    ) -> None:
        super().__init__()
        self.norm_type, self.kernel_size = norm_type, kernel_size
        self.stride, self.ceil_mode = stride, ceil_mode

    def forward(self, input: Tensor) -> Tensor:
        return type(self)._functional_form(
            input, self.norm_type, self.kernel_size, self.stride, self.ceil_mode
        )


class _FractionalMaxPool(_Pool[Settings]):
    def __init__(
        self,
        kernel_size: int | Sequence[int],
        output_size: int | Sequence[int] | None = None,
        output_ratio: float | Sequence[float] | None = None,
        return_indices: bool = False,
        _random_samples: Tensor | None = None,
    ) -> None:
        super().__init__()
        if (output_size is None) == (output_ratio is None):
            raise ArgumentError("give one of output_size and output_ratio")
        self.kernel_size, self.return_indices = kernel_size, return_indices
        self.output_size, self.output_ratio = output_size, output_ratio
        self.register_buffer("_random_samples", _random_samples)

    def forward(self, input: Tensor) -> Any:
        return type(self)._functional_form(
            input,
            self.kernel_size,
            self.output_size,
            self.output_ratio,
            self.return_indices,
            self._random_samples,
        )


class _AdaptiveAvgPool(_Pool[Settings]):
    def __init__(self, output_size: int | Sequence[int | None]) -> None:
        super().__init__()
        self.output_size = output_size

    def forward(self, input: Tensor) -> Tensor:
        return type(self)._functional_form(input, self.output_size)


class _AdaptiveMaxPool(_Pool[Settings]):
    def __init__(self, output_size: int | Sequence[int | None], return_indices: bool = False) -> None:
        super().__init__()
        self.output_size, self.return_indices = output_size, return_indices

    def forward(self, input: Tensor) -> Any:
        return type(self)._functional_form(input, self.output_size, self.return_indices)


class MaxPool1d(_MaxPool[Settings]):
    """The maximum of each window over one spatial axis.

    [B, C, L] gives [B, C, L']. `stride` is `kernel_size` by default, which divides each size by it, rounding
    down unless `ceil_mode`. `return_indices` adds the positions that `MaxUnpool1d` needs.

    >>> nn.MaxPool1d(2)(tt.randn(2, 3, 9)).shape
    typedtensor.Size([2, 3, 4])
    """

    _functional_form = staticmethod(F.max_pool1d)


class MaxPool2d(_MaxPool[Settings]):
    """The maximum of each window over two spatial axes.

    [B, C, H, W] gives [B, C, H', W']. `stride` is `kernel_size` by default, which divides each size by it,
    rounding down unless `ceil_mode`. `return_indices` adds the positions that `MaxUnpool2d` needs.

    >>> nn.MaxPool2d(2)(tt.randn(2, 3, 9, 9)).shape
    typedtensor.Size([2, 3, 4, 4])
    """

    _functional_form = staticmethod(F.max_pool2d)


class MaxPool3d(_MaxPool[Settings]):
    """The maximum of each window over three spatial axes.

    [B, C, D, H, W] gives [B, C, D', H', W']. `stride` is `kernel_size` by default, which divides each size by
    it, rounding down unless `ceil_mode`. `return_indices` adds the positions that `MaxUnpool3d` needs.

    >>> nn.MaxPool3d(2)(tt.randn(2, 3, 9, 9, 9)).shape
    typedtensor.Size([2, 3, 4, 4, 4])
    """

    _functional_form = staticmethod(F.max_pool3d)


class MaxUnpool1d(_MaxUnpool[Settings]):
    """Puts maxima back where they came from, over one spatial axis.

    It takes the values and indices from a `MaxPool1d` with the same arguments, and gives zeros elsewhere. If
    pooling rounded a size down, pass `output_size` in the call.

    >>> values, indices = nn.MaxPool1d(2, return_indices=True)(tt.randn(2, 3, 8))
    >>> nn.MaxUnpool1d(2)(values, indices).shape
    typedtensor.Size([2, 3, 8])
    """

    _functional_form = staticmethod(F.max_unpool1d)


class MaxUnpool2d(_MaxUnpool[Settings]):
    """Puts maxima back where they came from, over two spatial axes.

    It takes the values and indices from a `MaxPool2d` with the same arguments, and gives zeros elsewhere. If
    pooling rounded a size down, pass `output_size` in the call.

    >>> values, indices = nn.MaxPool2d(2, return_indices=True)(tt.randn(2, 3, 8, 8))
    >>> nn.MaxUnpool2d(2)(values, indices).shape
    typedtensor.Size([2, 3, 8, 8])
    """

    _functional_form = staticmethod(F.max_unpool2d)


class MaxUnpool3d(_MaxUnpool[Settings]):
    """Puts maxima back where they came from, over three spatial axes.

    It takes the values and indices from a `MaxPool3d` with the same arguments, and gives zeros elsewhere. If
    pooling rounded a size down, pass `output_size` in the call.

    >>> values, indices = nn.MaxPool3d(2, return_indices=True)(tt.randn(2, 3, 8, 8, 8))
    >>> nn.MaxUnpool3d(2)(values, indices).shape
    typedtensor.Size([2, 3, 8, 8, 8])
    """

    _functional_form = staticmethod(F.max_unpool3d)


class AvgPool1d(_AvgPool[Settings]):
    """The mean of each window over one spatial axis.

    [B, C, L] gives [B, C, L']. `stride` is `kernel_size` by default, which divides each size by it, rounding
    down unless `ceil_mode`. The zeros of `padding` count if `count_include_pad`.

    >>> nn.AvgPool1d(2)(tt.randn(2, 3, 9)).shape
    typedtensor.Size([2, 3, 4])
    """

    _functional_form = staticmethod(F.avg_pool1d)


class AvgPool2d(_AvgPool[Settings]):
    """The mean of each window over two spatial axes.

    [B, C, H, W] gives [B, C, H', W']. `stride` is `kernel_size` by default, which divides each size by it,
    rounding down unless `ceil_mode`. The zeros of `padding` count if `count_include_pad`.

    >>> nn.AvgPool2d(2)(tt.randn(2, 3, 9, 9)).shape
    typedtensor.Size([2, 3, 4, 4])
    """

    _functional_form = staticmethod(F.avg_pool2d)


class AvgPool3d(_AvgPool[Settings]):
    """The mean of each window over three spatial axes.

    [B, C, D, H, W] gives [B, C, D', H', W']. `stride` is `kernel_size` by default, which divides each size by
    it, rounding down unless `ceil_mode`. The zeros of `padding` count if `count_include_pad`.

    >>> nn.AvgPool3d(2)(tt.randn(2, 3, 9, 9, 9)).shape
    typedtensor.Size([2, 3, 4, 4, 4])
    """

    _functional_form = staticmethod(F.avg_pool3d)


class LPPool1d(_LPPool[Settings]):
    """The norm of each window over one spatial axis.

    That is `sum(x ** p) ** (1 / p)`, where `p` is `norm_type`. The shapes are as in `AvgPool1d`.

    >>> nn.LPPool1d(2, kernel_size=3)(tt.randn(2, 3, 9)).shape
    typedtensor.Size([2, 3, 3])
    """

    _functional_form = staticmethod(F.lp_pool1d)


class LPPool2d(_LPPool[Settings]):
    """The norm of each window over two spatial axes.

    That is `sum(x ** p) ** (1 / p)`, where `p` is `norm_type`. The shapes are as in `AvgPool2d`.

    >>> nn.LPPool2d(2, kernel_size=3)(tt.randn(2, 3, 9, 9)).shape
    typedtensor.Size([2, 3, 3, 3])
    """

    _functional_form = staticmethod(F.lp_pool2d)


class LPPool3d(_LPPool[Settings]):
    """The norm of each window over three spatial axes.

    That is `sum(x ** p) ** (1 / p)`, where `p` is `norm_type`. The shapes are as in `AvgPool3d`.

    >>> nn.LPPool3d(2, kernel_size=3)(tt.randn(2, 3, 9, 9, 9)).shape
    typedtensor.Size([2, 3, 3, 3, 3])
    """

    _functional_form = staticmethod(F.lp_pool3d)


class FractionalMaxPool2d(_FractionalMaxPool[Settings]):
    """The maxima of randomly spaced windows over two spatial axes.

    [B, C, H, W] gives [B, C, *output_size]. Give that, or `output_ratio` as a fraction of the input's size.

    >>> nn.FractionalMaxPool2d(2, output_ratio=0.75)(tt.randn(2, 3, 8, 8)).shape
    typedtensor.Size([2, 3, 6, 6])
    """

    _functional_form = staticmethod(F.fractional_max_pool2d)


class FractionalMaxPool3d(_FractionalMaxPool[Settings]):
    """The maxima of randomly spaced windows over three spatial axes.

    [B, C, D, H, W] gives [B, C, *output_size]. Give that, or `output_ratio` as a fraction of the input's
    size.

    >>> nn.FractionalMaxPool3d(2, output_ratio=0.75)(tt.randn(2, 3, 8, 8, 8)).shape
    typedtensor.Size([2, 3, 6, 6, 6])
    """

    _functional_form = staticmethod(F.fractional_max_pool3d)


class AdaptiveAvgPool1d(_AdaptiveAvgPool[Settings]):
    """Averages one spatial axis down to a given size.

    [B, C, L] gives [B, C, *output_size], whatever the input's size, so 1 is a global mean.

    >>> nn.AdaptiveAvgPool1d(1)(tt.randn(2, 3, 7)).shape
    typedtensor.Size([2, 3, 1])
    """

    _functional_form = staticmethod(F.adaptive_avg_pool1d)


class AdaptiveAvgPool2d(_AdaptiveAvgPool[Settings]):
    """Averages two spatial axes down to a given size.

    [B, C, H, W] gives [B, C, *output_size], whatever the input's size, so 1 is a global mean.

    >>> nn.AdaptiveAvgPool2d(1)(tt.randn(2, 3, 7, 7)).shape
    typedtensor.Size([2, 3, 1, 1])
    """

    _functional_form = staticmethod(F.adaptive_avg_pool2d)


class AdaptiveAvgPool3d(_AdaptiveAvgPool[Settings]):
    """Averages three spatial axes down to a given size.

    [B, C, D, H, W] gives [B, C, *output_size], whatever the input's size, so 1 is a global mean.

    >>> nn.AdaptiveAvgPool3d(1)(tt.randn(2, 3, 7, 7, 7)).shape
    typedtensor.Size([2, 3, 1, 1, 1])
    """

    _functional_form = staticmethod(F.adaptive_avg_pool3d)


class AdaptiveMaxPool1d(_AdaptiveMaxPool[Settings]):
    """Takes maxima over one spatial axis, down to a given size.

    [B, C, L] gives [B, C, *output_size], whatever the input's size.

    >>> nn.AdaptiveMaxPool1d(4)(tt.randn(2, 3, 7)).shape
    typedtensor.Size([2, 3, 4])
    """

    _functional_form = staticmethod(F.adaptive_max_pool1d)


class AdaptiveMaxPool2d(_AdaptiveMaxPool[Settings]):
    """Takes maxima over two spatial axes, down to a given size.

    [B, C, H, W] gives [B, C, *output_size], whatever the input's size.

    >>> nn.AdaptiveMaxPool2d(4)(tt.randn(2, 3, 7, 7)).shape
    typedtensor.Size([2, 3, 4, 4])
    """

    _functional_form = staticmethod(F.adaptive_max_pool2d)


class AdaptiveMaxPool3d(_AdaptiveMaxPool[Settings]):
    """Takes maxima over three spatial axes, down to a given size.

    [B, C, D, H, W] gives [B, C, *output_size], whatever the input's size.

    >>> nn.AdaptiveMaxPool3d(4)(tt.randn(2, 3, 7, 7, 7)).shape
    typedtensor.Size([2, 3, 4, 4, 4])
    """

    _functional_form = staticmethod(F.adaptive_max_pool3d)
