"""Normalisation."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar, Generic

import typedtensor as tt

from ..._backends.devices import META, DeviceLike
from ..._core.tensor.base import Tensor
from ..._rules.dtypes import DTypeLike
from ..._rules.shapes import require_rank
from ..._rules.size_types import Dim
from .. import functional as F
from .. import init
from ..parameter import Parameter
from ._layer import (
    Features,
    Layer,
    Settings,
    add_parameter,
    require_split,
)


class _Scaled(Layer):
    """A normalisation that may learn a scale and a shift."""

    # Like PyTorch's, this is typed for the usual case. It is None in a layer that learns nothing.
    weight: Parameter
    bias: Parameter | None

    def _create_own_tensors(
        self,
        shape: Sequence[int],
        affine: bool,
        bias: bool,
        device: DeviceLike | None,
        dtype: DTypeLike | None,
    ) -> None:
        add_parameter(self, "weight", shape, device, dtype, affine)
        add_parameter(self, "bias", shape, device, dtype, affine and bias)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        for parameter, value in ((self.weight, 1), (self.bias, 0)):
            if parameter is not None:
                init.constant_(parameter, value)


def _as_shape(size: int | Sequence[int]) -> tuple[int, ...]:
    return tuple(size) if isinstance(size, Sequence) else (size,)


class LayerNorm(_Scaled, Generic[Features, Settings]):
    """Standardises each sample over its last axes.

    [..., *normalized_shape] keeps its shape. It computes `(x - mean) / sqrt(variance + eps) * weight + bias`,
    where the last two are learnt and have `normalized_shape`.

    >>> nn.LayerNorm(2)(tt.tensor([[1.0, 3.0], [0.0, 50.0]])).detach()
    FloatTensor2D[2, 2]([[-1.0000,  1.0000],
                         [-1.0000,  1.0000]])
    """

    def __init__(
        self,
        normalized_shape: Dim[Features] | Sequence[int],
        eps: float = 1e-5,
        elementwise_affine: bool = True,
        bias: bool = True,
        device: DeviceLike | None = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        super().__init__()
        self.normalized_shape = _as_shape(normalized_shape)
        self.eps, self.elementwise_affine = eps, elementwise_affine
        self._create_own_tensors(self.normalized_shape, elementwise_affine, bias, device, dtype)

    def forward(self, input: Tensor) -> Tensor:
        return F.layer_norm(input, self.normalized_shape, self.weight, self.bias, self.eps)


class RMSNorm(_Scaled, Generic[Features, Settings]):
    """Divides each sample by its root mean square over its last axes.

    [..., *normalized_shape] keeps its shape. It then multiplies by a learnt `weight`. Unlike `LayerNorm`, it
    subtracts no mean and has no bias.

    >>> nn.RMSNorm(2)(tt.tensor([[1.0, 7.0]])).detach()
    FloatTensor2D[1, 2]([[0.2000, 1.4000]])
    """

    def __init__(
        self,
        normalized_shape: Dim[Features] | Sequence[int],
        eps: float | None = None,
        elementwise_affine: bool = True,
        device: DeviceLike | None = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        super().__init__()
        self.normalized_shape = _as_shape(normalized_shape)
        self.eps, self.elementwise_affine = eps, elementwise_affine
        self._create_own_tensors(self.normalized_shape, elementwise_affine, False, device, dtype)

    def forward(self, x: Tensor) -> Tensor:
        return F.rms_norm(x, self.normalized_shape, self.weight, self.eps)


class GroupNorm(_Scaled, Generic[Features, Settings]):
    """Standardises each group of channels of each sample.

    [B, C, ...] keeps its shape, and `num_groups` must divide C, which is `num_channels`. `affine` adds a
    learnt scale and shift for each channel. The samples do not affect each other.

    >>> nn.GroupNorm(2, 6)(tt.randn(4, 6, 8, 8)).shape
    typedtensor.Size([4, 6, 8, 8])
    """

    num_channels: Dim[Features]

    def __init__(
        self,
        num_groups: int,
        num_channels: Dim[Features],
        eps: float = 1e-5,
        affine: bool = True,
        device: DeviceLike | None = None,
        dtype: DTypeLike | None = None,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__()
        require_split(num_channels, "channels", num_groups, "groups")
        self.num_groups, self.num_channels = num_groups, num_channels
        self.eps, self.affine = eps, affine
        self._create_own_tensors((num_channels,), affine, bias, device, dtype)

    def forward(self, input: Tensor) -> Tensor:
        return F.group_norm(input, self.num_groups, self.weight, self.bias, self.eps)


class LocalResponseNorm(Layer):
    """Damps each element by the activity of `size` neighbouring channels.

    [B, C, ...] keeps its shape. It divides by `(k + alpha * mean(x ** 2)) ** beta`, with the mean over those
    channels.

    >>> nn.LocalResponseNorm(3)(tt.randn(2, 6, 8, 8)).shape
    typedtensor.Size([2, 6, 8, 8])
    """

    def __init__(self, size: int, alpha: float = 1e-4, beta: float = 0.75, k: float = 1.0) -> None:
        super().__init__()
        self.size, self.alpha = size, alpha
        self.beta, self.k = beta, k

    def forward(self, input: Tensor) -> Tensor:
        return F.local_response_norm(input, self.size, self.alpha, self.beta, self.k)


class _Tracking(_Scaled, Generic[Features, Settings]):
    """A normalisation of channels that may keep running statistics for use outside training."""

    _rank: ClassVar[int]
    _optional_state = ("num_batches_tracked",)

    num_features: Dim[Features]
    running_mean: Tensor | None
    running_var: Tensor | None
    num_batches_tracked: Tensor | None

    def __init__(
        self,
        num_features: Dim[Features],
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        device: DeviceLike | None = None,
        dtype: DTypeLike | None = None,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__()
        self.num_features, self.eps = num_features, eps
        self.momentum, self.affine = momentum, affine
        self.track_running_stats = track_running_stats
        for name, shape, held in (
            ("running_mean", (num_features,), dtype),
            ("running_var", (num_features,), dtype),
            ("num_batches_tracked", (), tt.int64),
        ):
            self.register_buffer(
                name, tt.empty(shape, dtype=held, device=device) if track_running_stats else None
            )
        self._create_own_tensors((num_features,), affine, bias, device, dtype)

    def reset_running_stats(self) -> None:
        for buffer, value in ((self.running_mean, 0), (self.running_var, 1), (self.num_batches_tracked, 0)):
            if buffer is not None:
                init.constant_(buffer, value)

    def reset_parameters(self) -> None:
        self.reset_running_stats()
        super().reset_parameters()


class _BatchNorm(_Tracking[Features, Settings]):
    def _check_input_dim(self, input: Tensor) -> None:
        require_rank(input.shape, *((2, 3) if self._rank == 1 else (self._rank + 2,)))

    def forward(self, input: Tensor) -> Tensor:
        self._check_input_dim(input)
        count = self.num_batches_tracked if self.training and self.track_running_stats else None
        momentum = self.momentum
        if momentum is None:
            # Every batch counts alike.
            momentum = 0.0 if count is None or count.device is META else 1 / (int(count) + 1)
        is_frozen = self.training and not self.track_running_stats
        mean, variance = (None, None) if is_frozen else (self.running_mean, self.running_var)
        result = self._normalised(input, mean, variance, momentum)
        if count is not None:
            count.add_(1)
        return result

    def _normalised(
        self, input: Tensor, mean: Tensor | None, variance: Tensor | None, momentum: float
    ) -> Tensor:
        return F.batch_norm(
            input, mean, variance, self.weight, self.bias, self.training or mean is None, momentum, self.eps
        )


class _InstanceNorm(_Tracking[Features, Settings]):
    def __init__(
        self,
        num_features: Dim[Features],
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = False,
        track_running_stats: bool = False,
        device: DeviceLike | None = None,
        dtype: DTypeLike | None = None,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__(num_features, eps, momentum, affine, track_running_stats, device, dtype, bias=bias)

    def forward(self, input: Tensor) -> Tensor:
        require_rank(input.shape, self._rank + 1, self._rank + 2)
        is_batched = input.ndim == self._rank + 2
        tensors = (self.running_mean, self.running_var, self.weight, self.bias)
        is_measured = self.training or not self.track_running_stats
        result = F.instance_norm(
            input if is_batched else input.unsqueeze(0), *tensors, is_measured, self.momentum or 0.0, self.eps
        )
        return result if is_batched else result.squeeze(0)


class BatchNorm1d(_BatchNorm[Features, Settings]):
    """Standardises each channel over the batch and perhaps one spatial axis.

    [B, C] or [B, C, L] keeps its shape, where C is `num_features`. Training uses the batch's statistics, and
    moves the running ones towards them by the share `momentum`. After `eval()` it uses the running ones.
    `affine` adds a learnt scale and shift for each channel.

    >>> norm = nn.BatchNorm1d(1)
    >>> norm(tt.tensor([[1.0], [3.0]])).detach().flatten(), norm.running_mean
    (FloatTensor1D[2]([-1.0000,  1.0000]), FloatTensor1D[1]([0.2000]))
    """

    _rank = 1


class BatchNorm2d(_BatchNorm[Features, Settings]):
    """Standardises each channel over the batch and two spatial axes.

    [B, C, H, W] keeps its shape, where C is `num_features`. Training uses the batch's statistics, and moves
    the running ones towards them by the share `momentum`. After `eval()` it uses the running ones. `affine`
    adds a learnt scale and shift for each channel.

    >>> norm = nn.BatchNorm2d(3)
    >>> norm(tt.randn(2, 3, 8, 8)).shape, norm.running_mean.shape
    (typedtensor.Size([2, 3, 8, 8]), typedtensor.Size([3]))
    """

    _rank = 2


class BatchNorm3d(_BatchNorm[Features, Settings]):
    """Standardises each channel over the batch and three spatial axes.

    [B, C, D, H, W] keeps its shape, where C is `num_features`. Training uses the batch's statistics, and
    moves the running ones towards them by the share `momentum`. After `eval()` it uses the running ones.
    `affine` adds a learnt scale and shift for each channel.

    >>> norm = nn.BatchNorm3d(3)
    >>> norm(tt.randn(2, 3, 8, 8, 8)).shape, norm.running_mean.shape
    (typedtensor.Size([2, 3, 8, 8, 8]), typedtensor.Size([3]))
    """

    _rank = 3


class InstanceNorm1d(_InstanceNorm[Features, Settings]):
    """Standardises each channel of each sample over one spatial axis.

    [B, C, L] keeps its shape, where C is `num_features`. By default it learns nothing, and does the same in
    training and after `eval()`.

    >>> nn.InstanceNorm1d(3)(tt.randn(2, 3, 8)).shape
    typedtensor.Size([2, 3, 8])
    """

    _rank = 1


class InstanceNorm2d(_InstanceNorm[Features, Settings]):
    """Standardises each channel of each sample over two spatial axes.

    [B, C, H, W] keeps its shape, where C is `num_features`. By default it learns nothing, and does the same
    in training and after `eval()`.

    >>> nn.InstanceNorm2d(3)(tt.randn(2, 3, 8, 8)).shape
    typedtensor.Size([2, 3, 8, 8])
    """

    _rank = 2


class InstanceNorm3d(_InstanceNorm[Features, Settings]):
    """Standardises each channel of each sample over three spatial axes.

    [B, C, D, H, W] keeps its shape, where C is `num_features`. By default it learns nothing, and does the
    same in training and after `eval()`.

    >>> nn.InstanceNorm3d(3)(tt.randn(2, 3, 8, 8, 8)).shape
    typedtensor.Size([2, 3, 8, 8, 8])
    """

    _rank = 3
