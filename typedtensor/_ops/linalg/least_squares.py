"""Rank, the pseudoinverse and least squares, which all drop the singular values below a tolerance."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

import numpy as np

from ..._backends.backend import Array, Backend
from ..._core.dispatch.declare import BOTH, FUNCTION, OUT, primitive
from ..._core.dispatch.plan import Plan, Plans
from ..._core.tensor.base import Tensor
from ..._rules import dtypes
from ..._rules.errors import ArgumentError, ShapeError
from ..._rules.promotion import REAL
from ..._rules.shapes import Shape, broadcast
from .eigen import hermitian_spectrum
from .matrices import adjoint, holds_vectors, matrix_sizes, nothing, routine, solution_shape, square_size
from .results import LeastSquares
from .svd import decompose, singular_values

Tolerance = Tensor | float | None


def _significant(xp: Backend, values: Array, matrix: Array, atol: Array, rtol: Array) -> Array:
    """Which singular values or eigenvalues count as not zero."""
    absolute = xp.asarray(0 if atol is None else atol)[..., None]
    if rtol is None:
        relative = xp.where(absolute > 0, 0, float(xp.finfo(values.dtype).eps) * max(matrix.shape[-2:]))
    else:
        relative = xp.asarray(rtol)[..., None]
    sizes = abs(values)
    largest = sizes.max(-1, keepdims=True) if sizes.size else sizes
    return sizes > xp.maximum(absolute, relative * largest)


def _batch_shape(input: Tensor, hermitian: bool, *tolerances: Tolerance) -> Shape:
    batch, _, _ = matrix_sizes(input)
    if hermitian:
        square_size(input)
    for each in tolerances:
        if isinstance(each, Tensor):
            REAL.require(each.dtype, "a tolerance")
            batch = broadcast(batch, each.shape)
    return batch


@primitive()
def _rank(input: Tensor, atol: Tolerance, rtol: Tolerance, hermitian: bool) -> Plan:
    def kernel(xp: Backend, matrix: Array, *tolerances: Array) -> Array:
        values = hermitian_spectrum(xp, matrix, False)[0] if hermitian else singular_values(xp, matrix)
        return _significant(xp, values, matrix, *tolerances).sum(-1)

    return Plan(_batch_shape(input, hermitian, atol, rtol), dtypes.int64, kernel)


def _require_one_spelling(name: str, *tolerances: Tolerance) -> None:
    if any(each is not None for each in tolerances):
        raise ArgumentError(f"{name} cannot be given together with atol or rtol")


@routine("linalg.matrix_rank", FUNCTION | OUT)
def matrix_rank(
    input: Tensor,
    tol: Tensor | float | None = None,
    hermitian: bool = False,
    *,
    atol: Tensor | float | None = None,
    rtol: Tensor | float | None = None,
) -> Tensor:
    """How many singular values exceed both `atol` (or `tol`) and `rtol` times the largest."""
    if tol is None:
        return _rank(input, atol, rtol, hermitian)
    _require_one_spelling("tol", atol, rtol)
    return _rank(input, tol, 0.0, hermitian)


def _pseudoinverse_gradient(grad: Tensor, A: Tensor, inverse: Tensor) -> Tensor:
    """The gradient while the rank stays the same, without any product that is square in the longer side."""
    if A.shape[-2] < A.shape[-1]:
        return _pseudoinverse_gradient(grad.mH, A.mH, inverse.mH).mH
    mixed = inverse @ grad.mH
    outside_columns = (grad.mH - A @ mixed) @ (inverse @ inverse.mH)
    return outside_columns + inverse.mH @ (mixed - mixed @ (inverse @ A) - mixed.mH)


@primitive()
def _pinv(input: Tensor, atol: Tolerance, rtol: Tolerance, hermitian: bool) -> Plan:
    def kernel(xp: Backend, matrix: Array, *tolerances: Array) -> Array:
        if hermitian:
            values, left = hermitian_spectrum(xp, matrix, True)
            right = adjoint(left)
        else:
            left, values, right = decompose(xp, matrix)
        reciprocals = xp.where(_significant(xp, values, matrix, *tolerances), 1 / values, 0)
        return (adjoint(right) * reciprocals[..., None, :]) @ adjoint(left)

    shape = (*_batch_shape(input, hermitian, atol, rtol), input.shape[-1], input.shape[-2])
    gradients = {"input": lambda grad, input, result: _pseudoinverse_gradient(grad, input, result)}
    return Plan(shape, input.dtype, kernel, gradients)


@routine("linalg.pinv", FUNCTION | OUT)
def pinv(
    input: Tensor,
    rcond: Tensor | float | None = None,
    hermitian: bool = False,
    *,
    atol: Tensor | float | None = None,
    rtol: Tensor | float | None = None,
) -> Tensor:
    """The Moore-Penrose pseudoinverse. The tolerances are `linalg.matrix_rank`'s, and `rcond` is `rtol`.

    [..., M, N] gives [..., N, M].

    >>> tt.linalg.pinv(tt.randn(5, 3)).shape
    typedtensor.Size([3, 5])
    """
    if rcond is None:
        return _pinv(input, atol, rtol, hermitian)
    _require_one_spelling("rcond", atol, rtol)
    return _pinv(input, None, rcond, hermitian)


@routine(forms=BOTH)
def pinverse(input: Tensor, rcond: float = 1e-15) -> Tensor:
    """The Moore-Penrose pseudoinverse, without singular values below `rcond` times the largest."""
    return _pinv(input, None, rcond, False)


@primitive()
def _least_squares(A: Tensor, B: Tensor, rcond: float | None) -> Plans:
    batch, rows, columns = matrix_sizes(A, "A")
    if rcond is not None and rcond < 0:
        # LAPACK's way to ask for the machine's precision.
        rcond = float(np.finfo(A.dtype._numpy).eps)

    def kernel(xp: Backend, matrix: Array, sides: Array) -> Sequence[Array]:
        left, values, right = decompose(xp, matrix)
        kept = _significant(xp, values, matrix, None, rcond)
        scaled = xp.where(kept, 1 / values, 0)[..., None] * (adjoint(left) @ sides)
        return adjoint(right) @ scaled, kept.sum(-1), values

    def gradient(
        grad: Sequence[Tensor], A: Tensor, B: Tensor, needs: list[bool]
    ) -> tuple[Tensor | None, Tensor]:
        inverse = _pinv(A, None, rcond, False)
        return _pseudoinverse_gradient(grad[0] @ B.mH, A, inverse) if needs[0] else None, inverse.mH @ grad[0]

    results = [
        (solution_shape(A, B), A.dtype),
        (batch, dtypes.int64),
        ((*batch, min(rows, columns)), A.dtype.to_real()),
    ]
    return Plans(results, kernel, gradient, constant=(2,))


@routine("linalg.lstsq", FUNCTION | OUT)
def lstsq(
    input: Tensor,
    b: Tensor,
    rcond: float | None = None,
    *,
    driver: Literal["gels", "gelsy", "gelsd", "gelss"] | None = None,
) -> LeastSquares:
    """The shortest `X` that minimises the error of `input @ X = b`.

    It always comes from the SVD. `driver` selects the other results: "gels" gives residuals, "gelsy" (the
    default) the rank, and the other two all three, with residuals only for tall matrices of full rank.

    [..., M, N] and [..., M, K] give a `solution` of [..., N, K].

    >>> tt.linalg.lstsq(tt.ones(2, 1), tt.tensor([[1.0], [2.0]])).solution
    FloatTensor2D[1, 1]([[1.5000]])
    """
    _, rows, columns = matrix_sizes(input)
    if not 0 <= input.ndim - b.ndim <= 1:
        raise ShapeError(f"b must be {input.ndim - 1}D or {input.ndim}D, not {b.ndim}D")
    is_vector = holds_vectors(input, b)
    sides = b.unsqueeze(-1) if b.ndim < input.ndim else b
    solution, rank, values = _least_squares(input, sides, rcond)
    residuals, has_values = nothing(values), driver in ("gelsd", "gelss")
    if (has_values or driver == "gels") and rows > columns and (not has_values or (rank == columns).all()):
        error = input @ solution - sides
        residuals = (error.conj() * error).real.sum(-2)
    return LeastSquares(
        solution.squeeze(-1) if is_vector else solution,
        residuals,
        nothing(rank) if driver == "gels" else rank,
        values if has_values else nothing(values),
    )
