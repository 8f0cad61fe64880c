"""The matrix product, and its forms for fixed ranks."""

from __future__ import annotations

from collections.abc import Callable

from ..._backends.backend import Array, Backend
from ..._core.dispatch.declare import BOTH, EVERYDAY, EXACT_OUT, OUT, composite, primitive
from ..._core.dispatch.plan import Kernel, Plan, Prepared
from ..._core.tensor.base import Tensor
from ..._rules.promotion import NUMERIC, same_dtype
from ..._rules.shapes import (
    Shape,
    at_most,
    broadcast,
    is_literal,
    match,
    numel,
    require_min_rank,
    require_rank,
)
from ..views.reshaping import reshape_to

_SMALL_RESULT = 4096


class MatrixProduct:
    """The rule, kernel and gradients of `input @ other`, for the operators that are built around one."""

    def __init__(self, left: Shape, right: Shape, other_name: str = "other") -> None:
        require_min_rank(left, 1)
        require_min_rank(right, 1, other_name)
        self.left, self.right = left, right
        self.inner = match(left[-1], right[-2 if len(right) > 1 else 0])
        self.columns = right[-1:] if len(right) > 1 else ()
        self.shape = (*broadcast(left[:-2], right[:-2]), *left[-2:-1], *self.columns)
        # A batch against one matrix is a single large product, which BLAS does faster than many small ones.
        self.folds = len(left) > 2 and len(right) <= 2

    def kernel(self) -> Callable[[Backend, Array, Array], Array]:
        shape, folded = self.shape, (numel(self.left[:-1]), self.inner)
        if is_literal(self.inner, 1) and min(len(self.left), len(self.right)) > 1:
            # NumPy does not hand a column times a row to BLAS.
            return lambda xp, left, right: left * right
        if self.folds:
            return lambda xp, left, right: xp.matmul(left.reshape(folded), right).reshape(shape)
        return lambda xp, left, right: xp.matmul(left, right)

    def _as_matrices(self, grad: Tensor) -> Tensor:
        grad = grad.unsqueeze(-1) if len(self.right) == 1 else grad
        return grad.unsqueeze(-2) if len(self.left) == 1 else grad

    def left_gradient(self, grad: Tensor, right: Tensor) -> Tensor:
        return matmul(self._as_matrices(grad), (right.unsqueeze(-1) if right.ndim == 1 else right).mH)

    def right_gradient(self, grad: Tensor, left: Tensor) -> Tensor:
        if self.folds:
            rows = numel(self.left[:-1])
            return matmul(reshape_to(left, (rows, self.inner)).mH, reshape_to(grad, (rows, *self.columns)))
        product = matmul((left.unsqueeze(0) if left.ndim == 1 else left).mH, self._as_matrices(grad))
        return product.squeeze(-1) if len(self.right) == 1 else product


@primitive(BOTH | OUT | EXACT_OUT | EVERYDAY, "matmul linalg.matmul", symbol="@", autocast="lower")
def matmul(input: Tensor, other: Tensor) -> Plan:
    """The matrix product, broadcast over leading axes. A vector counts as a row or a column."""
    product = MatrixProduct(input.shape, other.shape)
    gradients = {
        "input": lambda grad, other: product.left_gradient(grad, other),
        "other": lambda grad, input: product.right_gradient(grad, input),
    }
    dtype = NUMERIC.require(same_dtype(input, other))
    kernel: Kernel = product.kernel()
    if input.ndim == other.ndim == 2 and not is_literal(product.inner, 1):
        # `dot` starts sooner, but clears its result first.
        is_small = at_most(numel(product.shape), _SMALL_RESULT)
        kernel = Prepared(lambda xp: xp.ndarray.dot, exact=True) if is_small else "matmul"
    return Plan(product.shape, dtype, kernel, gradients)


def require_ranks(*ranks: int, **tensors: Tensor) -> None:
    for rank, (name, tensor) in zip(ranks, tensors.items()):
        require_rank(tensor.shape, rank, what=name)


def require_batches(**tensors: Tensor) -> None:
    """Two batches of equally many matrices."""
    require_ranks(3, 3, **tensors)
    first, second = tensors.values()
    match(first.shape[0], second.shape[0], "at the batch axis")


@composite(BOTH | OUT | EXACT_OUT | EVERYDAY)
def mm(input: Tensor, mat2: Tensor) -> Tensor:
    """The product of two matrices."""
    require_ranks(2, 2, input=input, mat2=mat2)
    return matmul(input, mat2)


@composite(BOTH | OUT | EXACT_OUT | EVERYDAY)
def bmm(input: Tensor, mat2: Tensor) -> Tensor:
    """The products of two batches of matrices, without broadcasting."""
    require_batches(input=input, mat2=mat2)
    return matmul(input, mat2)


@composite(BOTH | OUT | EXACT_OUT | EVERYDAY)
def mv(input: Tensor, vec: Tensor) -> Tensor:
    """The product of a matrix and a vector."""
    require_ranks(2, 1, input=input, vec=vec)
    return matmul(input, vec)
