"""Operators that join several tensors into a new one."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce
from inspect import unwrap

from ..._backends.backend import Array, Backend
from ..._core.dispatch.declare import DISJOINT, FUNCTION, OUT, composite, primitive
from ..._core.dispatch.plan import Plan, Prepared
from ..._core.tensor.base import Tensor
from ..._rules.dtypes import DType
from ..._rules.errors import ArgumentError, ShapeError
from ..._rules.promotion import promote_types
from ..._rules.shapes import is_literal, match, match_shapes, merged, numel, require_rank, wrap_axis
from ..._rules.symbolic import is_symbolic
from ..creation.filled import zeros
from .reshaping import as_volume, reshape_to, with_rank


def _common_dtype(tensors: Sequence[Tensor]) -> DType:
    if not tensors:
        raise ArgumentError("there are no tensors to join")
    return reduce(promote_types, (tensor.dtype for tensor in tensors))


def total_length(lengths: Sequence[int]) -> int:
    """The sum of some sizes, where `k` pieces of `D // k` give `D`, as they do in a reshape."""
    if lengths and all(is_symbolic(each) for each in lengths) and len(set(lengths)) == 1:
        return merged([len(lengths), lengths[0]])
    return sum(lengths)


def _are_large(xp: Backend, shape: Sequence[int], count: int) -> bool:
    return -(-numel(shape) // count) >= xp.compiles_from


def _joined(xp: Backend, arrays: Sequence[Array], axis: int, shape: Sequence[int]) -> Array:
    result, start = xp.empty(shape, arrays[0].dtype), 0
    for each in arrays:
        xp.assign(result[(*[slice(None)] * axis, slice(start, start + each.shape[axis]))], each)
        start += each.shape[axis]
    return result


@primitive(FUNCTION | OUT | DISJOINT, "cat concat concatenate", autocast="widest")
def cat(tensors: Sequence[Tensor], dim: int = 0) -> Plan:
    """Joins tensors along an axis that they have. A tensor of shape (0,) is passed over.

    The sizes along `dim` add up, and all others must match: [M, D] and [N, D] give [M + N, D].

    >>> tt.cat([tt.zeros(2, 3), tt.zeros(2, 5)], dim=1).shape
    typedtensor.Size([2, 8])
    """
    dtype = _common_dtype(tensors)
    if not all(tensor.ndim for tensor in tensors):
        raise ShapeError("a 0D tensor has no axis to join along; use stack()")
    kept = [i for i, each in enumerate(tensors) if each.ndim > 1 or not is_literal(each.shape[0], 0)]
    if not kept:
        return Plan((0,), dtype, lambda xp, arrays: xp.empty(0, dtype._numpy))
    shape = tensors[kept[0]].shape
    axis, count = wrap_axis(dim, len(shape)), len(tensors)
    sizes = list(shape)
    for place in kept[1:]:
        other, name = tensors[place].shape, f"tensors[{place}]"
        if len(other) != len(shape):
            raise ShapeError(f"a {len(shape)}D tensor cannot be joined to a {len(other)}D one, {name}")
        sizes = [
            a if i == axis else match(a, b, f"at axis {i} of {name}")
            for i, (a, b) in enumerate(zip(sizes, other))
        ]
    lengths = tuple(tensors[i].shape[axis] for i in kept)
    sizes[axis] = total_length(lengths)

    def gradient(grad: Tensor) -> list[Tensor]:
        parts = dict(zip(kept, grad.split_with_sizes(lengths, axis)))
        return [parts[i] if i in parts else grad.new_zeros(0) for i in range(count)]

    def kernel(xp: Backend) -> Callable[[list[Array]], Array]:
        # NumPy's wrapper only looks for arrays of other libraries, and takes a third of the time.
        join, packed = unwrap(xp.concatenate), xp.ascontiguousarray
        if _are_large(xp, sizes, count):
            return lambda arrays: _joined(xp, [arrays[i] for i in kept], axis, sizes)
        if len(kept) == count:
            return lambda arrays: packed(join(arrays, axis))
        return lambda arrays: packed(join([arrays[i] for i in kept], axis))

    return Plan(sizes, dtype, Prepared(kernel, exact=True), gradient, operands=dtype, widen=False)


@primitive(FUNCTION | OUT | DISJOINT, autocast="widest")
def stack(tensors: Sequence[Tensor], dim: int = 0) -> Plan:
    """Joins tensors of one shape along a new axis.

    `dim` is the new axis's place: K tensors of [M, N] give [K, M, N], or [M, N, K] with -1.

    >>> tt.stack([tt.tensor([1, 2, 3]), tt.tensor([4, 5, 6])])
    LongTensor2D[2, 3]([[1, 2, 3],
                        [4, 5, 6]])
    """
    dtype = _common_dtype(tensors)
    shape = tuple(tensors[0].shape)
    for place, tensor in enumerate(tensors):
        shape = match_shapes(tensor.shape, shape, f"tensors[{place}]")
    axis = wrap_axis(dim, len(shape) + 1)
    key = (*[slice(None)] * axis, None)
    sizes = (*shape[:axis], len(tensors), *shape[axis:])

    def kernel(xp: Backend, arrays: list[Array]) -> Array:
        parts = [array[key] for array in arrays]
        return (
            _joined(xp, parts, axis, sizes)
            if _are_large(xp, sizes, len(parts))
            else xp.concatenate(parts, axis)
        )

    return Plan(
        sizes,
        dtype,
        kernel,
        lambda grad: list(grad.unbind(axis)),
        operands=dtype,
        widen=False,
    )


def _cat_with_axes(tensors: Sequence[Tensor], with_axes: Callable[[Tensor], Tensor], dim: int) -> Tensor:
    grown = [with_axes(each) for each in tensors]
    try:
        return cat(grown, dim)
    except ShapeError as error:
        if any(a.ndim != b.ndim for a, b in zip(tensors, grown)):
            error.args = (f"{error.args[0]}, counting the axes that are added",)
        raise


@composite(FUNCTION | OUT)
def hstack(tensors: Sequence[Tensor]) -> Tensor:
    """Joins vectors end to end, and other tensors along their second axis.

    >>> tt.hstack([tt.zeros(2, 3), tt.zeros(2, 1)]).shape
    typedtensor.Size([2, 4])
    """
    return cat([with_rank(each, 1) for each in tensors], 1 if tensors and tensors[0].ndim > 1 else 0)


@composite(FUNCTION | OUT, "vstack row_stack")
def vstack(tensors: Sequence[Tensor]) -> Tensor:
    """Joins tensors along their first axis, taking vectors as rows.

    >>> tt.vstack([tt.zeros(2, 3), tt.zeros(3)]).shape
    typedtensor.Size([3, 3])
    """
    return _cat_with_axes(tensors, lambda each: with_rank(each, 2), 0)


@composite(FUNCTION | OUT)
def dstack(tensors: Sequence[Tensor]) -> Tensor:
    """Joins tensors along their third axis, adding axes as `atleast_3d` does."""
    return _cat_with_axes(tensors, as_volume, 2)


@composite(FUNCTION | OUT)
def column_stack(tensors: Sequence[Tensor]) -> Tensor:
    """Joins tensors along their second axis, taking vectors as columns."""
    return cat([each if each.ndim > 1 else reshape_to(each, (merged(each.shape), 1)) for each in tensors], 1)


@primitive()
def _on_diagonal(blocks: Sequence[Tensor]) -> Plan:
    dtype, places, rows, columns = _common_dtype(blocks), [], 0, 0
    for height, width in (block.shape for block in blocks):
        places.append((slice(rows, rows + height), slice(columns, columns + width)))
        rows, columns = rows + height, columns + width

    def kernel(xp: Backend, arrays: Sequence[Array]) -> Array:
        result = xp.zeros((rows, columns), dtype._numpy)
        for place, array in zip(places, arrays):
            result[place] = array
        return result

    return Plan(
        (rows, columns),
        dtype,
        kernel,
        lambda grad: [grad[place] for place in places],
        operands=dtype,
        widen=False,
    )


@composite(FUNCTION)
def block_diag(*tensors: Tensor) -> Tensor:
    """A matrix with the given matrices along its diagonal and zeros elsewhere. A vector is one row."""
    for each in tensors:
        require_rank(each.shape, 0, 1, 2, what="each block")
    return _on_diagonal([with_rank(each, 2) for each in tensors]) if tensors else zeros((1, 0))
