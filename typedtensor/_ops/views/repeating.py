"""Copies in which elements occur several times."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence

import numpy as np

from ..._backends.backend import Array, Backend
from ..._core.dispatch.arguments import Spread
from ..._core.dispatch.declare import BOTH, EVERYDAY, FUNCTION, METHOD, composite, primitive
from ..._core.dispatch.plan import Plan
from ..._core.dispatch.step import MAX_BYTES
from ..._core.tensor.base import Tensor
from ..._rules.dtypes import int64
from ..._rules.errors import ArgumentError, ArgumentTypeError, OutOfMemoryError, ShapeError
from ..._rules.promotion import require_index, same_dtype
from ..._rules.shapes import (
    at_most,
    is_literal,
    match,
    merged,
    numel,
    replaced,
    require_rank,
    show,
    wrap_axis,
)
from ..._rules.unknown import unknown_size
from .broadcasting import expand
from .joining import stack
from .reshaping import flatten, reshape_to


def _require_counts(counts: Sequence[int]) -> None:
    if not all(at_most(0, count) for count in counts):
        raise ShapeError(f"the repeats {show(counts)} must not be negative")


@primitive(METHOD | EVERYDAY)
def repeat(input: Tensor, repeats: Spread) -> Plan:
    """Copies of the whole tensor, a number of them along each axis. Extra numbers add leading axes.

    [M, N] repeated `(a, b)` gives [a * M, b * N]. NumPy's `repeat` is `repeat_interleave`.

    >>> tt.tensor([1, 2]).repeat(2, 3)
    LongTensor2D[2, 6]([[1, 2, 1, 2, 1, 2],
                        [1, 2, 1, 2, 1, 2]])
    """
    if len(repeats) < input.ndim:
        raise ShapeError(f"the repeats {show(repeats)} are fewer than the {input.ndim} dimensions")
    _require_counts(repeats)
    before = input.shape
    pairs = list(zip(repeats, (*[1] * (len(repeats) - input.ndim), *before)))
    shape = [merged(pair) for pair in pairs]
    # Each axis as a count and a size, without the counts and sizes of 1, to stay within the rank limit.
    parts = [(size, not i) for pair in pairs for i, size in enumerate(pair) if not is_literal(size, 1)]
    split = tuple(size for size, _ in parts)
    once = tuple(1 if is_count else size for size, is_count in parts)

    def kernel(xp: Backend, array: Array) -> Array:
        return xp.copied(xp.broadcast_to(array.reshape(once), split)).reshape(shape)

    def gradient(grad: Tensor) -> Tensor:
        counts = tuple(axis for axis, (_, is_count) in enumerate(parts) if is_count)
        return reshape_to(reshape_to(grad, split).sum(counts) if counts else grad, before)

    return Plan(shape, input.dtype, kernel, gradient, widen=False)


@composite(BOTH | EVERYDAY)
def tile(input: Tensor, dims: Spread) -> Tensor:
    """`repeat`, where leading axes that have no number are not repeated.

    >>> tt.tile(tt.zeros(2, 3), (2,)).shape
    typedtensor.Size([2, 6])
    """
    return repeat(input, (*[1] * (input.ndim - len(dims)), *dims))


@primitive()
def _repeat_each(input: Tensor, count: int, axis: int) -> Plan:
    _require_counts([count])
    size, before = input.shape[axis], input.shape
    return Plan(
        replaced(before, axis, merged([size, count])),
        input.dtype,
        lambda xp, array: xp.repeat(array, count, axis),
        lambda grad: reshape_to(grad, replaced(before, axis, size, count)).sum(axis + 1),
        widen=False,
    )


@primitive()
def _repeated_positions(repeats: Tensor, output_size: int | None) -> Plan:
    require_rank(repeats.shape, 1, what="repeats")

    def kernel(xp: Backend, counts: Array) -> Array:
        if counts.size and counts.min() < 0:
            raise ArgumentError("the repeats must not be negative")
        if counts.sum(dtype="float64") * int64.itemsize > MAX_BYTES:
            raise OutOfMemoryError("the repeats are too many for any memory")
        ends = xp.cumsum(counts, dtype="int64")
        total = int(ends[-1]) if ends.size else 0
        match(total, total if output_size is None else output_size, "as output_size")
        return xp.searchsorted(ends, xp.arange(total), "right")

    return Plan(
        (unknown_size() if output_size is None else output_size,),
        require_index(repeats.dtype, "repeats"),
        kernel,
    )


@composite(BOTH | EVERYDAY)
def repeat_interleave(
    input: Tensor,
    repeats: Tensor | int | None = None,
    dim: int | None = None,
    *,
    output_size: int | None = None,
) -> Tensor:
    """Repeats each position along `dim`, or each element, next to itself. Counts alone repeat 0, 1, 2, ...

    `repeats` is one count, or a vector with a count for each position. Without `dim`, the result is flat.

    >>> tt.tensor([1, 2]).repeat_interleave(3)
    LongTensor1D[6]([1, 1, 1, 2, 2, 2])
    >>> tt.zeros(2, 3).repeat_interleave(tt.tensor([1, 4]), dim=0).shape
    typedtensor.Size([5, 3])
    """
    if repeats is None:
        if dim is not None:
            raise ArgumentTypeError("dim needs both a tensor and repeats")
        return _repeated_positions(input, output_size)
    source = flatten(input) if dim is None else input
    axis = wrap_axis(0 if dim is None else dim, source.ndim, scalar_has_axis=False)
    if isinstance(repeats, Tensor):
        require_rank(repeats.shape, 0, 1, what="repeats")
        counts = expand(repeats, (source.shape[axis],))
        return source.index_select(axis, _repeated_positions(counts, output_size))
    result = _repeat_each(source, repeats, axis)
    if output_size is not None:
        match(result.shape[axis], output_size, "as output_size")
    return result


@composite(FUNCTION)
def cartesian_prod(*tensors: Tensor) -> Tensor:
    """One row for each way to take an element from every vector. A single vector is returned as it is."""
    if not tensors:
        raise ArgumentError("there are no tensors to combine")
    same_dtype(*tensors)
    for each in tensors:
        require_rank(each.shape, 1, what="each tensor")
    if len(tensors) == 1:
        return tensors[0]
    sizes = tuple(each.shape[0] for each in tensors)
    ones = [1] * len(sizes)
    grids = [expand(reshape_to(each, replaced(ones, i, sizes[i])), sizes) for i, each in enumerate(tensors)]
    return reshape_to(stack(grids, -1), (numel(sizes), len(sizes)))


@primitive()
def _choices(input: Tensor, r: int, with_replacement: bool) -> Plan:
    size = input.shape[0]
    is_known = type(size) is int and type(r) is int
    count = math.comb(size + r - 1 if with_replacement else size, r) if is_known else unknown_size()

    def kernel(xp: Backend, array: Array) -> Array:
        choose = itertools.combinations_with_replacement if with_replacement else itertools.combinations
        positions = itertools.chain.from_iterable(choose(range(size), r) if count else ())
        return xp.from_host(np.fromiter(positions, np.int64, count * r).reshape(count, r))

    return Plan((count, r), int64, kernel, widen=False)


@composite(BOTH | EVERYDAY)
def combinations(input: Tensor, r: int = 2, with_replacement: bool = False) -> Tensor:
    """One row for each way to choose `r` elements of a vector, in their order."""
    require_rank(input.shape, 1)
    if not at_most(0, r):
        raise ArgumentError(f"r must not be negative, not {r}")
    return input.new_zeros(0) if is_literal(r, 0) else input[_choices(input, r, with_replacement)]
