"""The singular value decomposition, exact and randomised."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from ..._backends.backend import Array, Backend
from ..._core.dispatch.declare import BOTH, EXACT_OUT, FUNCTION, OUT, primitive
from ..._core.dispatch.mutation import records
from ..._core.dispatch.plan import Plan, Plans
from ..._core.tensor.base import Tensor
from ..._rules.errors import ArgumentError
from ..._rules.shapes import at_most, require_broadcasts_to
from .matrices import LinAlgError, diagonal_of, matrix_sizes, on_finite, routine
from .qr import linalg_qr
from .results import SVD, TransposedSVD
from .spectra import over_gaps, quotient, require_no_phase_dependence


def _require_numbers(xp: Backend, matrix: Array) -> None:
    if xp.isnan(matrix).any():
        raise LinAlgError("the matrix holds NaN")


def decompose(xp: Backend, matrix: Array, full: bool = False) -> Sequence[Array]:
    _require_numbers(xp, matrix)
    return on_finite(xp, partial(xp.linalg.svd, full_matrices=full), matrix)


def singular_values(xp: Backend, matrix: Array) -> Array:
    _require_numbers(xp, matrix)
    return on_finite(xp, lambda each: [xp.linalg.svd(each, compute_uv=False)], matrix)[0]


def _gradient(grad: Sequence[Tensor], result: Sequence[Tensor]) -> Tensor:
    values = result[1]
    size, by_column, by_row = values.shape[-1], values.unsqueeze(-2), values.unsqueeze(-1)
    # The further vectors of the full form are arbitrary, and take no part.
    U, u_grad = result[0][..., :size], grad[0][..., :size]
    Vh, vh_grad = result[2][..., :size, :], grad[2][..., :size, :]
    left, right = U.mH @ u_grad, Vh @ vh_grad.mH
    require_no_phase_dependence(left + right)
    diagonal = grad[1]
    if U.dtype.is_complex:
        diagonal = diagonal + 1j * quotient(diagonal_of(left).imag, values)
    skew = (left - left.mH) * by_column + by_row * (right - right.mH)
    inner = over_gaps(skew, values * values) + diagonal.diag_embed()
    if U.shape[-2] > size:
        return (U @ inner + quotient(u_grad - U @ left, by_column)) @ Vh
    if Vh.shape[-1] > size:
        return U @ (inner @ Vh + quotient(vh_grad - right.mH @ Vh, by_row))
    return U @ inner @ Vh


@primitive()
def _svd(A: Tensor, full: bool) -> Plans:
    batch, rows, columns = matrix_sizes(A)
    size = min(rows, columns)
    results = [
        ((*batch, rows, rows if full else size), A.dtype),
        ((*batch, size), A.dtype.to_real()),
        ((*batch, columns if full else size, columns), A.dtype),
    ]
    return Plans(results, partial(decompose, full=full), _gradient)


@primitive()
def _svdvals(A: Tensor) -> Plan:
    batch, rows, columns = matrix_sizes(A)
    return Plan((*batch, min(rows, columns)), A.dtype.to_real(), singular_values)


@routine("linalg.svd")
def linalg_svd(A: Tensor, full_matrices: bool = True, *, driver: None = None) -> SVD:
    """The descending singular values and their vectors, with `U @ diag(S) @ Vh == A` in the reduced form.

    With K for `min(M, N)`, [..., M, N] gives [..., M, K], [..., K] and [..., K, N]. `full_matrices`, the
    default, makes `U` and `Vh` square instead.

    >>> U, S, Vh = tt.linalg.svd(tt.randn(5, 3), full_matrices=False)
    >>> U.shape, S.shape, Vh.shape
    (typedtensor.Size([5, 3]), typedtensor.Size([3]), typedtensor.Size([3, 3]))
    """
    return SVD(*_svd(A, full_matrices))


@routine("linalg.svdvals")
def svdvals(A: Tensor, *, driver: None = None) -> Tensor:
    """The descending singular values."""
    return _svd(A, False)[1] if records(A) else _svdvals(A)


@routine(forms=BOTH | OUT | EXACT_OUT)
def svd(input: Tensor, some: bool = True, compute_uv: bool = True) -> TransposedSVD:
    """`linalg.svd`, with `V` in the place of `Vh`. Without `compute_uv`, `U` and `V` are zeros."""
    if compute_uv:
        U, S, Vh = _svd(input, not some)
        return TransposedSVD(U, S, Vh.mH)
    batch, rows, columns = matrix_sizes(input)
    U, V = (input.new_zeros((*batch, size, size)) for size in (rows, columns))
    return TransposedSVD(U, svdvals(input), V)


def _require_not_negative(**values: int) -> None:
    for name, value in values.items():
        if not at_most(0, value):
            raise ArgumentError(f"{name} must not be negative, but is {value}")


@routine(forms=FUNCTION)
def svd_lowrank(
    A: Tensor, q: int | None = 6, niter: int | None = 2, M: Tensor | None = None
) -> tuple[Tensor, Tensor, Tensor]:
    """Estimates the `q` leading terms `U, S, V` of the SVD of `A - M`, by `niter` subspace iterations."""
    _, rows, columns = matrix_sizes(A, "A")
    q, niter = 6 if q is None else q, 2 if niter is None else niter
    _require_not_negative(q=q, niter=niter)
    if M is not None:
        require_broadcasts_to(M.shape, A.shape)
        A = A - M
    wide = rows < columns
    tall = A.mH if wide else A
    basis = linalg_qr(tall @ tall.new_zeros((tall.shape[-1], q)).normal_()).Q
    # The iterations do not change the result's type, so the checker need not know their number.
    for _ in range(niter if type(niter) is int else 0):
        basis = linalg_qr(tall @ linalg_qr(tall.mH @ basis).Q).Q
    U, S, Vh = _svd(basis.mH @ tall, False)
    return (Vh.mH, S, basis @ U) if wide else (basis @ U, S, Vh.mH)


@routine(forms=FUNCTION)
def pca_lowrank(
    A: Tensor, q: int | None = None, center: bool = True, niter: int = 2
) -> tuple[Tensor, Tensor, Tensor]:
    """`svd_lowrank` of samples in rows, less their mean. The columns of `V` are the principal directions."""
    _, rows, columns = matrix_sizes(A, "A")
    q = min(6, rows, columns) if q is None else q
    if not (at_most(q, rows) and at_most(q, columns)):
        raise ArgumentError(f"a {rows} by {columns} matrix does not have {q} components")
    return svd_lowrank(A, q, niter, A.mean(-2, keepdim=True) if center else None)
