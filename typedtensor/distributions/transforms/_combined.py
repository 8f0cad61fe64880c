"""Transforms that are made of others."""

from __future__ import annotations

import math
import weakref
from collections.abc import Iterable, Sequence

import typedtensor as tt

from ..._core.tensor.base import Tensor
from ..._rules.shapes import (
    match,
    require_min_rank,
    wrap_axis,
)
from .. import constraints
from .._numerics import (
    filled,
)
from ..constraints import Constraint
from ..utils import (
    _sum_rightmost,
)
from ._base import Transform, widened_to


def _cached(transforms: Iterable[Transform], cache_size: int) -> list[Transform]:
    return [each.with_cache(cache_size) if cache_size else each for each in transforms]


class ComposeTransform(Transform):
    """Some transforms, one after another.

    >>> parts = [tt.distributions.ExpTransform(), tt.distributions.AffineTransform(5.0, 1.0)]
    >>> tt.distributions.ComposeTransform(parts)(tt.zeros(1))
    FloatTensor1D[1]([6.])
    """

    _settings = ("parts",)

    def __init__(self, parts: Sequence[Transform], cache_size: int = 0) -> None:
        super().__init__(cache_size)
        self.parts = _cached(parts, cache_size) if cache_size else parts

    def _end(self, side: str, other_side: str, towards: Sequence[Transform]) -> Constraint:
        """The constraint at one end, on events that are large enough for every part on the way to it."""
        rank, constraint = 0, constraints.real
        for part in towards:
            constraint = getattr(part, side)
            rank = max(rank - getattr(part, other_side).event_dim, 0) + constraint.event_dim
        return widened_to(constraint, rank)

    domain = constraints.dependent_property(
        lambda self: self._end("domain", "codomain", list(self.parts)[::-1]), is_discrete=False
    )
    codomain = constraints.dependent_property(
        lambda self: self._end("codomain", "domain", self.parts), is_discrete=False
    )
    bijective = property(lambda self: all(each.bijective for each in self.parts))

    @property
    def sign(self) -> Tensor | int:
        return math.prod(each.sign for each in self.parts)

    def _inverted(self) -> Transform:
        inverse = ComposeTransform([each.inv for each in reversed(self.parts)])
        inverse._inv = weakref.ref(self)
        return inverse

    def _call(self, x: Tensor) -> Tensor:
        for part in self.parts:
            x = part(x)
        return x

    def _inverse(self, y: Tensor) -> Tensor:
        return self.inv(y)

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        rank, total = self.domain.event_dim, None
        for number, part in enumerate(self.parts, 1):
            after, further = y if number == len(self.parts) else part(x), rank - part.domain.event_dim
            stretch = _sum_rightmost(part.log_abs_det_jacobian(x, after), further)
            x, rank, total = (
                after,
                further + part.codomain.event_dim,
                stretch if total is None else total + stretch,
            )
        return filled(x, 0) if total is None else total

    def forward_shape(self, shape: Sequence[int]) -> Sequence[int]:
        for part in self.parts:
            shape = part.forward_shape(shape)
        return shape

    def inverse_shape(self, shape: Sequence[int]) -> Sequence[int]:
        for part in reversed(self.parts):
            shape = part.inverse_shape(shape)
        return shape

    def __repr__(self) -> str:
        return f"{type(self).__name__}({list(self.parts)})"


identity_transform = ComposeTransform([])


class IndependentTransform(Transform):
    """Takes more of the last axes into one event of another transform.

    The values are the same, but the log-determinant is summed over those axes.

    >>> from typedtensor.distributions import ExpTransform, IndependentTransform
    >>> transform, x = IndependentTransform(ExpTransform(), 1), tt.randn(5, 3)
    >>> transform.log_abs_det_jacobian(x, transform(x)).shape
    typedtensor.Size([5])
    """

    domain = constraints.dependent_property(
        lambda self: constraints.independent(self.base_transform.domain, self.reinterpreted_batch_ndims),
        is_discrete=False,
    )
    codomain = constraints.dependent_property(
        lambda self: constraints.independent(self.base_transform.codomain, self.reinterpreted_batch_ndims),
        is_discrete=False,
    )
    bijective = property(lambda self: self.base_transform.bijective)
    _settings = ("base_transform", "reinterpreted_batch_ndims")

    def __init__(
        self, base_transform: Transform, reinterpreted_batch_ndims: int, cache_size: int = 0
    ) -> None:
        super().__init__(cache_size)
        (self.base_transform,) = _cached([base_transform], cache_size)
        self.reinterpreted_batch_ndims = reinterpreted_batch_ndims

    @property
    def sign(self) -> Tensor | int:
        return self.base_transform.sign

    def _call(self, x: Tensor) -> Tensor:
        require_min_rank(x.shape, self.domain.event_dim, "the argument")
        return self.base_transform(x)

    def _inverse(self, y: Tensor) -> Tensor:
        require_min_rank(y.shape, self.codomain.event_dim, "the argument")
        return self.base_transform.inv(y)

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return _sum_rightmost(self.base_transform.log_abs_det_jacobian(x, y), self.reinterpreted_batch_ndims)

    def forward_shape(self, shape: Sequence[int]) -> Sequence[int]:
        return self.base_transform.forward_shape(shape)

    def inverse_shape(self, shape: Sequence[int]) -> Sequence[int]:
        return self.base_transform.inverse_shape(shape)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.base_transform}, {self.reinterpreted_batch_ndims})"


class _SideBySide(Transform):
    """A transform for each piece along `dim`."""

    bijective = property(lambda self: all(each.bijective for each in self.transforms))

    def __init__(self, tseq: Sequence[Transform], dim: int = 0, cache_size: int = 0) -> None:
        super().__init__(cache_size)
        self.transforms, self.dim = _cached(tseq, cache_size), dim

    def _pieces(self, value: Tensor) -> Sequence[Tensor]:
        raise NotImplementedError

    def _joined(self, pieces: list[Tensor], dim: int) -> Tensor:
        raise NotImplementedError

    def _call(self, x: Tensor) -> Tensor:
        return self._joined([each(piece) for each, piece in zip(self.transforms, self._pieces(x))], self.dim)

    def _inverse(self, y: Tensor) -> Tensor:
        return self._joined(
            [each.inv(piece) for each, piece in zip(self.transforms, self._pieces(y))], self.dim
        )

    def _stretches(self, x: Tensor, y: Tensor) -> list[Tensor]:
        """Each piece's, over the largest of their events."""
        rank = max(each.domain.event_dim for each in self.transforms)
        return [
            _sum_rightmost(each.log_abs_det_jacobian(before, after), rank - each.domain.event_dim)
            for each, before, after in zip(self.transforms, self._pieces(x), self._pieces(y))
        ]


class CatTransform(_SideBySide):
    """A transform for each run of `lengths` along `dim`.

    >>> parts = [tt.distributions.ExpTransform(), tt.distributions.AffineTransform(5.0, 1.0)]
    >>> tt.distributions.CatTransform(parts, lengths=[1, 2])(tt.zeros(3))
    FloatTensor1D[3]([1., 5., 5.])
    """

    domain = constraints.dependent_property(
        lambda self: constraints.cat([each.domain for each in self.transforms], self.dim, self.lengths)
    )
    codomain = constraints.dependent_property(
        lambda self: constraints.cat([each.codomain for each in self.transforms], self.dim, self.lengths)
    )
    _settings = ("transforms", "dim", "lengths")

    def __init__(
        self,
        tseq: Sequence[Transform],
        dim: int = 0,
        lengths: Sequence[int] | None = None,
        cache_size: int = 0,
    ) -> None:
        super().__init__(tseq, dim, cache_size)
        self.lengths = [1] * len(self.transforms) if lengths is None else list(lengths)
        match(len(self.lengths), len(self.transforms), "as the number of lengths")
        self.length = sum(self.lengths)

    def _pieces(self, value: Tensor) -> Sequence[Tensor]:
        return value.split(self.lengths, self.dim)

    def _joined(self, pieces: list[Tensor], dim: int) -> Tensor:
        return tt.cat(pieces, dim)

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        stretches, axis = self._stretches(x, y), wrap_axis(self.dim, x.ndim)
        return tt.cat(stretches, axis) if axis < stretches[0].ndim else tt.stack(stretches).sum(0)


class StackTransform(_SideBySide):
    """A transform for each slice along `dim`.

    >>> parts = [tt.distributions.ExpTransform(), tt.distributions.AffineTransform(5.0, 1.0)]
    >>> tt.distributions.StackTransform(parts)(tt.zeros(2))
    FloatTensor1D[2]([1., 5.])
    """

    domain = constraints.dependent_property(
        lambda self: constraints.stack([each.domain for each in self.transforms], self.dim)
    )
    codomain = constraints.dependent_property(
        lambda self: constraints.stack([each.codomain for each in self.transforms], self.dim)
    )
    _settings = ("transforms", "dim")

    def _pieces(self, value: Tensor) -> Sequence[Tensor]:
        match(value.size(self.dim), len(self.transforms), "as the number of transforms")
        return [value.select(self.dim, number) for number in range(len(self.transforms))]

    def _joined(self, pieces: list[Tensor], dim: int) -> Tensor:
        return tt.stack(pieces, dim)

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return tt.stack(self._stretches(x, y), self.dim)
