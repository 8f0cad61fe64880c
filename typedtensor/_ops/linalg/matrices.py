"""What the operators on batches of matrices share: their checks, and pieces of kernels and gradients."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NoReturn

import numpy as np

from ..._backends.backend import Array, Backend
from ..._core.dispatch.declare import EXACT_OUT, FUNCTION, OUT, Form, composite, primitive, public
from ..._core.dispatch.plan import Plan
from ..._core.tensor.base import Tensor
from ..._rules import dtypes
from ..._rules.errors import TensorError, UnsupportedError
from ..._rules.promotion import require_dtype, same_dtype
from ..._rules.shapes import Shape, broadcast, match, require_min_rank, show

SINGULAR = "is singular: its pivot {} is zero"
_LAPACK_DTYPES = (dtypes.float32, dtypes.float64, dtypes.complex64, dtypes.complex128)


@public("linalg.LinAlgError")
class LinAlgError(TensorError):
    """A matrix is singular, is not positive-definite, or cannot be decomposed.

    >>> tt.linalg.inv(tt.zeros(2, 2))
    Traceback (most recent call last):
    LinAlgError: linalg.inv: [2, 2]: the matrix is singular: its pivot 1 is zero
    """


def routine(names: str = "", forms: Form = FUNCTION | OUT | EXACT_OUT) -> composite:
    """Declares a public operator that has no half-precision form, so that autocast widens its operands."""
    return composite(forms, names, autocast="float32")


def matrix_sizes(matrix: Tensor, what: str = "input") -> tuple[Shape, int, int]:
    """The batch shape, rows and columns of matrices that LAPACK could take."""
    require_min_rank(matrix.shape, 2, what)
    require_dtype(matrix.dtype, _LAPACK_DTYPES, what)
    *batch, rows, columns = matrix.shape
    return tuple(batch), rows, columns


def square_size(matrix: Tensor, what: str = "input") -> int:
    """The size of square matrices of any dtype."""
    require_min_rank(matrix.shape, 2, what)
    return match(matrix.shape[-2], matrix.shape[-1], f"in {what}, which must be square")


def square_sizes(matrix: Tensor, what: str = "input") -> tuple[Shape, int]:
    return matrix_sizes(matrix, what)[0], square_size(matrix, what)


def solution_shape(A: Tensor, B: Tensor) -> Shape:
    """The shape of `X` in `A @ X = B`."""
    batch, rows, columns = matrix_sizes(A, "A")
    require_min_rank(B.shape, 2, "B")
    same_dtype(A, B)
    match(rows, B.shape[-2], "in the number of equations")
    return (*broadcast(batch, B.shape[:-2], trailing=2), columns, B.shape[-1])


def holds_vectors(A: Tensor, B: Tensor) -> bool:
    """Whether the right-hand side is a vector, or a vector for each matrix."""
    return B.ndim == 1 or (B.ndim == A.ndim - 1 and tuple(B.shape) == tuple(A.shape[:-1]))


def transposed(matrix: Tensor, what: str) -> Tensor:
    require_min_rank(matrix.shape, 2, what)
    return matrix.mT


def nothing(like: Tensor, dtype: dtypes.DType | None = None) -> Tensor:
    """What stands for a result that was not asked for."""
    return like.new_zeros((0,), dtype=dtype)


@primitive()
def identity(like: Tensor) -> Plan:
    """One matrix with ones on its diagonal, of the size of those in `like`."""
    shape, dtype = like.shape[-2:], like.dtype
    return Plan(shape, dtype, lambda xp, _: xp.eye(*shape, dtype=dtype._numpy))


def diagonal_of(matrix: Tensor) -> Tensor:
    return matrix.diagonal(0, -2, -1)


def no_gradient(reason: str) -> Callable[[object], NoReturn]:
    def refuse(grad: object) -> NoReturn:
        raise UnsupportedError(reason)

    return refuse


def adjoint(array: Array) -> Array:
    return array.conj().swapaxes(-1, -2)


def require_success(xp: Backend, info: Array, fact: str) -> None:
    """Raises for the first matrix whose LAPACK status is not zero. `fact` has a place for that status."""
    if info.any():
        codes = xp.to_host(info)
        index = tuple(map(int, np.argwhere(np.atleast_1d(codes))[0][: codes.ndim]))
        raise LinAlgError(f"the matrix{f' at {show(index)}' if index else ''} {fact.format(codes[index])}")


def attempt(xp: Backend, function: Callable[..., Array], *arguments: object) -> Array | None:
    """The result of a routine of `xp.linalg`, unless it failed, which CuPy shows only by its values."""
    try:
        result = function(*arguments)
    except np.linalg.LinAlgError:
        return None
    return result if xp.isfinite(result).all() else None


def on_finite(xp: Backend, iterate: Callable[[Array], Sequence[Array]], array: Array) -> Sequence[Array]:
    """Runs an iterative routine, which might never stop on NaN or infinity. Such matrices give NaN."""
    try:
        if xp.isfinite(array).all():
            return iterate(array)
        finite = xp.isfinite(array).all((-2, -1))
        results = iterate(xp.where(finite[..., None, None], array, xp.zeros((), array.dtype)))
    except np.linalg.LinAlgError:
        raise LinAlgError("the algorithm did not converge") from None
    masks = (finite.reshape(finite.shape + (1,) * (each.ndim - finite.ndim)) for each in results)
    return [xp.where(mask, each, xp.nan) for mask, each in zip(masks, results)]


def solve_together(solve: Callable[[Array, Array], Array], matrix: Array, sides: Array) -> Array:
    """`solve(matrix, sides)`, where a batch against a single matrix is one system with many columns."""
    if matrix.size != matrix.shape[-1] ** 2 or sides.ndim == 2 or not sides.size:
        return solve(matrix, sides)
    moved = sides.swapaxes(0, -2)
    solution = solve(matrix.reshape(matrix.shape[-2:]), moved.reshape(len(moved), -1))
    return solution.reshape(moved.shape).swapaxes(0, -2)[(None,) * (matrix.ndim - sides.ndim)]
