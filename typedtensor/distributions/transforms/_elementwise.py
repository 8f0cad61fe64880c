"""Transforms of single elements."""

from __future__ import annotations

import math
from collections.abc import Sequence

import typedtensor as tt

from ..._core.tensor.base import Tensor
from ..._core.tensor.spec import Size
from ..._rules.shapes import (
    broadcast,
)
from ...nn import functional as F
from .. import constraints
from .._base import Distribution
from ..utils import (
    _sum_rightmost,
    broadcast_all,
    expanded,
)
from ._base import Transform, widened_to


class _Rising(Transform):
    """A rising bijection from the real line."""

    domain = constraints.real
    bijective = True
    sign = 1
    _settings = ()


class ExpTransform(_Rising):
    """`exp(x)`.

    >>> tt.distributions.ExpTransform()(tt.tensor([0.0, 1.0]))
    FloatTensor1D[2]([1.0000, 2.7183])
    """

    codomain = constraints.positive

    def _call(self, x: Tensor) -> Tensor:
        return x.exp()

    def _inverse(self, y: Tensor) -> Tensor:
        return y.log()

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return x


def inside_unit_interval(y: Tensor) -> Tensor:
    limits = tt.finfo(y.dtype)
    return y.clamp(limits.tiny, 1 - limits.eps)


class SigmoidTransform(_Rising):
    """`sigmoid(x)`, kept off 0 and 1.

    >>> tt.distributions.SigmoidTransform()(tt.tensor([0.0, 2.0]))
    FloatTensor1D[2]([0.5000, 0.8808])
    """

    codomain = constraints.unit_interval

    def _call(self, x: Tensor) -> Tensor:
        return inside_unit_interval(x.sigmoid())

    def _inverse(self, y: Tensor) -> Tensor:
        return inside_unit_interval(y).logit()

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return F.logsigmoid(x) + F.logsigmoid(-x)


class SoftplusTransform(_Rising):
    """`log(1 + exp(x))`.

    >>> tt.distributions.SoftplusTransform()(tt.tensor([0.0, 30.0]))
    FloatTensor1D[2]([ 0.6931, 30.0000])
    """

    codomain = constraints.positive

    def _call(self, x: Tensor) -> Tensor:
        return F.softplus(x)

    def _inverse(self, y: Tensor) -> Tensor:
        return y + (-(-y).expm1()).log()

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return F.logsigmoid(x)


class TanhTransform(_Rising):
    """`tanh(x)`. It rounds to 1 for a large `x`, which only a `cache_size` of 1 can undo.

    >>> transform = tt.distributions.TanhTransform(cache_size=1)
    >>> transform.inv(transform(tt.tensor([20.0])))
    FloatTensor1D[1]([20.])
    """

    codomain = constraints.interval(-1.0, 1.0)

    def _call(self, x: Tensor) -> Tensor:
        return x.tanh()

    def _inverse(self, y: Tensor) -> Tensor:
        return y.atanh()

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return math.log(4) + F.logsigmoid(2 * x) + F.logsigmoid(-2 * x)


class AbsTransform(Transform):
    """`abs(x)`, whose inverse picks the positive side.

    >>> tt.distributions.AbsTransform()(tt.tensor([-2.0, 3.0]))
    FloatTensor1D[2]([2., 3.])
    """

    domain, codomain = constraints.real, constraints.positive
    _settings = ()

    def _call(self, x: Tensor) -> Tensor:
        return x.abs()

    def _inverse(self, y: Tensor) -> Tensor:
        return y


class _WithParameters(Transform):
    """Its tensors broadcast against its argument."""

    bijective = True

    def forward_shape(self, shape: Sequence[int]) -> Sequence[int]:
        parameters = (getattr(self, name) for name in self._settings)
        return Size(broadcast(shape, *(each.shape for each in parameters if isinstance(each, Tensor))))

    def inverse_shape(self, shape: Sequence[int]) -> Sequence[int]:
        return self.forward_shape(shape)


class PowerTransform(_WithParameters):
    """`x ** exponent`.

    >>> tt.distributions.PowerTransform(tt.tensor(2.0))(tt.tensor([1.5, 3.0]))
    FloatTensor1D[2]([2.2500, 9.0000])
    """

    domain = codomain = constraints.positive
    _settings = ("exponent",)

    def __init__(self, exponent: Tensor | float, cache_size: int = 0) -> None:
        super().__init__(cache_size)
        (self.exponent,) = broadcast_all(exponent)

    @property
    def sign(self) -> Tensor:
        return self.exponent.sign()

    def _call(self, x: Tensor) -> Tensor:
        return x**self.exponent

    def _inverse(self, y: Tensor) -> Tensor:
        return y ** self.exponent.reciprocal()

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return (self.exponent * y / x).abs().log()


class AffineTransform(_WithParameters):
    """`loc + scale * x`, on events of `event_dim` axes.

    >>> transform = tt.distributions.AffineTransform(1.0, 2.0)
    >>> transform(tt.tensor([3.0])), transform.inv(tt.tensor([7.0]))
    (FloatTensor1D[1]([7.]), FloatTensor1D[1]([3.]))
    """

    domain = codomain = constraints.dependent_property(
        lambda self: widened_to(constraints.real, self._event_dim), is_discrete=False
    )
    _settings = ("loc", "scale", "_event_dim")

    def __init__(
        self, loc: Tensor | float, scale: Tensor | float, event_dim: int = 0, cache_size: int = 0
    ) -> None:
        super().__init__(cache_size)
        self.loc, self.scale, self._event_dim = loc, scale, event_dim

    @property
    def sign(self) -> Tensor | int:
        return (
            self.scale.sign() if isinstance(self.scale, Tensor) else int(self.scale > 0) - int(self.scale < 0)
        )

    def _call(self, x: Tensor) -> Tensor:
        return x * self.scale + self.loc

    def _inverse(self, y: Tensor) -> Tensor:
        return (y - self.loc) / self.scale

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        stretch = (self.scale if isinstance(self.scale, Tensor) else y.new_full((), self.scale)).abs().log()
        return _sum_rightmost(expanded(stretch, broadcast(stretch.shape, x.shape)), self._event_dim)


class CumulativeDistributionTransform(Transform):
    """A distribution's `cdf`, which takes its draws to even ones.

    >>> normal = tt.distributions.Normal(0.0, 1.0)
    >>> tt.distributions.CumulativeDistributionTransform(normal)(tt.tensor([0.0, 1.0]))
    FloatTensor1D[2]([0.5000, 0.8413])
    """

    bijective = True
    domain = constraints.dependent_property(lambda self: self.distribution.support)
    codomain = constraints.unit_interval
    sign = 1
    _settings = ("distribution",)

    def __init__(self, distribution: Distribution, cache_size: int = 0) -> None:
        super().__init__(cache_size)
        self.distribution = distribution

    def _call(self, x: Tensor) -> Tensor:
        return self.distribution.cdf(x)

    def _inverse(self, y: Tensor) -> Tensor:
        return self.distribution.icdf(y)

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return self.distribution.log_prob(x)
