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
    """Pads one spatial axis with zeros."""

    _rank = 1


class ZeroPad2d(_Pad[Settings]):
    """Pads two spatial axes with zeros."""

    _rank = 2


class ZeroPad3d(_Pad[Settings]):
    """Pads three spatial axes with zeros."""

    _rank = 3


class ConstantPad1d(_ConstantPad[Settings]):
    """Pads one spatial axis with a value."""

    _rank = 1


class ConstantPad2d(_ConstantPad[Settings]):
    """Pads two spatial axes with a value."""

    _rank = 2


class ConstantPad3d(_ConstantPad[Settings]):
    """Pads three spatial axes with a value."""

    _rank = 3


class ReflectionPad1d(_Pad[Settings]):
    """Pads one spatial axis with their mirror image."""

    _rank, _mode = 1, "reflect"


class ReflectionPad2d(_Pad[Settings]):
    """Pads two spatial axes with their mirror image."""

    _rank, _mode = 2, "reflect"


class ReflectionPad3d(_Pad[Settings]):
    """Pads three spatial axes with their mirror image."""

    _rank, _mode = 3, "reflect"


class ReplicationPad1d(_Pad[Settings]):
    """Pads one spatial axis with copies of the edge."""

    _rank, _mode = 1, "replicate"


class ReplicationPad2d(_Pad[Settings]):
    """Pads two spatial axes with copies of the edge."""

    _rank, _mode = 2, "replicate"


class ReplicationPad3d(_Pad[Settings]):
    """Pads three spatial axes with copies of the edge."""

    _rank, _mode = 3, "replicate"


class CircularPad1d(_Pad[Settings]):
    """Pads one spatial axis by wrapping around."""

    _rank, _mode = 1, "circular"


class CircularPad2d(_Pad[Settings]):
    """Pads two spatial axes by wrapping around."""

    _rank, _mode = 2, "circular"


class CircularPad3d(_Pad[Settings]):
    """Pads three spatial axes by wrapping around."""

    _rank, _mode = 3, "circular"
