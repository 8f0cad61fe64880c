"""Continuous counterparts of trials and choices, through whose draws gradients flow."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from .._core.tensor.base import Tensor
from ..nn import functional as F
from . import constraints
from ._base import ExponentialFamily
from ._categories import OverCategories
from ._chances import ONE_CHANCE, SEVERAL_CHANCES, WithChances
from ._compound import TransformedDistribution
from ._numerics import (
    exponential_noise,
    filled,
    uniform_noise,
)
from .transforms import ExpTransform, SigmoidTransform

# Within this of even log-odds, the moments' closed forms cancel more digits than their series lose.
_SERIES_REACH = 0.25
_CDF_SERIES_REACH = 1e-3


def _as_temperature(temperature: Tensor | float, like: Tensor) -> Tensor:
    return temperature if isinstance(temperature, Tensor) else like.new_full((), temperature)


class LogitRelaxedBernoulli(WithChances):
    """The log-odds of the draws of `RelaxedBernoulli`."""

    arg_constraints = ONE_CHANCE
    support = constraints.real
    has_rsample = True
    _batched = ("probs", "logits")

    def __init__(
        self,
        temperature: Tensor | float,
        probs: Tensor | float | None = None,
        logits: Tensor | float | None = None,
        validate_args: bool | None = None,
    ) -> None:
        (chance,) = self._set_chances(probs, logits)
        self.temperature = _as_temperature(temperature, chance)
        super().__init__(chance.shape, (), validate_args)

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        return (
            self.logits + uniform_noise(self._extended_shape(sample_shape), self.logits).logit()
        ) / self.temperature

    def log_prob(self, value: Tensor) -> Tensor:
        noise = self._checked(value) * self.temperature - self.logits
        return self.temperature.log() + F.logsigmoid(noise) + F.logsigmoid(-noise)


class ExpRelaxedCategorical(OverCategories):
    """The logarithms of the draws of `RelaxedOneHotCategorical`."""

    support = constraints.real_vector
    has_rsample = True
    _batched = ("probs", "logits")

    def __init__(
        self,
        temperature: Tensor | float,
        probs: Tensor | None = None,
        logits: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        (chances,) = self._set_chances(probs, logits)
        self.temperature = _as_temperature(temperature, chances)
        super().__init__(chances.shape[:-1], chances.shape[-1:], validate_args)

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        scores = self.logits - exponential_noise(self._extended_shape(sample_shape), self.logits).log()
        return (scores / self.temperature).log_softmax(-1)

    def log_prob(self, value: Tensor) -> Tensor:
        count = self.logits.new_full((), self.event_shape[0])
        scores = (self.logits - self._checked(value) * self.temperature).log_softmax(-1)
        return scores.sum(-1) + count.lgamma() + (count - 1) * self.temperature.log()

    def entropy(self) -> Tensor:
        raise NotImplementedError


class _Squashed(TransformedDistribution):
    base_dist: LogitRelaxedBernoulli | ExpRelaxedCategorical

    @property
    def temperature(self) -> Tensor:
        """The lower it is, the nearer draws are to discrete ones."""
        return self.base_dist.temperature

    @property
    def probs(self) -> Tensor:
        """The probabilities of the discrete draws."""
        return self.base_dist.probs

    @property
    def logits(self) -> Tensor:
        """The logits of the discrete draws."""
        return self.base_dist.logits


class RelaxedBernoulli(_Squashed):
    """Draws between 0 and 1 that become those of `Bernoulli` as `temperature` falls to 0.

    Give either `probs` or `logits`. Draws have its shape, and gradients flow through `rsample`.

    >>> tt.distributions.RelaxedBernoulli(tt.tensor(0.5), logits=tt.zeros(5, 3)).rsample().shape
    typedtensor.Size([5, 3])
    """

    arg_constraints = ONE_CHANCE
    support = constraints.unit_interval
    _batched = ("base_dist",)

    def __init__(
        self,
        temperature: Tensor | float,
        probs: Tensor | float | None = None,
        logits: Tensor | float | None = None,
        validate_args: bool | None = None,
    ) -> None:
        super().__init__(
            LogitRelaxedBernoulli(temperature, probs, logits, validate_args),
            SigmoidTransform(),
            validate_args,
        )


class RelaxedOneHotCategorical(_Squashed):
    """Draws on the simplex that become those of `OneHotCategorical` as `temperature` falls to 0.

    It is also called Gumbel-softmax. `probs` or `logits` of [..., K] give draws of [..., K].

    >>> tt.distributions.RelaxedOneHotCategorical(tt.tensor(0.5), logits=tt.zeros(5, 3)).rsample().shape
    typedtensor.Size([5, 3])
    """

    arg_constraints = SEVERAL_CHANCES
    support = constraints.simplex
    _batched = ("base_dist",)

    def __init__(
        self,
        temperature: Tensor | float,
        probs: Tensor | None = None,
        logits: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        super().__init__(
            ExpRelaxedCategorical(temperature, probs, logits, validate_args), ExpTransform(), validate_args
        )


def _even_series(x: Tensor, *coefficients: float) -> Tensor:
    total = filled(x, coefficients[-1])
    for each in coefficients[-2::-1]:
        total = total * x.square() + each
    return total


class ContinuousBernoulli(WithChances, ExponentialFamily):
    """Draws from 0 to 1 with a density like `exp(logits * x)`. For `probs` within `lims`, series are used.

    Give either `probs` or `logits`. The batch has its shape.

    >>> tt.distributions.ContinuousBernoulli(tt.tensor([0.5, 0.9])).mean
    FloatTensor1D[2]([0.5000, 0.6699])
    """

    arg_constraints = ONE_CHANCE
    support = constraints.unit_interval
    has_rsample = True
    _batched = ("probs", "logits")
    _mean_carrier_measure = 0

    def __init__(
        self,
        probs: Tensor | float | None = None,
        logits: Tensor | float | None = None,
        lims: tuple[float, float] = (0.499, 0.501),
        validate_args: bool | None = None,
    ) -> None:
        self._lims = lims
        super().__init__(self._set_chances(probs, logits)[0].shape, (), validate_args)

    def _split(self, logits: Tensor, reach: float = _SERIES_REACH) -> tuple[Tensor, Tensor, Tensor]:
        """Where a series is used, and the log-odds for it and for the closed form, harmless elsewhere."""
        probs = logits.detach().sigmoid()
        is_near = (logits.abs() < reach) | ((probs > self._lims[0]) & (probs <= self._lims[1]))
        return is_near, logits.masked_fill(~is_near, 0), logits.masked_fill(is_near, 1)

    @property
    def mean(self) -> Tensor:
        is_near, near, far = self._split(self.logits)
        series = near * _even_series(near, 1 / 12, -1 / 720, 1 / 30240, -1 / 1209600)
        return 0.5 + series.where(is_near, 0.5 / (far / 2).tanh() - far.reciprocal())

    @property
    def variance(self) -> Tensor:
        is_near, near, far = self._split(self.logits)
        series, fall = _even_series(near, 1 / 12, -1 / 240, 1 / 6048, -1 / 172800), -far.abs()
        return series.where(is_near, far**-2 - fall.exp() / fall.expm1().square())

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        return self.icdf(uniform_noise(self._extended_shape(sample_shape), self.logits))

    def log_prob(self, value: Tensor) -> Tensor:
        return self._checked(value) * self.logits - self._log_normalizer(self.logits)

    def _mirrored(
        self, value: Tensor, series: Callable[..., Tensor], falling: Callable[..., Tensor]
    ) -> Tensor:
        """A map of [0, 1] onto itself from its form for a falling density, which cannot overflow."""
        is_near, near, far = self._split(self.logits, _CDF_SERIES_REACH)
        rises = far > 0
        found = falling((1 - value).where(rises, value), -far.abs())
        return (value + value * (1 - value) * series(near)).where(is_near, (1 - found).where(rises, found))

    def cdf(self, value: Tensor) -> Tensor:
        x = self._checked(value).clamp(0, 1)
        return self._mirrored(
            x,
            lambda tilt: tilt * (tilt * (1 - 2 * x) / 12 - 0.5),
            lambda x, tilt: (tilt * x).expm1() / tilt.expm1(),
        )

    def icdf(self, value: Tensor) -> Tensor:
        return self._mirrored(
            value,
            lambda tilt: tilt * (tilt * (1 - 2 * value) / 6 + 0.5),
            lambda chance, tilt: (chance * tilt.expm1()).log1p() / tilt,
        )

    def entropy(self) -> Tensor:
        return self._log_normalizer(self.logits) - self.logits * self.mean

    @property
    def _natural_params(self) -> tuple[Tensor, ...]:
        return (self.logits,)

    def _log_normalizer(self, *natural_params: Tensor) -> Tensor:
        is_near, near, far = self._split(natural_params[0])
        series = near / 2 + _even_series(near, 0, 1 / 24, -1 / 2880, 1 / 181440, -1 / 9676800)
        return series.where(is_near, far.relu() + (-(-far.abs()).expm1() / far.abs()).log())
