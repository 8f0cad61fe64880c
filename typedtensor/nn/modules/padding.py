"""Padding."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar, Generic

from ..._core.tensor.base import Tensor
from .. import functional as F
from ._layer import (
    Layer,
    Settings,
    as_integers,
)


class _Pad(Layer, Generic[Settings]):
    _rank: ClassVar[int]
    _mode: ClassVar[str] = "constant"
    value: float | None = None

    def __init__(self, padding: int | Sequence[int]) -> None:
        super().__init__()
        sizes = as_integers(padding, "padding")
        self.padding = (sizes,) * (2 * self._rank) if isinstance(sizes, int) else tuple(sizes)

    def forward(self, input: Tensor) -> Tensor:
        return F.pad(input, self.padding, self._mode, self.value)


class _ConstantPad(_Pad[Settings]):
    def __init__(self, padding: int | Sequence[int], value: float) -> None:
        super().__init__(padding)
        self.value = value


class ZeroPad1d(_Pad[Settings]):
    """Pads one spatial axis with zeros.

    `padding` is one width for both ends of [B, C, L], or `(left, right)`.

    >>> nn.ZeroPad1d((2, 1))(tt.tensor([[1.0, 2.0, 3.0]]))
    FloatTensor2D[1, 6]([[0., 0., 1., 2., 3., 0.]])
    """

    _rank = 1


class ZeroPad2d(_Pad[Settings]):
    """Pads two spatial axes with zeros.

    `padding` is one width for all sides of [B, C, H, W], or `(left, right, top, bottom)`.

    >>> nn.ZeroPad2d(1)(tt.randn(2, 3, 8, 8)).shape
    typedtensor.Size([2, 3, 10, 10])
    """

    _rank = 2


class ZeroPad3d(_Pad[Settings]):
    """Pads three spatial axes with zeros.

    `padding` is one width for all sides of [B, C, D, H, W], or `(left, right, top, bottom, front, back)`.

    >>> nn.ZeroPad3d(1)(tt.randn(2, 3, 8, 8, 8)).shape
    typedtensor.Size([2, 3, 10, 10, 10])
    """

    _rank = 3


class ConstantPad1d(_ConstantPad[Settings]):
    """Pads one spatial axis with a value.

    `padding` is one width for both ends of [B, C, L], or `(left, right)`.

    >>> nn.ConstantPad1d((2, 1), 9.0)(tt.tensor([[1.0, 2.0, 3.0]]))
    FloatTensor2D[1, 6]([[9., 9., 1., 2., 3., 9.]])
    """

    _rank = 1


class ConstantPad2d(_ConstantPad[Settings]):
    """Pads two spatial axes with a value.

    `padding` is one width for all sides of [B, C, H, W], or `(left, right, top, bottom)`.

    >>> nn.ConstantPad2d(1, 9.0)(tt.randn(2, 3, 8, 8)).shape
    typedtensor.Size([2, 3, 10, 10])
    """

    _rank = 2


class ConstantPad3d(_ConstantPad[Settings]):
    """Pads three spatial axes with a value.

    `padding` is one width for all sides of [B, C, D, H, W], or `(left, right, top, bottom, front, back)`.

    >>> nn.ConstantPad3d(1, 9.0)(tt.randn(2, 3, 8, 8, 8)).shape
    typedtensor.Size([2, 3, 10, 10, 10])
    """

    _rank = 3


class ReflectionPad1d(_Pad[Settings]):
    """Pads one spatial axis with a mirror image.

    `padding` is one width for both ends of [B, C, L], or `(left, right)`. The edge is not repeated, so each
    width must be less than the size.

    >>> nn.ReflectionPad1d((2, 1))(tt.tensor([[1.0, 2.0, 3.0]]))
    FloatTensor2D[1, 6]([[3., 2., 1., 2., 3., 2.]])
    """

    _rank, _mode = 1, "reflect"


class ReflectionPad2d(_Pad[Settings]):
    """Pads two spatial axes with a mirror image.

    `padding` is one width for all sides of [B, C, H, W], or `(left, right, top, bottom)`. The edge is not
    repeated, so each width must be less than the size.

    >>> nn.ReflectionPad2d(1)(tt.randn(2, 3, 8, 8)).shape
    typedtensor.Size([2, 3, 10, 10])
    """

    _rank, _mode = 2, "reflect"


class ReflectionPad3d(_Pad[Settings]):
    """Pads three spatial axes with a mirror image.

    `padding` is one width for all sides of [B, C, D, H, W], or `(left, right, top, bottom, front, back)`. The
    edge is not repeated, so each width must be less than the size.

    >>> nn.ReflectionPad3d(1)(tt.randn(2, 3, 8, 8, 8)).shape
    typedtensor.Size([2, 3, 10, 10, 10])
    """

    _rank, _mode = 3, "reflect"


class ReplicationPad1d(_Pad[Settings]):
    """Pads one spatial axis with copies of the edge.

    `padding` is one width for both ends of [B, C, L], or `(left, right)`.

    >>> nn.ReplicationPad1d((2, 1))(tt.tensor([[1.0, 2.0, 3.0]]))
    FloatTensor2D[1, 6]([[1., 1., 1., 2., 3., 3.]])
    """

    _rank, _mode = 1, "replicate"


class ReplicationPad2d(_Pad[Settings]):
    """Pads two spatial axes with copies of the edge.

    `padding` is one width for all sides of [B, C, H, W], or `(left, right, top, bottom)`.

    >>> nn.ReplicationPad2d(1)(tt.randn(2, 3, 8, 8)).shape
    typedtensor.Size([2, 3, 10, 10])
    """

    _rank, _mode = 2, "replicate"


class ReplicationPad3d(_Pad[Settings]):
    """Pads three spatial axes with copies of the edge.

    `padding` is one width for all sides of [B, C, D, H, W], or `(left, right, top, bottom, front, back)`.

    >>> nn.ReplicationPad3d(1)(tt.randn(2, 3, 8, 8, 8)).shape
    typedtensor.Size([2, 3, 10, 10, 10])
    """

    _rank, _mode = 3, "replicate"


class CircularPad1d(_Pad[Settings]):
    """Pads one spatial axis by wrapping around.

    `padding` is one width for both ends of [B, C, L], or `(left, right)`.

    >>> nn.CircularPad1d((2, 1))(tt.tensor([[1.0, 2.0, 3.0]]))
    FloatTensor2D[1, 6]([[2., 3., 1., 2., 3., 1.]])
    """

    _rank, _mode = 1, "circular"


class CircularPad2d(_Pad[Settings]):
    """Pads two spatial axes by wrapping around.

    `padding` is one width for all sides of [B, C, H, W], or `(left, right, top, bottom)`.

    >>> nn.CircularPad2d(1)(tt.randn(2, 3, 8, 8)).shape
    typedtensor.Size([2, 3, 10, 10])
    """

    _rank, _mode = 2, "circular"


class CircularPad3d(_Pad[Settings]):
    """Pads three spatial axes by wrapping around.

    `padding` is one width for all sides of [B, C, D, H, W], or `(left, right, top, bottom, front, back)`.

    >>> nn.CircularPad3d(1)(tt.randn(2, 3, 8, 8, 8)).shape
    typedtensor.Size([2, 3, 10, 10, 10])
    """

    _rank, _mode = 3, "circular"
