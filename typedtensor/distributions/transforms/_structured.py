"""Transforms of whole vectors and matrices."""

from __future__ import annotations

import math
from collections.abc import Sequence

import typedtensor as tt

from ..._core.tensor.base import Tensor
from ..._core.tensor.spec import Size
from ..._rules.shapes import (
    match,
    match_shapes,
    numel,
    require_min_rank,
)
from ...nn import functional as F
from .. import constraints
from .._numerics import (
    above_zero,
    identity_like,
)
from ..utils import (
    triangle_side,
    tril_matrix_to_vec,
    vec_to_tril_matrix,
)
from ._base import Transform, widened_to
from ._elementwise import inside_unit_interval


def _with_event(shape: Sequence[int], rank: int, *event: int) -> Size:
    """`shape` with another event in the place of its last `rank` axes."""
    require_min_rank(shape, rank, "the argument")
    return Size((*shape[: len(shape) - rank], *event))


def _before_each(running: Tensor, first: float) -> Tensor:
    """What a running result along the last axis was before each element."""
    return F.pad(running[..., :-1], (1, 0), value=first)


class ReshapeTransform(Transform):
    """Gives events of `in_shape` the shape `out_shape`.

    >>> tt.distributions.ReshapeTransform((6,), (2, 3))(tt.randn(5, 6)).shape
    typedtensor.Size([5, 2, 3])
    """

    bijective = True
    domain = constraints.dependent_property(lambda self: widened_to(constraints.real, len(self.in_shape)))
    codomain = constraints.dependent_property(lambda self: widened_to(constraints.real, len(self.out_shape)))
    _settings = ("in_shape", "out_shape")

    def __init__(self, in_shape: Sequence[int], out_shape: Sequence[int], cache_size: int = 0) -> None:
        super().__init__(cache_size)
        match(numel(in_shape), numel(out_shape), "as the number of elements of in_shape and out_shape")
        self.in_shape, self.out_shape = Size(in_shape), Size(out_shape)

    def _call(self, x: Tensor) -> Tensor:
        return x.reshape(self.forward_shape(x.shape))

    def _inverse(self, y: Tensor) -> Tensor:
        return y.reshape(self.inverse_shape(y.shape))

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return x.new_zeros(_with_event(x.shape, len(self.in_shape)))

    def forward_shape(self, shape: Sequence[int]) -> Sequence[int]:
        return self._exchanged(shape, self.in_shape, self.out_shape)

    def inverse_shape(self, shape: Sequence[int]) -> Sequence[int]:
        return self._exchanged(shape, self.out_shape, self.in_shape)

    @staticmethod
    def _exchanged(shape: Sequence[int], old: Size, new: Size) -> Size:
        result = _with_event(shape, len(old), *new)
        match_shapes(shape[len(shape) - len(old) :], old, "an event")
        return result


class SoftmaxTransform(Transform):
    """`softmax` along the last axis, which is not one to one.

    >>> tt.distributions.SoftmaxTransform()(tt.zeros(2))
    FloatTensor1D[2]([0.5000, 0.5000])
    """

    domain, codomain = constraints.real_vector, constraints.simplex
    _settings = ()

    def _call(self, x: Tensor) -> Tensor:
        return x.softmax(-1)

    def _inverse(self, y: Tensor) -> Tensor:
        return y.log()

    def forward_shape(self, shape: Sequence[int]) -> Sequence[int]:
        return _with_event(shape, 1, *shape[-1:])

    inverse_shape = forward_shape


class StickBreakingTransform(Transform):
    """Each element breaks a share from what is left of 1, and the rest is one more. Zeros share equally.

    >>> tt.distributions.StickBreakingTransform()(tt.zeros(3))
    FloatTensor1D[4]([0.2500, 0.2500, 0.2500, 0.2500])
    """

    domain, codomain = constraints.real_vector, constraints.simplex
    bijective = True
    _settings = ()

    @staticmethod
    def _even_odds(like: Tensor) -> Tensor:
        """Against each break, if all the shares are to be equal."""
        return like.new_ones(like.shape[-1:]).cumsum(-1).flip(-1).log()

    def _call(self, x: Tensor) -> Tensor:
        taken = inside_unit_interval((x - self._even_odds(x)).sigmoid())
        return F.pad(taken, (0, 1), value=1) * F.pad((1 - taken).cumprod(-1), (1, 0), value=1)

    def _inverse(self, y: Tensor) -> Tensor:
        shares = y[..., :-1]
        # What is left is most exact as the sum of the later shares. Its slope is that of 1 less the earlier.
        left = above_zero(y.detach()[..., 1:].flip(-1).cumsum(-1).flip(-1)) - (
            shares - shares.detach()
        ).cumsum(-1)
        return shares.log() - left.log() + self._even_odds(shares)

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return (y[..., :-1].log() + F.logsigmoid(self._even_odds(x) - x)).sum(-1)

    def forward_shape(self, shape: Sequence[int]) -> Sequence[int]:
        return _with_event(shape, 1, *(size + 1 for size in shape[-1:]))

    def inverse_shape(self, shape: Sequence[int]) -> Sequence[int]:
        return _with_event(shape, 1, *(size - 1 for size in shape[-1:]))


def from_partial_correlations(partial: Tensor) -> Tensor:
    """The Cholesky factor of a correlation matrix, from partial correlations below the diagonal."""
    limit = 1 - tt.finfo(partial.dtype).eps
    partial = partial.clamp(-limit, limit)
    return (partial + identity_like(partial)) * _before_each((1 - partial.square()).sqrt().cumprod(-1), 1)


class CorrCholeskyTransform(Transform):
    """Takes `n * (n - 1) / 2` elements to the Cholesky factor of a correlation matrix of side `n`.

    >>> tt.distributions.CorrCholeskyTransform()(tt.randn(5, 6)).shape
    typedtensor.Size([5, 4, 4])
    """

    domain, codomain = constraints.real_vector, constraints.corr_cholesky
    bijective = True
    _settings = ()

    @staticmethod
    def _room(y: Tensor) -> Tensor:
        """What is left of its row's squared length at each element below the diagonal."""
        return tril_matrix_to_vec(1 - _before_each(y.square().cumsum(-1), 0), -1)

    def _call(self, x: Tensor) -> Tensor:
        return from_partial_correlations(vec_to_tril_matrix(x.tanh(), -1))

    def _inverse(self, y: Tensor) -> Tensor:
        return (tril_matrix_to_vec(y, -1) * self._room(y).rsqrt()).atanh()

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return (self._room(y).log() / 2 + math.log(4) + F.logsigmoid(2 * x) + F.logsigmoid(-2 * x)).sum(-1)

    def forward_shape(self, shape: Sequence[int]) -> Sequence[int]:
        return _with_event(shape, 1, *[triangle_side(size, -1) for size in shape[-1:]] * 2)

    def inverse_shape(self, shape: Sequence[int]) -> Sequence[int]:
        require_min_rank(shape, 2, "the argument")
        side = match(shape[-2], shape[-1], "as the sides of a square matrix")
        return _with_event(shape, 2, side * (side - 1) // 2)


class LowerCholeskyTransform(Transform):
    """Keeps the lower triangle of a matrix, with the exponentials of its diagonal.

    >>> tt.distributions.LowerCholeskyTransform()(tt.tensor([[0.0, 9.0], [2.0, 0.0]]))
    FloatTensor2D[2, 2]([[1., 0.],
                         [2., 1.]])
    """

    domain = constraints.independent(constraints.real, 2)
    codomain = constraints.lower_cholesky
    _settings = ()

    def _call(self, x: Tensor) -> Tensor:
        return x.tril(-1) + x.diagonal(0, -2, -1).exp().diag_embed()

    def _inverse(self, y: Tensor) -> Tensor:
        return y.tril(-1) + y.diagonal(0, -2, -1).log().diag_embed()


class PositiveDefiniteTransform(Transform):
    """The matrix whose Cholesky factor `LowerCholeskyTransform` gives.

    >>> tt.distributions.PositiveDefiniteTransform()(tt.tensor([[0.0, 9.0], [2.0, 0.0]]))
    FloatTensor2D[2, 2]([[1., 2.],
                         [2., 5.]])
    """

    domain = constraints.independent(constraints.real, 2)
    codomain = constraints.positive_definite
    _settings = ()

    def _call(self, x: Tensor) -> Tensor:
        factor = LowerCholeskyTransform()(x)
        return factor @ factor.mT

    def _inverse(self, y: Tensor) -> Tensor:
        return LowerCholeskyTransform().inv(tt.linalg.cholesky(y))
