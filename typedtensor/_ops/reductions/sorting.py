"""Sorting, and the largest few."""

from __future__ import annotations

from ..._backends.backend import Array, Backend
from ..._backends.devices import META, backend_of
from ..._core.dispatch.declare import BOTH, EVERYDAY, EXACT_OUT, OUT, composite, primitive
from ..._core.dispatch.plan import Plan, Plans, Tiling
from ..._core.tensor.base import Tensor
from ..._rules import dtypes
from ..._rules.errors import ShapeError
from ..._rules.promotion import REAL, REAL_NUMERIC
from ..._rules.shapes import at_most, is_literal, numel, replaced, wrap_axis
from .rules import ValuesAndIndices, length_of, picking, positions_along, take_along

# From this many elements on, packing keys costs less than it saves.
_MIN_PACKED = 1024


def _packed_order(xp: Backend, array: Array, axis: int, descending: bool) -> Array:
    """Sorts 32-bit keys with their positions below them, several times faster than a stable argsort."""
    if array.dtype.kind == "f":
        bits = array.view(xp.int32)
        # A magnitude's bits grow with it, and those of any NaN exceed infinity's.
        sizes = bits & 0x7FFFFFFF
        array = xp.where(sizes > 0x7F800000, xp.int32(0x7FFFFFFF), sizes * ((bits >> 31) | 1))
    keys = array.astype(xp.int64, order="C")
    if descending:
        xp.invert(keys, out=keys)
    keys <<= 32
    keys |= positions_along(xp, array, axis)
    keys.sort(axis)
    keys &= 0xFFFFFFFF
    return keys


def stable_order(xp: Backend, array: Array, axis: int, descending: bool = False) -> Array:
    """The indices that sort along an axis. NaN is the largest value, and equal values keep their order."""
    if array.dtype == xp.int64 and array.size >= _MIN_PACKED and xp.reads_at_once:
        narrow = array.astype(xp.int32)
        array = narrow if (narrow == array).all() else array
    if array.dtype.char in "fi" and array.itemsize == 4 and _MIN_PACKED <= array.size < 1 << 32:
        return _packed_order(xp, array, axis, descending)
    if not descending:
        return xp.argsort(array, axis, kind="stable")
    return array.shape[axis] - 1 - xp.flip(xp.argsort(xp.flip(array, axis), axis, kind="stable"), axis)


@primitive()
def _sort(input: Tensor, dim: int, descending: bool) -> Plans:
    axis = wrap_axis(dim, input.ndim)
    return picking(input, axis, input.shape, lambda xp, array: stable_order(xp, array, axis, descending))


@composite(BOTH | OUT | EXACT_OUT)
def sort(
    input: Tensor, dim: int = -1, descending: bool = False, *, stable: bool | None = None
) -> ValuesAndIndices:
    """The elements in order along `dim`, and their indices. It is always stable, and NaN is largest.

    Both have the shape of `input`, and `values` is `input.gather(dim, indices)`.

    >>> values, indices = tt.tensor([30, 10, 20]).sort()
    >>> values, indices
    (LongTensor1D[3]([10, 20, 30]), LongTensor1D[3]([1, 2, 0]))
    """
    return ValuesAndIndices(*_sort(input, dim, descending))


@primitive(BOTH | OUT | EVERYDAY)
def argsort(input: Tensor, dim: int = -1, descending: bool = False, *, stable: bool = False) -> Plan:
    """The indices that `sort` gives.

    They are int64, in the shape of `input`.

    >>> tt.tensor([30, 10, 20]).argsort(descending=True)
    LongTensor1D[3]([0, 2, 1])
    """
    REAL.require(input.dtype)
    shape, axis = input.shape, wrap_axis(dim, input.ndim)

    def kernel(xp: Backend, array: Array) -> Array:
        return stable_order(xp, array, axis, descending) if shape else xp.zeros((), xp.int64)

    return Plan(shape, dtypes.int64, kernel, tiling=Tiling((axis,), temporaries=8))


@composite(BOTH | OUT | EVERYDAY)
def msort(input: Tensor) -> Tensor:
    """The elements in order along the first axis."""
    return _sort(input, 0, False)[0]


@primitive()
def _topk(input: Tensor, k: int, dim: int, largest: bool, ordered: bool) -> Plans:
    REAL_NUMERIC.require(input.dtype)
    axis = wrap_axis(dim, input.ndim)
    length = length_of(input.shape, axis)
    if not (at_most(0 if input.ndim else 1, k) and at_most(k, length)):
        raise ShapeError(f"k is {k}, and axis {axis} has {length} elements")

    def find_compiled(xp: Backend, array: Array) -> Array:
        lines = array.swapaxes(axis, -1)
        places = xp.top_places(lines.reshape(-1, length), k, largest)
        return places.reshape(*lines.shape[:-1], k).swapaxes(axis, -1)

    def find(xp: Backend, array: Array) -> Array:
        if k == 1 and largest:
            return array.argmax(axis, keepdims=True)
        before = (slice(None),) * axis
        if k in (0, length):
            return stable_order(xp, array[(*before, slice(k))], axis, largest)
        split = xp.argpartition(array, length - k if largest else k - 1, axis)
        chosen = split[(*before, slice(length - k, None) if largest else slice(k))]
        if not ordered:
            return chosen
        chosen = xp.sort(chosen, axis)
        order = stable_order(xp, take_along(xp, array, chosen, axis), axis, largest)
        return take_along(xp, chosen, order, axis)

    shape = replaced(input.shape, axis, k) if input.ndim else ()
    if input.device is not META and backend_of(input.device).finds_top(
        input.dtype._numpy, k, length, numel(input.shape)
    ):
        return picking(input, axis, shape, find_compiled, None)
    return picking(input, axis, shape, find, 0 if is_literal(k, 1) else 2)


@composite(BOTH | OUT | EXACT_OUT)
def topk(input: Tensor, k: int, dim: int = -1, largest: bool = True, sorted: bool = True) -> ValuesAndIndices:
    """The `k` largest or smallest elements along `dim`, and their indices.

    [..., N] gives two tensors of [..., k], with the best first.

    >>> values, indices = tt.tensor([30, 10, 50, 20]).topk(2)
    >>> values, indices
    (LongTensor1D[2]([50, 30]), LongTensor1D[2]([2, 0]))
    """
    return ValuesAndIndices(*_topk(input, k, dim, largest, sorted))
