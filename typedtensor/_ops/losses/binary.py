"""Losses that treat each element as a probability, or as the score of a yes-or-no question."""

from __future__ import annotations

from dataclasses import replace

from ..._backends.backend import Array, Backend
from ..._core.dispatch.declare import FUNCTION, OUT, composite, primitive
from ..._core.dispatch.plan import Gradient, Plan, Tiling
from ..._core.tensor.base import Tensor
from ..._rules import dtypes
from ..._rules.dtypes import DType
from ..._rules.promotion import FLOATING, result_type, same_dtype
from ..._rules.shapes import match_shapes, require_broadcasts_to, require_min_rank
from ..activations.smooth import logsigmoid
from ..fusible import fusible
from ..pointwise.rules import pointwise, widen
from ..value_checks import require_eventually
from .common import broadcast_pair, choose_reduction, reduce_loss

# These keep the loss and its gradient finite for a probability of exactly 0 or 1.
_LOWEST_LOGARITHM = -100
_LOWEST_VARIANCE = 1e-12


def _scaled(losses: Tensor, weight: Tensor | None) -> Tensor:
    if weight is None:
        return losses
    require_broadcasts_to(weight.shape, losses.shape)
    return losses * weight


@primitive()
def _require_probabilities(input: Tensor, name: str) -> Plan:
    def kernel(xp: Backend, array: Array) -> Array:
        if array.size:
            is_within = (array.min() >= 0) & (array.max() <= 1)
            require_eventually(xp, is_within, f"every element of {name} must be from 0 to 1")
        return xp.ones((), bool)

    return Plan((), dtypes.bool_, kernel, tiling=Tiling(tuple(range(input.ndim)), "logical_and"))


@primitive()
def _binary_cross_entropy(input: Tensor, target: Tensor) -> Plan:
    def kernel(xp: Backend, p: Array, truth: Array) -> Array:
        log_yes, log_no = (xp.maximum(each, _LOWEST_LOGARITHM) for each in (xp.log(p), xp.log1p(-p)))
        return (truth - 1) * log_no - truth * log_yes

    gradients: Gradient = {
        "input": lambda grad, input, target: (
            grad * (input - target) / (input * (1 - input)).clamp(min=_LOWEST_VARIANCE)
        ),
        "target": lambda grad, input: -grad * input.logit(),
    }
    return replace(
        pointwise((input, target), kernel, gradients, kinds=FLOATING), tiling=Tiling(temporaries=4)
    )


@composite(FUNCTION | OUT, "nn.functional.binary_cross_entropy", autocast="float32")
def binary_cross_entropy(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """The cross-entropy of the probabilities `input` against those of `target`.

    Both are floating, from 0 to 1, and of one shape. After a sigmoid, `binary_cross_entropy_with_logits` is
    more accurate. `reduction` is "mean" or "sum" for one number, or "none" to keep each loss.

    >>> F.binary_cross_entropy(tt.tensor([0.5, 0.5]), tt.tensor([1.0, 0.0]))
    FloatTensor0D(0.6931)
    """
    reduction = choose_reduction(reduction, size_average, reduce)
    match_shapes(target.shape, input.shape, "target")
    FLOATING.require(same_dtype(input, target))
    _require_probabilities(input, "input")
    _require_probabilities(target, "target")
    return _probability_loss(input, target, weight, reduction)


@fusible
def _probability_loss(input: Tensor, target: Tensor, weight: Tensor | None, reduction: str) -> Tensor:
    losses = _binary_cross_entropy(widen(input), widen(target))
    return reduce_loss(_scaled(losses, weight), reduction, input.dtype)


@primitive()
def _logistic_loss(logits: Tensor, truth: Tensor) -> Plan:
    gradients: Gradient = {
        "logits": lambda grad, logits, truth: (logits.sigmoid() - truth) * grad,
        "truth": lambda grad, logits: -grad * logits,
    }
    return pointwise(
        (logits, truth),
        lambda xp, x, truth: xp.log1p(xp.exp(-abs(x))) + (xp.maximum(x, 0) - x * truth),
        gradients,
    )


@composite(FUNCTION, "nn.functional.binary_cross_entropy_with_logits", autocast="float32")
def binary_cross_entropy_with_logits(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    pos_weight: Tensor | None = None,
) -> Tensor:
    """`binary_cross_entropy` of `sigmoid(input)`, without overflow. `pos_weight` scales the positive term.

    `target` is floating, in the shape of `input`. `reduction` is "mean" or "sum" for one number, or "none" to
    keep each loss.

    >>> F.binary_cross_entropy_with_logits(tt.zeros(2), tt.tensor([1.0, 0.0]))
    FloatTensor0D(0.6931)
    """
    reduction = choose_reduction(reduction, size_average, reduce)
    match_shapes(target.shape, input.shape, "target")
    return _logit_loss(input, target, weight, pos_weight, reduction)


@fusible
def _logit_loss(
    input: Tensor, target: Tensor, weight: Tensor | None, pos_weight: Tensor | None, reduction: str
) -> Tensor:
    dtype = FLOATING.require(target.dtype, "target")
    logits, truth = widen(input), widen(target)
    if pos_weight is None:
        losses = _logistic_loss(logits, truth)
    else:
        losses = -(_scaled(truth * logsigmoid(logits), pos_weight) + (1 - truth) * logsigmoid(-logits))
    return reduce_loss(_scaled(losses, weight), reduction, dtype)


@composite(FUNCTION | OUT, "nn.functional.soft_margin_loss", autocast="float32")
def soft_margin_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """The logistic loss `log(1 + exp(-target * input))`, for targets of 1 and -1."""
    reduction = choose_reduction(reduction, size_average, reduce)
    require_broadcasts_to(target.shape, input.shape)
    return _soft_margin(*broadcast_pair(input, target), reduction)


@fusible
def _soft_margin(input: Tensor, target: Tensor, reduction: str) -> Tensor:
    return reduce_loss(-logsigmoid(widen(input) * target), reduction, FLOATING.require(input.dtype))


@composite(FUNCTION, "nn.functional.multilabel_soft_margin_loss")
def multilabel_soft_margin_loss(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """The logistic loss for targets of 1 and 0, averaged over the classes of the last axis."""
    reduction = choose_reduction(reduction, size_average, reduce)
    require_min_rank(input.shape, 1)
    input, target = broadcast_pair(input, target)
    losses = -(target * logsigmoid(input) + (1 - target) * logsigmoid(-input))
    return reduce_loss((losses if weight is None else losses * weight).mean(-1), reduction)


@composite(FUNCTION, "nn.functional.kl_div", autocast="float32")
def kl_div(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    log_target: bool = False,
) -> Tensor:
    """The terms of the Kullback-Leibler divergence of `target` from the log-probabilities `input`.

    The divergence for each sample, averaged over the batch, is the reduction "batchmean".

    Both are [B, classes]. `target` holds probabilities, or their logarithms if `log_target`.

    >>> F.kl_div(tt.tensor([[0.5, 0.5]]).log(), tt.tensor([[1.0, 0.0]]), reduction="batchmean")
    FloatTensor0D(0.6931)
    """
    reduction = choose_reduction(reduction, size_average, reduce, extra=("batchmean",))
    FLOATING.require(input.dtype)
    FLOATING.require(target.dtype, "target")
    batch = input.shape[0] if input.ndim else 1
    dtype = result_type(input, target)
    return _divergence(*broadcast_pair(input, target), log_target, reduction, batch, dtype)


@fusible
def _divergence(
    input: Tensor, target: Tensor, log_target: bool, reduction: str, batch: int, dtype: DType
) -> Tensor:
    input, target = widen(input), widen(target)
    losses = target.exp() * (target - input) if log_target else target.xlogy(target) - target * input
    return (
        (losses.sum() / batch).to(dtype)
        if reduction == "batchmean"
        else reduce_loss(losses, reduction, dtype)
    )
