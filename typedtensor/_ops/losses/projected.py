"""A linear layer and cross-entropy in one, so that a large vocabulary's logits need never all exist."""

from __future__ import annotations

from dataclasses import dataclass

from ..._backends.backend import Array, Backend
from ..._core.dispatch.declare import FUNCTION, composite, primitive, public
from ..._core.dispatch.plan import Plan
from ..._core.tensor.base import Tensor
from ..._rules.errors import ArgumentError, warn
from ..._rules.promotion import FLOATING, same_dtype
from ..._rules.shapes import match_shapes, numel, require_min_rank, require_rank
from ..pieces import dwarfs
from ..pointwise.rules import widen
from ..products.affine import linear
from ..views.joining import cat
from ..views.reshaping import reshape_to
from .classes import look_up_classes
from .common import choose_reduction
from .likelihood import IGNORED, cross_entropy, surprisal_gradient, surprisal_kernel, weighted_loss


@public("nn.LinearCrossEntropyOptions")
@dataclass(frozen=True)
class LinearCrossEntropyOptions:
    """Makes `linear_cross_entropy` work on `batch_chunk_size` samples at a time.

    By default a chunk's logits take as much memory as the weight. The graph can always be retained.

    >>> options = nn.LinearCrossEntropyOptions(batch_chunk_size=2)
    >>> nn.LinearCrossEntropyLoss(8, 2, options=options)(tt.zeros(3, 8), tt.tensor([0, 1, 1])).detach()
    FloatTensor0D(0.6931)
    """

    allow_retain_graph: bool = False
    batch_chunk_size: int | None = None

    def __post_init__(self) -> None:
        size = self.batch_chunk_size
        if size is not None and not (isinstance(size, int) and size > 0):
            raise ArgumentError(f"batch_chunk_size must be a positive int or None, not {size!r}")


@primitive()
def _chunked_surprisal(
    input: Tensor, weight: Tensor, bias: Tensor | None, index: Tensor, size: int | None
) -> Plan:
    def chunks() -> list[slice]:
        length = size or max(weight.shape[1], 1)
        return [slice(start, start + length) for start in range(0, max(input.shape[0], 1), length)]

    def kernel(xp: Backend, rows: Array, matrix: Array, offsets: Array, classes: Array) -> Array:
        losses = xp.empty(classes.shape, rows.dtype)
        for chunk in chunks():
            logits = rows[chunk] @ matrix.T
            if offsets is not None:
                logits += offsets
            losses[chunk] = surprisal_kernel(xp, logits, classes[chunk])[0]
        return losses

    def gradient(
        grad: Tensor, input: Tensor, weight: Tensor, bias: Tensor | None, index: Tensor
    ) -> tuple[Tensor, ...]:
        pieces, for_weight, for_bias = [], weight.new_zeros(weight.shape), weight.new_zeros(weight.shape[:1])
        for chunk in chunks():
            for_logits = surprisal_gradient(grad[chunk], linear(input[chunk], weight, bias), index[chunk])
            pieces.append(for_logits @ weight)
            for_weight = for_weight + for_logits.t() @ input[chunk]
            for_bias = for_bias + for_logits.sum(0)
        return cat(pieces), for_weight, for_bias

    return Plan(index.shape, input.dtype, kernel, gradient)


@composite(FUNCTION, "nn.functional.linear_cross_entropy")
def linear_cross_entropy(
    input: Tensor,
    linear_weight: Tensor,
    target: Tensor,
    *,
    linear_bias: Tensor | None = None,
    weight: Tensor | None = None,
    reduction: str = "mean",
    ignore_index: int | None = None,
    label_smoothing: float = 0.0,
    options: LinearCrossEntropyOptions | None = None,
) -> Tensor:
    """`cross_entropy` of `linear(input, linear_weight, linear_bias)`, chunked if large or given `options`.

    The weight is [classes, ..., features]. Chunks need a matrix, class indices and no smoothing.
    """
    reduction = choose_reduction(reduction)
    require_rank(input.shape, 1, 2)
    require_min_rank(linear_weight.shape, 2, "linear_weight")
    *outputs, features = linear_weight.shape
    match_shapes(input.shape[-1:], (features,), "the features")
    if len(outputs) > 1:
        require_rank(input.shape, 2)
    if linear_bias is not None:
        linear_bias = reshape_to(
            linear_bias, (numel(match_shapes(linear_bias.shape, outputs, "linear_bias")),)
        )
    if ignore_index is not None and target.dtype.is_floating_point:
        raise ArgumentError("ignore_index needs class indices as the target, not probabilities")
    ignored, shape = IGNORED if ignore_index is None else ignore_index, (*input.shape[:-1], *outputs)
    is_large = input.dtype is linear_weight.dtype and dwarfs(numel(shape), (input, linear_weight))
    if (options or is_large) and linear_weight.ndim == 2 and target.ndim < input.ndim and not label_smoothing:
        dtype = FLOATING.require(same_dtype(input, linear_weight, linear_bias))
        index, weights = look_up_classes(input.new_empty(()).expand(shape), target, weight, ignored)
        batch, size = numel(index.shape), options.batch_chunk_size if options else None
        rows, bias = (
            reshape_to(widen(input), (batch, features)),
            None if linear_bias is None else widen(linear_bias),
        )
        losses = _chunked_surprisal(rows, widen(linear_weight), bias, reshape_to(index, (batch,)), size)
        return weighted_loss(reshape_to(losses, index.shape), weights, reduction, dtype)
    if options:
        warn("these arguments cannot be chunked, so all logits are computed")
    logits = reshape_to(
        linear(input, reshape_to(linear_weight, (numel(outputs), features)), linear_bias), shape
    )
    return cross_entropy(logits, target, weight, None, ignored, None, reduction, label_smoothing)
