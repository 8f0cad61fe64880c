"""Families with a location and a scale, and the circle's."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import ClassVar

import typedtensor as tt

from .._core.tensor.base import Tensor
from .._ops.random.gamma import standard_gamma
from . import constraints
from ._base import Distribution, ExponentialFamily
from ._compound import TransformedDistribution
from ._gamma import Exponential
from ._numerics import (
    LOG_TAU,
    above_zero,
    beyond,
    filled,
    log_beta,
    normal_noise,
    only_where,
    uniform_noise,
)
from .transforms import AffineTransform, ExpTransform
from .utils import (
    broadcast_all,
    euler_constant,
)


class _Symmetric(Distribution):
    """A standard shape that peaks at 0, moved to `loc` and stretched by `scale`."""

    arg_constraints = {"loc": constraints.real, "scale": constraints.positive}
    support = constraints.real
    has_rsample = True
    _batched: ClassVar[tuple[str, ...]] = ("loc", "scale")

    def __init__(self, loc: Tensor | float, scale: Tensor | float, validate_args: bool | None = None) -> None:
        self.loc, self.scale = broadcast_all(loc, scale)
        super().__init__(self.loc.shape, (), validate_args)

    @property
    def mean(self) -> Tensor:
        return self.loc

    @property
    def mode(self) -> Tensor:
        return self.loc

    def _standardized(self, value: Tensor) -> Tensor:
        return (self._checked(value) - self.loc) / self.scale

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        return self.icdf(uniform_noise(self._extended_shape(sample_shape), self.scale))


class Normal(_Symmetric, ExponentialFamily):
    """Gaussian distributions with the mean `loc` and the standard deviation `scale`.

    The parameters broadcast to the batch's shape. Each element has its own `log_prob`; `Independent` sums
    them.

    >>> normal = tt.distributions.Normal(tt.zeros(2), 1.0)
    >>> normal.rsample((10,)).shape, normal.log_prob(tt.tensor([0.0, 1.0]))
    (typedtensor.Size([10, 2]), FloatTensor1D[2]([-0.9189, -1.4189]))
    """

    _mean_carrier_measure = 0

    @property
    def stddev(self) -> Tensor:
        return self.scale

    @property
    def variance(self) -> Tensor:
        return self.scale.square()

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        return self.loc + self.scale * normal_noise(self._extended_shape(sample_shape), self.loc)

    def log_prob(self, value: Tensor) -> Tensor:
        return (self._standardized(value).square() + LOG_TAU) * -0.5 - self.scale.log()

    def cdf(self, value: Tensor) -> Tensor:
        return (self._standardized(value) * -math.sqrt(0.5)).erfc() / 2

    def icdf(self, value: Tensor) -> Tensor:
        return self.loc + self.scale * tt.special.ndtri(value)

    def entropy(self) -> Tensor:
        return self.scale.log() + (1 + LOG_TAU) / 2

    @property
    def _natural_params(self) -> tuple[Tensor, ...]:
        return self.loc / self.variance, -0.5 / self.variance

    def _log_normalizer(self, *natural_params: Tensor) -> Tensor:
        linear, quadratic = natural_params
        return (-math.pi / quadratic).log() / 2 - linear.square() / (4 * quadratic)


class Laplace(_Symmetric):
    """Distributions whose density falls by a factor of e for each `scale` away from `loc`.

    The parameters broadcast to the batch's shape.

    >>> tt.distributions.Laplace(0.0, 0.5).log_prob(tt.tensor([0.25, 1.0]))
    FloatTensor1D[2]([-0.5000, -2.0000])
    """

    @property
    def variance(self) -> Tensor:
        return 2 * self.scale.square()

    def log_prob(self, value: Tensor) -> Tensor:
        return -self._standardized(value).abs() - (2 * self.scale).log()

    def cdf(self, value: Tensor) -> Tensor:
        z = self._standardized(value)
        below = z < 0
        tail = z.where(below, -z).exp() / 2
        return tail.where(below, 1 - tail)

    def icdf(self, value: Tensor) -> Tensor:
        below = value < 0.5
        depth = (2 * value.where(below, 1 - value)).log()
        return self.loc + self.scale * depth.where(below, -depth)

    def entropy(self) -> Tensor:
        return (2 * self.scale).log() + 1


class Cauchy(_Symmetric):
    """Distributions with the median `loc` and the quartiles `scale` away from it, and no mean.

    The parameters broadcast to the batch's shape.

    >>> tt.distributions.Cauchy(0.0, 2.0).cdf(tt.tensor([-2.0, 0.0, 2.0]))
    FloatTensor1D[3]([0.2500, 0.5000, 0.7500])
    """

    @property
    def mean(self) -> Tensor:
        return filled(self.loc, math.nan)

    @property
    def variance(self) -> Tensor:
        return filled(self.loc, math.inf)

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        return self.loc + self.scale * self.loc.new_empty(self._extended_shape(sample_shape)).cauchy_()

    def log_prob(self, value: Tensor) -> Tensor:
        return -self._standardized(value).square().log1p() - (math.pi * self.scale).log()

    def cdf(self, value: Tensor) -> Tensor:
        return self._standardized(value).atan() / math.pi + 0.5

    def icdf(self, value: Tensor) -> Tensor:
        return self.loc + self.scale * ((value - 0.5) * math.pi).tan()

    def entropy(self) -> Tensor:
        return (4 * math.pi * self.scale).log()


class StudentT(_Symmetric):
    """Student's distributions with `df` degrees of freedom.

    The parameters broadcast to the batch's shape.

    >>> tt.distributions.StudentT(tt.tensor([4.0, 10.0])).variance
    FloatTensor1D[2]([2.0000, 1.2500])
    """

    arg_constraints = {"df": constraints.positive, "loc": constraints.real, "scale": constraints.positive}
    _batched = ("df", "loc", "scale")

    def __init__(
        self,
        df: Tensor | float,
        loc: Tensor | float = 0.0,
        scale: Tensor | float = 1.0,
        validate_args: bool | None = None,
    ) -> None:
        self.df, loc, scale = broadcast_all(df, loc, scale)
        super().__init__(loc, scale, validate_args)

    @property
    def mean(self) -> Tensor:
        return only_where(self.df > 1, self.loc)

    @property
    def variance(self) -> Tensor:
        finite = self.scale.square() * self.df / beyond(self.df, 2)
        return only_where(self.df > 1, only_where(self.df > 2, finite, math.inf))

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        shape, half = self._extended_shape(sample_shape), self.df / 2
        precision = standard_gamma(half.expand(shape)) / half
        return self.loc + self.scale * normal_noise(shape, half) * above_zero(precision).rsqrt()

    def _log_area(self) -> Tensor:
        return self.scale.log() + self.df.log() / 2 + log_beta(self.df / 2, filled(self.df, 0.5))

    def log_prob(self, value: Tensor) -> Tensor:
        return (self._standardized(value).square() / self.df).log1p() * (self.df + 1) / -2 - self._log_area()

    def entropy(self) -> Tensor:
        power = (self.df + 1) / 2
        return power * (power.digamma() - (self.df / 2).digamma()) + self._log_area()


class Gumbel(TransformedDistribution):
    """The distributions of maxima, with the mode `loc`.

    The parameters broadcast to the batch's shape.

    >>> tt.distributions.Gumbel(tt.tensor([0.0, 1.0]), 1.0).mean
    FloatTensor1D[2]([0.5772, 1.5772])
    """

    arg_constraints = {"loc": constraints.real, "scale": constraints.positive}
    support = constraints.real
    _batched = ("base_dist", "loc", "scale")

    def __init__(self, loc: Tensor | float, scale: Tensor | float, validate_args: bool | None = None) -> None:
        self.loc, self.scale = broadcast_all(loc, scale)
        transforms = [ExpTransform().inv, AffineTransform(self.loc, -self.scale)]
        super().__init__(Exponential(filled(self.loc, 1), False), transforms, validate_args)

    @property
    def mean(self) -> Tensor:
        return self.loc + euler_constant * self.scale

    @property
    def mode(self) -> Tensor:
        return self.loc

    @property
    def variance(self) -> Tensor:
        return (math.pi * self.scale).square() / 6

    def log_prob(self, value: Tensor) -> Tensor:
        below = (self.loc - self._checked(value)) / self.scale
        return below - below.exp() - self.scale.log()

    def cdf(self, value: Tensor) -> Tensor:
        return (-((self.loc - self._checked(value)) / self.scale).exp()).exp()

    def icdf(self, value: Tensor) -> Tensor:
        return self.loc - self.scale * (-value.log()).log()

    def entropy(self) -> Tensor:
        return self.scale.log() + 1 + euler_constant


class VonMises(Distribution):
    """Angles around `loc`. Draws are from -pi to pi, and the variance is the circular one.

    The parameters broadcast to the batch's shape. The higher `concentration` is, the closer draws are to
    `loc`.

    >>> tt.distributions.VonMises(0.0, tt.tensor([1.0, 10.0])).variance
    FloatTensor1D[2]([0.5536, 0.0514])
    """

    arg_constraints = {"loc": constraints.real, "concentration": constraints.positive}
    support = constraints.real
    _batched = ("loc", "concentration")

    def __init__(
        self, loc: Tensor | float, concentration: Tensor | float, validate_args: bool | None = None
    ) -> None:
        self.loc, self.concentration = broadcast_all(loc, concentration)
        super().__init__(self.loc.shape, (), validate_args)

    @property
    def mean(self) -> Tensor:
        return self.loc

    @property
    def mode(self) -> Tensor:
        return self.loc

    @property
    def variance(self) -> Tensor:
        return 1 - tt.special.i1e(self.concentration) / tt.special.i0e(self.concentration)

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        """Best and Fisher's method: draws from a wrapped Cauchy distribution, some of which are rejected."""
        shape, kappa = self._extended_shape(sample_shape), self.concentration.detach().double()
        reach = (1 + (1 + 4 * kappa.square()).sqrt()) / (2 * kappa)
        # A concentration that is not valid would never be accepted.
        angles, pending = kappa.new_full(shape, math.nan), (reach.isfinite() & (kappa > 0)).expand(shape)
        while pending._data is not None and pending.any():
            turn = (2 * uniform_noise(shape, kappa) - 1) * math.pi
            cosine = (1 + reach * turn.cos()) / (reach + turn.cos())
            height = kappa * (reach - cosine)
            accepted = pending & (height.log() + 1 - height >= uniform_noise(shape, kappa).log())
            angles = (cosine.clamp(-1, 1).acos() * turn.sign()).where(accepted, angles)
            pending = pending & ~accepted
        return ((angles + self.loc.detach() + math.pi) % math.tau - math.pi).to(self.loc.dtype)

    def log_prob(self, value: Tensor) -> Tensor:
        drop = 2 * ((self._checked(value) - self.loc) / 2).sin().square()
        return -self.concentration * drop - tt.special.i0e(self.concentration).log() - LOG_TAU
