"""Layers that take the size of their input from their first call."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Generic

from ..._backends.devices import DeviceLike
from ..._core import modes
from ..._core.tensor.base import Tensor
from ..._rules.dtypes import DTypeLike
from ..._rules.errors import ArgumentError, UnsupportedError
from ..._rules.shapes import require_min_rank, require_rank
from ..._rules.size_types import Dim
from ..parameter import UninitializedBuffer, UninitializedParameter, is_lazy
from . import conv, normalization
from ._layer import Out, Settings, require_split
from .linear import Linear
from .module import Module

__all__ = ["LazyModuleMixin"]

# The mixin goes before a module class among the bases.
if TYPE_CHECKING:
    _Base = Module
else:
    _Base = object


class LazyModuleMixin(_Base):
    """Runs `initialize_parameters` on the arguments of the first call, and then becomes `cls_to_become`.

    >>> class Gain(nn.modules.lazy.LazyModuleMixin, nn.Module):
    ...     def __init__(self):
    ...         super().__init__()
    ...         self.weight = nn.UninitializedParameter()
    ...
    ...     def initialize_parameters(self, x):
    ...         self.weight.materialize(x.shape[-1:])
    ...         nn.init.ones_(self.weight)
    ...
    ...     def forward(self, x):
    ...         return x * self.weight
    >>> gain = Gain()
    >>> gain(tt.randn(2, 5)).shape, gain.weight.shape
    (typedtensor.Size([2, 5]), typedtensor.Size([5]))
    """

    cls_to_become: ClassVar[type[Module] | None] = None
    _is_waiting = True

    def initialize_parameters(self, *args: Any, **kwargs: Any) -> None:
        """Materialises each parameter and buffer that has no shape yet."""
        raise UnsupportedError(f"{type(self).__name__} defines no initialize_parameters")

    def has_uninitialized_params(self) -> bool:
        return any(map(is_lazy, (*self._parameters.values(), *self._buffers.values())))

    def _initialize(self, *args: Any, **kwargs: Any) -> None:
        with modes.using(grad=False):
            self.initialize_parameters(*args, **kwargs)
        if self.has_uninitialized_params():
            raise ArgumentError(f"initialize_parameters left a tensor of {type(self).__name__} with no shape")
        self._is_waiting = False
        self.__class__ = self.cls_to_become or type(self)  # type: ignore[assignment]

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if not self._is_waiting:
            return super().__call__(*args, **kwargs)
        self._initialize(*args, **kwargs)
        return self(*args, **kwargs)


class _Lazy(LazyModuleMixin):
    """Is built for no input features. The tensors are given shapes when the real number is known."""

    def _postpone(self) -> None:
        for name, each in self.named_parameters(recurse=False):
            self._parameters[name] = UninitializedParameter(True, each.device, each.dtype)
        for name, buffer in self.named_buffers(recurse=False):
            if buffer.ndim:
                self._buffers[name] = UninitializedBuffer(False, buffer.device, buffer.dtype)

    def _materialize(self, **shapes: Sequence[int]) -> None:
        """A state dict may have come first, and then its values stay."""
        if self.has_uninitialized_params():
            for name, shape in shapes.items():
                if is_lazy(tensor := getattr(self, name)):
                    tensor.materialize(shape)
            self.reset_parameters()

    def reset_parameters(self) -> None:
        if not self.has_uninitialized_params():
            super().reset_parameters()  # type: ignore[misc]

    def forward(self, input: Tensor) -> Tensor:
        if not self._is_waiting:
            return super().forward(input)  # type: ignore[no-any-return]
        self._initialize(input)
        return self.forward(input)


class LazyLinear(_Lazy, Linear[Any, Out, Settings], Generic[Out, Settings]):
    """`Linear`, without `in_features`.

    It takes that size from its first call, or from a state dict.

    >>> layer = nn.LazyLinear(4)
    >>> layer(tt.randn(2, 7)).shape, layer.in_features
    (typedtensor.Size([2, 4]), 7)
    """

    cls_to_become = Linear

    def __init__(
        self,
        out_features: Dim[Out],
        bias: bool = True,
        device: DeviceLike | None = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        super().__init__(0, out_features, bias, device, dtype)
        self._postpone()

    def initialize_parameters(self, input: Tensor) -> None:
        require_min_rank(input.shape, 1)
        self._materialize(weight=(self.out_features, input.shape[-1]), bias=(self.out_features,))
        self.in_features = self.weight.shape[1]


class _LazyChannels(_Lazy):
    def initialize_parameters(self, input: Tensor, *others: Any, **options: Any) -> None:
        require_rank(input.shape, self._rank + 1, self._rank + 2)
        inputs, outputs, groups = input.shape[-self._rank - 1], self.out_channels, self.groups
        require_split(inputs, "input channels", groups, "groups")
        channels = (inputs, outputs // groups) if self.transposed else (outputs, inputs // groups)
        self._materialize(weight=(*channels, *self.kernel_size), bias=(outputs,))
        self.in_channels: int = self.weight.shape[0] if self.transposed else self.weight.shape[1] * groups


class _LazyConv(_LazyChannels, conv._Conv[Any, Out, Settings], Generic[Out, Settings]):
    def __init__(
        self,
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
        settings = kernel_size, stride, padding, dilation, groups, bias, padding_mode
        super().__init__(0, out_channels, *settings, device, dtype)
        self._postpone()


class _LazyTranspose(_LazyChannels, conv._ConvTranspose[Any, Out, Settings], Generic[Out, Settings]):
    def __init__(
        self,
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
        settings = kernel_size, stride, padding, output_padding, groups, bias, dilation, padding_mode
        super().__init__(0, out_channels, *settings, device, dtype)
        self._postpone()

    def forward(self, input: Tensor, output_size: Sequence[int] | None = None) -> Tensor:
        if self._is_waiting:
            self._initialize(input)
        return conv._ConvTranspose.forward(self, input, output_size)


class _LazyNorm(_Lazy, normalization._Tracking[Any, Settings], Generic[Settings]):
    def __init__(
        self,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        device: DeviceLike | None = None,
        dtype: DTypeLike | None = None,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__(0, eps, momentum, affine, track_running_stats, device, dtype, bias=bias)
        self._postpone()

    def initialize_parameters(self, input: Tensor) -> None:
        require_min_rank(input.shape, 2)
        is_unbatched = isinstance(self, normalization._InstanceNorm) and input.ndim == self._rank + 1
        self.num_features = input.shape[0 if is_unbatched else 1]
        self._materialize(
            **dict.fromkeys(("weight", "bias", "running_mean", "running_var"), (self.num_features,))
        )


class LazyConv1d(_LazyConv[Out, Settings], conv.Conv1d[Any, Out, Settings]):
    """`Conv1d`, without `in_channels`.

    It takes that size from its first call, or from a state dict.

    >>> conv = nn.LazyConv1d(16, kernel_size=3)
    >>> conv(tt.randn(2, 5, 8)).shape, conv.in_channels
    (typedtensor.Size([2, 16, 6]), 5)
    """

    cls_to_become = conv.Conv1d


class LazyConv2d(_LazyConv[Out, Settings], conv.Conv2d[Any, Out, Settings]):
    """`Conv2d`, without `in_channels`.

    It takes that size from its first call, or from a state dict.

    >>> conv = nn.LazyConv2d(16, kernel_size=3)
    >>> conv(tt.randn(2, 5, 8, 8)).shape, conv.in_channels
    (typedtensor.Size([2, 16, 6, 6]), 5)
    """

    cls_to_become = conv.Conv2d


class LazyConv3d(_LazyConv[Out, Settings], conv.Conv3d[Any, Out, Settings]):
    """`Conv3d`, without `in_channels`.

    It takes that size from its first call, or from a state dict.

    >>> conv = nn.LazyConv3d(16, kernel_size=3)
    >>> conv(tt.randn(2, 5, 8, 8, 8)).shape, conv.in_channels
    (typedtensor.Size([2, 16, 6, 6, 6]), 5)
    """

    cls_to_become = conv.Conv3d


class LazyConvTranspose1d(_LazyTranspose[Out, Settings], conv.ConvTranspose1d[Any, Out, Settings]):
    """`ConvTranspose1d`, without `in_channels`.

    It takes that size from its first call, or from a state dict.

    >>> conv = nn.LazyConvTranspose1d(16, kernel_size=2, stride=2)
    >>> conv(tt.randn(2, 5, 4)).shape, conv.in_channels
    (typedtensor.Size([2, 16, 8]), 5)
    """

    cls_to_become = conv.ConvTranspose1d


class LazyConvTranspose2d(_LazyTranspose[Out, Settings], conv.ConvTranspose2d[Any, Out, Settings]):
    """`ConvTranspose2d`, without `in_channels`.

    It takes that size from its first call, or from a state dict.

    >>> conv = nn.LazyConvTranspose2d(16, kernel_size=2, stride=2)
    >>> conv(tt.randn(2, 5, 4, 4)).shape, conv.in_channels
    (typedtensor.Size([2, 16, 8, 8]), 5)
    """

    cls_to_become = conv.ConvTranspose2d


class LazyConvTranspose3d(_LazyTranspose[Out, Settings], conv.ConvTranspose3d[Any, Out, Settings]):
    """`ConvTranspose3d`, without `in_channels`.

    It takes that size from its first call, or from a state dict.

    >>> conv = nn.LazyConvTranspose3d(16, kernel_size=2, stride=2)
    >>> conv(tt.randn(2, 5, 4, 4, 4)).shape, conv.in_channels
    (typedtensor.Size([2, 16, 8, 8, 8]), 5)
    """

    cls_to_become = conv.ConvTranspose3d


class LazyBatchNorm1d(_LazyNorm[Settings], normalization.BatchNorm1d[Any, Settings]):
    """`BatchNorm1d`, without `num_features`.

    It takes that size from its first call, or from a state dict.

    >>> norm = nn.LazyBatchNorm1d()
    >>> norm(tt.randn(2, 5, 4)).shape, norm.num_features
    (typedtensor.Size([2, 5, 4]), 5)
    """

    cls_to_become = normalization.BatchNorm1d


class LazyBatchNorm2d(_LazyNorm[Settings], normalization.BatchNorm2d[Any, Settings]):
    """`BatchNorm2d`, without `num_features`.

    It takes that size from its first call, or from a state dict.

    >>> norm = nn.LazyBatchNorm2d()
    >>> norm(tt.randn(2, 5, 4, 4)).shape, norm.num_features
    (typedtensor.Size([2, 5, 4, 4]), 5)
    """

    cls_to_become = normalization.BatchNorm2d


class LazyBatchNorm3d(_LazyNorm[Settings], normalization.BatchNorm3d[Any, Settings]):
    """`BatchNorm3d`, without `num_features`.

    It takes that size from its first call, or from a state dict.

    >>> norm = nn.LazyBatchNorm3d()
    >>> norm(tt.randn(2, 5, 4, 4, 4)).shape, norm.num_features
    (typedtensor.Size([2, 5, 4, 4, 4]), 5)
    """

    cls_to_become = normalization.BatchNorm3d


class LazyInstanceNorm1d(_LazyNorm[Settings], normalization.InstanceNorm1d[Any, Settings]):
    """`InstanceNorm1d`, without `num_features`.

    It takes that size from its first call, or from a state dict.

    >>> norm = nn.LazyInstanceNorm1d()
    >>> norm(tt.randn(2, 5, 4)).shape, norm.num_features
    (typedtensor.Size([2, 5, 4]), 5)
    """

    cls_to_become = normalization.InstanceNorm1d


class LazyInstanceNorm2d(_LazyNorm[Settings], normalization.InstanceNorm2d[Any, Settings]):
    """`InstanceNorm2d`, without `num_features`.

    It takes that size from its first call, or from a state dict.

    >>> norm = nn.LazyInstanceNorm2d()
    >>> norm(tt.randn(2, 5, 4, 4)).shape, norm.num_features
    (typedtensor.Size([2, 5, 4, 4]), 5)
    """

    cls_to_become = normalization.InstanceNorm2d


class LazyInstanceNorm3d(_LazyNorm[Settings], normalization.InstanceNorm3d[Any, Settings]):
    """`InstanceNorm3d`, without `num_features`.

    It takes that size from its first call, or from a state dict.

    >>> norm = nn.LazyInstanceNorm3d()
    >>> norm(tt.randn(2, 5, 4, 4, 4)).shape, norm.num_features
    (typedtensor.Size([2, 5, 4, 4, 4]), 5)
    """

    cls_to_become = normalization.InstanceNorm3d
