"""Looking up rows of a table."""

from __future__ import annotations

from ..._backends.backend import Array, Backend
from ..._core import modes
from ..._core.dispatch.declare import EVERYDAY, FUNCTION, PUBLIC, composite, primitive
from ..._core.dispatch.mutation import records
from ..._core.dispatch.plan import Plan
from ..._core.dispatch.step import MAX_BYTES
from ..._core.tensor.base import Tensor
from ..._rules.dtypes import int64, widened
from ..._rules.errors import ArgumentError, OutOfMemoryError
from ..._rules.promotion import FLOATING, require_dtype, require_index
from ..._rules.shapes import at_most, is_literal, require_rank, wrap_index
from ..._rules.unknown import unknown_size
from ..views.reshaping import flatten, unsqueeze
from .advanced import Write, mask_positions, read, spread, taken
from .selections import Along, OnAxes

ROWS = OnAxes((0,), negatives=False)


def frequencies(indices: Tensor, count: int) -> Tensor:
    """How often each index, which is below `count`, occurs."""
    return taken(spread(indices.new_ones(indices.shape), (indices,), ROWS, (count,)), (indices,), ROWS)


@primitive()
def _rows(
    weight: Tensor, indices: Tensor, padding_idx: int | None, scale_grad_by_freq: bool, sparse: bool
) -> Plan:
    require_rank(weight.shape, 2, what="weight")
    require_index(indices.dtype, "the indices")
    shape = weight.shape

    def sparse_gradient(grad: Tensor, indices: Tensor) -> Tensor:
        places, rows = flatten(indices), grad.reshape(indices.numel(), shape[1])
        if padding_idx is not None:
            places, rows = places[places != padding_idx], rows[places != padding_idx]
        # Sparse tensors are built on the dense operators, so their constructor is found by name.
        result: Tensor = PUBLIC["sparse_coo_tensor"](unsqueeze(places, 0), rows, shape)
        return result

    def gradient(grad: Tensor, indices: Tensor) -> Tensor:
        if scale_grad_by_freq:
            grad = grad / unsqueeze(frequencies(indices, shape[0]), -1)
        result = spread(grad, (indices,), ROWS, shape)
        if padding_idx is not None:
            result[padding_idx] = 0
        return result

    return Plan(
        (*indices.shape, shape[1]),
        weight.dtype,
        lambda xp, table, index: read(xp, *ROWS.locate(xp, table, (index,))),
        {"weight": sparse_gradient if sparse else gradient},
        widen=False,
    )


def padding_row_of(weight: Tensor, padding_idx: int | None) -> int | None:
    require_rank(weight.shape, 2, what="weight")
    return None if padding_idx is None else wrap_index(padding_idx, weight.shape[0], 0)


@composite(FUNCTION)
def embedding_renorm_(input: Tensor, indices: Tensor, max_norm: float, norm_type: float) -> Tensor:
    """Scales down, in place, each row that `indices` names and whose norm exceeds `max_norm`."""
    require_rank(input.shape, 2, what="weight")
    FLOATING.require(input.dtype, "weight")
    require_index(indices.dtype, "the indices")
    selection, index = OnAxes((0,)), flatten(indices)
    if index._data is not None and index.shape[0] > input.shape[0]:
        counts = spread(index.new_ones(()).expand(index.shape), (index,), selection, input.shape[:1])
        index = flatten(mask_positions(counts))
    rows = taken(input, (index,), selection).to(widened(input.dtype))
    norms = rows.norm(norm_type, 1, keepdim=True)
    scales = ((norms + 1e-7).reciprocal() * max_norm).masked_fill(~(norms > max_norm), 1)
    return Write(input, selection, (index,), (rows * scales).to(input.dtype)).in_place()


@composite(FUNCTION | EVERYDAY, "nn.functional.embedding")
def embedding(
    input: Tensor,
    weight: Tensor,
    padding_idx: int | None = None,
    max_norm: float | None = None,
    norm_type: float = 2.0,
    scale_grad_by_freq: bool = False,
    sparse: bool = False,
) -> Tensor:
    """The row of `weight` for each index. The padding row gets no gradient; `max_norm` changes `weight`.

    Integers of [...] and a `weight` of [vocabulary, D] give [..., D].

    >>> F.embedding(tt.tensor([[0, 9, 2]]), tt.randn(10, 4)).shape
    typedtensor.Size([1, 3, 4])
    """
    if sparse and scale_grad_by_freq and records(weight):
        raise ArgumentError("a sparse gradient cannot be scaled by frequency")
    padding_row = padding_row_of(weight, padding_idx)
    if max_norm is not None:
        with modes.using(grad=False):
            embedding_renorm_(weight, input, max_norm, norm_type)
    return _rows(weight, input, padding_row, scale_grad_by_freq, sparse)


@composite(FUNCTION | EVERYDAY, "embedding")
def _embedding_of_weight(
    weight: Tensor,
    indices: Tensor,
    padding_idx: int = -1,
    scale_grad_by_freq: bool = False,
    sparse: bool = False,
) -> Tensor:
    """`nn.functional.embedding` with the table first, where a negative `padding_idx` means none."""
    padding_row = padding_idx if at_most(0, padding_idx) else None
    return embedding(indices, weight, padding_row, scale_grad_by_freq=scale_grad_by_freq, sparse=sparse)


@primitive(FUNCTION | EVERYDAY, "nn.functional.one_hot")
def one_hot(tensor: Tensor, num_classes: int = -1) -> Plan:
    """A new last axis with 1 at each class and 0 elsewhere. By default the largest class is the last.

    [...] gives [..., num_classes], both in int64. Give `num_classes`, or the shape depends on the data.

    >>> F.one_hot(tt.tensor([2, 0]), 3)
    LongTensor2D[2, 3]([[0, 0, 1],
                        [1, 0, 0]])
    """
    require_dtype(tensor.dtype, (int64,), "the classes")
    is_inferred = is_literal(num_classes, -1)
    if not (is_inferred or at_most(1, num_classes)):
        raise ArgumentError(f"num_classes must be positive or -1, not {num_classes}")

    def kernel(xp: Backend, classes: Array) -> Array:
        if is_inferred and not classes.size:
            raise ArgumentError("the number of classes cannot be inferred from an empty tensor")
        flat = classes.ravel()
        count = max(int(flat.max()) + 1, 0) if is_inferred else num_classes
        if flat.size * count * int64.itemsize > MAX_BYTES:
            raise OutOfMemoryError(f"{count} classes are too many for any memory")
        result = xp.zeros((flat.size, count), "int64")
        result[Along(1).locate(xp, result, (flat[:, None],))[1]] = 1
        return result.reshape((*classes.shape, count))

    return Plan((*tensor.shape, unknown_size() if is_inferred else num_classes), int64, kernel)
