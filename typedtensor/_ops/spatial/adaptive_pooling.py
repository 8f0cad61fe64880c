"""Pooling to a given output size, with windows placed evenly or at random."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..._backends.backend import Array, Backend
from ..._core.dispatch.declare import FUNCTION, OUT, composite, primitive
from ..._core.dispatch.plan import Plan
from ..._core.tensor.base import Tensor
from ..._rules import dtypes
from ..._rules.dtypes import widened
from ..._rules.errors import ArgumentError, ShapeError
from ..._rules.promotion import FLOATING, same_dtype
from ..._rules.shapes import Shape, at_most, is_literal, numel, require_rank, show
from .planes import argmax_among, take_from_planes
from .pooling import positions_of_maxima
from .resampling import HostArray, Resampling, Taps, resample
from .sliding import RANKS, per_axis, scaled_size, slide, spatial_size


def _even_windows(inputs: int, outputs: int, run: range | None = None) -> tuple[HostArray, HostArray]:
    """A row of positions for each window, as long as the longest window, and where each really ends."""
    numbers = (np.arange(outputs) if run is None else np.arange(run.start, run.stop))[:, None]
    starts, ends = numbers * inputs // outputs, -(-(numbers + 1) * inputs // outputs)
    return starts + np.arange((ends - starts).max(initial=1)), ends


class _Means(Resampling):
    def taps(self, run: range) -> Taps:
        positions, ends = _even_windows(self.inputs, self.outputs, run)
        inside = positions < ends
        return Taps(np.where(inside, positions, -1), inside / inside.sum(1, keepdims=True))


def _output_size(input: Tensor, rank: int, output_size: int | Sequence[int | None]) -> Shape:
    FLOATING.require(input.dtype)
    size = spatial_size(input, rank, needs_channels=False)
    if not isinstance(output_size, int):
        if len(output_size) != rank:
            raise ShapeError(f"output_size must have {rank} sizes, not {len(output_size)}")
        return per_axis([n if m is None else m for n, m in zip(size, output_size)], rank, "output_size", 0)
    return per_axis(output_size, rank, "output_size", 0)


def adaptive_average(input: Tensor, size: Shape) -> Tensor:
    first = input.ndim - len(size)
    if all(is_literal(n, 1) for n in size):
        return input.mean(tuple(range(first, input.ndim)), keepdim=True)
    result = input.to(widened(input.dtype))
    for axis, outputs in enumerate(size, first):
        result = resample(result, axis, _Means(input.shape[axis], outputs))
    return result.to(input.dtype)


@primitive()
def _adaptive_argmax(input: Tensor, size: Sequence[int]) -> Plan:
    def kernel(xp: Backend, array: Array) -> Array:
        before = array.shape[-len(size) :]
        if array.size and all(m and not n % m for n, m in zip(before, size)):
            window = tuple(n // m for n, m in zip(before, size))
            sliding = slide(before, window, window, (0,) * len(size), (1,) * len(size))
            return positions_of_maxima(xp, array, sliding)
        windows = map(_even_windows, before, size)
        axes = [xp.from_host(np.minimum(positions, ends - 1)[None]) for positions, ends in windows]
        return argmax_among(xp, array, axes)

    return Plan((*input.shape[: -len(size)], *size), dtypes.int64, kernel)


@primitive()
def _fractional_argmax(
    input: Tensor, samples: Tensor, kernel_size: Sequence[int], size: Sequence[int]
) -> Plan:
    rank = len(size)
    shape = (*input.shape[:-rank], *size)

    def kernel(xp: Backend, array: Array, draws: Array) -> Array:
        if not array.size:
            return xp.zeros(shape, np.int64)
        draws = draws[: numel(array.shape[: -rank - 1])].reshape(-1, rank)
        # In two dimensions, the draw for the width comes first.
        draws = draws[:, ::-1] if rank == 2 else draws
        axes = []
        for axis, (inputs, outputs, k) in enumerate(zip(array.shape[-rank:], size, kernel_size)):
            draw, step = draws[:, axis, None], (inputs - k) / max(outputs - 1, 1)
            starts = xp.trunc((xp.arange(outputs, dtype=draws.dtype) + draw) * step) - xp.trunc(draw * step)
            starts[:, -1:] = inputs - k
            if not ((starts >= 0) & (starts <= inputs - k)).all():
                raise ArgumentError("_random_samples puts a window outside the input")
            axes.append(starts.astype(np.int64)[..., None] + xp.arange(k))
        return argmax_among(xp, array, axes)

    return Plan(shape, dtypes.int64, kernel)


def _declare_adaptive(rank: int) -> None:
    average, maximum = f"adaptive_avg_pool{rank}d", f"adaptive_max_pool{rank}d"

    @composite(FUNCTION | OUT, f"nn.functional.{average}" + f" {average}" * (rank == 1))
    def adaptive_avg_pool(input: Tensor, output_size: int | Sequence[int | None]) -> Tensor:
        """The means of evenly placed windows that give `output_size`, in which None keeps a size.

        [batch?, channels, *spatial] gives [batch?, channels, *output_size], so 1 is a global mean. In two
        dimensions:

        >>> F.adaptive_avg_pool2d(tt.randn(8, 16, 7, 5), 1).shape
        typedtensor.Size([8, 16, 1, 1])
        """
        return adaptive_average(input, _output_size(input, rank, output_size))

    @composite(FUNCTION, f"nn.functional.{maximum}_with_indices" + f" {maximum}" * (rank == 1))
    def with_indices(
        input: Tensor, output_size: int | Sequence[int | None], return_indices: bool = True
    ) -> tuple[Tensor, Tensor]:
        """The maxima of evenly placed windows and, whatever `return_indices` is, their flat positions."""
        indices = _adaptive_argmax(input, _output_size(input, rank, output_size))
        return take_from_planes(input, indices, rank), indices

    @composite(FUNCTION | OUT, f"nn.functional.{maximum}")
    def adaptive_max_pool(
        input: Tensor, output_size: int | Sequence[int | None], return_indices: bool = False
    ) -> Tensor | tuple[Tensor, Tensor]:
        """The maxima of evenly placed windows that give `output_size`, and if asked their flat positions."""
        both = with_indices(input, output_size)
        return both if return_indices else both[0]


def _fractional_size(
    size: Shape, output_size: int | Sequence[int] | None, output_ratio: float | Sequence[float] | None
) -> Shape:
    if output_size is not None:
        return per_axis(output_size, len(size), "output_size", 0)
    if output_ratio is None:
        raise ArgumentError("give output_size or output_ratio")
    ratios = tuple(output_ratio) if isinstance(output_ratio, Sequence) else (output_ratio,) * len(size)
    if len(ratios) != len(size) or not all(0 <= ratio <= 1 for ratio in ratios):
        raise ArgumentError(f"output_ratio must be 1 or {len(size)} numbers from 0 to 1, not {show(ratios)}")
    return tuple(map(scaled_size, size, ratios))


def _require_samples(samples: Tensor, input: Tensor, shape: Shape) -> None:
    same_dtype(input, samples)
    require_rank(samples.shape, 3, what="_random_samples")
    if not at_most(shape[0], samples.shape[0]) or tuple(samples.shape[1:]) != shape[1:]:
        raise ShapeError(f"_random_samples has the shape {show(samples.shape)}, not {show(shape)}")


def _declare_fractional(rank: int) -> None:
    name = f"nn.functional.fractional_max_pool{rank}d"

    @composite(FUNCTION, f"{name}_with_indices")
    def with_indices(
        input: Tensor,
        kernel_size: int | Sequence[int],
        output_size: int | Sequence[int] | None = None,
        output_ratio: float | Sequence[float] | None = None,
        return_indices: bool = True,
        _random_samples: Tensor | None = None,
    ) -> tuple[Tensor, Tensor]:
        """The maxima of randomly placed windows and, whatever `return_indices` is, their flat positions."""
        FLOATING.require(input.dtype)
        before, kernel = spatial_size(input, rank), per_axis(kernel_size, rank, "kernel_size")
        size = _fractional_size(before, output_size, output_ratio)
        if not all(at_most(m + k - 1, n) and at_most(k, n) for n, m, k in zip(before, size, kernel)):
            raise ShapeError(f"{show(size)} windows of {show(kernel)} do not fit in {show(before)}")
        draws = (numel(input.shape[: -rank - 1]), input.shape[-rank - 1], rank)
        samples = input.new_empty(draws).uniform_() if _random_samples is None else _random_samples
        _require_samples(samples, input, draws)
        indices = _fractional_argmax(input, samples, kernel, size)
        return take_from_planes(input, indices, rank), indices

    @composite(FUNCTION | OUT, name)
    def fractional_max_pool(
        input: Tensor,
        kernel_size: int | Sequence[int],
        output_size: int | Sequence[int] | None = None,
        output_ratio: float | Sequence[float] | None = None,
        return_indices: bool = False,
        _random_samples: Tensor | None = None,
    ) -> Tensor | tuple[Tensor, Tensor]:
        """The maxima of windows placed at random steps, and if asked their flat positions."""
        both = with_indices(input, kernel_size, output_size, output_ratio, True, _random_samples)
        return both if return_indices else both[0]


for _rank in RANKS:
    _declare_adaptive(_rank)
for _rank in RANKS[1:]:
    _declare_fractional(_rank)
