"""Reading and writing each channel's plane by flat positions, as max pooling and its inverse do."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

from ..._backends.backend import Array, Backend
from ..._backends.formulas.fusing import run_fused
from ..._backends.tiles import block_size, part, tiles
from ..._core.dispatch.declare import primitive
from ..._core.dispatch.plan import Plan
from ..._core.tensor.base import Tensor
from ..._rules.errors import AxisError
from ..._rules.shapes import Shape, numel, show
from ..indexing.accumulating import add_at


def _flat(xp: Backend, indices: Array, size: Sequence[int]) -> Array:
    """Positions within planes of `size`, as positions within all the planes."""
    planes, area = numel(indices.shape[: -len(size)]), numel(size)
    rows = indices.reshape(planes, numel(indices.shape[-len(size) :]))
    return (rows + xp.arange(planes)[:, None] * area).reshape(-1)


def first_largest(xp: Backend, axes: Shape, windows: Array, places: Array, last: int) -> Array:
    """A NaN wins, and of several the last does. The padding has the place -1."""
    first = xp.where((windows == windows.max(axes)) & (places >= 0), places, last).min(axes)
    nan = xp.where(windows != windows, places, -1).max(axes)
    return xp.where(nan >= 0, nan, first)


def _first_largest_at(
    xp: Backend, axes: Shape, origin: Array, places: Array, area: int, stride: int
) -> Array:
    return first_largest(xp, axes, xp.pick(origin, [(places, area, stride)]), places, area - 1)


def argmax_among(xp: Backend, array: Array, axes: Sequence[Array]) -> Array:
    """The flat position of each window's first maximum, or of its last NaN.

    Each spatial axis gives the positions along it as [planes or 1, windows, kernel].
    """
    rank = len(axes)
    size, count = array.shape[-rank:], [each.shape[1] for each in axes]
    planes, taps = array.reshape(-1, *size), numel([each.shape[2] for each in axes])
    result = xp.empty((len(planes), *count), xp.int64)
    spread = []
    for axis, positions in enumerate(axes):
        shape = [len(positions), *[1] * (2 * rank)]
        shape[1 + axis], shape[1 + rank + axis] = positions.shape[1:]
        spread.append(positions.reshape(shape))
    # One table of places serves all the planes, unless it would dwarf them.
    has_table = max(map(len, axes)) == 1 and numel(count) * taps <= array.size + block_size(xp)
    if result.size and has_table and xp.compiles(array.size * 8):
        places = reduce(lambda flat, axis: flat * size[axis] + spread[axis], range(1, rank), spread[0])
        flat = planes.reshape(len(planes), -1)
        origin, table = (
            flat[:, :1, None],
            xp.ascontiguousarray(places.reshape(1, -1, taps).mT.astype(xp.int32)),
        )
        operands = ((1,), origin, table, flat.shape[1], flat.strides[1])
        if flat.shape[1] < 1 << 31 and run_fused(
            xp, _first_largest_at, operands, (result.reshape(len(flat), 1, -1),), (1,)
        ):
            return result.reshape(*array.shape[:-rank], *count)
    for key in tiles(result.shape, block_size(xp) // taps) if result.size else ():
        coordinates = [part(each, (*key, *[slice(None)] * rank)) for each in spread]
        result[key] = _first_of_largest(xp, planes[key[0]], coordinates)
    return result.reshape(*array.shape[:-rank], *count)


def _first_of_largest(xp: Backend, planes: Array, coordinates: Sequence[Array]) -> Array:
    """`argmax_among` for coordinates that broadcast to [planes or 1, *windows, *kernel]."""
    rank, places = len(coordinates), 0
    for size, each in zip(planes.shape[1:], coordinates):
        places = places * size + each
    count = xp.asarray(places).shape[1 : 1 + rank]
    table = xp.reshape(places, (max(map(len, coordinates)), numel(count), -1))
    windows = planes.reshape(len(planes), -1)[xp.arange(len(planes))[:, None, None], table]
    best, is_nan = windows.argmax(2), xp.isnan(windows)
    if is_nan.any():
        best = xp.where(is_nan.any(2), xp.where(is_nan, table, -1).argmax(2), best)
    return xp.take_along_axis(xp.broadcast_to(table, windows.shape), best[..., None], 2).reshape(-1, *count)


@primitive()
def take_from_planes(input: Tensor, indices: Tensor, rank: int) -> Plan:
    size, shape = tuple(input.shape[-rank:]), indices.shape
    return Plan(
        shape,
        input.dtype,
        lambda xp, array, where: array.reshape(-1)[_flat(xp, where, size)].reshape(shape),
        lambda grad, indices: put_in_planes(grad, indices, size, accumulate=True),
        widen=False,
    )


@primitive()
def put_in_planes(input: Tensor, indices: Tensor, size: Sequence[int], accumulate: bool) -> Plan:
    """Planes of zeros that hold `input` at `indices`. Those to accumulate at are known to be in range."""
    shape = (*input.shape[: -len(size)], *size)

    def kernel(xp: Backend, values: Array, where: Array) -> Array:
        result = xp.zeros(shape, values.dtype)
        if accumulate and where.size:
            rows = (-1, numel(where.shape[-len(size) :]))
            planes, where = result.reshape(-1, numel(size)), where.reshape(rows)
            add_at(xp, planes, (xp.arange(len(planes))[:, None], where), values.reshape(rows))
        elif where.size:
            for index in (int(where.min()), int(where.max())):
                if not 0 <= index < numel(size):
                    raise AxisError(f"index {index} is out of range for an output of size {show(size)}")
            result.reshape(-1)[_flat(xp, where, size)] = values.reshape(-1)
        return result

    return Plan(shape, input.dtype, kernel, lambda grad, indices: take_from_planes(grad, indices, len(size)))
