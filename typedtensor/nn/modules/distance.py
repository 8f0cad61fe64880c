"""Distances between vectors."""

from __future__ import annotations

from typing import Generic

from ..._core.tensor.base import Tensor
from .. import functional as F
from ._layer import (
    Layer,
    Settings,
)


class CosineSimilarity(Layer, Generic[Settings]):
    """The cosine of the angle between vectors along `dim`.

    The two broadcast, and `dim` goes: [B, D] and [B, D] give [B].

    >>> nn.CosineSimilarity()(tt.tensor([[1.0, 0.0]]), tt.tensor([[3.0, 4.0]]))
    FloatTensor1D[1]([0.6000])
    """

    def __init__(self, dim: int = 1, eps: float = 1e-8) -> None:
        super().__init__()
        self.dim, self.eps = dim, eps

    def forward(self, x1: Tensor, x2: Tensor) -> Tensor:
        return F.cosine_similarity(x1, x2, self.dim, self.eps)


class PairwiseDistance(Layer, Generic[Settings]):
    """The `p`-norm of the difference along the last axis.

    [B, D] and [B, D] give [B], and `eps` is added to each difference. For every pair of rows, use `cdist`.

    >>> nn.PairwiseDistance()(tt.tensor([[1.5, 2.0]]), tt.zeros(1, 2))
    FloatTensor1D[1]([2.5000])
    """

    def __init__(self, p: float = 2.0, eps: float = 1e-6, keepdim: bool = False) -> None:
        super().__init__()
        self.p, self.eps, self.keepdim = p, eps, keepdim

    def forward(self, x1: Tensor, x2: Tensor) -> Tensor:
        return F.pairwise_distance(x1, x2, self.p, self.eps, self.keepdim)
