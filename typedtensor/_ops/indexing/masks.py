"""Operators that select by a mask, or find the elements that are not zero."""

from __future__ import annotations

from collections.abc import Sequence

from ..._backends.backend import Array, Backend
from ..._backends.devices import META
from ..._backends.formulas.fusing import run_fused
from ..._backends.tiles import block_size, tiles, wide
from ..._core.dispatch.declare import (
    BOTH,
    EVERYDAY,
    EXACT_OUT,
    FUNCTION,
    INPLACE,
    METHOD,
    OUT,
    composite,
    primitive,
)
from ..._core.dispatch.mutation import records, update
from ..._core.dispatch.plan import EACH_ELEMENT, Plan
from ..._core.tensor.base import Operand, Tensor
from ..._core.tensor.overlap import require_apart
from ..._rules.dtypes import int64
from ..._rules.errors import ShapeError
from ..._rules.promotion import BOOLEAN, INTEGER, same_dtype
from ..._rules.shapes import (
    broadcast,
    contiguous_strides,
    numel,
    require_broadcasts_to,
    require_sizes,
)
from ..views.broadcasting import broadcast_tensors
from ..views.filling import as_element, filler, require_one_value
from ..views.padding import constant_pad_nd
from ..views.reshaping import reshape_to, with_rank
from .advanced import STRICT_OUT, mask_positions, taken, write_directly
from .selections import OnAxes

_FROM_THE_FRONT = OnAxes((0,))


@primitive(BOTH | EVERYDAY)
def masked_fill(input: Tensor, mask: Tensor, value: Operand) -> Plan:
    """A copy with one value wherever `mask` holds. The two tensors are broadcast.

    `mask` is bool. Before a softmax, minus infinity gives a place no weight.

    >>> tt.zeros(3).masked_fill(tt.tensor([False, False, True]), -tt.inf).softmax(0)
    FloatTensor1D[3]([0.5000, 0.5000, 0.0000])
    """
    BOOLEAN.require(mask.dtype, "mask")
    require_one_value(value)
    shape, dtype = broadcast(input.shape, mask.shape), input.dtype

    def kernel(xp: Backend, array: Array, chosen: Array, fill: Array) -> Array:
        return xp.where(chosen, as_element(xp, fill, dtype), array)

    gradients = {
        "input": lambda grad, mask: masked_fill(grad, mask, 0),
        "value": lambda grad, mask: masked_fill(grad, ~mask, 0).sum(),
    }
    return Plan(shape, dtype, kernel, gradients, widen=False, tiling=EACH_ELEMENT)


def _fill_where(xp: Backend, array: Array, chosen: Array, fill: Array) -> None:
    array[...] = xp.where(chosen, fill, array)


@composite(METHOD)
def masked_fill_(input: Tensor, mask: Tensor, value: Operand) -> Tensor:
    """`masked_fill`, in place."""
    BOOLEAN.require(mask.dtype, "mask")
    require_broadcasts_to(mask.shape, input.shape)
    if input.device is META or records(input, value):
        return update(masked_fill, input, mask, value)

    def kernel(xp: Backend, array: Array, chosen: Array, fill: Array) -> None:
        if xp.may_share_memory(array, chosen) or not run_fused(xp, _fill_where, (array, chosen, fill)):
            xp.copyto(array, fill, where=chosen)

    require_apart(input, (mask,))
    return write_directly(kernel, input, mask, filler(value, input))


@composite(BOTH | STRICT_OUT | EVERYDAY)
def masked_select(input: Tensor, mask: Tensor) -> Tensor:
    """A vector of the elements where `mask` holds. The two tensors are broadcast.

    Its length depends on the values of `mask`.

    >>> x = tt.tensor([[1, 5], [7, 2]])
    >>> x.masked_select(x > 2)
    LongTensor1D[2]([5, 7])
    """
    BOOLEAN.require(mask.dtype, "mask")
    source, chosen = broadcast_tensors(with_rank(input, 1), mask)
    return taken(source, (chosen,), _FROM_THE_FRONT)


@primitive(BOTH | INPLACE)
def masked_scatter(input: Tensor, mask: Tensor, source: Tensor) -> Plan:
    """A copy in which the places where `mask` holds take the elements of `source`, in order."""
    BOOLEAN.require(mask.dtype, "mask")
    shape, supply = broadcast(input.shape, mask.shape), source.shape

    def kernel(xp: Backend, array: Array, chosen: Array, values: Array) -> Array:
        result, chosen = (
            xp.broadcast_to(array, shape).copy().reshape(-1),
            xp.broadcast_to(chosen, shape).ravel(),
        )
        places = xp.flatnonzero(chosen)
        count = len(places)
        if count > values.size:
            raise ShapeError(f"the mask selects {count} elements, and source has only {values.size}")
        result[places] = values.ravel()[:count]
        return result.reshape(shape)

    def source_gradient(grad: Tensor, mask: Tensor) -> Tensor:
        used = masked_select(grad, mask)
        return reshape_to(constant_pad_nd(used, (0, numel(supply) - used.shape[0])), supply)

    gradients = {"input": lambda grad, mask: masked_fill(grad, mask, 0), "source": source_gradient}
    return Plan(shape, same_dtype(input, source), kernel, gradients, widen=False)


@composite(BOTH | EVERYDAY)
def argwhere(input: Tensor) -> Tensor:
    """One row of coordinates for each element that is not zero."""
    return mask_positions(input)


@composite(BOTH | OUT | EXACT_OUT | EVERYDAY)
def nonzero(input: Tensor, *, as_tuple: bool = False) -> Tensor | tuple[Tensor, ...]:
    """The coordinates of the nonzero elements: a row for each, or with `as_tuple` a vector for each axis.

    The result is int64, of [count, rank]. The tuple can index a tensor.

    >>> tt.tensor([[0, 5, 0], [7, 0, 0]]).nonzero()
    LongTensor2D[2, 2]([[0, 1],
                        [1, 0]])
    """
    return mask_positions(with_rank(input, 1)).unbind(1) if as_tuple else mask_positions(input)


@primitive(BOTH | OUT | EVERYDAY)
def nonzero_static(input: Tensor, *, size: int, fill_value: int = -1) -> Plan:
    """The first `size` rows of `argwhere`, followed by rows of `fill_value` if there are fewer."""
    shape = require_sizes((size, input.ndim))

    def kernel(xp: Backend, array: Array) -> Array:
        result, filled = xp.full(shape, fill_value, "int64"), 0
        for key in tiles(array.shape, block_size(xp)):
            found = xp.argwhere(wide(xp, array[(*key, ...)]))[: size - filled]
            result[filled : filled + len(found)] = found + xp.asarray(
                [cut.start or 0 for cut in key], "int64"
            )
            filled += len(found)
            if filled == size:
                break
        return result

    return Plan(shape, int64, kernel, widen=False)


@composite(FUNCTION)
def unravel_index(indices: Tensor, shape: int | Sequence[int]) -> tuple[Tensor, ...]:
    """The coordinates of elements that are named by their place in order, one tensor for each axis."""
    INTEGER.require(indices.dtype, "indices")
    sizes, places = require_sizes([shape] if isinstance(shape, int) else shape), indices.to(int64)
    return tuple(places // stride % size for size, stride in zip(sizes, contiguous_strides(sizes)))
