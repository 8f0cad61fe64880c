"""Normal distributions of vectors."""

from __future__ import annotations

from collections.abc import Sequence

import typedtensor as tt

from .._core.tensor.base import Tensor
from .._rules.errors import ArgumentError
from .._rules.shapes import broadcast, is_literal, match, require_min_rank
from . import constraints
from ._base import Distribution
from ._numerics import (
    LOG_TAU,
    half_log_det,
    identity_like,
    normal_noise,
)
from .constraints import Constraint
from .utils import (
    expanded,
    lazy_property,
)


def batch_mv(bmat: Tensor, bvec: Tensor) -> Tensor:
    """The products of matrices and vectors, broadcast over the other axes."""
    return (bvec.unsqueeze(-2) @ bmat.mT).squeeze(-2)


def whitened(triangle: Tensor, columns: Tensor) -> Tensor:
    return tt.linalg.solve_triangular(triangle, columns, upper=False)


def batch_mahalanobis(bL: Tensor, bx: Tensor) -> Tensor:
    """The squared lengths of vectors under the covariances that have these Cholesky factors."""
    samples = bx.ndim + 1 - bL.ndim
    if samples <= 0 or bx._data is None:
        return whitened(bL, bx.unsqueeze(-1)).square().sum((-2, -1))
    # All the vectors for one matrix are one system.
    columns = bx.flatten(0, samples - 1).movedim(0, -1)
    return whitened(bL, columns).square().sum(-2).movedim(-1, 0).unflatten(0, bx.shape[:samples])


def precision_to_scale_tril(P: Tensor) -> Tensor:
    """The Cholesky factor of the inverse. Reversing rows and columns turns the usual factor the right way."""
    return whitened(tt.linalg.cholesky(P.flip((-2, -1))).flip((-2, -1)).mT, identity_like(P))


class WithCovariance(Distribution):
    """Holds one of three forms of a covariance, and computes the others when they are needed."""

    _unbroadcasted_scale_tril: Tensor

    def _one_matrix(self, **forms: Tensor | None) -> tuple[str, Tensor]:
        given = [(name, each) for name, each in forms.items() if each is not None]
        if len(given) != 1:
            raise ArgumentError(f"{type(self).__name__} takes exactly one of {', '.join(forms)}")
        name, matrix = given[0]
        require_min_rank(matrix.shape, 2, name)
        match(matrix.shape[-2], matrix.shape[-1], f"as the sides of {name}")
        return name, matrix

    def _factorize(self, name: str, matrix: Tensor) -> None:
        if name != "scale_tril":
            matrix = (
                tt.linalg.cholesky(matrix) if name == "covariance_matrix" else precision_to_scale_tril(matrix)
            )
        self._unbroadcasted_scale_tril = matrix

    def _require(self, constraint: Constraint, value: Tensor, what: str) -> None:
        # A matrix that the whole batch shares is checked once.
        for axis in range(value.ndim - constraint.event_dim):
            if value._data is not None and value.shape[axis] and not value.stride(axis):
                value = value.narrow(axis, 0, 1)
        super()._require(constraint, value, what)

    def _for_each(self, matrix: Tensor) -> Tensor:
        return expanded(matrix, (*self.batch_shape, *matrix.shape[-2:]))

    @lazy_property
    def scale_tril(self) -> Tensor:
        """The Cholesky factor of the covariance."""
        return self._for_each(self._unbroadcasted_scale_tril)

    @lazy_property
    def covariance_matrix(self) -> Tensor:
        """The covariance."""
        return self._for_each(self._unbroadcasted_scale_tril @ self._unbroadcasted_scale_tril.mT)

    @lazy_property
    def precision_matrix(self) -> Tensor:
        """The inverse of the covariance."""
        return self._for_each(self._unbroadcasted_scale_tril.cholesky_inverse())


MATRIX_FORMS = {
    "covariance_matrix": constraints.positive_definite,
    "precision_matrix": constraints.positive_definite,
    "scale_tril": constraints.lower_cholesky,
}


class Gaussian(WithCovariance):
    """A subclass says how to work with its covariance: a factor times its transpose, plus a diagonal."""

    support = constraints.real_vector
    has_rsample = True
    loc: Tensor

    def _parts(self) -> tuple[Tensor, Tensor | None]:
        """The factor and the diagonal."""
        raise NotImplementedError

    def _half_log_det(self) -> Tensor:
        raise NotImplementedError

    def _squared_lengths(self, vectors: Tensor) -> Tensor:
        """Each vector times the precision times itself."""
        raise NotImplementedError

    def _precision_diagonal(self) -> Tensor:
        return self.precision_matrix.diagonal(0, -2, -1)

    @property
    def mean(self) -> Tensor:
        return self.loc

    @property
    def mode(self) -> Tensor:
        return self.loc

    @property
    def variance(self) -> Tensor:
        factor, diagonal = self._parts()
        squares = factor.square().sum(-1)
        return expanded(squares if diagonal is None else squares + diagonal, self._extended_shape())

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        shape, (factor, diagonal) = self._extended_shape(sample_shape), self._parts()
        draws = self.loc + batch_mv(factor, normal_noise((*shape[:-1], factor.shape[-1]), self.loc))
        return draws if diagonal is None else draws + diagonal.sqrt() * normal_noise(shape, self.loc)

    def log_prob(self, value: Tensor) -> Tensor:
        squares = self._squared_lengths(self._checked(value) - self.loc)
        return (squares + self.event_shape[0] * LOG_TAU) / -2 - self._half_log_det()

    def entropy(self) -> Tensor:
        return expanded(self._half_log_det() + self.event_shape[0] * (1 + LOG_TAU) / 2, self.batch_shape)


class MultivariateNormal(Gaussian):
    """Normal distributions of vectors, given the covariance, its inverse or its Cholesky factor.

    `loc` is [..., D], and the matrix [..., D, D]. Draws are [..., D], with log-densities of [...].

    >>> gaussians = tt.distributions.MultivariateNormal(tt.zeros(5, 3), tt.eye(3))
    >>> gaussians.sample().shape, gaussians.log_prob(tt.zeros(3)).shape
    (typedtensor.Size([5, 3]), typedtensor.Size([5]))
    """

    arg_constraints = {"loc": constraints.real_vector, **MATRIX_FORMS}
    _batched = ("loc", *MATRIX_FORMS)

    def __init__(
        self,
        loc: Tensor,
        covariance_matrix: Tensor | None = None,
        precision_matrix: Tensor | None = None,
        scale_tril: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        require_min_rank(loc.shape, 1, "loc")
        name, matrix = self._one_matrix(
            covariance_matrix=covariance_matrix, precision_matrix=precision_matrix, scale_tril=scale_tril
        )
        # A single mean stands for the same one in every coordinate.
        size = (
            matrix.shape[-1]
            if is_literal(loc.shape[-1], 1)
            else match(loc.shape[-1], matrix.shape[-1], f"in loc and {name}")
        )
        batch = broadcast(loc.shape[:-1], matrix.shape[:-2])
        self.loc = expanded(loc, (*batch, size))
        setattr(self, name, expanded(matrix, (*batch, size, size)))
        super().__init__(batch, (size,), validate_args)
        self._factorize(name, matrix)

    def _parts(self) -> tuple[Tensor, None]:
        return self._unbroadcasted_scale_tril, None

    def _half_log_det(self) -> Tensor:
        return half_log_det(self._unbroadcasted_scale_tril)

    def _squared_lengths(self, vectors: Tensor) -> Tensor:
        return batch_mahalanobis(self._unbroadcasted_scale_tril, vectors)


class LowRankMultivariateNormal(Gaussian):
    """Normal vectors with the covariance `cov_factor @ cov_factor.mT + diag(cov_diag)`, never formed.

    `loc` and `cov_diag` are [..., D], and `cov_factor` is [..., D, rank].

    >>> gaussian = tt.distributions.LowRankMultivariateNormal(tt.zeros(3), tt.ones(3, 1), tt.ones(3))
    >>> gaussian.variance
    FloatTensor1D[3]([2., 2., 2.])
    """

    arg_constraints = {
        "loc": constraints.real_vector,
        "cov_factor": constraints.independent(constraints.real, 2),
        "cov_diag": constraints.independent(constraints.positive, 1),
    }
    _batched = ("loc", "cov_factor", "cov_diag")

    def __init__(
        self, loc: Tensor, cov_factor: Tensor, cov_diag: Tensor, validate_args: bool | None = None
    ) -> None:
        require_min_rank(loc.shape, 1, "loc")
        require_min_rank(cov_factor.shape, 2, "cov_factor")
        require_min_rank(cov_diag.shape, 1, "cov_diag")
        size = match(loc.shape[-1], cov_factor.shape[-2], "in loc and cov_factor")
        size = match(size, cov_diag.shape[-1], "in loc and cov_diag")
        batch = broadcast(loc.shape[:-1], cov_factor.shape[:-2], cov_diag.shape[:-1])
        self.loc, self.cov_diag = expanded(loc, (*batch, size)), expanded(cov_diag, (*batch, size))
        self.cov_factor = expanded(cov_factor, (*batch, size, cov_factor.shape[-1]))
        super().__init__(batch, (size,), validate_args)
        self._unbroadcasted_cov_factor, self._unbroadcasted_cov_diag = cov_factor, cov_diag
        # By Woodbury's identity, the precision is `diag(1 / cov_diag) - relief.mT @ relief`.
        scaled = cov_factor.mT / cov_diag.unsqueeze(-2)
        self._capacitance_tril = tt.linalg.cholesky(scaled @ cov_factor + identity_like(cov_factor))
        self._relief = whitened(self._capacitance_tril, scaled)

    def _parts(self) -> tuple[Tensor, Tensor]:
        return self._unbroadcasted_cov_factor, self._unbroadcasted_cov_diag

    def _half_log_det(self) -> Tensor:
        return half_log_det(self._capacitance_tril) + self._unbroadcasted_cov_diag.log().sum(-1) / 2

    def _squared_lengths(self, vectors: Tensor) -> Tensor:
        plain = (vectors.square() / self._unbroadcasted_cov_diag).sum(-1)
        return plain - batch_mv(self._relief, vectors).square().sum(-1)

    def _precision_diagonal(self) -> Tensor:
        return self._unbroadcasted_cov_diag.reciprocal() - self._relief.square().sum(-2)

    @lazy_property
    def covariance_matrix(self) -> Tensor:
        factor, diagonal = self._parts()
        return self._for_each(factor @ factor.mT + diagonal.diag_embed())

    @lazy_property
    def precision_matrix(self) -> Tensor:
        return self._for_each(
            self._unbroadcasted_cov_diag.reciprocal().diag_embed() - self._relief.mT @ self._relief
        )

    @lazy_property
    def scale_tril(self) -> Tensor:
        factor, diagonal = self._parts()
        # With the diagonal divided out, no eigenvalue is below 1.
        roots = diagonal.sqrt().unsqueeze(-1)
        inner = (factor / roots) @ (factor / roots).mT + identity_like(diagonal)
        return self._for_each(roots * tt.linalg.cholesky(inner))
