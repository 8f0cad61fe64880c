"""Variances and covariances."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from ..._backends.backend import Array, Backend
from ..._backends.tiles import fill, in_double, is_large, needs_tiles, reduce_tiles, wide, working_dtype
from ..._core.dispatch.declare import BOTH, EVERYDAY, FUNCTION, OUT, composite, primitive
from ..._core.dispatch.plan import Plan, Tiling
from ..._core.tensor.base import Tensor
from ..._rules.dtypes import int64, widened
from ..._rules.errors import ArgumentError, ArgumentTypeError
from ..._rules.promotion import FLOATING, INEXACT, INTEGER, NUMERIC, result_type, to_inexact
from ..._rules.shapes import match, reduced, reduction_axes, require_rank
from ..pointwise.rules import widen
from ..views.reshaping import reshape_to
from .rules import Dims, count_over, with_kept_axes
from .summation import total, total_of, total_of_squares
from .sums import mean

# A lone bool in the place of the dims is `unbiased`.
DimsOrUnbiased: TypeAlias = int | Sequence[int] | bool | None
# Lines are taken whole if a few tiles hold this many of them.
_LINES = 64


def _warn_of_no_freedom() -> None:
    warnings.warn("the correction leaves no degrees of freedom", UserWarning, stacklevel=2)


def _centered(xp: Backend, array: Array, axes: tuple[int, ...], count: int) -> Array:
    deviations = xp.asarray(array - total(xp, array, axes, True) / count)
    # The first mean was rounded, which matters where it dwarfs the deviations.
    deviations -= total(xp, deviations, axes, True) / count
    return deviations


@primitive()
def centered(input: Tensor, axes: Sequence[int]) -> Plan:
    """`input` less its mean over `axes`, in at least single precision."""
    count = count_over(input.shape, axes)
    return Plan(
        input.shape,
        widened(input.dtype),
        lambda xp, array: _centered(xp, array, tuple(axes), count),
        lambda grad: centered(grad, axes),
        tiling=Tiling(axes),
    )


def _squared_deviations(xp: Backend, array: Array, axes: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
    """Their sums, with `axes` kept, computed in `dtype`."""

    def whole_lines(lines: Array) -> Array:
        return total_of_squares(
            xp, _centered(xp, xp.convert(lines, dtype), axes, count_over(lines.shape, axes)), axes, True
        )

    if not needs_tiles(xp, array):
        return whole_lines(array)
    real, count = np.finfo(dtype).dtype, count_over(array.shape, axes)
    if not is_large(xp, count * _LINES):
        result = xp.empty(reduced(array.shape, axes, True), real)
        fill(xp, [result], whole_lines, [array], axes)
        return result

    def squares(tile: Array, mean: Array, rest: Array) -> Array:
        deviations = wide(xp, tile) - mean
        deviations -= rest
        return total_of_squares(xp, deviations, axes, True)

    mean = total_of(xp, lambda tile: xp.convert(tile, dtype), axes, True, array) / count
    rest = total_of(xp, xp.subtract, axes, True, array, mean) / count
    return reduce_tiles(xp, squares, [array, mean, rest], axes, real)


@primitive()
def _dispersion(input: Tensor, dim: Dims, keepdim: bool, correction: float, root: bool) -> Plan:
    shape, axes = input.shape, reduction_axes(dim, input.ndim)

    def freedom() -> float:
        return max(count_over(shape, axes) - correction, 0)

    def kernel(xp: Backend, array: Array) -> Array:
        if xp.is_tracing and freedom():
            # In double precision no square overflows, and the mean needs no correction.
            deviations = xp.convert(array, in_double(array.dtype))
            if array.dtype == deviations.dtype:
                deviations = _centered(xp, deviations, axes, count_over(shape, axes))
            else:
                deviations -= deviations.sum(axes) / count_over(shape, axes)
            variance = (deviations * deviations).sum(axes) / freedom()
            return xp.sqrt(variance) if root else variance
        summed = _squared_deviations(xp, array, axes, working_dtype(array))
        if not xp.isfinite(summed).all():
            summed = _squared_deviations(xp, array, axes, in_double(array.dtype))
        summed = summed if keepdim else summed.squeeze(axes)
        if summed.size and not freedom():
            _warn_of_no_freedom()
        return xp.sqrt(summed / freedom()) if root else summed / freedom()

    def gradient(grad: Tensor, input: Tensor) -> Tensor:
        return with_kept_axes(widen(grad) * 2 / freedom(), shape, axes) * centered(input, axes)

    def root_gradient(grad: Tensor, input: Tensor, result: Tensor) -> Tensor:
        return gradient((widen(grad) / result / 2).masked_fill(result == 0, 0), input)

    dtype = INEXACT.require(input.dtype).to_real()
    return Plan(
        reduced(shape, axes, keepdim),
        dtype,
        kernel,
        root_gradient if root else gradient,
        widen=False,
        tiling=Tiling(axes),
    )


def correction_of(unbiased: bool | None, correction: float | None) -> float:
    if unbiased is None:
        return 1 if correction is None else correction
    if correction is not None:
        raise ArgumentTypeError("give either unbiased or correction, not both")
    return unbiased + 0


def _options(
    dim: DimsOrUnbiased, unbiased: bool | None, keepdim: bool, correction: float | None
) -> tuple[Dims, bool, float]:
    if isinstance(dim, bool) and unbiased is None:
        dim, unbiased = None, dim
    return dim, keepdim, correction_of(unbiased, correction)


@composite(BOTH | OUT | EVERYDAY)
def var(
    input: Tensor,
    dim: DimsOrUnbiased = None,
    unbiased: bool | None = None,
    keepdim: bool = False,
    *,
    correction: float | None = None,
) -> Tensor:
    """The variance over `dim`, or of everything. It divides by the count less `correction`, by default 1.

    The axes in `dim` go, or stay with size 1 if `keepdim`.

    >>> x = tt.tensor([[1.0, 3.0], [0.0, 4.0]])
    >>> x.var(1), x.var(1, correction=0)
    (FloatTensor1D[2]([2., 8.]), FloatTensor1D[2]([1., 4.]))
    """
    return _dispersion(input, *_options(dim, unbiased, keepdim, correction), False)


@composite(BOTH | OUT | EVERYDAY)
def std(
    input: Tensor,
    dim: DimsOrUnbiased = None,
    unbiased: bool | None = None,
    keepdim: bool = False,
    *,
    correction: float | None = None,
) -> Tensor:
    """The square root of `var`.

    The axes in `dim` go, or stay with size 1 if `keepdim`. It divides by the count less 1, where NumPy's
    default is `correction=0`.

    >>> x = tt.tensor([1.0, 3.0])
    >>> x.std(), x.std(correction=0)
    (FloatTensor0D(1.4142), FloatTensor0D(1.))
    """
    return _dispersion(input, *_options(dim, unbiased, keepdim, correction), True)


def _with_mean(input: Tensor, options: tuple[Dims, bool, float], root: bool) -> tuple[Tensor, Tensor]:
    return _dispersion(input, *options, root), mean(input, *options[:2])


@composite(FUNCTION)
def var_mean(
    input: Tensor,
    dim: DimsOrUnbiased = None,
    unbiased: bool | None = None,
    keepdim: bool = False,
    *,
    correction: float | None = None,
) -> tuple[Tensor, Tensor]:
    """`var` and `mean` together."""
    return _with_mean(input, _options(dim, unbiased, keepdim, correction), root=False)


@composite(FUNCTION)
def std_mean(
    input: Tensor,
    dim: DimsOrUnbiased = None,
    unbiased: bool | None = None,
    keepdim: bool = False,
    *,
    correction: float | None = None,
) -> tuple[Tensor, Tensor]:
    """`std` and `mean` together."""
    return _with_mean(input, _options(dim, unbiased, keepdim, correction), root=True)


@primitive()
def _weights(input: Tensor, count: int, name: str) -> Plan:
    """`input`, checked as the weights of `count` observations."""
    require_rank(input.shape, 0, 1, what=name)
    match(input.shape[0] if input.ndim else 1, count, f"as the number of {name}")

    def kernel(xp: Backend, array: Array) -> Array:
        if (array < 0).any():
            raise ArgumentError(f"{name} has a negative element")
        if array.size and not array.any():
            raise ArgumentError(f"the {name} sum to zero")
        return array.reshape(count)

    shape = input.shape
    return Plan((count,), input.dtype, kernel, lambda grad: reshape_to(grad, shape))


@composite(BOTH | EVERYDAY)
def cov(
    input: Tensor, *, correction: int = 1, fweights: Tensor | None = None, aweights: Tensor | None = None
) -> Tensor:
    """The covariance matrix of variables in rows, whose observations are in columns."""
    require_rank(input.shape, 0, 1, 2)
    NUMERIC.require(input.dtype)
    rows = input if input.ndim == 2 else input.reshape(1, input.shape[0] if input.ndim else 1)
    count = rows.shape[1]
    weights = rows.new_ones((count,), dtype=int64)
    if fweights is not None:
        INTEGER.require(fweights.dtype, "fweights")
        weights = _weights(fweights, count, "fweights")
    if aweights is not None:
        aweights = _weights(aweights, count, "aweights")
        importance = aweights.to(widened(FLOATING.require(aweights.dtype, "aweights")))
        weights = _weights(weights * importance, count, "combined weights")
    dtype, mass = to_inexact(result_type(rows, aweights)), weights.sum()
    lost = correction if aweights is None else correction * (weights * aweights).sum() / mass
    rows = rows.to(widened(dtype))
    # The second pass removes what rounding left of the mean.
    for _ in range(2):
        rows = rows - (rows * weights).sum(1, keepdim=True) / mass
    result = ((rows * weights) @ rows.mH / (mass - lost).clamp(min=0)).to(dtype)
    return reshape_to(result, ()) if rows.shape[0] == 1 else result


@composite(BOTH | EVERYDAY)
def corrcoef(input: Tensor) -> Tensor:
    """The Pearson correlations of variables in rows, whose observations are in columns."""
    covariance = cov(input)
    if not covariance.ndim:
        return covariance / covariance
    deviations = covariance.diagonal().real.sqrt()
    result = covariance / deviations.unsqueeze(1) / deviations
    if result.dtype.is_complex:
        return result.real.clamp(-1, 1) + result.imag.clamp(-1, 1) * 1j
    return result.clamp(-1, 1)
