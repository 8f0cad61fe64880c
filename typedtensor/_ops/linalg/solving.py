"""General square systems, and inverses."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

import numpy as np

from ..._backends.backend import Array, Backend
from ..._core.dispatch.declare import BOTH, EXACT_OUT, FUNCTION, OUT, primitive
from ..._core.dispatch.plan import Plans
from ..._core.tensor.base import Tensor
from ..._rules import dtypes
from ..._rules.errors import ArgumentError, ShapeError
from ..._rules.shapes import match, numel, require_min_rank
from ..products.matmul import summed_product
from ..views.reshaping import reshape_to
from . import host
from .matrices import (
    SINGULAR,
    attempt,
    holds_vectors,
    require_success,
    routine,
    solution_shape,
    solve_together,
    square_sizes,
    transposed,
)
from .results import InverseWithInfo, SolutionWithInfo


def _with_status(xp: Backend, solution: Array, matrix: Array, sides: Array, check: bool) -> Sequence[Array]:
    """Adds LAPACK's status to a solution. Where there is none, LAPACK is asked for both."""
    if solution is not None:
        return solution, xp.zeros(matrix.shape[:-2], xp.int32)
    sides = xp.eye(matrix.shape[-1], dtype=matrix.dtype) if sides is None else sides
    solution, info = xp.on_host(host.solve, matrix, sides)
    if check:
        require_success(xp, info, SINGULAR)
    return solution, info


def _broadcast_solve(xp: Backend, *system: Array) -> Array:
    # CuPy's solve does not broadcast.
    batch = np.broadcast_shapes(*(each.shape[:-2] for each in system))
    return xp.linalg.solve(*(xp.broadcast_to(each, batch + each.shape[-2:]) for each in system))


@primitive()
def _solve(A: Tensor, B: Tensor, check: bool) -> Plans:
    batch, _ = square_sizes(A, "A")

    def kernel(xp: Backend, matrix: Array, sides: Array) -> Sequence[Array]:
        solution = attempt(xp, solve_together, partial(_broadcast_solve, xp), matrix, sides)
        return _with_status(xp, solution, matrix, sides, check)

    def gradient(
        grad: Sequence[Tensor], A: Tensor, result: Sequence[Tensor], needs: list[bool]
    ) -> tuple[Tensor | None, Tensor]:
        solved = _solve(A.mH, grad[0], False)[0]
        return summed_product(-solved, result[0].mH, A.shape) if needs[0] else None, solved

    return Plans([(solution_shape(A, B), A.dtype), (batch, dtypes.int32)], kernel, gradient)


@routine("linalg.solve_ex")
def solve_ex(A: Tensor, B: Tensor, *, left: bool = True, check_errors: bool = False) -> SolutionWithInfo:
    """`linalg.solve`, with a status for each matrix in the place of an error."""
    if holds_vectors(A, B):
        if not left:
            raise ShapeError("B must hold matrices when left is False")
        solution, info = _solve(A, B.unsqueeze(-1), check_errors)
        return SolutionWithInfo(solution.squeeze(-1), info)
    if left:
        return SolutionWithInfo(*_solve(A, B, check_errors))
    solution, info = _solve(transposed(A, "A"), transposed(B, "B"), check_errors)
    return SolutionWithInfo(solution.mT, info)


@routine("linalg.solve")
def solve(A: Tensor, B: Tensor, *, left: bool = True) -> Tensor:
    """Solves `A @ X = B`, or `X @ A = B` if not `left`. `B` may be a vector, or one for each matrix.

    [..., N, N] and [..., N, K] give [..., N, K]. A singular `A` raises `LinAlgError`.

    >>> tt.linalg.solve(tt.tensor([[2.0, 0.0], [1.0, 1.0]]), tt.tensor([4.0, 5.0]))
    FloatTensor1D[2]([2., 3.])
    """
    return solve_ex(A, B, left=left, check_errors=True).result


@primitive()
def _inverse(A: Tensor, check: bool) -> Plans:
    batch, size = square_sizes(A)

    def kernel(xp: Backend, matrix: Array) -> Sequence[Array]:
        return _with_status(xp, attempt(xp, xp.linalg.inv, matrix), matrix, None, check)

    def gradient(grad: Sequence[Tensor], result: Sequence[Tensor]) -> Tensor:
        return -result[0].mH @ grad[0] @ result[0].mH

    return Plans([((*batch, size, size), A.dtype), (batch, dtypes.int32)], kernel, gradient)


@routine("linalg.inv_ex")
def inv_ex(A: Tensor, *, check_errors: bool = False) -> InverseWithInfo:
    """`linalg.inv`, with a status for each matrix in the place of an error."""
    return InverseWithInfo(*_inverse(A, check_errors))


@routine("linalg.inv")
def inv(A: Tensor) -> Tensor:
    """The inverse of each matrix.

    [..., N, N] keeps its shape. A singular matrix raises `LinAlgError`. For `inv(A) @ B`, `solve` is faster
    and more accurate.

    >>> tt.linalg.inv(tt.tensor([[2.0, 0.0], [0.0, 4.0]])).diagonal()
    FloatTensor1D[2]([0.5000, 0.2500])
    """
    return _inverse(A, True)[0]


@routine(forms=BOTH | OUT | EXACT_OUT)
def inverse(input: Tensor) -> Tensor:
    """The inverse of each matrix."""
    return inv(input)


def _as_square(input: Tensor, split: int) -> Tensor:
    where = f"in the number of elements before and after axis {split}"
    size = match(numel(input.shape[:split]), numel(input.shape[split:]), where)
    return reshape_to(input, (size, size))


@routine("linalg.tensorinv", FUNCTION | OUT)
def tensorinv(input: Tensor, ind: int = 2) -> Tensor:
    """The inverse with respect to `tensordot` over `ind` axes."""
    if ind < 1:
        raise ArgumentError(f"ind must be positive, not {ind}")
    require_min_rank(input.shape, ind)
    return reshape_to(inv(_as_square(input, ind)), (*input.shape[ind:], *input.shape[:ind]))


@routine("linalg.tensorsolve", FUNCTION | OUT)
def tensorsolve(input: Tensor, other: Tensor, dims: Sequence[int] | None = None) -> Tensor:
    """Solves `tensordot(input, X, X.ndim) = other`, after moving the axes `dims` of `input` to the end."""
    if dims:
        input = input.movedim(dims, tuple(range(-len(dims), 0)))
    require_min_rank(input.shape, other.ndim)
    solution = solve(_as_square(input, other.ndim), reshape_to(other, (numel(other.shape),)))
    return reshape_to(solution, input.shape[other.ndim :])
