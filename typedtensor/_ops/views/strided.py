"""Operators that address a tensor's storage by strides."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from ..._backends.backend import Array, Backend
from ..._backends.tiles import block_size, tiles, working_dtype
from ..._core.autograd.graph import Window, node_of
from ..._core.dispatch.declare import BOTH, INPLACE_FUNCTION, INPLACE_VIEW, METHOD, composite, primitive
from ..._core.dispatch.execution import wrap_view
from ..._core.dispatch.plan import Plan
from ..._core.dispatch.step import MAX_BYTES
from ..._core.modes import local
from ..._core.tensor.base import Tensor
from ..._core.tensor.spec import spec_of
from ..._core.tensor.storage import Layout, layout_of, storage_of
from ..._rules.errors import ArgumentError, OutOfMemoryError, ShapeError
from ..._rules.shapes import (
    Shape,
    at_most,
    contiguous_strides,
    numel,
    replaced,
    require_sizes,
    show,
    wrap_axis,
)

# The widest element, in bytes.
_ALIGNMENT = 16


def grid_offsets(xp: Backend, shape: Sequence[int], strides: Sequence[int], start: int = 0) -> Array:
    """The place of each element of a strided window."""
    offsets = xp.full((), start, "int64")
    for size, stride in zip(shape, strides):
        offsets = offsets[..., None] + xp.arange(size, dtype="int64") * stride
    return offsets


def _add_overlapping(xp: Backend, elements: Array, window: Layout, values: Array) -> None:
    sums = xp.convert(elements, working_dtype(elements))
    for key in tiles(window.shape, block_size(xp)):
        start = window.offset + sum((cut.start or 0) * step for cut, step in zip(key, window.strides))
        tile = xp.convert(values[(*key, ...)], sums.dtype)
        xp.add_at(sums, grid_offsets(xp, tile.shape, window.strides, start).ravel(), tile.ravel())
    if sums is not elements:
        elements[...] = xp.convert(sums, elements.dtype)


@primitive(names="Tensor._relayout")
def relayout(input: Tensor, source: Layout, target: Layout, cleared: Layout | None = None) -> Plan:
    """Adds `input` into zeroed storage at `source`, zeroes `cleared`, and reads `target`.

    This carries a gradient between two windows on one storage.
    """
    device, windows = input.device, [source, target, *([cleared] if cleared else [])]
    # Only the part of the storage that the windows cover is needed.
    first = min((each.offset * each.dtype.itemsize for each in windows if each.end), default=0)
    first -= first % _ALIGNMENT
    length = max(first, *(each.end for each in windows)) - first
    written, read, *zeroed = (
        each._replace(offset=max(each.offset - first // each.dtype.itemsize, 0)) for each in windows
    )

    def kernel(xp: Backend, array: Array) -> Array:
        memory = xp.zeros(length + -length % _ALIGNMENT, "uint8")
        if array.size and written.may_overlap:
            _add_overlapping(xp, memory.view(array.dtype), written, xp.broadcast_to(array, written.shape))
        else:
            written.over(memory, device)[...] = array
        for each in zeroed:
            each.over(memory, device)[...] = 0
        return read.over(memory, device)

    def gradient(grad: Tensor) -> Tensor:
        return relayout(grad, target, source, cleared)

    return Plan(target.shape, target.dtype, kernel, gradient, operands=source.dtype, widen=False)


def restrided(input: Tensor, shape: Shape, place: Callable[[Shape], tuple[Shape, int]]) -> Plan:
    """The plan of a view whose strides and offset `place` works out from the strides of `input`."""
    dtype, before = input.dtype, tuple(input.shape)

    def kernel(xp: Backend, array: Array) -> Array:
        strides, offset = place(array.strides)
        return xp.strided(xp.span(array), array.dtype, shape, strides, 0 if 0 in shape else offset)

    def gradient(grad: Tensor) -> Tensor:
        whole = Layout(dtype, before, contiguous_strides(before), 0)
        return relayout(grad, Layout(dtype, shape, *place(whole.strides)), whole)

    return Plan(shape, dtype, kernel, gradient, view=True)


@primitive(METHOD)
def unfold(input: Tensor, dimension: int, size: int, step: int) -> Plan:
    """A view of the windows of `size` positions that start `step` apart, with each window as a last axis.

    An axis of size N becomes one of `(N - size) // step + 1` windows.

    >>> tt.arange(6).unfold(0, 3, 2)
    LongTensor2D[2, 3]([[0, 1, 2],
                        [2, 3, 4]])
    """
    axis, rank = wrap_axis(dimension, input.ndim), input.ndim
    length = input.shape[axis] if rank else 1
    if not (at_most(0, size) and at_most(size, length)):
        raise ShapeError(f"a window of size {size} does not fit in axis {axis} of size {length}")
    if not at_most(1, step):
        raise ArgumentError(f"step must be positive, not {step}")
    if not rank:
        return restrided(input, (size,), lambda strides: ((0,), 0))

    def place(strides: Shape) -> tuple[Shape, int]:
        return (*replaced(strides, axis, strides[axis] * min(step, length)), strides[axis]), 0

    return restrided(input, (*replaced(input.shape, axis, (length - size + step) // step), size), place)


class _AsStrided(Window):
    __slots__ = ()

    def backward(self, grad: Tensor, needed: Sequence[bool]) -> Sequence[Tensor]:
        result = relayout(grad, self.view, self.base)
        if self.base.may_overlap:
            # Elements of the input that share a location share its gradient.
            result = result / relayout(result.new_ones(result.shape), self.base, self.base)
        return (result,)

    def name(self) -> str:
        return "AsStridedBackward"


@composite(BOTH | INPLACE_VIEW | INPLACE_FUNCTION)
def as_strided(
    input: Tensor, size: Sequence[int], stride: Sequence[int], storage_offset: int | None = None
) -> Tensor:
    """A view of the tensor's storage with any sizes, strides and offset that stay inside it."""
    shape, data = require_sizes(size), None
    if len(stride) != len(shape):
        raise ShapeError(f"the sizes {show(shape)} and the strides {show(stride)} differ in number")
    if not all(at_most(0, each) for each in stride):
        raise ArgumentError(f"the strides {show(stride)} must not be negative")
    if storage_offset is not None and not at_most(0, storage_offset):
        raise ArgumentError(f"storage_offset must not be negative, not {storage_offset}")
    spec = spec_of(shape, input.dtype, input.device, input._spec.inference)
    if input._data is not None:
        offset = layout_of(input).offset if storage_offset is None else storage_offset
        data = _window(input, Layout(input.dtype, shape, tuple(stride), offset))
    view = wrap_view(data, spec, input)
    source = node_of(input) if local.mode.grad else None
    if source is not None:
        view._node = _AsStrided((source,), spec, input, view)
    return view


def _window(input: Tensor, layout: Layout) -> Array:
    memory, item = storage_of(input).memory, input.dtype.itemsize
    if layout.end > memory.size:
        raise ShapeError(
            f"the view needs {layout.end // item} elements of a storage of {memory.size // item}"
        )
    if max(numel([size or 1 for size in layout.shape]), *layout.strides, 0) * item > MAX_BYTES:
        raise OutOfMemoryError("the sizes or strides are too large for any memory")
    return layout.over(memory, input.device)
