"""Window functions, both as `hann_window` and as `signal.windows.hann`."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import TypeAlias

from ..._backends.backend import Array, Backend
from ..._backends.devices import Device
from ..._backends.tiles import block_size
from ..._core.dispatch.declare import CREATES, FUNCTION, primitive
from ..._core.dispatch.plan import Plan
from ..._rules import dtypes
from ..._rules.dtypes import DType, default_dtype
from ..._rules.errors import ArgumentError
from ..._rules.promotion import FLOATING, require_dtype

# `curve(xp, offsets, radius)` is the window at offsets from its middle, with its ends at `radius`.
Curve: TypeAlias = Callable[[Backend, Array, float], Array]


def _window(curve: Curve, length: int, symmetric: bool, dtype: DType | None, device: Device | None) -> Plan:
    kind = FLOATING.require(dtype or default_dtype(), "dtype")

    def kernel(xp: Backend) -> Array:
        radius = (length - 1 if length == 1 or (symmetric and length) else length) / 2
        result, step = xp.empty(length, kind._numpy), block_size(xp)
        for start in range(0, length, step):
            offsets = xp.arange(start, min(start + step, length)) - radius
            result[start : start + step] = curve(xp, offsets, radius)
        return result

    return Plan((length,), kind, kernel, device=device)


def _signal_window(curve: Curve, length: int, sym: bool, dtype: DType | None, device: Device | None) -> Plan:
    dtype = require_dtype(dtype or default_dtype(), (dtypes.float32, dtypes.float64), "dtype")
    return _window(curve, length, sym, dtype, device)


def _require_positive(value: float, name: str) -> None:
    if value <= 0:
        raise ArgumentError(f"{name} must be positive, not {value}")


def _cosines(*weights: float) -> Curve:
    def curve(xp: Backend, offsets: Array, radius: float) -> Array:
        if not radius:
            return xp.ones_like(offsets)
        return sum(weight * xp.cos(offsets * (k * math.pi / radius)) for k, weight in enumerate(weights))

    return curve


def _kaiser(beta: float) -> Curve:
    def curve(xp: Backend, offsets: Array, radius: float) -> Array:
        peak = xp.asarray(abs(float(beta)))
        heights = peak * xp.sqrt(1 - (offsets / (radius or 1)) ** 2)
        # The scaled Bessel function does not overflow.
        return xp.special.i0e(heights) / xp.special.i0e(peak) * xp.exp(heights - peak)

    return curve


def _triangle(xp: Backend, offsets: Array, radius: float) -> Array:
    return 1 - xp.abs(offsets) / (radius or 1)


_HANN = _cosines(0.5, 0.5)
_BLACKMAN = _cosines(0.42, 0.5, 0.08)
_NUTTALL = _cosines(0.3635819, 0.4891775, 0.1365995, 0.0106411)


@primitive(FUNCTION | CREATES)
def bartlett_window(
    window_length: int, periodic: bool = True, *, dtype: DType | None = None, device: Device | None = None
) -> Plan:
    """A triangular window."""
    return _window(_triangle, window_length, not periodic, dtype, device)


@primitive(FUNCTION | CREATES)
def blackman_window(
    window_length: int, periodic: bool = True, *, dtype: DType | None = None, device: Device | None = None
) -> Plan:
    """The Blackman window."""
    return _window(_BLACKMAN, window_length, not periodic, dtype, device)


@primitive(FUNCTION | CREATES)
def hann_window(
    window_length: int, periodic: bool = True, *, dtype: DType | None = None, device: Device | None = None
) -> Plan:
    """The Hann window."""
    return _window(_HANN, window_length, not periodic, dtype, device)


@primitive(FUNCTION | CREATES)
def hamming_window(
    window_length: int,
    periodic: bool = True,
    alpha: float = 0.54,
    beta: float = 0.46,
    *,
    dtype: DType | None = None,
    device: Device | None = None,
) -> Plan:
    """The Hamming window, `alpha` less `beta` times a cosine."""
    return _window(_cosines(alpha, beta), window_length, not periodic, dtype, device)


@primitive(FUNCTION | CREATES)
def kaiser_window(
    window_length: int,
    periodic: bool = True,
    beta: float = 12.0,
    *,
    dtype: DType | None = None,
    device: Device | None = None,
) -> Plan:
    """The Kaiser window, which narrows as `beta` grows."""
    return _window(_kaiser(beta), window_length, not periodic, dtype, device)


@primitive(FUNCTION | CREATES, "signal.windows.bartlett")
def bartlett(M: int, *, sym: bool = True, dtype: DType | None = None, device: Device | None = None) -> Plan:
    """`bartlett_window`, symmetric by default."""
    return _signal_window(_triangle, M, sym, dtype, device)


@primitive(FUNCTION | CREATES, "signal.windows.blackman")
def blackman(M: int, *, sym: bool = True, dtype: DType | None = None, device: Device | None = None) -> Plan:
    """`blackman_window`, symmetric by default."""
    return _signal_window(_BLACKMAN, M, sym, dtype, device)


@primitive(FUNCTION | CREATES, "signal.windows.hann")
def hann(M: int, *, sym: bool = True, dtype: DType | None = None, device: Device | None = None) -> Plan:
    """`hann_window`, symmetric by default."""
    return _signal_window(_HANN, M, sym, dtype, device)


@primitive(FUNCTION | CREATES, "signal.windows.hamming")
def hamming(M: int, *, sym: bool = True, dtype: DType | None = None, device: Device | None = None) -> Plan:
    """`hamming_window`, symmetric by default."""
    return _signal_window(_cosines(0.54, 0.46), M, sym, dtype, device)


@primitive(FUNCTION | CREATES, "signal.windows.nuttall")
def nuttall(M: int, *, sym: bool = True, dtype: DType | None = None, device: Device | None = None) -> Plan:
    """Nuttall's window of four cosine terms."""
    return _signal_window(_NUTTALL, M, sym, dtype, device)


@primitive(FUNCTION | CREATES, "signal.windows.general_hamming")
def general_hamming(
    M: int, *, alpha: float = 0.54, sym: bool = True, dtype: DType | None = None, device: Device | None = None
) -> Plan:
    """`alpha` less `1 - alpha` times a cosine."""
    return _signal_window(_cosines(alpha, 1 - alpha), M, sym, dtype, device)


@primitive(FUNCTION | CREATES, "signal.windows.general_cosine")
def general_cosine(
    M: int, *, a: Sequence[float], sym: bool = True, dtype: DType | None = None, device: Device | None = None
) -> Plan:
    """A sum of harmonics with the weights `a`."""
    if not a:
        raise ArgumentError("a is empty")
    return _signal_window(_cosines(*a), M, sym, dtype, device)


@primitive(FUNCTION | CREATES, "signal.windows.kaiser")
def kaiser(
    M: int, *, beta: float = 12.0, sym: bool = True, dtype: DType | None = None, device: Device | None = None
) -> Plan:
    """`kaiser_window`, symmetric by default."""
    if beta < 0:
        raise ArgumentError(f"beta is negative: {beta}")
    return _signal_window(_kaiser(beta), M, sym, dtype, device)


@primitive(FUNCTION | CREATES, "signal.windows.cosine")
def cosine(M: int, *, sym: bool = True, dtype: DType | None = None, device: Device | None = None) -> Plan:
    """Half a period of a sine."""

    def curve(xp: Backend, offsets: Array, radius: float) -> Array:
        return xp.cos(offsets * (math.pi / (2 * radius + 1)))

    return _signal_window(curve, M, sym, dtype, device)


@primitive(FUNCTION | CREATES, "signal.windows.gaussian")
def gaussian(
    M: int, *, std: float = 1.0, sym: bool = True, dtype: DType | None = None, device: Device | None = None
) -> Plan:
    """A bell curve whose standard deviation is `std` samples."""
    _require_positive(std, "std")
    return _signal_window(lambda xp, offsets, _: xp.exp((offsets / std) ** 2 / -2), M, sym, dtype, device)


@primitive(FUNCTION | CREATES, "signal.windows.exponential")
def exponential(
    M: int,
    *,
    center: float | None = None,
    tau: float = 1.0,
    sym: bool = True,
    dtype: DType | None = None,
    device: Device | None = None,
) -> Plan:
    """A window that falls by a factor of e every `tau` samples from its center."""
    _require_positive(tau, "tau")
    if sym and center is not None:
        raise ArgumentError("a symmetric window cannot have a center")

    def curve(xp: Backend, offsets: Array, radius: float) -> Array:
        return xp.exp(xp.abs(offsets if center is None else offsets + radius - center) / -tau)

    return _signal_window(curve, M, sym, dtype, device)
