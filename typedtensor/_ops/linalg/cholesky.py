"""Factorisations of symmetric and Hermitian matrices: Cholesky's, and LDL for indefinite ones."""

from __future__ import annotations

from collections.abc import Sequence

from ..._backends.backend import Array, Backend
from ..._core.dispatch.declare import BOTH, EXACT_OUT, FUNCTION, OUT, primitive
from ..._core.dispatch.plan import Plan, Plans
from ..._core.tensor.base import Tensor
from ..._rules import dtypes
from ..._rules.promotion import require_index
from ..._rules.shapes import match_shapes
from ..products.matmul import summed_product
from . import host
from .matrices import (
    SINGULAR,
    adjoint,
    attempt,
    no_gradient,
    require_success,
    routine,
    solution_shape,
    square_size,
    square_sizes,
)
from .results import LDL, CholeskyWithInfo, LDLWithInfo
from .triangular import require_full_diagonal, solve_triangular, substitute


@primitive()
def _cholesky(input: Tensor, upper: bool, check: bool) -> Plans:
    batch, size = square_sizes(input)

    def kernel(xp: Backend, matrix: Array) -> Sequence[Array]:
        matrix = adjoint(matrix) if upper else matrix
        lower, info = attempt(xp, xp.linalg.cholesky, matrix), xp.zeros(batch, xp.int32)
        if lower is None or not (lower.diagonal(0, -2, -1).real > 0).all():
            lower, info = xp.on_host(host.cholesky, matrix)
            if check:
                require_success(xp, info, "is not positive-definite: its leading minor of order {} is not")
        return adjoint(lower) if upper else lower, info

    def gradient(grad: Sequence[Tensor], result: Sequence[Tensor]) -> Tensor:
        lower, incoming = (result[0].mH, grad[0].mH) if upper else (result[0], grad[0])
        half = (lower.mH @ incoming).tril()
        solved = solve_triangular(lower.mH, (half + half.tril(-1).mH) / 2, upper=True)
        return solve_triangular(lower, solved, upper=False, left=False)

    return Plans([((*batch, size, size), input.dtype), (batch, dtypes.int32)], kernel, gradient)


@routine("linalg.cholesky_ex")
def cholesky_ex(input: Tensor, *, upper: bool = False, check_errors: bool = False) -> CholeskyWithInfo:
    """`linalg.cholesky`, with a status for each matrix in the place of an error."""
    return CholeskyWithInfo(*_cholesky(input, upper, check_errors))


@routine("linalg.cholesky")
def linalg_cholesky(input: Tensor, *, upper: bool = False) -> Tensor:
    """The lower triangular `L` with `L @ L.mH == input`, or `L.mH` if `upper`.

    [..., N, N] keeps its shape. A matrix that is not positive-definite raises `LinAlgError`.

    >>> tt.linalg.cholesky(tt.tensor([[4.0, 2.0], [2.0, 10.0]]))
    FloatTensor2D[2, 2]([[2., 0.],
                         [1., 3.]])
    """
    return _cholesky(input, upper, True)[0]


@routine(forms=BOTH | OUT)
def cholesky(input: Tensor, upper: bool = False) -> Tensor:
    """The lower triangular `L` with `L @ L.mH == input`, or `L.mH` if `upper`."""
    return linalg_cholesky(input, upper=upper)


def _substitute_twice(xp: Backend, factor: Array, sides: Array, upper: bool) -> Array:
    lower = adjoint(factor) if upper else factor
    return substitute(xp, adjoint(lower), substitute(xp, lower, sides, False), True)


def _factor_gradient(product_gradient: Tensor, factor: Tensor, upper: bool) -> Tensor:
    hermitian = product_gradient + product_gradient.mH
    return factor @ hermitian if upper else hermitian @ factor


@primitive(BOTH | OUT, autocast="float32")
def cholesky_solve(input: Tensor, input2: Tensor, upper: bool = False) -> Plan:
    """Solves `A @ X = input`, given the Cholesky factor `input2` of `A`."""
    square_size(input2, "input2")

    def gradient(
        grad: Tensor, input2: Tensor, result: Tensor, needs: list[bool]
    ) -> tuple[Tensor, Tensor | None]:
        grad = cholesky_solve(grad, input2, upper)
        return grad, _factor_gradient(summed_product(-grad, result.mH, input2.shape), input2, upper) if needs[
            1
        ] else None

    def kernel(xp: Backend, sides: Array, factor: Array) -> Array:
        return _substitute_twice(xp, factor, sides, upper)

    return Plan(solution_shape(input2, input), input.dtype, kernel, gradient)


@primitive(BOTH | OUT, autocast="float32")
def cholesky_inverse(input: Tensor, upper: bool = False) -> Plan:
    """The inverse of `A`, given its Cholesky factor."""
    batch, size = square_sizes(input)

    def kernel(xp: Backend, factor: Array) -> Array:
        require_full_diagonal(xp, factor)
        lower = adjoint(factor) if upper else factor
        inverse = substitute(xp, lower, xp.eye(size, dtype=factor.dtype), False)
        return adjoint(inverse) @ inverse

    def gradient(grad: Tensor, input: Tensor, result: Tensor) -> Tensor:
        return _factor_gradient(-result @ grad @ result, input, upper)

    return Plan((*batch, size, size), input.dtype, kernel, gradient)


@primitive()
def _ldl_factor(input: Tensor, hermitian: bool, check: bool) -> Plans:
    batch, size = square_sizes(input)

    def kernel(xp: Backend, matrix: Array) -> Sequence[Array]:
        factors, pivots, info = xp.on_host(host.ldl_factor, matrix, hermitian)
        if check:
            require_success(xp, info, SINGULAR)
        return factors, pivots, info

    results = [((*batch, size, size), input.dtype), ((*batch, size), dtypes.int32), (batch, dtypes.int32)]
    return Plans(results, kernel, no_gradient("linalg.ldl_factor has no gradient"))


@routine("linalg.ldl_factor_ex")
def ldl_factor_ex(input: Tensor, *, hermitian: bool = False, check_errors: bool = False) -> LDLWithInfo:
    """`linalg.ldl_factor`, with a status for each matrix in the place of an error."""
    return LDLWithInfo(*_ldl_factor(input, hermitian, check_errors))


@routine("linalg.ldl_factor")
def ldl_factor(input: Tensor, *, hermitian: bool = False) -> LDL:
    """The packed LDL factorisation of a symmetric or Hermitian matrix, read from its lower triangle."""
    return LDL(*_ldl_factor(input, hermitian, True)[:2])


@primitive(FUNCTION | OUT | EXACT_OUT, "linalg.ldl_solve", autocast="float32")
def ldl_solve(LD: Tensor, pivots: Tensor, B: Tensor, *, hermitian: bool = False) -> Plan:
    """Solves `A @ X = B`, given the result of `linalg.ldl_factor(A)`."""
    square_size(LD, "LD")
    require_index(pivots.dtype, "pivots")
    match_shapes(pivots.shape, LD.shape[:-1], "pivots")
    return Plan(
        solution_shape(LD, B),
        LD.dtype,
        lambda xp, *arrays: xp.on_host(host.ldl_solve, *arrays, hermitian),
        no_gradient("linalg.ldl_solve has no gradient"),
    )
