"""Distributions that are made of others."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar, Generic, Self, TypeVar

import typedtensor as tt

from .._core.tensor.base import Tensor
from .._rules.errors import ArgumentError, ShapeError, type_name
from .._rules.shapes import broadcast, is_literal, match, require_min_rank, show
from . import constraints
from ._base import Distribution
from ._categories import Categorical
from .constraints import Constraint
from .transforms import ComposeTransform, Transform
from .transforms._base import widened_to
from .utils import (
    _sum_rightmost,
)

Base = TypeVar("Base", bound=Distribution)


def _require_distribution(value: object, name: str) -> None:
    if not isinstance(value, Distribution):
        raise ArgumentError(f"{name} must be a distribution, not {type_name(value)}")


class Independent(Distribution, Generic[Base]):
    """Takes the last axes of another distribution's batch as part of one event.

    Draws are unchanged, and `log_prob` sums over the last `reinterpreted_batch_ndims` axes.

    >>> normal = tt.distributions.Normal(tt.zeros(5, 3), 1.0)
    >>> tt.distributions.Independent(normal, 1).log_prob(tt.zeros(5, 3)).shape
    typedtensor.Size([5])
    """

    arg_constraints = {}
    _batched = ("base_dist",)

    def __init__(
        self, base_distribution: Base, reinterpreted_batch_ndims: int, validate_args: bool | None = None
    ) -> None:
        _require_distribution(base_distribution, "base_distribution")
        batch = base_distribution.batch_shape
        if not 0 <= reinterpreted_batch_ndims <= len(batch):
            raise ShapeError(
                f"the batch {show(batch)} has no {reinterpreted_batch_ndims} axes to reinterpret"
            )
        self.base_dist, self.reinterpreted_batch_ndims = base_distribution, reinterpreted_batch_ndims
        cut = len(batch) - reinterpreted_batch_ndims
        super().__init__(batch[:cut], batch[cut:] + base_distribution.event_shape, validate_args)

    has_rsample = property(lambda self: self.base_dist.has_rsample)
    has_enumerate_support = property(
        lambda self: self.base_dist.has_enumerate_support and not self.reinterpreted_batch_ndims
    )
    support = constraints.dependent_property(
        lambda self: widened_to(self.base_dist.support, len(self.event_shape))
    )

    @property
    def mean(self) -> Tensor:
        return self.base_dist.mean

    @property
    def mode(self) -> Tensor:
        return self.base_dist.mode

    @property
    def variance(self) -> Tensor:
        return self.base_dist.variance

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        return self.base_dist.sample(sample_shape)

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        return self.base_dist.rsample(sample_shape)

    def log_prob(self, value: Tensor) -> Tensor:
        return _sum_rightmost(self.base_dist.log_prob(value), self.reinterpreted_batch_ndims)

    def entropy(self) -> Tensor:
        return _sum_rightmost(self.base_dist.entropy(), self.reinterpreted_batch_ndims)

    def enumerate_support(self, expand: bool = True) -> Tensor:
        if self.reinterpreted_batch_ndims:
            raise NotImplementedError("the events of a product of distributions are not enumerated")
        return self.base_dist.enumerate_support(expand)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.base_dist}, {self.reinterpreted_batch_ndims})"


class TransformedDistribution(Distribution):
    """The distribution of another's draws after some transforms, in order.

    `log_prob` allows for the change of volume.

    >>> base = tt.distributions.Uniform(0.0, 1.0)
    >>> wider = tt.distributions.TransformedDistribution(base, [tt.distributions.AffineTransform(0.0, 4.0)])
    >>> wider.log_prob(tt.tensor(3.0)).exp()
    FloatTensor0D(0.2500)
    """

    arg_constraints = {}
    _batched: ClassVar[tuple[str, ...]] = ("base_dist",)

    def __init__(
        self,
        base_distribution: Distribution,
        transforms: Transform | Sequence[Transform],
        validate_args: bool | None = None,
    ) -> None:
        _require_distribution(base_distribution, "base_distribution")
        self.transforms: list[Transform] = (
            list(transforms) if isinstance(transforms, Sequence) else [transforms]
        )
        if not all(isinstance(each, Transform) for each in self.transforms):
            raise ArgumentError("transforms must be a Transform or a list of them")
        base, whole = base_distribution, ComposeTransform(self.transforms)
        before, own_rank = base.batch_shape + base.event_shape, len(base.event_shape)
        taken, given = whole.domain.event_dim, whole.codomain.event_dim
        require_min_rank(before, taken, "a draw that is transformed")
        after = tuple(whole.forward_shape(before))
        # The parameters of a transform may broadcast the batch, whose members must then draw apart.
        needed = tuple(whole.inverse_shape(after))
        if len(needed) > len(before) or any(
            is_literal(a, 1) > is_literal(b, 1) for a, b in zip(before, needed)
        ):
            base = base.expand(needed[: len(needed) - own_rank])
        self.base_dist = Independent(base, taken - own_rank) if taken > own_rank else base
        cut = len(after) - given - max(own_rank - taken, 0)
        super().__init__(after[:cut], after[cut:], validate_args)

    has_rsample = property(lambda self: self.base_dist.has_rsample)
    support: Constraint = constraints.dependent_property(
        lambda self: widened_to(
            self.transforms[-1].codomain if self.transforms else self.base_dist.support, len(self.event_shape)
        ),
        is_discrete=False,
    )

    def _transformed(self, value: Tensor) -> Tensor:
        for transform in self.transforms:
            value = transform(value)
        return value

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        with tt.no_grad():
            return self._transformed(self.base_dist.sample(sample_shape))

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        return self._transformed(self.base_dist.rsample(sample_shape))

    def log_prob(self, value: Tensor) -> Tensor:
        after, rank, stretches = self._checked(value), len(self.event_shape), []
        for transform in reversed(self.transforms):
            before, further = transform.inv(after), rank - transform.codomain.event_dim
            stretches.append(_sum_rightmost(transform.log_abs_det_jacobian(before, after), further))
            after, rank = before, further + transform.domain.event_dim
        result = _sum_rightmost(self.base_dist.log_prob(after), rank - len(self.base_dist.event_shape))
        for each in stretches:
            result = result - each
        return result

    def _in_order(self, chance: Tensor) -> Tensor:
        """The chance of the other side, where the transforms reverse the order of draws."""
        sign = ComposeTransform(self.transforms).sign
        if isinstance(sign, Tensor):
            return chance.where(sign > 0, 1 - chance)
        return chance if sign > 0 else 1 - chance

    def cdf(self, value: Tensor) -> Tensor:
        for transform in reversed(self.transforms):
            value = transform.inv(value)
        return self._in_order(self.base_dist.cdf(value))

    def icdf(self, value: Tensor) -> Tensor:
        return self._transformed(self.base_dist.icdf(self._in_order(value)))


class MixtureSameFamily(Distribution):
    """Draws from one of the components along the last axis of a batch, which a `Categorical` picks.

    Weights of [..., K] and components with a batch of [..., K] give a batch of [...].

    >>> weights = tt.distributions.Categorical(tt.tensor([0.75, 0.25]))
    >>> components = tt.distributions.Normal(tt.tensor([0.0, 10.0]), 1.0)
    >>> tt.distributions.MixtureSameFamily(weights, components).mean
    FloatTensor0D(2.5000)
    """

    arg_constraints = {}
    _batched = ("_choice", "component_distribution")
    support = constraints.dependent_property(
        lambda self: constraints.MixtureSameFamilyConstraint(self.component_distribution.support)
    )

    def __init__(
        self,
        mixture_distribution: Categorical,
        component_distribution: Distribution,
        validate_args: bool | None = None,
    ) -> None:
        if not isinstance(mixture_distribution, Categorical):
            raise ArgumentError(
                f"mixture_distribution must be a Categorical, not {type_name(mixture_distribution)}"
            )
        _require_distribution(component_distribution, "component_distribution")
        require_min_rank(component_distribution.batch_shape, 1, "the batch of the components")
        *own, count = component_distribution.batch_shape
        match(mixture_distribution.param_shape[-1], count, "as the number of components")
        batch = broadcast(mixture_distribution.batch_shape, own)
        if len(batch) > len(own) or any(is_literal(a, 1) > is_literal(b, 1) for a, b in zip(own, batch)):
            component_distribution = component_distribution.expand((*batch, count))
        self.mixture_distribution, self.component_distribution = mixture_distribution, component_distribution
        # Each member of the batch picks for itself.
        self._choice = Categorical(
            logits=mixture_distribution.logits.expand((*batch, count)), validate_args=False
        )
        super().__init__(batch, component_distribution.event_shape, validate_args)

    def expand(self, batch_shape: Sequence[int], _instance: Self | None = None) -> Self:
        new = super().expand(batch_shape, _instance)
        new.mixture_distribution = self.mixture_distribution.expand(batch_shape)
        return new

    @property
    def _axis(self) -> int:
        """Where the components are in their draws."""
        return -1 - len(self.event_shape)

    def _averaged(self, values: Tensor) -> Tensor:
        weights = self.mixture_distribution.probs[(..., *[None] * len(self.event_shape))]
        return (weights * values).sum(self._axis)

    @property
    def mean(self) -> Tensor:
        return self._averaged(self.component_distribution.mean)

    @property
    def variance(self) -> Tensor:
        components = self.component_distribution
        return self._averaged(
            components.variance + (components.mean - self.mean.unsqueeze(self._axis)).square()
        )

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        chosen = self._choice.sample(sample_shape)[(..., *[None] * -self._axis)]
        draws = self.component_distribution.sample(sample_shape)
        return draws.take_along_dim(chosen, self._axis).squeeze(self._axis)

    def log_prob(self, value: Tensor) -> Tensor:
        each = self.component_distribution.log_prob(self._checked(value).unsqueeze(self._axis))
        return (each + self._choice.logits).logsumexp(-1)

    def cdf(self, value: Tensor) -> Tensor:
        return self._averaged(self.component_distribution.cdf(value.unsqueeze(self._axis)))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.mixture_distribution}, {self.component_distribution})"
