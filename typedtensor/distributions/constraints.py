"""The sets in which parameters and samples lie. `check` tells for each event whether it is inside."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import typedtensor as tt

from .._core.tensor.base import Tensor
from .._rules.errors import ArgumentError, UnsupportedError
from .._rules.shapes import require_min_rank

__all__ = [
    "Constraint", "MixtureSameFamilyConstraint", "boolean", "cat", "corr_cholesky", "dependent",
    "dependent_property", "greater_than", "greater_than_eq", "half_open_interval", "independent",
    "integer_interval", "interval", "is_dependent", "less_than", "lower_cholesky", "lower_triangular",
    "multinomial", "nonnegative", "nonnegative_integer", "one_hot", "positive", "positive_definite",
    "positive_integer", "positive_semidefinite", "real", "real_vector", "simplex", "square", "stack",
    "symmetric", "unit_interval",
]  # fmt: skip

_TOLERANCE = 1e-6


class Constraint:
    """A set of events, each of which spans the last `event_dim` axes of a value.

    `check` gives a bool for each event.

    >>> tt.distributions.constraints.simplex.check(tt.tensor([[0.5, 0.5], [0.5, 0.9]]))
    BoolTensor1D[2]([ True, False])
    """

    is_discrete = False
    event_dim = 0

    def check(self, value: Tensor) -> Tensor:
        """Whether each event of `value` is in the set."""
        raise NotImplementedError

    def __repr__(self) -> str:
        settings = (f"{name}={value}" for name, value in vars(self).items() if name.endswith("_bound"))
        return f"{type(self).__name__.lstrip('_')}({', '.join(settings)})"


class _Dependent(Constraint):
    """Stands for a set that depends on parameters, so that only an instance of a distribution knows it."""

    def __init__(self, *, is_discrete: Any = NotImplemented, event_dim: Any = NotImplemented) -> None:
        self._is_discrete, self._event_dim = is_discrete, event_dim

    def _known(self, name: str) -> Any:
        if (value := getattr(self, f"_{name}")) is NotImplemented:
            raise UnsupportedError(f"{name} of this constraint depends on the parameters")
        return value

    is_discrete = property(lambda self: self._known("is_discrete"))
    event_dim = property(lambda self: self._known("event_dim"))

    def __call__(self, **facts: Any) -> Any:
        return _Dependent(**{"is_discrete": self._is_discrete, "event_dim": self._event_dim} | facts)

    def check(self, value: Tensor) -> Tensor:
        raise ArgumentError("a constraint that depends on the parameters cannot be checked without them")


class _DependentProperty(property, _Dependent):
    """A property that gives an instance's constraint. On the class, it is a dependent constraint.

    >>> from typedtensor.distributions import Uniform, constraints
    >>> constraints.is_dependent(Uniform.support), Uniform(0.0, 1.0).support.check(tt.tensor(2.0))
    (True, BoolTensor0D(False))
    """

    def __init__(self, fn: Callable[[Any], Constraint] | None = None, **facts: Any) -> None:
        property.__init__(self, fn)
        _Dependent.__init__(self, **facts)

    def __call__(self, fn: Callable[[Any], Constraint]) -> Any:  # type: ignore[override]
        return _DependentProperty(fn, is_discrete=self._is_discrete, event_dim=self._event_dim)


def is_dependent(constraint: object) -> bool:
    """Whether a constraint only stands for one that depends on parameters."""
    return isinstance(constraint, _Dependent)


def _all_of_last(holds: Tensor, count: int) -> Tensor:
    require_min_rank(holds.shape, count, "the value")
    return holds.all(tuple(range(-count, 0)))


class _IndependentConstraint(Constraint):
    """Takes more of the last axes into one event.

    >>> from typedtensor.distributions import constraints
    >>> constraints.independent(constraints.positive, 1).check(tt.tensor([[1, 2], [1, -2]]))
    BoolTensor1D[2]([ True, False])
    """

    def __init__(self, base_constraint: Constraint, reinterpreted_batch_ndims: int) -> None:
        if reinterpreted_batch_ndims < 0:
            raise ArgumentError(f"reinterpreted_batch_ndims is negative: {reinterpreted_batch_ndims}")
        self.base_constraint, self.reinterpreted_batch_ndims = base_constraint, reinterpreted_batch_ndims

    is_discrete = property(lambda self: self.base_constraint.is_discrete)
    event_dim = property(lambda self: self.base_constraint.event_dim + self.reinterpreted_batch_ndims)

    def check(self, value: Tensor) -> Tensor:
        return _all_of_last(self.base_constraint.check(value), self.reinterpreted_batch_ndims)

    def __repr__(self) -> str:
        return f"IndependentConstraint({self.base_constraint}, {self.reinterpreted_batch_ndims})"


class MixtureSameFamilyConstraint(Constraint):
    """What is in the sets of all the components of a mixture.

    >>> from typedtensor.distributions import constraints
    >>> components = constraints.greater_than(tt.tensor([0.0, 2.0]))
    >>> constraints.MixtureSameFamilyConstraint(components).check(tt.tensor([1.0, 3.0]))
    BoolTensor1D[2]([False,  True])
    """

    def __init__(self, base_constraint: Constraint) -> None:
        self.base_constraint = base_constraint
        self.is_discrete, self.event_dim = base_constraint.is_discrete, base_constraint.event_dim

    def check(self, value: Tensor) -> Tensor:
        return self.base_constraint.check(value.unsqueeze(-1 - self.event_dim)).all(-1)

    def __repr__(self) -> str:
        return f"MixtureSameFamilyConstraint({self.base_constraint})"


class _Real(Constraint):
    def check(self, value: Tensor) -> Tensor:
        return value == value


class _Boolean(Constraint):
    is_discrete = True

    def check(self, value: Tensor) -> Tensor:
        return (value == 0) | (value == 1)


class _BoundedBelow(Constraint):
    def __init__(self, lower_bound: Tensor | float) -> None:
        self.lower_bound = lower_bound


class _BoundedAbove(Constraint):
    def __init__(self, upper_bound: Tensor | float) -> None:
        self.upper_bound = upper_bound


class _Bounded(Constraint):
    def __init__(self, lower_bound: Tensor | float, upper_bound: Tensor | float) -> None:
        self.lower_bound, self.upper_bound = lower_bound, upper_bound


class _GreaterThan(_BoundedBelow):
    """The numbers above `lower_bound`.

    >>> tt.distributions.constraints.greater_than(1).check(tt.tensor([0, 1, 2]))
    BoolTensor1D[3]([False, False,  True])
    """

    def check(self, value: Tensor) -> Tensor:
        return value > self.lower_bound


class _GreaterThanEq(_BoundedBelow):
    """The numbers from `lower_bound` up.

    >>> tt.distributions.constraints.greater_than_eq(1).check(tt.tensor([0, 1, 2]))
    BoolTensor1D[3]([False,  True,  True])
    """

    def check(self, value: Tensor) -> Tensor:
        return value >= self.lower_bound


class _LessThan(_BoundedAbove):
    """The numbers below `upper_bound`.

    >>> tt.distributions.constraints.less_than(1).check(tt.tensor([0, 1, 2]))
    BoolTensor1D[3]([ True, False, False])
    """

    def check(self, value: Tensor) -> Tensor:
        return value < self.upper_bound


class _Interval(_Bounded):
    """The numbers from `lower_bound` to `upper_bound`, both included.

    >>> tt.distributions.constraints.interval(0, 1).check(tt.tensor([0, 1, 2]))
    BoolTensor1D[3]([ True,  True, False])
    """

    def check(self, value: Tensor) -> Tensor:
        return (value >= self.lower_bound) & (value <= self.upper_bound)


class _HalfOpenInterval(_Bounded):
    """The numbers from `lower_bound` up to `upper_bound`, which is left out.

    >>> tt.distributions.constraints.half_open_interval(0, 2).check(tt.tensor([0, 1, 2]))
    BoolTensor1D[3]([ True,  True, False])
    """

    def check(self, value: Tensor) -> Tensor:
        return (value >= self.lower_bound) & (value < self.upper_bound)


class _IntegerGreaterThan(_BoundedBelow):
    is_discrete = True

    def check(self, value: Tensor) -> Tensor:
        return (value % 1 == 0) & (value >= self.lower_bound)


class _IntegerLessThan(_BoundedAbove):
    is_discrete = True

    def check(self, value: Tensor) -> Tensor:
        return (value % 1 == 0) & (value <= self.upper_bound)


class _IntegerInterval(_Bounded):
    """The whole numbers from `lower_bound` to `upper_bound`, both included.

    >>> tt.distributions.constraints.integer_interval(0, 1).check(tt.tensor([0.5, 1.0, 2.0]))
    BoolTensor1D[3]([False,  True, False])
    """

    is_discrete = True

    def check(self, value: Tensor) -> Tensor:
        return (value % 1 == 0) & (value >= self.lower_bound) & (value <= self.upper_bound)


def _is_one(sums: Tensor, tolerance: float = _TOLERANCE) -> Tensor:
    """Halves cannot be held to a tolerance finer than their own rounding."""
    rounding = 2 * tt.finfo(sums.dtype).eps if sums.is_floating_point() else 0
    return (sums - 1).abs() < max(tolerance, rounding)


class _Simplex(Constraint):
    event_dim = 1

    def check(self, value: Tensor) -> Tensor:
        return (value >= 0).all(-1) & _is_one(value.sum(-1))


class _OneHot(Constraint):
    is_discrete, event_dim = True, 1

    def check(self, value: Tensor) -> Tensor:
        return boolean.check(value).all(-1) & (value.sum(-1) == 1)


class _Multinomial(_BoundedAbove):
    """The vectors of counts that add up to at most `upper_bound`.

    >>> tt.distributions.constraints.multinomial(3).check(tt.tensor([[1, 2], [2, 2]]))
    BoolTensor1D[2]([ True, False])
    """

    is_discrete, event_dim = True, 1

    def check(self, value: Tensor) -> Tensor:
        return (value >= 0).all(-1) & (value.sum(-1) <= self.upper_bound)


class _Square(Constraint):
    event_dim = 2

    def check(self, value: Tensor) -> Tensor:
        return value.new_full(value.shape[:-2], value.shape[-2] == value.shape[-1], dtype=tt.bool)


class _LowerTriangular(Constraint):
    event_dim = 2

    def check(self, value: Tensor) -> Tensor:
        return _all_of_last(value == value.tril(), 2)


class _LowerCholesky(Constraint):
    event_dim = 2

    def check(self, value: Tensor) -> Tensor:
        return lower_triangular.check(value) & (value.diagonal(0, -2, -1) > 0).all(-1)


class _CorrCholesky(Constraint):
    event_dim = 2

    def check(self, value: Tensor) -> Tensor:
        tolerance = 10 * value.shape[-1] * tt.finfo(value.dtype).eps
        return lower_cholesky.check(value) & _is_one(value.detach().norm(dim=-1), tolerance).all(-1)


class _Symmetric(_Square):
    def check(self, value: Tensor) -> Tensor:
        if value.shape[-2] != value.shape[-1]:
            return super().check(value)
        return _all_of_last(value.isclose(value.mT, atol=_TOLERANCE), 2) & self._has_spectrum(value.detach())

    def _has_spectrum(self, value: Tensor) -> Tensor | bool:
        return True


class _PositiveSemidefinite(_Symmetric):
    def _has_spectrum(self, value: Tensor) -> Tensor:
        return (tt.linalg.eigvalsh(value.nan_to_num()) >= 0).all(-1)


class _PositiveDefinite(_Symmetric):
    def _has_spectrum(self, value: Tensor) -> Tensor:
        return tt.linalg.cholesky_ex(value).info == 0


class _Joined(Constraint):
    def __init__(self, cseq: Sequence[Constraint], dim: int = 0) -> None:
        self.cseq, self.dim = list(cseq), dim
        self.is_discrete = any(each.is_discrete for each in self.cseq)
        self.event_dim = max(each.event_dim for each in self.cseq)


class _Cat(_Joined):
    """A constraint for each run of `lengths` along `dim`.

    >>> from typedtensor.distributions import constraints
    >>> constraints.cat([constraints.positive, constraints.real], lengths=[1, 2]).check(-tt.ones(3))
    BoolTensor1D[3]([False,  True,  True])
    """

    def __init__(
        self, cseq: Sequence[Constraint], dim: int = 0, lengths: Sequence[int] | None = None
    ) -> None:
        super().__init__(cseq, dim)
        self.lengths = [1] * len(self.cseq) if lengths is None else list(lengths)

    def check(self, value: Tensor) -> Tensor:
        pairs = zip(self.cseq, value.split(self.lengths, self.dim), strict=True)
        return tt.cat([constraint.check(run) for constraint, run in pairs], self.dim)


class _Stack(_Joined):
    """A constraint for each slice along `dim`.

    >>> from typedtensor.distributions import constraints
    >>> constraints.stack([constraints.positive, constraints.real]).check(-tt.ones(2))
    BoolTensor1D[2]([False,  True])
    """

    def __init__(self, cseq: Sequence[Constraint], dim: int = 0) -> None:
        super().__init__(cseq, dim)
        self.event_dim += self.event_dim + dim < 0

    def check(self, value: Tensor) -> Tensor:
        pairs = zip(self.cseq, value.unbind(self.dim), strict=True)
        return tt.stack([constraint.check(each) for constraint, each in pairs], self.dim)


dependent_property, independent, cat, stack = _DependentProperty, _IndependentConstraint, _Cat, _Stack
greater_than, greater_than_eq, less_than = _GreaterThan, _GreaterThanEq, _LessThan
interval, half_open_interval, integer_interval = _Interval, _HalfOpenInterval, _IntegerInterval
multinomial = _Multinomial

dependent: _Dependent = _Dependent()
real: Constraint = _Real()
real_vector: Constraint = independent(real, 1)
positive: Constraint = greater_than(0.0)
nonnegative: Constraint = greater_than_eq(0.0)
unit_interval: Constraint = interval(0.0, 1.0)
boolean: Constraint = _Boolean()
nonnegative_integer: Constraint = _IntegerGreaterThan(0)
positive_integer: Constraint = _IntegerGreaterThan(1)
simplex: Constraint = _Simplex()
one_hot: Constraint = _OneHot()
square: Constraint = _Square()
symmetric: Constraint = _Symmetric()
lower_triangular: Constraint = _LowerTriangular()
lower_cholesky: Constraint = _LowerCholesky()
corr_cholesky: Constraint = _CorrCholesky()
positive_semidefinite: Constraint = _PositiveSemidefinite()
positive_definite: Constraint = _PositiveDefinite()
