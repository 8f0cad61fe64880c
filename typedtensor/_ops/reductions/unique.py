"""Distinct elements and slices."""

from __future__ import annotations

from ..._backends.backend import Array, Backend
from ..._core.dispatch.declare import BOTH, EVERYDAY, composite, primitive
from ..._core.dispatch.plan import Plans, refused_gradient
from ..._core.tensor.base import Tensor
from ..._rules import dtypes
from ..._rules.errors import ShapeError
from ..._rules.promotion import REAL
from ..._rules.shapes import is_literal, replaced, wrap_axis
from ..._rules.unknown import unknown_size
from .sorting import stable_order

_KEYS = 128


def _run_starts(xp: Backend, items: Array) -> Array:
    starts = xp.ones(len(items), bool)
    differs = items[1:] != items[:-1]
    starts[1:] = differs.any(tuple(range(1, items.ndim))) if items.ndim > 1 else differs
    return starts


def _item_order(xp: Backend, items: Array) -> Array:
    if items.ndim == 1:
        return stable_order(xp, items, 0)
    if len(items) < 2:
        return xp.arange(len(items))
    rows = items.reshape(len(items), -1)
    if rows.shape[1] <= _KEYS:
        return xp.lexsort(rows.T[::-1])
    order, groups = xp.arange(len(rows)), xp.zeros(len(rows), xp.int64)
    # `lexsort` takes kilobytes for each key, so the columns are sorted a few at a time, while any rows tie.
    for start in range(0, rows.shape[1], _KEYS):
        keys = rows[order, start : start + _KEYS]
        finer = xp.lexsort(keys.T[::-1])
        finer = finer[stable_order(xp, groups[finer], 0)]
        order, keys = order[finer], keys[finer]
        groups = (_run_starts(xp, keys) | _run_starts(xp, groups)).cumsum()
        if groups[-1] == len(rows):
            break
    return order


@primitive()
def _runs(input: Tensor, dim: int | None, sort: bool, inverse: bool, counts: bool) -> Plans:
    REAL.require(input.dtype)
    shape, count = input.shape, unknown_size()
    axis = None if dim is None else wrap_axis(dim, input.ndim, scalar_has_axis=False)
    if axis is not None and any(is_literal(size, 0) for size in replaced(shape, axis)):
        raise ShapeError(f"the slices along axis {axis} are empty")
    inverse_shape = shape if axis is None else (shape[axis],)

    def kernel(xp: Backend, array: Array) -> list[Array]:
        items, order = array.ravel() if axis is None else xp.moveaxis(array, axis, 0), slice(None)
        if sort and items.ndim == 1 and not inverse:
            items = xp.sort(items)
        elif sort:
            order = _item_order(xp, items)
            items = items[order]
        starts = _run_starts(xp, items)
        results = [xp.moveaxis(items[starts], 0, axis or 0)]
        if inverse:
            groups = xp.empty(len(items), xp.int64)
            groups[order] = starts.cumsum() - 1
            results.append(groups.reshape(inverse_shape))
        if counts:
            results.append(xp.diff(xp.flatnonzero(starts), append=len(items)))
        return results

    results = [((count,) if axis is None else replaced(shape, axis, count), input.dtype)]
    results += [
        (each, dtypes.int64) for each, wanted in ((inverse_shape, inverse), ((count,), counts)) if wanted
    ]
    return Plans(results, kernel, refused_gradient("unique"))


@composite(BOTH | EVERYDAY)
def unique(
    input: Tensor,
    sorted: bool = True,
    return_inverse: bool = False,
    return_counts: bool = False,
    dim: int | None = None,
) -> Tensor | tuple[Tensor, ...]:
    """The distinct elements or slices, always sorted; if asked, where each went and how often it occurs.

    The result's length depends on the values. Without `dim` it is a vector, and the inverse has the shape of
    `input`.

    >>> tt.tensor([3, 1, 3, 3]).unique(return_counts=True)
    (LongTensor1D[2]([1, 3]), LongTensor1D[2]([1, 3]))
    """
    results = _runs(input, dim, True, return_inverse, return_counts)
    return results if len(results) > 1 else results[0]


@composite(BOTH | EVERYDAY)
def unique_consecutive(
    input: Tensor, return_inverse: bool = False, return_counts: bool = False, dim: int | None = None
) -> Tensor | tuple[Tensor, ...]:
    """Like `unique`, but merges only equal neighbours and keeps their order."""
    results = _runs(input, dim, False, return_inverse, return_counts)
    return results if len(results) > 1 else results[0]
