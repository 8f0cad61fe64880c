"""Cross-entropy and the negative log-likelihood of classes."""

from __future__ import annotations

import math

from ..._backends.backend import Array, Backend
from ..._backends.devices import backend_of
from ..._backends.formulas.fusing import evaluate, may_gain, run_fused
from ..._backends.tiles import wide, working_dtype
from ..._core.dispatch.declare import FUNCTION, OUT, composite, primitive
from ..._core.dispatch.mutation import records
from ..._core.dispatch.plan import Plan, Plans, Tiling
from ..._core.tensor.base import Tensor
from ..._rules import dtypes
from ..._rules.dtypes import DType
from ..._rules.errors import ArgumentError
from ..._rules.promotion import FLOATING, result_type
from ..._rules.shapes import Shape, match_shapes, replaced, require_min_rank
from ..activations.rows import row_max, row_sum
from ..fusible import fusible
from ..pointwise.rules import widen
from ..pointwise.selection import masked, zeroed
from ..reductions.summation import total
from ..views.reshaping import reshape_to
from .classes import (
    class_axis,
    counted_classes,
    look_up_classes,
    picked,
    placed,
    require_class_target,
    require_class_weight,
    require_classes,
)
from .common import choose_reduction, reduce_loss

IGNORED = -100
_SMALL = 1 << 12


def _surprisals(xp: Backend, logits: Array, index: Array, places: Array, axes: Shape) -> tuple[Array, ...]:
    logits, index = wide(xp, logits), index.astype(places.dtype)
    peak = logits.max(axes, keepdims=True)
    sums = total(xp, xp.exp(logits - peak), axes, True)
    return (
        peak - xp.where(places == index, logits, -math.inf).max(axes, keepdims=True) + xp.log(sums),
        peak,
        sums,
    )


def _aligned(xp: Backend, logits: Array, index: Array, *others: Array) -> list[Array]:
    """The classes, their numbers and the other arrays of the samples, shaped to broadcast with the logits."""
    axis = class_axis(logits.ndim)
    shape, places = replaced(logits.shape, axis, 1), xp.positions(logits.shape[axis], logits.ndim - axis - 1)
    return [index.reshape(shape), places, *[each.reshape(shape) for each in others]]


def surprisal_kernel(xp: Backend, logits: Array, index: Array) -> list[Array]:
    """The negative log-probability of each sample's class, its largest logit, and its sum of exponentials."""
    results, axes = (
        [xp.empty(index.shape, working_dtype(logits)) for _ in range(3)],
        (class_axis(logits.ndim),),
    )
    if index.size:
        classes, places, *outputs = _aligned(xp, logits, index, *results)
        evaluate(xp, _surprisals, (logits, classes, places, axes), outputs, axes)
    return results


def surprisal_gradient(grad: Tensor, logits: Tensor, index: Tensor) -> Tensor:
    axis = class_axis(logits.ndim)
    return logits.softmax(axis) * grad.unsqueeze(axis) - placed(grad, index, logits.shape)


@primitive()
def _surprisal(logits: Tensor, index: Tensor) -> Plans:
    """`-picked(log_softmax(logits), index)`, then each sample's largest logit and its sum of exponentials."""

    def gradient(
        grad: tuple[Tensor, ...], logits: Tensor, index: Tensor, result: tuple[Tensor, ...]
    ) -> Tensor:
        if records(grad[0], logits):
            return surprisal_gradient(grad[0], logits, index)
        return _fused_gradient(logits, index, grad[0], result[1], result[2])

    return Plans(
        [(index.shape, dtypes.widened(logits.dtype))] * 3,
        surprisal_kernel,
        gradient,
        constant=(1, 2),
        widen=False,
    )


def _less_one_hot(
    xp: Backend, logits: Array, index: Array, places: Array, scale: Array, peak: Array, sums: Array
) -> Array:
    shares = xp.exp(wide(xp, logits) - peak) * (scale / sums)
    return xp.where(places == index.astype(places.dtype), shares - scale, shares)


@primitive()
def _fused_gradient(logits: Tensor, index: Tensor, scale: Tensor, peak: Tensor, sums: Tensor) -> Plan:
    def kernel(xp: Backend, array: Array, index: Array, scale: Array, peak: Array, sums: Array) -> Array:
        result = xp.empty(array.shape, array.dtype)
        operands = (array, *_aligned(xp, array, index, scale, peak, sums))
        evaluate(xp, _less_one_hot, operands, (result,), (class_axis(array.ndim),))
        return result

    return Plan(logits.shape, logits.dtype, kernel, widen=False)


@primitive()
def _shares(weights: Tensor) -> Plan:
    axes = tuple(range(weights.ndim))
    return Plan(
        weights.shape,
        weights.dtype,
        lambda xp, array: zeroed(xp, array / array.sum(axes), array != 0),
        tiling=Tiling(axes),
    )


@fusible
def _shared_out(grad: Tensor, weights: Tensor) -> Tensor:
    return grad * _shares(weights)


def _weighted(xp: Backend, array: Array, factors: Array, reduction: str, axes: Shape) -> Array:
    terms = zeroed(xp, array * factors, factors != 0)
    if reduction == "none":
        return terms
    return terms.sum(axes) if reduction == "sum" else terms.sum(axes) / factors.sum(axes)


@primitive()
def weighted_loss(losses: Tensor, weights: Tensor, reduction: str, dtype: DType) -> Plan:
    """Weighs and reduces in one step. A sample of weight 0 adds nothing, even with an infinite loss."""
    shape, axes = losses.shape if reduction == "none" else (), tuple(range(losses.ndim))

    def kernel(xp: Backend, array: Array, factors: Array) -> Array:
        operands = (array, factors, reduction, axes)
        if may_gain(xp, array.size):
            result = xp.empty(shape, dtype._numpy)
            if run_fused(xp, _weighted, operands, (result,), axes):
                return result
        return _weighted(xp, *operands)

    def gradient(grad: Tensor, weights: Tensor) -> Tensor:
        return _shared_out(grad, weights) if reduction == "mean" else grad * weights

    return Plan(shape, dtype, kernel, gradient)


@primitive()
def _mean_surprisal(logits: Tensor, target: Tensor, ignored: int) -> Plan:
    """The usual cross-entropy of a small matrix in one step, since its time goes on starting kernels."""
    require_class_target(logits, target)

    def kernel(xp: Backend, array: Array, classes: Array) -> Array:
        index, counted = counted_classes(xp, classes, ignored)
        require_classes(index, 0, array.shape[1])
        shifted = array - row_max(xp, array)
        losses = xp.log(row_sum(xp, xp.exp(shifted))[:, 0]) - shifted[xp.arange(len(index)), index]
        return zeroed(xp, losses, counted).sum() / int(xp.count_nonzero(counted))

    def gradient(grad: Tensor, logits: Tensor, target: Tensor) -> Tensor:
        if records(grad, logits):
            index, weights = look_up_classes(logits, target, None, ignored)
            return surprisal_gradient(grad * _shares(weights), logits, index)
        return _mean_surprisal_gradient(logits.softmax(1), target, grad, ignored)

    return Plan((), FLOATING.require(logits.dtype), kernel, gradient)


@primitive()
def _mean_surprisal_gradient(probabilities: Tensor, target: Tensor, grad: Tensor, ignored: int) -> Plan:
    def kernel(xp: Backend, array: Array, classes: Array, scale: Array) -> Array:
        index, counted = counted_classes(xp, classes, ignored)
        shares = counted * (scale / max(int(xp.count_nonzero(counted)), 1))
        result = array * shares[:, None]
        result[xp.arange(len(index)), index] -= shares
        return result

    return Plan(probabilities.shape, probabilities.dtype, kernel)


def _is_small_matrix(input: Tensor) -> bool:
    """Halves are left out, because their probabilities would be rounded before the target is subtracted."""
    is_wide = input.dtype is dtypes.widened(input.dtype)
    is_small = input.ndim == 2 and is_wide and input._data is not None and 0 < input._data.size <= _SMALL
    return is_small and backend_of(input._spec.device).reads_at_once


def _samples(input: Tensor, target: Tensor, weight: Tensor | None, ignore_index: int) -> tuple[Tensor, ...]:
    FLOATING.require(input.dtype)
    require_min_rank(input.shape, 1)
    if input.ndim == target.ndim == 1:
        target = reshape_to(target, match_shapes(target.shape, (1,), "target")[1:])
    return look_up_classes(input, target, weight, ignore_index)


@composite(FUNCTION | OUT, "nn.functional.nll_loss", autocast="float32")
def nll_loss(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    ignore_index: int = IGNORED,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """Minus the log-probability of each target class. `input` is [classes] or [batch, classes, ...].

    `input` comes from `log_softmax`, and `target` has its shape without the classes. `reduction` is "mean" or
    "sum" for one number, or "none" to keep each loss.

    >>> F.nll_loss(tt.tensor([[-0.5, -1.0], [-2.0, -0.25]]), tt.tensor([0, 0]), reduction="none")
    FloatTensor1D[2]([0.5000, 2.0000])
    """
    reduction = choose_reduction(reduction, size_average, reduce)
    index, weights = _samples(input, target, weight, ignore_index)
    return weighted_loss(-picked(input, index), weights, reduction, input.dtype)


def _weighted_log_softmax(input: Tensor, weight: Tensor | None) -> Tensor:
    axis = class_axis(input.ndim)
    require_class_weight(weight, input.shape[axis])
    logarithms = widen(input).log_softmax(axis)
    if weight is None:
        return logarithms
    return logarithms * reshape_to(weight, (*weight.shape, *[1] * (input.ndim - 2)))


def _soft_cross_entropy(
    input: Tensor, target: Tensor, weight: Tensor | None, reduction: str, smoothing: float
) -> Tensor:
    match_shapes(target.shape, input.shape, "target")
    axis, terms = class_axis(input.ndim), _weighted_log_softmax(input, weight)
    losses = -(terms * target).sum(axis)
    if smoothing:
        losses = losses * (1 - smoothing) - terms.mean(axis) * smoothing
    return reduce_loss(losses, reduction, result_type(input, target, weight))


@composite(FUNCTION, "nn.functional.cross_entropy", autocast="float32")
def cross_entropy(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    ignore_index: int = IGNORED,
    reduce: bool | None = None,
    reduction: str = "mean",
    label_smoothing: float = 0.0,
) -> Tensor:
    """The cross-entropy of logits, [classes] or [batch, classes, ...], against indices or probabilities.

    It applies the softmax itself. Indices are int64, in the shape of `input` without the classes, so logits
    of [B, T, classes] must first be flattened or transposed. Targets equal to `ignore_index` do not count,
    and `weight` is [classes]. `reduction` is "mean" or "sum" for one number, or "none" to keep each loss.

    >>> F.cross_entropy(tt.zeros(3, 2), tt.tensor([0, 1, 1]))
    FloatTensor0D(0.6931)
    >>> logits, tokens = tt.randn(2, 5, 100), tt.randint(100, (2, 5))
    >>> F.cross_entropy(logits.transpose(1, 2), tokens, reduction="none").shape
    typedtensor.Size([2, 5])
    """
    reduction = choose_reduction(reduction, size_average, reduce)
    if not 0 <= label_smoothing <= 1:
        raise ArgumentError(f"label_smoothing must be from 0 to 1, not {label_smoothing}")
    if target.dtype.is_floating_point and target.ndim == input.ndim > 0:
        if ignore_index >= 0:
            raise ArgumentError("ignore_index needs class indices as the target, not probabilities")
        return _soft_cross_entropy(input, target, weight, reduction, label_smoothing)
    if weight is None and reduction == "mean" and not label_smoothing and _is_small_matrix(input):
        return _mean_surprisal(input, target, ignore_index)
    index, weights = _samples(input, target, weight, ignore_index)
    if not label_smoothing:
        return weighted_loss(_surprisal(input, index)[0], weights, reduction, input.dtype)
    terms = _weighted_log_softmax(input, weight)
    mixed = (1 - label_smoothing) * picked(terms, index) + label_smoothing * terms.mean(
        class_axis(input.ndim)
    )
    counted = reshape_to(target.long() != ignore_index, index.shape)
    return reduce_loss(masked(-mixed, counted), reduction, input.dtype, weights)
