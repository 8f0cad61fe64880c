"""The geometry of a window that slides over the last axes of a tensor."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

from ..._backends.backend import Array, Backend
from ..._backends.formulas.fusing import evaluate
from ..._core.dispatch.step import MAX_BYTES
from ..._core.tensor.base import Tensor
from ..._rules.errors import ArgumentError, OutOfMemoryError, ShapeError
from ..._rules.shapes import Shape, at_most, is_literal, numel, require_rank, show
from ..._rules.symbolic import is_symbolic

# One number for every spatial axis, or one for each.
PerAxis: TypeAlias = int | Sequence[int]

RANKS = (1, 2, 3)
# Fewer would fill too little of a vector, and are not worth having innermost.
MANY_CHANNELS = 8


def per_axis(value: PerAxis, rank: int, name: str, least: int = 1) -> Shape:
    values = (value,) if isinstance(value, int) else tuple(value)
    if len(values) not in (1, rank):
        raise ArgumentError(f"{name} must be one number, or one for each of {rank} axes, not {show(values)}")
    if not all(at_most(least, each) for each in values):
        raise ArgumentError(f"{name} must be at least {least}, not {show(values)}")
    return values * (rank // len(values))


def spatial_size(input: Tensor, rank: int, *, needs_channels: bool = True) -> Shape:
    """The spatial sizes of an input with channels and perhaps a batch. Only the batch may be empty."""
    require_rank(input.shape, rank + 1, rank + 2)
    for axis in range(input.ndim - rank - needs_channels, input.ndim):
        if is_literal(input.shape[axis], 0):
            raise ShapeError(f"input is empty at axis {axis}")
    return tuple(input.shape[-rank:])


def scaled_size(size: int, factor: float) -> int:
    """`size * factor`, rounded down. A symbol stays exact where floating point is."""
    if is_symbolic(size) and type(factor) in (int, float):
        from fractions import Fraction

        ratio = Fraction(factor).limit_denominator(64)
        if ratio == factor or (ratio.numerator == 1 and float(ratio) == factor):
            return size * ratio.numerator // ratio.denominator
    return math.floor(size * factor)


def reach(kernel: int, dilation: int) -> int:
    """The distance that a window covers."""
    return dilation * (kernel - 1) + 1


def _constant(xp: Backend, value: float) -> float:
    return value


def has_channels_last(array: Array) -> bool:
    """For [batch, channels, *spatial]. An array that is also contiguous does not count."""
    return bool(
        array.ndim > 3
        and array.strides[1] == array.itemsize
        and array.shape[1] > 1
        and not array.flags.c_contiguous
    )


def allocated(xp: Backend, shape: Shape, dtype: Any, channels_last: bool) -> Array:
    if not channels_last:
        return xp.empty(shape, dtype)
    return xp.empty_like(
        xp.empty((2,) * len(shape), dtype).transpose(0, -1, *range(1, len(shape) - 1)), shape=shape
    )


def _framed(
    xp: Backend, array: Array, shape: Shape, interior: Sequence[slice], fill: float, channels_last: bool
) -> Array:
    if not channels_last:
        starts = [each.start or 0 for each in interior] + [0] * (array.ndim - len(interior))
        widths = tuple(
            (start, whole - size - start) for start, whole, size in zip(starts, shape, array.shape)
        )
        if (padded := xp.framed(array, widths, "constant", fill)) is not None:
            return padded
    padded = allocated(xp, shape, array.dtype, channels_last)
    evaluate(xp, _constant, (fill,), (padded,))
    xp.assign(padded[tuple(interior)], array)
    return padded


class _Phase(NamedTuple):
    """The positions along an axis that the same taps of the kernel reach."""

    places: range
    taps: range
    # The window that the first tap reaches the first place from, and how much earlier the next tap's is.
    window: int
    back: int


@dataclass(frozen=True)
class Sliding:
    """`count` windows along each axis, of which the first starts `padding` before the input does.

    The methods take arrays whose spatial axes start at axis 2, and may be followed by others.
    """

    size: Shape
    count: Shape
    kernel: Shape
    stride: Shape
    padding: Shape
    dilation: Shape

    @property
    def rank(self) -> int:
        return len(self.size)

    @cached_property
    def padded_size(self) -> Shape:
        axes = zip(self.size, self.count, self.kernel, self.stride, self.padding, self.dilation)
        return tuple(max(p + size, (n - 1) * s + reach(k, d)) for size, n, k, s, p, d in axes)

    @cached_property
    def interior(self) -> tuple[slice, ...]:
        """Where the input is within the padded array."""
        return (slice(None), slice(None), *(slice(p, p + n) for p, n in zip(self.padding, self.size)))

    def padded_shape(self, shape: Shape) -> Shape:
        padded = (*shape[:2], *self.padded_size, *shape[2 + self.rank :])
        if numel([size or 1 for size in padded]) > MAX_BYTES:
            raise OutOfMemoryError(f"the padded size {show(self.padded_size)} is too large for any memory")
        return padded

    def pad(self, xp: Backend, array: Array, fill: float = 0, channels_last: bool = False) -> Array:
        if self.padded_size == self.size:
            return array
        return _framed(xp, array, self.padded_shape(array.shape), self.interior, fill, channels_last)

    def windows(self, xp: Backend, padded: Array) -> Array:
        """A view in which the axes of the kernel, then those of the windows, replace the spatial ones."""
        end = 2 + self.rank
        steps = padded.strides[2:end]
        return xp.lib.stride_tricks.as_strided(
            padded,
            (*padded.shape[:2], *self.kernel, *self.count, *padded.shape[end:]),
            (
                *padded.strides[:2],
                *(step * d for step, d in zip(steps, self.dilation)),
                *(step * s for step, s in zip(steps, self.stride)),
                *padded.strides[end:],
            ),
        )

    @cached_property
    def _phases(self) -> list[list[_Phase]]:
        def phase(start: int, size: int, k: int, s: int, p: int, d: int) -> _Phase:
            first = next((tap for tap in range(min(k, s)) if (start + p - tap * d) % s == 0), k)
            common = math.gcd(s, d)
            return _Phase(
                range(start, size, s), range(first, k, s // common), (start + p - first * d) // s, d // common
            )

        axes = zip(self.size, self.kernel, self.stride, self.padding, self.dilation)
        return [
            [phase(start, size, k, s, p, d) for start in range(min(s, size))] for size, k, s, p, d in axes
        ]

    def phases(
        self, xp: Backend, values: Array, channels_last: bool = False
    ) -> Iterator[tuple[list[slice], list[slice], Array | None]]:
        """The adjoint of `windows`, as sums that are gathered. `values` has an element for each window.

        It gives evenly spaced places of the input, the taps that reach them, and a view of
        [..., *taps, *places] with the value that each tap brings, or None if there is no such tap.
        """
        before, shape = [], list(values.shape[:2])
        for count, phases in zip(self.count, self._phases):
            reached = [each for each in phases if each.taps]
            before.append(max([0, *((len(each.taps) - 1) * each.back - each.window for each in reached)]))
            shape.append(before[-1] + max([count, *(each.window + len(each.places) for each in reached)]))
        if tuple(shape) != values.shape:
            interior = [slice(None), slice(None), *(slice(b, b + n) for b, n in zip(before, self.count))]
            values = _framed(xp, values, tuple(shape), interior, 0, channels_last)
        for phases in itertools.product(*self._phases):
            places, taps = ([slice(r.start, r.stop, r.step) for r in own] for own in list(zip(*phases))[:2])
            if not all(each.taps for each in phases):
                yield places, taps, None
                continue
            first = values[(..., *(slice(b + each.window, None) for b, each in zip(before, phases)))]
            sizes = (*shape[:2], *(len(each.taps) for each in phases), *(len(each.places) for each in phases))
            back = (-step * each.back for step, each in zip(values.strides[2:], phases))
            yield (
                places,
                taps,
                xp.lib.stride_tricks.as_strided(
                    first, sizes, (*values.strides[:2], *back, *values.strides[2:])
                ),
            )

    def taps(self) -> Iterator[tuple[slice | int, ...]]:
        """The key into `windows` for each position in the kernel."""
        return itertools.product([slice(None)], [slice(None)], *map(range, self.kernel))

    def add_windows(self, target: Array, values: Array) -> None:
        """`target += values` for a view from `windows`, whose elements overlap."""
        axes = zip(self.count, self.kernel, self.dilation, self.stride)
        if all(n == 1 or reach(k, d) <= s for n, k, d, s in axes):
            target += values
        elif numel(count := target.shape[2 + self.rank :][: self.rank]) < numel(self.kernel):
            for window in itertools.product(*[[slice(None)]] * (2 + self.rank), *map(range, count)):
                part = target[window]
                part += values[window]
        else:
            for tap in self.taps():
                part = target[tap]
                part += values[tap]

    def overlap_add(self, xp: Backend, values: Array) -> Array:
        """The adjoint of padding and taking `windows`. `values` may broadcast along the kernel."""
        padded = xp.zeros(self.padded_shape(values.shape[:2]), values.dtype)
        windows = self.windows(xp, padded)
        self.add_windows(windows, xp.broadcast_to(values, windows.shape))
        return padded[self.interior]


def slide(
    size: Shape, kernel: Shape, stride: Shape, padding: Shape, dilation: Shape, ceil_mode: bool = False
) -> Sliding:
    """The windows that fit in the padded input. In `ceil_mode`, the last may overhang its end."""
    counts = []
    for axis, (n, k, s, p, d) in enumerate(zip(size, kernel, stride, padding, dilation), -len(size)):
        room = n + 2 * p - reach(k, d)
        if ceil_mode:
            # No window may start in the padding that follows the input.
            room = n + p - 1 + min(p + s - reach(k, d), 0)
        if not at_most(0, room):
            raise ShapeError(
                f"input has size {n + 2 * p} at axis {axis}, padding included, "
                f"but the kernel covers {reach(k, d)}"
            )
        counts.append(room // s + 1)
    return Sliding(size, tuple(counts), kernel, stride, padding, dilation)
