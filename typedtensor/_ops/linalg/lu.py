"""The LU factorisation with row pivoting."""

from __future__ import annotations

from collections.abc import Sequence

from ..._backends.backend import Array, Backend
from ..._core.dispatch.declare import BOTH, EXACT_OUT, FUNCTION, OUT, composite, primitive
from ..._core.dispatch.plan import Plan, Plans
from ..._core.tensor.base import Tensor
from ..._rules import dtypes
from ..._rules.errors import UnsupportedError
from ..._rules.promotion import require_dtype
from ..._rules.shapes import broadcast, match_shapes, require_min_rank
from ..views.joining import cat
from . import host
from .matrices import (
    SINGULAR,
    identity,
    matrix_sizes,
    nothing,
    require_success,
    routine,
    solution_shape,
    square_size,
    transposed,
)
from .results import LU, PLU, LUWithInfo
from .triangular import solve_triangular


@primitive()
def _row_order(factors: Tensor, pivots: Tensor, undo: bool) -> Plan:
    """Where each row comes from when the swaps in `pivots` are made, or undone."""
    *batch, rows, columns = factors.shape
    require_dtype(pivots.dtype, (dtypes.int32,), "pivots")
    match_shapes(pivots.shape, (*batch, min(rows, columns)), "pivots")

    def kernel(xp: Backend, _: Array, swaps: Array) -> Array:
        order = xp.on_host(host.row_order, swaps, rows)
        return order.argsort(-1) if undo else order

    return Plan((*batch, rows), dtypes.int64, kernel)


def _swapped(matrix: Tensor, factors: Tensor, pivots: Tensor, *, undo: bool) -> Tensor:
    order = _row_order(factors, pivots, undo).unsqueeze(-1)
    shape = (*broadcast(matrix.shape[:-2], factors.shape[:-2], trailing=2), *matrix.shape[-2:])
    return matrix.expand(shape).gather(-2, order.expand(shape))


def _triangles(factors: Tensor) -> tuple[Tensor, Tensor]:
    size = min(factors.shape[-2:])
    lower = factors.narrow(-1, 0, size).tril(-1)
    return lower + identity(lower), factors.narrow(-2, 0, size).triu()


def _factor_gradient(grad: Sequence[Tensor], result: Sequence[Tensor]) -> Tensor:
    factors, pivots, _ = result
    rows, columns = factors.shape[-2:]
    size = min(rows, columns)
    lower, upper = (each.mH for each in _triangles(factors[..., :size, :size]))
    lower_grad = upper_grad = grad[0][..., :size, :size]
    # What lies outside the leading square is a triangular solve with one of that square's factors.
    if rows < columns:
        rest = solve_triangular(lower, grad[0][..., size:], upper=True)
        lower_grad = lower_grad - rest @ factors[..., size:].mH
    else:
        rest = solve_triangular(upper, grad[0][..., size:, :], upper=False, left=False)
        upper_grad = upper_grad - factors[..., size:, :].mH @ rest
    square = solve_triangular(lower, (lower @ lower_grad).tril(-1) + (upper_grad @ upper).triu(), upper=True)
    square = solve_triangular(upper, square, upper=False, left=False)
    return _swapped(cat((square, rest), -1 if rows < columns else -2), factors, pivots, undo=True)


@primitive()
def _lu_factor(A: Tensor, pivot: bool, check: bool) -> Plans:
    batch, rows, columns = matrix_sizes(A)
    if not pivot:
        raise UnsupportedError("LU without pivoting is not available")

    def kernel(xp: Backend, matrix: Array) -> Sequence[Array]:
        factors, pivots, info = xp.on_host(host.lu_factor, matrix)
        if check:
            require_success(xp, info, SINGULAR)
        return factors, pivots, info

    results = [(A.shape, A.dtype), ((*batch, min(rows, columns)), dtypes.int32), (batch, dtypes.int32)]
    return Plans(results, kernel, _factor_gradient)


@routine("linalg.lu_factor_ex")
def lu_factor_ex(A: Tensor, *, pivot: bool = True, check_errors: bool = False) -> LUWithInfo:
    """`linalg.lu_factor`, with a status for each matrix in the place of an error."""
    return LUWithInfo(*_lu_factor(A, pivot, check_errors))


@routine("linalg.lu_factor")
def lu_factor(A: Tensor, *, pivot: bool = True) -> LU:
    """Both LU factors packed in one matrix, and the row, counted from 1, that each row was swapped with."""
    return LU(*_lu_factor(A, pivot, True)[:2])


@routine(forms=BOTH | OUT | EXACT_OUT)
def lu(A: Tensor, pivot: bool = True, get_infos: bool = False) -> tuple[Tensor, ...]:
    """The results of `linalg.lu_factor_ex`, with the status only if `get_infos`."""
    results = _lu_factor(A, pivot, False)
    return LUWithInfo(*results) if get_infos else results[:2]


@composite(FUNCTION | OUT | EXACT_OUT)
def lu_unpack(
    LU_data: Tensor, LU_pivots: Tensor, unpack_data: bool = True, unpack_pivots: bool = True
) -> PLU:
    """The permutation matrix and the two triangles of a packed LU factorisation."""
    require_min_rank(LU_data.shape, 2, "LU_data")
    lower, upper = _triangles(LU_data) if unpack_data else (nothing(LU_data), nothing(LU_data))
    if not unpack_pivots:
        return PLU(nothing(LU_data), lower, upper)
    unswapped = LU_data.new_ones(LU_data.shape[-2]).diag_embed()
    return PLU(_swapped(unswapped, LU_data, LU_pivots, undo=True), lower, upper)


@routine("linalg.lu")
def linalg_lu(A: Tensor, *, pivot: bool = True) -> PLU:
    """A permutation, a lower triangle with a unit diagonal and an upper one, with `P @ L @ U == A`."""
    factors, pivots, _ = _lu_factor(A, pivot, False)
    return lu_unpack(factors, pivots)


@routine("linalg.lu_solve")
def linalg_lu_solve(
    LU: Tensor, pivots: Tensor, B: Tensor, *, left: bool = True, adjoint: bool = False
) -> Tensor:
    """`linalg.solve` with `A`, or `A.mH` if `adjoint`, given the result of `linalg.lu_factor(A)`."""
    if not left:
        return linalg_lu_solve(LU, pivots, transposed(B, "B").conj(), adjoint=not adjoint).mH
    square_size(LU, "LU")
    solution_shape(LU, B)
    if adjoint:
        solution = solve_triangular(LU.mH, B, upper=False)
        return _swapped(
            solve_triangular(LU.mH, solution, upper=True, unitriangular=True), LU, pivots, undo=True
        )
    solution = solve_triangular(LU, _swapped(B, LU, pivots, undo=False), upper=False, unitriangular=True)
    return solve_triangular(LU, solution, upper=True)


@routine(forms=BOTH | OUT | EXACT_OUT)
def lu_solve(input: Tensor, LU_data: Tensor, LU_pivots: Tensor) -> Tensor:
    """Solves `A @ X = input`, given the result of `linalg.lu_factor(A)`."""
    return linalg_lu_solve(LU_data, LU_pivots, input)
