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
    """The maximum of each window over one spatial axis."""

    _functional_form = staticmethod(F.max_pool1d)


class MaxPool2d(_MaxPool[Settings]):
    """The maximum of each window over two spatial axes."""

    _functional_form = staticmethod(F.max_pool2d)


class MaxPool3d(_MaxPool[Settings]):
    """The maximum of each window over three spatial axes."""

    _functional_form = staticmethod(F.max_pool3d)


class MaxUnpool1d(_MaxUnpool[Settings]):
    """Puts maxima back where they came from, over one spatial axis."""

    _functional_form = staticmethod(F.max_unpool1d)


class MaxUnpool2d(_MaxUnpool[Settings]):
    """Puts maxima back where they came from, over two spatial axes."""

    _functional_form = staticmethod(F.max_unpool2d)


class MaxUnpool3d(_MaxUnpool[Settings]):
    """Puts maxima back where they came from, over three spatial axes."""

    _functional_form = staticmethod(F.max_unpool3d)


class AvgPool1d(_AvgPool[Settings]):
    """The mean of each window over one spatial axis."""

    _functional_form = staticmethod(F.avg_pool1d)


class AvgPool2d(_AvgPool[Settings]):
    """The mean of each window over two spatial axes."""

    _functional_form = staticmethod(F.avg_pool2d)


class AvgPool3d(_AvgPool[Settings]):
    """The mean of each window over three spatial axes."""

    _functional_form = staticmethod(F.avg_pool3d)


class LPPool1d(_LPPool[Settings]):
    """The norm of each window over one spatial axis."""

    _functional_form = staticmethod(F.lp_pool1d)


class LPPool2d(_LPPool[Settings]):
    """The norm of each window over two spatial axes."""

    _functional_form = staticmethod(F.lp_pool2d)


class LPPool3d(_LPPool[Settings]):
    """The norm of each window over three spatial axes."""

    _functional_form = staticmethod(F.lp_pool3d)


class FractionalMaxPool2d(_FractionalMaxPool[Settings]):
    """The maxima of randomly spaced windows over two spatial axes."""

    _functional_form = staticmethod(F.fractional_max_pool2d)


class FractionalMaxPool3d(_FractionalMaxPool[Settings]):
    """The maxima of randomly spaced windows over three spatial axes."""

    _functional_form = staticmethod(F.fractional_max_pool3d)


class AdaptiveAvgPool1d(_AdaptiveAvgPool[Settings]):
    """Averages one spatial axis down to a given size."""

    _functional_form = staticmethod(F.adaptive_avg_pool1d)


class AdaptiveAvgPool2d(_AdaptiveAvgPool[Settings]):
    """Averages two spatial axes down to a given size."""

    _functional_form = staticmethod(F.adaptive_avg_pool2d)


class AdaptiveAvgPool3d(_AdaptiveAvgPool[Settings]):
    """Averages three spatial axes down to a given size."""

    _functional_form = staticmethod(F.adaptive_avg_pool3d)


class AdaptiveMaxPool1d(_AdaptiveMaxPool[Settings]):
    """Takes maxima over one spatial axis, down to a given size."""

    _functional_form = staticmethod(F.adaptive_max_pool1d)


class AdaptiveMaxPool2d(_AdaptiveMaxPool[Settings]):
    """Takes maxima over two spatial axes, down to a given size."""

    _functional_form = staticmethod(F.adaptive_max_pool2d)


class AdaptiveMaxPool3d(_AdaptiveMaxPool[Settings]):
    """Takes maxima over three spatial axes, down to a given size."""

    _functional_form = staticmethod(F.adaptive_max_pool3d)
