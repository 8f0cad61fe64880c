"""Counts of values in bins."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from ..._backends.backend import Array, Backend
from ..._backends.tiles import block_size, part, tiles, wide
from ..._core.dispatch.declare import BOTH, FUNCTION, OUT, composite, primitive
from ..._core.dispatch.plan import Plan, refused_gradient
from ..._core.dispatch.step import MAX_BYTES
from ..._core.tensor.base import Tensor
from ..._rules import dtypes
from ..._rules.errors import ArgumentError, ArgumentTypeError, OutOfMemoryError, ShapeError
from ..._rules.promotion import FLOATING, INTEGER, REAL, same_dtype
from ..._rules.shapes import at_most, is_literal, match, match_shapes, numel, require_min_rank, require_rank
from ..._rules.unknown import unknown_size
from ..views.reshaping import reshape_to


class Histogram(NamedTuple):
    """The content of each bin, and the edges of the bins."""

    hist: Tensor
    bin_edges: Tensor


class GridHistogram(NamedTuple):
    """The content of each cell, and the edges of the cells along each axis."""

    hist: Tensor
    bin_edges: tuple[Tensor, ...]


def _tally(xp: Backend, bins: Array, weights: Array | None, length: int) -> Array:
    # CuPy's bincount refuses an empty array.
    return xp.bincount(bins, weights, length or 1) if bins.size else xp.zeros(length)


def _extremes(array: Array) -> tuple[float, float]:
    return float(array.min()), float(array.max())


def _require_bins(bins: int) -> int:
    if not at_most(1, bins):
        raise ShapeError(f"there must be at least one bin, not {bins}")
    return bins


def _finite_range(low: float, high: float, margin: float) -> tuple[float, float]:
    """A range that has a width, which `margin` gives to a single point."""
    if not (math.isfinite(low) and math.isfinite(high) and low <= high):
        raise ArgumentError(f"the range from {low} to {high} must be finite and must not decrease")
    return (low, high) if low < high else (low - margin, high + margin)


@primitive(BOTH)
def bincount(input: Tensor, weights: Tensor | None = None, minlength: int = 0) -> Plan:
    """How often each integer from 0 up occurs, or the sum of its weights.

    `input` is a vector with no negative element. The result has `input.max() + 1` elements, or `minlength` if
    that is more.

    >>> tt.tensor([0, 2, 2]).bincount(minlength=4)
    LongTensor1D[4]([1, 0, 2, 0])
    """
    INTEGER.require(input.dtype)
    require_rank(input.shape, 1)
    if not at_most(0, minlength):
        raise ArgumentError(f"minlength is negative: {minlength}")
    dtype = dtypes.int64
    if weights is not None:
        match_shapes(weights.shape, input.shape, "weights")
        if not is_literal(input.shape[0], 0):
            dtype = (
                dtypes.float32 if REAL.require(weights.dtype, "weights") is dtypes.float32 else dtypes.float64
            )

    def kernel(xp: Backend, values: Array, amounts: Array | None) -> Array:
        if values.size and values.min() < 0:
            raise ArgumentError("input has a negative element")
        length = max(int(values.max()) + 1 if values.size else 0, minlength)
        if length > MAX_BYTES:
            raise OutOfMemoryError(f"{length} bins are too many for any memory")
        return _tally(xp, values.astype(xp.int64, copy=False), amounts, length)

    return Plan((unknown_size(),), dtype, kernel, refused_gradient("bincount"))


@primitive(BOTH | OUT)
def histc(input: Tensor, bins: int = 100, min: float = 0, max: float = 0) -> Plan:
    """Counts in equal bins from `min` to `max` or, if those are equal, over the range of the data."""

    def kernel(xp: Backend, array: Array) -> Array:
        limits = _extremes(array) if min == max and array.size else (min, max)
        low, high = _finite_range(*limits, margin=1)
        counts = xp.zeros(bins, xp.int64)
        for key in tiles(array.shape, block_size(xp) + bins, like=array):
            values = wide(xp, array[(*key, ...)])
            inside = values[(values >= low) & (values <= high)]
            # Single precision decides the bin of a value on an edge as PyTorch does, unless it overflows.
            if (high - low) * bins >= float(xp.finfo(inside.dtype).max):
                inside = inside.astype(xp.float64)
            width = inside.dtype.type(high) - inside.dtype.type(low)
            places = ((inside - low) * bins / width).astype(xp.int64)
            counts = counts + _tally(xp, places.clip(0, bins - 1), None, bins)
        return counts

    return Plan((_require_bins(bins),), FLOATING.require(input.dtype), kernel, widen=False)


@primitive()
def _even_edges(values: Tensor, bins: int, limits: Sequence[float] | None) -> Plan:
    def kernel(xp: Backend, array: Array) -> Array:
        low, high = limits or (_extremes(array) if array.size else (0, 1))
        return xp.linspace(*_finite_range(low, high, margin=0.5), bins + 1)

    return Plan((_require_bins(bins) + 1,), values.dtype, kernel, refused_gradient("histogram"), widen=False)


@primitive()
def _fill_grid(points: Tensor, edges: Sequence[Tensor], weight: Tensor | None, density: bool) -> Plan:
    FLOATING.require(same_dtype(points, *edges, weight))
    for each in edges:
        require_rank(each.shape, 1, what="the edges")
    shape = tuple(_require_bins(each.shape[0] - 1) for each in edges)
    if weight is not None:
        match_shapes(weight.shape, points.shape[:-1], "weight")

    def tally(xp: Backend, array: Array, borders: list[Array], weights: Array | None) -> Array:
        cells, inside = xp.zeros(array.shape[:-1], xp.int64), xp.ones(array.shape[:-1], bool)
        for values, border, bins in zip(xp.moveaxis(array, -1, 0), borders, shape):
            inside &= (values >= border[0]) & (values <= border[-1])
            cells = cells * bins + xp.minimum(xp.searchsorted(border, values, "right"), bins) - 1
        return _tally(xp, cells[inside], None if weights is None else wide(xp, weights[inside]), numel(shape))

    def kernel(xp: Backend, array: Array, borders: list[Array], weights: Array | None) -> Array:
        borders = [wide(xp, each) for each in borders]
        keys = tiles(array.shape[:-1], block_size(xp) + numel(shape))
        counts: Array = sum(tally(xp, wide(xp, array[key]), borders, part(weights, key)) for key in keys)
        result = counts.reshape(shape) / counts.sum() if density else counts.reshape(shape)
        if density:
            for widths in xp.ix_(*map(xp.diff, borders)):
                result /= widths
        return result

    return Plan(shape, points.dtype, kernel, refused_gradient("histogram"), widen=False)


def _grid(
    points: Tensor,
    bins: Sequence[Tensor | int],
    limits: Sequence[float] | None,
    weight: Tensor | None,
    density: bool,
) -> GridHistogram:
    if not bins:
        raise ShapeError("the points have no coordinates")
    match(len(bins), points.shape[-1], "as the number of coordinates")
    if limits is not None:
        if isinstance(bins[0], Tensor):
            raise ArgumentTypeError("give either the edges of the bins or a range, not both")
        match(len(limits), 2 * len(bins), "as the length of range")
    edges = tuple(
        each.detach().clone()
        if isinstance(each, Tensor)
        else _even_edges(points.select(-1, axis), each, limits and limits[2 * axis : 2 * axis + 2])
        for axis, each in enumerate(bins)
    )
    return GridHistogram(_fill_grid(points, edges, weight, density), edges)


@composite(BOTH | OUT)
def histogram(
    input: Tensor,
    bins: Tensor | int = 100,
    *,
    range: Sequence[float] | None = None,
    weight: Tensor | None = None,
    density: bool = False,
) -> Histogram:
    """Counts in a number of equal bins, or between given edges. The last bin includes its upper edge."""
    FLOATING.require(input.dtype)
    points = reshape_to(input, (numel(input.shape), 1))
    counts, (edges,) = _grid(points, [bins], range, None if weight is None else weight.flatten(), density)
    return Histogram(counts, edges)


@composite(FUNCTION)
def histogramdd(
    input: Tensor,
    bins: Sequence[Tensor] | Sequence[int] | int,
    range: Sequence[float] | None = None,
    weight: Tensor | None = None,
    density: bool = False,
) -> GridHistogram:
    """`histogram` of points whose coordinates lie along the last axis."""
    FLOATING.require(input.dtype)
    require_min_rank(input.shape, 2)
    return _grid(input, [bins] * input.shape[-1] if isinstance(bins, int) else bins, range, weight, density)
