"""Looking up rows of a table."""

from __future__ import annotations

from typing import Literal

from ..._backends.backend import Array, Backend
from ..._core import modes
from ..._core.dispatch.declare import EVERYDAY, FUNCTION, PUBLIC, composite, primitive
from ..._core.dispatch.plan import Plan
from ..._core.dispatch.step import MAX_BYTES
from ..._core.tensor.base import Tensor
from ..._rules.dtypes import int64, widened
from ..._rules.errors import ArgumentError, OutOfMemoryError, ShapeError, UnsupportedError
from ..._rules.promotion import FLOATING, require_dtype, require_index, same_dtype
from ..._rules.shapes import at_most, is_literal, match_shapes, require_rank, wrap_index
from ..._rules.unknown import unknown_size
from ..views.padding import constant_pad_nd
from ..views.reshaping import flatten, unsqueeze
from .advanced import Write, read, spread, taken
from .gathering import gather
from .scattering import index_reduce
from .selections import Along, OnAxes

_ROWS = OnAxes((0,), negatives=False)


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
            counts = spread(indices.new_ones(indices.shape), (indices,), _ROWS, shape[:1])
            grad = grad / unsqueeze(taken(counts, (indices,), _ROWS), -1)
        result = spread(grad, (indices,), _ROWS, shape)
        if padding_idx is not None:
            result[padding_idx] = 0
        return result

    return Plan(
        (*indices.shape, shape[1]),
        weight.dtype,
        lambda xp, table, index: read(*_ROWS.locate(xp, table, (index,))),
        {"weight": sparse_gradient if sparse else gradient},
        widen=False,
    )


def _padding_row(weight: Tensor, padding_idx: int | None) -> int | None:
    require_rank(weight.shape, 2, what="weight")
    return None if padding_idx is None else wrap_index(padding_idx, weight.shape[0], 0)


@composite(FUNCTION)
def embedding_renorm_(input: Tensor, indices: Tensor, max_norm: float, norm_type: float) -> Tensor:
    """Scales down, in place, each row that `indices` names and whose norm exceeds `max_norm`."""
    require_rank(input.shape, 2, what="weight")
    FLOATING.require(input.dtype, "weight")
    require_index(indices.dtype, "the indices")
    selection, index = OnAxes((0,)), flatten(indices)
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
    """The row of `weight` for each index. The padding row gets no gradient; `max_norm` changes `weight`."""
    if sparse and scale_grad_by_freq:
        raise ArgumentError("a sparse gradient cannot be scaled by frequency")
    padding_row = _padding_row(weight, padding_idx)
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


@primitive()
def _bag_numbers(input: Tensor, offsets: Tensor) -> Plan:
    """For each index, the last bag that starts at it or before it."""
    require_rank(offsets.shape, 1, what="offsets")
    require_index(offsets.dtype, "offsets")

    def kernel(xp: Backend, indices: Array, starts: Array) -> Array:
        if starts.size and (starts[0] != 0 or starts[-1] > indices.size or (starts[1:] < starts[:-1]).any()):
            raise ArgumentError(f"offsets must start at 0, never fall, and stay within {indices.size}")
        return (
            xp.searchsorted(starts, xp.arange(indices.size), "right") - 1
            if starts.size
            else xp.zeros_like(indices)
        )

    return Plan(input.shape, int64, kernel)


@primitive()
def _positions(input: Tensor, per_number: int) -> Plan:
    """0, 1, 2, ... for the elements of a vector, each of them `per_number` times."""
    return Plan(
        input.shape, int64, lambda xp, array: xp.arange(array.size) // max(per_number, 1), widen=False
    )


def _bags(input: Tensor, offsets: Tensor | None, include_last_offset: bool) -> tuple[Tensor, int]:
    """The bag of each index and the number of bags. An index that is in none has that number."""
    require_rank(input.shape, 1, 2)
    if (offsets is None) != (input.ndim == 2):
        raise ArgumentError("a 1D input needs offsets, and a 2D input takes none")
    if offsets is None:
        return _positions(flatten(input), input.shape[1]), input.shape[0]
    bags = _bag_numbers(input, offsets)
    if include_last_offset and not at_most(1, offsets.shape[0]):
        raise ShapeError("with include_last_offset, offsets must not be empty")
    return bags, offsets.shape[0] - include_last_offset


def _first_maxima(rows: Tensor, bags: Tensor, count: int) -> Tensor:
    """The largest value of each bag in each column. The first row that holds it gets its gradient."""
    values, (length, width) = rows.detach(), rows.shape
    peaks = index_reduce(values.new_zeros(count, width), 0, bags, values, "amax", include_self=False)
    is_peak = (values == peaks.index_select(0, bags)) | (values != values)
    candidates = unsqueeze(_positions(bags, 1), 1).masked_fill(~is_peak, length)
    first = index_reduce(bags.new_full((count, width), length), 0, bags, candidates, "amin")
    return gather(constant_pad_nd(rows, (0, 0, 0, 1)), 0, first)


@composite(FUNCTION | EVERYDAY, "nn.functional.embedding_bag")
def embedding_bag(
    input: Tensor,
    weight: Tensor,
    offsets: Tensor | None = None,
    max_norm: float | None = None,
    norm_type: float = 2,
    scale_grad_by_freq: bool = False,
    mode: Literal["sum", "mean", "max"] = "mean",
    sparse: bool = False,
    per_sample_weights: Tensor | None = None,
    include_last_offset: bool = False,
    padding_idx: int | None = None,
) -> Tensor:
    """The sum, mean or maximum of the rows of each bag: a row of `input`, or a run between two offsets."""
    dtype, padding_row = FLOATING.require(weight.dtype, "weight"), _padding_row(weight, padding_idx)
    if mode == "max" and (scale_grad_by_freq or sparse):
        raise ArgumentError("the mode 'max' takes neither scale_grad_by_freq nor sparse")
    if per_sample_weights is not None:
        if mode != "sum":
            raise UnsupportedError(f"per_sample_weights needs the mode 'sum', not {mode!r}")
        same_dtype(weight, per_sample_weights)
        match_shapes(per_sample_weights.shape, input.shape, "per_sample_weights")
    (bags, count), indices = _bags(input, offsets, include_last_offset), flatten(input)
    rows = embedding(indices, weight, padding_row, max_norm, norm_type, scale_grad_by_freq, sparse)
    rows = rows.to(widened(dtype))
    # Padding goes to one more bag, which is dropped.
    if padding_row is not None:
        bags = bags.masked_fill(indices == padding_row, count)
    if per_sample_weights is not None:
        rows = rows * unsqueeze(flatten(per_sample_weights), 1)
    if mode == "max":
        result = _first_maxima(rows, bags, count + 1)
    else:
        result = spread(rows, (bags,), _ROWS, (count + 1, weight.shape[1]))
    if mode == "mean":
        sizes = spread(bags.new_ones(bags.shape), (bags,), _ROWS, (count + 1,))
        result = result / unsqueeze(sizes.masked_fill(sizes == 0, 1), 1)
    return result.narrow(0, 0, count).to(dtype, copy=True)


@primitive(FUNCTION | EVERYDAY, "nn.functional.one_hot")
def one_hot(tensor: Tensor, num_classes: int = -1) -> Plan:
    """A new last axis with 1 at each class and 0 elsewhere. By default the largest class is the last."""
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
