"""Families with one tail, which are simple functions of normal, Cauchy or exponential draws."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import ClassVar

import typedtensor as tt

from .._core.tensor.base import Tensor
from . import constraints
from ._base import Distribution
from ._compound import TransformedDistribution
from ._gamma import Exponential
from ._numerics import (
    beyond,
    filled,
    only_where,
    uniform_noise,
    weighted,
)
from ._real_line import Cauchy, Normal
from .transforms import AbsTransform, AffineTransform, ExpTransform, PowerTransform
from .utils import (
    broadcast_all,
    euler_constant,
)


class LogNormal(TransformedDistribution):
    """The exponentials of normal draws with the mean `loc` and the standard deviation `scale`.

    The parameters broadcast to the batch's shape.

    >>> tt.distributions.LogNormal(0.0, 1.0).cdf(tt.tensor([1.0, 2.0]))
    FloatTensor1D[2]([0.5000, 0.7559])
    """

    arg_constraints = Normal.arg_constraints
    support = constraints.positive
    _batched = ("base_dist", "loc", "scale")

    def __init__(self, loc: Tensor | float, scale: Tensor | float, validate_args: bool | None = None) -> None:
        base = Normal(loc, scale, False)
        self.loc, self.scale = base.loc, base.scale
        super().__init__(base, ExpTransform(), validate_args)

    @property
    def mean(self) -> Tensor:
        return (self.loc + self.scale.square() / 2).exp()

    @property
    def mode(self) -> Tensor:
        return (self.loc - self.scale.square()).exp()

    @property
    def variance(self) -> Tensor:
        return self.scale.square().expm1() * self.mean.square()

    def entropy(self) -> Tensor:
        return self.base_dist.entropy() + self.loc


class _Folded(TransformedDistribution):
    """The magnitudes of draws from a family that is symmetric around 0."""

    arg_constraints = {"scale": constraints.positive}
    support = constraints.nonnegative
    _batched = ("base_dist", "scale")
    _family: ClassVar[type[Normal | Cauchy]]

    def __init__(self, scale: Tensor | float, validate_args: bool | None = None) -> None:
        base = self._family(0, scale, False)
        self.scale = base.scale
        super().__init__(base, AbsTransform(), validate_args)

    @property
    def mode(self) -> Tensor:
        return filled(self.scale, 0)

    def log_prob(self, value: Tensor) -> Tensor:
        return only_where(value >= 0, self.base_dist.log_prob(self._checked(value)) + math.log(2), -math.inf)

    def cdf(self, value: Tensor) -> Tensor:
        return 2 * self.base_dist.cdf(self._checked(value)) - 1

    def icdf(self, value: Tensor) -> Tensor:
        return self.base_dist.icdf((value + 1) / 2)

    def entropy(self) -> Tensor:
        return self.base_dist.entropy() - math.log(2)


class HalfNormal(_Folded):
    """The magnitudes of normal draws around 0.

    The batch has the shape of `scale`, the standard deviation of those draws.

    >>> tt.distributions.HalfNormal(tt.tensor([1.0, 2.0])).mean
    FloatTensor1D[2]([0.7979, 1.5958])
    """

    _family = Normal

    @property
    def mean(self) -> Tensor:
        return self.scale * math.sqrt(2 / math.pi)

    @property
    def variance(self) -> Tensor:
        return self.scale.square() * (1 - 2 / math.pi)


class HalfCauchy(_Folded):
    """The magnitudes of Cauchy draws around 0.

    The batch has the shape of `scale`, which is the median.

    >>> tt.distributions.HalfCauchy(2.0).cdf(tt.tensor(2.0))
    FloatTensor0D(0.5000)
    """

    _family = Cauchy

    @property
    def mean(self) -> Tensor:
        return filled(self.scale, math.inf)

    @property
    def variance(self) -> Tensor:
        return filled(self.scale, math.inf)


class Weibull(TransformedDistribution):
    """Lifetimes whose chance of passing `x` is `exp(-(x / scale) ** concentration)`.

    The parameters broadcast to the batch's shape.

    >>> tt.distributions.Weibull(2.0, tt.tensor([1.0, 2.0])).mean
    FloatTensor1D[2]([2.0000, 1.7725])
    """

    arg_constraints = {"scale": constraints.positive, "concentration": constraints.positive}
    support = constraints.positive
    _batched = ("base_dist", "scale", "concentration", "concentration_reciprocal")

    def __init__(
        self, scale: Tensor | float, concentration: Tensor | float, validate_args: bool | None = None
    ) -> None:
        self.scale, self.concentration = broadcast_all(scale, concentration)
        self.concentration_reciprocal = self.concentration.reciprocal()
        transforms = [PowerTransform(self.concentration_reciprocal), AffineTransform(0, self.scale)]
        super().__init__(Exponential(filled(self.scale, 1), False), transforms, validate_args)

    def _standard_moment(self, order: int) -> Tensor:
        return (1 + order * self.concentration_reciprocal).lgamma().exp()

    @property
    def mean(self) -> Tensor:
        return self.scale * self._standard_moment(1)

    @property
    def mode(self) -> Tensor:
        return self.scale * (1 - self.concentration_reciprocal).clamp(min=0) ** self.concentration_reciprocal

    @property
    def variance(self) -> Tensor:
        return self.scale.square() * (self._standard_moment(2) - self._standard_moment(1).square())

    def entropy(self) -> Tensor:
        root = self.concentration_reciprocal
        return euler_constant * (1 - root) + (self.scale * root).log() + 1


class Pareto(TransformedDistribution):
    """Draws from `scale` on, whose chance of passing `x` is `(scale / x) ** alpha`.

    The parameters broadcast to the batch's shape.

    >>> tt.distributions.Pareto(1.0, 2.0).cdf(tt.tensor([2.0, 4.0]))
    FloatTensor1D[2]([0.7500, 0.9375])
    """

    arg_constraints = {"alpha": constraints.positive, "scale": constraints.positive}
    support = constraints.dependent_property(
        lambda self: constraints.greater_than_eq(self.scale), is_discrete=False, event_dim=0
    )
    _batched = ("base_dist", "scale", "alpha")

    def __init__(
        self, scale: Tensor | float, alpha: Tensor | float, validate_args: bool | None = None
    ) -> None:
        self.scale, self.alpha = broadcast_all(scale, alpha)
        transforms = [ExpTransform(), AffineTransform(0, self.scale)]
        super().__init__(Exponential(self.alpha, False), transforms, validate_args)

    @property
    def mean(self) -> Tensor:
        return only_where(self.alpha > 1, self.scale * self.alpha / beyond(self.alpha, 1), math.inf)

    @property
    def mode(self) -> Tensor:
        return self.scale

    @property
    def variance(self) -> Tensor:
        alpha = self.alpha
        return only_where(
            alpha > 2, (self.scale / beyond(alpha, 1)).square() * alpha / beyond(alpha, 2), math.inf
        )

    def entropy(self) -> Tensor:
        return (self.scale / self.alpha).log() + 1 + self.alpha.reciprocal()


class GeneralizedPareto(Distribution):
    """Excesses over `loc`. The tail is heavy if `concentration` is positive, and cut off if negative.

    The parameters broadcast to the batch's shape.

    >>> tt.distributions.GeneralizedPareto(0.0, 1.0, tt.tensor([-1.0, 0.5])).mean
    FloatTensor1D[2]([0.5000, 2.0000])
    """

    arg_constraints = {
        "loc": constraints.real,
        "scale": constraints.positive,
        "concentration": constraints.real,
    }
    support = constraints.dependent_property(
        lambda self: constraints.interval(
            self.loc, only_where(self.concentration < 0, self.loc - self.scale / self.concentration, math.inf)
        ),
        is_discrete=False,
        event_dim=0,
    )
    has_rsample = True
    _batched = ("loc", "scale", "concentration")

    def __init__(
        self,
        loc: Tensor | float,
        scale: Tensor | float,
        concentration: Tensor | float,
        validate_args: bool | None = None,
    ) -> None:
        self.loc, self.scale, self.concentration = broadcast_all(loc, scale, concentration)
        super().__init__(self.loc.shape, (), validate_args)

    @property
    def mean(self) -> Tensor:
        return only_where(self.concentration < 1, self.loc + self.scale / beyond(-self.concentration, -1))

    @property
    def mode(self) -> Tensor:
        return self.loc

    @property
    def variance(self) -> Tensor:
        shape = self.concentration
        return only_where(shape < 0.5, (self.scale / beyond(-shape, -1)).square() / beyond(-2 * shape, -1))

    def _bent(self, curve: Callable[[Tensor], Tensor], bend: float, x: Tensor) -> Tensor:
        """`curve(concentration * x) / concentration`, for a curve that starts as `t + bend * t * t`."""
        is_flat = self.concentration == 0
        curved = curve(self.concentration * x) / self.concentration.masked_fill(is_flat, 1)
        return (x + bend * self.concentration * x * x.nan_to_num(posinf=0)).where(is_flat, curved)

    def log_survival_function(self, value: Tensor) -> Tensor:
        """The logarithm of the chance of a draw greater than `value`."""
        return -self._bent(tt.log1p, -0.5, (self._checked(value) - self.loc) / self.scale)

    def log_cdf(self, value: Tensor) -> Tensor:
        """The logarithm of `cdf`."""
        return self.cdf(value).log()

    def cdf(self, value: Tensor) -> Tensor:
        return -self.log_survival_function(value).expm1()

    def icdf(self, value: Tensor) -> Tensor:
        return self.loc + self.scale * self._bent(tt.expm1, 0.5, -(-value).log1p())

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        return self.icdf(uniform_noise(self._extended_shape(sample_shape), self.loc))

    def log_prob(self, value: Tensor) -> Tensor:
        return weighted(1 + self.concentration, self.log_survival_function(value)) - self.scale.log()

    def entropy(self) -> Tensor:
        return self.scale.log() + self.concentration + 1
