"""The ways to choose what is pruned."""

from __future__ import annotations

import numbers

import typedtensor as tt

from ...._core.tensor.base import Tensor
from ...._rules.errors import ArgumentError, ArgumentTypeError
from ...._rules.shapes import match_shapes, require_min_rank
from ._base import BasePruningMethod


class Identity(BasePruningMethod):
    """Attaches a mask, and prunes nothing.

    >>> nn.utils.prune.Identity().prune(tt.tensor([2.0, 1.0, 3.0]))
    FloatTensor1D[3]([2., 1., 3.])
    """

    PRUNING_TYPE = "unstructured"

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        return default_mask


class CustomFromMask(BasePruningMethod):
    """Prunes where a given mask is zero.

    >>> nn.utils.prune.CustomFromMask(tt.tensor([1, 0, 1])).prune(tt.tensor([2.0, 1.0, 3.0]))
    FloatTensor1D[3]([2., 0., 3.])
    """

    PRUNING_TYPE = "global"

    def __init__(self, mask: Tensor) -> None:
        self.mask = mask

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        match_shapes(self.mask.shape, default_mask.shape, "the mask")
        return default_mask * self.mask.to(default_mask.dtype)


class _Lowest(BasePruningMethod):
    """Prunes the lowest scores: `amount` of them if it is an int, and otherwise that share."""

    PRUNING_TYPE = "unstructured"

    def __init__(self, amount: float) -> None:
        if not isinstance(amount, numbers.Real):
            raise ArgumentTypeError(f"amount must be a number, not {type(amount).__name__}")
        if not (amount >= 0 and (isinstance(amount, numbers.Integral) or amount <= 1)):
            raise ArgumentError(f"amount must be a count, or a share from 0 to 1, not {amount}")
        self.amount: float = amount

    def _scores(self, t: Tensor) -> Tensor:
        """In a shape that broadcasts to that of `t`."""
        raise NotImplementedError

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        scores = self._scores(t)
        size = scores.numel()
        count = int(self.amount) if isinstance(self.amount, numbers.Integral) else round(self.amount * size)
        if count > size:
            raise ArgumentError(f"amount is {count}, but only {size} are left to prune")
        lowest = scores.flatten().topk(count, largest=False).indices
        return default_mask * default_mask.new_ones(size).index_fill(0, lowest, 0).view(scores.shape)


class L1Unstructured(_Lowest):
    """Prunes the elements that are closest to zero.

    `amount` is a count if it is an int, and a share if it is a float.

    >>> nn.utils.prune.L1Unstructured(1).prune(tt.tensor([2.0, 1.0, -3.0]))
    FloatTensor1D[3]([ 2.,  0., -3.])
    """

    def _scores(self, t: Tensor) -> Tensor:
        return t.abs()


class RandomUnstructured(_Lowest):
    """Prunes elements at random.

    `amount` is a count if it is an int, and a share if it is a float.

    >>> nn.utils.prune.RandomUnstructured(0.25).prune(tt.ones(4, 3)).sum()
    FloatTensor0D(9.)
    """

    def _scores(self, t: Tensor) -> Tensor:
        return tt.rand(t.shape, device=t.device)


class _Structured(_Lowest):
    PRUNING_TYPE = "structured"

    def __init__(self, amount: float, dim: int = -1) -> None:
        super().__init__(amount)
        self.dim = dim

    def _slice_scores(self, slices: Tensor) -> Tensor:
        raise NotImplementedError

    def _scores(self, t: Tensor) -> Tensor:
        require_min_rank(t.shape, 2, "a tensor that is pruned by slices")
        scores = self._slice_scores(t.movedim(self.dim, 0).flatten(1))
        return scores.view(-1, *[1] * (t.ndim - 1)).movedim(0, self.dim)


class RandomStructured(_Structured):
    """Prunes whole slices along `dim` at random.

    `amount` is a count if it is an int, and a share if it is a float.

    >>> nn.utils.prune.RandomStructured(0.5, dim=0).prune(tt.ones(4, 3)).sum(0)
    FloatTensor1D[3]([2., 2., 2.])
    """

    def _slice_scores(self, slices: Tensor) -> Tensor:
        return tt.rand(len(slices), device=slices.device)


class LnStructured(_Structured):
    """Prunes the slices along `dim` that have the lowest `n`-norm.

    `amount` is a count if it is an int, and a share if it is a float.

    >>> nn.utils.prune.LnStructured(1, n=2, dim=0).prune(tt.tensor([[1.0, 2.0], [3.0, 4.0]]))
    FloatTensor2D[2, 2]([[0., 0.],
                         [3., 4.]])
    """

    def __init__(self, amount: float, n: float | str, dim: int = -1) -> None:
        super().__init__(amount, dim)
        self.n = n

    def _slice_scores(self, slices: Tensor) -> Tensor:
        return tt.linalg.vector_norm(slices, 2 if self.n == "fro" else float(self.n), 1)
