"""Sparse tensors from indices and values, which are always checked."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ..._backends.devices import Device
from ..._core.dispatch.declare import FUNCTION, composite
from ..._core.dispatch.kinds import Request, as_declared
from ..._core.modes import local
from ..._core.tensor.base import Tensor
from ..._core.tensor.formats import TensorLayout, finish_creation
from ..._ops.creation.filled import zeros
from ..._ops.creation.from_data import as_tensor
from ..._rules.branching import Undecidable
from ..._rules.dtypes import DType, int64
from ..._rules.errors import ArgumentError, ArgumentTypeError, AxisError, ShapeError, UnsupportedError
from ..._rules.promotion import INTEGER, require_index, same_dtype
from ..._rules.shapes import Shape, match, match_shapes, require_min_rank, require_rank, require_sizes, show
from ..._rules.unknown import unknown_size
from ..packed import Packed, pack, stored
from .patterns import (
    BLOCKED,
    BY_COLUMNS,
    BY_ROWS,
    SPARSE,
    Compressed,
    Coordinates,
    Entries,
    Sparse,
    compress,
    pattern_of,
)


def _strided(data: object, dtype: DType | None, device: Device | None, what: str) -> Tensor:
    if isinstance(data, Packed):
        raise ArgumentTypeError(f"{what} must be dense")
    return as_tensor(data, dtype, device).rename(None)


def _own_indices(data: object, values: Tensor, what: str) -> Tensor:
    indices = _strided(data, None, values.device, what)
    if not local.mode.symbolic and not indices.numel() and indices.is_floating_point():
        return indices.to(int64)
    INTEGER.require(indices.dtype, what)
    return indices.clone()


def _require_within(indices: Tensor, size: int, what: str) -> None:
    if indices.numel():
        for index in (indices.min().item(), indices.max().item()):
            if not 0 <= index < size:
                raise AxisError(f"index {index} is out of range for {what} of size {size}")


def _extent(indices: Tensor) -> int:
    return max(int(indices.max()) + 1, 0) if indices.numel() else 0


def no_entries(shape: Shape, rank: int, like: Tensor) -> Entries:
    indices = like.new_zeros((rank, 0), dtype=int64)
    return Entries(Coordinates(require_sizes(shape), indices, True), like.new_zeros((0, *shape[rank:])))


@composite(FUNCTION, kind="sparse")
def sparse_coo_tensor(
    indices: object = None,
    values: object = None,
    size: Sequence[int] | None = None,
    *,
    dtype: DType | None = None,
    device: Device | None = None,
    pin_memory: bool = False,
    requires_grad: bool = False,
    check_invariants: bool | None = None,
    is_coalesced: bool | None = None,
) -> Tensor:
    """A tensor with `values[k]` at `indices[:, k]`, where repeats add up. A size alone gives all zeros.

    The indices are always checked, whatever `check_invariants` allows.
    """
    if values is None:
        if (indices is None) == (size is None):
            raise ArgumentTypeError("give indices and values, or only a size")
        sizes: Any = indices if size is None else size
        result = zeros(sizes, dtype=dtype, device=device, layout=TensorLayout.sparse_coo)  # type: ignore[call-arg]
    else:
        elements = _strided(values, dtype, device, "values")
        elements = elements if elements.ndim else elements[None]
        result = _from_coordinates(_own_indices(indices, elements, "indices"), elements, size, is_coalesced)
    return finish_creation(result, None, requires_grad, pin_memory)


def _from_coordinates(
    indices: Tensor, values: Tensor, size: Sequence[int] | None, is_coalesced: bool | None
) -> Tensor:
    require_rank(indices.shape, 2, what="indices")
    (rank, count), dense = indices.shape, values.shape[1:]
    match(count, values.shape[0], "as the number of entries in indices and values")
    if local.mode.symbolic:
        if size is None and type(rank) is not int:
            raise Undecidable
        size = (*(unknown_size() for _ in range(rank)), *dense) if size is None else size
    shape = require_sizes((*map(_extent, indices), *dense) if size is None else size)
    if type(rank) is int:
        if len(shape) != rank + len(dense):
            raise ShapeError(f"{show(shape)} does not have {rank} sparse and {len(dense)} dense dimensions")
        match_shapes(dense, shape[rank:], "each value")
    if local.mode.symbolic:
        return values.new_zeros(shape)
    for axis, row in enumerate(indices):
        _require_within(row, shape[axis], f"axis {axis}")
    pattern = Coordinates(shape, indices.to(int64), bool(is_coalesced))
    if is_coalesced and (pattern.keys.diff() <= 0).any():
        raise ArgumentError("is_coalesced is true, but the indices repeat or are not sorted")
    return pack(pattern, values)


def _require_ordered(starts: Tensor, positions: Tensor) -> None:
    count = positions.shape[-1]
    if (starts[..., 0] != 0).any() or (starts[..., -1] != count).any() or (starts.diff() < 0).any():
        raise ArgumentError(f"the compressed indices must rise from 0 to the number of entries, {count}")
    begins = positions.new_zeros((*positions.shape[:-1], count + 1)).scatter_(-1, starts.to(int64), 1)
    if ((positions.diff() <= 0) & (begins[..., 1:-1] == 0)).any():
        raise ArgumentError("the plain indices of each row or column must be sorted and distinct")


@composite(FUNCTION, kind="sparse")
def sparse_compressed_tensor(
    compressed_indices: object,
    plain_indices: object,
    values: object,
    size: Sequence[int] | None = None,
    *,
    dtype: DType | None = None,
    layout: TensorLayout | None = None,
    device: Device | None = None,
    pin_memory: bool = False,
    requires_grad: bool = False,
    check_invariants: bool | None = None,
) -> Tensor:
    """A tensor in one of the four compressed layouts. The indices are always checked."""
    if layout is None or layout not in BY_ROWS + BY_COLUMNS:
        raise ArgumentError(f"layout must be sparse_csr, sparse_csc, sparse_bsr or sparse_bsc, not {layout}")
    elements = _strided(values, dtype, device, "values")
    starts = _own_indices(compressed_indices, elements, "the compressed indices")
    positions = _own_indices(plain_indices, elements, "the plain indices")
    require_index(same_dtype(starts, positions), "the indices")
    require_min_rank(starts.shape, 1, "the compressed indices")
    require_rank(positions.shape, starts.ndim, what="the plain indices")
    batch = match_shapes(starts.shape[:-1], positions.shape[:-1], "the batch")
    first_dense = starts.ndim + 2 * (layout in BLOCKED)
    require_min_rank(elements.shape, first_dense, "values")
    match_shapes(elements.shape[: starts.ndim], positions.shape, "values")
    block, dense = tuple(elements.shape[starts.ndim : first_dense]), elements.shape[first_dense:]
    if any(type(side) is int and side < 1 for side in (*block, starts.shape[-1])):
        raise ShapeError("neither a block nor the compressed indices can be empty")
    order = slice(None, None, 1 if layout in BY_ROWS else -1)
    along, across = (block or (1, 1))[order]
    if size is None:
        length = (unknown_size() if local.mode.symbolic else _extent(positions)) * across
    else:
        require_rank(size, len(batch) + 2 + len(dense), what="size")
        length = require_sizes(size)[len(batch) + (layout in BY_ROWS)]
    sides = [(starts.shape[-1] - 1) * along, length]
    shape = (*batch, *sides[order], *dense)
    if local.mode.symbolic:
        return elements.new_zeros(shape if size is None else size)
    match_shapes(shape if size is None else size, shape, "size")
    if length % across:
        raise ShapeError(f"blocks of {show(block)} do not tile {show(shape)}")
    _require_within(positions, length // across, "a plain axis")
    _require_ordered(starts, positions)
    result = pack(Compressed(shape, layout, starts, positions, block), elements)
    return finish_creation(result, None, requires_grad, pin_memory)


def _declare_compressed(layout: TensorLayout) -> None:
    def build(starts: object, positions: object, values: object, size: Any, **options: Any) -> Tensor:
        if options.pop("layout") not in (None, layout):
            raise ArgumentError(f"layout must be {layout.name}")
        return sparse_compressed_tensor(starts, positions, values, size, layout=layout, **options)

    def by_rows(
        crow_indices: object,
        col_indices: object,
        values: object,
        size: Sequence[int] | None = None,
        *,
        dtype: DType | None = None,
        layout: TensorLayout | None = None,
        device: Device | None = None,
        pin_memory: bool = False,
        requires_grad: bool = False,
        check_invariants: bool | None = None,
    ) -> Tensor:
        options = {"dtype": dtype, "layout": layout, "device": device, "pin_memory": pin_memory}
        return build(crow_indices, col_indices, values, size, requires_grad=requires_grad, **options)

    def by_columns(
        ccol_indices: object,
        row_indices: object,
        values: object,
        size: Sequence[int] | None = None,
        *,
        dtype: DType | None = None,
        layout: TensorLayout | None = None,
        device: Device | None = None,
        pin_memory: bool = False,
        requires_grad: bool = False,
        check_invariants: bool | None = None,
    ) -> Tensor:
        options = {"dtype": dtype, "layout": layout, "device": device, "pin_memory": pin_memory}
        return build(ccol_indices, row_indices, values, size, requires_grad=requires_grad, **options)

    create, line = (by_rows, "row") if layout in BY_ROWS else (by_columns, "column")
    what = "blocks" if layout in BLOCKED else "elements"
    create.__doc__ = f"A matrix, or a batch of them, from where each {line} starts among its {what}."
    composite(FUNCTION, f"{layout.name}_tensor", kind="sparse")(create)


for _layout in BY_ROWS + BY_COLUMNS:
    _declare_compressed(_layout)


@SPARSE.handles("zeros empty new_zeros zeros_like")
def _all_zero(request: Request) -> Tensor:
    arguments, model = request.arguments, request.arguments.get("input")
    pattern = pattern_of(model) if isinstance(model, Sparse) else None
    layout = request.options.get("layout") or (pattern.layout if pattern else TensorLayout.strided)
    shape = tuple(request.first.shape if request.operator.name == "zeros_like" else arguments["size"])
    like = zeros(
        (0,),
        dtype=arguments["dtype"] or (None if model is None else model.dtype),
        device=arguments["device"] or (None if model is None else model.device),
    )
    if layout is TensorLayout.strided or local.mode.symbolic:
        return like.new_zeros(shape)
    if arguments.get("memory_format") is not None:
        raise UnsupportedError("a sparse tensor has no memory format")
    # A tensor like a sparse one has as many dense axes, and the same blocks.
    is_like = pattern is not None and pattern.layout is layout and "size" not in arguments
    entries = no_entries(shape, len(shape) - (request.first.dense_dim() if is_like else 0), like)
    if layout is TensorLayout.sparse_coo:
        return pack(*entries)
    block = pattern.block if is_like and isinstance(pattern, Compressed) else (1, 1) * (layout in BLOCKED)
    return compress(entries, layout, block)


@SPARSE.handles("new_ones new_full new_tensor ones_like full_like rand_like randn_like")
def _dense_like(request: Request) -> Any:
    layout, model = request.options.get("layout"), request.first
    is_new = request.operator.name.startswith("new_")
    if layout is not TensorLayout.strided and not (is_new and layout is None):
        raise UnsupportedError("the result would not be sparse; pass layout=tt.strided")
    return as_declared(request.but(input=stored(model).new_zeros(() if is_new else model.shape)))
