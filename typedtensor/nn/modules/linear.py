"""Affine maps."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Generic

from ..._backends.devices import DeviceLike
from ..._core.tensor.base import Tensor
from ..._rules.dtypes import DTypeLike
from ..._rules.size_types import Dim
from .. import functional as F
from ._layer import (
    In,
    Layer,
    OtherIn,
    Out,
    Settings,
    Weighted,
)

if TYPE_CHECKING:
    from ..._porting.added.nn_modules_linear import *  # noqa: F403


class Identity(Layer):
    """Returns its input. It takes any arguments, so that it can stand in for another layer.

    >>> nn.Identity(64, bias=False)(tt.ones(2))
    FloatTensor1D[2]([1., 1.])
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__()

    def forward(self, input: Tensor) -> Tensor:
        return input


class Linear(Weighted, Generic[In, Out, Settings]):
    """`input @ weight.T + bias`.

    [..., in_features] gives [..., out_features]. `weight` is [out_features, in_features], and `bias` is
    [out_features]. Both start uniform within `1 / sqrt(in_features)` of zero.

    >>> layer = nn.Linear(3, 4)
    >>> layer(tt.randn(8, 5, 3)).shape, layer.weight.shape
    (typedtensor.Size([8, 5, 4]), typedtensor.Size([4, 3]))
    """

    in_features: Dim[In]
    out_features: Dim[Out]

    def __init__(
        self,
        in_features: Dim[In],
        out_features: Dim[Out],
        bias: bool = True,
        device: DeviceLike | None = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        super().__init__()
        self.in_features, self.out_features = in_features, out_features
        self._create_own_tensors((out_features, in_features), out_features, bias, device, dtype)

    def forward(self, input: Tensor) -> Tensor:
        return F.linear(input, self.weight, self.bias)

    def extra_repr(self) -> str:
        return (
            f"in_features={self.in_features}, out_features={self.out_features}, bias={self.bias is not None}"
        )


class Bilinear(Weighted, Generic[In, OtherIn, Out, Settings]):
    """`input1 @ weight[k] @ input2 + bias[k]` for each output `k`.

    [..., in1_features] and [..., in2_features] give [..., out_features].

    >>> nn.Bilinear(3, 4, 5)(tt.randn(8, 3), tt.randn(8, 4)).shape
    typedtensor.Size([8, 5])
    """

    in1_features: Dim[In]
    in2_features: Dim[OtherIn]
    out_features: Dim[Out]

    def __init__(
        self,
        in1_features: Dim[In],
        in2_features: Dim[OtherIn],
        out_features: Dim[Out],
        bias: bool = True,
        device: DeviceLike | None = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        super().__init__()
        self.in1_features, self.in2_features, self.out_features = in1_features, in2_features, out_features
        self._create_own_tensors(
            (out_features, in1_features, in2_features), out_features, bias, device, dtype
        )

    def _fan_in(self) -> int:
        return self.in1_features

    def forward(self, input1: Tensor, input2: Tensor) -> Tensor:
        return F.bilinear(input1, input2, self.weight, self.bias)
