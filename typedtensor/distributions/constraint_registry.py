"""Transforms from unconstrained values onto a constraint's set."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .._core.tensor.base import Tensor
from .._rules.errors import ArgumentTypeError
from . import constraints, transforms
from .constraints import Constraint
from .transforms import Transform

__all__ = ["ConstraintRegistry", "biject_to", "transform_to"]

Factory = Callable[[Any], Transform]


class ConstraintRegistry:
    """Gives the transform for a constraint when it is called with one.

    `biject_to` and `transform_to` are the two that come filled.

    >>> to_positive = tt.distributions.transform_to(tt.distributions.constraints.positive)
    >>> to_positive(tt.tensor([-1.0, 0.0]))
    FloatTensor1D[2]([0.3679, 1.0000])
    """

    def __init__(self) -> None:
        self._registry: dict[type, Factory] = {}

    def register(self, constraint: Constraint | type[Constraint], factory: Factory | None = None) -> Any:
        """Has `factory(constraint)` serve a class of constraints. Without a factory, this is a decorator."""
        if factory is None:
            return lambda factory: self.register(constraint, factory)
        kind = type(constraint) if isinstance(constraint, Constraint) else constraint
        if not (isinstance(kind, type) and issubclass(kind, Constraint)):
            raise ArgumentTypeError(f"a constraint or its class is needed, not {constraint!r}")
        self._registry[kind] = factory
        return factory

    def __call__(self, constraint: Constraint) -> Transform:
        if type(constraint) not in self._registry:
            raise NotImplementedError(
                f"no transform onto {type(constraint).__name__.lstrip('_')} is registered"
            )
        return self._registry[type(constraint)](constraint)


# Bijections with a Jacobian, for sampling; and maps that are only onto, but are better to optimise through.
biject_to, transform_to = ConstraintRegistry(), ConstraintRegistry()


def _onto_interval(constraint: Any) -> Transform:
    low, high = constraint.lower_bound, constraint.upper_bound
    if not (isinstance(low, Tensor) or isinstance(high, Tensor)) and (low, high) == (0, 1):
        return transforms.SigmoidTransform()
    return transforms.ComposeTransform(
        [transforms.SigmoidTransform(), transforms.AffineTransform(low, high - low)]
    )


def _onto_half_line(end: Tensor | float, direction: int) -> Transform:
    return transforms.ComposeTransform(
        [transforms.ExpTransform(), transforms.AffineTransform(end, direction)]
    )


def _register_shared(registry: ConstraintRegistry) -> None:
    factories: dict[Any, Factory] = {
        constraints.real: lambda _: transforms.identity_transform,
        constraints.greater_than: lambda c: _onto_half_line(c.lower_bound, 1),
        constraints.greater_than_eq: lambda c: _onto_half_line(c.lower_bound, 1),
        constraints.less_than: lambda c: _onto_half_line(c.upper_bound, -1),
        constraints.interval: _onto_interval,
        constraints.half_open_interval: _onto_interval,
        constraints.corr_cholesky: lambda _: transforms.CorrCholeskyTransform(),
        constraints.independent: lambda c: transforms.IndependentTransform(
            registry(c.base_constraint), c.reinterpreted_batch_ndims
        ),
        constraints.cat: lambda c: transforms.CatTransform(
            [registry(each) for each in c.cseq], c.dim, c.lengths
        ),
        constraints.stack: lambda c: transforms.StackTransform([registry(each) for each in c.cseq], c.dim),
    }
    for constraint, factory in factories.items():
        registry.register(constraint, factory)


_register_shared(biject_to)
_register_shared(transform_to)
biject_to.register(constraints.simplex, lambda _: transforms.StickBreakingTransform())
transform_to.register(constraints.simplex, lambda _: transforms.SoftmaxTransform())
transform_to.register(constraints.lower_cholesky, lambda _: transforms.LowerCholeskyTransform())
transform_to.register(constraints.positive_definite, lambda _: transforms.PositiveDefiniteTransform())
transform_to.register(constraints.positive_semidefinite, lambda _: transforms.PositiveDefiniteTransform())
