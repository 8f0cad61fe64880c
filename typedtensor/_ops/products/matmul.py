"""The matrix product, and its forms for fixed ranks."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial

from ..._backends.backend import Array, Backend
from ..._backends.tiles import overlaps, wide
from ..._core.dispatch.declare import BOTH, EVERYDAY, EXACT_OUT, OUT, composite, primitive
from ..._core.dispatch.plan import Plan, Prepared
from ..._core.tensor.base import Tensor
from ..._rules.dtypes import DType, widened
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
from .contraction import contract_pair
from .kernels import compiled_product, is_bulky
from .kernels import product as careful_product
from .subscripts import unnamed

_SMALL_RESULT = 4096


def large_product(xp: Backend, left: Array, right: Array, addend: Array = None) -> Array:
    if (found := compiled_product(xp, left, right, left.dtype, addend)) is not None:
        return found
    if left.ndim > 2 and right.ndim <= 2 and not overlaps(left):
        rows = left.reshape(numel(left.shape[:-1]), left.shape[-1])
        found = careful_product(xp, rows, right).reshape((*left.shape[:-1], *right.shape[1:]))
    else:
        found = careful_product(xp, left, right)
    if addend is not None:
        found += wide(xp, addend)
    return found


def summed_product(left: Tensor, right: Tensor, shape: Shape) -> Tensor:
    """`left @ right` as the gradient of matrices of `shape`: it is summed over the batch that they lack."""
    if left._spec.shape[:-2] == right._spec.shape[:-2] == shape[:-2]:
        return matmul(left, right)
    batch = broadcast(left.shape[:-2], right.shape[:-2], trailing=2)
    if numel(batch) == numel(shape[:-2]):
        return matmul(left, right)
    axes = unnamed(len(batch))
    first, second, own = (axes[len(axes) - len(each[:-2]) :] for each in (left.shape, right.shape, shape))
    kept = "".join(each for each, size in zip(own, shape) if size != 1)
    found = contract_pair(left, right, f"{first}ik", f"{second}kj", f"{kept}ij")
    return reshape_to(found, (*shape[:-2], *found.shape[-2:]))


class MatrixProduct:
    """The rule, kernel and gradients of `input @ other`, for the operators that are built around one."""

    def __init__(self, left: Shape, right: Shape, other_name: str = "other") -> None:
        require_min_rank(left, 1)
        require_min_rank(right, 1, other_name)
        self.left, self.right = left, right
        self.inner = match(left[-1], right[-2 if len(right) > 1 else 0])
        self.columns = right[-1:] if len(right) > 1 else ()
        self.shape = (*broadcast(left[:-2], right[:-2], trailing=2), *left[-2:-1], *self.columns)
        # A batch against one matrix is a single large product, which BLAS does faster than many small ones.
        self.folds = len(left) > 2 and len(right) <= 2

    def kernel(self, xp: Backend, dtype: DType) -> Callable[[Array, Array], Array]:
        """It takes halves as they are."""
        shape, folded = self.shape, (numel(self.left[:-1]), self.inner)
        multiply: Callable[[Array, Array], Array]
        if is_bulky(xp, self.left, self.right, dtype) and (self.inner != 1 or xp.compiles_from < math.inf):
            return partial(large_product, xp)
        if self.inner == 1 and min(len(self.left), len(self.right)) > 1:
            # NumPy does not hand a column times a row to BLAS.
            multiply = xp.multiply
        elif len(self.left) == len(self.right) == 2 and numel(shape) <= _SMALL_RESULT:
            # `dot` starts sooner, but clears its result first.
            multiply = xp.ndarray.dot
        elif self.folds:
            multiply = lambda left, right: xp.matmul(left.reshape(folded), right).reshape(shape)  # noqa: E731
        else:
            multiply = xp.matmul
        if widened(dtype) is dtype:
            return multiply
        return lambda left, right: multiply(wide(xp, left), wide(xp, right))

    def _as_matrices(self, grad: Tensor) -> Tensor:
        grad = grad.unsqueeze(-1) if len(self.right) == 1 else grad
        return grad.unsqueeze(-2) if len(self.left) == 1 else grad

    def left_gradient(self, grad: Tensor, right: Tensor) -> Tensor:
        matrices = right.unsqueeze(-1) if right.ndim == 1 else right
        return summed_product(self._as_matrices(grad), matrices.mH, self.left)

    def right_gradient(self, grad: Tensor, left: Tensor) -> Tensor:
        if self.folds:
            rows = numel(self.left[:-1])
            return matmul(reshape_to(left, (rows, self.inner)).mH, reshape_to(grad, (rows, *self.columns)))
        product = summed_product(
            (left.unsqueeze(0) if left.ndim == 1 else left).mH, self._as_matrices(grad), self.right
        )
        return product.squeeze(-1) if len(self.right) == 1 else product


@primitive(BOTH | OUT | EXACT_OUT | EVERYDAY, "matmul linalg.matmul", symbol="@", autocast="lower")
def matmul(input: Tensor, other: Tensor) -> Plan:
    """The matrix product, broadcast over leading axes. A vector counts as a row or a column.

    [..., M, K] @ [..., K, N] gives [..., M, N]. The axis that a vector lacks is missing from the result. The
    dtypes must match.

    >>> (tt.randn(8, 2, 3) @ tt.randn(3, 4)).shape
    typedtensor.Size([8, 2, 4])
    >>> (tt.randn(2, 3) @ tt.randn(3)).shape
    typedtensor.Size([2])
    """
    product = MatrixProduct(input.shape, other.shape)
    gradients = {
        "input": lambda grad, other: product.left_gradient(grad, other),
        "other": lambda grad, input: product.right_gradient(grad, input),
    }
    dtype = NUMERIC.require(same_dtype(input, other))
    is_small = (
        input.ndim == other.ndim == 2
        and not is_literal(product.inner, 1)
        and at_most(numel(product.shape), _SMALL_RESULT)
    )
    kernel = Prepared(lambda xp: product.kernel(xp, dtype), exact=is_small)
    return Plan(product.shape, dtype, kernel, gradients, widen=False)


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
    """The product of two matrices.

    [M, K] and [K, N] give [M, N]. For other ranks, use `matmul`.

    >>> tt.mm(tt.randn(2, 3), tt.randn(3, 4)).shape
    typedtensor.Size([2, 4])
    """
    require_ranks(2, 2, input=input, mat2=mat2)
    return matmul(input, mat2)


@composite(BOTH | OUT | EXACT_OUT | EVERYDAY)
def bmm(input: Tensor, mat2: Tensor) -> Tensor:
    """The products of two batches of matrices, without broadcasting.

    [B, M, K] and [B, K, N] give [B, M, N].

    >>> tt.bmm(tt.randn(8, 2, 3), tt.randn(8, 3, 4)).shape
    typedtensor.Size([8, 2, 4])
    """
    require_batches(input=input, mat2=mat2)
    return matmul(input, mat2)


@composite(BOTH | OUT | EXACT_OUT | EVERYDAY)
def mv(input: Tensor, vec: Tensor) -> Tensor:
    """The product of a matrix and a vector.

    [M, K] and [K] give [M].

    >>> tt.mv(tt.tensor([[1, 2], [3, 4]]), tt.tensor([10, 1]))
    LongTensor1D[2]([12, 34])
    """
    require_ranks(2, 1, input=input, vec=vec)
    return matmul(input, vec)
