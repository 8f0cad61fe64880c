"""Matrices and grids with a fixed pattern."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

from ..._backends.backend import Array, Backend
from ..._backends.devices import Device
from ..._core.dispatch.declare import EVERYDAY, FACTORY, FUNCTION, METHOD, composite, primitive
from ..._core.dispatch.mutation import require_writable
from ..._core.dispatch.plan import Plan
from ..._core.dispatch.step import common_device
from ..._core.tensor.base import Tensor
from ..._rules.dtypes import DType, default_dtype, int64
from ..._rules.errors import ArgumentError, ArgumentTypeError
from ..._rules.promotion import Number, require_index, same_dtype, to_accumulator
from ..._rules.shapes import (
    at_most,
    is_literal,
    match,
    numel,
    replaced,
    require_min_rank,
    require_rank,
    require_sizes,
)
from ..._rules.unknown import unknown_size
from ..views.joining import cat
from .filled import LIKE


@primitive(FACTORY | EVERYDAY)
def eye(n: int, m: int | None = None, *, dtype: DType | None = None, device: Device | None = None) -> Plan:
    """A matrix of `n` rows and `m` columns with ones on its diagonal. It is square by default.

    >>> tt.eye(2, 3)
    FloatTensor2D[2, 3]([[1., 0., 0.],
                         [0., 1., 0.]])
    """
    dtype = dtype or default_dtype()
    return Plan((n, n if m is None else m), dtype, lambda xp: xp.eye(n, m, dtype=dtype._numpy), device=device)


@composite(METHOD)
def fill_diagonal_(input: Tensor, fill_value: Number, wrap: bool = False) -> Tensor:
    """Sets the main diagonal. With `wrap`, a tall matrix's starts again after each square and one row."""
    require_min_rank(input.shape, 2)
    require_writable(input, allow_overlap=True)
    diagonal = input
    for axis in range(1, input.ndim):
        if input.ndim > 2:
            match(input.shape[0], input.shape[axis], f"at axis {axis}")
        diagonal = diagonal.diagonal(0, 0, -1)
    diagonal.fill_(fill_value)
    if wrap and input.ndim == 2 and input._data is not None:
        period = input.shape[1] + 1
        starts = input.shape[0] // period
        input[: starts * period].unflatten(0, (starts, period)).diagonal(0, 1, 2).fill_(fill_value)
        input[starts * period :].diagonal().fill_(fill_value)
    return input


def _lower_count(rows: int, columns: int, offset: int) -> int:
    """The number of elements on and below a diagonal."""

    def triangle(side: int) -> int:
        return max(side, 0) * (side + 1) // 2

    def through(row: int) -> int:
        return triangle(row + offset) - triangle(row + offset - columns)

    return through(rows) - through(0)


@primitive()
def _triangle_indices(
    rows: int, columns: int, offset: int, upper: bool, dtype: DType | None, device: Device | None
) -> Plan:
    require_sizes((rows, columns))
    count = unknown_size()
    if type(rows) is type(columns) is type(offset) is int:
        count = _lower_count(columns, rows, -offset) if upper else _lower_count(rows, columns, offset)

    def kernel(xp: Backend) -> Array:
        # Only rows that hold something are visited, however many there are.
        first, last = (0, min(rows, columns - offset)) if upper else (max(-offset, 0), rows)
        result = xp.zeros((2, count), "int64")
        if count:
            row = xp.arange(first, last)
            edge = (row + max(-rows, min(offset, columns)) + (not upper)).clip(0, columns)
            lengths = columns - edge if upper else edge
            ends, position = lengths.cumsum(), xp.arange(count)
            index = xp.searchsorted(ends, position, side="right")
            result[0], result[1] = row[index], position - ends[index] + (columns if upper else edge[index])
        return result

    return Plan((2, count), require_index(dtype or int64, "dtype"), kernel, device=device)


@composite(LIKE | EVERYDAY)
def tril_indices(
    row: int, col: int, offset: int = 0, *, dtype: DType | None = None, device: Device | None = None
) -> Tensor:
    """The row and column of each element on and below a diagonal of a matrix, as a [2, N] tensor."""
    return _triangle_indices(row, col, offset, False, dtype, device)


@composite(LIKE | EVERYDAY)
def triu_indices(
    row: int, col: int, offset: int = 0, *, dtype: DType | None = None, device: Device | None = None
) -> Tensor:
    """The row and column of each element on and above a diagonal of a matrix, as a [2, N] tensor."""
    return _triangle_indices(row, col, offset, True, dtype, device)


@composite(FUNCTION | EVERYDAY)
def vander(x: Tensor, N: int | None = None, increasing: bool = False) -> Tensor:
    """The first `N` powers of each element of a vector, one row each, by default the highest first."""
    require_rank(x.shape, 1, what="x")
    count = x.shape[0] if N is None else N
    if not at_most(0, count):
        raise ArgumentError(f"N must not be negative, not {count}")
    column = x.to(to_accumulator(x.dtype)).unsqueeze(1)
    if is_literal(count, 0):
        return column.new_zeros(x.shape[0], 0)
    powers = cat([column.new_ones(column.shape), column.expand(x.shape[0], count - 1)], 1).cumprod(1)
    return powers if increasing else powers.flip(1)


@composite(FUNCTION)
def meshgrid(
    *tensors: Tensor | Sequence[Tensor], indexing: Literal["ij", "xy"] | None = None
) -> tuple[Tensor, ...]:
    """Views of each vector, spread over the grid that all of them span. "xy" swaps the first two axes.

    With `indexing="ij"`, vectors of [H] and [W] give two tensors of [H, W].

    >>> rows, columns = tt.meshgrid(tt.arange(2), tt.arange(3), indexing="ij")
    >>> rows.tolist(), columns.tolist()
    ([[0, 0, 0], [1, 1, 1]], [[0, 1, 2], [0, 1, 2]])
    """
    given = tensors[0] if len(tensors) == 1 and not isinstance(tensors[0], Tensor) else tensors
    vectors = [each for each in given if isinstance(each, Tensor)]
    if len(vectors) < len(given):
        raise ArgumentTypeError("the arguments must be tensors, or one sequence of them")
    if not vectors:
        raise ArgumentError("there are no tensors to span a grid")
    same_dtype(*vectors)
    common_device(vectors)
    axes = list(range(len(vectors)))
    if indexing == "xy":
        axes[:2] = axes[1::-1]
    for each in vectors:
        require_rank(each.shape, 0, 1, what="each tensor")
    sizes = [numel(vectors[axis].shape) for axis in axes]
    return tuple(
        each.view(replaced([1] * len(axes), axis, sizes[axis])).expand(sizes)
        for axis, each in zip(axes, vectors)
    )
