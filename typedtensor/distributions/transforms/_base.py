"""What every transform has: its inverse, its cache, and the shapes that it gives."""

from __future__ import annotations

import weakref
from collections.abc import Sequence
from typing import Any, ClassVar, cast

from ..._core.tensor.base import Tensor
from ..._rules.errors import ArgumentError
from .. import constraints
from ..constraints import Constraint
from ..utils import (
    broadcast_all,
)


def widened_to(constraint: Constraint, event_dim: int) -> Constraint:
    """`constraint` on events of at least so many axes."""
    more = event_dim - constraint.event_dim
    return constraints.independent(constraint, more) if more > 0 else constraint


def _are_equal(first: Any, second: Any) -> bool:
    if first is second:
        return True
    if isinstance(first, Tensor) or isinstance(second, Tensor):
        first, second = broadcast_all(first, second)
        return bool((first == second).all())
    return bool(first == second)


class Transform:
    """A map from `domain` to `codomain`. A subclass defines `_call`, `_inverse` and `log_abs_det_jacobian`.

    With a `cache_size` of 1 it remembers its latest pair of values, so that undoing a call is exact.

    Call it to apply it, and `inv` to undo it.

    >>> transform, x = tt.distributions.AffineTransform(0.0, 2.0), tt.tensor([3.0])
    >>> transform.inv(transform(x)), transform.log_abs_det_jacobian(x, transform(x))
    (FloatTensor1D[1]([3.]), FloatTensor1D[1]([0.6931]))
    """

    bijective = False
    domain: Constraint
    codomain: Constraint
    _cache_size = 0
    _cached_x_y: tuple[Any, Any] = (None, None)
    _inv: Any = None
    # The arguments of `__init__` before `cache_size`, as attributes. Equal ones make equal transforms.
    _settings: ClassVar[tuple[str, ...]]

    def __init__(self, cache_size: int = 0) -> None:
        if cache_size not in (0, 1):
            raise ArgumentError(f"cache_size must be 0 or 1, not {cache_size}")
        self._cache_size = cache_size
        super().__init__()

    @property
    def event_dim(self) -> int:
        """The axes of one event, if the transform keeps their number."""
        if self.domain.event_dim != self.codomain.event_dim:
            raise ArgumentError("the domain and the codomain each have an event_dim of their own")
        return self.domain.event_dim

    @property
    def inv(self) -> Transform:
        """The inverse transform."""
        inverse: Transform | None = self._inv and self._inv()
        if inverse is None:
            inverse = self._inverted()
            self._inv = weakref.ref(inverse)
        return inverse

    def _inverted(self) -> Transform:
        return _InverseTransform(self)

    @property
    def sign(self) -> Tensor | int:
        """1 where a transform of single elements rises, and -1 where it falls."""
        raise NotImplementedError

    def _arguments(self) -> list[Any] | None:
        """What would make this transform again, if that is known."""
        owner = next((each for each in type(self).__mro__ if "_settings" in vars(each)), Transform)
        if type(self).__init__ is not owner.__init__:  # type: ignore[misc]
            return None
        return [getattr(self, name) for name in getattr(self, "_settings", ())]

    def with_cache(self, cache_size: int = 1) -> Transform:
        """The same transform with this `cache_size`."""
        if cache_size == self._cache_size:
            return self
        if (arguments := self._arguments()) is None:
            raise NotImplementedError(
                f"{type(self).__name__} has its own __init__, so it needs its own with_cache"
            )
        return type(self)(*arguments, cache_size=cache_size)  # type: ignore[misc]

    def __eq__(self, other: object) -> bool:
        if self is other or type(self) is not type(other) or not hasattr(self, "_settings"):
            return self is other
        own, others = self._arguments(), other._arguments()
        return own is not None and others is not None and all(map(_are_equal, own, others))

    def __hash__(self) -> int:
        return hash(type(self)) if hasattr(self, "_settings") else object.__hash__(self)

    def __call__(self, x: Tensor) -> Tensor:
        if not self._cache_size:
            return self._call(x)
        if x is not self._cached_x_y[0]:
            self._cached_x_y = x, self._call(x)
        return cast(Tensor, self._cached_x_y[1])

    def _inv_call(self, y: Tensor) -> Tensor:
        if not self._cache_size:
            return self._inverse(y)
        if y is not self._cached_x_y[1]:
            self._cached_x_y = self._inverse(y), y
        return cast(Tensor, self._cached_x_y[0])

    def _call(self, x: Tensor) -> Tensor:
        raise NotImplementedError

    def _inverse(self, y: Tensor) -> Tensor:
        raise NotImplementedError

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        """The logarithm of how much volume is stretched at each event `x`, which goes to `y`."""
        raise NotImplementedError

    def forward_shape(self, shape: Sequence[int]) -> Sequence[int]:
        """The shape of the result for an argument of `shape`."""
        return shape

    def inverse_shape(self, shape: Sequence[int]) -> Sequence[int]:
        """The same for the inverse."""
        return shape

    def __getstate__(self) -> dict[str, Any]:
        # A weak reference can be neither pickled nor shared with a copy.
        return {name: None if isinstance(each, weakref.ref) else each for name, each in vars(self).items()}

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"


class _InverseTransform(Transform):
    _settings = ("_inv",)

    def __init__(self, transform: Transform) -> None:
        super().__init__(transform._cache_size)
        self._inv = transform

    domain = constraints.dependent_property(lambda self: self._inv.codomain, is_discrete=False)
    codomain = constraints.dependent_property(lambda self: self._inv.domain, is_discrete=False)
    bijective = property(lambda self: self._inv.bijective)

    @property
    def inv(self) -> Transform:
        return cast(Transform, self._inv)

    @property
    def sign(self) -> Tensor | int:
        return self.inv.sign

    def with_cache(self, cache_size: int = 1) -> Transform:
        return self.inv.with_cache(cache_size).inv

    def __call__(self, x: Tensor) -> Tensor:
        return self.inv._inv_call(x)

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return -self.inv.log_abs_det_jacobian(y, x)

    def forward_shape(self, shape: Sequence[int]) -> Sequence[int]:
        return self.inv.inverse_shape(shape)

    def inverse_shape(self, shape: Sequence[int]) -> Sequence[int]:
        return self.inv.forward_shape(shape)

    def __repr__(self) -> str:
        return f"{self.inv}.inv"
