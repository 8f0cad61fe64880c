"""Families on an interval or on the simplex."""

from __future__ import annotations

import math
from collections.abc import Sequence

import typedtensor as tt

from .._core.tensor.base import Tensor
from .._ops.random.gamma import standard_gamma
from .._rules.errors import ArgumentTypeError, type_name
from .._rules.promotion import FLOATING
from .._rules.shapes import require_min_rank
from . import constraints
from ._base import Distribution, ExponentialFamily
from ._compound import TransformedDistribution
from ._numerics import (
    exponential_noise,
    filled,
    log_beta,
    only_where,
    uniform_noise,
)
from ._real_line import Normal
from .constraints import Constraint
from .transforms import AffineTransform, PowerTransform, StickBreakingTransform
from .utils import (
    broadcast_all,
    euler_constant,
)


class Uniform(Distribution):
    """Even draws from `low` up to `high`.

    The parameters broadcast to the batch's shape.

    >>> tt.distributions.Uniform(0.0, tt.tensor([1.0, 4.0])).mean
    FloatTensor1D[2]([0.5000, 2.0000])
    """

    support = constraints.dependent_property(
        lambda self: constraints.interval(self.low, self.high), is_discrete=False, event_dim=0
    )
    has_rsample = True
    _batched = ("low", "high")

    def __init__(self, low: Tensor | float, high: Tensor | float, validate_args: bool | None = None) -> None:
        self.low, self.high = broadcast_all(low, high)
        super().__init__(self.low.shape, (), validate_args)

    @property
    def arg_constraints(self) -> dict[str, Constraint]:
        return {"low": constraints.less_than(self.high), "high": constraints.greater_than(self.low)}

    @property
    def mean(self) -> Tensor:
        return (self.low + self.high) / 2

    @property
    def mode(self) -> Tensor:
        return self.high * math.nan

    @property
    def variance(self) -> Tensor:
        return (self.high - self.low).square() / 12

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        return self.icdf(uniform_noise(self._extended_shape(sample_shape), self.low))

    def log_prob(self, value: Tensor) -> Tensor:
        return only_where(
            (self._checked(value) >= self.low) & (value < self.high), -self.entropy(), -math.inf
        )

    def cdf(self, value: Tensor) -> Tensor:
        return ((self._checked(value) - self.low) / (self.high - self.low)).clamp(0, 1)

    def icdf(self, value: Tensor) -> Tensor:
        return self.low + value * (self.high - self.low)

    def entropy(self) -> Tensor:
        return (self.high - self.low).log()


class Dirichlet(ExponentialFamily):
    """Distributions over the last axis, whose draws are positive and sum to 1.

    A `concentration` of [..., K] gives draws of [..., K], and log-densities of [...].

    >>> tt.distributions.Dirichlet(tt.tensor([1.0, 1.0, 2.0])).mean
    FloatTensor1D[3]([0.2500, 0.2500, 0.5000])
    """

    arg_constraints = {"concentration": constraints.independent(constraints.positive, 1)}
    support = constraints.simplex
    has_rsample = True
    _batched = ("concentration",)

    def __init__(self, concentration: Tensor, validate_args: bool | None = None) -> None:
        if not isinstance(concentration, Tensor):
            raise ArgumentTypeError(f"concentration must be a tensor, not {type_name(concentration)}")
        require_min_rank(concentration.shape, 1, "concentration")
        self.concentration = concentration
        super().__init__(concentration.shape[:-1], concentration.shape[-1:], validate_args)

    @property
    def mean(self) -> Tensor:
        return self.concentration / self.concentration.sum(-1, keepdim=True)

    @property
    def mode(self) -> Tensor:
        alpha = self.concentration
        excess, peaks_in_corners = (alpha - 1).clamp(min=0), (alpha < 1).all(-1, keepdim=True)
        corner = filled(alpha, 0).scatter(-1, alpha.argmax(-1, keepdim=True), 1)
        excess = corner.where(peaks_in_corners, excess)
        return excess / excess.sum(-1, keepdim=True)

    @property
    def variance(self) -> Tensor:
        return self.mean * (1 - self.mean) / (self.concentration.sum(-1, keepdim=True) + 1)

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        dtype = FLOATING.require(self.concentration.dtype, "concentration")
        alpha = self.concentration.double().expand(self._extended_shape(sample_shape))
        # The logarithms of gamma draws, which for a small concentration would themselves underflow.
        logits = standard_gamma(alpha + 1).log() - exponential_noise(alpha.shape, alpha) / alpha
        limits = tt.finfo(dtype)
        return logits.softmax(-1).clamp(limits.tiny, 1 - limits.eps / 2).to(dtype)

    def log_prob(self, value: Tensor) -> Tensor:
        alpha = self.concentration
        return (alpha - 1).xlogy(self._checked(value)).sum(-1) - self._log_normalizer(alpha)

    def _mean_log(self) -> Tensor:
        return self.concentration.digamma() - self.concentration.sum(-1, keepdim=True).digamma()

    def entropy(self) -> Tensor:
        return self._log_normalizer(self.concentration) - ((self.concentration - 1) * self._mean_log()).sum(
            -1
        )

    @property
    def _natural_params(self) -> tuple[Tensor, ...]:
        return (self.concentration,)

    def _log_normalizer(self, *natural_params: Tensor) -> Tensor:
        (alpha,) = natural_params
        return alpha.lgamma().sum(-1) - alpha.sum(-1).lgamma()


class Beta(ExponentialFamily):
    """Distributions from 0 to 1, which `concentration1` pulls towards 1 and `concentration0` towards 0.

    The parameters broadcast to the batch's shape.

    >>> tt.distributions.Beta(tt.tensor([1.0, 3.0]), 1.0).mean
    FloatTensor1D[2]([0.5000, 0.7500])
    """

    arg_constraints = {"concentration1": constraints.positive, "concentration0": constraints.positive}
    support = constraints.unit_interval
    has_rsample = True
    _batched = ("concentration1", "concentration0", "_dirichlet")

    def __init__(
        self,
        concentration1: Tensor | float,
        concentration0: Tensor | float,
        validate_args: bool | None = None,
    ) -> None:
        self.concentration1, self.concentration0 = broadcast_all(concentration1, concentration0)
        self._dirichlet = Dirichlet(tt.stack([self.concentration1, self.concentration0], -1), False)
        super().__init__(self.concentration1.shape, (), validate_args)

    @property
    def mean(self) -> Tensor:
        return self._dirichlet.mean[..., 0]

    @property
    def mode(self) -> Tensor:
        return self._dirichlet.mode[..., 0]

    @property
    def variance(self) -> Tensor:
        return self._dirichlet.mean.prod(-1) / (self.concentration1 + self.concentration0 + 1)

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        return self._dirichlet.rsample(sample_shape)[..., 0]

    def log_prob(self, value: Tensor) -> Tensor:
        first, second = self._natural_params
        powers = (first - 1).xlogy(self._checked(value)) + tt.special.xlog1py(second - 1, -value)
        return powers - log_beta(first, second)

    def entropy(self) -> Tensor:
        return self._dirichlet.entropy()

    @property
    def _natural_params(self) -> tuple[Tensor, ...]:
        return self.concentration1, self.concentration0

    def _log_normalizer(self, *natural_params: Tensor) -> Tensor:
        return log_beta(*natural_params)


class Kumaraswamy(TransformedDistribution):
    """Like `Beta`, but with the simple `cdf` of `1 - (1 - x ** concentration1) ** concentration0`.

    The parameters broadcast to the batch's shape.

    >>> tt.distributions.Kumaraswamy(2.0, 1.0).cdf(tt.tensor(0.5))
    FloatTensor0D(0.2500)
    """

    arg_constraints = Beta.arg_constraints
    support = constraints.unit_interval
    _batched = ("base_dist", "concentration1", "concentration0")

    def __init__(
        self,
        concentration1: Tensor | float,
        concentration0: Tensor | float,
        validate_args: bool | None = None,
    ) -> None:
        self.concentration1, self.concentration0 = first, second = broadcast_all(
            concentration1, concentration0
        )
        transforms = [
            PowerTransform(second.reciprocal()),
            AffineTransform(1, -1),
            PowerTransform(first.reciprocal()),
        ]
        super().__init__(Uniform(filled(first, 0), 1, False), transforms, validate_args)

    def _moment(self, order: int) -> Tensor:
        return self.concentration0 * log_beta(1 + order / self.concentration1, self.concentration0).exp()

    @property
    def mean(self) -> Tensor:
        return self._moment(1)

    @property
    def mode(self) -> Tensor:
        first, second = self.concentration1, self.concentration0
        return only_where(
            (first >= 1) & (second >= 1), ((first - 1) / (first * second - 1)) ** first.reciprocal()
        )

    @property
    def variance(self) -> Tensor:
        return self._moment(2) - self._moment(1).square()

    def log_prob(self, value: Tensor) -> Tensor:
        first, second = self.concentration1, self.concentration0
        powers = (first - 1).xlogy(self._checked(value)) + tt.special.xlog1py(second - 1, -(value**first))
        return powers + (first * second).log()

    def entropy(self) -> Tensor:
        first, second = self.concentration1, self.concentration0
        harmonic = (second + 1).digamma() + euler_constant
        return 1 - second.reciprocal() + (1 - first.reciprocal()) * harmonic - (first * second).log()


class LogisticNormal(TransformedDistribution):
    """Normal draws along the last axis, broken like a stick into shares, of which there is one more.

    Parameters of [..., K] give draws of [..., K + 1].

    >>> tt.distributions.LogisticNormal(tt.zeros(5, 3), 1.0).sample().shape
    typedtensor.Size([5, 4])
    """

    arg_constraints = Normal.arg_constraints
    support = constraints.simplex
    _batched = ("base_dist", "loc", "scale")

    def __init__(self, loc: Tensor | float, scale: Tensor | float, validate_args: bool | None = None) -> None:
        self.loc, self.scale = (each if each.ndim else each[None] for each in broadcast_all(loc, scale))
        super().__init__(Normal(self.loc, self.scale, False), StickBreakingTransform(), validate_args)
