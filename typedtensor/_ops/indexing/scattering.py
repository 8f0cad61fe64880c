"""Operators that write to the elements that an index tensor names."""

from __future__ import annotations

from typing import Literal

from ..._backends.devices import META
from ..._core.dispatch.declare import BOTH
from ..._core.dispatch.mutation import records
from ..._core.tensor.base import Operand, Tensor
from ..._rules.dtypes import bool_, int64
from ..._rules.errors import ArgumentTypeError, ShapeError
from ..._rules.promotion import Number, require_dtype
from ..._rules.shapes import at_most, is_literal, match_shapes
from ..views.filling import filler
from ..views.reshaping import flatten, reshape, reshape_to, with_rank
from ..views.slicing import narrowed
from .advanced import STRICT_OUT, Write, mask_positions, writes
from .gathering import along_axis, is_empty, on_axis
from .reducing import Reduction
from .selections import Flat


def _scattered(input: Tensor, dim: int, index: Tensor, src: Operand, accumulate: bool = False) -> Write:
    selection, index = along_axis(input, dim, index)
    if not isinstance(src, Tensor):
        return Write(input, selection, (index,), filler(src, input), accumulate)
    if is_empty(index):
        return Write(input, selection, (index,), reshape_to(narrowed(src.flatten(), 0, 0, 0), index.shape))
    if max(src.ndim, 1) != max(index.ndim, 1):
        raise ShapeError(f"src must have the index's {index.ndim} dimensions, not {src.ndim}")
    index, src = with_rank(index, 1), with_rank(src, 1)
    for axis, (size, limit) in enumerate(zip(index.shape, src.shape)):
        if not at_most(size, limit):
            raise ShapeError(f"the index's size {size} exceeds src's {limit} at axis {axis}")
        if not is_literal(limit - size, 0):
            src = narrowed(src, axis, 0, size)
    return Write(input, selection, (index,), src, accumulate)


@writes(BOTH | STRICT_OUT)
def scatter(
    input: Tensor,
    dim: int,
    index: Tensor,
    src: Operand | None = None,
    *,
    value: Number | None = None,
    reduce: Literal["add", "multiply"] | None = None,
) -> Write:
    """A copy with `src` or a number written where `gather` would read, or added or multiplied in.

    With `dim=1`, `result[i, index[i, j]] = src[i, j]`. The tensors have one rank, and the result has the
    shape of `input`.

    >>> tt.zeros(2, 3).scatter(1, tt.tensor([[2], [0]]), 1.0)
    FloatTensor2D[2, 3]([[0., 0., 1.],
                         [1., 0., 0.]])
    """
    source = value if src is None else src
    if source is None or (src is not None and value is not None):
        raise ArgumentTypeError("give either src or value")
    write = _scattered(input, dim, index, source, accumulate=reduce == "add")
    return Reduction.of(write, "prod", include_self=True) if reduce == "multiply" else write


@writes(BOTH | STRICT_OUT, autocast="widest")
def scatter_add(input: Tensor, dim: int, index: Tensor, src: Tensor) -> Write:
    """A copy with `src` added where `gather` would read.

    With `dim=0`, `result[index[i]] += src[i]`, so values sent to one place add up. The result has the shape
    of `input`.

    >>> tt.zeros(3).scatter_add(0, tt.tensor([0, 2, 2]), tt.tensor([1.0, 2.0, 3.0]))
    FloatTensor1D[3]([1., 0., 5.])
    """
    return _scattered(input, dim, index, src, accumulate=True)


@writes(BOTH | STRICT_OUT)
def scatter_reduce(
    input: Tensor,
    dim: int,
    index: Tensor,
    src: Tensor,
    reduce: Literal["sum", "prod", "mean", "amax", "amin", "max", "min"],
    *,
    include_self: bool = True,
) -> Write:
    """A copy in which each place that `index` names holds the reduction of the values sent to it.

    `reduce` is "sum", "prod", "mean", "amax" or "amin". The element of `input` takes part if `include_self`.
    The shapes are as in `scatter`.

    >>> index, src = tt.tensor([0, 1, 1]), tt.tensor([1.0, 2.0, 4.0])
    >>> tt.zeros(2).scatter_reduce(0, index, src, "mean", include_self=False)
    FloatTensor1D[2]([1., 3.])
    """
    return Reduction.of(_scattered(input, dim, index, src), reduce, include_self)


def _on_positions(input: Tensor, dim: int, index: Tensor, source: Tensor, accumulate: bool = False) -> Write:
    selection, index = on_axis(input, dim, index)
    source = with_rank(source, 1)
    match_shapes(source.shape, selection.shape(input.shape, (index,)), "source")
    return Write(input, selection, (index,), source, accumulate)


@writes(BOTH | STRICT_OUT)
def index_add(input: Tensor, dim: int, index: Tensor, source: Tensor, *, alpha: Number = 1) -> Write:
    """A copy with each slice of `source`, times `alpha`, added at the position along `dim` in `index`.

    `source` has the length of `index` along `dim`, and otherwise the shape of `input`. Repeated positions add
    up.

    >>> tt.zeros(2, 2).index_add(0, tt.tensor([1, 1, 0]), tt.ones(3, 2))
    FloatTensor2D[2, 2]([[1., 1.],
                         [2., 2.]])
    """
    write = _on_positions(input, dim, index, source, accumulate=True)
    if not is_literal(alpha, 1):
        write.values = write.values * filler(alpha, input)
    return write


@writes(BOTH | STRICT_OUT)
def index_copy(input: Tensor, dim: int, index: Tensor, source: Tensor) -> Write:
    """A copy with each slice of `source` written at the position along `dim` in `index`."""
    require_dtype(index.dtype, (int64,), "index")
    return _on_positions(input, dim, index, source)


@writes(BOTH | STRICT_OUT)
def index_reduce(
    input: Tensor,
    dim: int,
    index: Tensor,
    source: Tensor,
    reduce: Literal["prod", "mean", "amax", "amin"],
    *,
    include_self: bool = True,
) -> Write:
    """A copy in which each position along `dim` in `index` holds the reduction of the slices sent to it."""
    return Reduction.of(_on_positions(input, dim, index, source), reduce, include_self)


@writes(BOTH)
def index_fill(input: Tensor, dim: int, index: Tensor, value: Operand) -> Write:
    """A copy with one value at the positions along `dim` that `index` names."""
    require_dtype(index.dtype, (int64,), "index")
    selection, index = on_axis(input, dim, index, negatives=True)
    if records(value) and index.device is not META:
        # A position that is named twice must count once in the value's gradient.
        named = index.new_zeros(input.shape[dim] if input.ndim else 1, dtype=bool_)
        index = flatten(mask_positions(Write(named, Flat(), (index,), filler(True, named)).in_place()))
    return Write(input, selection, (index,), filler(value, input))


@writes(BOTH)
def put(input: Tensor, index: Tensor, source: Tensor, accumulate: bool = False) -> Write:
    """A copy with `source` written where `take` would read, or added there."""
    require_dtype(index.dtype, (int64,), "index")
    return Write(input, Flat(), (index,), reshape(source, index.shape), accumulate)
