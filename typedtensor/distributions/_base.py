"""What every distribution has: its shapes, the checks of its arguments, and its expansion."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, ClassVar, Self

import typedtensor as tt

from .._core.modes import local
from .._core.tensor.base import Tensor
from .._core.tensor.spec import Size
from .._rules.errors import ArgumentError, type_name, warn
from .._rules.shapes import broadcast, match_shapes, show
from . import constraints
from .constraints import Constraint
from .utils import (
    _sum_rightmost,
    lazy_property,
)


class Distribution:
    """A batch of independent distributions, each over tensors of `event_shape`.

    A subclass sets its parameters, calls `__init__`, and defines `log_prob` and `sample` or `rsample`.

    `sample(shape)` gives [*shape, *batch_shape, *event_shape], and `log_prob` takes the event's axes away.
    Gradients flow through `rsample`, and not through `sample`.

    >>> gaussians = tt.distributions.MultivariateNormal(tt.zeros(5, 3), tt.eye(3))
    >>> draws = gaussians.sample((10,))
    >>> draws.shape, gaussians.log_prob(draws).shape
    (typedtensor.Size([10, 5, 3]), typedtensor.Size([10, 5]))
    """

    has_rsample = False
    has_enumerate_support = False
    _validate_args = __debug__
    # The attributes that start with the batch's axes. A class that lists them gets `expand`.
    _batched: ClassVar[tuple[str, ...]]

    def __init__(
        self,
        batch_shape: Sequence[int] = (),
        event_shape: Sequence[int] = (),
        validate_args: bool | None = None,
    ) -> None:
        self._batch_shape, self._event_shape = Size(batch_shape), Size(event_shape)
        if validate_args is not None:
            self._validate_args = validate_args
        if self._validate_args and not local.mode.symbolic:
            self._validate_parameters()
        super().__init__()

    @staticmethod
    def set_default_validate_args(value: bool) -> None:
        """Sets whether distributions check their parameters, and the values that they are given."""
        if value not in (True, False):
            raise ArgumentError(f"validation is on or off, not {value!r}")
        Distribution._validate_args = value

    @property
    def batch_shape(self) -> Size:
        """The shape over which the parameters vary."""
        return self._batch_shape

    @property
    def event_shape(self) -> Size:
        """The shape of one draw from one of the distributions."""
        return self._event_shape

    @property
    def arg_constraints(self) -> dict[str, Constraint]:
        """The set that each parameter must be in, by its name."""
        raise NotImplementedError

    @property
    def support(self) -> Constraint:
        """The set that draws are in."""
        raise NotImplementedError

    @property
    def mean(self) -> Tensor:
        """The mean, or NaN where there is none."""
        raise NotImplementedError

    @property
    def mode(self) -> Tensor:
        """Where the density is greatest."""
        raise NotImplementedError

    @property
    def variance(self) -> Tensor:
        """The variance of each element."""
        raise NotImplementedError

    @property
    def stddev(self) -> Tensor:
        """The standard deviation of each element."""
        return self.variance.sqrt()

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        """Draws through which gradients flow to the parameters."""
        raise NotImplementedError

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        """Draws without history, of the shape `sample_shape + batch_shape + event_shape`."""
        with tt.no_grad():
            return self.rsample(Size(sample_shape))

    def sample_n(self, n: int) -> Tensor:
        """`sample((n,))`."""
        return self.sample(Size((n,)))

    def log_prob(self, value: Tensor) -> Tensor:
        """The logarithm of the density or probability of each event."""
        raise NotImplementedError

    def cdf(self, value: Tensor) -> Tensor:
        """The chance of a draw no greater than `value`."""
        raise NotImplementedError

    def icdf(self, value: Tensor) -> Tensor:
        """The inverse of `cdf`."""
        raise NotImplementedError

    def enumerate_support(self, expand: bool = True) -> Tensor:
        """Every possible event, along a new first axis. Without `expand`, the batch's axes have size 1."""
        raise NotImplementedError

    def entropy(self) -> Tensor:
        """The entropy, in nats."""
        raise NotImplementedError

    def perplexity(self) -> Tensor:
        """The exponential of the entropy."""
        return self.entropy().exp()

    def expand(self, batch_shape: Sequence[int], _instance: Self | None = None) -> Self:
        """The same distributions, broadcast to a larger batch. A subclass passes the `_instance` to fill."""
        owner = next((each for each in type(self).__mro__ if "_batched" in vars(each)), None)
        if owner is None:
            raise NotImplementedError(f"{type(self).__name__} does not define expand")
        new, rank = self._get_checked_instance(owner, _instance), len(self.batch_shape)
        for name, value in vars(self).items():
            if name in self._batched:
                own = value.shape if isinstance(value, Tensor) else value.batch_shape
                vars(new)[name] = value.expand((*batch_shape, *own[rank:]))
            elif not self._is_lazy(name):
                vars(new).setdefault(name, value)
        new._batch_shape = Size(batch_shape)
        return new

    def _get_checked_instance(self, cls: type[Any], _instance: Self | None = None) -> Self:
        """A blank instance for the `expand` of `cls`, which cannot know what a subclass's `__init__` adds."""
        if _instance is not None:
            return _instance
        if type(self).__init__ is not cls.__init__:
            raise NotImplementedError(
                f"{type(self).__name__} has its own __init__, so it needs its own expand"
            )
        return self.__new__(type(self))

    def _extended_shape(self, sample_shape: Sequence[int] = ()) -> Size:
        return Size((*sample_shape, *self._batch_shape, *self._event_shape))

    def _is_lazy(self, name: str) -> bool:
        return isinstance(getattr(type(self), name, None), lazy_property)

    def _declared(self, name: str) -> Any:
        """`arg_constraints` or `support`, or None with a warning if a subclass has none."""
        try:
            return getattr(self, name)
        except NotImplementedError:
            warn(f"{type(self).__name__} has no {name} to check; define it, or pass validate_args=False")
            return None

    def _require(self, constraint: Constraint, value: Tensor, what: str) -> None:
        if value._data is not None and not constraint.check(value).all():
            raise ArgumentError(f"{type(self).__name__}: {what} must be in {constraint}, but is\n{value}")

    def _validate_parameters(self) -> None:
        for name, constraint in (self._declared("arg_constraints") or {}).items():
            if not constraints.is_dependent(constraint) and (name in vars(self) or not self._is_lazy(name)):
                self._require(constraint, tt.as_tensor(getattr(self, name)), name)

    def _validate_sample(self, value: Tensor) -> None:
        """Refuses a value of the wrong shape, or outside the support."""
        if not isinstance(value, Tensor):
            raise ArgumentError(f"{type(self).__name__}: a value must be a tensor, not {type_name(value)}")
        if rank := len(self._event_shape):
            match_shapes(value.shape[-rank:], self._event_shape, "an event")
        if not local.mode.symbolic:
            broadcast(value.shape, self._extended_shape())
            if (support := self._declared("support")) is not None:
                self._require(support, value, "a value")

    def _checked(self, value: Tensor) -> Tensor:
        if self._validate_args:
            self._validate_sample(value)
        return value

    def _listed(self, events: Tensor, expand: bool) -> Tensor:
        """What `enumerate_support` gives for events along a first axis."""
        count, batch = events.shape[0], self._batch_shape
        events = events[(slice(None), *[None] * len(batch))]
        return events.expand((count, *batch, *self._event_shape)) if expand else events

    def __repr__(self) -> str:
        try:
            names = [name for name in self.arg_constraints if name in vars(self) or not self._is_lazy(name)]
        except NotImplementedError:
            names = []
        values = {name: tt.as_tensor(getattr(self, name)) for name in names}
        shown = {
            name: each.item() if each.numel() == 1 and each._data is not None else show(each.shape)
            for name, each in values.items()
        }
        return f"{type(self).__name__}({', '.join(f'{name}: {each}' for name, each in shown.items())})"


class ExponentialFamily(Distribution):
    """Densities `exp(natural @ statistic - log_normalizer + carrier)`. Autograd gives entropy and KL.

    >>> normal = tt.distributions.Normal(0.0, 1.0)
    >>> tt.distributions.ExponentialFamily.entropy(normal), normal.entropy()
    (FloatTensor0D(1.4189), FloatTensor0D(1.4189))
    """

    @property
    def _natural_params(self) -> tuple[Tensor, ...]:
        raise NotImplementedError

    def _log_normalizer(self, *natural_params: Tensor) -> Tensor:
        raise NotImplementedError

    @property
    def _mean_carrier_measure(self) -> Tensor | float:
        raise NotImplementedError

    def _tangent(self, steps: Iterable[Tensor]) -> Tensor:
        """The tangent of the log-normalizer, at these steps from the natural parameters."""
        is_recorded = tt.is_grad_enabled() and any(each.requires_grad for each in self._natural_params)
        with tt.inference_mode(False), tt.enable_grad():
            at = [each.clone().requires_grad_() for each in self._natural_params]
            height = self._log_normalizer(*at)
            slopes = tt.autograd.grad(height.sum(), at, create_graph=is_recorded)
        total = height if is_recorded else height.detach()
        for step, slope in zip(steps, slopes):
            total = total + _sum_rightmost(step * slope, slope.ndim - height.ndim)
        return total

    def entropy(self) -> Tensor:
        carrier = self._mean_carrier_measure
        return self._tangent(-each for each in self._natural_params) - carrier
