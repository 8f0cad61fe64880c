"""Writes that combine all the values sent to one place."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..._backends.backend import Array, Backend
from ..._backends.tiles import wide
from ..._core.dispatch.declare import primitive
from ..._core.dispatch.mutation import overwrite, records
from ..._core.dispatch.plan import Plan
from ..._core.tensor.base import Tensor
from ..._rules.dtypes import DType, bool_, int64, widened
from ..._rules.promotion import NUMERIC, REAL, Number, is_inexact
from ..._rules.shapes import numel
from .accumulating import Places, accumulator_dtype
from .addressing import compiled_write
from .advanced import Write, taken
from .selections import Selection

_UFUNCS = {"prod": "multiply", "amax": "maximum", "amin": "minimum"}


@primitive()
def _combined(
    input: Tensor, indices: Sequence[Tensor], values: Tensor, selection: Selection, reduce: str
) -> Plan:
    if reduce != "prod":
        REAL.require(input.dtype)

    def kernel(xp: Backend, array: Array, arrays: Sequence[Array], new: Array) -> Array:
        target, key = selection.locate(xp, array, arrays)
        places, result = Places(xp, target.shape, key), wide(xp, target.flatten())
        if reduce == "prod":
            result = xp.convert(result, accumulator_dtype(result, numel(places.shape), places.picks))
        if not compiled_write(xp, _UFUNCS[reduce], result.reshape(target.shape), key, new):
            for offsets, sent in places.with_values(new, result.dtype):
                xp.combine_at(_UFUNCS[reduce], result, offsets, sent)
        return result.reshape(array.shape)

    def gradient(
        grad: Tensor, input: Tensor, indices: Sequence[Tensor], values: Tensor, result: Tensor
    ) -> tuple[Tensor, None, Tensor]:
        sent = values.expand(selection.shape(input.shape, indices))
        write = Write(input, selection, indices, sent)
        kept, given = _product_shares(write) if reduce == "prod" else _extreme_shares(write, result)
        return grad * kept.conj(), None, taken(grad, indices, selection) * given.conj()

    return Plan(input.shape, input.dtype, kernel, gradient, widen=False)


def _total(write: Write, kept: Tensor, given: Tensor) -> Tensor:
    return Write(kept, write.selection, write.indices, given, accumulate=True).copied()


def _extreme_shares(write: Write, result: Tensor) -> tuple[Tensor, Tensor]:
    """Ties share equally."""
    kept = (write.target == result).to(widened(result.dtype))
    given = (write.values == taken(result, write.indices, write.selection)).to(kept.dtype)
    ties = _total(write, kept, given)
    return kept / ties, given / taken(ties, write.indices, write.selection)


def _product_shares(write: Write) -> tuple[Tensor, Tensor]:
    """The product of the other factors. Zeros are counted and summed apart, which keeps their gradient."""
    factors = write.target, write.values
    is_zero = [each == 0 for each in factors]
    counted = [each.to(int64) for each in is_zero]
    safe = [each.masked_fill(zero, 1) for each, zero in zip(factors, is_zero)]
    zeros = [each.masked_fill(~zero, 0) for each, zero in zip(factors, is_zero)]
    product = _combined(safe[0], write.indices, safe[1], write.selection, "prod")
    totals = [product, _total(write, *counted), _total(write, *zeros)]

    def share(side: int, product: Tensor, count: Tensor, zero_sum: Tensor) -> Tensor:
        others = count - counted[side]
        return (
            product
            / safe[side]
            * (zero_sum - zeros[side]).masked_fill(others > 1, 0).masked_fill(others == 0, 1)
        )

    return share(0, *totals), share(1, *(taken(each, write.indices, write.selection) for each in totals))


def _identity(reduce: str, dtype: DType) -> Number:
    if reduce not in ("amax", "amin"):
        return int(reduce == "prod")
    if dtype is bool_:
        return reduce == "amin"
    if is_inexact(dtype):
        return math.inf if reduce == "amin" else -math.inf
    limits = np.iinfo(dtype._numpy)
    return limits.max if reduce == "amin" else limits.min


@dataclass(slots=True, eq=False, repr=False)
class Reduction(Write):
    reduce: str = "sum"
    include_self: bool = True

    @classmethod
    def of(cls, write: Write, reduce: str, include_self: bool) -> Write:
        parts = write.target, write.selection, write.indices, write.values
        if reduce == "sum" and include_self:
            return Write(*parts, accumulate=True)
        return cls(
            *parts, reduce={"max": "amax", "min": "amin"}.get(reduce, reduce), include_self=include_self
        )

    def copied(self) -> Tensor:
        start, dtype = self.target, self.target.dtype
        if not self.include_self:
            identity = start.new_full((), _identity(self.reduce, dtype))
            start = Write(start, self.selection, self.indices, identity).copied()
        if self.reduce in _UFUNCS:
            return _combined(start, self.indices, self.values, self.selection, self.reduce)
        if self.reduce == "sum":
            return _total(self, start, self.values)
        working = widened(NUMERIC.require(dtype))
        total = _total(self, start.to(working), self.values.to(working))
        counts = start.new_full(start.shape, int(self.include_self), dtype=int64)
        counts = _total(self, counts, counts.new_ones(()))
        counts = counts.masked_fill(counts == 0, 1)
        return (total / counts if is_inexact(dtype) else total // counts).to(dtype)

    def in_place(self) -> Tensor:
        source = self.target.clone() if records(self.target, self.values) else self.target
        return overwrite(self.target, replace(self, target=source).copied())
