"""Views that change the shape and keep the order of the elements."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Literal

from ..._backends.backend import Array, Backend
from ..._backends.formulas.fusing import may_gain
from ..._core.dispatch.arguments import Spread
from ..._core.dispatch.declare import BOTH, EVERYDAY, FUNCTION, INPLACE_VIEW, METHOD, composite, primitive
from ..._core.dispatch.plan import Plan, Prepared
from ..._core.tensor.base import Tensor
from ..._rules.dtypes import DType
from ..._rules.errors import ArgumentTypeError, ShapeError
from ..._rules.shapes import (
    merged,
    numel,
    replaced,
    require_min_rank,
    reshaped,
    show,
    squeezed,
    wrap_axes,
    wrap_axis,
)
from ..._rules.unknown import is_unknown


def _reshaping(input: Tensor, shape: Sequence[int], view: Literal[True, "if possible"]) -> Plan:
    before = input.shape

    def kernel(xp: Backend) -> Callable[[Array], Array]:
        def large(array: Array) -> Array:
            found = xp.reshape_view(array, shape)
            return xp.copied(array).reshape(shape) if found is None else found

        return large if may_gain(xp, numel(before)) else lambda array: array.reshape(shape)

    return Plan(shape, input.dtype, Prepared(kernel), lambda grad: reshape_to(grad, before), view=view)


@primitive()
def reshape_to(input: Tensor, shape: Sequence[int]) -> Plan:
    """`reshape` for a shape that is known to fit, which spares the checker from proving it."""
    return _reshaping(input, shape, "if possible")


@primitive(BOTH | EVERYDAY)
def reshape(input: Tensor, shape: Spread) -> Plan:
    """The same elements in another shape, as a view if the strides allow. One size may be -1.

    The elements keep their order, with the last axis running fastest. To reorder axes, use `permute`.

    >>> tt.arange(6).reshape(2, -1)
    LongTensor2D[2, 3]([[0, 1, 2],
                        [3, 4, 5]])
    """
    return _reshaping(input, reshaped(input.shape, shape), "if possible")


def _reinterpreting(input: Tensor, dtype: DType) -> Plan:
    shape, old, new = tuple(input.shape), input.dtype.itemsize, dtype.itemsize
    if old != new:
        require_min_rank(shape, 1)
        if not is_unknown(rest := shape[-1] * old % new) and rest:
            raise ShapeError(f"the last axis of size {shape[-1]} is not a whole number of {dtype.name}")
        shape = (*shape[:-1], shape[-1] * old // new)

    def kernel(xp: Backend, array: Array) -> Array:
        if old == new:
            return array.view(dtype._numpy)
        *outer, last = array.strides
        if array.size and array.shape[-1] > 1 and last != old:
            raise ShapeError("the last axis must have a stride of 1; call contiguous() first")
        if array.size and new > old and any(each % new for each in (*outer, xp.address(array))):
            raise ShapeError(f"the strides and the offset must be multiples of {new // old}; clone it first")
        return xp.strided(xp.span(array), dtype._numpy, shape, (*outer, new), 0)

    return Plan(shape, dtype, kernel, view=True)


@primitive(METHOD | EVERYDAY)
def view(input: Tensor, size: Spread | DType) -> Plan:
    """The same memory in another shape, where one size may be -1, or read as another dtype.

    The number of elements stays, and -1 takes what the other sizes leave. It never copies, so it can fail
    after a `transpose`, where `reshape` works.

    >>> tt.arange(6).view(2, -1)
    LongTensor2D[2, 3]([[0, 1, 2],
                        [3, 4, 5]])
    """
    if isinstance(size, DType):
        return _reinterpreting(input, size)
    before, after = input.shape, reshaped(input.shape, size)

    def kernel(xp: Backend, array: Array) -> Array:
        result = array.reshape(after) if array.flags.c_contiguous else xp.reshape_view(array, after)
        if result is None:
            raise ShapeError(f"the strides do not allow a view as {show(after)}; use reshape()")
        return result

    return Plan(after, input.dtype, kernel, lambda grad: reshape_to(grad, before), view=True)


@composite(METHOD | EVERYDAY)
def view_as(input: Tensor, other: Tensor) -> Tensor:
    """The same memory in the shape of `other`.

    >>> tt.arange(6).view_as(tt.zeros(2, 3)).shape
    typedtensor.Size([2, 3])
    """
    return view(input, other.shape)


@composite(METHOD | EVERYDAY)
def reshape_as(input: Tensor, other: Tensor) -> Tensor:
    """The same elements in the shape of `other`, as a view if the strides allow."""
    return reshape(input, other.shape)


@composite(BOTH | EVERYDAY)
def ravel(input: Tensor) -> Tensor:
    """The elements as a contiguous vector, which is a view if the tensor is contiguous."""
    return reshape_to(input.contiguous(), (merged(input.shape),))


@composite(BOTH | EVERYDAY)
def flatten(input: Tensor, start_dim: int = 0, end_dim: int = -1) -> Tensor:
    """Merges a run of axes into one.

    Both `start_dim` and `end_dim` are included: `flatten(1)` turns [B, C, H, W] into [B, C * H * W].

    >>> tt.randn(2, 3, 4, 5).flatten(1).shape
    typedtensor.Size([2, 60])
    """
    shape, start, end = input.shape, wrap_axis(start_dim, input.ndim), wrap_axis(end_dim, input.ndim)
    if start > end:
        raise ShapeError(f"start_dim {start_dim} comes after end_dim {end_dim}")
    if start == end and shape:
        return input
    return reshape_to(input, (*shape[:start], merged(shape[start : end + 1]), *shape[end + 1 :]))


@composite(BOTH | EVERYDAY)
def unflatten(input: Tensor, dim: int, sizes: Sequence[int]) -> Tensor:
    """Splits one axis into several. One size may be -1.

    The product of `sizes` must be the size of `dim`.

    >>> tt.randn(2, 5, 12).unflatten(-1, (3, -1)).shape
    typedtensor.Size([2, 5, 3, 4])
    """
    axis = wrap_axis(dim, input.ndim, scalar_has_axis=False)
    if not sizes:
        raise ShapeError("sizes is empty")
    return reshape_to(input, replaced(input.shape, axis, *reshaped([input.shape[axis]], sizes)))


@primitive(BOTH | INPLACE_VIEW | EVERYDAY)
def unsqueeze(input: Tensor, dim: int) -> Plan:
    """A view with a new axis of size 1.

    `dim` is the new axis's place in the result, so -1 puts it last.

    >>> x = tt.zeros(2, 3)
    >>> x.unsqueeze(0).shape, x.unsqueeze(-1).shape
    (typedtensor.Size([1, 2, 3]), typedtensor.Size([2, 3, 1]))
    """
    axis = wrap_axis(dim, input.ndim + 1)
    return _reshaping(input, (*input.shape[:axis], 1, *input.shape[axis:]), True)


@primitive(BOTH | INPLACE_VIEW | EVERYDAY)
def squeeze(input: Tensor, dim: int | Sequence[int] | None = None) -> Plan:
    """A view without the axes of size 1, among `dim` if it is given.

    An axis in `dim` of another size stays. Without `dim`, a batch of one loses its batch axis too.

    >>> x = tt.zeros(1, 3, 1)
    >>> x.squeeze(-1).shape, x.squeeze().shape
    (typedtensor.Size([1, 3]), typedtensor.Size([3]))
    """
    axes = range(input.ndim) if dim is None else wrap_axes(dim, input.ndim)
    return _reshaping(input, squeezed(input.shape, axes), True)


def with_rank(input: Tensor, rank: int) -> Tensor:
    """A view with leading axes of size 1, if the tensor has fewer than `rank`."""
    return input if input.ndim >= rank else reshape_to(input, (*[1] * (rank - input.ndim), *input.shape))


def as_volume(input: Tensor) -> Tensor:
    return input if input.ndim >= 3 else unsqueeze(with_rank(input, 2), 2)


def _each(
    convert: Callable[[Tensor], Tensor], tensors: Sequence[Tensor | Sequence[Tensor]]
) -> Tensor | tuple[Tensor, ...]:
    given = tensors[0] if len(tensors) == 1 else tensors
    if isinstance(given, Tensor):
        return convert(given)
    flat = [each for each in given if isinstance(each, Tensor)]
    if len(flat) < len(given):
        raise ArgumentTypeError("give several tensors or one sequence of them")
    return tuple(map(convert, flat))


@composite(FUNCTION)
def atleast_1d(*tensors: Tensor | Sequence[Tensor]) -> Tensor | tuple[Tensor, ...]:
    """A view of each tensor with at least one axis. One tensor gives one result, and several a tuple."""
    return _each(lambda each: with_rank(each, 1), tensors)


@composite(FUNCTION)
def atleast_2d(*tensors: Tensor | Sequence[Tensor]) -> Tensor | tuple[Tensor, ...]:
    """A view of each tensor with at least two axes. A vector becomes a row."""
    return _each(lambda each: with_rank(each, 2), tensors)


@composite(FUNCTION)
def atleast_3d(*tensors: Tensor | Sequence[Tensor]) -> Tensor | tuple[Tensor, ...]:
    """A view of each tensor with at least three axes. A vector or a matrix gains a last axis."""
    return _each(as_volume, tensors)
