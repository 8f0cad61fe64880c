"""Kernels that work along one axis. A large array is folded to three: before, along and after that one."""

from __future__ import annotations

import math

from ..._backends.backend import Array, Backend
from ..reductions.summation import ones, total

# NumPy's reductions pay a fixed cost for each row, which outweighs the work on rows shorter than these.
_SHORT_ROW = 512
_TINY_ROW = 32
_MANY_ROWS = 32
# NumPy adds longer rows pairwise, which is more accurate than BLAS.
_LONGEST_DOT = 2048


def folded(array: Array, axis: int) -> Array:
    shape = array.shape or (1,)
    return array.reshape(math.prod(shape[:axis]), shape[axis], math.prod(shape[axis + 1 :]))


def _as_rows(xp: Backend, block: Array, axis: int, longest: int) -> Array | None:
    """`block` as a matrix, if BLAS is to sum it and it has many short rows along `axis`."""
    width = block.shape[axis]
    is_last = block.ndim == axis + 1 or block.shape[axis + 1 :] == (1,)
    if xp.sums_by_blas and is_last and 0 < width < longest and block.size >= _MANY_ROWS * width:
        return block.reshape(-1, width)
    return None


def row_max(xp: Backend, block: Array, axis: int = 1) -> Array:
    rows = _as_rows(xp, block, axis, _SHORT_ROW)
    if rows is None:
        return block.max(axis, keepdims=True)
    peaks = rows.T.copy().max(0) if rows.shape[1] < _TINY_ROW else rows[xp.arange(len(rows)), rows.argmax(1)]
    return peaks.reshape(block.shape[:axis] + (1,) * (block.ndim - axis))


def row_sum(xp: Backend, block: Array, axis: int = 1) -> Array:
    rows = _as_rows(xp, block, axis, _LONGEST_DOT)
    if rows is None:
        return total(xp, block, (axis,), True)
    sums = rows.dot(ones(xp, rows.shape[1], rows.dtype))
    return sums.reshape(block.shape[:axis] + (1,) * (block.ndim - axis))
