"""Summation of arrays that stays accurate along any axis."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from ..._backends.backend import Array, Backend
from ..._backends.tiles import block_size, in_double, needs_tiles, overlaps, reduce_tiles, wide
from ..._rules.dtypes import DType, widened
from ..._rules.shapes import Shape, numel, reduced
from .rules import count_over

# The most terms that are added one after another in single precision.
_MAX_TERMS = 256
# The fewest adjacent terms that are worth a pass of their own.
_MIN_RUN = 16
# The longest dot product left to BLAS, which adds in a few lanes and not pairwise.
_DOT_LENGTH = 2048
# The longest vector of ones that is kept for the next call.
_MAX_KEPT = 1 << 13


@lru_cache(64)
def _kept_ones(xp: Backend, length: int, dtype: np.dtype[Any]) -> Array:
    return xp.ones(length, dtype)


def ones(xp: Backend, length: int, dtype: np.dtype[Any]) -> Array:
    """A vector for BLAS to sum with, several times faster than NumPy does. Nothing may write to it."""
    return (
        _kept_ones(xp, length, dtype)
        if xp.keeps_constants and length <= _MAX_KEPT
        else xp.ones(length, dtype)
    )


def summing(xp: Backend, shape: Shape, dtype: DType, axes: Shape, keepdim: bool) -> Callable[[Array], Array]:
    """`total` for arrays of one shape and dtype. A few floats go to BLAS, which starts sooner."""
    if (
        xp.sums_by_blas
        and dtype.is_floating_point
        and axes
        and 0 < numel(shape) <= min(_MAX_TERMS, block_size(xp))
    ):
        unit = xp.ones(count_over(shape, axes), widened(dtype)._numpy)
        if len(axes) == len(shape) and not keepdim:
            asarray = xp.asarray
            return lambda array: asarray(array.ravel().dot(unit))
        if axes == (1,) and len(shape) == 2:
            column = unit[:, None] if keepdim else unit
            return lambda array: array.dot(column)
        if axes == (0,) and len(shape) == 2:
            row: Callable[[Array], Array] = (unit[None] if keepdim else unit).dot
            return row
    return lambda array: total(xp, array, axes, keepdim)


def total(xp: Backend, array: Array, axes: tuple[int, ...], keepdim: bool = False) -> Array:
    """`array.sum(axes)`.

    NumPy adds pairwise only along adjacent elements. Elsewhere one pass in single precision makes short
    partial sums, and the few that it leaves are added in double precision.
    """
    if xp.is_tracing or array.size <= _MAX_TERMS or array.dtype.char not in "fF":
        return xp.sum_over(array, axes, keepdim)
    shape = array.shape
    if axes == (0,) and _has_wide_rows(xp, array):
        return _sums_of_wide_rows(xp, array).reshape((1,) * keepdim + shape[1:])
    if _is_trailing(array, axes) or count_over(shape, axes) <= _MAX_TERMS:
        return xp.sum_over(array, axes, keepdim)
    # Where two axes have one stride, NumPy may loop over either innermost.
    run = () if overlaps(array) else _adjacent_axes(array, axes)
    if count_over(shape, run) >= _MIN_RUN:
        partial = xp.sum_over(array, run, True)
    else:
        longest = max((axis for axis in axes if axis not in run), key=shape.__getitem__)
        partial = _folded(xp, array, longest)
    return partial.sum(axes, in_double(array.dtype), keepdims=keepdim).astype(array.dtype)


def _is_trailing(array: Array, axes: tuple[int, ...]) -> bool:
    return bool(array.flags.c_contiguous and axes and axes[0] + len(axes) == array.ndim)


def _has_wide_rows(xp: Backend, array: Array) -> bool:
    is_packed = array.dtype.char == "f" and array.flags.c_contiguous
    return bool(xp.sums_by_blas and is_packed and len(array) > 1 and array.size >= _MIN_RUN * len(array))


def _sums_of_wide_rows(xp: Backend, array: Array) -> Array:
    """The flat sums along the first axis. BLAS adds runs of rows, and those are added in double precision."""
    rows = array.reshape(len(array), -1)
    unit = ones(xp, min(len(rows), _MAX_TERMS), array.dtype)
    if len(rows) == len(unit):
        return unit @ rows
    runs, left = divmod(len(rows), len(unit))
    sums = (unit @ rows[left:].reshape(runs, len(unit), -1)).sum(0, in_double(array.dtype))
    sums += unit[:left] @ rows[:left]
    return sums.astype(array.dtype)


def _adjacent_axes(array: Array, axes: tuple[int, ...]) -> tuple[int, ...]:
    """The innermost axes in memory, as far as they are reduced and evenly spaced."""
    order = sorted((step, axis) for axis, step in enumerate(array.strides) if array.shape[axis] > 1)
    run, expected = [], order[0][0]
    for step, axis in order:
        if axis not in axes or step != expected or not step:
            break
        run.append(axis)
        expected *= array.shape[axis]
    return tuple(run)


def _folded(xp: Backend, array: Array, axis: int) -> Array:
    """Shortens an axis by cutting it into equal pieces and adding those."""
    shape, before = array.shape, (slice(None),) * axis
    length = -(-shape[axis] // (_MAX_TERMS // 2))
    pieces, left = divmod(shape[axis], length)
    whole = array[(*before, slice(pieces * length))]
    partial = xp.add.reduce(whole.reshape(*shape[:axis], pieces, length, *shape[axis + 1 :]), axis)
    if left:
        partial[(*before, slice(left))] += array[(*before, slice(-left, None))]
    return partial


def total_of(
    xp: Backend, terms: Callable[..., Array], axes: tuple[int, ...], keepdim: bool, *arrays: Array
) -> Array:
    """`total` of `terms(*arrays)`, which never all exist. The first array has their shape."""
    first = arrays[0]

    def summed(*parts: Array, keepdim: bool = True) -> Array:
        return total(xp, xp.asarray(terms(*[wide(xp, each) for each in parts])), axes, keepdim)

    if xp.is_tracing or not needs_tiles(xp, first):
        return summed(*arrays, keepdim=keepdim)
    dtype = summed(*[each[(slice(1),) * each.ndim] for each in arrays]).dtype
    sums = reduce_tiles(xp, summed, arrays, axes, dtype)
    return sums.reshape(reduced(first.shape, axes, keepdim))


def row_sums(xp: Backend, array: Array, other: Array | None = None) -> Array:
    """The sums along the last axis of `array`, or of `array * other`. BLAS adds them with no temporary."""
    width = array.shape[-1]
    if width > _MAX_TERMS:
        arrays = [array] if other is None else [array, other]
        if not (xp.sums_by_blas and array.strides[-1] == arrays[-1].strides[-1] == array.itemsize):
            terms = xp.asarray if other is None else xp.multiply
            return total_of(xp, terms, (array.ndim - 1,), False, *arrays)
        if width > _DOT_LENGTH:
            left = width % _DOT_LENGTH
            pieces = [
                each[..., left:].reshape(*each.shape[:-1], width // _DOT_LENGTH, _DOT_LENGTH)
                for each in arrays
            ]
            return row_sums(xp, *pieces).sum(-1) + row_sums(xp, *[each[..., :left] for each in arrays])
    if other is None or other.ndim == 1:
        vector = ones(xp, width, array.dtype) if other is None else other
        return array.dot(vector) if array.ndim == 2 else xp.matmul(array, vector)
    return xp.matmul(array[..., None, :], other[..., None])[..., 0, 0]


def column_sums(xp: Backend, matrix: Array) -> Array:
    if xp.sums_by_blas and len(matrix) <= _MAX_TERMS:
        return ones(xp, len(matrix), matrix.dtype) @ matrix
    return total(xp, matrix, (0,))


def total_of_squares(xp: Backend, array: Array, axes: tuple[int, ...], keepdim: bool = False) -> Array:
    """The sum of squared magnitudes."""
    if array.dtype.kind == "c":
        return sum(total_of_squares(xp, each, axes, keepdim) for each in (array.real, array.imag))
    if xp.is_tracing or array.size <= _DOT_LENGTH:
        return total(xp, array * array, axes, keepdim)
    if not _is_trailing(array, axes) or count_over(array.shape, axes) < _MIN_RUN:
        return total_of(xp, xp.square, axes, keepdim, array)
    lines = array.reshape(*array.shape[: axes[0]], -1)
    return row_sums(xp, lines, lines).reshape(reduced(array.shape, axes, keepdim))
