"""Conversions between layouts, and the parts of a sparse tensor.

To the checker every tensor looks dense, so there each operator gives only its dtype and shape.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ..._core.dispatch.declare import BOTH, METHOD, OPAQUE, PROPERTY, composite
from ..._core.modes import local
from ..._core.tensor.base import Tensor
from ..._core.tensor.formats import TensorLayout
from ..._rules.dtypes import DType, int32, int64
from ..._rules.errors import ArgumentError, AutogradError, ShapeError, UnsupportedError
from ..._rules.shapes import Shape, match_shapes, numel, require_min_rank, show
from ..._rules.unknown import unknown_size
from ..packed import pack, stored, unpack
from .creation import no_entries
from .patterns import (
    BLOCKED,
    BY_COLUMNS,
    BY_ROWS,
    SPARSE,
    Compressed,
    Coordinates,
    Entries,
    Pattern,
    Sparse,
    coalesced,
    compress,
    entries_of,
    laid_out_as,
    pattern_of,
    require_blocks,
    summed_at,
)

COO = (TensorLayout.sparse_coo,)
COMPRESSED = BY_ROWS + BY_COLUMNS

SPARSE.implements("layout")(lambda input: pattern_of(input).layout)


def require_layout(
    input: Tensor, layouts: Sequence[TensorLayout] = COO + COMPRESSED, what: str = "input"
) -> None:
    if not local.mode.symbolic and input.layout not in layouts:
        wanted = "sparse" if len(layouts) > len(COMPRESSED) else " or ".join(each.name for each in layouts)
        raise UnsupportedError(f"{what} must be {wanted}, not {input.layout.name}")


def _declare_layout_test(name: str, *layouts: TensorLayout) -> None:
    def test(input: Tensor) -> bool:
        return isinstance(input, Sparse) and input.layout in layouts

    test.__doc__ = f"Whether the layout is {' or '.join(f'`{each.name}`' for each in layouts)}."
    composite(PROPERTY | OPAQUE, name, kind="sparse")(test)


_declare_layout_test("is_sparse", *COO)
_declare_layout_test("is_sparse_compressed", *COMPRESSED)
for _layout in COMPRESSED:
    _declare_layout_test(f"is_{_layout.name}", _layout)


@composite(METHOD, kind="sparse")
def to_dense(input: Tensor, dtype: DType | None = None, *, masked_grad: bool | None = None) -> Tensor:
    """A strided tensor of the same elements. Only those that a sparse tensor stores get a gradient."""
    if not isinstance(input, Sparse):
        return input if dtype is None else input.to(dtype)
    if masked_grad is False and input.requires_grad and local.mode.grad:
        raise UnsupportedError("a sparse tensor's gradient is always masked")
    held, values = entries_of(input)
    result = summed_at(values, held.keys, numel(held.shape[: held.rank])).view(held.shape)
    return result if dtype is None else result.to(dtype)


def nonzero_coordinates(input: Tensor, rank: int) -> Coordinates:
    present = input.detach() != 0
    present = present.flatten(rank).any(-1) if rank < input.ndim else present
    return Coordinates(tuple(input.shape), present.nonzero().T.contiguous(), True)


def _compressed(input: Tensor, layout: TensorLayout, block: Shape, rank: int) -> Tensor:
    """A block counts as one dense entry. The zeros inside it are stored too, and so get a gradient."""
    shape = tuple(input.shape)
    height, width = require_blocks(shape[:rank], layout, block)
    if block:
        grid = (shape[rank - 2] // height, height, shape[rank - 1] // width, width)
        input = input.view(*shape[: rank - 2], *grid, *shape[rank:]).transpose(rank - 1, rank)
    coordinates = nonzero_coordinates(input, rank)
    pattern = pattern_of(compress(Entries(coordinates, coordinates.read(input.detach())), layout, ()))
    assert isinstance(pattern, Compressed)
    return pack(replace(pattern, shape=shape, block=block), pattern.values_of(input))


def _convert(input: Tensor, layout: TensorLayout, block: Shape, dense_dim: int | None) -> Tensor:
    if not isinstance(input, Sparse):
        rank = input.ndim - (dense_dim or 0)
        if layout not in COO:
            return _compressed(input, layout, block, rank)
        coordinates = nonzero_coordinates(input, rank)
        return pack(coordinates, coordinates.read(input))
    pattern = pattern_of(input)
    if dense_dim not in (None, input.dense_dim()):
        raise ArgumentError(f"the {input.dense_dim()} dense dimensions of a sparse tensor cannot change")
    if pattern.layout is layout and getattr(pattern, "block", ()) == block:
        return input
    if layout in COO:
        coordinates, values = entries_of(input)
        return pack(coordinates, values.clone())
    return compress(entries_of(input), layout, block)


@composite(METHOD, kind="sparse")
def to_sparse(
    input: Tensor,
    sparse_dim: int | None = None,
    *,
    layout: TensorLayout | None = None,
    blocksize: int | Sequence[int] | None = None,
    dense_dim: int | None = None,
) -> Tensor:
    """The same elements in a sparse layout, by default COO. The last `dense_dim` axes stay dense."""
    layout = layout or TensorLayout.sparse_coo
    if layout not in COO + COMPRESSED:
        raise ArgumentError(f"layout must be sparse, not {layout.name}")
    if (blocksize is None) == (layout in BLOCKED):
        raise ArgumentError(f"{layout.name} {'needs a' if blocksize is None else 'takes no'} blocksize")
    block = (blocksize, blocksize) if isinstance(blocksize, int) else tuple(blocksize or ())
    if len(block) != 2 * (layout in BLOCKED):
        raise ArgumentError(f"blocksize must be rows and columns, not {show(block)}")
    if sparse_dim is not None:
        if dense_dim is not None or layout not in COO:
            raise ArgumentError("sparse_dim goes with neither dense_dim nor a compressed layout")
        if not min(input.ndim, 1) <= sparse_dim <= input.ndim:
            raise ShapeError(f"a {input.ndim}D tensor cannot have {sparse_dim} sparse dimensions")
        dense_dim = input.ndim - sparse_dim
    least = min(input.ndim, 1) if layout in COO else 2
    require_min_rank(input.shape, least)
    if dense_dim is not None and not 0 <= dense_dim <= input.ndim - least:
        raise ShapeError(f"a {input.ndim}D {layout.name} tensor cannot have {dense_dim} dense dimensions")
    return input.clone() if local.mode.symbolic else _convert(input, layout, block, dense_dim)


@composite(METHOD, kind="sparse")
def to_sparse_coo(input: Tensor) -> Tensor:
    """The same elements as coordinates and values."""
    return to_sparse(input)


@composite(METHOD, kind="sparse")
def to_sparse_csr(input: Tensor, dense_dim: int | None = None) -> Tensor:
    """The same elements, listed row by row."""
    return to_sparse(input, layout=TensorLayout.sparse_csr, dense_dim=dense_dim)


@composite(METHOD, kind="sparse")
def to_sparse_csc(input: Tensor, dense_dim: int | None = None) -> Tensor:
    """The same elements, listed column by column."""
    return to_sparse(input, layout=TensorLayout.sparse_csc, dense_dim=dense_dim)


@composite(METHOD, kind="sparse")
def to_sparse_bsr(input: Tensor, blocksize: int | Sequence[int], dense_dim: int | None = None) -> Tensor:
    """The same elements in blocks, listed row by row."""
    return to_sparse(input, layout=TensorLayout.sparse_bsr, blocksize=blocksize, dense_dim=dense_dim)


@composite(METHOD, kind="sparse")
def to_sparse_bsc(input: Tensor, blocksize: int | Sequence[int], dense_dim: int | None = None) -> Tensor:
    """The same elements in blocks, listed column by column."""
    return to_sparse(input, layout=TensorLayout.sparse_bsc, blocksize=blocksize, dense_dim=dense_dim)


@composite(METHOD, kind="sparse")
def coalesce(input: Tensor) -> Tensor:
    """A COO tensor with its entries sorted, and those at one place added up."""
    require_layout(input, COO)
    return input if local.mode.symbolic or pattern_of(input).coalesced else pack(*coalesced(input))


@composite(METHOD | OPAQUE, kind="sparse")
def is_coalesced(input: Tensor) -> bool:
    """Whether a COO tensor's entries are known to be sorted and distinct."""
    require_layout(input, COO)
    return pattern_of(input).coalesced


def _require_coalesced(input: Tensor) -> None:
    require_layout(input)
    if not (local.mode.symbolic or pattern_of(input).coalesced):
        raise UnsupportedError("the entries may repeat; call coalesce() first")


def _of_some_rank(input: Tensor, dtype: DType, most: int) -> Tensor:
    """For the checker: a tensor of unknown sizes, and each rank from 1 to `most` in turn."""
    rank = next((rank for rank in range(1, most) if unknown_size() == 0), max(most, 1))
    return input.new_zeros([unknown_size() for _ in range(rank)], dtype=dtype)


@composite(METHOD, kind="sparse")
def _values(input: Tensor) -> Tensor:
    """The stored values of a sparse tensor as they are, coalesced or not, without history."""
    require_layout(input)
    return (
        _of_some_rank(input, input.dtype, input.ndim + 1) if local.mode.symbolic else stored(input).detach()
    )


@composite(METHOD, kind="sparse")
def values(input: Tensor) -> Tensor:
    """The stored values of a coalesced, compressed or nested tensor, in its own memory."""
    _require_coalesced(input)
    return _values(input) if local.mode.symbolic else unpack(input)


@composite(METHOD, kind="sparse")
def _indices(input: Tensor) -> Tensor:
    """The coordinates of a COO tensor as they are, coalesced or not."""
    require_layout(input, COO)
    if local.mode.symbolic:
        return input.new_zeros(unknown_size(), unknown_size(), dtype=int64)
    return pattern_of(input).coordinates.indices.detach()


@composite(METHOD, kind="sparse")
def indices(input: Tensor) -> Tensor:
    """The coordinates of a coalesced COO tensor, one column for each entry."""
    _require_coalesced(input)
    return _indices(input)


def _declare_indices(name: str, part: str, layouts: Sequence[TensorLayout], doc: str) -> None:
    def read(input: Tensor) -> Tensor:
        require_layout(input, layouts)
        if local.mode.symbolic:
            return _of_some_rank(input, int64 if unknown_size() == 0 else int32, input.ndim - 1)
        found: Tensor = getattr(pattern_of(input), part)
        return found.detach()

    read.__doc__ = doc
    composite(METHOD, name, kind="sparse")(read)


_declare_indices("crow_indices", "starts", BY_ROWS, "Where each row starts among the entries.")
_declare_indices("col_indices", "positions", BY_ROWS, "The column of each entry.")
_declare_indices("ccol_indices", "starts", BY_COLUMNS, "Where each column starts among the entries.")
_declare_indices("row_indices", "positions", BY_COLUMNS, "The row of each entry.")


@composite(METHOD | OPAQUE, kind="sparse")
def _nnz(input: Tensor) -> int:
    """The number of stored entries, in each matrix if the layout is compressed."""
    require_layout(input)
    pattern = pattern_of(input)
    return pattern.positions.shape[-1] if isinstance(pattern, Compressed) else pattern.coordinates.count


@composite(METHOD | OPAQUE, kind="sparse")
def sparse_dim(input: Tensor) -> int:
    """The number of axes that a sparse tensor's indices address, not counting a compressed batch."""
    if not isinstance(input, Sparse):
        return 0
    pattern = pattern_of(input)
    return 2 if isinstance(pattern, Compressed) else pattern.coordinates.rank


@composite(METHOD, kind="sparse")
def dense_dim(input: Tensor) -> int:
    """The number of last axes that each stored value spans."""
    batch = getattr(pattern_of(input), "batch", ()) if isinstance(input, Sparse) else ()
    return input.ndim - len(batch) - sparse_dim(input)


@composite(METHOD, kind="sparse")
def sparse_blocksize(input: Tensor) -> tuple[int, int]:
    """The rows and columns of one block of a BSR or BSC tensor."""
    require_layout(input, BLOCKED)
    rows, columns = (unknown_size(), unknown_size()) if local.mode.symbolic else input._parts[0].block
    return rows, columns


@composite(METHOD, kind="sparse")
def sparse_mask(input: Tensor, mask: Tensor) -> Tensor:
    """This tensor's elements at the places that a sparse `mask` stores, in the layout of `mask`."""
    require_layout(mask, what="mask")
    shape = match_shapes(input.shape, mask.shape, "input")
    if local.mode.symbolic:
        return input.new_zeros(shape)
    pattern: Pattern = pattern_of(mask) if pattern_of(mask).coalesced else coalesced(mask).coordinates
    return pack(pattern, pattern.values_of(input))


def _replace(input: Tensor, result: Tensor) -> Tensor:
    if input.requires_grad and local.mode.grad:
        raise AutogradError("a tensor that requires grad cannot be resized")
    Sparse._store(input, result, reshapes=True)
    return input


def _resize(input: Tensor, size: Sequence[int], sparse_dim: int, dense_dim: int, *, clear: bool) -> Tensor:
    if sparse_dim < 0 or dense_dim < 0 or len(size) != sparse_dim + dense_dim:
        raise ShapeError(f"{show(size)} does not have {sparse_dim} sparse and {dense_dim} dense dimensions")
    if local.mode.symbolic:
        return input.resize_(size)
    held, values = entries_of(input)
    if clear or not held.count:
        return _replace(input, laid_out_as(input, no_entries(tuple(size), sparse_dim, values)))
    if (held.rank, input.ndim) != (sparse_dim, len(size)) or any(map(int.__lt__, size, held.shape)):
        raise ShapeError(f"a sparse tensor that has entries can only grow, and not to {show(size)}")
    grown = values.new_zeros((held.count, *size[sparse_dim:]))
    grown[tuple(map(slice, values.shape))] = values
    return _replace(input, laid_out_as(input, Entries(held.along(range(held.rank), tuple(size)), grown)))


@composite(METHOD, kind="sparse")
def sparse_resize_(input: Tensor, size: Sequence[int], sparse_dim: int, dense_dim: int) -> Tensor:
    """Gives a COO tensor another shape and keeps its entries, so that one with any can only grow."""
    require_layout(input, COO)
    return _resize(input, size, sparse_dim, dense_dim, clear=False)


@composite(METHOD, kind="sparse")
def sparse_resize_and_clear_(input: Tensor, size: Sequence[int], sparse_dim: int, dense_dim: int) -> Tensor:
    """Gives a COO tensor another shape and no entries."""
    require_layout(input, COO)
    return _resize(input, size, sparse_dim, dense_dim, clear=True)


@composite(BOTH, kind="sparse")
def resize_as_sparse_(input: Tensor, the_template: Tensor) -> Tensor:
    """Gives a sparse tensor the shape and the dense axes of another of its layout."""
    require_layout(input)
    require_layout(the_template, (input.layout,), "the template")
    dense = 0 if local.mode.symbolic else dense_dim(the_template)
    return _resize(input, the_template.shape, the_template.ndim - dense, dense, clear=False)
