"""Reductions that leave out the elements where a mask is false."""

from __future__ import annotations

import math

import numpy as np

from ..._core.dispatch.declare import FUNCTION, composite
from ..._core.tensor.base import Tensor
from ..._rules import dtypes
from ..._rules.dtypes import DType
from ..._rules.promotion import FLOATING, INEXACT, is_inexact, to_accumulator, to_inexact
from ..._rules.shapes import reduction_axes, require_broadcasts_to, wrap_axes
from .moments import correction_of
from .norms import vector_norm
from .order_statistics import median_along
from .rules import Dims


def _filled(input: Tensor, mask: Tensor | None, value: float, dtype: DType | None = None) -> Tensor:
    """`input` as `dtype`, with `value` where the mask is false. For integers, infinity is their limit."""
    input = input.to(dtype or input.dtype)
    if mask is None:
        return input
    require_broadcasts_to(mask.shape, input.shape)
    if math.isinf(value) and input.dtype is dtypes.bool_:
        value = value > 0
    elif math.isinf(value) and not is_inexact(input.dtype):
        limits = np.iinfo(input.dtype._numpy)
        value = limits.max if value > 0 else limits.min
    return input.masked_fill(mask.logical_not(), value)


def _count(input: Tensor, mask: Tensor | None, dim: Dims, keepdim: bool) -> Tensor:
    kept = input.new_ones((), dtype=dtypes.bool_) if mask is None else mask.bool()
    return kept.expand(input.shape).sum(dim, keepdim)


def _variance(
    input: Tensor,
    dim: Dims,
    unbiased: bool | None,
    correction: float | None,
    keepdim: bool,
    dtype: DType | None,
    mask: Tensor | None,
) -> Tensor:
    dtype = to_inexact(dtype or input.dtype)
    input = input.to(dtypes.widened(dtype))
    # The second pass removes what rounding left of the mean.
    for _ in range(2):
        input = input - mean(input, dim, keepdim=True, mask=mask)
    deviations = _filled(input, mask, 0)
    freedom = _count(input, mask, dim, keepdim).to(input.dtype.to_real()) - correction_of(
        unbiased, correction
    )
    squares = (deviations * deviations.conj()).real
    return (squares.sum(dim, keepdim) / freedom.clamp(min=0)).to(dtype)


@composite(FUNCTION, "masked.sum")
def sum(
    input: Tensor,
    dim: Dims = None,
    *,
    keepdim: bool = False,
    dtype: DType | None = None,
    mask: Tensor | None = None,
) -> Tensor:
    """The sum of the elements that the mask keeps."""
    return _filled(input, mask, 0).sum(dim, keepdim, dtype=dtype)


@composite(FUNCTION, "masked.prod")
def prod(
    input: Tensor,
    dim: Dims = None,
    *,
    keepdim: bool = False,
    dtype: DType | None = None,
    mask: Tensor | None = None,
) -> Tensor:
    """The product of the elements that the mask keeps."""
    result = _filled(input, mask, 1, dtype or to_accumulator(input.dtype))
    axes = reduction_axes(dim, input.ndim)
    for axis in reversed(axes or (() if dim is None else wrap_axes(dim, 0))):
        result = result.prod(axis, keepdim, dtype=dtype)
    return result


@composite(FUNCTION, "masked.cumsum")
def cumsum(input: Tensor, dim: int, *, dtype: DType | None = None, mask: Tensor | None = None) -> Tensor:
    """The running sum of the elements that the mask keeps."""
    return _filled(input, mask, 0).cumsum(dim, dtype=dtype or input.dtype)


@composite(FUNCTION, "masked.cumprod")
def cumprod(input: Tensor, dim: int, *, dtype: DType | None = None, mask: Tensor | None = None) -> Tensor:
    """The running product of the elements that the mask keeps."""
    return _filled(input, mask, 1).cumprod(dim, dtype=dtype or input.dtype)


@composite(FUNCTION, "masked.amax")
def amax(
    input: Tensor,
    dim: Dims = None,
    *,
    keepdim: bool = False,
    dtype: DType | None = None,
    mask: Tensor | None = None,
) -> Tensor:
    """The largest element that the mask keeps."""
    return _filled(input, mask, -math.inf).amax(dim, keepdim).to(dtype or input.dtype)


@composite(FUNCTION, "masked.amin")
def amin(
    input: Tensor,
    dim: Dims = None,
    *,
    keepdim: bool = False,
    dtype: DType | None = None,
    mask: Tensor | None = None,
) -> Tensor:
    """The smallest element that the mask keeps."""
    return _filled(input, mask, math.inf).amin(dim, keepdim).to(dtype or input.dtype)


@composite(FUNCTION, "masked.argmax")
def argmax(
    input: Tensor,
    dim: int | None = None,
    *,
    keepdim: bool = False,
    dtype: DType | None = None,
    mask: Tensor | None = None,
) -> Tensor:
    """The index of the largest element that the mask keeps, by default in the input's dtype."""
    return _filled(input, mask, -math.inf).argmax(dim, keepdim).to(dtype or input.dtype)


@composite(FUNCTION, "masked.argmin")
def argmin(
    input: Tensor,
    dim: int | None = None,
    *,
    keepdim: bool = False,
    dtype: DType | None = None,
    mask: Tensor | None = None,
) -> Tensor:
    """The index of the smallest element that the mask keeps, by default in the input's dtype."""
    return _filled(input, mask, math.inf).argmin(dim, keepdim).to(dtype or input.dtype)


@composite(FUNCTION, "masked.mean")
def mean(
    input: Tensor,
    dim: Dims = None,
    *,
    keepdim: bool = False,
    dtype: DType | None = None,
    mask: Tensor | None = None,
) -> Tensor:
    """The mean of the elements that the mask keeps."""
    dtype = INEXACT.require(dtype or input.dtype)
    summed = _filled(input, mask, 0, dtypes.widened(dtype)).sum(dim, keepdim)
    return (summed / _count(input, mask, dim, keepdim)).to(dtype)


@composite(FUNCTION, "masked.median")
def median(
    input: Tensor,
    dim: int = -1,
    *,
    keepdim: bool = False,
    dtype: DType | None = None,
    mask: Tensor | None = None,
) -> Tensor:
    """The median of the elements that the mask keeps."""
    values = _filled(input, mask, math.nan, FLOATING.require(dtype or input.dtype))
    return median_along(values, dim, keepdim, True)[0]


@composite(FUNCTION, "masked.logsumexp")
def logsumexp(
    input: Tensor,
    dim: Dims = None,
    *,
    keepdim: bool = False,
    dtype: DType | None = None,
    mask: Tensor | None = None,
) -> Tensor:
    """`logsumexp` of the elements that the mask keeps."""
    values = _filled(input, mask, -math.inf)
    return values.logsumexp(() if dim is None else dim, keepdim).to(dtype or input.dtype)


@composite(FUNCTION, "masked.logaddexp")
def logaddexp(
    input: Tensor,
    other: Tensor,
    *,
    dtype: DType | None = None,
    input_mask: Tensor | None = None,
    other_mask: Tensor | None = None,
) -> Tensor:
    """`logaddexp` of the elements that each mask keeps."""
    result = _filled(input, input_mask, -math.inf).logaddexp(_filled(other, other_mask, -math.inf))
    return result.to(dtype or input.dtype)


@composite(FUNCTION, "masked.norm")
def norm(
    input: Tensor,
    ord: float = 2.0,
    dim: Dims = None,
    *,
    keepdim: bool = False,
    dtype: DType | None = None,
    mask: Tensor | None = None,
) -> Tensor:
    """The `ord`-norm of the elements that the mask keeps."""
    return vector_norm(_filled(input, mask, math.inf if ord < 0 else 0), ord, dim, keepdim, dtype=dtype)


@composite(FUNCTION, "masked.var")
def var(
    input: Tensor,
    dim: Dims = None,
    unbiased: bool | None = None,
    *,
    correction: float | None = None,
    keepdim: bool = False,
    dtype: DType | None = None,
    mask: Tensor | None = None,
) -> Tensor:
    """The variance of the elements that the mask keeps."""
    return _variance(input, dim, unbiased, correction, keepdim, dtype, mask)


@composite(FUNCTION, "masked.std")
def std(
    input: Tensor,
    dim: Dims = None,
    unbiased: bool | None = None,
    *,
    correction: float | None = None,
    keepdim: bool = False,
    dtype: DType | None = None,
    mask: Tensor | None = None,
) -> Tensor:
    """The standard deviation of the elements that the mask keeps."""
    return _variance(input, dim, unbiased, correction, keepdim, dtype, mask).sqrt()


@composite(FUNCTION, "masked.softmax")
def softmax(input: Tensor, dim: int, *, dtype: DType | None = None, mask: Tensor | None = None) -> Tensor:
    """`softmax` over the elements that the mask keeps."""
    return _filled(input, mask, -math.inf, dtype).softmax(dim)


@composite(FUNCTION, "masked.log_softmax")
def log_softmax(input: Tensor, dim: int, *, dtype: DType | None = None, mask: Tensor | None = None) -> Tensor:
    """`log_softmax` over the elements that the mask keeps."""
    return _filled(input, mask, -math.inf, dtype).log_softmax(dim)


@composite(FUNCTION, "masked.softmin")
def softmin(input: Tensor, dim: int, *, dtype: DType | None = None, mask: Tensor | None = None) -> Tensor:
    """`softmin` over the elements that the mask keeps."""
    return _filled(input, mask, math.inf, dtype).neg().softmax(dim)


@composite(FUNCTION, "masked.normalize")
def normalize(
    input: Tensor,
    ord: float,
    dim: int,
    *,
    eps: float = 1e-12,
    dtype: DType | None = None,
    mask: Tensor | None = None,
) -> Tensor:
    """Divides the elements that the mask keeps by their `ord`-norm, and zeroes the others."""
    return _filled(input, mask, 0, dtype) / norm(input, ord, dim, keepdim=True, dtype=dtype, mask=mask).clamp(
        min=eps
    )
