"""Names that PyTorch has dropped, with their old argument order and results."""

from __future__ import annotations

from typing import Any, Literal

from ..._backends.backend import Array, Backend
from ..._core.dispatch.declare import (
    FUNCTION,
    INPLACE,
    METHOD,
    OUT,
    PUBLIC,
    Declared,
    composite,
    primitive,
    publish,
)
from ..._core.dispatch.plan import Plans
from ..._core.tensor.base import Operand, Tensor
from ..._rules import dtypes
from ..._rules.promotion import FLOATING
from ..._rules.shapes import require_rank
from ..pointwise.complex import view_as_real
from ..views.joining import cat
from . import host
from .cholesky import cholesky, cholesky_inverse, cholesky_solve
from .eigen import eig as linalg_eig
from .eigen import eigh, eigvals, eigvalsh
from .lu import linalg_lu_solve, lu_factor
from .matrices import adjoint, no_gradient, nothing, solution_shape, square_sizes
from .qr import geqrf, ormqr
from .results import Eigen, TriangularSolution
from .triangular import require_regular, solve_triangular, triangular_solve


def _also_a_method(function: Declared) -> Declared:
    """Unlike today's methods, these take `out`."""
    publish(f"Tensor.{function.__name__}", PUBLIC[function.__name__])
    return function


@_also_a_method
@composite(FUNCTION | OUT | INPLACE)
def cmax(input: Tensor, other: Tensor | float) -> Tensor:
    """`maximum`, also with a number."""
    return input.maximum(other) if isinstance(other, Tensor) else input.clamp(min=other)


@_also_a_method
@composite(FUNCTION | OUT | INPLACE)
def cmin(input: Tensor, other: Tensor | float) -> Tensor:
    """`minimum`, also with a number."""
    return input.minimum(other) if isinstance(other, Tensor) else input.clamp(max=other)


@_also_a_method
@composite(FUNCTION | OUT | INPLACE)
def cinv(input: Tensor) -> Tensor:
    """`reciprocal`."""
    return input.reciprocal()


@composite(METHOD)
def masked_copy_(input: Tensor, mask: Tensor, source: Tensor) -> Tensor:
    """`masked_scatter_`."""
    return input.masked_scatter_(mask, source)


@composite(METHOD)
def set_index(input: Tensor, index: Any, value: Operand) -> None:
    """`input[index] = value`."""
    input[index] = value


def _as_columns(sides: Tensor) -> Tensor:
    return sides.unsqueeze(-1) if sides.ndim == 1 else sides


@_also_a_method
@composite(FUNCTION | OUT)
def gesv(input: Tensor, A: Tensor) -> tuple[Tensor, Tensor]:
    """The solution of `A @ X = input`, and the packed LU factors of `A`."""
    factors, pivots = lu_factor(A)
    return linalg_lu_solve(factors, pivots, _as_columns(input)), factors


@_also_a_method
@composite(FUNCTION | OUT)
def trtrs(
    input: Tensor, A: Tensor, upper: bool = True, transpose: bool = False, unitriangular: bool = False
) -> TriangularSolution:
    """`triangular_solve`."""
    return triangular_solve(_as_columns(input), A, upper, transpose, unitriangular)


@_also_a_method
@composite(FUNCTION | OUT)
def gels(input: Tensor, A: Tensor) -> tuple[Tensor, Tensor]:
    """The least-squares solution of `A @ X = input` for `A` of full rank, and its packed QR or LQ factors.

    A tall `A` adds rows below the solution, whose squares sum to the squared error of each column.
    """
    sides = _as_columns(input)
    require_rank(A.shape, 2, what="A")
    require_rank(sides.shape, 2)
    solution_shape(A, sides)
    rows, columns = A.shape
    if rows >= columns:
        packed, tau = geqrf(A)
        rotated = ormqr(packed, tau, sides, transpose=True)
        solution = solve_triangular(require_regular(packed[:columns]), rotated[:columns], upper=True)
        return cat((solution, rotated[columns:])), packed
    packed, tau = geqrf(A.mH)
    rotated = solve_triangular(require_regular(packed[:rows]).mH, sides, upper=False)
    return ormqr(packed, tau, cat((rotated, sides.new_zeros((columns - rows, sides.shape[1]))))), packed.mH


@_also_a_method
@composite(FUNCTION | OUT)
def potrf(input: Tensor, upper: bool = True) -> Tensor:
    """`cholesky`, by default the upper factor."""
    return cholesky(input, upper)


@_also_a_method
@composite(FUNCTION | OUT)
def potri(input: Tensor, upper: bool = True) -> Tensor:
    """`cholesky_inverse`, by default from the upper factor."""
    return cholesky_inverse(input, upper)


@_also_a_method
@composite(FUNCTION | OUT)
def potrs(input: Tensor, input2: Tensor, upper: bool = True) -> Tensor:
    """`cholesky_solve`, by default from the upper factor."""
    return cholesky_solve(_as_columns(input), input2, upper)


@_also_a_method
@primitive(FUNCTION | OUT)
def pstrf(input: Tensor, upper: bool = True, tol: float = -1.0) -> Plans:
    """The Cholesky factor of a semidefinite matrix with its rows and columns reordered, and that order.

    It stops at a pivot below `tol`. A negative `tol` follows the precision of the dtype.
    """
    batch, size = square_sizes(input)

    def kernel(xp: Backend, matrix: Array) -> tuple[Array, Array]:
        factor, order = xp.on_host(host.pivoted_cholesky, matrix if upper else adjoint(matrix), tol)
        return factor if upper else adjoint(factor), order

    results = [((*batch, size, size), input.dtype), ((*batch, size), dtypes.int32)]
    return Plans(results, kernel, no_gradient("pstrf has no gradient"))


@_also_a_method
@composite(FUNCTION | OUT)
def symeig(input: Tensor, eigenvectors: bool = False, upper: bool = True) -> Eigen:
    """`linalg.eigh`, by default of the upper triangle, and with the eigenvectors only if asked."""
    triangle: Literal["U", "L"] = "U" if upper else "L"
    return eigh(input, triangle) if eigenvectors else Eigen(eigvalsh(input, triangle), nothing(input))


@_also_a_method
@composite(FUNCTION | OUT)
def eig(input: Tensor, eigenvectors: bool = False) -> Eigen:
    """The eigenvalues of a real matrix as rows of real and imaginary parts, and if asked its eigenvectors.

    Two neighbouring columns hold the real and imaginary parts of the first vector of a conjugate pair.
    """
    FLOATING.require(input.dtype)
    if not eigenvectors:
        return Eigen(view_as_real(eigvals(input)), nothing(input))
    values, vectors = linalg_eig(input)
    return Eigen(view_as_real(values), vectors.real.where(values.imag.unsqueeze(-2) >= 0, -vectors.imag))
