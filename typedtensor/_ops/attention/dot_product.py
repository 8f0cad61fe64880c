"""Scaled dot-product attention."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

from ..._core.dispatch.declare import FUNCTION, composite, primitive
from ..._core.dispatch.mutation import records
from ..._core.dispatch.plan import Plan, Plans
from ..._core.tensor.base import Tensor
from ..._rules import dtypes
from ..._rules.dtypes import widened
from ..._rules.errors import ArgumentError, DTypeError, ShapeError
from ..._rules.promotion import FLOATING, same_dtype
from ..._rules.shapes import Shape, at_most, broadcast, is_literal, numel, require_broadcasts_to, show
from ..creation.ranges import arange
from ..fusible import fusible
from ..pieces import Job, Result, by_pieces, dwarfs
from ..products.matmul import summed_product
from ..random.dropout import dropout, dropout_from_seed
from ..views.reshaping import reshape_to, with_rank
from . import kernels
from .causal import CausalBias

# The most weights that are kept for the gradient. Beyond that it computes them again, a block at a time.
KEPT_WEIGHTS = 1 << 22


def _scores_shape(query: Tensor, key: Tensor, mask: Tensor | None) -> Shape:
    if query.shape[-1] != key.shape[-1]:
        raise ShapeError(f"query has {query.shape[-1]} features, but key has {key.shape[-1]}")
    shape = (*broadcast(query.shape[:-2], key.shape[:-2], trailing=2), query.shape[-2], key.shape[-2])
    dtype = FLOATING.require(same_dtype(query, key), "query")
    if mask is not None:
        if mask.dtype not in (dtypes.bool_, dtypes.float32, dtype):
            raise DTypeError(f"attn_mask must be bool, float32 or of query's dtype, not {mask.dtype.name}")
        try:
            require_broadcasts_to(mask.shape, shape)
        except ShapeError:
            raise ShapeError(
                f"attn_mask {show(mask.shape)} does not broadcast to the scores {show(shape)}"
            ) from None
    return shape


def _result_shape(scores: Shape, key: Tensor, value: Tensor) -> Shape:
    same_dtype(key, value)
    if key.shape[-2] != value.shape[-2]:
        raise ShapeError(f"key has {key.shape[-2]} positions, but value has {value.shape[-2]}")
    return (*broadcast(scores[:-2], value.shape[:-2], trailing=2), scores[-2], value.shape[-1])


@fusible
def _through_softmax(grad: Tensor, weights: Tensor) -> Tensor:
    return (grad - (grad * weights).sum(-1, keepdim=True)) * weights


def _through_weights(
    grad: Tensor, query: Tensor, key: Tensor, weights: Tensor, scale: float | None, needs: Sequence[bool]
) -> tuple[Tensor | None, ...]:
    """The gradients of query, key and mask, given that of the weights."""
    factor = max(query.shape[-1], 1) ** -0.5 if scale is None else scale
    scores = _through_softmax(grad, weights)
    return (
        summed_product(scores, key.to(weights.dtype), query.shape) * factor if needs[0] else None,
        summed_product(scores.mT, query.to(weights.dtype), key.shape) * factor if needs[1] else None,
        scores,
    )


@primitive()
def attention_weights(
    query: Tensor, key: Tensor, mask: Tensor | None, diagonal: int | None, scale: float | None
) -> Plan:
    """The softmax of the masked scores, in at least single precision."""

    def gradient(
        grad: Tensor, query: Tensor, key: Tensor, result: Tensor, needs: Sequence[bool]
    ) -> tuple[Tensor | None, ...]:
        return _through_weights(grad, query, key, result, scale, needs)

    return Plan(
        _scores_shape(query, key, mask),
        widened(query.dtype),
        lambda xp, query, key, mask: kernels.weights(xp, query, key, mask, diagonal, scale),
        gradient,
        widen=False,
    )


@primitive()
def _in_blocks(
    query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, diagonal: int | None, scale: float | None
) -> Plan:
    shape = _result_shape(_scores_shape(query, key, mask), key, value)

    def gradient(
        grad: Tensor, query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, needs: Sequence[bool]
    ) -> tuple[Tensor | None, ...]:
        if not (needs[3] or records(grad, query, key, value)):
            return _gradients_in_blocks(grad, query, key, value, mask, diagonal, scale)
        weights = attention_weights(query, key, mask, diagonal, scale)
        grad, value = grad.to(weights.dtype), value.to(weights.dtype)
        for_query, for_key, for_mask = _through_weights(grad @ value.mT, query, key, weights, scale, needs)
        return for_query, for_key, summed_product(weights.mT, grad, value.shape), for_mask

    return Plan(
        shape,
        query.dtype,
        lambda xp, query, key, value, mask: kernels.attend(
            xp, query, key, value, mask, shape, diagonal, scale
        ),
        gradient,
        widen=False,
    )


@primitive()
def _gradients_in_blocks(
    grad: Tensor,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None,
    diagonal: int | None,
    scale: float | None,
) -> Plans:
    results = [(each.shape, widened(grad.dtype)) for each in (query, key, value)]
    return Plans(results, partial(kernels.gradients, diagonal=diagonal, scale=scale), widen=False)


def _attend_piece(
    seeds: Tensor, places: Tensor, query: Tensor, key: Tensor, value: Tensor, *rest: Any
) -> Tensor:
    """Attention for the queries at `places`. Its dropout is the same when the gradient runs it again."""
    *masks, diagonal, scale, dropout_p = rest
    key, value = key.squeeze(-3), value.squeeze(-3)
    if diagonal is not None:
        diagonal += int(places[0])
        seen = slice(max(diagonal + len(places), 0))
        key, value, masks = key[..., seen, :], value[..., seen, :], [each[..., seen] for each in masks]
    weights = attention_weights(query, key, next(iter(masks), None), diagonal, scale)
    if dropout_p:
        weights = dropout_from_seed(weights, dropout_p, seeds[(0,) * seeds.ndim])
    return weights @ value.to(weights.dtype)


def _attend(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None,
    diagonal: int | None,
    scale: float | None,
    dropout_p: float,
) -> Tensor:
    keeps = records(query, key, value, mask) and at_most(
        numel(query.shape[:-1]) * key.shape[-2], KEPT_WEIGHTS
    )
    if dropout_p == 0 and not (keeps or records(mask)):
        return _in_blocks(query, key, value, mask, diagonal, scale)
    shape = _result_shape(_scores_shape(query, key, mask), key, value)
    # Each score has a weight, and under dropout a mask and their product.
    cost, operands = 3 * key.shape[-2], [query, key, value, *([] if mask is None else [mask])]
    if dwarfs(numel(shape[:-1]) * cost, operands, numel(shape)):
        seeds = query.new_empty(shape[:-1], dtype=dtypes.int64)
        operands[1:3] = key.unsqueeze(-3), value.unsqueeze(-3)
        operands[3:] = [with_rank(each, 1) for each in operands[3:]]
        cores, results = (0, 0, 1, 2, 2, 1)[: 2 + len(operands)], (Result(shape, query.dtype, 1),)
        job = Job(_attend_piece, cores, results, cost, (diagonal, scale, dropout_p))
        places = arange(shape[-2], device=query.device)
        return by_pieces([seeds.random_() if dropout_p else seeds, places, *operands], job)[0]
    weights = attention_weights(query, key, mask, diagonal, scale)
    return (dropout(weights, dropout_p) @ value.to(weights.dtype)).to(query.dtype)


def _repeat_heads(input: Tensor, heads: int) -> Tensor:
    *batch, own, length, features = input.shape
    repeated = input.unsqueeze(-3).expand(*batch, own, heads // own, length, features)
    return reshape_to(repeated, (*batch, heads, length, features))


def _attend_in_groups(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None,
    diagonal: int | None,
    scale: float | None,
    dropout_p: float,
) -> Tensor:
    """Gives the query heads that share a key head an axis of their own, along which the key broadcasts."""
    heads, groups = query.shape[-3], key.shape[-3]
    for name, own in (("key", groups), ("value", value.shape[-3])):
        if is_literal(own, 0) or heads % own != 0:
            raise ShapeError(f"query has {heads} heads, which is not a multiple of the {own} of {name}")
    if groups != value.shape[-3]:
        key, value, groups = _repeat_heads(key, heads), _repeat_heads(value, heads), heads

    def grouped(input: Tensor) -> Tensor:
        if input.ndim < 3 or is_literal(input.shape[-3], 1):
            return input if input.ndim < 3 else input.unsqueeze(-3)
        if input.shape[-3] != heads:
            raise ShapeError(f"query has {heads} heads, but attn_mask has {input.shape[-3]}")
        return reshape_to(input, (*input.shape[:-3], groups, heads // groups, *input.shape[-2:]))

    mask = None if mask is None else grouped(mask)
    result = _attend(grouped(query), key.unsqueeze(-3), value.unsqueeze(-3), mask, diagonal, scale, dropout_p)
    return reshape_to(result, (*result.shape[:-4], heads, *result.shape[-2:]))


@composite(FUNCTION, "nn.functional.scaled_dot_product_attention", autocast="lower")
def scaled_dot_product_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Tensor:
    """`softmax(query @ key.mT * scale + attn_mask) @ value`. A bool mask is True where a query may look.

    A query of [..., L, D], a key of [..., S, D] and a value of [..., S, V] give [..., L, V], and the mask
    broadcasts to [..., L, S]. `scale` is `1 / sqrt(D)` by default. With `is_causal`, query `i` sees the keys
    up to `i`. `enable_gqa` lets groups of query heads share a key and value head. `dropout_p` always applies,
    so pass 0 when evaluating.

    >>> query, key, value = tt.randn(2, 4, 5, 16), tt.randn(2, 4, 7, 16), tt.randn(2, 4, 7, 8)
    >>> F.scaled_dot_product_attention(query, key, value).shape
    typedtensor.Size([2, 4, 5, 8])
    """
    if min(query.ndim, key.ndim, value.ndim) < 2 + enable_gqa:
        raise ShapeError(f"query, key and value must each be at least {2 + enable_gqa}D")
    if not 0 <= dropout_p <= 1:
        raise ArgumentError(f"dropout_p must be from 0 to 1, not {dropout_p}")
    diagonal = 0 if is_causal else None
    if isinstance(attn_mask, CausalBias):
        if is_causal:
            raise ArgumentError("give a CausalBias or is_causal=True, not both")
        lengths = (query.shape[-2], key.shape[-2])
        if attn_mask.shape != lengths:
            raise ShapeError(f"attn_mask is {show(attn_mask.shape)}, but query and key need {show(lengths)}")
        diagonal, attn_mask = attn_mask._diagonal, None
    attend = _attend_in_groups if enable_gqa else _attend
    return attend(query, key, value, attn_mask, diagonal, scale, dropout_p)
