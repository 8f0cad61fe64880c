"""A matrix product with something added, each in one kernel."""

from __future__ import annotations

from collections.abc import Callable

from ..._backends.backend import Array, Backend
from ..._backends.tiles import wide
from ..._core.dispatch.declare import (
    EVERY_FORM,
    EXACT_OUT,
    FUNCTION,
    INPLACE_FUNCTION,
    OUT,
    composite,
    primitive,
)
from ..._core.dispatch.plan import Gradient, Plan, Prepared
from ..._core.tensor.base import Tensor
from ..._rules import dtypes
from ..._rules.dtypes import widened
from ..._rules.errors import DTypeError
from ..._rules.promotion import NUMERIC, Number, is_inexact, result_type, same_dtype, scalar_dtype
from ..._rules.shapes import match, numel, require_broadcasts_to, require_min_rank, require_rank
from ..views.reshaping import reshape_to
from .kernels import is_bulky
from .kernels import product as careful_product
from .matmul import MatrixProduct, large_product, matmul, require_batches, require_ranks


@primitive(FUNCTION | OUT | EXACT_OUT, "nn.functional.linear", autocast="lower")
def linear(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Plan:
    """`input @ weight.T + bias`.

    [..., in], with a `weight` of [out, in] and a `bias` of [out], gives [..., out].

    >>> F.linear(tt.randn(8, 5, 3), tt.randn(4, 3)).shape
    typedtensor.Size([8, 5, 4])
    """
    require_min_rank(input.shape, 1)
    require_rank(weight.shape, 1, 2, what="weight")
    *batch, width = input.shape
    outputs = weight.shape[:-1]
    shape, rows = (*batch, *outputs), numel(batch)
    folded = (rows, match(width, weight.shape[-1], "at axis -1 of input"))
    dtype = NUMERIC.require(same_dtype(input, weight, bias))
    if bias is not None:
        require_broadcasts_to(bias.shape, shape, "bias")

    def small(array: Array, matrix: Array, offset: Array | None) -> Array:
        result = (array.reshape(folded) @ matrix.T).reshape(shape) if len(batch) > 1 else array @ matrix.T
        if offset is not None:
            result += offset
        return result

    def kernel(xp: Backend) -> Callable[..., Array]:
        if is_bulky(xp, input.shape, weight.shape[::-1], dtype):
            return lambda array, matrix, offset: large_product(xp, array, matrix.T, offset)
        if widened(dtype) is dtype:
            return small
        return lambda *arrays: small(*[None if each is None else wide(xp, each) for each in arrays])

    def input_gradient(grad: Tensor, weight: Tensor) -> Tensor:
        return matmul(grad, weight.conj()) if outputs else grad.unsqueeze(-1) * weight.conj()

    def weight_gradient(grad: Tensor, input: Tensor) -> Tensor:
        grad = reshape_to(grad, (rows, *outputs))
        return matmul(grad.mT if outputs else grad, reshape_to(input, folded).conj())

    gradients: Gradient = {"input": input_gradient, "weight": weight_gradient, "bias": lambda grad: grad}
    return Plan(shape, dtype, Prepared(kernel), gradients, widen=False)


def _scaled(grad: Tensor, factor: Number) -> Tensor:
    return grad if factor == 1 else grad * factor.conjugate()


@primitive(autocast="lower")
def _add_product(input: Tensor, left: Tensor, right: Tensor, beta: Number, alpha: Number) -> Plan:
    product = MatrixProduct(left.shape, right.shape)
    require_broadcasts_to(input.shape, product.shape)
    dtype = same_dtype(input, left, right)
    if not dtype.is_complex and (isinstance(beta, complex) or isinstance(alpha, complex)):
        raise DTypeError(f"beta and alpha cannot be complex for a {dtype.name} result")

    def kernel(xp: Backend) -> Callable[..., Array]:
        multiply, is_large = product.kernel(xp, dtype), is_bulky(xp, left.shape, right.shape, dtype)
        if is_large and alpha == beta == 1:
            return lambda addend, left, right: large_product(xp, left, right, addend)

        def scaled(addend: Array, *factors: Array) -> Array:
            result, addend = (
                careful_product(xp, *factors) if is_large else multiply(*factors),
                wide(xp, addend),
            )
            if alpha != 1:
                result *= xp.scalar(alpha, result.dtype)
            if beta != 0:
                result += addend if beta == 1 else addend * xp.scalar(beta, result.dtype)
            return result

        return scaled

    gradients: Gradient = {
        "input": lambda grad: _scaled(grad, beta),
        "left": lambda grad, right: product.left_gradient(_scaled(grad, alpha), right),
        "right": lambda grad, left: product.right_gradient(_scaled(grad, alpha), left),
    }
    return Plan(product.shape, dtype, Prepared(kernel), gradients, widen=False)


def _add_numeric_product(input: Tensor, left: Tensor, right: Tensor, beta: Number, alpha: Number) -> Tensor:
    NUMERIC.require(left.dtype)
    return _add_product(input, left, right, beta, alpha)


@composite(EVERY_FORM | EXACT_OUT)
def addmm(input: Tensor, mat1: Tensor, mat2: Tensor, *, beta: Number = 1, alpha: Number = 1) -> Tensor:
    """`beta * input + alpha * (mat1 @ mat2)`. With a `beta` of 0, `input` is not read.

    [M, K] and [K, N] give [M, N], to which `input` is broadcast.

    >>> tt.addmm(tt.randn(4), tt.randn(2, 3), tt.randn(3, 4)).shape
    typedtensor.Size([2, 4])
    """
    require_ranks(2, 2, mat1=mat1, mat2=mat2)
    return _add_numeric_product(input, mat1, mat2, beta, alpha)


@composite(EVERY_FORM | EXACT_OUT | INPLACE_FUNCTION)
def addmv(input: Tensor, mat: Tensor, vec: Tensor, *, beta: Number = 1, alpha: Number = 1) -> Tensor:
    """`beta * input + alpha * (mat @ vec)`. With a `beta` of 0, `input` is not read."""
    require_ranks(2, 1, mat=mat, vec=vec)
    return _add_numeric_product(input, mat, vec, beta, alpha)


@composite(EVERY_FORM | EXACT_OUT)
def baddbmm(input: Tensor, batch1: Tensor, batch2: Tensor, *, beta: Number = 1, alpha: Number = 1) -> Tensor:
    """`beta * input + alpha * bmm(batch1, batch2)`. With a `beta` of 0, `input` is not read.

    [B, M, K] and [B, K, N] give [B, M, N], to which `input` is broadcast.

    >>> tt.baddbmm(tt.randn(2, 4), tt.randn(8, 2, 3), tt.randn(8, 3, 4)).shape
    typedtensor.Size([8, 2, 4])
    """
    require_batches(batch1=batch1, batch2=batch2)
    return _add_numeric_product(input, batch1, batch2, beta, alpha)


@composite(EVERY_FORM | EXACT_OUT)
def addbmm(input: Tensor, batch1: Tensor, batch2: Tensor, *, beta: Number = 1, alpha: Number = 1) -> Tensor:
    """`beta * input + alpha * bmm(batch1, batch2).sum(0)`. With a `beta` of 0, `input` is not read."""
    require_batches(batch1=batch1, batch2=batch2)
    count, rows, width = batch1.shape
    inner = count * match(width, batch2.shape[1])
    left = reshape_to(batch1.transpose(0, 1), (rows, inner))
    return _add_numeric_product(input, left, reshape_to(batch2, (inner, batch2.shape[2])), beta, alpha)


@composite(EVERY_FORM)
def addr(input: Tensor, vec1: Tensor, vec2: Tensor, *, beta: Number = 1, alpha: Number = 1) -> Tensor:
    """`beta * input + alpha * outer(vec1, vec2)`. With a `beta` of 0, `input` is not read."""
    require_ranks(1, 1, vec1=vec1, vec2=vec2)
    dtype = result_type(input, vec1, vec2)
    for name, factor in (("beta", beta), ("alpha", alpha)):
        kind = scalar_dtype(factor)
        if (kind is dtypes.bool_ and dtype is not kind) or (is_inexact(kind) and not is_inexact(dtype)):
            raise DTypeError(f"{name} cannot be {kind.name} for a {dtype.name} result")
    return _add_product(
        input.to(dtype), vec1.to(dtype).unsqueeze(1), vec2.to(dtype).unsqueeze(0), beta, alpha
    )
