"""Views that change the shape and keep the order of the elements."""

from __future__ import annotations

from collections.abc import Sequence

from ..._backends.backend import Array, Backend
from ..._core.arguments import Spread
from ..._core.declare import BOTH, INPLACE_VIEW, METHOD, composite, primitive
from ..._core.plan import Plan
from ..._core.tensor import Tensor
from ..._rules.errors import ShapeError
from ..._rules.shapes import (
    is_literal,
    match,
    merged,
    replaced,
    require_sizes,
    reshaped,
    show,
    wrap_axes,
    wrap_axis,
)


@primitive()
def reshape_to(input: Tensor, shape: Sequence[int]) -> Plan:
    """`reshape` for a shape that is known to fit, which spares the checker from proving it."""
    before = input.shape
    return Plan(
        shape,
        input.dtype,
        lambda xp, array: array.reshape(shape),
        lambda grad: reshape_to(grad, before),
        view="if possible",
    )


@primitive(BOTH)
def reshape(input: Tensor, shape: Spread) -> Plan:
    """The same elements in another shape, as a view if the strides allow. One size may be -1."""
    before, after = input.shape, reshaped(input.shape, shape)
    return Plan(
        after,
        input.dtype,
        lambda xp, array: array.reshape(after),
        lambda grad: reshape_to(grad, before),
        view="if possible",
    )


@primitive(METHOD)
def view(input: Tensor, size: Spread) -> Plan:
    """The same memory in another shape. One size may be -1."""
    before, after = input.shape, reshaped(input.shape, size)

    def kernel(xp: Backend, array: Array) -> Array:
        result = xp.reshape_view(array, after)
        if result is None:
            raise ShapeError(f"the strides do not allow a view as {show(after)}; use reshape()")
        return result

    return Plan(after, input.dtype, kernel, lambda grad: reshape_to(grad, before), view=True)


@composite(BOTH)
def flatten(input: Tensor, start_dim: int = 0, end_dim: int = -1) -> Tensor:
    """Merges a run of axes into one."""
    shape, start, end = input.shape, wrap_axis(start_dim, input.ndim), wrap_axis(end_dim, input.ndim)
    if start > end:
        raise ShapeError(f"start_dim {start_dim} comes after end_dim {end_dim}")
    return reshape_to(input, (*shape[:start], merged(shape[start : end + 1]), *shape[end + 1 :]))


@composite(BOTH)
def unflatten(input: Tensor, dim: int, sizes: Sequence[int]) -> Tensor:
    """Splits one axis into several. One size may be -1."""
    axis = wrap_axis(dim, input.ndim, scalar_has_axis=False)
    if not sizes:
        raise ShapeError("sizes is empty")
    return reshape_to(input, replaced(input.shape, axis, *reshaped([input.shape[axis]], sizes)))


@primitive(BOTH | INPLACE_VIEW)
def unsqueeze(input: Tensor, dim: int) -> Plan:
    """A view with a new axis of size 1."""
    axis = wrap_axis(dim, input.ndim + 1)
    key = (*[slice(None)] * axis, None)
    shape = (*input.shape[:axis], 1, *input.shape[axis:])
    return Plan(shape, input.dtype, lambda xp, array: array[key], lambda grad: grad.squeeze(axis), view=True)


@primitive(BOTH | INPLACE_VIEW)
def squeeze(input: Tensor, dim: int | Sequence[int] | None = None) -> Plan:
    """A view without the axes of size 1, among `dim` if it is given."""
    before = input.shape
    axes = range(input.ndim) if dim is None else wrap_axes(dim, input.ndim)
    after = tuple(size for axis, size in enumerate(before) if not (axis in axes and size == 1))
    return Plan(
        after,
        input.dtype,
        lambda xp, array: array.reshape(after),
        lambda grad: reshape_to(grad, before),
        view=True,
    )


@primitive(METHOD)
def expand(input: Tensor, size: Spread) -> Plan:
    """A view that repeats axes of size 1, and may add leading axes. -1 keeps a size."""
    added = len(size) - input.ndim
    if added < 0:
        raise ShapeError(f"{show(size)} has fewer dimensions than the tensor")
    shape = list(require_sizes(size[:added]))
    for axis, (have, want) in enumerate(zip(input.shape, size[added:]), added):
        keeps, repeats = is_literal(want, -1), is_literal(have, 1)
        shape.append(have if keeps else want if repeats else match(have, want, f"at axis {axis}"))
    return Plan(shape, input.dtype, lambda xp, array: xp.expand(array, shape), lambda grad: grad, view=True)
