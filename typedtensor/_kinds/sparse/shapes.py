"""Rearranging, selecting from and joining sparse tensors."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

from ..._backends.devices import META
from ..._core.dispatch.kinds import Request
from ..._core.tensor.base import Tensor
from ..._core.tensor.formats import TensorLayout
from ..._ops.creation.filled import zeros
from ..._ops.reductions.searching import searchsorted
from ..._ops.views.joining import cat
from ..._ops.views.repeating import repeat_interleave
from ..._rules.errors import AxisError, UnsupportedError
from ..._rules.shapes import Shape, replaced, wrap_axis, wrap_index
from ..packed import pack, unpack
from .layouts import to_dense
from .patterns import (
    BY_COLUMNS,
    BY_ROWS,
    SPARSE,
    Compressed,
    Coordinates,
    Entries,
    Sparse,
    counting,
    entries_of,
    laid_out_as,
    pattern_of,
)

_TRANSPOSED = dict(zip(BY_ROWS + BY_COLUMNS, BY_COLUMNS + BY_ROWS))


def dense_result(request: Request) -> Any:
    """What the dense operator makes of these dtypes and shapes, which also checks the arguments."""

    def without_data(value: Any) -> Any:
        if type(value) is tuple:
            return tuple(map(without_data, value))
        return zeros(value.shape, dtype=value.dtype, device=META) if isinstance(value, Tensor) else value

    return request.but(**{name: without_data(each) for name, each in request.arguments.items()}).run()


def permuted(input: Tensor, order: Sequence[int]) -> Tensor:
    pattern, shape = pattern_of(input), tuple(input.shape[axis] for axis in order)
    if isinstance(pattern, Compressed):
        rows, whole = len(pattern.batch), list(range(input.ndim))
        if list(order) == [*whole[:rows], rows + 1, rows, *whole[rows + 2 :]]:
            layout, block = _TRANSPOSED[pattern.layout], pattern.block[::-1]
            values = unpack(input).transpose(rows + 1, rows + 2) if block else unpack(input)
            return pack(Compressed(shape, layout, pattern.starts, pattern.positions, block), values)
    held, values = entries_of(input)
    if any(axis >= held.rank for axis in order[: held.rank]):
        raise SPARSE.refusal("a sparse axis cannot change places with a dense one")
    values = values.permute(0, *(axis - held.rank + 1 for axis in order[held.rank :]))
    return laid_out_as(input, Entries(held.along(order[: held.rank], shape), values))


@SPARSE.handles("permute transpose swapaxes movedim t T mT")
def _permute(request: Request) -> Tensor:
    # Each axis of the stand-in has its own number for a size.
    numbered = zeros(tuple(range(request.first.ndim)), device=META)
    return permuted(request.first, request.but(input=numbered).run().shape)


SPARSE.implements("mH adjoint")(lambda input: input.mT.conj())
SPARSE.implements("H")(lambda input: input.T.conj())


def _require_coordinates(*tensors: Tensor) -> None:
    if not all(each.layout is TensorLayout.sparse_coo for each in tensors):
        raise UnsupportedError("this needs every tensor in the COO layout; call to_sparse() first")


@SPARSE.implements("unsqueeze")
def _unsqueeze(input: Tensor, dim: int) -> Tensor:
    _require_coordinates(input)
    (held, values), axis = entries_of(input), wrap_axis(dim, input.ndim + 1)
    shape, indices = (*held.shape[:axis], 1, *held.shape[axis:]), held.indices
    if axis > held.rank:
        return pack(Coordinates(shape, indices, held.coalesced), values.unsqueeze(axis - held.rank + 1))
    indices = cat([indices[:axis], indices.new_zeros(1, held.count), indices[axis:]])
    return pack(Coordinates(shape, indices, held.coalesced), values)


def _narrowed(input: Tensor, axis: int, start: int, length: int) -> Entries:
    held, values = entries_of(input)
    shape = replaced(held.shape, axis, length)
    if axis >= held.rank:
        return Entries(
            held.along(range(held.rank), shape), values.narrow(axis - held.rank + 1, start, length)
        )
    kept = ((held.indices[axis] >= start) & (held.indices[axis] < start + length)).nonzero()[:, 0]
    indices = held.indices.index_select(1, kept)
    indices[axis] -= start
    return Entries(Coordinates(shape, indices, held.coalesced), values.index_select(0, kept))


@SPARSE.handles("narrow_copy")
def _narrow_copy(request: Request) -> Tensor:
    input, dim, start, length = request.arguments.values()
    dense_result(request)
    axis = wrap_axis(dim, input.ndim)
    held, values = _narrowed(input, axis, start + input.shape[axis] * (start < 0), length)
    return laid_out_as(input, Entries(held, values.clone()))


@SPARSE.implements("select")
def _select(input: Tensor, dim: int, index: int) -> Tensor:
    axis, pattern = wrap_axis(dim, input.ndim, scalar_has_axis=False), pattern_of(input)
    held, values = _narrowed(input, axis, wrap_index(index, input.shape[axis], axis), 1)
    others = [each for each in range(held.rank) if each != axis]
    left = Coordinates(replaced(held.shape, axis), held.indices[others], held.coalesced)
    entries = Entries(left, values if axis < held.rank else values.squeeze(axis - held.rank + 1))
    if isinstance(pattern, Compressed) and axis - len(pattern.batch) not in (0, 1):
        return laid_out_as(input, entries)
    return pack(*entries) if others else to_dense(pack(*entries))


@SPARSE.implements("unbind")
def _unbind(input: Tensor, dim: int) -> tuple[Tensor, ...]:
    return tuple(_select(input, dim, index) for index in range(input.size(dim)))


@SPARSE.implements("__getitem__")
def _subscript(input: Tensor, index: Any) -> Tensor:
    items, axis = index if isinstance(index, tuple) else (index,), 0
    used = sum(item is not None and item is not ... for item in items)
    if used > input.ndim:
        raise AxisError(f"{used} indices are too many for {input.ndim} dimensions")
    spare = input.ndim - used
    for item in items:
        if item is ...:
            axis, spare = axis + spare, 0
        elif item is None:
            input, axis = input.unsqueeze(axis), axis + 1
        elif isinstance(item, slice) and item.indices(input.shape[axis]) == (0, input.shape[axis], 1):
            axis += 1
        elif hasattr(item, "__index__") and not isinstance(item, bool) and not getattr(item, "ndim", 0):
            input = input.select(axis, item)
        else:
            raise SPARSE.refusal("a sparse tensor takes only positions, or narrow_copy() and index_select()")
    return input


@SPARSE.handles("index_select")
def _index_select(request: Request) -> Tensor:
    input, dim, index = request.arguments.values()
    if isinstance(index, Sparse):
        raise SPARSE.refusal("the index must be dense")
    shape, axis = tuple(dense_result(request).shape), wrap_axis(dim, input.ndim, scalar_has_axis=False)
    (held, values), index = entries_of(input), index.flatten().long()
    if index.numel():
        for extreme in index.aminmax():
            wrap_index(int(extreme), held.shape[axis], axis)
    index = index % max(held.shape[axis], 1)
    if axis >= held.rank:
        picked = values.index_select(axis - held.rank + 1, index)
        return laid_out_as(input, Entries(held.along(range(held.rank), shape), picked))
    # Each index takes the run of entries that have it, once they are sorted along the axis.
    coordinates, order = held.indices[axis].sort(stable=True)
    starts = searchsorted(coordinates, index)
    counts = searchsorted(coordinates, index, right=True) - starts
    owners = repeat_interleave(counts)
    taken = order[counting(owners.shape[0], owners) + (starts + counts - counts.cumsum(0))[owners]]
    indices = held.indices.index_select(1, taken)
    indices[axis] = owners
    return laid_out_as(input, Entries(Coordinates(shape, indices, False), values.index_select(0, taken)))


@SPARSE.handles("cat")
def _cat(request: Request) -> Tensor:
    tensors, dim = request.arguments.values()
    _require_coordinates(*tensors)
    shape: Shape = tuple(dense_result(request).shape)
    axis, parts = wrap_axis(dim, len(shape)), [entries_of(each) for each in tensors]
    rank = parts[0].coordinates.rank
    if any((each.coordinates.rank, len(each.coordinates.shape)) != (rank, len(shape)) for each in parts):
        raise UnsupportedError("the tensors must have equally many sparse and dense dimensions")
    offsets = itertools.accumulate((each.shape[axis] for each in tensors), initial=0)
    columns, rows = [], []
    for (held, values), offset in zip(parts, offsets):
        indices = held.indices.clone()
        if axis < rank:
            indices[axis] += offset
        else:
            wide = values.new_zeros((held.count, *shape[rank:]))
            values = wide.slice_scatter(values, axis - rank + 1, offset, offset + held.shape[axis])
        columns.append(indices)
        rows.append(values)
    return pack(Coordinates(shape, cat(columns, 1), False), cat(rows))


@SPARSE.handles("stack")
def _stack(request: Request) -> Tensor:
    dense_result(request)
    tensors, dim = request.arguments.values()
    return cat([each.unsqueeze(dim) for each in tensors], dim)


@SPARSE.implements("hstack")
def _hstack(tensors: Sequence[Tensor]) -> Tensor:
    return cat(tensors, 1 if tensors[0].ndim > 1 else 0)


@SPARSE.implements("vstack")
def _vstack(tensors: Sequence[Tensor]) -> Tensor:
    return cat([each if each.ndim > 1 else each.unsqueeze(0) for each in tensors])
