"""Operators that read the elements that an index tensor names."""

from __future__ import annotations

from ..._core.dispatch.declare import BOTH, EVERYDAY, composite
from ..._core.dispatch.mutation import records
from ..._core.tensor.base import Tensor
from ..._rules.dtypes import int64
from ..._rules.errors import ShapeError, UnsupportedError
from ..._rules.promotion import require_dtype, require_index
from ..._rules.shapes import broadcast, is_literal, replaced, require_rank, wrap_axis
from ..views.broadcasting import expand
from ..views.reshaping import flatten, with_rank
from .advanced import STRICT_OUT, taken
from .selections import Along, Flat, OnAxes, Selection


def is_empty(tensor: Tensor) -> bool:
    return any(is_literal(size, 0) for size in tensor.shape)


def along_axis(input: Tensor, dim: int, index: Tensor) -> tuple[Selection, Tensor]:
    """The selection of `gather` and `scatter`, and its index. A 0-dim tensor counts as a vector of one."""
    axis = wrap_axis(dim, input.ndim)
    if is_empty(index):
        return Flat(), index.to(int64)
    require_index(index.dtype)
    if max(index.ndim, 1) != max(input.ndim, 1):
        raise ShapeError(f"the index must have the input's {input.ndim} dimensions, not {index.ndim}")
    return Along(axis) if input.ndim > 1 else Flat(negatives=False), index


def on_axis(input: Tensor, dim: int, index: Tensor, *, negatives: bool = False) -> tuple[Selection, Tensor]:
    """The selection of `index_select` and its kin, and its index as a vector."""
    axis = wrap_axis(dim, input.ndim)
    require_index(index.dtype)
    require_rank(index.shape, 0, 1, what="index")
    return OnAxes((axis,), negatives) if input.ndim else Flat(negatives), with_rank(index, 1)


@composite(BOTH | STRICT_OUT | EVERYDAY)
def gather(input: Tensor, dim: int, index: Tensor, *, sparse_grad: bool = False) -> Tensor:
    """For each element of `index`, the element of `input` at its place, with it as the `dim` coordinate.

    With `dim=1`, `result[i, j] = input[i, index[i, j]]`. `index` has the rank of `input`, and gives the
    result its shape.

    >>> scores, labels = tt.tensor([[10, 20, 30], [40, 50, 60]]), tt.tensor([2, 0])
    >>> scores.gather(1, labels[:, None])
    LongTensor2D[2, 1]([[30],
                        [40]])
    """
    if sparse_grad and records(input):
        raise UnsupportedError("sparse_grad is not supported; ask for a dense gradient")
    selection, index = along_axis(input, dim, index)
    return taken(input, (index,), selection)


@composite(BOTH | STRICT_OUT | EVERYDAY)
def index_select(input: Tensor, dim: int, index: Tensor) -> Tensor:
    """A copy of the positions along `dim` that a vector names.

    That axis gets the length of `index`, and the others stay.

    >>> tt.tensor([[1, 2, 3], [4, 5, 6]]).index_select(1, tt.tensor([2, 0]))
    LongTensor2D[2, 2]([[3, 1],
                        [6, 4]])
    """
    selection, index = on_axis(input, dim, index)
    result = taken(input, (index,), selection)
    return result if input.ndim else result.reshape(())


@composite(BOTH | STRICT_OUT | EVERYDAY)
def take(input: Tensor, index: Tensor) -> Tensor:
    """The elements that `index` names by their place in order, in the shape of `index`."""
    require_dtype(index.dtype, (int64,), "index")
    return taken(input, (index,), Flat())


@composite(BOTH | STRICT_OUT | EVERYDAY)
def take_along_dim(input: Tensor, indices: Tensor, dim: int | None = None) -> Tensor:
    """`gather` that broadcasts the other axes. Without `dim`, both tensors are flattened.

    It suits the indices from `argsort`, `topk`, or `argmax` with `keepdim`.

    >>> x = tt.tensor([[3, 1, 2]])
    >>> x.take_along_dim(x.argsort(1), 1)
    LongTensor2D[1, 3]([[1, 2, 3]])
    """
    require_dtype(indices.dtype, (int64,), "indices")
    if dim is None:
        return taken(input, (flatten(indices),), Flat(negatives=False))
    require_rank(indices.shape, input.ndim, what="indices")
    axis = wrap_axis(dim, input.ndim, scalar_has_axis=False)
    shape = broadcast(*(replaced(each.shape, axis, 1) for each in (input, indices)))
    source, index = (expand(each, replaced(shape, axis, each.shape[axis])) for each in (input, indices))
    return taken(source, (index,), Along(axis, negatives=True))
