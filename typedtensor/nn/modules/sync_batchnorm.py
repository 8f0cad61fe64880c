"""Batch normalisation over the batches of all the ranks."""

from __future__ import annotations

from typing import Any

import typedtensor as tt

from ... import distributed
from ..._backends.devices import DeviceLike
from ..._core.tensor.base import Tensor
from ..._rules.dtypes import DTypeLike, widened
from ..._rules.errors import ShapeError
from ..._rules.shapes import match_shapes, require_min_rank
from ..._rules.size_types import Dim
from ...distributed import ProcessGroup
from ._layer import Features, Settings
from .module import Module
from .normalization import _BatchNorm


class SyncBatchNorm(_BatchNorm[Features, Settings]):
    """Standardises each channel over the batches of every rank, which may differ in size.

    [B, C, ...] keeps its shape. `convert_sync_batchnorm` puts one in the place of each batch norm in a model.

    >>> model = nn.SyncBatchNorm.convert_sync_batchnorm(nn.Sequential(nn.BatchNorm2d(3)))
    >>> model.eval()(tt.randn(2, 3, 8, 8)).shape
    typedtensor.Size([2, 3, 8, 8])
    """

    def __init__(
        self,
        num_features: Dim[Features],
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        process_group: ProcessGroup | None = None,
        device: DeviceLike | None = None,
        dtype: DTypeLike | None = None,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__(num_features, eps, momentum, affine, track_running_stats, device, dtype, bias=bias)
        self.process_group = process_group

    def _check_input_dim(self, input: Tensor) -> None:
        require_min_rank(input.shape, 2)

    def _normalised(
        self, input: Tensor, mean: Tensor | None, variance: Tensor | None, momentum: float
    ) -> Tensor:
        is_joined = self.training and not input.is_meta and distributed.is_initialized()
        if not is_joined or distributed.get_world_size(self.process_group) == 1:
            return super()._normalised(input, mean, variance, momentum)
        match_shapes(input.shape[1:2], (self.num_features,), "the channels")
        values = input.to(widened(input.dtype))
        count, batch_mean, squares = self._moments(values)
        if count < 2:
            raise ShapeError(
                f"training needs more than one value for each channel, but the ranks have {count}"
            )
        if mean is not None and variance is not None:
            with tt.no_grad():
                mean.lerp_(batch_mean.to(mean.dtype), momentum)
                variance.lerp_((squares / (count - 1)).to(variance.dtype), momentum)
        scale = (squares / count + self.eps).rsqrt()
        scale = scale if self.weight is None else scale * self.weight

        def by_channel(vector: Tensor) -> Tensor:
            return vector.to(values.dtype).view(-1, *[1] * (input.ndim - 2))

        result = (values - by_channel(batch_mean)) * by_channel(scale)
        return (result if self.bias is None else result + by_channel(self.bias)).to(input.dtype)

    def _moments(self, values: Tensor) -> tuple[int, Tensor, Tensor]:
        """The count, the mean and the summed squared deviations of each channel, over all the ranks."""
        axes = [0, *range(2, values.ndim)]
        count = values.numel() // values.shape[1]
        # Each rank centres on its own mean, since raw squares would cancel.
        mean = values.sum(axes, keepdim=True) / max(count, 1)
        squares = (values - mean).square().sum(axes).double()
        mine = tt.stack([tt.full_like(squares, count), mean.flatten().double(), squares])
        counts, means, squares = tt.stack(distributed.nn.all_gather(mine, self.process_group)).unbind(1)
        total = int(counts[:, 0].sum().item())
        overall = (counts * means).sum(0) / max(total, 1)
        return total, overall, (squares + counts * (means - overall).square()).sum(0)

    @classmethod
    def convert_sync_batchnorm(cls, module: Module, process_group: ProcessGroup | None = None) -> Any:
        """`module` with each batch norm in it replaced by one of these, which shares its state."""
        converted = module
        if isinstance(module, _BatchNorm):
            settings = (module.eps, module.momentum, module.affine, module.track_running_stats)
            converted = cls(module.num_features, *settings, process_group, "meta").train(module.training)
            for name in ("weight", "bias", "running_mean", "running_var", "num_batches_tracked"):
                setattr(converted, name, getattr(module, name))
        for name, child in list(module._modules.items()):
            if child is not None:
                converted.add_module(name, cls.convert_sync_batchnorm(child, process_group))
        return converted
