"""Quantizing and dequantizing, and what a quantized tensor says of itself.

The checker has no type for a quantized tensor but `Tensor`, so there one has a shape and no one dtype.
"""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

from ..._backends.backend import Array, Backend
from ..._backends.devices import Device
from ..._core.dispatch.declare import BOTH, FUNCTION, METHOD, OPAQUE, PROPERTY, composite, primitive
from ..._core.dispatch.plan import Plan
from ..._core.modes import local
from ..._core.tensor.base import Tensor
from ..._ops.creation.filled import zeros
from ..._rules.branching import Undecidable
from ..._rules.dtypes import DType, float32, float64, int8, int32, int64, uint8
from ..._rules.errors import DTypeError, UnsupportedError
from ..._rules.promotion import require_dtype
from ..._rules.shapes import match
from ..._rules.unknown import unknown_size
from ..packed import pack, stored
from .schemes import (
    QScheme,
    Quantized,
    Scheme,
    from_integers,
    limits,
    per_channel,
    per_tensor,
    require_channels,
    require_quantized,
    scheme_of,
)


def require_values() -> None:
    if local.mode.symbolic:
        raise Undecidable


def of_no_family(input: Tensor) -> Tensor:
    """For the checker: either of two dtypes that only `Tensor` has in common."""
    return input.to(int8 if unknown_size() == 0 else float32, copy=True)


@primitive(kind="quantized")
def _rounded(input: Tensor, scale: Tensor, zero_point: Tensor, dtype: DType) -> Plan:
    quantized = require_quantized(dtype)
    low, high = limits(quantized)
    # Ties fall as in PyTorch, which multiplies by the reciprocal and for these rounds the sum only once.
    fused = not scale.ndim and quantized.itemsize == 1

    def kernel(xp: Backend, values: Array, scale: Array, zero_point: Array) -> Array:
        reciprocal = 1 / scale.astype("float32")
        if fused:
            # The product of two float32 is exact in float64.
            values = values.astype("float64")
        nearest = xp.rint((values * reciprocal + zero_point.astype("float32")).astype("float32", copy=False))
        # NaN becomes the largest integer.
        return xp.fmax(xp.fmin(nearest.astype("float64"), high), low)

    return Plan(input.shape, quantized._integers, kernel)


def quantized_as(input: Tensor, scheme: Scheme) -> Tensor:
    require_dtype(input.dtype, (float32,))
    return pack(scheme, _rounded(input.detach(), *scheme.against(input), scheme.dtype))


@composite(FUNCTION, kind="quantized")
def quantize_per_tensor(
    input: Tensor | Sequence[Tensor], scale: Tensor | float, zero_point: Tensor | int, dtype: DType
) -> Tensor | tuple[Tensor, ...]:
    """`round(input / scale) + zero_point`, clamped to a quantized dtype. A list takes vectors of the two."""
    if not isinstance(input, Tensor):
        require_values()
        if not (isinstance(scale, Tensor) and isinstance(zero_point, Tensor)):
            raise DTypeError("a list of tensors needs a vector of scales and one of zero points")
        match(match(len(scale), len(zero_point)), len(input), "as the number of tensors")
        return tuple(_quantize(*each, dtype) for each in zip(input, scale, zero_point))
    return _quantize(input, scale, zero_point, dtype)


def _quantize(input: Tensor, scale: Tensor | float, zero_point: Tensor | int, dtype: DType) -> Tensor:
    require_dtype(input.dtype, (float32,))
    if local.mode.symbolic:
        return of_no_family(input)
    return quantized_as(input, per_tensor(dtype, float(scale), operator.index(zero_point)))


@composite(FUNCTION, kind="quantized")
def quantize_per_channel(
    input: Tensor, scales: Tensor, zero_points: Tensor, axis: int, dtype: DType
) -> Tensor:
    """`quantize_per_tensor` with a scale and a zero point for each position along an axis."""
    if local.mode.symbolic:
        require_channels(input, scales, zero_points, axis)
        return of_no_family(input)
    return quantized_as(input, per_channel(dtype, input, scales, zero_points, axis))


@composite(FUNCTION, kind="quantized")
def _make_per_tensor_quantized_tensor(input: Tensor, scale: float, zero_point: int) -> Tensor:
    """A quantized tensor with a copy of these integers."""
    require_values()
    return from_integers(input, scale, zero_point)


@composite(FUNCTION, kind="quantized")
def _make_per_channel_quantized_tensor(input: Tensor, scale: Tensor, zero_point: Tensor, axis: int) -> Tensor:
    """A tensor quantized along an axis, with a copy of these integers."""
    require_values()
    return from_integers(input, scale, zero_point, axis)


@composite(FUNCTION, kind="quantized")
def empty_quantized(
    size: Sequence[int], qtensor: Tensor, *, dtype: DType | None = None, device: Device | None = None
) -> Tensor:
    """A tensor with the scale and zero point of `qtensor`, whose integers start as zeros."""
    require_values()
    scheme = scheme_of(qtensor)
    kind = require_quantized(dtype or scheme.dtype)
    integers = zeros(size, dtype=kind._integers, device=device or qtensor.device)
    return from_integers(integers, scheme.scale, scheme.zero_point, scheme.axis)


@composite(BOTH, kind="quantized")
def dequantize(input: Tensor | Sequence[Tensor]) -> Tensor | tuple[Tensor, ...]:
    """The float32 numbers that a quantized tensor, or each of several, stands for."""
    return real(input) if isinstance(input, Tensor) else tuple(map(real, input))


def real(input: Tensor) -> Tensor:
    if not isinstance(input, Quantized):
        return input.to(float32)
    scheme, integers = scheme_of(input), stored(input)
    scale, zero_point = scheme.against(integers)
    # As in PyTorch, one scale is applied in single precision and several in their own.
    scale = scale.to(float32) if scheme.axis is None else scale
    return ((integers.to(float32) - zero_point.to(float32)) * scale).to(float32)


@composite(BOTH, kind="quantized")
def int_repr(input: Tensor) -> Tensor:
    """A copy of a quantized tensor's integers."""
    if local.mode.symbolic:
        return input.to(next((each for each in (int8, uint8) if unknown_size() == 0), int32), copy=True)
    scheme_of(input)
    return stored(input).clone()


@composite(PROPERTY | OPAQUE, kind="quantized")
def is_quantized(input: Tensor) -> bool:
    """Whether the dtype is a quantized one."""
    return isinstance(input, Quantized)


@composite(METHOD | OPAQUE, kind="quantized")
def qscheme(input: Tensor) -> QScheme:
    """Whether a quantized tensor has one scale, or one for each channel."""
    return scheme_of(input).name


def _parameter(input: Tensor, name: str, *, by_channel: bool) -> Any:
    scheme = scheme_of(input)
    if (scheme.axis is not None) != by_channel:
        raise UnsupportedError(f"the tensor is quantized per {'tensor' if by_channel else 'channel'}")
    return getattr(scheme, name)


@composite(BOTH | OPAQUE, kind="quantized")
def q_scale(input: Tensor) -> float:
    """The one scale of a quantized tensor."""
    return float(_parameter(input, "scale", by_channel=False))


@composite(BOTH | OPAQUE, kind="quantized")
def q_zero_point(input: Tensor) -> int:
    """The integer that stands for zero in a quantized tensor."""
    return int(_parameter(input, "zero_point", by_channel=False))


@composite(BOTH | OPAQUE, kind="quantized")
def q_per_channel_axis(input: Tensor) -> int:
    """The axis along which a quantized tensor's scale varies."""
    return int(_parameter(input, "axis", by_channel=True))


def _of_channels(input: Tensor, name: str, usual: DType) -> Tensor:
    if local.mode.symbolic:
        return input.new_zeros(unknown_size(), dtype=usual if unknown_size() == 0 else float32)
    vector: Tensor = _parameter(input, name, by_channel=True)
    return vector.clone()


@composite(BOTH, kind="quantized")
def q_per_channel_scales(input: Tensor) -> Tensor:
    """The scale of each channel of a quantized tensor."""
    return _of_channels(input, "scale", float64)


@composite(BOTH, kind="quantized")
def q_per_channel_zero_points(input: Tensor) -> Tensor:
    """The zero point of each channel of a quantized tensor."""
    return _of_channels(input, "zero_point", int64)
