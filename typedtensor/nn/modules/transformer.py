"""The Transformer and its parts."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeAlias

import typedtensor as tt

from ..._backends.devices import DeviceLike
from ..._core.modes import local
from ..._core.tensor.base import Tensor
from ..._rules.dtypes import DTypeLike
from ..._rules.size_types import Dim
from .. import functional as F
from .. import init
from ._layer import (
    Heads,
    Layer,
    Settings,
    Width,
    layers_to_build,
    require_choice,
)
from .attention import MultiheadAttention
from .container import ModuleList
from .dropout import Dropout
from .linear import Linear
from .module import Module
from .normalization import LayerNorm

if TYPE_CHECKING:
    from ..._porting.added.nn_modules_transformer import *  # noqa: F403

Activation: TypeAlias = str | Callable[[Tensor], Tensor]


class _Block(Layer, Generic[Width, Heads, Settings]):
    """Attention and a feed-forward network, each on a residual branch with a norm and dropout of its own."""

    _attentions: ClassVar[tuple[str, ...]]

    self_attn: MultiheadAttention[Width, Heads]
    linear1: Linear[Width]
    linear2: Linear[Any, Width]
    norm1: LayerNorm[Width]
    norm2: LayerNorm[Width]
    activation: Callable[[Tensor], Tensor]

    def __init__(
        self,
        d_model: Dim[Width],
        nhead: Dim[Heads],
        dim_feedforward: int = 2048,
        dropout: float = 0.1,
        activation: Activation = "relu",
        layer_norm_eps: float = 1e-5,
        batch_first: bool = False,
        norm_first: bool = False,
        bias: bool = True,
        device: DeviceLike | None = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        super().__init__()
        for name in self._attentions:
            self.add_module(
                name,
                MultiheadAttention(
                    d_model, nhead, dropout, bias, batch_first=batch_first, device=device, dtype=dtype
                ),
            )
        self.linear1 = Linear(d_model, dim_feedforward, bias, device, dtype)
        self.dropout = Dropout(dropout)
        self.linear2 = Linear(dim_feedforward, d_model, bias, device, dtype)
        self.norm_first = norm_first
        branches = range(1, len(self._attentions) + 2)
        for number in branches:
            self.add_module(f"norm{number}", LayerNorm(d_model, layer_norm_eps, True, bias, device, dtype))
        for number in branches:
            self.add_module(f"dropout{number}", Dropout(dropout))
        if isinstance(activation, str):
            self.activation = getattr(F, require_choice(activation, "activation", "relu", "gelu"))
        else:
            self.activation = activation

    def _run_branches(self, x: Tensor, *attentions: Callable[[Tensor], Tensor]) -> Tensor:
        for number, branch in enumerate((*attentions, self._ff_block), 1):
            norm = getattr(self, f"norm{number}")
            x = x + branch(norm(x)) if self.norm_first else norm(x + branch(x))
        return x

    # Subclasses call and replace the three branches, so these have PyTorch's names and arguments.

    def _ff_block(self, x: Tensor) -> Tensor:
        dropout = getattr(self, f"dropout{len(self._attentions) + 1}")
        result: Tensor = dropout(self.linear2(self.dropout(self.activation(self.linear1(x)))))
        return result

    def _sa_block(
        self, x: Tensor, attn_mask: Tensor | None, key_padding_mask: Tensor | None, is_causal: bool = False
    ) -> Tensor:
        return _attended(self.self_attn, self.dropout1, x, x, attn_mask, key_padding_mask, is_causal)


def _attended(
    attention: Module,
    dropout: Module,
    x: Tensor,
    source: Tensor,
    mask: Tensor | None,
    padding: Tensor | None,
    is_causal: bool,
) -> Tensor:
    masks = {"attn_mask": mask, "key_padding_mask": padding, "is_causal": is_causal}
    result: Tensor = dropout(attention(x, source, source, need_weights=False, **masks)[0])
    return result


class TransformerEncoderLayer(_Block[Width, Heads, Settings]):
    """Self-attention, then a feed-forward network.

    [T, B, d_model], or [B, T, d_model] if `batch_first`, keeps its shape. Each part is added to its input,
    with a layer norm after it, or before it if `norm_first`. In the call, `src_mask` is [T, T] and
    `src_key_padding_mask` is [B, T]; True forbids a place.

    >>> layer = nn.TransformerEncoderLayer(16, nhead=4, dim_feedforward=32, batch_first=True)
    >>> layer(tt.randn(2, 5, 16)).shape
    typedtensor.Size([2, 5, 16])
    """

    _attentions = ("self_attn",)

    def forward(
        self,
        src: Tensor,
        src_mask: Tensor | None = None,
        src_key_padding_mask: Tensor | None = None,
        is_causal: bool = False,
    ) -> Tensor:
        return self._run_branches(
            src, lambda x: self._sa_block(x, src_mask, src_key_padding_mask, is_causal=is_causal)
        )


class TransformerDecoderLayer(_Block[Width, Heads, Settings]):
    """Self-attention, attention to an encoder's output, then a feed-forward network.

    A target of [T, B, d_model] and a memory of [S, B, d_model] give the target's shape; `batch_first` swaps
    the first two axes. It is causal only if it is given a `tgt_mask`.

    >>> layer = nn.TransformerDecoderLayer(16, nhead=4, dim_feedforward=32, batch_first=True)
    >>> layer(tt.randn(2, 5, 16), tt.randn(2, 7, 16)).shape
    typedtensor.Size([2, 5, 16])
    """

    _attentions = ("self_attn", "multihead_attn")

    multihead_attn: MultiheadAttention[Width, Heads]
    norm3: LayerNorm[Width]

    def forward(
        self,
        tgt: Tensor,
        memory: Tensor,
        tgt_mask: Tensor | None = None,
        memory_mask: Tensor | None = None,
        tgt_key_padding_mask: Tensor | None = None,
        memory_key_padding_mask: Tensor | None = None,
        tgt_is_causal: bool = False,
        memory_is_causal: bool = False,
    ) -> Tensor:
        return self._run_branches(
            tgt,
            lambda x: self._sa_block(x, tgt_mask, tgt_key_padding_mask, tgt_is_causal),
            lambda x: self._mha_block(x, memory, memory_mask, memory_key_padding_mask, memory_is_causal),
        )

    def _mha_block(
        self,
        x: Tensor,
        mem: Tensor,
        attn_mask: Tensor | None,
        key_padding_mask: Tensor | None,
        is_causal: bool = False,
    ) -> Tensor:
        return _attended(self.multihead_attn, self.dropout2, x, mem, attn_mask, key_padding_mask, is_causal)


class _Stack(Layer, Generic[Settings]):
    layers: ModuleList

    def __init__(self, layer: Module, num_layers: int, norm: Module | None) -> None:
        super().__init__()
        copies = (
            layer if local.mode.symbolic else copy.deepcopy(layer) for _ in range(layers_to_build(num_layers))
        )
        self.layers = ModuleList(copies)
        self.num_layers, self.norm = num_layers, norm

    def _run_branches(self, x: Tensor, *args: Tensor, **kwargs: object) -> Tensor:
        for layer in self.layers:
            x = layer(x, *args, **kwargs)
        return x if self.norm is None else self.norm(x)


class TransformerEncoder(_Stack[Settings]):
    """Copies of an encoder layer, applied in turn.

    The last two arguments tune PyTorch's shortcut for padded batches. Here every position is computed.

    The shapes are the layer's. The copies start with equal weights, and `norm` follows the last.

    >>> layer = nn.TransformerEncoderLayer(16, nhead=4, dim_feedforward=32, batch_first=True)
    >>> nn.TransformerEncoder(layer, num_layers=2)(tt.randn(2, 5, 16)).shape
    typedtensor.Size([2, 5, 16])
    """

    def __init__(
        self,
        encoder_layer: Module,
        num_layers: int,
        norm: Module | None = None,
        enable_nested_tensor: bool = True,
        mask_check: bool = True,
    ) -> None:
        super().__init__(encoder_layer, num_layers, norm)

    def forward(
        self,
        src: Tensor,
        mask: Tensor | None = None,
        src_key_padding_mask: Tensor | None = None,
        is_causal: bool | None = None,
    ) -> Tensor:
        return self._run_branches(
            src, src_mask=mask, src_key_padding_mask=src_key_padding_mask, is_causal=bool(is_causal)
        )


class TransformerDecoder(_Stack[Settings]):
    """Copies of a decoder layer, applied in turn.

    The shapes are the layer's. The copies start with equal weights, and `norm` follows the last.

    >>> layer = nn.TransformerDecoderLayer(16, nhead=4, dim_feedforward=32, batch_first=True)
    >>> nn.TransformerDecoder(layer, num_layers=2)(tt.randn(2, 5, 16), tt.randn(2, 7, 16)).shape
    typedtensor.Size([2, 5, 16])
    """

    def __init__(self, decoder_layer: Module, num_layers: int, norm: Module | None = None) -> None:
        super().__init__(decoder_layer, num_layers, norm)

    def forward(
        self,
        tgt: Tensor,
        memory: Tensor,
        tgt_mask: Tensor | None = None,
        memory_mask: Tensor | None = None,
        tgt_key_padding_mask: Tensor | None = None,
        memory_key_padding_mask: Tensor | None = None,
        tgt_is_causal: bool | None = None,
        memory_is_causal: bool = False,
    ) -> Tensor:
        return self._run_branches(
            tgt,
            memory,
            tgt_mask=tgt_mask,
            memory_mask=memory_mask,
            tgt_key_padding_mask=tgt_key_padding_mask,
            memory_key_padding_mask=memory_key_padding_mask,
            tgt_is_causal=bool(tgt_is_causal),
            memory_is_causal=memory_is_causal,
        )


class Transformer(Layer, Generic[Width, Heads, Settings]):
    """An encoder and a decoder.

    A source of [S, B, d_model] and a target of [T, B, d_model] give [T, B, d_model]; `batch_first` swaps the
    first two axes. It has no embeddings or positions, and is causal only if it is given a `tgt_mask`.

    >>> model = nn.Transformer(16, 4, 1, 1, dim_feedforward=32, batch_first=True)
    >>> mask = nn.Transformer.generate_square_subsequent_mask(5)
    >>> model(tt.randn(2, 7, 16), tt.randn(2, 5, 16), tgt_mask=mask).shape
    typedtensor.Size([2, 5, 16])
    """

    d_model: Dim[Width]
    nhead: Dim[Heads]

    def __init__(
        self,
        d_model: Dim[Width] = 512,
        nhead: Dim[Heads] = 8,
        num_encoder_layers: int = 6,
        num_decoder_layers: int = 6,
        dim_feedforward: int = 2048,
        dropout: float = 0.1,
        activation: Activation = "relu",
        custom_encoder: Module | None = None,
        custom_decoder: Module | None = None,
        layer_norm_eps: float = 1e-5,
        batch_first: bool = False,
        norm_first: bool = False,
        bias: bool = True,
        device: DeviceLike | None = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        super().__init__()
        self.d_model, self.nhead, self.batch_first = d_model, nhead, batch_first

        def stack(cls: Callable[..., Module], block: Callable[..., Module], count: int) -> Module:
            options = (dim_feedforward, dropout, activation, layer_norm_eps, batch_first, norm_first, bias)
            layer = block(d_model, nhead, *options, device, dtype)
            return cls(layer, count, LayerNorm(d_model, layer_norm_eps, True, bias, device, dtype))

        self.encoder = (
            stack(TransformerEncoder, TransformerEncoderLayer, num_encoder_layers)
            if custom_encoder is None
            else custom_encoder
        )
        self.decoder = (
            stack(TransformerDecoder, TransformerDecoderLayer, num_decoder_layers)
            if custom_decoder is None
            else custom_decoder
        )
        self._reset_parameters()

    def _reset_parameters(self) -> None:
        for parameter in self.parameters():
            if parameter.ndim > 1:
                init.xavier_uniform_(parameter)

    def forward(
        self,
        src: Tensor,
        tgt: Tensor,
        src_mask: Tensor | None = None,
        tgt_mask: Tensor | None = None,
        memory_mask: Tensor | None = None,
        src_key_padding_mask: Tensor | None = None,
        tgt_key_padding_mask: Tensor | None = None,
        memory_key_padding_mask: Tensor | None = None,
        src_is_causal: bool | None = None,
        tgt_is_causal: bool | None = None,
        memory_is_causal: bool = False,
    ) -> Tensor:
        memory = self.encoder(
            src, mask=src_mask, src_key_padding_mask=src_key_padding_mask, is_causal=src_is_causal
        )
        result: Tensor = self.decoder(
            tgt,
            memory,
            tgt_mask=tgt_mask,
            memory_mask=memory_mask,
            tgt_key_padding_mask=tgt_key_padding_mask,
            memory_key_padding_mask=memory_key_padding_mask,
            tgt_is_causal=tgt_is_causal,
            memory_is_causal=memory_is_causal,
        )
        return result

    @staticmethod
    def generate_square_subsequent_mask(
        sz: int, device: DeviceLike | None = None, dtype: DTypeLike | None = None
    ) -> Tensor:
        """A causal mask to add to the scores: minus infinity above the diagonal, and zero elsewhere."""
        return tt.full((sz, sz), -math.inf, dtype=dtype, device=device).triu(1)
