"""Triangular systems."""

from __future__ import annotations

import math
from functools import partial

import numpy as np

from ..._backends.backend import Array, Backend, replaceable
from ..._core.dispatch.declare import BOTH, EXACT_OUT, OUT, primitive
from ..._core.dispatch.plan import Plan
from ..._core.tensor.base import Tensor
from ..products.matmul import summed_product
from . import host
from .matrices import (
    SINGULAR,
    require_success,
    routine,
    solution_shape,
    solve_together,
    square_size,
    transposed,
)
from .results import TriangularSolution


@replaceable("solve_triangular")
def _substitute(xp: Backend, matrix: Array, sides: Array, upper: bool, unit: bool) -> Array:
    batch, size = np.broadcast_shapes(matrix.shape[:-2], sides.shape[:-2]), matrix.shape[-1]
    if math.prod(batch) <= size * size:
        return host.solve_triangular(matrix, sides, upper, unit)
    # Many small systems take fewer steps row by row than one by one.
    solution = xp.broadcast_to(sides, batch + sides.shape[-2:]).copy()
    for position in reversed(range(size)) if upper else range(size):
        row, known = slice(position, position + 1), slice(position + 1, size) if upper else slice(position)
        solution[..., row, :] -= matrix[..., row, known] @ solution[..., known, :]
        if not unit:
            solution[..., row, :] /= matrix[..., row, row]
    return solution


def substitute(xp: Backend, matrix: Array, sides: Array, upper: bool, unit: bool = False) -> Array:
    return solve_together(partial(_substitute, xp, upper=upper, unit=unit), matrix, sides)


def require_full_diagonal(xp: Backend, matrix: Array) -> Array:
    zeros = matrix.diagonal(0, -2, -1) == 0
    if zeros.any():
        require_success(xp, xp.asarray((zeros.argmax(-1) + 1) * zeros.any(-1)), SINGULAR)
    return matrix


@primitive()
def require_regular(triangle: Tensor) -> Plan:
    return Plan(triangle.shape, triangle.dtype, require_full_diagonal, lambda grad: grad)


@primitive()
def _solve_triangular(A: Tensor, B: Tensor, upper: bool, unit: bool) -> Plan:
    square_size(A, "A")

    def gradient(grad: Tensor, A: Tensor, result: Tensor, needs: list[bool]) -> tuple[Tensor | None, Tensor]:
        grad = _solve_triangular(A.mH, grad, not upper, unit)
        if not needs[0]:
            return None, grad
        full = summed_product(-grad, result.mH, A.shape)
        return full.triu(int(unit)) if upper else full.tril(-int(unit)), grad

    return Plan(solution_shape(A, B), A.dtype, partial(substitute, upper=upper, unit=unit), gradient)


@routine("linalg.solve_triangular")
def solve_triangular(
    input: Tensor, B: Tensor, *, upper: bool, left: bool = True, unitriangular: bool = False
) -> Tensor:
    """Solves `input @ X = B`, or `X @ input = B` if not `left`, reading one triangle of `input`."""
    if left:
        return _solve_triangular(input, B, upper, unitriangular)
    return _solve_triangular(transposed(input, "A"), transposed(B, "B"), not upper, unitriangular).mT


@routine(forms=BOTH | OUT | EXACT_OUT)
def triangular_solve(
    input: Tensor, A: Tensor, upper: bool = True, transpose: bool = False, unitriangular: bool = False
) -> TriangularSolution:
    """Solves `A @ X = input` for a triangular `A`, and also returns a copy of `A`."""
    matrix = transposed(A, "A") if transpose else A
    solution = _solve_triangular(matrix, input, upper != transpose, unitriangular)
    return TriangularSolution(solution, A.expand(*solution.shape[:-2], *A.shape[-2:]).clone())
