"""A sum of products over any strided axes, as one batched matrix product.

Each axis goes to the batch, the rows, the columns or the terms. An array in which each of those groups has a
single stride is used where it lies. Any other, such as the windows of a convolution, is first *packed*.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ..backend import Array, Backend, extent
from ..formulas.axes import Described
from ..formulas.fusing import evaluate
from ..formulas.graph import HALVES
from ..formulas.tracing import dtype_name
from ..tiles import wide, working_dtype
from . import blas

# The most elements of a packed copy that is far larger than its source.
_MOST_PACKED = 1 << 27

Axes: TypeAlias = tuple[int, ...]


class _Side(NamedTuple):
    """An operand or the result, as cuBLAS will get it."""

    layout: blas.Matrices
    dtype: np.dtype[Any]
    # For a packed copy: its shape, and its axes from the outermost in memory.
    packed: tuple[tuple[int, ...], Axes] | None

    @property
    def copied(self) -> int:
        return math.prod(self.packed[0]) if self.packed else 0


class _Product(NamedTuple):
    # The batch, the rows, the columns and the terms.
    sizes: tuple[int, int, int, int]
    sides: tuple[_Side, _Side, _Side]

    @property
    def copied(self) -> int:
        return sum(side.copied for side in self.sides)


def _steps(array: Described) -> list[int]:
    """The strides in elements, with 0 where it is broadcast."""
    shape, strides, dtype = array
    return [stride // dtype.itemsize if size > 1 else 0 for size, stride in zip(shape, strides)]


def _layout(shape: Sequence[int], steps: Sequence[int], groups: Sequence[Axes]) -> blas.Matrices | None:
    if any(steps[a] != steps[b] * shape[b] for group in groups for a, b in pairwise(group)):
        return None
    return blas.matrices(*[(math.prod(shape[i] for i in g), steps[g[-1]] if g else 0) for g in groups])


def _side(
    shape: Sequence[int],
    array: Described,
    groups: Sequence[Axes],
    dtype: np.dtype[Any],
    may_stay: bool = True,
) -> _Side:
    steps = _steps(array)
    if may_stay and array[2] == dtype and (layout := _layout(shape, steps, groups)):
        return _Side(layout, dtype, None)
    batch, *others = groups
    # What lies closest in the source stays innermost, so that the copy reads and writes in runs.
    outer, inner = sorted(others, key=lambda g: (-abs(steps[g[-1]]), shape[g[-1]]) if g else (-math.inf, 0))
    order = (*(batch if any(steps[axis] for axis in batch) else ()), *outer, *inner)
    sizes = tuple(size if axis in order else 1 for axis, size in enumerate(shape))
    steps = [
        math.prod(shape[i] for i in order[order.index(a) + 1 :]) if a in order else 0
        for a in range(len(shape))
    ]
    order = (*(axis for axis in range(len(shape)) if axis not in order), *order)
    # Only a size beyond cuBLAS leaves no layout, and the caller then cuts the job up.
    return _Side(_layout(shape, steps, groups) or blas.Matrices(False, 0, 0), dtype, (sizes, order))


def _groupings(
    shape: Sequence[int], axes: Axes, left: Described, right: Described, out: Described
) -> Iterator[tuple[Axes, Axes, Axes, Axes]]:
    """The ways to share out the axes. An outer axis of the rows or the columns can also join the batch."""

    def in_order(chosen: Sequence[int], array: Described) -> Axes:
        return tuple(sorted(chosen, key=lambda axis: -abs(_steps(array)[axis])))

    kept = in_order([axis for axis, size in enumerate(shape) if size > 1 and axis not in axes], out)
    rows = tuple(axis for axis in kept if left[0][axis] > right[0][axis])
    columns = tuple(axis for axis in kept if left[0][axis] < right[0][axis])
    summed = [axis for axis in axes if shape[axis] > 1]
    cuts = [(0, 0), *((i, 0) for i in range(1, len(rows))), *((0, i) for i in range(1, len(columns)))]
    for terms in (in_order(summed, left), in_order(summed, right)):
        for i, j in cuts:
            yield tuple(a for a in kept if a not in (*rows[i:], *columns[j:])), rows[i:], columns[j:], terms


@lru_cache(4096)
def _best_product(
    axes: Axes, left: Described, right: Described, out: Described, dtype: np.dtype[Any], is_direct: bool
) -> _Product:
    """The one that copies least. The operands are multiplied as `dtype`."""
    shape = np.broadcast_shapes(left[0], right[0], out[0])
    total = np.dtype(np.float32) if dtype_name(dtype) in HALVES else dtype
    is_direct = is_direct and out[2] in (dtype, total)

    def product(batch: Axes, rows: Axes, columns: Axes, terms: Axes) -> _Product:
        result = _side(shape, out, (batch, rows, columns), out[2], is_direct)
        b, m, n, k = (math.prod(shape[axis] for axis in group) for group in (batch, rows, columns, terms))
        sides = (
            _side(shape, left, (batch, rows, terms), dtype),
            _side(shape, right, (batch, terms, columns), dtype),
            result._replace(dtype=total) if result.packed else result,
        )
        return _Product((b, m, n, k), sides)

    return min((product(*each) for each in _groupings(shape, axes, left, right, out)), key=lambda p: p.copied)


def _plus(xp: Backend, array: Array, addend: Array | None) -> Array:
    return array if addend is None else array + wide(xp, addend)


def _sum_of_products(xp: Backend, left: Array, right: Array, addend: Array | None, axes: Axes) -> Array:
    return _plus(xp, (wide(xp, left) * wide(xp, right)).sum(axes, keepdims=True), addend)


def _room(xp: Backend, side: _Side) -> Array:
    assert side.packed
    shape, order = side.packed
    return xp.empty([shape[axis] for axis in order], side.dtype).transpose(np.argsort(order).tolist())


def _axis_to_cut(product: _Product, arrays: Sequence[Array], axes: Axes) -> int | None:
    """An axis to halve the job along, if it is too large for cuBLAS or its packed copies are."""
    crowded = [arrays[2]] if max(product.sizes[:3]) > blas.LARGEST else []
    for side, array in zip(product.sides[:2], arrays):
        if side.copied > max(_MOST_PACKED, 2 * extent(array.shape, array.strides) // array.itemsize):
            crowded.append(array)
    sizes = [(size, axis) for each in crowded for axis, size in enumerate(each.shape) if axis not in axes]
    return max(sizes)[1] if sizes and max(sizes)[0] > 1 else None


def _factor_dtype(xp: Backend, left: Array, right: Array, out: Array) -> np.dtype[Any]:
    """Halves stay as they are, for the tensor cores, unless they meet another dtype."""
    working: np.dtype[Any] = np.result_type(*map(working_dtype, (left, right, out)))
    stays = left.dtype == right.dtype and working == np.float32 and xp.multiplies(left.dtype)
    return left.dtype if stays else working


def _is_same(xp: Backend, first: Array, second: Array) -> bool:
    return bool(
        first.shape == second.shape
        and first.strides == second.strides
        and xp.address(first) == xp.address(second)
    )


def contract(xp: Backend, left: Array, right: Array, axes: Axes, out: Array, addend: Array = None) -> None:
    adds = addend is not None and _is_same(xp, addend, out)
    addend = out if adds else addend
    left, right = (each[(None,) * (out.ndim - each.ndim)] for each in (left, right))
    arrays = left, right, out
    is_direct = addend is None or addend.dtype == out.dtype
    described = [(each.shape, each.strides, each.dtype) for each in arrays]
    product = _best_product(axes, *described, _factor_dtype(xp, left, right, out), is_direct)
    _, rows, columns, terms = product.sizes
    # A product with a vector reads each element once, so a copy would cost more than the product does.
    if not 1 < terms <= blas.LARGEST or rows == columns == 1 or (min(rows, columns) == 1 and product.copied):
        evaluate(xp, _sum_of_products, (left, right, addend, axes), (out,), axes)
    elif (axis := _axis_to_cut(product, arrays, axes)) is not None:
        addend = None if addend is None else addend[(None,) * (out.ndim - addend.ndim)]
        for half in (slice(out.shape[axis] // 2), slice(out.shape[axis] // 2, None)):
            key = (*[slice(None)] * axis, half)
            first, second, target, extra = (
                each if each is None or each.shape[axis] == 1 else each[key] for each in (*arrays, addend)
            )
            contract(xp, first, second, axes, target, target if adds else extra)
    else:
        _multiply(xp, product, arrays, addend, adds)


def _multiply(xp: Backend, product: _Product, arrays: Sequence[Array], addend: Array, adds: bool) -> None:
    ready = [_room(xp, side) if side.packed else array for side, array in zip(product.sides, arrays)]
    for array, packed in zip(arrays[:2], ready):
        if packed is not array:
            evaluate(xp, _plus, (array, None), (packed,))
    out, is_direct = arrays[2], ready[2] is arrays[2]
    if is_direct and addend is not None and not adds:
        evaluate(xp, _plus, (addend, None), (out,))
    left, right, result = ((array, side.layout) for array, side in zip(ready, product.sides))
    blas.multiply(xp, product.sizes, left, right, result, is_direct and addend is not None)
    if not is_direct:
        evaluate(xp, _plus, (ready[2], addend), (out,))
