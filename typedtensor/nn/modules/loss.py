"""Losses."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import ClassVar, Generic, Literal, TypeAlias

from ..._backends.devices import DeviceLike
from ..._core.tensor.base import Tensor
from ..._ops.losses.common import choose_reduction
from ..._ops.losses.projected import LinearCrossEntropyOptions
from ..._rules.dtypes import DTypeLike
from ..._rules.shapes import numel
from ..._rules.size_types import Dim
from .. import functional as F
from ._layer import (
    In,
    Layer,
    Out,
    Settings,
)
from .linear import Linear

# Any string type-checks. The literals tell the plugin what one that it cannot see may be.
Reduction: TypeAlias = Literal["none", "mean", "sum"] | str


class _Loss(Layer, Generic[Settings]):
    _other_reductions: ClassVar[tuple[str, ...]] = ()

    def __init__(
        self, size_average: bool | None = None, reduce: bool | None = None, reduction: Reduction = "mean"
    ) -> None:
        super().__init__()
        self.reduction = choose_reduction(reduction, size_average, reduce, self._other_reductions)


class _WeightedLoss(_Loss[Settings]):
    weight: Tensor | None

    def __init__(
        self,
        weight: Tensor | None = None,
        size_average: bool | None = None,
        reduce: bool | None = None,
        reduction: Reduction = "mean",
    ) -> None:
        super().__init__(size_average, reduce, reduction)
        self.register_buffer("weight", weight)


class _MarginLoss(_Loss[Settings]):
    def __init__(
        self,
        margin: float = 0.0,
        size_average: bool | None = None,
        reduce: bool | None = None,
        reduction: Reduction = "mean",
    ) -> None:
        super().__init__(size_average, reduce, reduction)
        self.margin = margin


class L1Loss(_Loss[Settings]):
    """The absolute error.

    The input and the target should have one shape. `reduction` is "mean" or "sum" for one number, or "none"
    to keep each loss.

    >>> nn.L1Loss()(tt.tensor([1.0, -3.0]), tt.zeros(2))
    FloatTensor0D(2.)
    """

    def forward(self, input: Tensor, target: Tensor) -> Tensor:
        return F.l1_loss(input, target, reduction=self.reduction)


class MSELoss(_Loss[Settings]):
    """The squared error.

    The input and the target should have one shape: [B, 1] against [B] would compare every pair. `reduction`
    is "mean" or "sum" for one number, or "none" to keep each loss.

    >>> nn.MSELoss()(tt.tensor([1.0, 3.0]), tt.zeros(2))
    FloatTensor0D(5.)
    """

    def forward(self, input: Tensor, target: Tensor) -> Tensor:
        return F.mse_loss(input, target, reduction=self.reduction)


class SmoothL1Loss(_Loss[Settings]):
    """The absolute error, rounded off within `beta` of zero.

    The input and the target should have one shape. `reduction` is "mean" or "sum" for one number, or "none"
    to keep each loss.

    >>> nn.SmoothL1Loss(reduction="none")(tt.tensor([0.5, 3.0]), tt.zeros(2))
    FloatTensor1D[2]([0.1250, 2.5000])
    """

    def __init__(
        self,
        size_average: bool | None = None,
        reduce: bool | None = None,
        reduction: Reduction = "mean",
        beta: float = 1.0,
    ) -> None:
        super().__init__(size_average, reduce, reduction)
        self.beta = beta

    def forward(self, input: Tensor, target: Tensor) -> Tensor:
        return F.smooth_l1_loss(input, target, reduction=self.reduction, beta=self.beta)


class HuberLoss(_Loss[Settings]):
    """Half the squared error, which turns linear beyond `delta`.

    The input and the target should have one shape. `reduction` is "mean" or "sum" for one number, or "none"
    to keep each loss.

    >>> nn.HuberLoss(reduction="none")(tt.tensor([0.5, 3.0]), tt.zeros(2))
    FloatTensor1D[2]([0.1250, 2.5000])
    """

    def __init__(self, reduction: Reduction = "mean", delta: float = 1.0) -> None:
        super().__init__(reduction=reduction)
        self.delta = delta

    def forward(self, input: Tensor, target: Tensor) -> Tensor:
        return F.huber_loss(input, target, self.reduction, self.delta)


class NLLLoss(_WeightedLoss[Settings]):
    """The negative log-probability of the target class.

    Log-probabilities of [B, C, ...], as from `LogSoftmax`, go with int64 indices of [B, ...]. Targets equal
    to `ignore_index` do not count, and `weight` is [C]. `reduction` is "mean" or "sum" for one number, or
    "none" to keep each loss.

    >>> nn.NLLLoss(reduction="none")(tt.tensor([[-0.5, -1.0], [-2.0, -0.25]]), tt.tensor([0, 0]))
    FloatTensor1D[2]([0.5000, 2.0000])
    """

    def __init__(
        self,
        weight: Tensor | None = None,
        size_average: bool | None = None,
        ignore_index: int = -100,
        reduce: bool | None = None,
        reduction: Reduction = "mean",
    ) -> None:
        super().__init__(weight, size_average, reduce, reduction)
        self.ignore_index = ignore_index

    def forward(self, input: Tensor, target: Tensor) -> Tensor:
        return F.nll_loss(
            input, target, self.weight, ignore_index=self.ignore_index, reduction=self.reduction
        )


class CrossEntropyLoss(_WeightedLoss[Settings]):
    """The cross-entropy of logits with class indices or probabilities.

    It applies the softmax itself. Logits of [B, C, ...] go with int64 indices of [B, ...], or probabilities
    in their own shape, so [B, T, C] must first be flattened or transposed. Targets equal to `ignore_index` do
    not count, `weight` is [C], and `label_smoothing` is the share of each target that is spread over all
    classes. `reduction` is "mean" or "sum" for one number, or "none" to keep each loss.

    >>> nn.CrossEntropyLoss()(tt.zeros(3, 2), tt.tensor([0, 1, 1]))
    FloatTensor0D(0.6931)
    """

    def __init__(
        self,
        weight: Tensor | None = None,
        size_average: bool | None = None,
        ignore_index: int = -100,
        reduce: bool | None = None,
        reduction: Reduction = "mean",
        label_smoothing: float = 0.0,
    ) -> None:
        super().__init__(weight, size_average, reduce, reduction)
        self.ignore_index, self.label_smoothing = ignore_index, label_smoothing

    def forward(self, input: Tensor, target: Tensor) -> Tensor:
        return F.cross_entropy(
            input, target, self.weight, None, self.ignore_index, None, self.reduction, self.label_smoothing
        )


class BCELoss(_WeightedLoss[Settings]):
    """The binary cross-entropy of probabilities.

    The input and the target are floating, from 0 to 1, and of one shape. After a sigmoid, `BCEWithLogitsLoss`
    is more accurate. `reduction` is "mean" or "sum" for one number, or "none" to keep each loss.

    >>> nn.BCELoss()(tt.tensor([0.5, 0.5]), tt.tensor([1.0, 0.0]))
    FloatTensor0D(0.6931)
    """

    def forward(self, input: Tensor, target: Tensor) -> Tensor:
        return F.binary_cross_entropy(input, target, self.weight, reduction=self.reduction)


class BCEWithLogitsLoss(_WeightedLoss[Settings]):
    """The binary cross-entropy of logits.

    It applies the sigmoid itself. The target is floating, in the input's shape. `pos_weight` scales the loss
    of positive targets, and broadcasts, so [C] weighs each label of [B, C]. `reduction` is "mean" or "sum"
    for one number, or "none" to keep each loss.

    >>> nn.BCEWithLogitsLoss()(tt.zeros(2), tt.tensor([1.0, 0.0]))
    FloatTensor0D(0.6931)
    """

    pos_weight: Tensor | None

    def __init__(
        self,
        weight: Tensor | None = None,
        size_average: bool | None = None,
        reduce: bool | None = None,
        reduction: Reduction = "mean",
        pos_weight: Tensor | None = None,
    ) -> None:
        super().__init__(weight, size_average, reduce, reduction)
        self.register_buffer("pos_weight", pos_weight)

    def forward(self, input: Tensor, target: Tensor) -> Tensor:
        return F.binary_cross_entropy_with_logits(
            input, target, self.weight, reduction=self.reduction, pos_weight=self.pos_weight
        )


class KLDivLoss(_Loss[Settings]):
    """The Kullback-Leibler divergence of the target from log-probabilities.

    Both are [B, C]. The target holds probabilities, or their logarithms if `log_target`. Use
    `reduction="batchmean"`, as "mean" divides by C too.

    >>> nn.KLDivLoss(reduction="batchmean")(tt.tensor([[0.5, 0.5]]).log(), tt.tensor([[1.0, 0.0]]))
    FloatTensor0D(0.6931)
    """

    _other_reductions = ("batchmean",)

    def __init__(
        self,
        size_average: bool | None = None,
        reduce: bool | None = None,
        reduction: Reduction = "mean",
        log_target: bool = False,
    ) -> None:
        super().__init__(size_average, reduce, reduction)
        self.log_target = log_target

    def forward(self, input: Tensor, target: Tensor) -> Tensor:
        return F.kl_div(input, target, reduction=self.reduction, log_target=self.log_target)


class PoissonNLLLoss(_Loss[Settings]):
    """The negative log-likelihood of counts under a Poisson distribution.

    The input is the rate's logarithm, or the rate if not `log_input`, in the shape of the counts. `full` adds
    Stirling's estimate of the term that does not depend on the rate.

    >>> nn.PoissonNLLLoss()(tt.tensor([1.0]), tt.tensor([2.0]))
    FloatTensor0D(0.7183)
    """

    def __init__(
        self,
        log_input: bool = True,
        full: bool = False,
        size_average: bool | None = None,
        eps: float = 1e-8,
        reduce: bool | None = None,
        reduction: Reduction = "mean",
    ) -> None:
        super().__init__(size_average, reduce, reduction)
        self.log_input, self.full, self.eps = log_input, full, eps

    def forward(self, log_input: Tensor, target: Tensor) -> Tensor:
        return F.poisson_nll_loss(
            log_input, target, self.log_input, self.full, eps=self.eps, reduction=self.reduction
        )


class GaussianNLLLoss(_Loss[Settings]):
    """The negative log-likelihood of the target under a normal distribution.

    It takes the mean, the target and the variance, which is kept above `eps`. The variance has the mean's
    shape, or is shared along its last axis. `full` adds the constant term.

    >>> nn.GaussianNLLLoss()(tt.zeros(2), tt.tensor([1.0, 3.0]), tt.ones(2))
    FloatTensor0D(2.5000)
    """

    def __init__(self, *, full: bool = False, eps: float = 1e-6, reduction: Reduction = "mean") -> None:
        super().__init__(reduction=reduction)
        self.full, self.eps = full, eps

    def forward(self, input: Tensor, target: Tensor, var: Tensor | float) -> Tensor:
        return F.gaussian_nll_loss(input, target, var, self.full, self.eps, self.reduction)


class CTCLoss(_Loss[Settings]):
    """The negative log-likelihood of label sequences over all their alignments.

    It takes log-probabilities of [T, B, classes], targets of [B, S] without the class `blank`, and the true
    lengths of both. "mean" first divides each loss by its target's length. `zero_infinity` drops a sample
    that has no alignment.

    >>> log_probs = tt.zeros(2, 1, 2).log_softmax(-1)
    >>> nn.CTCLoss()(log_probs, tt.tensor([[1]]), tt.tensor([2]), tt.tensor([1]))
    FloatTensor0D(0.2877)
    """

    def __init__(self, blank: int = 0, reduction: Reduction = "mean", zero_infinity: bool = False) -> None:
        super().__init__(reduction=reduction)
        self.blank, self.zero_infinity = blank, zero_infinity

    def forward(
        self,
        log_probs: Tensor,
        targets: Tensor,
        input_lengths: Tensor | Sequence[int],
        target_lengths: Tensor | Sequence[int],
    ) -> Tensor:
        return F.ctc_loss(
            log_probs, targets, input_lengths, target_lengths, self.blank, self.reduction, self.zero_infinity
        )


class SoftMarginLoss(_Loss[Settings]):
    """The logistic loss for targets of 1 and -1.

    That is `log(1 + exp(-target * input))`, for two tensors of one shape.

    >>> nn.SoftMarginLoss()(tt.zeros(2), tt.tensor([1.0, -1.0]))
    FloatTensor0D(0.6931)
    """

    def forward(self, input: Tensor, target: Tensor) -> Tensor:
        return F.soft_margin_loss(input, target, reduction=self.reduction)


class MultiLabelMarginLoss(_Loss[Settings]):
    """A hinge loss for samples with several classes.

    Scores and targets are [B, C]. A row of targets lists the sample's classes, up to the first -1. Each of
    them should score 1 more than each other class.

    >>> nn.MultiLabelMarginLoss()(tt.tensor([[2.0, 0.0, 0.5, 0.0]]), tt.tensor([[0, 2, -1, -1]]))
    FloatTensor0D(0.2500)
    """

    def forward(self, input: Tensor, target: Tensor) -> Tensor:
        return F.multilabel_margin_loss(input, target, reduction=self.reduction)


class MultiLabelSoftMarginLoss(_WeightedLoss[Settings]):
    """The binary cross-entropy of logits, averaged over the classes.

    Logits and targets of 0 or 1 are both [B, C].

    >>> nn.MultiLabelSoftMarginLoss()(tt.zeros(1, 3), tt.tensor([[1.0, 0.0, 1.0]]))
    FloatTensor0D(0.6931)
    """

    def forward(self, input: Tensor, target: Tensor) -> Tensor:
        return F.multilabel_soft_margin_loss(input, target, self.weight, reduction=self.reduction)


class MultiMarginLoss(_WeightedLoss[Settings]):
    """A hinge loss between the target class and each other one.

    Scores of [B, C] go with indices of [B]. Each other class adds `relu(margin - target's score + its score)
    ** p / C`.

    >>> nn.MultiMarginLoss()(tt.tensor([[1.0, 0.5]]), tt.tensor([0]))
    FloatTensor0D(0.2500)
    """

    def __init__(
        self,
        p: int = 1,
        margin: float = 1.0,
        weight: Tensor | None = None,
        size_average: bool | None = None,
        reduce: bool | None = None,
        reduction: Reduction = "mean",
    ) -> None:
        super().__init__(weight, size_average, reduce, reduction)
        self.p, self.margin = p, margin

    def forward(self, input: Tensor, target: Tensor) -> Tensor:
        return F.multi_margin_loss(input, target, self.p, self.margin, self.weight, reduction=self.reduction)


class HingeEmbeddingLoss(_Loss[Settings]):
    """Pulls in distances labelled 1, and pushes those labelled -1 out to `margin`.

    The distances and the labels have one shape. The loss is `x` for 1, and `relu(margin - x)` for -1.

    >>> nn.HingeEmbeddingLoss(reduction="none")(tt.tensor([0.25, 0.25]), tt.tensor([1, -1]))
    FloatTensor1D[2]([0.2500, 0.7500])
    """

    def __init__(
        self,
        margin: float = 1.0,
        size_average: bool | None = None,
        reduce: bool | None = None,
        reduction: Reduction = "mean",
    ) -> None:
        super().__init__(size_average, reduce, reduction)
        self.margin = margin

    def forward(self, input: Tensor, target: Tensor) -> Tensor:
        return F.hinge_embedding_loss(input, target, self.margin, reduction=self.reduction)


class CosineEmbeddingLoss(_MarginLoss[Settings]):
    """Aligns pairs labelled 1, and turns those labelled -1 apart.

    It takes two tensors of [B, D], and labels of [B]. The loss is `1 - cosine` for 1, and `relu(cosine -
    margin)` for -1.

    >>> nn.CosineEmbeddingLoss()(tt.tensor([[1.0, 0.0]]), tt.tensor([[3.0, 4.0]]), tt.tensor([1]))
    FloatTensor0D(0.4000)
    """

    def forward(self, input1: Tensor, input2: Tensor, target: Tensor) -> Tensor:
        return F.cosine_embedding_loss(input1, input2, target, self.margin, reduction=self.reduction)


class MarginRankingLoss(_MarginLoss[Settings]):
    """A hinge loss on which of two scores should be higher.

    It takes `x1`, `x2` and labels of 1 or -1, all [B]. The loss is `relu(margin - label * (x1 - x2))`.

    >>> nn.MarginRankingLoss(reduction="none")(tt.tensor([1.0, 5.0]), tt.tensor([3.0, 3.0]), tt.ones(2))
    FloatTensor1D[2]([2., 0.])
    """

    def forward(self, input1: Tensor, input2: Tensor, target: Tensor) -> Tensor:
        return F.margin_ranking_loss(input1, input2, target, self.margin, reduction=self.reduction)


class TripletMarginLoss(_Loss[Settings]):
    """Keeps the positive nearer to the anchor than the negative, by `margin`.

    It takes the anchor, the positive and the negative, each [B, D], and measures with the `p`-norm. With
    `swap`, the negative's distance is from whichever of the other two is nearer.

    >>> nn.TripletMarginLoss()(tt.tensor([[0.0]]), tt.tensor([[1.0]]), tt.tensor([[1.5]]))
    FloatTensor0D(0.5000)
    """

    def __init__(
        self,
        margin: float = 1.0,
        p: float = 2.0,
        eps: float = 1e-6,
        swap: bool = False,
        size_average: bool | None = None,
        reduce: bool | None = None,
        reduction: Reduction = "mean",
    ) -> None:
        super().__init__(size_average, reduce, reduction)
        self.margin, self.p = margin, p
        self.eps, self.swap = eps, swap

    def forward(self, anchor: Tensor, positive: Tensor, negative: Tensor) -> Tensor:
        return F.triplet_margin_loss(
            anchor, positive, negative, self.margin, self.p, self.eps, self.swap, reduction=self.reduction
        )


class TripletMarginWithDistanceLoss(_Loss[Settings]):
    """`TripletMarginLoss` with any distance.

    `distance_function` takes two batches, and gives distances of [B].

    >>> loss = nn.TripletMarginWithDistanceLoss(distance_function=lambda x, y: (x - y).abs().sum(1))
    >>> loss(tt.tensor([[0.0]]), tt.tensor([[1.0]]), tt.tensor([[1.5]]))
    FloatTensor0D(0.5000)
    """

    def __init__(
        self,
        *,
        distance_function: Callable[[Tensor, Tensor], Tensor] | None = None,
        margin: float = 1.0,
        swap: bool = False,
        reduction: Reduction = "mean",
    ) -> None:
        super().__init__(reduction=reduction)
        self.distance_function, self.margin, self.swap = distance_function, margin, swap

    def forward(self, anchor: Tensor, positive: Tensor, negative: Tensor) -> Tensor:
        return F.triplet_margin_with_distance_loss(
            anchor,
            positive,
            negative,
            distance_function=self.distance_function,
            margin=self.margin,
            swap=self.swap,
            reduction=self.reduction,
        )


class LinearCrossEntropyLoss(_WeightedLoss[Settings], Generic[In, Out, Settings]):
    """A linear layer followed by cross-entropy, which `options` can compute in chunks.

    Features of [B, in_features] and indices of [B] give the loss. In chunks, the logits of [B, num_classes]
    are never held at once.

    >>> nn.LinearCrossEntropyLoss(8, 100, reduction="none")(tt.randn(3, 8), tt.tensor([0, 5, 99])).shape
    typedtensor.Size([3])
    """

    in_features: Dim[In]
    num_classes: Dim[Out]

    def __init__(
        self,
        in_features: Dim[In],
        num_classes: Dim[Out],
        *,
        out_features: Sequence[int] = (),
        bias: bool = False,
        device: DeviceLike | None = None,
        dtype: DTypeLike | None = None,
        reduction: Reduction = "mean",
        weight: Tensor | None = None,
        ignore_index: int | None = None,
        label_smoothing: float = 0.0,
        options: LinearCrossEntropyOptions | None = None,
    ) -> None:
        super().__init__(weight, reduction=reduction)
        self.in_features, self.num_classes = in_features, num_classes
        self.out_features, self.ignore_index = out_features, ignore_index
        self.label_smoothing, self.options = label_smoothing, options
        self.linear: Linear = Linear(in_features, num_classes * numel(out_features), bias, device, dtype)

    def reset_parameters(self) -> None:
        self.linear.reset_parameters()

    def forward(self, input: Tensor, target: Tensor) -> Tensor:
        shape, bias = (self.num_classes, *self.out_features), self.linear.bias
        return F.linear_cross_entropy(
            input,
            self.linear.weight.unflatten(0, shape),
            target,
            linear_bias=None if bias is None else bias.unflatten(0, shape),
            weight=self.weight,
            reduction=self.reduction,
            ignore_index=self.ignore_index,
            label_smoothing=self.label_smoothing,
            options=self.options,
        )
