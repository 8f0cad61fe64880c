"""Kernels that work along one axis. A large array is folded to three: before, along and after that one."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from ..._backends.backend import Array, Backend
from ..pointwise.fusion import Formula, blocks
from ..reductions.summation import ones, total

# NumPy's reductions pay a fixed cost for each row, which outweighs the work on rows shorter than these.
_SHORT_ROW = 512
_TINY_ROW = 32
_MANY_ROWS = 32
# Up to this many elements, arranging the work costs more than it saves.
_SMALL = 4096
# NumPy adds longer rows pairwise, which is more accurate than BLAS.
_LONGEST_DOT = 2048
# The exponentials of numbers within this of zero, and their sums, are far from the ends of float32's range.
_MODERATE = 20


def folded(array: Array, axis: int) -> Array:
    shape = array.shape or (1,)
    return array.reshape(math.prod(shape[:axis]), shape[axis], math.prod(shape[axis + 1 :]))


def broadcast_in_place(xp: Backend, array: Array, width: int) -> None:
    """Stops NumPy from copying an operand that is broadcast over long rows, which takes 40% of a pass.

    The setting ends with the running kernel, which has a context of its own.
    """
    if xp.buffers_operands and width >= _SHORT_ROW and array.size > _SMALL:
        np.setbufsize(_SHORT_ROW)


def in_blocks(xp: Backend, formula: Formula, *arrays: Array) -> None:
    """Calls `formula` on matching runs of the arrays' first axis, sized to fit the first array in cache."""
    count = len(arrays[0])
    broadcast_in_place(xp, arrays[0], arrays[0].shape[1] if arrays[0].shape[2] == 1 else 0)
    if arrays[0].size:
        for block in blocks(xp, count, arrays[0].nbytes // count):
            formula(xp, *[array[block] for array in arrays])


def along_axis(formula: Formula, axis: int) -> Callable[..., Array]:
    """The kernel in which `formula(xp, out, *arrays, axis=)` fills a result shaped like the first array."""

    def kernel(xp: Backend, *arrays: Array) -> Array:
        out = xp.empty(arrays[0].shape, arrays[0].dtype)
        if out.ndim and 0 < out.size <= _SMALL:
            formula(xp, out, *arrays, axis=axis)
        else:
            in_blocks(xp, formula, *[folded(array, axis) for array in (out, *arrays)])
        return out

    return kernel


def is_moderate(xp: Backend, array: Array) -> bool:
    """Whether a softmax can do without subtracting each row's maximum. A GPU is not made to wait for that."""
    if not xp.reads_at_once:
        return False
    if array.size > _SMALL:
        return bool(array.min() > -_MODERATE and array.max() < _MODERATE)
    magnitudes = abs(array)
    largest: float = magnitudes.item(magnitudes.argmax())
    return largest < _MODERATE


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
