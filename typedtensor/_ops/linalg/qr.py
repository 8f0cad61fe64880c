"""The QR factorisation, and products of Householder reflectors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

from ..._backends.backend import Array, Backend
from ..._core.dispatch.declare import BOTH, EXACT_OUT, FUNCTION, OUT, primitive
from ..._core.dispatch.plan import Plan, Plans
from ..._core.tensor.base import Tensor
from ..._rules.errors import ShapeError, UnsupportedError
from ..._rules.promotion import same_dtype
from ..._rules.shapes import at_most, match, match_shapes, require_rank
from ..views.joining import cat
from .matrices import diagonal_of, identity, matrix_sizes, no_gradient, nothing, routine, transposed
from .results import QR, Reflectors
from .triangular import solve_triangular


def _tall_gradient(q_grad: Tensor, r_grad: Tensor, Q: Tensor, R: Tensor) -> Tensor:
    inner = r_grad @ R.mH - Q.mH @ q_grad
    strict = inner.triu(1)
    hermitian = strict + strict.mH + diagonal_of(inner).real.diag_embed()
    return solve_triangular(R.mH, q_grad + Q @ hermitian, upper=False, left=False)


def _gradient(grad: Sequence[Tensor], result: Sequence[Tensor]) -> Tensor:
    (q_grad, r_grad), (Q, R) = grad, result
    rows, columns = R.shape[-2:]
    if rows > columns:
        raise UnsupportedError("the complete QR factorisation of a tall matrix has no gradient")
    if rows == columns:
        return _tall_gradient(q_grad, r_grad, Q, R)
    # The columns beyond the leading square are just multiplied by `Q.mH`.
    rest = r_grad[..., rows:]
    square = _tall_gradient(q_grad + Q @ (R[..., rows:] @ rest.mH), r_grad[..., :rows], Q, R[..., :rows])
    return cat((square, Q @ rest), -1)


@primitive()
def _qr(A: Tensor, mode: str) -> Plans:
    batch, rows, columns = matrix_sizes(A)
    inner = rows if mode == "complete" else min(rows, columns)
    results = [((*batch, rows, inner), A.dtype), ((*batch, inner, columns), A.dtype)]
    return Plans(results, lambda xp, matrix: xp.linalg.qr(matrix, mode), _gradient)


@primitive()
def _triangle(A: Tensor) -> Plan:
    batch, rows, columns = matrix_sizes(A)
    return Plan(
        (*batch, min(rows, columns), columns),
        A.dtype,
        lambda xp, matrix: xp.linalg.qr(matrix, "r"),
        no_gradient("linalg.qr has no gradient with mode='r'; use mode='reduced'"),
    )


@routine("linalg.qr")
def linalg_qr(A: Tensor, mode: Literal["reduced", "complete", "r"] = "reduced") -> QR:
    """Orthonormal columns and an upper triangle with `Q @ R == A`. With the mode "r", `Q` is empty.

    [..., M, N] gives [..., M, K] and [..., K, N], where K is `min(M, N)`, or M in the mode "complete".

    >>> Q, R = tt.linalg.qr(tt.randn(5, 3))
    >>> Q.shape, R.shape
    (typedtensor.Size([5, 3]), typedtensor.Size([3, 3]))
    """
    return QR(nothing(A), _triangle(A)) if mode == "r" else QR(*_qr(A, mode))


@routine(forms=BOTH | OUT | EXACT_OUT)
def qr(input: Tensor, some: bool = True) -> QR:
    """`linalg.qr`, reduced if `some` and otherwise complete."""
    return linalg_qr(input, "reduced" if some else "complete")


@primitive()
def _geqrf(input: Tensor) -> Plans:
    batch, rows, columns = matrix_sizes(input)

    def kernel(xp: Backend, matrix: Array) -> Sequence[Array]:
        packed, scales = xp.linalg.qr(matrix, "raw")
        return packed.swapaxes(-1, -2), scales

    results = [(input.shape, input.dtype), ((*batch, min(rows, columns)), input.dtype)]
    return Plans(results, kernel, no_gradient("geqrf has no gradient; use linalg.qr"))


@routine(forms=BOTH | OUT)
def geqrf(input: Tensor) -> Reflectors:
    """A packed QR factorisation: `R` in the upper triangle, with reflectors below it and their scales."""
    return Reflectors(*_geqrf(input))


def _reflect(packed: Tensor, tau: Tensor, target: Tensor, adjoint: bool) -> Tensor:
    """`Q @ target` or `Q.mH @ target`. All the reflectors together are `Q = I - V @ T @ V.mH`."""
    batch, rows, columns = matrix_sizes(packed)
    require_rank(tau.shape, packed.ndim - 1, what="tau")
    match_shapes(tau.shape[:-1], batch, "the batch of tau")
    same_dtype(packed, tau, target)
    count = tau.shape[-1]
    if not (at_most(count, rows) and at_most(count, columns)):
        raise ShapeError(f"a {rows} by {columns} matrix cannot hold {count} reflectors")
    vectors = packed.narrow(-1, 0, count).tril(-1)
    vectors = vectors + identity(vectors)
    scales = (tau.conj() if adjoint else tau).unsqueeze(-1)
    overlaps, projections = scales * (vectors.mH @ vectors), scales * (vectors.mH @ target)
    return target - vectors @ solve_triangular(overlaps, projections, upper=not adjoint, unitriangular=True)


@routine("linalg.householder_product", FUNCTION | OUT)
def householder_product(input: Tensor, tau: Tensor) -> Tensor:
    """The leading columns of the product of the reflectors that `geqrf` returns."""
    _, rows, columns = matrix_sizes(input)
    if not at_most(columns, rows):
        raise ShapeError(f"input must not have more columns than rows, but has {columns} and {rows}")
    return _reflect(input, tau, identity(input), adjoint=False)


@routine(forms=BOTH | OUT)
def orgqr(input: Tensor, input2: Tensor) -> Tensor:
    """`linalg.householder_product`."""
    return householder_product(input, input2)


@routine(forms=BOTH | OUT | EXACT_OUT)
def ormqr(
    input: Tensor, input2: Tensor, input3: Tensor, left: bool = True, transpose: bool = False
) -> Tensor:
    """`Q @ input3`, or `input3 @ Q` if not `left`, for the reflectors of `geqrf`. `transpose` uses `Q.mH`."""
    if not left:
        return ormqr(input, input2, transposed(input3, "input3").conj(), transpose=not transpose).mH
    batch, rows, _ = matrix_sizes(input)
    other_batch, other_rows, _ = matrix_sizes(input3, "input3")
    match_shapes(other_batch, batch, "the batch of input3")
    match(rows, other_rows, "in the length of the reflectors")
    return _reflect(input, input2, input3, adjoint=transpose)
