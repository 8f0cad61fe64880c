"""Losses that compare each element with a real target."""

from __future__ import annotations

import math

from ..._backends.backend import Array, Backend
from ..._core.dispatch.declare import FUNCTION, OUT, composite, primitive
from ..._core.dispatch.plan import Plan
from ..._core.tensor.base import Tensor
from ..._rules.dtypes import DType
from ..._rules.errors import ArgumentError
from ..._rules.promotion import FLOATING, result_type, to_inexact
from ..._rules.shapes import is_literal, match_shapes, replaced
from ..fusible import fusible
from ..pointwise.arithmetic import sub
from ..pointwise.rules import pointwise, widen
from ..pointwise.selection import masked
from ..value_checks import require_eventually
from .common import broadcast_pair, choose_reduction, reduce_loss


def _paired(input: Tensor, target: Tensor, weight: Tensor | None) -> tuple[Tensor, Tensor, Tensor | None]:
    if weight is not None:
        match_shapes(weight.shape, input.shape, "weight")
    return *broadcast_pair(input, target), weight


def _weighted(losses: Tensor, weight: Tensor | None) -> Tensor:
    return losses if weight is None else losses * weight


def _difference(input: Tensor, target: Tensor) -> Tensor:
    return widen(input) - target if input.dtype is target.dtype else widen(input - target)


@composite(FUNCTION | OUT, "nn.functional.mse_loss", autocast="float32")
def mse_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    weight: Tensor | None = None,
) -> Tensor:
    """The squared error.

    `input` and `target` should have one shape. `reduction` is "mean" or "sum" for one number, or "none" to
    keep each loss.

    >>> F.mse_loss(tt.tensor([1.0, 3.0]), tt.zeros(2))
    FloatTensor0D(5.)
    """
    reduction = choose_reduction(reduction, size_average, reduce)
    dtype = FLOATING.require(result_type(input, target, weight))
    return _squared_error(*_paired(input, target, weight), reduction, dtype)


@fusible
def _squared_error(
    input: Tensor, target: Tensor, weight: Tensor | None, reduction: str, dtype: DType
) -> Tensor:
    return reduce_loss(_weighted(_difference(input, target).square(), weight), reduction, dtype, weight)


@composite(FUNCTION, "nn.functional.l1_loss", autocast="float32")
def l1_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    weight: Tensor | None = None,
) -> Tensor:
    """The absolute error.

    `input` and `target` should have one shape. `reduction` is "mean" or "sum" for one number, or "none" to
    keep each loss.

    >>> F.l1_loss(tt.tensor([1.0, -3.0]), tt.zeros(2))
    FloatTensor0D(2.)
    """
    reduction = choose_reduction(reduction, size_average, reduce)
    return _absolute_error(*_paired(input, target, weight), reduction)


@fusible
def _absolute_error(input: Tensor, target: Tensor, weight: Tensor | None, reduction: str) -> Tensor:
    losses = sub(input, target).abs()
    if weight is None or not losses.dtype.is_floating_point:
        return reduce_loss(_weighted(losses, weight), reduction, weights=weight)
    return reduce_loss(_weighted(widen(losses), weight), reduction, result_type(losses, weight), weight)


@primitive()
def _huber(error: Tensor, delta: float) -> Plan:
    def kernel(xp: Backend, x: Array) -> Array:
        clipped = x.clip(-delta, delta)
        return clipped * (x - 0.5 * clipped)

    return pointwise((error,), kernel, lambda grad, error: grad * error.clamp(-delta, delta), kinds=FLOATING)


@composite(FUNCTION | OUT, "nn.functional.huber_loss", autocast="float32")
def huber_loss(
    input: Tensor, target: Tensor, reduction: str = "mean", delta: float = 1.0, weight: Tensor | None = None
) -> Tensor:
    """Half the squared error up to an error of `delta`, and linear beyond it."""
    reduction = choose_reduction(reduction)
    if not delta > 0:
        raise ArgumentError(f"delta must be positive, not {delta}")
    dtype = FLOATING.require(result_type(input, weight))
    return _huber_error(*_paired(input, target, weight), delta, reduction, dtype)


@fusible
def _huber_error(
    input: Tensor, target: Tensor, weight: Tensor | None, delta: float, reduction: str, dtype: DType
) -> Tensor:
    losses = _huber(_difference(input, target), delta)
    return reduce_loss(_weighted(losses, weight), reduction, dtype)


@composite(FUNCTION | OUT, "nn.functional.smooth_l1_loss", autocast="float32")
def smooth_l1_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    beta: float = 1.0,
) -> Tensor:
    """The absolute error, rounded off below `beta`: `huber_loss` divided by its `delta`.

    `input` and `target` should have one shape. `reduction` is "mean" or "sum" for one number, or "none" to
    keep each loss.

    >>> F.smooth_l1_loss(tt.tensor([0.5, 3.0]), tt.zeros(2), reduction="none")
    FloatTensor1D[2]([0.1250, 2.5000])
    """
    reduction = choose_reduction(reduction, size_average, reduce)
    if not beta >= 0:
        raise ArgumentError(f"beta must be at least 0, not {beta}")
    return _smooth_error(*broadcast_pair(input, target), beta, reduction, result_type(input, target))


@fusible
def _smooth_error(input: Tensor, target: Tensor, beta: float, reduction: str, dtype: DType) -> Tensor:
    error = _difference(input, target)
    if beta == 0:
        return reduce_loss(error.abs().to(dtype.to_real()), reduction)
    return reduce_loss(_huber(error, beta) / beta, reduction, dtype)


@composite(FUNCTION, "nn.functional.poisson_nll_loss", autocast="float32")
def poisson_nll_loss(
    input: Tensor,
    target: Tensor,
    log_input: bool = True,
    full: bool = False,
    size_average: bool | None = None,
    eps: float = 1e-8,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """The negative log-likelihood of counts under a Poisson rate. `full` adds Stirling's `log(target!)`."""
    reduction = choose_reduction(reduction, size_average, reduce)
    dtype = to_inexact(result_type(input, target))
    return _poisson(*broadcast_pair(input, target), log_input, full, eps, reduction, dtype)


@fusible
def _poisson(
    input: Tensor, target: Tensor, log_input: bool, full: bool, eps: float, reduction: str, dtype: DType
) -> Tensor:
    input, target = widen(input), widen(target)
    losses = input.exp() - target * input if log_input else input - target * (input + eps).log()
    if full:
        stirling = target * target.log() - target + 0.5 * (2 * math.pi * target).log()
        losses = losses + masked(stirling, ~(target <= 1))
    return reduce_loss(losses, reduction, dtype)


@primitive()
def _floored_variance(var: Tensor, eps: float) -> Plan:
    """The floor guards against division by zero, so the gradient passes through it unchanged."""

    def kernel(xp: Backend, array: Array) -> Array:
        require_eventually(xp, ~(array < 0), "var cannot be negative")
        return xp.maximum(array, eps)

    return pointwise((var,), kernel, lambda grad: grad, kinds=FLOATING)


def _aligned_variance(var: Tensor, input: Tensor) -> Tensor:
    """`var` has the input's shape, or that shape without its last axis, or with size 1 at one axis."""
    if var.ndim == input.ndim - 1:
        match_shapes(var.shape, input.shape[:-1], "var")
        return var.unsqueeze(-1)
    shared = [
        axis
        for axis, (a, b) in enumerate(zip(var.shape, input.shape))
        if is_literal(a, 1) and not is_literal(b, 1)
    ]
    match_shapes(var.shape, replaced(input.shape, shared[0], 1) if shared else input.shape, "var")
    return var


@composite(FUNCTION, "nn.functional.gaussian_nll_loss")
def gaussian_nll_loss(
    input: Tensor,
    target: Tensor,
    var: Tensor | float,
    full: bool = False,
    eps: float = 1e-6,
    reduction: str = "mean",
) -> Tensor:
    """The negative log-likelihood of `target` under a normal distribution. `full` adds the constant term."""
    reduction = choose_reduction(reduction)
    var = _aligned_variance(var, input) if isinstance(var, Tensor) else input.new_full((), var)
    dtype, var = result_type(input, target, var), _floored_variance(widen(var), eps)
    return _gaussian(*broadcast_pair(input, target), var, full, reduction, dtype)


@fusible
def _gaussian(input: Tensor, target: Tensor, var: Tensor, full: bool, reduction: str, dtype: DType) -> Tensor:
    losses = (var.log() + (widen(input) - target).square() / var) * 0.5
    return reduce_loss(losses + 0.5 * math.log(2 * math.pi) if full else losses, reduction, dtype)
