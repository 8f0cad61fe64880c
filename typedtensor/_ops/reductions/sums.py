"""Sums, means, products and counts."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from ..._backends.backend import Array, Backend
from ..._backends.tiles import in_double
from ..._core.dispatch.arguments import Spread
from ..._core.dispatch.declare import BOTH, EVERYDAY, METHOD, OUT, composite, primitive
from ..._core.dispatch.plan import Plan, Prepared, Tiling
from ..._core.tensor.base import Tensor
from ..._rules import dtypes
from ..._rules.dtypes import DType
from ..._rules.errors import ArgumentError
from ..._rules.promotion import INEXACT, REAL, is_inexact, to_accumulator, to_inexact
from ..._rules.shapes import is_literal, numel, reduced, reduction_axes, require_broadcasts_to
from ..pointwise.rules import widen
from ..pointwise.selection import masked, zeroed
from ..views.reshaping import reshape_to
from .rules import Dims, count_over, require_elements, with_kept_axes
from .scans import products_of_others
from .summation import summing, total

_FEW_FACTORS = 1024


@primitive(BOTH | OUT | EVERYDAY, autocast="float32 on a GPU")
def sum(input: Tensor, dim: Dims = None, keepdim: bool = False, *, dtype: DType | None = None) -> Plan:
    """The sum over `dim`, or over everything. Integers and booleans are summed as int64.

    The axes in `dim` go, or stay with size 1 if `keepdim`.

    >>> x = tt.tensor([[1, 2, 3], [4, 5, 6]])
    >>> x.sum(), x.sum(0)
    (LongTensor0D(21), LongTensor1D[3]([5, 7, 9]))
    >>> x.sum(1, keepdim=True).shape
    typedtensor.Size([2, 1])
    """
    shape, axes = input.shape, reduction_axes(dim, input.ndim)
    result_dtype = dtype or to_accumulator(input.dtype)
    return Plan(
        reduced(shape, axes, keepdim),
        result_dtype,
        Prepared(lambda xp: summing(xp, shape, result_dtype, axes, keepdim)),
        lambda grad: with_kept_axes(grad, shape, axes).expand(shape),
        operands=dtype,
        tiling=Tiling(axes, "add"),
    )


@primitive(BOTH | OUT | EVERYDAY)
def mean(input: Tensor, dim: Dims = None, keepdim: bool = False, *, dtype: DType | None = None) -> Plan:
    """The mean over `dim`, or over everything.

    The axes in `dim` go, or stay with size 1 if `keepdim`. Integers need a floating `dtype`.

    >>> x = tt.tensor([[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]])
    >>> x.mean(), x.mean(1)
    (FloatTensor0D(3.5000), FloatTensor1D[2]([2., 5.]))
    """
    shape, axes = input.shape, reduction_axes(dim, input.ndim)
    count, result_dtype = count_over(shape, axes), INEXACT.require(dtype or input.dtype)

    def kernel(xp: Backend) -> Callable[[Array], Array]:
        add_up = summing(xp, shape, result_dtype, axes, keepdim)
        # NumPy divides by an array sooner than by a number.
        divisor = xp.scalar(count, dtypes.widened(result_dtype)._numpy) if xp.keeps_constants else count
        return lambda array: add_up(array) / divisor

    return Plan(
        reduced(shape, axes, keepdim),
        result_dtype,
        Prepared(kernel),
        lambda grad: with_kept_axes(grad / count, shape, axes).expand(shape),
        operands=dtype,
        tiling=Tiling(axes, "add"),
    )


@primitive()
def _sum_to_size(input: Tensor, size: Sequence[int]) -> Plan:
    shape = input.shape
    require_broadcasts_to(size, shape)
    padded = (*[1] * (len(shape) - len(size)), *size)
    axes = tuple(axis for axis, each in enumerate(padded) if is_literal(each, 1))
    added = tuple(range(len(shape) - len(size)))
    keepdim = len(axes) > len(added)

    def kernel(xp: Backend, array: Array) -> Array:
        result = total(xp, array, axes, keepdim)
        return result.squeeze(added) if keepdim and added else result

    dtype = to_accumulator(input.dtype)
    return Plan(size, dtype, kernel, lambda grad: grad.expand(shape), tiling=Tiling(axes, "add"))


@composite(METHOD | EVERYDAY)
def sum_to_size(input: Tensor, size: Spread) -> Tensor:
    """Sums over the axes that broadcasting from `size` would add or repeat."""
    return input if size and size == input.shape else _sum_to_size(input, size)


@primitive(BOTH | OUT | EVERYDAY)
def nansum(input: Tensor, dim: Dims = None, keepdim: bool = False, *, dtype: DType | None = None) -> Plan:
    """`sum`, with NaN counted as zero."""
    shape, axes = input.shape, reduction_axes(dim, input.ndim)
    result_dtype = dtype or to_accumulator(input.dtype)
    REAL.require(input.dtype)

    def kernel(xp: Backend, array: Array) -> Array:
        numbers = zeroed(xp, array, array == array)
        return total(xp, xp.convert(numbers, dtypes.widened(result_dtype)._numpy), axes, keepdim)

    return Plan(
        reduced(shape, axes, keepdim),
        result_dtype,
        kernel,
        lambda grad, input: masked(with_kept_axes(grad, shape, axes), input == input),
        tiling=Tiling(axes, "add", temporaries=1),
    )


@primitive()
def _count_numbers(input: Tensor, dim: Dims, keepdim: bool) -> Plan:
    axes = reduction_axes(dim, input.ndim)
    return Plan(
        reduced(input.shape, axes, keepdim),
        dtypes.int64,
        lambda xp, array: xp.sum_over(xp.asarray(array == array), axes, keepdim),
        tiling=Tiling(axes, "add", temporaries=1),
    )


@composite(BOTH | OUT | EVERYDAY)
def nanmean(input: Tensor, dim: Dims = None, keepdim: bool = False, *, dtype: DType | None = None) -> Tensor:
    """The mean of the elements that are not NaN."""
    INEXACT.require(input.dtype)
    dtype = INEXACT.require(dtype or input.dtype, "dtype")
    summed = nansum(input, dim, keepdim, dtype=dtypes.widened(dtype))
    return (summed / _count_numbers(input, dim, keepdim)).to(dtype)


@primitive(BOTH | OUT | EVERYDAY, autocast="float32")
def prod(input: Tensor, dim: int | None = None, keepdim: bool = False, *, dtype: DType | None = None) -> Plan:
    """The product along `dim`, or of everything. Integers and booleans are multiplied as int64.

    That axis goes, or stays with size 1 if `keepdim`.

    >>> tt.tensor([[1, 2, 3], [4, 5, 6]]).prod(1)
    LongTensor1D[2]([  6, 120])
    """
    shape, axes = input.shape, reduction_axes(dim, input.ndim)
    result_dtype = dtype or to_accumulator(input.dtype)

    def kernel(xp: Backend, array: Array) -> Array:
        # Each factor adds its rounding error to the whole product.
        is_long = count_over(shape, axes) > _FEW_FACTORS and is_inexact(result_dtype)
        return array.prod(axes, in_double(array.dtype) if is_long else None, keepdims=keepdim)

    def gradient(grad: Tensor, input: Tensor) -> Tensor:
        lines = input.to(result_dtype) if len(axes) == 1 else input.to(result_dtype).flatten()
        others = products_of_others(lines, axes[0] if axes else 0)
        return with_kept_axes(grad, shape, axes) * reshape_to(others, shape).conj()

    return Plan(
        reduced(shape, axes, keepdim),
        result_dtype,
        kernel,
        gradient,
        operands=dtype,
        tiling=Tiling(axes, "multiply"),
    )


@primitive(BOTH | OUT | EVERYDAY, "logsumexp special.logsumexp", autocast="float32 on a GPU")
def logsumexp(input: Tensor, dim: int | Sequence[int], keepdim: bool = False) -> Plan:
    """`log(sum(exp(input)))` over `dim`, without overflow.

    The axes in `dim` go, or stay with size 1 if `keepdim`.

    >>> tt.tensor([[1000.0, 1000.0]]).logsumexp(1)
    FloatTensor1D[1]([1000.6932])
    """
    shape, axes = input.shape, reduction_axes(dim, input.ndim)
    dtype, after = to_inexact(input.dtype), reduced(shape, axes, keepdim)

    def kernel(xp: Backend, array: Array) -> Array:
        if not numel(shape):
            return xp.full(after, -xp.inf, array.dtype)
        peak = array.real.max(axes, keepdims=True)
        peak = xp.where(xp.isinf(peak), peak.dtype.type(0), peak)
        shifted = xp.asarray(array - peak)
        logs = xp.log(total(xp, xp.exp(shifted, out=shifted), axes, True)) + peak
        return logs if keepdim else logs.squeeze(axes)

    def gradient(grad: Tensor, input: Tensor, result: Tensor) -> Tensor:
        shares = (widen(input) - with_kept_axes(result, shape, axes)).exp()
        # They should sum to 1, and miss by as much as the result was rounded.
        sums = sum(shares, axes, True)
        return (with_kept_axes(grad, shape, axes) / sums.where(sums.real > 0, 1).conj()) * shares.conj()

    tiling = Tiling(axes, None if dtype.is_complex else "logaddexp", temporaries=1)
    return Plan(after, dtype, kernel, gradient, operands=dtype, tiling=tiling)


def _truth(input: Tensor, dim: Dims, keepdim: bool, method: str) -> Plan:
    # Unlike in other reductions, an empty list of dims reduces nothing.
    axes = () if isinstance(dim, tuple) and not dim else reduction_axes(dim, input.ndim)
    return Plan(
        reduced(input.shape, axes, keepdim),
        dtypes.uint8 if input.dtype is dtypes.uint8 else dtypes.bool_,
        lambda xp, array: getattr(array, method)(axes, keepdims=keepdim),
        tiling=Tiling(axes, "logical_or" if method == "any" else "logical_and"),
    )


@primitive(BOTH | OUT | EVERYDAY, "any")
def any_(input: Tensor, dim: Dims = None, keepdim: bool = False) -> Plan:
    """Whether some element is nonzero, over `dim` or over everything.

    The axes in `dim` go, or stay with size 1 if `keepdim`.

    >>> tt.tensor([[False, False], [True, False]]).any(1)
    BoolTensor1D[2]([False,  True])
    """
    return _truth(input, dim, keepdim, "any")


@primitive(BOTH | OUT | EVERYDAY, "all")
def all_(input: Tensor, dim: Dims = None, keepdim: bool = False) -> Plan:
    """Whether every element is nonzero, over `dim` or over everything.

    The axes in `dim` go, or stay with size 1 if `keepdim`.

    >>> tt.tensor([[True, True], [True, False]]).all(1)
    BoolTensor1D[2]([ True, False])
    """
    return _truth(input, dim, keepdim, "all")


@primitive(BOTH | EVERYDAY)
def count_nonzero(input: Tensor, dim: Dims = None) -> Plan:
    """The number of nonzero elements, over `dim` or over everything.

    The axes in `dim` go, and the result is int64.

    >>> tt.tensor([[0, 1, 2], [0, 0, 3]]).count_nonzero(1)
    LongTensor1D[2]([2, 1])
    """
    axes = reduction_axes(dim, input.ndim)
    axis = None if len(axes) == input.ndim else axes
    return Plan(
        reduced(input.shape, axes, False),
        dtypes.int64,
        lambda xp, array: xp.count_nonzero(array, axis),
        tiling=Tiling(axes, "add"),
    )


@primitive(BOTH | OUT | EVERYDAY)
def hash_tensor(input: Tensor, dim: Dims = None, *, keepdim: bool = False, mode: int = 0) -> Plan:
    """The exclusive or of the elements' bits, each taken as a 64-bit number."""
    if mode != 0:
        raise ArgumentError(f"mode must be 0, not {mode}")
    axes = reduction_axes(dim, input.ndim)
    require_elements(input.shape, axes)

    def kernel(xp: Backend, array: Array) -> Array:
        return xp.on_host(np.bitwise_xor.reduce, array.view(np.uint64), axes, keepdims=keepdim)

    wide = dtypes.float64 if is_inexact(REAL.require(input.dtype)) else dtypes.int64
    return Plan(
        reduced(input.shape, axes, keepdim),
        dtypes.uint64,
        kernel,
        operands=wide,
        tiling=Tiling(axes, "bitwise_xor"),
    )
