"""Multi-head attention, with its projections."""

from __future__ import annotations

import math
from collections.abc import Sequence

from ..._core.dispatch.declare import FUNCTION, composite
from ..._core.tensor.base import Tensor
from ..._rules import dtypes
from ..._rules.dtypes import DType
from ..._rules.errors import ArgumentError, DTypeError, ShapeError
from ..._rules.shapes import Shape, at_most, replaced, require_rank, show
from ..products.affine import linear
from ..random.dropout import dropout
from ..views.joining import cat
from ..views.reshaping import reshape_to
from .dot_product import attention_weights, scaled_dot_product_attention


def _require_shape(tensor: Tensor, name: str, *shapes: Shape) -> None:
    if not any(tuple(tensor.shape) == shape for shape in shapes):
        raise ShapeError(f"{name} has the shape {show(tensor.shape)}, not {' or '.join(map(show, shapes))}")


def _check_inputs(query: Tensor, key: Tensor, value: Tensor, width: int, heads: int) -> None:
    require_rank(query.shape, 2, 3, what="query")
    require_rank(key.shape, query.ndim, what="key")
    require_rank(value.shape, query.ndim, what="value")
    if query.shape[-1] != width:
        raise ShapeError(f"query has {query.shape[-1]} features, but embed_dim is {width}")
    if not at_most(1, heads) or width % heads != 0:
        raise ShapeError(f"embed_dim {width} does not split into {heads} heads")
    if query.ndim == 3 and query.shape[1] != key.shape[1]:
        raise ShapeError(f"query has a batch of {query.shape[1]}, but key has {key.shape[1]}")
    if tuple(key.shape[:-1]) != tuple(value.shape[:-1]):
        raise ShapeError(f"key starts with {show(key.shape[:-1])}, but value with {show(value.shape[:-1])}")


def _linear_in_order(input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """`linear`, keeping the batch first in memory if it is. That saves a copy, and each head stays close."""
    if input.ndim == 3 and input._data is not None and input.stride(0) < input.stride(1):
        return linear(input.transpose(0, 1), weight, bias).transpose(0, 1)
    return linear(input, weight, bias)


def _project(
    inputs: Sequence[Tensor],
    weights: Tensor | Sequence[Tensor | None] | None,
    bias: Tensor | None,
    width: int,
) -> Sequence[Tensor]:
    """The queries, keys and values, from one stacked weight or from three."""
    if bias is not None:
        _require_shape(bias, "in_proj_bias", (3 * width,))
    if weights is None:
        raise ArgumentError("in_proj_weight is needed unless use_separate_proj_weight is set")
    if isinstance(weights, Tensor):
        _require_shape(weights, "in_proj_weight", (3 * width, width))
        if inputs[0] is inputs[1] is inputs[2]:
            return _linear_in_order(inputs[0], weights, bias).split_with_sizes([width] * 3, -1)
        weights = weights.split_with_sizes([width] * 3)
    biases = [None] * 3 if bias is None else bias.split_with_sizes([width] * 3)
    results = []
    for name, input, weight, part in zip(("query", "key", "value"), inputs, weights, biases):
        if weight is None:
            raise ArgumentError(f"use_separate_proj_weight needs {name[0]}_proj_weight")
        if weight.ndim == 2 and input.shape[-1] != weight.shape[1]:
            raise ShapeError(
                f"{name} has {input.shape[-1]} features, but its weight expects {weight.shape[1]}"
            )
        _require_shape(weight, f"{name[0]}_proj_weight", (width, input.shape[-1]))
        results.append(_linear_in_order(input, weight, part))
    return results


def _split_heads(input: Tensor, batch: int, heads: int) -> Tensor:
    """[length, batch?, width] as [batch, heads, length, width / heads]."""
    return reshape_to(input, (input.shape[0], batch, heads, input.shape[-1] // heads)).permute(1, 2, 0, 3)


def _memory(
    projected: Tensor, bias: Tensor | None, static: Tensor | None, name: str, batch: int, heads: int
) -> Tensor:
    """The keys or the values of each head."""
    width = projected.shape[-1]
    if static is not None:
        if bias is not None:
            raise ArgumentError(f"give bias_{name} or static_{name}, not both")
        require_rank(static.shape, 3, what=f"static_{name}")
        _require_shape(static, f"static_{name}", (batch * heads, static.shape[1], width // heads))
        return reshape_to(static, (batch, heads, *static.shape[1:]))
    if bias is not None:
        _require_shape(bias, f"bias_{name}", (1, 1, width), (1, width), (width,))
        extra = reshape_to(bias, (width,)).expand(1, *projected.shape[1:])
        projected = cat([projected, extra.to(projected.dtype)])
    return _split_heads(projected, batch, heads)


def _additive(mask: Tensor, name: str, dtype: DType) -> Tensor:
    if mask.dtype is dtypes.bool_:
        return mask.new_zeros(mask.shape, dtype=dtype).masked_fill(mask, -math.inf)
    if not mask.dtype.is_floating_point:
        raise DTypeError(f"{name} must be bool or floating, not {mask.dtype.name}")
    return mask.to(dtype)


def _merged_mask(
    attn_mask: Tensor | None, key_padding_mask: Tensor | None, scores: Shape, is_batched: bool, dtype: DType
) -> Tensor | None:
    batch, heads, queries, keys = scores
    mask = None
    if attn_mask is not None:
        _require_shape(attn_mask, "attn_mask", (queries, keys), (batch * heads, queries, keys))
        mask = _additive(
            attn_mask if attn_mask.ndim == 2 else reshape_to(attn_mask, scores), "attn_mask", dtype
        )
    if key_padding_mask is not None:
        _require_shape(key_padding_mask, "key_padding_mask", (batch, keys) if is_batched else (keys,))
        padding = _additive(reshape_to(key_padding_mask, (batch, 1, 1, keys)), "key_padding_mask", dtype)
        mask = padding if mask is None else mask + padding
    return mask


def _with_zeros(input: Tensor, axis: int, count: int) -> Tensor:
    return cat([input, input.new_zeros(replaced(input.shape, axis, count))], axis)


@composite(FUNCTION, "nn.functional.multi_head_attention_forward")
def multi_head_attention_forward(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    embed_dim_to_check: int,
    num_heads: int,
    in_proj_weight: Tensor | None,
    in_proj_bias: Tensor | None,
    bias_k: Tensor | None,
    bias_v: Tensor | None,
    add_zero_attn: bool,
    dropout_p: float,
    out_proj_weight: Tensor,
    out_proj_bias: Tensor | None,
    training: bool = True,
    key_padding_mask: Tensor | None = None,
    need_weights: bool = True,
    attn_mask: Tensor | None = None,
    use_separate_proj_weight: bool = False,
    q_proj_weight: Tensor | None = None,
    k_proj_weight: Tensor | None = None,
    v_proj_weight: Tensor | None = None,
    static_k: Tensor | None = None,
    static_v: Tensor | None = None,
    average_attn_weights: bool = True,
    is_causal: bool = False,
) -> tuple[Tensor, Tensor | None]:
    """Attention on inputs of [length, batch?, features], and its weights. A bool mask is True to hide."""
    width, heads, is_batched = embed_dim_to_check, num_heads, query.ndim == 3
    _check_inputs(query, key, value, width, heads)
    if (bias_k is None) != (bias_v is None):
        raise ArgumentError("give both bias_k and bias_v, or neither")
    if is_causal and attn_mask is None:
        raise ArgumentError("is_causal says that attn_mask is causal, so it needs an attn_mask")
    batch = query.shape[1] if is_batched else 1
    matrices = (q_proj_weight, k_proj_weight, v_proj_weight) if use_separate_proj_weight else in_proj_weight
    queries, keys, values = _project((query, key, value), matrices, in_proj_bias, width)
    queries = _split_heads(queries, batch, heads)
    keys = _memory(keys, bias_k, static_k, "k", batch, heads)
    values = _memory(values, bias_v, static_v, "v", batch, heads)
    if keys.shape[2] != values.shape[2]:
        raise ShapeError(f"there are {keys.shape[2]} keys, but {values.shape[2]} values")

    is_causal = is_causal and key_padding_mask is None and not need_weights
    scores = (batch, heads, query.shape[0], keys.shape[2] - (bias_k is not None))
    mask = None if is_causal else _merged_mask(attn_mask, key_padding_mask, scores, is_batched, queries.dtype)
    if add_zero_attn:
        keys, values = _with_zeros(keys, 2, 1), _with_zeros(values, 2, 1)
    if mask is not None and (add_zero_attn or bias_k is not None):
        mask = _with_zeros(mask, mask.ndim - 1, add_zero_attn + (bias_k is not None))

    weights, dropout_p = None, dropout_p if training else 0.0
    if need_weights:
        weights = dropout(attention_weights(queries, keys, mask, None, None).to(values.dtype), dropout_p)
        attended = weights @ values
        weights = weights.mean(1) if average_attn_weights else weights
        weights = weights if is_batched else reshape_to(weights, weights.shape[1:])
    else:
        attended = scaled_dot_product_attention(queries, keys, values, mask, dropout_p, is_causal)
    joined = reshape_to(attended.permute(2, 0, 1, 3), query.shape)
    return linear(joined, out_proj_weight, out_proj_bias), weights
