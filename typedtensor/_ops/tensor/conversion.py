"""Copies, and changes of dtype, device and memory order."""

from __future__ import annotations

from typing import Any

from ..._backends.backend import Array, Backend
from ..._backends.devices import Device
from ..._core.declare import BOTH, METHOD, composite, primitive
from ..._core.formats import MemoryFormat, memory_order
from ..._core.modes import resolve_device
from ..._core.mutation import overwrite
from ..._core.plan import Plan
from ..._core.tensor import Tensor
from ..._rules.dtypes import DType


@primitive()
def copy_as(input: Tensor, dtype: DType, device: Device, memory_format: MemoryFormat) -> Plan:
    keeps_order = memory_format is MemoryFormat.preserve_format
    order = () if keeps_order else memory_order(memory_format, input.ndim)
    inverse = sorted(range(len(order)), key=order.__getitem__)

    def kernel(xp: Backend, array: Array) -> Array:
        if keeps_order:
            return xp.convert(array, dtype._numpy, copy=True)
        return xp.convert(array.transpose(order).copy(), dtype._numpy).transpose(inverse)

    return Plan(input.shape, dtype, kernel, lambda grad: grad, widen=False, keep_order=True, device=device)


@composite(BOTH)
def clone(input: Tensor, *, memory_format: MemoryFormat = MemoryFormat.preserve_format) -> Tensor:
    """A copy in memory of its own, which gradients flow through."""
    return copy_as(input, input.dtype, input.device, memory_format)


@composite(METHOD)
def is_contiguous(input: Tensor, memory_format: MemoryFormat = MemoryFormat.contiguous_format) -> bool:
    """Whether the elements lie in memory without gaps, in the order of `memory_format`."""
    data = input._data
    if data is None or memory_format is MemoryFormat.contiguous_format:
        return data is None or bool(data.flags.c_contiguous)
    rank = 4 if memory_format is MemoryFormat.channels_last else 5
    return input.ndim == rank and bool(data.transpose(memory_order(memory_format, rank)).flags.c_contiguous)


@composite(METHOD)
def contiguous(input: Tensor, memory_format: MemoryFormat = MemoryFormat.contiguous_format) -> Tensor:
    """This tensor if it is contiguous already, and otherwise a contiguous copy."""
    return input if is_contiguous(input, memory_format) else clone(input, memory_format=memory_format)


@composite(METHOD)
def to(input: Tensor, device: Any = None, dtype: DType | None = None, *, copy: bool = False) -> Tensor:
    """This tensor with another dtype or device. It is returned as it is if nothing changes."""
    if isinstance(device, Tensor):
        device, dtype = device.device, device.dtype
    elif isinstance(device, DType):
        device, dtype = None, device
    device, dtype = input.device if device is None else resolve_device(device), dtype or input.dtype
    if not copy and device is input.device and dtype is input.dtype:
        return input
    return copy_as(input, dtype, device, MemoryFormat.preserve_format)


@composite(METHOD)
def copy_(input: Tensor, src: Tensor) -> Tensor:
    """Overwrites the elements with those of `src`, which is broadcast and converted."""
    return overwrite(input, src)
