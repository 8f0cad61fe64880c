"""Choices among the categories along the last axis of `probs` or `logits`, which need not be normalised."""

from __future__ import annotations

import math
from collections.abc import Sequence

import typedtensor as tt

from .._core.tensor.base import Tensor
from .._rules.errors import UnsupportedError, type_name
from .._rules.shapes import broadcast, numel
from . import constraints
from ._chances import SEVERAL_CHANCES, WithChances
from ._counts import Binomial
from ._numerics import (
    identity_like,
    weighted,
)
from .utils import (
    expanded,
)


class OverCategories(WithChances):
    arg_constraints = SEVERAL_CHANCES
    _is_binary = False

    def _chosen(self, sample_shape: Sequence[int]) -> Tensor:
        """The numbers of categories that are drawn."""
        shape, probs = (*sample_shape, *self.batch_shape), self.probs.detach()
        if probs._data is None or not numel(shape):
            return probs.new_empty(shape, dtype=tt.int64)
        drawn = probs.reshape(-1, probs.shape[-1]).multinomial(numel(sample_shape), replacement=True)
        return drawn.t().contiguous().view(shape)

    def _marked(self, chosen: Tensor) -> Tensor:
        """One-hot vectors for the numbers of categories."""
        return self._param.new_zeros((*chosen.shape, self.param_shape[-1])).scatter(
            -1, chosen.unsqueeze(-1), 1
        )

    def _logits_at(self, chosen: Tensor) -> Tensor:
        shape = broadcast(chosen.shape, self.batch_shape)
        logits = expanded(self.logits, (*shape, self.param_shape[-1]))
        return logits.gather(-1, expanded(chosen, shape).unsqueeze(-1)).squeeze(-1)

    def entropy(self) -> Tensor:
        return -(self.probs * self.logits.clamp(min=tt.finfo(self.logits.dtype).min)).sum(-1)


class Categorical(OverCategories):
    """Draws of the number of a category. It has no mean or variance.

    `probs` or `logits` of [..., K], which need not be normalised, give int64 draws of [...].

    >>> policy = tt.distributions.Categorical(logits=tt.zeros(3, 2))
    >>> actions = policy.sample()
    >>> actions.shape, policy.log_prob(actions)
    (typedtensor.Size([3]), FloatTensor1D[3]([-0.6931, -0.6931, -0.6931]))
    """

    support = constraints.dependent_property(
        lambda self: constraints.integer_interval(0, self._num_events - 1), is_discrete=True, event_dim=0
    )
    has_enumerate_support = True
    _batched = ("probs", "logits")

    def __init__(
        self, probs: Tensor | None = None, logits: Tensor | None = None, validate_args: bool | None = None
    ) -> None:
        *batch, self._num_events = self._set_chances(probs, logits)[0].shape
        super().__init__(batch, (), validate_args)

    @property
    def mean(self) -> Tensor:
        return self._param.new_full(self.batch_shape, math.nan)

    @property
    def mode(self) -> Tensor:
        return self.probs.argmax(-1)

    @property
    def variance(self) -> Tensor:
        return self.mean

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        return self._chosen(sample_shape)

    def log_prob(self, value: Tensor) -> Tensor:
        return self._logits_at(self._checked(value).long())

    def enumerate_support(self, expand: bool = True) -> Tensor:
        return self._listed(tt.arange(self._num_events, device=self._param.device), expand)


class OneHotCategorical(OverCategories):
    """Draws of vectors that are 1 at one category and 0 elsewhere.

    `probs` or `logits` of [..., K] give draws of [..., K].

    >>> tt.distributions.OneHotCategorical(tt.tensor([0.0, 1.0, 0.0])).sample()
    FloatTensor1D[3]([0., 1., 0.])
    """

    support = constraints.one_hot
    has_enumerate_support = True
    _batched = ("probs", "logits")

    def __init__(
        self, probs: Tensor | None = None, logits: Tensor | None = None, validate_args: bool | None = None
    ) -> None:
        shape = self._set_chances(probs, logits)[0].shape
        super().__init__(shape[:-1], shape[-1:], validate_args)

    @property
    def mean(self) -> Tensor:
        return self.probs

    @property
    def mode(self) -> Tensor:
        return self._marked(self.probs.argmax(-1))

    @property
    def variance(self) -> Tensor:
        return self.probs * (1 - self.probs)

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        return self._marked(self._chosen(sample_shape))

    def log_prob(self, value: Tensor) -> Tensor:
        return self._logits_at(self._checked(value).max(-1).indices)

    def enumerate_support(self, expand: bool = True) -> Tensor:
        return self._listed(identity_like(self._param), expand)


class OneHotCategoricalStraightThrough(OneHotCategorical):
    """`OneHotCategorical` whose draws pass their gradient straight to `probs`.

    >>> logits = tt.zeros(5, 3, requires_grad=True)
    >>> draws = tt.distributions.OneHotCategoricalStraightThrough(logits=logits).rsample()
    >>> draws.shape, draws.requires_grad
    (typedtensor.Size([5, 3]), True)
    """

    has_rsample = True

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        return self.sample(sample_shape) + (self.probs - self.probs.detach())


class Multinomial(OverCategories):
    """How often each category comes up in `total_count` draws.

    `probs` or `logits` of [..., K] give counts of [..., K].

    >>> tt.distributions.Multinomial(10, tt.tensor([0.25, 0.75])).mean
    FloatTensor1D[2]([2.5000, 7.5000])
    """

    support = constraints.dependent_property(
        lambda self: constraints.multinomial(self.total_count), is_discrete=True, event_dim=1
    )
    _batched = ("probs", "logits")

    def __init__(
        self,
        total_count: int = 1,
        probs: Tensor | None = None,
        logits: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        if not isinstance(total_count, int):
            raise UnsupportedError(f"total_count must be one int, not {type_name(total_count)}")
        self.total_count, shape = total_count, self._set_chances(probs, logits)[0].shape
        super().__init__(shape[:-1], shape[-1:], validate_args)

    @property
    def mean(self) -> Tensor:
        return self.total_count * self.probs

    @property
    def variance(self) -> Tensor:
        return self.mean * (1 - self.probs)

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        chosen = self._chosen((self.total_count, *sample_shape)).movedim(0, -1)
        counts = chosen.new_zeros(self._extended_shape(sample_shape))
        return counts.scatter_add(-1, chosen, chosen.new_ones(()).expand(chosen.shape)).to(self._param.dtype)

    def log_prob(self, value: Tensor) -> Tensor:
        counts = self._checked(value).to(tt.result_type(value, self.logits))
        return (counts.sum(-1) + 1).lgamma() + (weighted(counts, self.logits) - (counts + 1).lgamma()).sum(-1)

    def entropy(self) -> Tensor:
        if self._param._data is None:
            return super().entropy()
        each = Binomial(self.total_count, self.probs, validate_args=False)
        counts = each.enumerate_support(False)
        orders = (each.log_prob(counts).exp() * (counts + 1).lgamma()).sum((0, -1))
        return self.total_count * super().entropy() - math.lgamma(self.total_count + 1) + orders
