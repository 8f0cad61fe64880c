"""Sums, norms and softmax over the stored entries."""

from __future__ import annotations

from collections.abc import Sequence

from ..._core.dispatch.declare import FUNCTION, composite
from ..._core.dispatch.kinds import Request
from ..._core.modes import local
from ..._core.tensor.base import Tensor
from ..._rules.dtypes import DType, widened
from ..._rules.promotion import FLOATING, to_accumulator
from ..._rules.shapes import reduced, reduction_axes, wrap_axis
from ..packed import pack
from .layouts import COO, require_layout, to_dense
from .patterns import SPARSE, Coordinates, Entries, coalesced, entries_of, laid_out_as, summed_at


def _summed(input: Tensor, axes: Sequence[int], keepdim: bool, dtype: DType) -> Entries:
    held, values = entries_of(input)
    dense = [axis - held.rank + 1 for axis in axes if axis >= held.rank]
    values = values.to(dtype).to(widened(dtype))
    values = values.sum(dense, keepdim, dtype=values.dtype) if dense else values.clone()
    shape = reduced(held.shape, axes, keepdim)
    if keepdim:
        indices = (
            held.indices * held.indices.new_tensor([axis not in axes for axis in range(held.rank)])[:, None]
        )
    else:
        indices = held.indices[[axis for axis in range(held.rank) if axis not in axes]]
    distinct, sums = Coordinates(shape, indices, False).merged(values)
    return Entries(distinct, sums.to(dtype))


@SPARSE.implements("sum")
def _sum(input: Tensor, dim: int | Sequence[int] | None, keepdim: bool, *, dtype: DType | None) -> Tensor:
    if dim is None and not keepdim:
        return entries_of(input).values.sum(dtype=dtype)
    axes = reduction_axes(dim, input.ndim)
    entries = _summed(input, axes, keepdim, dtype or to_accumulator(input.dtype))
    if input.is_sparse and set(axes) >= set(range(input.sparse_dim())):
        return to_dense(pack(*entries))
    return laid_out_as(input, entries) if keepdim else pack(*entries)


@composite(FUNCTION, "sparse.sum Tensor.sparse_sum", kind="sparse")
def sparse_sum(input: Tensor, dim: int | Sequence[int] | None = None, dtype: DType | None = None) -> Tensor:
    """The sum over some axes of a sparse tensor. It is dense once no sparse axis is left."""
    require_layout(input)
    result = input.sum(dim, dtype=dtype)
    return result if local.mode.symbolic or result.sparse_dim() else to_dense(result)


@SPARSE.handles("any norm count_nonzero")
def _of_all_values(request: Request) -> Tensor:
    arguments = request.arguments
    order = arguments.get("p")
    if arguments["dim"] is not None or arguments.get("keepdim") or order == "nuc":
        raise SPARSE.refusal("this reduces only the whole of a sparse tensor")
    values = coalesced(request.first).values.flatten()
    if values.shape[0] < request.first.numel():
        # One zero stands for all those that are not stored.
        values = values.new_zeros(values.shape[0] + 1).slice_scatter(values, 0, 1)
    result: Tensor = request.but(input=values).run()
    return result


def _normalised(input: Tensor, dim: int, dtype: DType | None, *, log: bool) -> Tensor:
    require_layout(input, COO)
    axis, dtype = wrap_axis(dim, input.ndim), FLOATING.require(dtype or input.dtype)
    if local.mode.symbolic:
        return input.to(dtype, copy=True)
    held, values = coalesced(input)
    values = values.to(dtype).to(widened(dtype))
    if axis >= held.rank:
        values, inner = values.unsqueeze(-1), axis - held.rank + 1
        result = (values.log_softmax(inner) if log else values.softmax(inner)).squeeze(-1)
        return pack(held, result.to(dtype))
    others = [each for each in range(held.rank) if each != axis]
    groups, slots = held.along(others, tuple(held.shape[each] for each in others)).merger
    peaks = values.new_zeros((groups.count, *values.shape[1:]))
    peaks.index_reduce_(0, slots, values.detach(), "amax", include_self=False)
    shifted = values - peaks.index_select(0, slots)
    powers = shifted.exp()
    totals = summed_at(powers, slots, groups.count).index_select(0, slots)
    return pack(held, (shifted - totals.log() if log else powers / totals).to(dtype))


@composite(FUNCTION, "sparse.softmax", kind="sparse")
def softmax(input: Tensor, dim: int, dtype: DType | None = None) -> Tensor:
    """Softmax over the stored entries of a COO tensor, as if the others were minus infinity."""
    return _normalised(input, dim, dtype, log=False)


@composite(FUNCTION, "sparse.log_softmax", kind="sparse")
def log_softmax(input: Tensor, dim: int, dtype: DType | None = None) -> Tensor:
    """The logarithm of `sparse.softmax`, at the stored entries."""
    return _normalised(input, dim, dtype, log=True)
