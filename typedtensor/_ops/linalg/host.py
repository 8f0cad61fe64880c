"""LAPACK on NumPy arrays. Where CuPy has no such routine, `xp.on_host` copies a GPU tensor for it."""

from __future__ import annotations

import importlib
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..._backends.backend import Array
from ..._rules.errors import ArgumentError


def _scipy() -> Any:
    return importlib.import_module("scipy.linalg")


def _lapack(name: str, array: Array) -> Any:
    return _scipy().get_lapack_funcs(name, dtype=array.dtype)


def _for_each(call: Callable[..., Any], arrays: Sequence[Array], *results: Array) -> tuple[Array, ...]:
    """Fills `results` one matrix at a time, since LAPACK takes neither batches nor empty matrices."""
    if all(array.size for array in arrays):
        for index in np.ndindex(arrays[0].shape[:-2]):
            for result, value in zip(results, call(*[array[index] for array in arrays])):
                result[index] = value
    return results


def _solve_each(call: Callable[..., Any], matrix: Array, sides: Array, *vectors: Array) -> Array:
    batch = np.broadcast_shapes(matrix.shape[:-2], sides.shape[:-2])
    arrays = [np.broadcast_to(each, batch + each.shape[-2:]) for each in (matrix, sides)]
    arrays += [np.broadcast_to(each, batch + each.shape[-1:]) for each in vectors]
    return _for_each(call, arrays, np.empty(arrays[1].shape, sides.dtype))[0]


def _factor_each(call: Callable[..., Any], matrix: Array) -> tuple[Array, ...]:
    """The packed factors, the pivots and the status."""
    *batch, rows, columns = matrix.shape
    pivots, info = np.zeros((*batch, min(rows, columns)), np.int32), np.zeros(batch, np.int32)
    return _for_each(call, [matrix], np.empty(matrix.shape, matrix.dtype), pivots, info)


def solve_triangular(matrix: Array, sides: Array, upper: bool, unit: bool) -> Array:
    trsm = _scipy().get_blas_funcs("trsm", dtype=matrix.dtype)
    # The transposed system, whose column-major operands are our row-major ones.
    return _solve_each(lambda a, b: [trsm(1, a.T, b.T, side=1, lower=upper, diag=unit).T], matrix, sides)


def lu_factor(matrix: Array) -> tuple[Array, ...]:
    factors, pivots, info = _factor_each(_lapack("getrf", matrix), matrix)
    return factors, pivots + 1, info


def solve(matrix: Array, sides: Array) -> tuple[Array, Array]:
    """The solution and the status, also for a singular matrix."""
    getrs = _lapack("getrs", matrix)
    factors, pivots, info = lu_factor(matrix)
    return _solve_each(lambda a, b, swaps: getrs(a, swaps, b), factors, sides, pivots - 1), info


def _require_pivots(pivots: Array, size: int) -> None:
    if ((pivots < 1) | (pivots > size)).any():
        raise ArgumentError(f"pivots must name rows from 1 to {size}")


def row_order(pivots: Array, size: int) -> Array:
    """Where each row comes from after the swaps in `pivots`."""
    _require_pivots(pivots, size)
    *batch, count = pivots.shape
    orders = [list(range(size)) for _ in range(math.prod(batch))]
    for order, swaps in zip(orders, (pivots - 1).reshape(len(orders), count).tolist()):
        for row, other in enumerate(swaps):
            order[row], order[other] = order[other], order[row]
    return np.array(orders, np.int64).reshape(*batch, size)


def cholesky(matrix: Array) -> tuple[Array, ...]:
    """The lower factor and the status, also for a matrix that is not positive-definite."""
    potrf = _lapack("potrf", matrix)

    def factor(each: Array) -> tuple[Array, int]:
        lower, info = potrf(each, lower=True)
        # Not every LAPACK counts NaN as a failure.
        undefined = np.flatnonzero(np.isnan(lower.diagonal()))
        return lower, undefined[0] + 1 if undefined.size else info

    return _for_each(factor, [matrix], np.empty_like(matrix), np.zeros(matrix.shape[:-2], np.int32))


def pivoted_cholesky(matrix: Array, tolerance: float) -> tuple[Array, Array]:
    """The upper factor, which is zero below its rank, and the order of the rows."""
    pstrf = _lapack("pstrf", matrix)

    def factor(each: Array) -> tuple[Array, Array]:
        upper, order, rank, _ = pstrf(each, tol=tolerance)
        upper[rank:] = 0
        return np.triu(upper), order - 1

    factors, order, _ = _factor_each(factor, matrix)
    return factors, order


def _symmetric(stem: str, matrix: Array, hermitian: bool) -> Any:
    return _lapack(f"he{stem}" if hermitian and matrix.dtype.kind == "c" else f"sy{stem}", matrix)


def ldl_factor(matrix: Array, hermitian: bool) -> tuple[Array, ...]:
    factor = _symmetric("trf", matrix, hermitian)
    workspace = 64 * matrix.shape[-1]
    return _factor_each(lambda each: factor(each, lower=True, lwork=workspace), np.tril(matrix))


def ldl_solve(factors: Array, pivots: Array, sides: Array, hermitian: bool) -> Array:
    # LAPACK trusts its pivots, and would read outside the matrix.
    _require_pivots(np.abs(pivots), factors.shape[-1])
    inside_block = np.cumsum(pivots < 0, axis=-1) % 2 == 1
    if inside_block[..., -1:].any() or (inside_block & (pivots > 0)).any():
        raise ArgumentError("negative pivots must come in pairs")
    substitute = _symmetric("trs", factors, hermitian)
    swaps = pivots.astype(np.int32)
    return _solve_each(lambda a, b, each: substitute(a, each, b, lower=True), factors, sides, swaps)


def matrix_exp(matrix: Array) -> Array:
    # Repeated squaring cancels: in single precision, a small entry beside large ones keeps few digits.
    wide = matrix.astype(np.result_type(matrix, np.float64))
    return _scipy().expm(wide).astype(matrix.dtype) if matrix.size else matrix
