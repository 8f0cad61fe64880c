"""Hinge losses, which ask one score or distance to beat another by a margin."""

from __future__ import annotations

from collections.abc import Callable

from ..._backends.backend import Array, Backend
from ..._core.dispatch.declare import FUNCTION, OUT, composite, primitive
from ..._core.dispatch.plan import Plans, Tiling
from ..._core.tensor.base import Tensor
from ..._rules import dtypes
from ..._rules.errors import ArgumentError, ShapeError
from ..._rules.promotion import FLOATING, require_dtype, result_type, to_inexact
from ..._rules.shapes import at_most, match_shapes, numel, require_rank
from ..pointwise.rules import widen
from ..pointwise.selection import masked, zeroed
from ..reductions.distances import pairwise_distance
from ..views.reshaping import reshape_to
from .classes import look_up_classes, picked, placed, require_classes
from .common import broadcast_pair, choose_reduction, reduce_loss

# Added to each squared length, so that a zero vector has a cosine of 0.
_COSINE_EPS = 1e-12


def _require_one_rank(**tensors: Tensor) -> None:
    if len({each.ndim for each in tensors.values()}) > 1:
        raise ShapeError(f"{', '.join(tensors)} must have the same number of dimensions")


@composite(FUNCTION, "nn.functional.margin_ranking_loss", autocast="float32")
def margin_ranking_loss(
    input1: Tensor,
    input2: Tensor,
    target: Tensor,
    margin: float = 0,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """How far `input1` falls short of leading by `margin` where `target` is 1, or `input2` where it is -1."""
    reduction = choose_reduction(reduction, size_average, reduce)
    _require_one_rank(input1=input1, input2=input2, target=target)
    lead, target = broadcast_pair(input1 - input2, target)
    return reduce_loss((-target * lead + 1.0 * margin).clamp(min=0), reduction)


@composite(FUNCTION, "nn.functional.hinge_embedding_loss", autocast="float32")
def hinge_embedding_loss(
    input: Tensor,
    target: Tensor,
    margin: float = 1.0,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """The distance `input` where `target` is 1, and how far it falls short of `margin` where that is -1."""
    reduction = choose_reduction(reduction, size_average, reduce)
    input, target = broadcast_pair(input, target)
    shortfall = (1.0 * margin - input).clamp(min=0)
    return reduce_loss(masked(input, target != -1) + masked(shortfall, target != 1), reduction)


@composite(FUNCTION, "nn.functional.cosine_embedding_loss", autocast="float32")
def cosine_embedding_loss(
    input1: Tensor,
    input2: Tensor,
    target: Tensor,
    margin: float = 0,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """`1 - cosine` of each pair where `target` is 1, and the cosine's excess over `margin` where it is -1."""
    reduction = choose_reduction(reduction, size_average, reduce)
    require_rank(target.shape, 0, 1, what="target")
    require_rank(input1.shape, target.ndim + 1, what="input1")
    require_rank(input2.shape, target.ndim + 1, what="input2")
    first, second = widen(input1), widen(input2)
    squares = ((first * first).sum(-1) + _COSINE_EPS) * ((second * second).sum(-1) + _COSINE_EPS)
    cosine = (first * second).sum(-1) / squares.sqrt()
    losses = masked(-cosine + 1, target == 1) + masked((cosine - margin).clamp(min=0), target == -1)
    return reduce_loss(losses, reduction, to_inexact(result_type(input1, input2)))


@composite(FUNCTION, "nn.functional.triplet_margin_with_distance_loss")
def triplet_margin_with_distance_loss(
    anchor: Tensor,
    positive: Tensor,
    negative: Tensor,
    *,
    distance_function: Callable[[Tensor, Tensor], Tensor] | None = None,
    margin: float = 1.0,
    swap: bool = False,
    reduction: str = "mean",
) -> Tensor:
    """How far `negative` falls short of being `margin` further from `anchor` than `positive` is.

    With `swap`, its distance from `positive` counts instead if that is smaller.
    """
    reduction = choose_reduction(reduction)
    if not margin > 0:
        raise ArgumentError(f"margin must be positive, not {margin}")
    _require_one_rank(anchor=anchor, positive=positive, negative=negative)
    if distance_function is None:
        return triplet_margin_loss(anchor, positive, negative, margin, swap=swap, reduction=reduction)
    near, far = distance_function(anchor, positive), distance_function(anchor, negative)
    if swap:
        far = far.minimum(distance_function(positive, negative))
    return reduce_loss((margin + near - far).clamp(min=0), reduction)


@composite(FUNCTION, "nn.functional.triplet_margin_loss", autocast="float32")
def triplet_margin_loss(
    anchor: Tensor,
    positive: Tensor,
    negative: Tensor,
    margin: float = 1.0,
    p: float = 2,
    eps: float = 1e-6,
    swap: bool = False,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """`triplet_margin_with_distance_loss` with the distance in the `p`-norm."""
    return triplet_margin_with_distance_loss(
        anchor,
        positive,
        negative,
        distance_function=lambda a, b: pairwise_distance(widen(a), widen(b), p, eps),
        margin=margin,
        swap=swap,
        reduction=choose_reduction(reduction, size_average, reduce),
    ).to(to_inexact(result_type(anchor, positive, negative)).to_real())


def _as_batch(input: Tensor) -> Tensor:
    """Scores of up to two axes as [batch, classes]."""
    FLOATING.require(input.dtype)
    require_rank(input.shape, 0, 1, 2)
    scores = reshape_to(input, (1, 1, *input.shape)[-2:])
    if not at_most(1, scores.shape[1]):
        raise ShapeError("there must be at least one class")
    return scores


@composite(FUNCTION | OUT, "nn.functional.multi_margin_loss", autocast="float32")
def multi_margin_loss(
    input: Tensor,
    target: Tensor,
    p: int = 1,
    margin: float = 1.0,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """How far the target class falls short of leading each other by `margin`, to the power `p`, averaged."""
    reduction = choose_reduction(reduction, size_average, reduce)
    if p not in (1, 2):
        raise ArgumentError(f"p must be 1 or 2, not {p}")
    require_rank(target.shape, 0, 1, what="target")
    scores = _as_batch(input)
    index, weights = look_up_classes(scores, reshape_to(target, (numel(target.shape),)), weight)
    scores = widen(scores)
    shortfalls = (margin - picked(scores, index).unsqueeze(1) + scores).relu()
    others = placed(index >= 0, index, scores.shape).logical_not()
    losses = masked(shortfalls**p, others).mean(1) * weights
    return reduce_loss(reshape_to(losses, target.shape), reduction, input.dtype)


@primitive()
def _ranking_shortfall(scores: Tensor, labels: Tensor) -> Plans:
    """Each row's sum of `max(0, 1 - scores[label] + scores[other])`, and its slope in every score.

    Sorting a row counts the pairs that each score is in, without forming them all.
    """

    def kernel(xp: Backend, array: Array, classes: Array) -> tuple[Array, Array]:
        require_classes(classes, -1, array.shape[1])
        rows = xp.arange(len(array))[:, None]
        listed = (classes < 0).cumsum(1) == 0
        counts = xp.zeros(array.shape, xp.int64)
        xp.add_at(counts, (rows, classes * listed), listed.astype(xp.int64))
        keys = array + (counts == 0)
        order = xp.argsort(counts > 0, axis=1, kind="stable")
        order = order[rows, xp.argsort(keys[rows, order], axis=1, kind="stable")]
        ranked = counts[rows, order]
        is_other = ranked == 0
        others_above = is_other.sum(1, keepdims=True) - is_other.cumsum(1)
        slopes = xp.empty(array.shape, xp.float64)
        slopes[rows, order] = xp.where(is_other, ranked.cumsum(1), -ranked * others_above)
        return zeroed(xp, slopes * keys, slopes != 0).sum(1), slopes

    results = [(scores.shape[:1], scores.dtype), (scores.shape, scores.dtype)]
    return Plans(
        results,
        kernel,
        lambda grad, result: grad[0].unsqueeze(1) * result[1],
        constant=(1,),
        tiling=Tiling((1,), temporaries=16),
    )


@composite(FUNCTION | OUT, "nn.functional.multilabel_margin_loss", autocast="float32")
def multilabel_margin_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """How far each listed class falls short of leading each unlisted one by 1. A -1 ends a sample's list."""
    reduction = choose_reduction(reduction, size_average, reduce)
    scores = _as_batch(input)
    require_dtype(target.dtype, (dtypes.int64,), "target")
    if input.ndim == 2 or target.ndim > 1:
        match_shapes(target.shape, input.shape, "target")
    labels = reshape_to(target, match_shapes((1, 1, *target.shape)[-2:], scores.shape, "target"))
    losses = _ranking_shortfall(widen(scores), labels)[0] / scores.shape[1]
    return reduce_loss(reshape_to(losses, input.shape[:-1]), reduction, input.dtype)
