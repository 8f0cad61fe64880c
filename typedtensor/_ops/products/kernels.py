"""The matrix product of large arrays, which widens no half whole and keeps long sums accurate."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

import numpy as np

from ..._backends.backend import Array, Backend
from ..._backends.tiles import (
    TILE,
    block_size,
    in_double,
    key_for,
    overlaps,
    part,
    tiles,
    wide,
    working_dtype,
)
from ..._rules.dtypes import DType
from ..._rules.shapes import Shape, at_most, numel
from ..reductions.summation import row_sums, total

# BLAS adds a product with a vector in order, and one of matrices in blocks. These are the most terms of each.
_VECTOR_TERMS = 1 << 11
_MATRIX_TERMS = 1 << 15
# Sums may be this many times as long before they are cut.
_SLACK = 8
UNCUT_TERMS = _VECTOR_TERMS * _SLACK
# The elements of an operand that are copied at once. With few columns, they must be in cache when read.
_COPIED = 1 << 19
_FEW_COLUMNS = 16
_FEWEST_TERMS = 64


def needs_care(inner: int, *shapes: Shape) -> bool:
    """Whether operands of these shapes are large enough for `product` to do better than `matmul`."""
    return not (at_most(inner, _VECTOR_TERMS) and all(at_most(numel(each), 4 * TILE) for each in shapes))


def _work(left: Shape, right: Shape, itemsize: int) -> int:
    """What `Backend.compiles` takes. BLAS starts sooner than a compiled kernel, but cannot read halves."""
    rows, columns = left[-2] if len(left) > 1 else 1, right[-1] if len(right) > 1 else 1
    largest = max(numel(left), numel(right))
    return max(
        numel(left) * columns // 8, numel(right) * rows // 8, largest * 8 if itemsize == 2 else largest // 4
    )


def is_bulky(xp: Backend, left: Shape, right: Shape, dtype: DType) -> bool:
    """Whether `product` does better than `matmul` of widened operands."""
    compiles = dtype.is_floating_point and _work(left, right, dtype.itemsize) >= xp.compiles_from
    return compiles or needs_care(left[-1], left, right)


def compiled_product(
    xp: Backend, left: Array, right: Array, dtype: np.dtype[Any], addend: Array = None
) -> Array | None:
    """`left @ right + addend` as `dtype`, if the backend has a kernel for it."""
    work = _work(left.shape, right.shape, min(left.itemsize, right.itemsize))
    if not (left.size and right.size and xp.contracts(dtype, work)):
        return None
    shape, key = _result_shape(left.shape, right.shape)
    result = xp.empty(shape, dtype)
    if addend is not None:
        addend = addend.reshape((1,) * (len(shape) - addend.ndim) + addend.shape)[key]
    out = result[key]
    left, right = left[..., None], right[:, None] if right.ndim == 1 else right[..., None, :, :]
    xp.contract(left, right, (out.ndim - 2,), out, addend)
    return result


def add_product(xp: Backend, left: Array, right: Array, target: Array, adds: bool) -> None:
    """Writes or adds the product of matrices to `target`, summed over the batch axes that it lacks."""
    shape, key = _result_shape(left.shape, right.shape)
    target = target[(None,) * (len(shape) - target.ndim)]
    axes = tuple(axis for axis, size in enumerate(target.shape[:-2]) if size < shape[axis])
    work = _work(left.shape, right.shape, min(left.itemsize, right.itemsize))
    is_paired = not axes or left.shape[:-2] == right.shape[:-2]
    if left.size and right.size and is_paired and xp.contracts(target.dtype, work):
        out = target[key]
        xp.contract(
            left[..., None], right[..., None, :, :], (*axes, out.ndim - 2), out, out if adds else None
        )
        return
    found = product(xp, left, right)
    found = total(xp, found, axes, True) if axes else found
    target[...] = target + found if adds else found


@lru_cache(1024)
def _result_shape(left: Shape, right: Shape) -> tuple[Shape, tuple[Any, ...]]:
    """And the key that gives it the axes [..., rows, 1, columns]."""
    rows, columns = left[-2:-1], right[-1:] if len(right) > 1 else ()
    key = (..., slice(None) if rows else None, None, slice(None) if columns else None)
    return (*np.broadcast_shapes(left[:-2], right[:-2]), *rows, *columns), key


def product(xp: Backend, left: Array, right: Array) -> Array:
    """`matmul`, in at least single precision."""
    if (found := compiled_product(xp, left, right, working_dtype(left))) is not None:
        return found
    if left.ndim == 1:
        return product(xp, left[None], right).squeeze(-2 if right.ndim > 1 else -1)
    if right.ndim == 1:
        return product(xp, left, right[:, None])[..., 0]
    (rows, inner), columns = left.shape[-2:], right.shape[-1]
    is_single = working_dtype(left).char in "fF" and xp.sums_by_blas
    terms = _VECTOR_TERMS if min(rows, columns) == 1 else _MATRIX_TERMS
    is_long = is_single and inner > (terms // _SLACK if rows == columns == 1 else terms * _SLACK)
    copies = any(each.dtype is not working_dtype(each) or overlaps(each) for each in (left, right))
    if not (is_long or copies):
        return xp.matmul(left, right)
    batch = np.broadcast_shapes(left.shape[:-2], right.shape[:-2])
    if rows == columns == 1 and is_long and not copies:
        vectors = [xp.broadcast_to(each, (*batch, inner)) for each in (left[..., 0, :], right[..., 0])]
        return xp.asarray(row_sums(xp, *vectors))[..., None, None]
    size, room = numel((*batch, rows, columns)), block_size(xp, _COPIED)
    if not size or (not is_long and max(left.size, right.size) <= max(2 * size, room // 2)):
        return xp.matmul(wide(xp, left), wide(xp, right))
    room = max(room if min(rows, columns) >= _FEW_COLUMNS else room // 4, size)
    step = min(terms if is_long else inner, max(room // min(rows, columns), _FEWEST_TERMS))
    dtype = np.result_type(working_dtype(left), working_dtype(right))
    result = xp.empty((*batch, rows, columns), in_double(dtype) if inner > _SLACK * step else dtype)
    # The operand with more to it is cut into rows.
    views = (result, left, right) if rows >= columns else (result.mT, right.mT, left.mT)
    for start in range(0, inner, step):
        some = slice(start, start + step)
        _add_block(
            xp, views[0], views[1][..., some], views[2][..., some, :], room if copies else None, start > 0
        )
    return xp.convert(result, dtype)


def _add_block(xp: Backend, result: Array, left: Array, right: Array, room: int | None, adds: bool) -> None:
    """Writes or adds `left @ right` to `result`, copying `room` elements of `left` at a time."""
    shape = (*result.shape[:-1], left.shape[-1])
    held: tuple[object, Array] = (None, None)
    for key in tiles(shape, room or numel(shape), [len(shape) - 1]):
        matrices = key_for(right.shape[:-2], key[:-2])
        if held[0] != matrices:
            held = matrices, _packed(xp, right[matrices])
        value = xp.matmul(_packed(xp, part(left, key)), held[1])
        if adds:
            result[key] += value
        else:
            result[key] = value


def _packed(xp: Backend, array: Array) -> Array:
    """An array that BLAS can read."""
    array = wide(xp, array)
    return array.copy() if overlaps(array) else array
