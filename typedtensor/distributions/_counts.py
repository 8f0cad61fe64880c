"""Outcomes of trials, and counts of them."""

from __future__ import annotations

from collections.abc import Sequence

import typedtensor as tt

from .._core.tensor.base import Tensor
from .._ops.random.gamma import standard_gamma
from ..nn import functional as F
from . import constraints
from ._base import ExponentialFamily
from ._chances import ONE_CHANCE, WithChances
from ._numerics import (
    exponential_noise,
    filled,
    only_where,
    weighted,
)
from .utils import (
    broadcast_all,
)


def _surprise(logits: Tensor, outcomes: Tensor) -> Tensor:
    """The cross-entropy of one trial."""
    return -weighted(outcomes, F.logsigmoid(logits)) - weighted(1 - outcomes, F.logsigmoid(-logits))


class Bernoulli(WithChances, ExponentialFamily):
    """Draws of 1 with the chance `probs`, and otherwise of 0.

    Give either `probs` or `logits`. Draws are floating, in its shape.

    >>> coins = tt.distributions.Bernoulli(tt.tensor([0.0, 1.0]))
    >>> coins.sample()
    FloatTensor1D[2]([0., 1.])
    """

    arg_constraints = ONE_CHANCE
    support = constraints.boolean
    has_enumerate_support = True
    _batched = ("probs", "logits")
    _mean_carrier_measure = 0

    def __init__(
        self,
        probs: Tensor | float | None = None,
        logits: Tensor | float | None = None,
        validate_args: bool | None = None,
    ) -> None:
        super().__init__(self._set_chances(probs, logits)[0].shape, (), validate_args)

    @property
    def mean(self) -> Tensor:
        return self.probs

    @property
    def mode(self) -> Tensor:
        return only_where(self.probs != 0.5, (self.probs > 0.5).to(self.probs.dtype))

    @property
    def variance(self) -> Tensor:
        return self.probs * (1 - self.probs)

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        return self.probs.detach().expand(self._extended_shape(sample_shape)).bernoulli()

    def log_prob(self, value: Tensor) -> Tensor:
        return -_surprise(self.logits, self._checked(value).to(self.logits.dtype))

    def entropy(self) -> Tensor:
        return _surprise(self.logits, self.probs)

    def enumerate_support(self, expand: bool = True) -> Tensor:
        return self._listed(tt.arange(2, dtype=self._param.dtype, device=self._param.device), expand)

    @property
    def _natural_params(self) -> tuple[Tensor, ...]:
        return (self.logits,)

    def _log_normalizer(self, *natural_params: Tensor) -> Tensor:
        return -F.logsigmoid(-natural_params[0])


class Binomial(WithChances):
    """The successes in `total_count` trials.

    Give either `probs` or `logits`. The parameters broadcast to the batch's shape.

    >>> tt.distributions.Binomial(10, tt.tensor([0.25, 0.5])).mean
    FloatTensor1D[2]([2.5000, 5.0000])
    """

    arg_constraints = {"total_count": constraints.nonnegative_integer, **ONE_CHANCE}
    support = constraints.dependent_property(
        lambda self: constraints.integer_interval(0, self.total_count), is_discrete=True, event_dim=0
    )
    has_enumerate_support = True
    _batched = ("total_count", "probs", "logits")

    def __init__(
        self,
        total_count: Tensor | int = 1,
        probs: Tensor | float | None = None,
        logits: Tensor | float | None = None,
        validate_args: bool | None = None,
    ) -> None:
        chance, count = self._set_chances(probs, logits, total_count)
        self.total_count = count.to(chance.dtype)
        super().__init__(chance.shape, (), validate_args)

    @property
    def mean(self) -> Tensor:
        return self.total_count * self.probs

    @property
    def mode(self) -> Tensor:
        return ((self.total_count + 1) * self.probs).floor().minimum(self.total_count)

    @property
    def variance(self) -> Tensor:
        return self.mean * (1 - self.probs)

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        return tt.binomial(
            self.total_count.detach().expand(self._extended_shape(sample_shape)), self.probs.detach()
        )

    def log_prob(self, value: Tensor) -> Tensor:
        failures = self.total_count - self._checked(value)
        ways = (
            (self.total_count + 1).lgamma()
            - (value + 1).to(failures.dtype).lgamma()
            - (failures + 1).lgamma()
        )
        return (
            ways + weighted(value, F.logsigmoid(self.logits)) + weighted(failures, F.logsigmoid(-self.logits))
        )

    def _counts(self, expand: bool) -> Tensor:
        """From 0 up to the largest number of trials."""
        most = self.total_count.max()
        return self._listed(tt.arange(int(most) + 1, dtype=most.dtype, device=most.device), expand)

    def entropy(self) -> Tensor:
        if self.total_count._data is None:
            return self.variance
        counts = self._counts(False)
        logs = self.log_prob(counts.minimum(self.total_count))
        return -weighted(logs.exp() * (counts <= self.total_count), logs).sum(0)

    def enumerate_support(self, expand: bool = True) -> Tensor:
        if self.total_count._data is not None and self.total_count.min() != self.total_count.max():
            raise NotImplementedError("only a batch with one total_count has one support")
        return self._counts(expand)


class Geometric(WithChances):
    """The failures before the first success.

    Give either `probs` or `logits`. The batch has its shape.

    >>> tt.distributions.Geometric(tt.tensor([0.5, 0.25])).mean
    FloatTensor1D[2]([1., 3.])
    """

    arg_constraints = ONE_CHANCE
    support = constraints.nonnegative_integer
    _batched = ("probs", "logits")

    def __init__(
        self,
        probs: Tensor | float | None = None,
        logits: Tensor | float | None = None,
        validate_args: bool | None = None,
    ) -> None:
        super().__init__(self._set_chances(probs, logits)[0].shape, (), validate_args)
        if self._validate_args and probs is not None:
            self._require(constraints.positive, self.probs, "probs")

    @property
    def mean(self) -> Tensor:
        return self.probs.reciprocal() - 1

    @property
    def mode(self) -> Tensor:
        return filled(self.probs, 0)

    @property
    def variance(self) -> Tensor:
        return self.mean / self.probs

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        probs = self.probs.detach()
        return (exponential_noise(self._extended_shape(sample_shape), probs) / -(-probs).log1p()).floor()

    def log_prob(self, value: Tensor) -> Tensor:
        # A certain success has no failure to count, nor a slope from one.
        failing = -self.probs.masked_fill((self.probs == 1) & (self._checked(value) == 0), 0)
        return value * failing.log1p() + self.probs.log()

    def entropy(self) -> Tensor:
        return _surprise(self.logits, self.probs) / self.probs


class NegativeBinomial(WithChances):
    """The successes before `total_count` failures, which need not be a whole number.

    Give either `probs` or `logits`. The parameters broadcast to the batch's shape.

    >>> tt.distributions.NegativeBinomial(3, tt.tensor([0.5, 0.2])).mean
    FloatTensor1D[2]([3.0000, 0.7500])
    """

    arg_constraints = {
        "total_count": constraints.greater_than_eq(0),
        "probs": constraints.half_open_interval(0.0, 1.0),
        "logits": constraints.real,
    }
    support = constraints.nonnegative_integer
    _batched = ("total_count", "probs", "logits")

    def __init__(
        self,
        total_count: Tensor | float,
        probs: Tensor | float | None = None,
        logits: Tensor | float | None = None,
        validate_args: bool | None = None,
    ) -> None:
        chance, count = self._set_chances(probs, logits, total_count)
        self.total_count = count.to(chance.dtype)
        super().__init__(chance.shape, (), validate_args)

    @property
    def mean(self) -> Tensor:
        return self.total_count * self.logits.exp()

    @property
    def mode(self) -> Tensor:
        return ((self.total_count - 1) * self.logits.exp()).floor().clamp(min=0)

    @property
    def variance(self) -> Tensor:
        return self.mean * (1 + self.logits.exp())

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        counts = self.total_count.detach().expand(self._extended_shape(sample_shape))
        return (standard_gamma(counts) * self.logits.detach().exp()).poisson()

    def log_prob(self, value: Tensor) -> Tensor:
        count, trials = self.total_count, self.total_count + self._checked(value)
        ways = trials.lgamma() - (value + 1).to(trials.dtype).lgamma() - count.lgamma()
        chances = weighted(value, F.logsigmoid(self.logits)) + weighted(count, F.logsigmoid(-self.logits))
        return chances + ways.masked_fill(trials == 0, 0)


class Poisson(ExponentialFamily):
    """The counts of events that come independently, `rate` of them on average.

    Draws are floating, in the shape of `rate`.

    >>> tt.distributions.Poisson(tt.tensor([1.0, 2.0])).log_prob(tt.tensor(2.0))
    FloatTensor1D[2]([-1.6931, -1.3069])
    """

    arg_constraints = {"rate": constraints.nonnegative}
    support = constraints.nonnegative_integer
    _batched = ("rate",)

    def __init__(self, rate: Tensor | float, validate_args: bool | None = None) -> None:
        (self.rate,) = broadcast_all(rate)
        super().__init__(self.rate.shape, (), validate_args)

    @property
    def mean(self) -> Tensor:
        return self.rate

    @property
    def mode(self) -> Tensor:
        return self.rate.floor()

    @property
    def variance(self) -> Tensor:
        return self.rate

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        return self.rate.detach().expand(self._extended_shape(sample_shape)).poisson()

    def log_prob(self, value: Tensor) -> Tensor:
        powers = self._checked(value).xlogy(self.rate)
        return powers - self.rate - (value + 1).to(powers.dtype).lgamma()

    @property
    def _natural_params(self) -> tuple[Tensor, ...]:
        return (self.rate.log(),)

    def _log_normalizer(self, *natural_params: Tensor) -> Tensor:
        return natural_params[0].exp()
