"""Eigenvalues and eigenvectors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

from ..._backends.backend import Array, Backend
from ..._core.dispatch.declare import FUNCTION, OUT, primitive
from ..._core.dispatch.mutation import records
from ..._core.dispatch.plan import Plans
from ..._core.tensor.base import Tensor
from .matrices import LinAlgError, adjoint, diagonal_of, on_finite, routine, square_sizes
from .results import Eigen
from .solving import solve_ex
from .spectra import over_gaps, require_no_phase_dependence


def hermitian_spectrum(xp: Backend, matrix: Array, vectors: bool) -> Sequence[Array]:
    """The eigenvalues, and perhaps the eigenvectors, by the lower triangle."""
    decompose = xp.linalg.eigh if vectors else lambda each: [xp.linalg.eigvalsh(each)]
    return on_finite(xp, decompose, matrix if xp.isfinite(matrix).all() else xp.tril(matrix))


def _hermitian_gradient(grad: Sequence[Tensor], result: Sequence[Tensor]) -> Tensor:
    values, vectors = result
    projected = vectors.mH @ grad[1]
    require_no_phase_dependence(projected)
    return vectors @ (over_gaps((projected - projected.mH) / 2, values) + grad[0].diag_embed()) @ vectors.mH


@primitive()
def _eigh(input: Tensor, upper: bool, vectors: bool) -> Plans:
    batch, size = square_sizes(input)
    results = [((*batch, size), input.dtype.to_real()), ((*batch, size, size), input.dtype)]
    return Plans(
        results if vectors else results[:1],
        lambda xp, matrix: hermitian_spectrum(xp, adjoint(matrix) if upper else matrix, vectors),
        _hermitian_gradient,
    )


@routine("linalg.eigh")
def eigh(input: Tensor, UPLO: Literal["L", "U", "l", "u"] = "L") -> Eigen:
    """The ascending eigenvalues and the eigenvectors of a Hermitian matrix, read from one triangle.

    [..., N, N] gives real values of [..., N], and vectors as the columns of [..., N, N]. `UPLO` is "L" for
    the lower triangle, or "U".

    >>> values, vectors = tt.linalg.eigh(tt.tensor([[2.0, 1.0], [1.0, 2.0]]))
    >>> values.round(), vectors.shape
    (FloatTensor1D[2]([1., 3.]), typedtensor.Size([2, 2]))
    """
    return Eigen(*_eigh(input, UPLO in "Uu", True))


@routine("linalg.eigvalsh")
def eigvalsh(input: Tensor, UPLO: Literal["L", "U", "l", "u"] = "L") -> Tensor:
    """The ascending eigenvalues of a Hermitian matrix, read from one triangle."""
    return _eigh(input, UPLO in "Uu", records(input))[0]


def _general_gradient(grad: Sequence[Tensor], result: Sequence[Tensor]) -> Tensor:
    values, vectors = result
    projected = vectors.mH @ grad[1]
    require_no_phase_dependence(projected)
    # The vectors keep their length of 1.
    projected = projected - vectors.mH @ (vectors * diagonal_of(projected).real.unsqueeze(-2))
    inner = over_gaps(projected, values.conj()) + grad[0].diag_embed()
    return solve_ex(vectors.mH, inner @ vectors.mH).result


@primitive()
def _eig(input: Tensor, vectors: bool) -> Plans:
    batch, size = square_sizes(input)
    results = [((*batch, size), input.dtype.to_complex()), ((*batch, size, size), input.dtype.to_complex())]

    def kernel(xp: Backend, matrix: Array) -> Sequence[Array]:
        if not xp.isfinite(matrix).all():
            raise LinAlgError("the matrix holds NaN or infinity")
        return on_finite(xp, xp.linalg.eig if vectors else lambda each: [xp.linalg.eigvals(each)], matrix)

    return Plans(results if vectors else results[:1], kernel, _general_gradient)


@routine("linalg.eig", FUNCTION | OUT)
def eig(input: Tensor) -> Eigen:
    """The complex eigenvalues, in no set order, and the eigenvectors of length 1."""
    return Eigen(*_eig(input, True))


@routine("linalg.eigvals", FUNCTION | OUT)
def eigvals(input: Tensor) -> Tensor:
    """The complex eigenvalues, in no set order."""
    return _eig(input, records(input))[0]
