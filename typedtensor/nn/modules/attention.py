"""Multi-head attention."""

from __future__ import annotations

from typing import Any, Generic

from ..._backends.devices import DeviceLike
from ..._core.tensor.base import Tensor
from ..._rules.dtypes import DTypeLike
from ..._rules.size_types import Dim
from .. import functional as F
from .. import init
from ..parameter import Parameter
from ._layer import (
    Heads,
    Layer,
    Settings,
    Width,
    add_parameter,
    require_probability,
    require_split,
)
from .linear import Linear


class MultiheadAttention(Layer, Generic[Width, Heads, Settings]):
    """Projects queries, keys and values, attends in `num_heads` parts, and projects the result.

    A query of [L, B, embed_dim], with keys and values of [S, B, embed_dim], gives a result in the query's
    shape, and weights of [B, L, S], averaged over the heads. Without `batch_first`, the batch is the second
    axis. In the call, `key_padding_mask` is [B, S] and `attn_mask` is [L, S]. True in either forbids a place,
    which is the opposite of `F.scaled_dot_product_attention`.

    >>> attention = nn.MultiheadAttention(16, num_heads=4, batch_first=True)
    >>> query, memory = tt.randn(2, 5, 16), tt.randn(2, 7, 16)
    >>> output, weights = attention(query, memory, memory)
    >>> output.shape, weights.shape
    (typedtensor.Size([2, 5, 16]), typedtensor.Size([2, 5, 7]))
    """

    embed_dim: Dim[Width]
    num_heads: Dim[Heads]
    # One stacked weight if keys and values are as wide as queries, and otherwise three.
    in_proj_weight: Parameter
    q_proj_weight: Parameter | None
    k_proj_weight: Parameter | None
    v_proj_weight: Parameter | None
    in_proj_bias: Parameter | None
    bias_k: Parameter | None
    bias_v: Parameter | None
    out_proj: Linear[Width, Width]

    def __init__(
        self,
        embed_dim: Dim[Width],
        num_heads: Dim[Heads],
        dropout: float = 0.0,
        bias: bool = True,
        add_bias_kv: bool = False,
        add_zero_attn: bool = False,
        kdim: int | None = None,
        vdim: int | None = None,
        batch_first: bool = False,
        device: DeviceLike | None = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        super().__init__()
        require_split(embed_dim, "features", num_heads, "heads")
        self.embed_dim, self.num_heads = embed_dim, num_heads
        self.add_zero_attn, self.batch_first = add_zero_attn, batch_first
        self.head_dim, self.dropout = embed_dim // num_heads, require_probability(dropout, "dropout")
        self.kdim: int = embed_dim if kdim is None else kdim
        self.vdim: int = embed_dim if vdim is None else vdim
        self._qkv_same_embed_dim = is_stacked = self.kdim == embed_dim and self.vdim == embed_dim
        add_parameter(self, "in_proj_weight", (3 * embed_dim, embed_dim), device, dtype, is_stacked)
        for name, width in zip("qkv", (embed_dim, self.kdim, self.vdim)):
            add_parameter(self, f"{name}_proj_weight", (embed_dim, width), device, dtype, not is_stacked)
        add_parameter(self, "in_proj_bias", (3 * embed_dim,), device, dtype, bias)
        self.out_proj = Linear(embed_dim, embed_dim, bias, device, dtype)
        for name in ("bias_k", "bias_v"):
            add_parameter(self, name, (1, 1, embed_dim), device, dtype, add_bias_kv)
        self._reset_parameters()

    def _reset_parameters(self) -> None:
        for fill, parameters in (
            (
                init.xavier_uniform_,
                (self.in_proj_weight, self.q_proj_weight, self.k_proj_weight, self.v_proj_weight),
            ),
            (init.zeros_, (self.in_proj_bias, self.out_proj.bias)),
            (init.xavier_normal_, (self.bias_k, self.bias_v)),
        ):
            for parameter in parameters:
                if parameter is not None:
                    fill(parameter)

    def forward(
        self,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        key_padding_mask: Tensor | None = None,
        need_weights: bool = True,
        attn_mask: Tensor | None = None,
        average_attn_weights: bool = True,
        is_causal: bool = False,
    ) -> tuple[Tensor, Any]:
        """The result, and the attention weights or None. A bool mask is True where it hides."""
        is_transposed = self.batch_first and query.ndim == key.ndim == value.ndim == 3
        if is_transposed:
            # Self-attention is projected in one product, if its inputs are still one object.
            turned = {each: each.transpose(0, 1) for each in {query, key, value}}
            query, key, value = turned[query], turned[key], turned[value]
        stacked: Tensor | None = self.in_proj_weight
        output, weights = F.multi_head_attention_forward(
            query,
            key,
            value,
            self.embed_dim,
            self.num_heads,
            stacked,
            self.in_proj_bias,
            self.bias_k,
            self.bias_v,
            self.add_zero_attn,
            self.dropout,
            self.out_proj.weight,
            self.out_proj.bias,
            self.training,
            key_padding_mask,
            need_weights,
            attn_mask,
            stacked is None,
            self.q_proj_weight,
            self.k_proj_weight,
            self.v_proj_weight,
            average_attn_weights=average_attn_weights,
            is_causal=is_causal,
        )
        return output.transpose(0, 1) if is_transposed else output, weights
