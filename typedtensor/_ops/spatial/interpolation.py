"""Resizing, one spatial axis at a time."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np

from ..._core.dispatch.declare import FUNCTION, OUT, composite
from ..._core.tensor.base import Tensor
from ..._rules import dtypes
from ..._rules.dtypes import DType, widened
from ..._rules.errors import ArgumentError, ShapeError
from ..._rules.promotion import FLOATING
from ..._rules.shapes import Shape, at_most, require_rank, show
from .adaptive_pooling import adaptive_average
from .resampling import HostArray, Resampling, Taps, resample
from .sliding import scaled_size, spatial_size

Mode: TypeAlias = Literal[
    "nearest", "nearest-exact", "area", "linear", "bilinear", "trilinear", "bicubic", "lanczos"
]
# The cubic weights serve both host arrays and tensors.
Values: TypeAlias = Any

# The number of spatial axes that each smooth mode takes.
_SMOOTH = {"linear": 1, "bilinear": 2, "bicubic": 2, "lanczos": 2, "trilinear": 3}


def _near_cubic(distance: Values, slope: float) -> Values:
    return ((slope + 2) * distance - (slope + 3)) * distance * distance + 1


def _far_cubic(distance: Values, slope: float) -> Values:
    return slope * (distance - 1) * (distance - 2) * (distance - 2)


def cubic_weights(fraction: Values) -> list[Values]:
    """Keys' weights for the four samples around a point that is `fraction` past the second."""
    return [
        _far_cubic(fraction + 1, -0.75),
        _near_cubic(fraction, -0.75),
        _near_cubic(1 - fraction, -0.75),
        _far_cubic(2 - fraction, -0.75),
    ]


def _smooth_cubic(distance: HostArray) -> HostArray:
    near: HostArray = _near_cubic(distance, -0.5)
    far: HostArray = _far_cubic(distance, -0.5)
    return np.where(distance < 1, near, far)


# The radius of each antialiasing filter, and its value at a distance within that.
_FILTERS: dict[str, tuple[int, Callable[[HostArray], HostArray]]] = {
    "bilinear": (1, lambda x: 1 - x),
    "bicubic": (2, _smooth_cubic),
    "lanczos": (3, lambda x: np.sinc(x) * np.sinc(x / 3)),
}


@dataclass(frozen=True)
class _Interpolation(Resampling):
    mode: Mode
    factor: float | None
    align_corners: bool
    antialias: bool
    dtype: DType

    @property
    def only_copies(self) -> bool:
        return self.mode not in _SMOOTH

    def taps(self, run: range) -> Taps:
        # Coordinates round as PyTorch's do, since that decides which neighbour is nearest.
        is_smooth_byte = self.dtype is dtypes.uint8 and self.mode in _SMOOTH
        real: Any = np.float64 if self.dtype is dtypes.float64 or is_smooth_byte else np.float32
        if self.align_corners:
            step = real(self.inputs - 1) / real(max(self.outputs - 1, 1)) * (self.outputs > 1)
        else:
            step = real(1 / self.factor) if self.factor else real(self.inputs) / real(self.outputs)
        numbers = np.arange(run.start, run.stop).astype(real)
        corners, centers = numbers * step, (numbers + 0.5) * step
        if self.only_copies:
            sources = (corners if self.mode == "nearest" else centers).astype(np.int64)
            return Taps(np.minimum(sources, self.inputs - 1)[:, None], None)
        if self.antialias:
            taps = self._filtered(centers, max(step, real(1)))
        else:
            taps = self._neighbours(corners if self.align_corners else centers - 0.5)
        return _in_fixed_point(taps) if is_smooth_byte else taps

    def _neighbours(self, sources: HostArray) -> Taps:
        is_cubic = self.mode == "bicubic"
        sources = sources if is_cubic else sources.clip(0)
        left = np.minimum(np.floor(sources), self.inputs - 1)
        fraction = (sources - left).clip(0, 1)
        weights = cubic_weights(fraction) if is_cubic else [1 - fraction, fraction]
        positions = left.astype(np.int64)[:, None] + np.arange(len(weights)) - is_cubic
        return Taps(positions.clip(0, self.inputs - 1), np.stack(weights, 1))

    def _filtered(self, centers: HostArray, stretch: np.floating) -> Taps:
        radius, shape = _FILTERS[self.mode]
        starts = (centers - radius * stretch + 0.5).astype(np.int64).clip(0)[:, None]
        ends = (centers + radius * stretch + 0.5).astype(np.int64).clip(0, self.inputs)[:, None]
        positions = starts + np.arange((ends - starts).max(initial=1))
        distances = np.abs(positions - centers[:, None] + 0.5) / stretch
        weights = np.where((positions < ends) & (distances < radius), shape(distances), 0)
        totals = weights.sum(1, keepdims=True)
        return Taps(np.where(positions < ends, positions, -1), weights / np.where(totals, totals, 1))


def _in_fixed_point(taps: Taps) -> Taps:
    """Images of bytes are resized with weights of 16 bits, as is usual, and one for each distinct pixel."""
    positions, weights = taps
    assert weights is not None
    for column in range(positions.shape[1] - 1, 0, -1):
        repeats = positions[:, column] == positions[:, column - 1]
        weights[repeats, column - 1] += weights[repeats, column]
        weights[repeats, column] = 0
    bits = next((bits for bits in range(22) if weights.max() * 2 ** (bits + 1) + 0.5 >= 1 << 15), 22)
    return Taps(positions, np.trunc(weights * 2**bits + np.copysign(0.5, weights)) / 2**bits)


def _target(
    before: Shape, size: int | Sequence[int] | None, scale_factor: float | Sequence[float] | None
) -> tuple[Shape, Sequence[float | None]]:
    """The size of the output, and the factor that was given for each axis."""
    rank = len(before)
    for name, given in (("size", size), ("scale_factor", scale_factor)):
        if isinstance(given, Sequence) and len(given) != rank:
            raise ShapeError(f"input has {rank} spatial axes, but {name} is {show(given)}")
    if size is not None and scale_factor is None:
        return tuple(size) if isinstance(size, Sequence) else (size,) * rank, (None,) * rank
    if size is not None or scale_factor is None:
        raise ArgumentError("give either size or scale_factor")
    factors = scale_factor if isinstance(scale_factor, Sequence) else (scale_factor,) * rank
    if not all(0 < factor < math.inf for factor in factors):
        raise ArgumentError(f"scale_factor must be positive and finite, not {show(factors)}")
    return tuple(map(scaled_size, before, factors)), factors


def _check_mode(input: Tensor, mode: Mode, align_corners: bool | None, antialias: bool) -> None:
    if mode in _SMOOTH:
        require_rank(input.shape, _SMOOTH[mode] + 2, what=f"input for mode {mode!r}")
    elif align_corners is not None:
        raise ArgumentError(f"align_corners has no meaning for mode {mode!r}")
    if antialias and mode not in _FILTERS:
        raise ArgumentError(f"antialias needs mode {' or '.join(map(repr, _FILTERS))}, not {mode!r}")
    if mode == "lanczos" and (align_corners or not antialias):
        raise ArgumentError("mode 'lanczos' needs antialias=True, and does not take align_corners=True")
    if input.dtype is not dtypes.uint8 or mode in ("area", "linear", "trilinear"):
        FLOATING.require(input.dtype)


@composite(FUNCTION | OUT, "nn.functional.interpolate", autocast="float32 on a GPU")
def interpolate(
    input: Tensor,
    size: int | Sequence[int] | None = None,
    scale_factor: float | Sequence[float] | None = None,
    mode: Mode = "nearest",
    align_corners: bool | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: bool = False,
) -> Tensor:
    """Resizes the spatial axes of [batch, channels, *spatial] to `size`, or by `scale_factor`.

    `mode` is "nearest", "nearest-exact" or "area"; or "linear", "bilinear", "bicubic" or "trilinear", to
    match the number of spatial axes. With `align_corners`, the centres of the corner pixels stay in place,
    and otherwise their outer edges. `antialias` smooths when shrinking.

    >>> F.interpolate(tt.randn(2, 3, 8, 8), size=(16, 12), mode="bilinear").shape
    typedtensor.Size([2, 3, 16, 12])
    >>> F.interpolate(tt.tensor([[[1.0, 2.0]]]), scale_factor=2)
    FloatTensor3D[1, 1, 4]([[[1., 1., 2., 2.]]])
    """
    require_rank(input.shape, 3, 4, 5)
    _check_mode(input, mode, align_corners, antialias)
    before = spatial_size(input, input.ndim - 2, needs_channels=mode != "area")
    after, factors = _target(before, size, scale_factor)
    if recompute_scale_factor and size is not None:
        raise ArgumentError("recompute_scale_factor has no meaning beside size")
    if not all(at_most(int(mode != "area"), n) for n in after):
        raise ShapeError(f"the output size {show(after)} must be positive")
    if mode == "area":
        return adaptive_average(input, after)
    rounds = mode in _SMOOTH and input.dtype is dtypes.uint8
    result = input.to(dtypes.float64 if rounds else widened(input.dtype)) if mode in _SMOOTH else input
    for axis in reversed(range(len(before))):
        inputs, outputs = before[axis], after[axis]
        keeps = mode in _SMOOTH and (mode != "bicubic" or antialias or rounds)
        if keeps and type(inputs) is type(outputs) is int and inputs == outputs:
            continue
        factor = None if recompute_scale_factor else factors[axis]
        how = _Interpolation(inputs, outputs, mode, factor, bool(align_corners), antialias, input.dtype)
        result = resample(result, axis + 2, how)
        if rounds:
            result = (result + 0.5).floor().clamp(0, 255)
    return input.clone() if result is input else result.to(input.dtype)


@composite(FUNCTION, "nn.functional.upsample")
def upsample(
    input: Tensor,
    size: int | Sequence[int] | None = None,
    scale_factor: float | Sequence[float] | None = None,
    mode: Mode = "nearest",
    align_corners: bool | None = None,
) -> Tensor:
    """An older name for `interpolate`."""
    return interpolate(input, size, scale_factor, mode, align_corners)


@composite(FUNCTION, "nn.functional.upsample_nearest")
def upsample_nearest(
    input: Tensor,
    size: int | Sequence[int] | None = None,
    scale_factor: float | Sequence[float] | None = None,
) -> Tensor:
    """`interpolate` in mode "nearest"."""
    return interpolate(input, size, scale_factor)


@composite(FUNCTION, "nn.functional.upsample_bilinear")
def upsample_bilinear(
    input: Tensor,
    size: int | Sequence[int] | None = None,
    scale_factor: float | Sequence[float] | None = None,
) -> Tensor:
    """`interpolate` in mode "bilinear", with aligned corners."""
    return interpolate(input, size, scale_factor, "bilinear", align_corners=True)
