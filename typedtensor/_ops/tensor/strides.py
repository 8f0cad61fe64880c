"""How a tensor's elements lie in memory."""

from __future__ import annotations

from collections.abc import Sequence

from ..._core.dispatch.declare import BOTH, EVERYDAY, METHOD, OPAQUE, composite
from ..._core.modes import local
from ..._core.tensor.base import Tensor
from ..._core.tensor.formats import MemoryFormat, memory_order
from ..._core.tensor.storage import layout_of, strides_of
from ..._rules.errors import ArgumentError
from ..._rules.shapes import Shape, wrap_axis
from ..._rules.unknown import unknown_size

_CHANNELS_LAST = {4: MemoryFormat.channels_last, 5: MemoryFormat.channels_last_3d}


def follows(input: Tensor, memory_format: MemoryFormat = MemoryFormat.contiguous_format) -> bool:
    """Whether the elements lie without gaps in this order. A tensor without data counts as contiguous."""
    data = input._data
    if memory_format in (MemoryFormat.contiguous_format, MemoryFormat.preserve_format):
        return data is None or bool(data.flags.c_contiguous)
    if data is None or _CHANNELS_LAST.get(input.ndim) is not memory_format:
        return False
    return bool(data.transpose(memory_order(memory_format, input.ndim)).flags.c_contiguous)


def _strides(input: Tensor) -> Shape:
    if local.mode.symbolic:
        return tuple(unknown_size() for _ in input.shape)
    strides, span = list(strides_of(input)), 1
    for axis in reversed(range(input.ndim)):
        # NumPy gives a new axis the stride 0, where PyTorch has it span the next one.
        if input.shape[axis] == 1 and not strides[axis]:
            strides[axis] = span
        span = strides[axis] * input.shape[axis]
    return tuple(strides)


def axes_in_memory(input: Tensor) -> tuple[int, ...]:
    """The axes from the outermost in memory to the innermost. Broadcast axes keep their places."""
    if follows(input):
        return tuple(range(input.ndim))
    strides = _strides(input)
    moving = [axis for axis, stride in enumerate(strides) if stride]
    ordered = iter(sorted(moving, key=lambda axis: (-strides[axis], -input.shape[axis])))
    return tuple(next(ordered) if stride else axis for axis, stride in enumerate(strides))


@composite(BOTH | EVERYDAY)
def stride(input: Tensor, dim: int | None = None) -> tuple[int, ...] | int:
    """The step in storage, in elements, along each axis or along one."""
    strides = _strides(input)
    return strides if dim is None else strides[wrap_axis(dim, input.ndim, scalar_has_axis=False)]


@composite(METHOD | OPAQUE)
def storage_offset(input: Tensor) -> int:
    """The number of elements in the storage before this tensor's first."""
    return layout_of(input).offset


@composite(METHOD | OPAQUE)
def is_contiguous(input: Tensor, memory_format: MemoryFormat = MemoryFormat.contiguous_format) -> bool:
    """Whether the elements lie in memory without gaps, in the order of `memory_format`."""
    return follows(input, memory_format)


@composite(METHOD)
def is_channels_last_2d(input: Tensor) -> bool:
    """Whether this is a 4D tensor that is contiguous in the `channels_last` format."""
    return is_contiguous(input, MemoryFormat.channels_last)


@composite(METHOD)
def is_channels_last_3d(input: Tensor) -> bool:
    """Whether this is a 5D tensor that is contiguous in the `channels_last_3d` format."""
    return is_contiguous(input, MemoryFormat.channels_last_3d)


@composite(METHOD, "Tensor.memory_format")
def nearest_format(input: Tensor) -> MemoryFormat:
    """The channels-last format if the strides are in its order, gaps or not, and else `contiguous_format`."""
    candidate = _CHANNELS_LAST.get(input.ndim)
    if candidate and axes_in_memory(input) == memory_order(candidate, input.ndim):
        return candidate
    return MemoryFormat.contiguous_format


@composite(METHOD | OPAQUE)
def is_channels_last(input: Tensor) -> bool:
    """Whether the strides are in a channels-last order, gaps or not."""
    return nearest_format(input) is not MemoryFormat.contiguous_format


@composite(METHOD)
def dim_order(input: Tensor, *, ambiguity_check: bool | Sequence[MemoryFormat] = False) -> tuple[int, ...]:
    """The axes from the outermost in memory to the innermost.

    `ambiguity_check` refuses a tensor that several orders describe, or that several given formats do.
    """
    if local.mode.symbolic:
        return _strides(input)
    if isinstance(ambiguity_check, bool):
        strides = _strides(input)
        ambiguous = ambiguity_check and (1 in input.shape or len(set(strides)) < len(strides))
    else:
        ambiguous = sum(follows(input, each) for each in set(ambiguity_check)) > 1
    if ambiguous:
        raise ArgumentError("more than one order of the axes describes this tensor")
    return axes_in_memory(input)
