"""Dot, outer, cross and Kronecker products."""

from __future__ import annotations

from ..._backends.backend import Array, Backend
from ..._core.dispatch.declare import BOTH, EVERYDAY, EXACT_OUT, FUNCTION, OUT, composite, primitive
from ..._core.dispatch.plan import Plan
from ..._core.tensor.base import Tensor
from ..._rules.errors import ShapeError
from ..._rules.promotion import INEXACT, NUMERIC, same_dtype, to_accumulator
from ..._rules.shapes import (
    broadcast,
    match,
    require_min_rank,
    require_rank,
    wrap_axis,
)
from ..views.reshaping import reshape_to
from .contraction import contract_pair
from .kernels import needs_care, product
from .matmul import require_ranks
from .subscripts import unnamed


@primitive(BOTH | OUT | EXACT_OUT | EVERYDAY, autocast="widest")
def dot(input: Tensor, tensor: Tensor) -> Plan:
    """The sum of the products of two vectors' elements.

    [N] and [N] give a 0D tensor. Unlike NumPy's, it takes no matrices.

    >>> tt.dot(tt.tensor([1, 2]), tt.tensor([10, 100]))
    LongTensor0D(210)
    """
    require_ranks(1, 1, input=input, tensor=tensor)
    match(input.shape[0], tensor.shape[0])
    gradients = {
        "input": lambda grad, tensor: grad * tensor.conj(),
        "tensor": lambda grad, input: grad * input.conj(),
    }
    dtype, is_long = NUMERIC.require(same_dtype(input, tensor)), needs_care(input.shape[0])
    return Plan((), dtype, product if is_long else "dot", gradients, widen=not is_long)


@composite(BOTH | OUT | EXACT_OUT | EVERYDAY, autocast="widest")
def vdot(input: Tensor, other: Tensor) -> Tensor:
    """`dot` with `input` conjugated."""
    require_ranks(1, 1, input=input, other=other)
    return dot(input.conj(), other)


def products_along(x: Tensor, y: Tensor, dim: int) -> Tensor:
    """`(x * y).sum(dim)`, without the products."""
    rank = len(broadcast(x.shape, y.shape))
    axes, summed = unnamed(rank), wrap_axis(dim, rank)
    return contract_pair(
        x, y, axes[rank - x.ndim :], axes[rank - y.ndim :], axes[:summed] + axes[summed + 1 :]
    )


@composite(FUNCTION | OUT | EXACT_OUT | EVERYDAY, "linalg.vecdot", autocast="lower")
def vecdot(x: Tensor, y: Tensor, *, dim: int = -1) -> Tensor:
    """`vdot` along `dim`, broadcast over the other axes."""
    INEXACT.require(same_dtype(x, y))
    return products_along(x.conj(), y, dim)


@composite(BOTH | OUT | EVERYDAY, "outer ger")
def outer(input: Tensor, vec2: Tensor) -> Tensor:
    """The matrix of every element of one vector times every element of another.

    [M] and [N] give [M, N].

    >>> tt.outer(tt.tensor([1, 10]), tt.tensor([1, 2, 3]))
    LongTensor2D[2, 3]([[ 1,  2,  3],
                        [10, 20, 30]])
    """
    require_ranks(1, 1, input=input, vec2=vec2)
    return input.unsqueeze(1) * vec2


@composite(BOTH | OUT | EVERYDAY)
def kron(input: Tensor, other: Tensor) -> Tensor:
    """The Kronecker product: a block `element * other` for each element of `input`.

    The sizes multiply: [M, N] and [P, Q] give [M * P, N * Q].

    >>> tt.kron(tt.tensor([1, 10]), tt.tensor([1, 2, 3]))
    LongTensor1D[6]([ 1,  2,  3, 10, 20, 30])
    """
    rank = max(input.ndim, other.ndim)
    outside, inside = ((1,) * (rank - each.ndim) + tuple(each.shape) for each in (input, other))
    left = reshape_to(input, tuple(each for size in outside for each in (size, 1)))
    right = reshape_to(other, tuple(each for size in inside for each in (1, size)))
    return reshape_to(left * right, tuple(first * second for first, second in zip(outside, inside)))


@primitive(FUNCTION | OUT | EXACT_OUT | EVERYDAY, "linalg.cross", autocast="widest")
def linalg_cross(input: Tensor, other: Tensor, *, dim: int = -1) -> Plan:
    """The cross product of the vectors of three elements along `dim`.

    The other axes broadcast.

    >>> tt.linalg.cross(tt.tensor([1, 0, 0]), tt.tensor([0, 1, 0]))
    LongTensor1D[3]([0, 0, 1])
    """
    require_min_rank(input.shape, 1)
    require_rank(other.shape, input.ndim, what="other")
    axis = wrap_axis(dim, input.ndim)
    for each in (input, other):
        match(each.shape[axis], 3, f"at axis {axis}")

    def kernel(xp: Backend, left: Array, right: Array) -> Array:
        return xp.cross(left, right, axis=axis)

    gradients = {
        "input": lambda grad, other: linalg_cross(other.conj(), grad, dim=axis),
        "other": lambda grad, input: linalg_cross(grad, input.conj(), dim=axis),
    }
    dtype = NUMERIC.require(same_dtype(input, other))
    return Plan(broadcast(input.shape, other.shape), dtype, kernel, gradients)


@composite(BOTH | OUT | EXACT_OUT | EVERYDAY)
def cross(input: Tensor, other: Tensor, dim: int | None = None) -> Tensor:
    """`linalg.cross`, by default along the first axis of size 3."""
    if dim is None:
        dim = next((axis for axis, size in enumerate(input.shape) if size == 3), None)
    if dim is None:
        raise ShapeError("no axis has the size 3")
    return linalg_cross(input, other, dim=dim)


@composite(BOTH | EVERYDAY)
def trace(input: Tensor) -> Tensor:
    """The sum of a matrix's diagonal.

    [M, N] gives a 0D tensor.

    >>> tt.tensor([[1, 2], [3, 4]]).trace()
    LongTensor0D(5)
    """
    require_rank(input.shape, 2)
    return input.diagonal().sum(dtype=to_accumulator(NUMERIC.require(input.dtype)))
