"""Where a sparse tensor's stored values lie. Operators work on coordinates, which every layout can give."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self, cast

from ..._backends.devices import CPU, Device
from ..._core import modes
from ..._core.dispatch.declare import PUBLIC
from ..._core.dispatch.kinds import Table
from ..._core.tensor.base import Tensor
from ..._core.tensor.formats import TensorLayout
from ..._ops.creation.ranges import arange
from ..._ops.reductions.searching import searchsorted
from ..._ops.views.joining import cat, stack
from ..._ops.views.padding import constant_pad_nd
from ..._ops.views.repeating import repeat_interleave
from ..._rules.dtypes import int64
from ..._rules.errors import ShapeError
from ..._rules.shapes import Shape, contiguous_strides, numel, show
from ..packed import Packed, Structure, pack, stored, structure_of, support_basics, unpack

SPARSE = Table("sparse", "call to_dense() first")
support_basics(SPARSE, casts=True)

BY_ROWS = (TensorLayout.sparse_csr, TensorLayout.sparse_bsr)
BY_COLUMNS = (TensorLayout.sparse_csc, TensorLayout.sparse_bsc)
BLOCKED = (TensorLayout.sparse_bsr, TensorLayout.sparse_bsc)


class Sparse(Packed):
    __slots__ = ()
    _table = SPARSE

    def _fields(self) -> dict[str, Any]:
        pattern = pattern_of(self)
        shared = {"values": stored(self), "size": pattern.shape, "layout": pattern.layout.name}
        return pattern.fields() | shared

    @classmethod
    def _from_fields(cls, **fields: Any) -> Tensor:
        layout = TensorLayout.__members__.get(fields.pop("layout"))
        if layout is TensorLayout.sparse_coo:
            return cast(Tensor, PUBLIC["sparse_coo_tensor"](**fields))
        return cast(Tensor, PUBLIC["sparse_compressed_tensor"](layout=layout, **fields))


def frozen(indices: Tensor) -> Tensor:
    """Indices that the caller owns, made fit to keep: SciPy trusts them, and a graph may save them."""
    if indices._spec.inference:
        with modes.using(inference=False):
            indices = indices.clone()
    if indices.device is CPU:
        indices._data.flags.writeable = False
    return indices


def counting(count: int, like: Tensor) -> Tensor:
    return arange(count, device=like.device)


def summed_at(values: Tensor, slots: Tensor, count: int) -> Tensor:
    """`count` rows, each the sum of the values whose slot it is."""
    return values.new_zeros((count, *values.shape[1:])).index_add_(0, slots, values)


def _starts(counts: Tensor) -> Tensor:
    return constant_pad_nd(counts.cumsum(-1), (1, 0))


class Pattern(Structure):
    shape: Shape
    layout: TensorLayout
    coalesced: bool

    @property
    def kind(self) -> type[Packed]:
        return Sparse

    def outline(self, values: Tensor) -> Shape:
        return self.shape

    @property
    @abstractmethod
    def coordinates(self) -> Coordinates: ...

    @abstractmethod
    def fields(self) -> dict[str, Any]: ...

    def listed(self, values: Tensor) -> Tensor:
        """Stored values as one row for each of the coordinates."""
        return values

    def unlisted(self, values: Tensor) -> Tensor:
        return values

    def values_of(self, grad: Tensor) -> Tensor:
        if self.coalesced and isinstance(grad, Sparse) and pattern_of(grad) is self:
            return unpack(grad)
        return self.unlisted(self.coordinates.read(grad))


class Merger(NamedTuple):
    """The distinct coordinates in order, and which of them each of the original entries has."""

    coordinates: Coordinates
    slots: Tensor


@dataclass(eq=False)
class Coordinates(Pattern):
    shape: Shape
    # One column of int64 for each entry.
    indices: Tensor
    # Whether the entries are distinct and sorted.
    coalesced: bool
    layout = TensorLayout.sparse_coo

    def __post_init__(self) -> None:
        if numel(self.shape) >= 1 << 63:
            raise ShapeError(f"{show(self.shape)} has too many elements to number")
        self.indices = frozen(self.indices)
        self.rank, self.count = self.indices._spec.shape
        self.coalesced = self.coalesced or self.count < 2

    @property
    def coordinates(self) -> Coordinates:
        return self

    def fields(self) -> dict[str, Any]:
        return {"indices": self.indices, "is_coalesced": self.coalesced}

    def to(self, device: Device) -> Self:
        return self if device is self.indices.device else replace(self, indices=self.indices.to(device))

    def along(self, axes: Sequence[int], shape: Shape) -> Coordinates:
        """The same entries with only these of their coordinates."""
        in_order = list(axes) == list(range(self.rank))
        return Coordinates(shape, self.indices[list(axes)], self.coalesced and in_order)

    @cached_property
    def keys(self) -> Tensor:
        """Each entry's place in row-major order."""
        keys = self.indices.new_zeros(self.count)
        for row, stride in zip(self.indices, contiguous_strides(self.shape[: self.rank])):
            keys.add_(row, alpha=stride)
        return frozen(keys)

    @cached_property
    def merger(self) -> Merger:
        keys, slots = self.keys.unique(return_inverse=True)
        return Merger(at_keys(self.shape, self.rank, keys), frozen(slots))

    @cached_property
    def row_starts(self) -> Tensor:
        """Where each row of a coalesced matrix begins, and where the last ends."""
        return frozen(_starts(self.indices[0].bincount(minlength=self.shape[0])))

    def merged(self, values: Tensor) -> Entries:
        if self.coalesced:
            return Entries(self, values)
        distinct, slots = self.merger
        return Entries(distinct, summed_at(values, slots, distinct.count))

    def gradient(self, values: Tensor) -> Tensor:
        if self.coalesced:
            return pack(self, values)
        # Entries that repeat all have the element's gradient, which must not be counted twice.
        distinct, slots = self.merger
        chosen = slots.new_zeros(distinct.count).index_copy_(0, slots, counting(self.count, slots))
        return pack(distinct, values.index_select(0, chosen))

    def find(self, wanted: Coordinates) -> tuple[Tensor, Tensor]:
        """Which of `wanted` are among these coalesced coordinates, and where."""
        places = searchsorted(self.keys, wanted.keys)
        found = (constant_pad_nd(self.keys, (0, 1), -1)[places] == wanted.keys).nonzero()[:, 0]
        return found, places[found]

    def read(self, source: Tensor) -> Tensor:
        """The elements of a dense or sparse tensor at these coordinates."""
        if not isinstance(source, Sparse):
            return (
                source[tuple(self.indices)] if self.rank else source.expand(self.count, *self.shape).clone()
            )
        held, values = coalesced(source)
        if held is self:
            return values
        if held.rank != self.rank:
            held, values = with_rank(Entries(held, values), self.rank)
        found, places = held.find(self)
        return summed_at(values.index_select(0, places), found, self.count)


def at_keys(shape: Shape, rank: int, keys: Tensor) -> Coordinates:
    """The coordinates of distinct, sorted places in row-major order."""
    rows = [keys // stride % max(size, 1) for size, stride in zip(shape, contiguous_strides(shape[:rank]))]
    return Coordinates(shape, stack(rows) if rows else keys.new_zeros(0, keys.shape[0]), True)


class Entries(NamedTuple):
    coordinates: Coordinates
    values: Tensor


def with_rank(entries: Entries, rank: int) -> Entries:
    """Coalesced entries with more or fewer of their axes sparse."""
    held, values = entries
    shape, inner = held.shape, numel(held.shape[min(rank, held.rank) : max(rank, held.rank)])
    if rank > held.rank:
        keys = (held.keys[:, None] * inner + counting(inner, values)).flatten()
        return Entries(at_keys(shape, rank, keys), values.reshape(keys.shape[0], *shape[rank:]))
    keys, slots = (held.keys // max(inner, 1)).unique(return_inverse=True)
    spread = summed_at(values, slots * inner + held.keys % max(inner, 1), keys.shape[0] * inner)
    return Entries(at_keys(shape, rank, keys), spread.view(keys.shape[0], *shape[rank:]))


@dataclass(eq=False)
class Compressed(Pattern):
    """A batch of matrices, whose rows or columns each list their entries in order."""

    shape: Shape
    layout: TensorLayout
    starts: Tensor
    positions: Tensor
    # The rows and columns of one entry, or nothing if it is one element.
    block: Shape
    coalesced = True

    def __post_init__(self) -> None:
        self.starts, self.positions = frozen(self.starts), frozen(self.positions)
        self.batch = self.starts._spec.shape[:-1]
        self.dense = self.shape[len(self.batch) + 2 :]

    def fields(self) -> dict[str, Any]:
        return {"compressed_indices": self.starts, "plain_indices": self.positions}

    def to(self, device: Device) -> Self:
        if device is self.starts.device:
            return self
        return replace(self, starts=self.starts.to(device), positions=self.positions.to(device))

    @cached_property
    def coordinates(self) -> Coordinates:
        lines = self.starts.shape[-1] - 1
        # The row or column of each entry, counted through the whole batch.
        owners = repeat_interleave(self.starts.diff().flatten().to(int64))
        pair = [owners % max(lines, 1), self.positions.flatten().to(int64)]
        rows, columns = pair if self.layout in BY_ROWS else reversed(pair)
        indices = stack([rows, columns])
        if self.batch:
            indices = cat([at_keys(self.batch, len(self.batch), owners // max(lines, 1)).indices, indices])
        if self.block:
            inside = at_keys(self.block, 2, counting(numel(self.block), indices)).indices
            indices = indices[:, :, None].repeat(1, 1, inside.shape[1])
            indices[-2:] = indices[-2:] * indices.new_tensor(self.block)[:, None, None] + inside[:, None]
        return Coordinates(self.shape, indices.flatten(1), self.layout is TensorLayout.sparse_csr)

    def listed(self, values: Tensor) -> Tensor:
        return values.flatten(0, len(self.batch) + len(self.block))

    def unlisted(self, values: Tensor) -> Tensor:
        return values.reshape((*self.positions.shape, *self.block, *self.dense))


def pattern_of(tensor: Tensor) -> Pattern:
    pattern: Pattern = structure_of(tensor)
    return pattern


def entries_of(tensor: Tensor) -> Entries:
    """The entries as they are stored, where one place may have several, to be added up."""
    pattern = pattern_of(tensor)
    return Entries(pattern.coordinates, pattern.listed(unpack(tensor)))


def coalesced(tensor: Tensor) -> Entries:
    coordinates, values = entries_of(tensor)
    return coordinates.merged(values)


def require_blocks(sparse_shape: Shape, layout: TensorLayout, block: Shape) -> Shape:
    """The height and width of an entry."""
    if len(sparse_shape) < 2:
        raise ShapeError(f"{layout.name} needs at least 2 sparse dimensions, not {len(sparse_shape)}")
    (rows, columns), (height, width) = sparse_shape[-2:], block or (1, 1)
    if min(height, width) < 1 or rows % height or columns % width:
        raise ShapeError(f"blocks of {show(block)} do not tile a matrix of {show((rows, columns))}")
    return height, width


def compress(entries: Entries, layout: TensorLayout, block: Shape) -> Tensor:
    """Entries whose last two sparse axes are those of the matrices, in a compressed layout."""
    held, values = entries
    height, width = require_blocks(held.shape[: held.rank], layout, block)
    *batch, rows, columns = held.shape[: held.rank]
    row, column, matrices = held.indices[-2], held.indices[-1], numel(batch)
    sides = [(row // height, rows // height), (column // width, columns // width)]
    (line, lines), (position, length) = sides if layout in BY_ROWS else reversed(sides)
    matrix = held.keys // max(rows * columns, 1)
    keys, slots = ((matrix * lines + line) * length + position).unique(return_inverse=True)
    counts = (keys // max(length, 1)).bincount(minlength=matrices * lines).view(*batch, lines)
    each = keys.shape[0] // max(matrices, 1)
    if batch and (counts.sum(-1) != each).any():
        raise ShapeError("each matrix of a compressed batch must have the same number of entries")
    starts, positions = _starts(counts), (keys % max(length, 1)).view(*batch, each)
    pattern = Compressed(held.shape, layout, starts, positions, block)
    slots = (slots * height + row % height) * width + column % width
    return pack(pattern, pattern.unlisted(summed_at(values, slots, keys.shape[0] * height * width)))


def laid_out_as(model: Tensor, entries: Entries) -> Tensor:
    pattern = pattern_of(model)
    if isinstance(pattern, Compressed):
        return compress(entries, pattern.layout, pattern.block)
    return pack(*entries)
