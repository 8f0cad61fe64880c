"""The aliases in `torch.types`."""

from typing import TypeAlias

from .._backends import devices
from .._core.tensor.base import Tensor
from .._core.tensor.spec import Size
from .._rules.dtypes import DType

__all__ = ["Device", "Number", "Size", "Tensor", "_bool", "_device", "_dtype", "_float", "_int", "_size"]

Number: TypeAlias = int | float | bool
Device: TypeAlias = devices.DeviceLike | None
_bool: TypeAlias = bool
_int: TypeAlias = int
_float: TypeAlias = float
_dtype: TypeAlias = DType
_device: TypeAlias = devices.Device
_size: TypeAlias = Size | list[int] | tuple[int, ...]
