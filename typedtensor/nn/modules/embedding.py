"""Tables of vectors."""

from __future__ import annotations

from typing import Generic, Self

from ..._backends.devices import DeviceLike
from ..._core.tensor.base import Tensor
from ..._rules.dtypes import DTypeLike
from ..._rules.shapes import (
    match_shapes,
    require_rank,
    wrap_index,
)
from ..._rules.size_types import Dim
from .. import functional as F
from .. import init
from ..parameter import Parameter
from ._layer import (
    Layer,
    Settings,
    Vocabulary,
    Width,
    new_parameter,
)


class _Table(Layer, Generic[Vocabulary, Width, Settings]):
    num_embeddings: Dim[Vocabulary]
    embedding_dim: Dim[Width]
    weight: Parameter

    def __init__(
        self,
        num_embeddings: Dim[Vocabulary],
        embedding_dim: Dim[Width],
        padding_idx: int | None = None,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        scale_grad_by_freq: bool = False,
        sparse: bool = False,
        _weight: Tensor | None = None,
        _freeze: bool = False,
        device: DeviceLike | None = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        super().__init__()
        self.num_embeddings, self.embedding_dim = num_embeddings, embedding_dim
        self.max_norm, self.norm_type = max_norm, norm_type
        self.scale_grad_by_freq, self.sparse = scale_grad_by_freq, sparse
        self.padding_idx = None if padding_idx is None else wrap_index(padding_idx, num_embeddings, 0)
        if _weight is None:
            self.weight = new_parameter((num_embeddings, embedding_dim), device, dtype)
            self.weight.requires_grad_(not _freeze)
            self.reset_parameters()
        else:
            match_shapes(_weight.shape, (num_embeddings, embedding_dim), "the weight")
            self.weight = Parameter(_weight.to(device, dtype), requires_grad=not _freeze)

    def reset_parameters(self) -> None:
        init.normal_(self.weight)
        self._fill_padding_idx_with_zero()

    def _fill_padding_idx_with_zero(self) -> None:
        if self.padding_idx is not None:
            init.zeros_(self.weight.detach()[self.padding_idx])


def _table_size(embeddings: Tensor) -> tuple[int, int]:
    require_rank(embeddings.shape, 2, what="embeddings")
    return embeddings.shape[0], embeddings.shape[1]


class Embedding(_Table[Vocabulary, Width, Settings]):
    """Looks up a vector for each index. The row `padding_idx` starts at zero and gets no gradient.

    Integers of [...], each below `num_embeddings`, give [..., embedding_dim]. `weight` is
    [num_embeddings, embedding_dim], and starts standard normal. `max_norm` shortens the rows that are read,
    in place, and `sparse` makes the gradient sparse.

    >>> tokens = tt.tensor([[5, 2, 0], [9, 9, 1]])
    >>> nn.Embedding(10, 4)(tokens).shape
    typedtensor.Size([2, 3, 4])
    """

    @classmethod
    def from_pretrained(
        cls,
        embeddings: Tensor,
        freeze: bool = True,
        padding_idx: int | None = None,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        scale_grad_by_freq: bool = False,
        sparse: bool = False,
    ) -> Self:
        """A layer whose weight shares the memory of `embeddings`."""
        return cls(
            *_table_size(embeddings),
            padding_idx,
            max_norm,
            norm_type,
            scale_grad_by_freq,
            sparse,
            embeddings,
            freeze,
        )

    def forward(self, input: Tensor) -> Tensor:
        return F.embedding(
            input,
            self.weight,
            self.padding_idx,
            self.max_norm,
            self.norm_type,
            self.scale_grad_by_freq,
            self.sparse,
        )


class EmbeddingBag(_Table[Vocabulary, Width, Settings]):
    """The sum, mean or maximum of the vectors of each bag of indices.

    Indices of [B, N] give [B, embedding_dim]. Bags of different lengths come as one vector, with the
    `offsets` at which they start. `mode` is "sum", "mean" or "max".

    >>> nn.EmbeddingBag(10, 4)(tt.tensor([5, 2, 0, 9, 1]), tt.tensor([0, 3])).shape
    typedtensor.Size([2, 4])
    """

    def __init__(
        self,
        num_embeddings: Dim[Vocabulary],
        embedding_dim: Dim[Width],
        max_norm: float | None = None,
        norm_type: float = 2.0,
        scale_grad_by_freq: bool = False,
        mode: str = "mean",
        sparse: bool = False,
        _weight: Tensor | None = None,
        include_last_offset: bool = False,
        padding_idx: int | None = None,
        device: DeviceLike | None = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        options = (padding_idx, max_norm, norm_type, scale_grad_by_freq, sparse)
        super().__init__(num_embeddings, embedding_dim, *options, _weight, False, device, dtype)
        self.mode, self.include_last_offset = mode, include_last_offset

    @classmethod
    def from_pretrained(
        cls,
        embeddings: Tensor,
        freeze: bool = True,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        scale_grad_by_freq: bool = False,
        mode: str = "mean",
        sparse: bool = False,
        include_last_offset: bool = False,
        padding_idx: int | None = None,
    ) -> Self:
        """A layer whose weight shares the memory of `embeddings`."""
        options = (max_norm, norm_type, scale_grad_by_freq, mode, sparse)
        rows, width = _table_size(embeddings)
        layer = cls(rows, width, *options, embeddings, include_last_offset, padding_idx)
        return layer.requires_grad_(not freeze)

    def forward(
        self, input: Tensor, offsets: Tensor | None = None, per_sample_weights: Tensor | None = None
    ) -> Tensor:
        options = (self.max_norm, self.norm_type, self.scale_grad_by_freq, self.mode, self.sparse)
        return F.embedding_bag(
            input,
            self.weight,
            offsets,
            *options,
            per_sample_weights,
            self.include_last_offset,
            self.padding_idx,
        )
