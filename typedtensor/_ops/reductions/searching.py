"""Binary search in sorted sequences."""

from __future__ import annotations

from typing import Literal

from ..._backends.backend import Array, Backend
from ..._core.dispatch.declare import BOTH, EXACT_OUT, OUT, composite, primitive
from ..._core.dispatch.plan import Plan
from ..._core.tensor.base import Tensor
from ..._rules import dtypes
from ..._rules.errors import ArgumentError
from ..._rules.promotion import REAL, REAL_NUMERIC, require_dtype, result_type
from ..._rules.shapes import match_shapes, require_min_rank, require_rank


def _bisect(xp: Backend, sequences: Array, values: Array, right: bool) -> Array:
    """Searches every sequence along the last axis at once."""
    length = sequences.shape[-1]
    low, high = xp.zeros(values.shape, xp.int64), xp.full(values.shape, length, xp.int64)
    for _ in range(length.bit_length()):
        middle = (low + high) >> 1
        probe = xp.take_along_axis(sequences, xp.minimum(middle, length - 1), -1)
        is_past = (probe > values if right else probe >= values) | (low == high)
        low, high = xp.where(is_past, low, middle + 1), xp.where(is_past, middle, high)
    return low


@primitive()
def _search(sequence: Tensor, values: Tensor | float, out_int32: bool, right: bool) -> Plan:
    shape = values.shape if isinstance(values, Tensor) else ()
    require_min_rank(sequence.shape, 1, "sorted_sequence")
    if sequence.ndim > 1:
        require_rank(shape, sequence.ndim, what="the values")
        match_shapes(sequence.shape[:-1], shape[:-1], "the leading axes")
    dtype = REAL_NUMERIC.require(result_type(sequence, values))
    REAL.require(result_type(values))

    def kernel(xp: Backend, ordered: Array, wanted: Array) -> Array:
        # NumPy ranks NaN above everything, where PyTorch's search just steps past it.
        if ordered.ndim == 1 and not xp.isnan(ordered[-1:]).any():
            return xp.searchsorted(ordered, wanted, "right" if right else "left")
        return _bisect(xp, ordered, wanted.ravel() if ordered.ndim == 1 else wanted, right).reshape(shape)

    return Plan(shape, dtypes.int32 if out_int32 else dtypes.int64, kernel, operands=dtype)


@composite(BOTH | OUT | EXACT_OUT)
def searchsorted(
    sorted_sequence: Tensor,
    input: Tensor | float,
    *,
    out_int32: bool = False,
    right: bool = False,
    side: Literal["left", "right"] | None = None,
    sorter: Tensor | None = None,
) -> Tensor:
    """Where each value would go in the sorted last axis: before its equals, or after them if `right`.

    The result has the shape of `input`. `sorted_sequence` is a vector, or has the same leading axes as
    `input`.

    >>> tt.searchsorted(tt.tensor([10, 20, 30]), tt.tensor([5, 20, 35]))
    LongTensor1D[3]([0, 1, 3])
    """
    if right and side == "left":
        raise ArgumentError("right is True, but side is 'left'")
    if sorter is not None:
        require_dtype(sorter.dtype, (dtypes.int64,), "sorter")
        match_shapes(sorter.shape, sorted_sequence.shape, "sorter")
        sorted_sequence = sorted_sequence.gather(-1, sorter)
    return _search(sorted_sequence, input, out_int32, right or side == "right")


@composite(BOTH | OUT | EXACT_OUT)
def bucketize(
    input: Tensor | float, boundaries: Tensor, *, out_int32: bool = False, right: bool = False
) -> Tensor:
    """The bucket of each value among increasing boundaries. `right` puts one on a boundary above it.

    The result has the shape of `input`, and N boundaries make the buckets 0 to N.

    >>> tt.bucketize(tt.tensor([5, 20, 35]), tt.tensor([10, 20, 30]))
    LongTensor1D[3]([0, 1, 3])
    """
    require_rank(boundaries.shape, 1, what="boundaries")
    return _search(boundaries, input, out_int32, right)
