"""Probability distributions whose draws have gradients."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Self

from .._core.dispatch.declare import public
from .._core.modes import using
from .._core.tensor.base import Tensor
from .._core.tensor.spec import Size
from .._ops.creation.from_data import as_tensor
from .._ops.random.gamma import standard_gamma
from .._rules.dtypes import float64
from .._rules.errors import ArgumentError, ArgumentTypeError
from .._rules.promotion import FLOATING, to_inexact
from .._rules.shapes import broadcast, match_shapes, require_min_rank
from .dtype_info import finfo


@public("distributions.Distribution")
class Distribution:
    """A batch of independent distributions, each over tensors of `event_shape`."""

    has_rsample = False

    def __init__(
        self,
        batch_shape: Sequence[int] = (),
        event_shape: Sequence[int] = (),
        validate_args: bool | None = None,
    ) -> None:
        self.batch_shape, self.event_shape = Size(batch_shape), Size(event_shape)
        self._validate_args = validate_args is None or validate_args

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        """Draws that gradients flow through to the parameters."""
        raise NotImplementedError

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        """Draws without history, of the shape `sample_shape + batch_shape + event_shape`."""
        with using(grad=False):
            return self.rsample(sample_shape)

    def log_prob(self, value: Tensor) -> Tensor:
        """The logarithm of the density."""
        raise NotImplementedError

    @property
    def variance(self) -> Tensor:
        """The variance of each element."""
        raise NotImplementedError

    @property
    def stddev(self) -> Tensor:
        """The standard deviation of each element."""
        return self.variance.sqrt()

    def _extended_shape(self, sample_shape: Sequence[int] = ()) -> Size:
        return Size((*sample_shape, *self.batch_shape, *self.event_shape))

    def _require(self, condition: Tensor, fact: str) -> None:
        if self._validate_args and condition._data is not None and not condition.all():
            raise ArgumentError(f"{type(self).__name__}: {fact}")


@public("distributions.Gamma")
class Gamma(Distribution):
    """Gamma distributions, whose mean is `concentration / rate`."""

    has_rsample = True

    def __init__(
        self, concentration: Tensor | float, rate: Tensor | float, validate_args: bool | None = None
    ) -> None:
        like = next((each for each in (concentration, rate) if isinstance(each, Tensor)), as_tensor(0.0))
        alpha, beta = (
            each if isinstance(each, Tensor) else as_tensor(each, to_inexact(like.dtype), like.device)
            for each in (concentration, rate)
        )
        super().__init__(broadcast(alpha.shape, beta.shape), (), validate_args)
        self.concentration, self.rate = alpha.expand(self.batch_shape), beta.expand(self.batch_shape)
        self._require((alpha > 0) & (beta > 0), "concentration and rate must be positive")

    def expand(self, batch_shape: Sequence[int]) -> Self:
        """The same distributions, broadcast to a larger batch."""
        return type(self)(self.concentration.expand(batch_shape), self.rate, self._validate_args)

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        value = standard_gamma(self.concentration.expand(self._extended_shape(sample_shape))) / self.rate
        return value.clamp(min=finfo(value.dtype).tiny)

    def log_prob(self, value: Tensor | float) -> Tensor:
        alpha, rate = self.concentration, self.rate
        x = as_tensor(value, to_inexact(rate.dtype), rate.device)
        self._require(x >= 0, "a value must not be negative")
        return alpha * rate.log() + (alpha - 1).xlogy(x) - rate * x - alpha.lgamma()

    def cdf(self, value: Tensor) -> Tensor:
        """The chance of a draw no greater than `value`."""
        self._require(value >= 0, "a value must not be negative")
        return self.concentration.igamma(self.rate * value)

    def entropy(self) -> Tensor:
        """The differential entropy, in nats."""
        alpha = self.concentration
        return alpha + alpha.lgamma() - (alpha - 1) * alpha.digamma() - self.rate.log()

    @property
    def mean(self) -> Tensor:
        """The mean."""
        return self.concentration / self.rate

    @property
    def mode(self) -> Tensor:
        """Where the density is greatest."""
        return (self.concentration - 1).clamp(min=0) / self.rate

    @property
    def variance(self) -> Tensor:
        return self.mean / self.rate


@public("distributions.Dirichlet")
class Dirichlet(Distribution):
    """Dirichlet distributions over the last axis, whose draws are positive and sum to 1."""

    has_rsample = True

    def __init__(self, concentration: Tensor, validate_args: bool | None = None) -> None:
        if not isinstance(concentration, Tensor):
            raise ArgumentTypeError(f"concentration must be a tensor, not {type(concentration).__name__}")
        require_min_rank(concentration.shape, 1, "concentration")
        super().__init__(concentration.shape[:-1], concentration.shape[-1:], validate_args)
        self.concentration = concentration
        self._require(concentration > 0, "concentration must be positive")

    def expand(self, batch_shape: Sequence[int]) -> Self:
        """The same distributions, broadcast to a larger batch."""
        return type(self)(self.concentration.expand((*batch_shape, *self.event_shape)), self._validate_args)

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        dtype = FLOATING.require(self.concentration.dtype, "concentration")
        alpha = self.concentration.to(float64).expand(self._extended_shape(sample_shape))
        # The logarithms of gamma draws, which for a small concentration would themselves underflow.
        logits = standard_gamma(alpha + 1).log() - alpha.new_empty(alpha.shape).exponential_() / alpha
        limits = finfo(dtype)
        return logits.softmax(-1).clamp(limits.tiny, 1 - limits.eps / 2).to(dtype)

    def log_prob(self, value: Tensor) -> Tensor:
        match_shapes(value.shape[-1:], self.event_shape, "an event")
        sums_to_one = (value.sum(-1, keepdim=True) - 1).abs() < 1e-6
        self._require((value >= 0) & sums_to_one, "a value must not be negative, and must sum to 1")
        return (self.concentration - 1).xlogy(value).sum(-1) - self._log_normalizer()

    def _log_normalizer(self) -> Tensor:
        return self.concentration.lgamma().sum(-1) - self.concentration.sum(-1).lgamma()

    def entropy(self) -> Tensor:
        """The differential entropy, in nats."""
        alpha = self.concentration
        expected_logs = alpha.digamma() - alpha.sum(-1, keepdim=True).digamma()
        return self._log_normalizer() - ((alpha - 1) * expected_logs).sum(-1)

    @property
    def mean(self) -> Tensor:
        """The mean."""
        return self.concentration / self.concentration.sum(-1, keepdim=True)

    @property
    def variance(self) -> Tensor:
        return self.mean * (1 - self.mean) / (self.concentration.sum(-1, keepdim=True) + 1)
