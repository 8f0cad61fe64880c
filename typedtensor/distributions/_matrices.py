"""Distributions of covariance and correlation matrices."""

from __future__ import annotations

import math
from collections.abc import Sequence

import typedtensor as tt

from .._core.tensor.base import Tensor
from .._core.tensor.spec import Size
from .._ops.random.gamma import standard_gamma
from .._rules.errors import ArgumentError
from .._rules.shapes import at_most, broadcast
from ..nn import functional as F
from . import constraints
from ._base import Distribution, ExponentialFamily
from ._bounded import Beta
from ._gaussians import MATRIX_FORMS, WithCovariance
from ._numerics import (
    filled,
    half_log_det,
    log_beta,
    normal_noise,
    only_where,
)
from .constraints import Constraint
from .transforms._structured import from_partial_correlations
from .utils import (
    broadcast_all,
    expanded,
)

_TRIES = 10


def _steps_down(start: Tensor, count: int) -> Tensor:
    """`start`, and `count - 1` further steps down by a half, along a new last axis."""
    return start.unsqueeze(-1) - tt.arange(count, dtype=start.dtype, device=start.device) / 2


def _log_multivariate_gamma(start: Tensor, size: int) -> Tensor:
    return _steps_down(start, size).lgamma().sum(-1) + size * (size - 1) * (math.log(math.pi) / 4)


class Wishart(WithCovariance, ExponentialFamily):
    """Sums of the outer products of `df` normal vectors, whose covariance is given in one of three forms.

    The matrix is [..., D, D], and so are the draws.

    >>> tt.distributions.Wishart(tt.tensor(5.0), tt.eye(2)).mean
    FloatTensor2D[2, 2]([[5., 0.],
                         [0., 5.]])
    """

    support = constraints.positive_definite
    has_rsample = True
    _batched = ("df", *MATRIX_FORMS)
    _mean_carrier_measure = 0

    def __init__(
        self,
        df: Tensor | float,
        covariance_matrix: Tensor | None = None,
        precision_matrix: Tensor | None = None,
        scale_tril: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        name, matrix = self._one_matrix(
            covariance_matrix=covariance_matrix, precision_matrix=precision_matrix, scale_tril=scale_tril
        )
        df = df.to(matrix.dtype) if isinstance(df, Tensor) else matrix.new_full((), df)
        batch = broadcast(df.shape, matrix.shape[:-2])
        self.df = expanded(df, batch)
        setattr(self, name, expanded(matrix, (*batch, *matrix.shape[-2:])))
        super().__init__(batch, matrix.shape[-2:], validate_args)
        self._factorize(name, matrix)

    @property
    def arg_constraints(self) -> dict[str, Constraint]:
        return {**MATRIX_FORMS, "df": constraints.greater_than(self.event_shape[-1] - 1)}

    @property
    def _excess(self) -> Tensor:
        return self.df - self.event_shape[-1] - 1

    @property
    def mean(self) -> Tensor:
        return self.df[..., None, None] * self.covariance_matrix

    @property
    def mode(self) -> Tensor:
        return only_where(self._excess > 0, self._excess)[..., None, None] * self.covariance_matrix

    @property
    def variance(self) -> Tensor:
        diagonal = self.covariance_matrix.diagonal(0, -2, -1)
        products = diagonal.unsqueeze(-1) * diagonal.unsqueeze(-2)
        return self.df[..., None, None] * (self.covariance_matrix.square() + products)

    def _draw(self, shape: Size) -> Tensor:
        """Bartlett's decomposition: a triangle of normal draws, with chi draws on its diagonal."""
        squares = 2 * standard_gamma(_steps_down(self.df / 2, shape[-1]).expand(shape[:-1]))
        factor = self._unbroadcasted_scale_tril @ (
            normal_noise(shape, squares).tril(-1) + squares.sqrt().diag_embed()
        )
        return factor @ factor.mT

    def rsample(self, sample_shape: Sequence[int] = (), max_try_correction: int | None = None) -> Tensor:
        """A draw that rounding made singular is drawn again, up to `max_try_correction` times."""
        shape = self._extended_shape(sample_shape)
        draws = self._draw(shape)
        if draws._data is None:
            return draws
        for _ in range(_TRIES if max_try_correction is None else max_try_correction):
            is_regular = self.support.check(draws)
            if is_regular.all():
                break
            draws = draws.where(is_regular[..., None, None], self._draw(shape))
        return draws

    def _log_area(self, df: Tensor, half_log_determinant: Tensor) -> Tensor:
        size = self.event_shape[-1]
        return df * (half_log_determinant + size * (math.log(2) / 2)) + _log_multivariate_gamma(df / 2, size)

    def log_prob(self, value: Tensor) -> Tensor:
        triangle = self._unbroadcasted_scale_tril
        trace = self._checked(value).cholesky_solve(triangle).diagonal(0, -2, -1).sum(-1)
        powers = self._excess * tt.linalg.slogdet(value).logabsdet - trace
        return powers / 2 - self._log_area(self.df, half_log_det(triangle))

    def entropy(self) -> Tensor:
        size, half = self.event_shape[-1], half_log_det(self._unbroadcasted_scale_tril)
        mean_log_det = _steps_down(self.df / 2, size).digamma().sum(-1) + size * math.log(2) + 2 * half
        return self._log_area(self.df, half) + (self.df * size - self._excess * mean_log_det) / 2

    @property
    def _natural_params(self) -> tuple[Tensor, ...]:
        return self.precision_matrix / -2, self._excess / 2

    def _log_normalizer(self, *natural_params: Tensor) -> Tensor:
        slope, power = natural_params
        return self._log_area(
            2 * power + self.event_shape[-1] + 1, tt.linalg.slogdet(-2 * slope).logabsdet / -2
        )


class LKJCholesky(Distribution):
    """The Cholesky factors of correlation matrices whose density grows as `det ** (concentration - 1)`.

    Each event is [dim, dim], and a `concentration` of 1 makes all correlation matrices equally likely.

    >>> tt.distributions.LKJCholesky(3).sample((10,)).shape
    typedtensor.Size([10, 3, 3])
    """

    arg_constraints = {"concentration": constraints.positive}
    support = constraints.corr_cholesky
    _batched = ("concentration",)

    def __init__(
        self, dim: int, concentration: Tensor | float = 1.0, validate_args: bool | None = None
    ) -> None:
        if not at_most(2, dim):
            raise ArgumentError(f"dim must be at least 2, not {dim}")
        self.dim, (self.concentration,) = dim, broadcast_all(concentration)
        super().__init__(self.concentration.shape, (dim, dim), validate_args)

    def _column_concentrations(self) -> Tensor:
        """The partial correlations in each column but the last are symmetric beta draws with these."""
        return _steps_down(self.concentration + self.dim / 2 - 1, self.dim - 1)

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        shapes = self._column_concentrations().detach().unsqueeze(-2)
        shapes = shapes.expand((*self.batch_shape, self.dim, self.dim - 1))
        partial = 2 * Beta(shapes, shapes, False).sample(sample_shape) - 1
        return from_partial_correlations(F.pad(partial, (0, 1)).tril(-1))

    def log_prob(self, value: Tensor) -> Tensor:
        shapes = self._column_concentrations()
        powers = (2 * shapes - 2) * self._checked(value).diagonal(0, -2, -1)[..., 1:].log()
        below = tt.ones_like(shapes).cumsum(-1).flip(-1)
        return (powers - below * log_beta(shapes, filled(shapes, 0.5))).sum(-1)
