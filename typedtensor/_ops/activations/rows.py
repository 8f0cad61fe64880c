"""Kernels that work along one axis. A large array is folded to three: before, along and after that one."""

from __future__ import annotations

import math
from collections.abc import Callable

from ..._backends.backend import Array, Backend
from ..pointwise.fusion import Formula, blocks

# NumPy's reductions pay a fixed cost for each row, which outweighs the work on rows shorter than these.
_SHORT_ROW = 512
_TINY_ROW = 32
# Up to this many elements, arranging the work costs more than it saves.
_SMALL = 4096


def folded(array: Array, axis: int) -> Array:
    shape = array.shape or (1,)
    return array.reshape(math.prod(shape[:axis]), shape[axis], math.prod(shape[axis + 1 :]))


def in_blocks(xp: Backend, formula: Formula, *arrays: Array) -> None:
    """Calls `formula` on matching runs of the arrays' first axis, sized to fit the first array in cache."""
    count = len(arrays[0])
    for block in blocks(xp, count, arrays[0].nbytes // count) if arrays[0].size else ():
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


def _has_short_rows(block: Array) -> bool:
    return bool(block.size > _SMALL and block.shape[2] == 1 and block.shape[1] < _SHORT_ROW)


def row_max(xp: Backend, block: Array, axis: int = 1) -> Array:
    if not _has_short_rows(block):
        return block.max(axis, keepdims=True)
    rows = block[:, :, 0]
    if rows.shape[1] < _TINY_ROW:
        return rows.T.copy().max(0)[:, None, None]
    return rows[xp.arange(len(rows)), rows.argmax(1)][:, None, None]


def row_sum(xp: Backend, block: Array, axis: int = 1) -> Array:
    return xp.einsum("ijk->ik", block)[:, None] if _has_short_rows(block) else block.sum(axis, keepdims=True)
