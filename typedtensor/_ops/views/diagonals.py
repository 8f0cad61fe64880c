"""The diagonals and triangles of matrices."""

from __future__ import annotations

from ..._backends.backend import Array, Backend
from ..._backends.formulas.fusing import evaluate
from ..._core.dispatch.declare import BOTH, EVERY_FORM, EVERYDAY, FUNCTION, OUT, composite, primitive
from ..._core.dispatch.plan import Plan
from ..._core.tensor.base import Tensor
from ..._rules.errors import ArgumentError
from ..._rules.shapes import Shape, at_most, require_min_rank, require_rank, wrap_axis
from ..._rules.symbolic import provably_less
from ..._rules.unknown import unknown_size
from .axes import movedim
from .reshaping import flatten
from .strided import restrided


def _matrix_axes(dim1: int, dim2: int, rank: int) -> tuple[int, int]:
    first, second = wrap_axis(dim1, rank), wrap_axis(dim2, rank)
    if first == second:
        raise ArgumentError(f"dim1 {dim1} and dim2 {dim2} are the same axis")
    return first, second


def _corner(offset: int) -> tuple[int, int]:
    """The row and the column at which a diagonal starts."""
    return (0, offset) if at_most(0, offset) else (-offset, 0)


def _shorter(first: int, second: int) -> int:
    if provably_less(first, second + 1):
        return first
    return second if provably_less(second, first + 1) else unknown_size()


@primitive(BOTH | EVERYDAY)
def diagonal(input: Tensor, offset: int = 0, dim1: int = 0, dim2: int = 1) -> Plan:
    """A view of one diagonal of the matrices in two axes, as a last axis. A positive offset lies above.

    The axes are the first two by default, so a batch of matrices needs them named.

    >>> tt.randn(5, 3, 3).diagonal(dim1=-2, dim2=-1).shape
    typedtensor.Size([5, 3])
    """
    (rows, columns), (row, column) = _matrix_axes(dim1, dim2, input.ndim), _corner(offset)
    others = [axis for axis in range(input.ndim) if axis not in (rows, columns)]
    length = _shorter(input.shape[rows] - row, input.shape[columns] - column)

    def place(strides: Shape) -> tuple[Shape, int]:
        step, start = strides[rows] + strides[columns], row * strides[rows] + column * strides[columns]
        return (*(strides[axis] for axis in others), step), start

    shape = (*(input.shape[axis] for axis in others), length if at_most(0, length) else 0)
    return restrided(input, shape, place)


@composite(FUNCTION | EVERYDAY, "linalg.diagonal")
def linalg_diagonal(A: Tensor, *, offset: int = 0, dim1: int = -2, dim2: int = -1) -> Tensor:
    """`diagonal`, by default of the last two axes."""
    return diagonal(A, offset, dim1, dim2)


@primitive()
def _as_diagonal(input: Tensor, offset: int) -> Plan:
    (row, column), length = _corner(offset), input.shape[-1]
    side = length + row + column

    def kernel(xp: Backend, array: Array) -> Array:
        flat = xp.zeros((*array.shape[:-1], side * side), array.dtype)
        flat[..., row * side + column :: side + 1][..., :length] = array
        return flat.reshape(shape)

    shape = (*input.shape[:-1], side, side)
    return Plan(shape, input.dtype, kernel, lambda grad: diagonal(grad, offset, -2, -1), widen=False)


@composite(BOTH | EVERYDAY)
def diag_embed(input: Tensor, offset: int = 0, dim1: int = -2, dim2: int = -1) -> Tensor:
    """Square matrices in `dim1` and `dim2` that have the last axis as a diagonal and zeros elsewhere.

    [..., N] gives [..., N, N], and an `offset` makes the matrices larger by its size.

    >>> tt.diag_embed(tt.randn(5, 3)).shape
    typedtensor.Size([5, 3, 3])
    """
    axes = _matrix_axes(dim1, dim2, input.ndim + 1)
    return movedim(_as_diagonal(input, offset), (-2, -1), axes).contiguous()


@composite(BOTH | OUT | EVERYDAY)
def diag(input: Tensor, diagonal: int = 0) -> Tensor:
    """A matrix with a vector as its diagonal, or a copy of a matrix's diagonal.

    [N] gives [N, N], and [N, N] gives [N]. A positive `diagonal` lies above the main one. For batches, see
    `diag_embed` and `diagonal`.

    >>> tt.diag(tt.tensor([1, 2]))
    LongTensor2D[2, 2]([[1, 0],
                        [0, 2]])
    """
    require_rank(input.shape, 1, 2)
    return _as_diagonal(input, diagonal) if input.ndim == 1 else input.diagonal(diagonal).clone()


@composite(BOTH | EVERYDAY)
def diagflat(input: Tensor, offset: int = 0) -> Tensor:
    """A matrix with all the elements as its diagonal."""
    return _as_diagonal(flatten(input), offset)


def _within(xp: Backend, array: Array, low: Array, high: Array) -> Array:
    return xp.where(low <= high, array, xp.zero(array.dtype))


def _triangle(input: Tensor, diagonal: int, name: str) -> Plan:
    require_min_rank(input.shape, 2)

    def kernel(xp: Backend, array: Array) -> Array:
        rows, columns = input.shape[-2:]
        edges, places = xp.positions(rows, 1) + max(-rows, min(diagonal, columns)), xp.positions(columns)
        result = xp.empty(array.shape, array.dtype)
        evaluate(xp, _within, (array, *((places, edges) if name == "tril" else (edges, places))), (result,))
        return result

    return Plan(input.shape, input.dtype, kernel, lambda grad: getattr(grad, name)(diagonal), widen=False)


@primitive(EVERY_FORM | EVERYDAY)
def tril(input: Tensor, diagonal: int = 0) -> Plan:
    """The matrices with zeros above a diagonal.

    [..., M, N] keeps its shape. `diagonal` is the last one kept: 0 is the main one, and positive ones lie
    above it.

    >>> tt.ones(3, 3).tril()
    FloatTensor2D[3, 3]([[1., 0., 0.],
                         [1., 1., 0.],
                         [1., 1., 1.]])
    """
    return _triangle(input, diagonal, "tril")


@primitive(EVERY_FORM | EVERYDAY)
def triu(input: Tensor, diagonal: int = 0) -> Plan:
    """The matrices with zeros below a diagonal.

    [..., M, N] keeps its shape. `diagonal` is the first one kept, so 1 marks what a causal model must not
    see.

    >>> tt.ones(3, 3).triu(1)
    FloatTensor2D[3, 3]([[0., 1., 1.],
                         [0., 0., 1.],
                         [0., 0., 0.]])
    """
    return _triangle(input, diagonal, "triu")
