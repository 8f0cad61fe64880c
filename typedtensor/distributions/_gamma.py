"""The gamma distribution and its relatives."""

from __future__ import annotations

import math
from collections.abc import Sequence

from .._core.tensor.base import Tensor
from .._ops.random.gamma import standard_gamma
from . import constraints
from ._base import Distribution, ExponentialFamily
from ._compound import TransformedDistribution
from ._numerics import (
    above_zero,
    beyond,
    exponential_noise,
    filled,
    log_beta,
    only_where,
)
from .transforms import PowerTransform
from .utils import (
    broadcast_all,
)


class Exponential(ExponentialFamily):
    """The waiting times for events that come at `rate`.

    The batch has the shape of `rate`.

    >>> tt.distributions.Exponential(tt.tensor([1.0, 4.0])).mean
    FloatTensor1D[2]([1.0000, 0.2500])
    """

    arg_constraints = {"rate": constraints.positive}
    support = constraints.nonnegative
    has_rsample = True
    _batched = ("rate",)
    _mean_carrier_measure = 0

    def __init__(self, rate: Tensor | float, validate_args: bool | None = None) -> None:
        (self.rate,) = broadcast_all(rate)
        super().__init__(self.rate.shape, (), validate_args)

    @property
    def mean(self) -> Tensor:
        return self.rate.reciprocal()

    @property
    def mode(self) -> Tensor:
        return filled(self.rate, 0)

    @property
    def variance(self) -> Tensor:
        return self.mean.square()

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        return exponential_noise(self._extended_shape(sample_shape), self.rate) / self.rate

    def log_prob(self, value: Tensor) -> Tensor:
        return self.rate.log() - self.rate * self._checked(value)

    def cdf(self, value: Tensor) -> Tensor:
        return -(-self.rate * self._checked(value)).expm1()

    def icdf(self, value: Tensor) -> Tensor:
        return -(-value).log1p() / self.rate

    def entropy(self) -> Tensor:
        return 1 - self.rate.log()

    @property
    def _natural_params(self) -> tuple[Tensor, ...]:
        return (-self.rate,)

    def _log_normalizer(self, *natural_params: Tensor) -> Tensor:
        return -(-natural_params[0]).log()


class Gamma(ExponentialFamily):
    """Gamma distributions, whose mean is `concentration / rate`.

    The parameters broadcast to the batch's shape.

    >>> tt.distributions.Gamma(tt.tensor([1.0, 3.0]), 2.0).mean
    FloatTensor1D[2]([0.5000, 1.5000])
    """

    arg_constraints = {"concentration": constraints.positive, "rate": constraints.positive}
    support = constraints.nonnegative
    has_rsample = True
    _batched = ("concentration", "rate")
    _mean_carrier_measure = 0

    def __init__(
        self, concentration: Tensor | float, rate: Tensor | float, validate_args: bool | None = None
    ) -> None:
        self.concentration, self.rate = broadcast_all(concentration, rate)
        super().__init__(self.rate.shape, (), validate_args)

    @property
    def mean(self) -> Tensor:
        return self.concentration / self.rate

    @property
    def mode(self) -> Tensor:
        return (self.concentration - 1).clamp(min=0) / self.rate

    @property
    def variance(self) -> Tensor:
        return self.mean / self.rate

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        return above_zero(
            standard_gamma(self.concentration.expand(self._extended_shape(sample_shape))) / self.rate
        )

    def log_prob(self, value: Tensor | float) -> Tensor:
        alpha, rate = self.concentration, self.rate
        x = self._checked(value if isinstance(value, Tensor) else broadcast_all(rate, value)[1])
        return alpha * rate.log() + (alpha - 1).xlogy(x) - rate * x - alpha.lgamma()

    def cdf(self, value: Tensor) -> Tensor:
        return self.concentration.igamma(self.rate * self._checked(value))

    def entropy(self) -> Tensor:
        alpha = self.concentration
        return alpha + alpha.lgamma() - (alpha - 1) * alpha.digamma() - self.rate.log()

    @property
    def _natural_params(self) -> tuple[Tensor, ...]:
        return self.concentration - 1, -self.rate

    def _log_normalizer(self, *natural_params: Tensor) -> Tensor:
        power, slope = natural_params
        return (power + 1).lgamma() - (power + 1) * (-slope).log()


class Chi2(Gamma):
    """The sums of `df` squared standard normal draws.

    The batch has the shape of `df`.

    >>> tt.distributions.Chi2(tt.tensor([1.0, 4.0])).mean
    FloatTensor1D[2]([1., 4.])
    """

    arg_constraints = {"df": constraints.positive}
    _batched = Gamma._batched

    def __init__(self, df: Tensor | float, validate_args: bool | None = None) -> None:
        super().__init__(df / 2, 0.5, validate_args)

    @property
    def df(self) -> Tensor:
        """The degrees of freedom."""
        return self.concentration * 2


class InverseGamma(TransformedDistribution):
    """The reciprocals of gamma draws.

    The parameters broadcast to the batch's shape.

    >>> tt.distributions.InverseGamma(tt.tensor([3.0, 5.0]), 1.0).mean
    FloatTensor1D[2]([0.5000, 0.2500])
    """

    arg_constraints = Gamma.arg_constraints
    support = constraints.positive
    _batched = ("base_dist", "concentration", "rate")

    def __init__(
        self, concentration: Tensor | float, rate: Tensor | float, validate_args: bool | None = None
    ) -> None:
        base = Gamma(concentration, rate, False)
        self.concentration, self.rate = base.concentration, base.rate
        super().__init__(base, PowerTransform(base.rate.new_full((), -1)), validate_args)

    @property
    def mean(self) -> Tensor:
        return only_where(self.concentration > 1, self.rate / beyond(self.concentration, 1), math.inf)

    @property
    def mode(self) -> Tensor:
        return self.rate / (self.concentration + 1)

    @property
    def variance(self) -> Tensor:
        alpha = self.concentration
        return only_where(alpha > 2, (self.rate / beyond(alpha, 1)).square() / beyond(alpha, 2), math.inf)

    def entropy(self) -> Tensor:
        alpha = self.concentration
        return alpha + alpha.lgamma() - (alpha + 1) * alpha.digamma() + self.rate.log()


class FisherSnedecor(Distribution):
    """The ratios of two mean squares, of `df1` and of `df2` standard normal draws.

    The parameters broadcast to the batch's shape.

    >>> tt.distributions.FisherSnedecor(3.0, tt.tensor([6.0, 10.0])).mean
    FloatTensor1D[2]([1.5000, 1.2500])
    """

    arg_constraints = {"df1": constraints.positive, "df2": constraints.positive}
    support = constraints.positive
    has_rsample = True
    _batched = ("df1", "df2")

    def __init__(self, df1: Tensor | float, df2: Tensor | float, validate_args: bool | None = None) -> None:
        self.df1, self.df2 = broadcast_all(df1, df2)
        super().__init__(self.df1.shape, (), validate_args)

    @property
    def mean(self) -> Tensor:
        return only_where(self.df2 > 2, self.df2 / beyond(self.df2, 2))

    @property
    def mode(self) -> Tensor:
        return only_where(self.df1 > 2, (1 - 2 / self.df1) * self.df2 / (self.df2 + 2))

    @property
    def variance(self) -> Tensor:
        first, second = self.df1, self.df2
        spread = 2 * (first + second - 2) / (first * beyond(second, 4))
        return only_where(second > 4, (second / beyond(second, 2)).square() * spread)

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        shape = self._extended_shape(sample_shape)
        above, below = (standard_gamma((df / 2).expand(shape)) / df for df in (self.df1, self.df2))
        return above_zero(above / above_zero(below))

    def log_prob(self, value: Tensor) -> Tensor:
        first, second, ratio = self.df1 / 2, self.df2 / 2, self.df1 / self.df2
        powers = (first - 1) * self._checked(value).log() - (first + second) * (ratio * value).log1p()
        return powers + first * ratio.log() - log_beta(first, second)
