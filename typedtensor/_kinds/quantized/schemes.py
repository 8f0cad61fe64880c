"""How a quantized tensor's integers stand for real numbers: `(integer - zero_point) * scale`."""

from __future__ import annotations

import enum
import math
import operator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ..._backends.devices import Device
from ..._core.dispatch.declare import publish
from ..._core.dispatch.kinds import Table
from ..._core.tensor.base import Tensor
from ..._core.tensor.hierarchy import CLASSES, class_name
from ..._core.tensor.spec import Spec
from ..._rules import dtypes
from ..._rules.dtypes import QUANTIZED, DType, QuantizedDType
from ..._rules.errors import ArgumentError, DTypeError
from ..._rules.promotion import FLOATING, REAL_NUMERIC
from ..._rules.shapes import Shape, match_shapes, wrap_axis
from ..packed import Packed, Structure, pack, stored, structure_of, support_basics

QUANTIZED_OPERATORS = Table("quantized", "call dequantize() first")
support_basics(QUANTIZED_OPERATORS, casts=False)

_FLOAT32 = np.finfo(np.float32)


class QScheme(enum.Enum):
    """Whether a quantized tensor has one scale and zero point, or one of each for every channel.

    >>> tt.quantize_per_tensor(tt.ones(2), 0.1, 0, tt.qint8).qscheme()
    typedtensor.per_tensor_affine
    """

    per_tensor_affine = enum.auto()
    per_channel_affine = enum.auto()
    per_channel_affine_float_qparams = enum.auto()

    def __repr__(self) -> str:
        return f"typedtensor.{self.name}"

    __str__ = __repr__


for _name, _value in {**QUANTIZED, **QScheme.__members__, "qscheme": QScheme}.items():
    publish(_name, _value)


@dataclass(frozen=True, eq=False)
class Scheme(Structure):
    dtype: QuantizedDType
    # Numbers, or with an axis, vectors.
    scale: Any
    zero_point: Any
    axis: int | None = None

    @property
    def kind(self) -> type[Packed]:
        return Quantized

    def outline(self, values: Tensor) -> Shape:
        return values._spec.shape

    def spec(self, values: Tensor) -> Spec:
        spec = super().spec(values)
        spec.dtype, spec.cls = self.dtype, CLASSES.get(class_name("Tensor", spec.ndim), Tensor)
        return spec

    def to(self, device: Device) -> Self:
        if self.axis is None or device is self.scale.device:
            return self
        return replace(self, scale=self.scale.to(device), zero_point=self.zero_point.to(device))

    @property
    def name(self) -> QScheme:
        if self.axis is None:
            return QScheme.per_tensor_affine
        is_float = self.zero_point.is_floating_point()
        return QScheme.per_channel_affine_float_qparams if is_float else QScheme.per_channel_affine

    def against(self, input: Tensor) -> tuple[Tensor, Tensor]:
        """The scale and the zero point, as tensors that broadcast against `input`."""
        if self.axis is not None:
            return along(self.scale, self.axis, input), along(self.zero_point, self.axis, input)
        scale = input.new_full((), self.scale, dtype=dtypes.float64)
        return scale, input.new_full((), self.zero_point, dtype=dtypes.int64)


class Quantized(Packed):
    __slots__ = ()
    _table = QUANTIZED_OPERATORS

    def _fields(self) -> dict[str, Any]:
        scheme = scheme_of(self)
        return {
            "integers": stored(self),
            "scale": scheme.scale,
            "zero_point": scheme.zero_point,
            "axis": scheme.axis,
        }

    @classmethod
    def _from_fields(cls, **fields: Any) -> Tensor:
        return from_integers(**fields)

    def _shown(self) -> dict[str, Any]:
        parameters = {name: each for name, each in self._fields().items() if name != "integers"}
        return {"values": self.dequantize(), "dtype": self.dtype, **parameters}


def scheme_of(tensor: Tensor) -> Scheme:
    if not isinstance(tensor, Quantized):
        raise DTypeError(f"the tensor must be quantized, not {tensor.dtype.name}")
    scheme: Scheme = structure_of(tensor)
    return scheme


def along(vector: Tensor, axis: int, input: Tensor) -> Tensor:
    return vector.reshape([vector.shape[0] if each == axis else 1 for each in range(input.ndim)])


def limits(dtype: QuantizedDType) -> tuple[int, int]:
    facts = np.iinfo(dtype._integers._numpy)
    return int(facts.min), int(facts.max)


def require_scale(scale: float) -> None:
    if not float(_FLOAT32.tiny) <= min(scale, 1) or scale > float(_FLOAT32.max) or math.isnan(scale):
        raise ArgumentError(f"a scale must be positive, and within the range of float32, not {scale}")


def require_zero_point(zero_point: float, low: int, high: int) -> None:
    if not low <= zero_point <= high:
        raise ArgumentError(f"the zero point {zero_point} is out of the range from {low} to {high}")


def require_channels(input: Tensor, scales: Tensor, zero_points: Tensor, axis: int) -> int:
    axis = wrap_axis(axis, input.ndim, scalar_has_axis=False)
    FLOATING.require(scales.dtype, "the scales")
    REAL_NUMERIC.require(zero_points.dtype, "the zero points")
    match_shapes(scales.shape, input.shape[axis : axis + 1], "the scales")
    match_shapes(zero_points.shape, input.shape[axis : axis + 1], "the zero points")
    return axis


def require_quantized(dtype: DType) -> QuantizedDType:
    if not isinstance(dtype, QuantizedDType):
        raise DTypeError(f"dtype must be {' or '.join(QUANTIZED)}, not {dtype.name}")
    return dtype


def per_tensor(dtype: DType, scale: float, zero_point: int) -> Scheme:
    dtype = require_quantized(dtype)
    require_scale(scale)
    require_zero_point(zero_point, *limits(dtype))
    return Scheme(dtype, float(scale), zero_point)


def per_channel(dtype: DType, input: Tensor, scales: Tensor, zero_points: Tensor, axis: int) -> Scheme:
    dtype, axis = require_quantized(dtype), require_channels(input, scales, zero_points, axis)
    kept = [dtypes.float32] * 2 if zero_points.is_floating_point() else [dtypes.float64, dtypes.int64]
    scales, zero_points = (
        each.detach().rename(None).to(input.device, to, copy=True)
        for each, to in zip((scales, zero_points), kept)
    )
    if scales.numel():
        for scale, zero_point in zip(scales.aminmax(), zero_points.aminmax()):
            require_scale(scale.item())
            require_zero_point(zero_point.item(), *limits(dtype))
    return Scheme(dtype, scales, zero_points, axis)


def from_integers(integers: Tensor, scale: Any, zero_point: Any, axis: int | None = None) -> Tensor:
    dtype = QUANTIZED.get(f"q{integers.dtype.name}")
    if dtype is None:
        raise DTypeError(f"the integers must be int8, uint8 or int32, not {integers.dtype.name}")
    if axis is None:
        return pack(per_tensor(dtype, scale, operator.index(zero_point)), integers.clone())
    return pack(per_channel(dtype, integers, scale, zero_point, operator.index(axis)), integers.clone())
