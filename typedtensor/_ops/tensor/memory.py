"""Operators that move a tensor to other memory, or to another part of its own."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..._backends.devices import CPU, META, backend_of
from ..._core.autograd.graph import cut_from_base, node_of
from ..._core.dispatch.arguments import Spread
from ..._core.dispatch.declare import EVERYDAY, FUNCTION, METHOD, composite
from ..._core.dispatch.mutation import count_write, rebind
from ..._core.modes import local, resolve_device
from ..._core.tensor.base import Tensor
from ..._core.tensor.formats import MemoryFormat, memory_order
from ..._core.tensor.spec import spec_of
from ..._core.tensor.storage import alias, layout_of, storage_of
from ..._rules.dtypes import uint8
from ..._rules.errors import ArgumentError, ArgumentTypeError, AutogradError, DeviceError
from ..._rules.promotion import same_dtype
from ..._rules.shapes import Shape, at_most, contiguous_strides, numel, require_sizes
from ..creation.filled import zeros
from ..creation.strided import strides_in_order
from .relocation import relocate
from .shared_memory import allocate_shared
from .storages import TypedStorage, UntypedStorage, data_ptr, elements_under, is_shared_array, owner_of
from .strides import nearest_format, stride


def _point_at(input: Tensor, source: Tensor) -> Tensor:
    moved = alias(source)
    moved._spec = spec_of(source._spec.shape, source.dtype, source.device, input._spec.inference)
    rebind(input, moved)
    # The base's history no longer says anything about these elements.
    cut_from_base(input)
    count_write(input)
    return input


@composite(METHOD)
def set_(
    input: Tensor,
    source: Tensor | TypedStorage | None = None,
    storage_offset: int = 0,
    size: Sequence[int] | None = None,
    stride: Sequence[int] | None = None,
) -> Tensor:
    """Makes this tensor a window on the memory of a storage or another tensor, or with neither, empty."""
    if local.mode.grad and any(isinstance(each, Tensor) and node_of(each) for each in (input, source)):
        raise AutogradError("set_ has no gradient; do it under no_grad()")
    if source is None:
        source = zeros((0,), dtype=input.dtype, device=input.device)
    elif isinstance(source, TypedStorage):
        if not isinstance(source, UntypedStorage):
            same_dtype(input, source._elements)
        source = elements_under(source._elements, input.dtype)
    same_dtype(input, source)
    if source.device is not input.device:
        raise DeviceError(f"a tensor on {input.device} cannot use memory on {source.device}")
    if size is None:
        if stride is not None or storage_offset:
            raise ArgumentTypeError("storage_offset and stride need the argument size")
        return _point_at(input, source)
    if not at_most(0, storage_offset):
        raise ArgumentError(f"storage_offset must not be negative, not {storage_offset}")
    start = layout_of(source).offset + storage_offset
    return _point_at(input, source.detach().as_strided(size, stride or contiguous_strides(size), start))


@composite(METHOD)
def is_set_to(input: Tensor, tensor: Tensor) -> bool:
    """Whether two tensors are the same window on the same memory."""
    address = data_ptr(input)
    same_memory = address == data_ptr(tensor) if address else storage_of(input) is storage_of(tensor)
    return same_memory and input.shape == tensor.shape and stride(input) == stride(tensor)


def _offset(input: Tensor) -> int:
    """`storage_offset`, for an empty tensor too."""
    address = backend_of(input.device).address
    storage = storage_of(input)
    start = address(input._data) - address(storage.array)
    return start // input.itemsize if 0 <= start <= storage.memory.size else 0


def _require_growable(input: Tensor) -> None:
    storage = storage_of(input)
    is_mapped = input.device is CPU and not isinstance(owner_of(storage.array), np.ndarray)
    if storage.memory.size and (storage.is_lent or is_mapped):
        raise ArgumentError("memory that is shared with an array, a file or another process cannot grow")


def _resize(input: Tensor, size: Shape, order: Sequence[int] | None) -> Tensor:
    require_sizes(size)
    if input.device is META:
        return rebind(input, input.new_zeros(size))
    if size == input.shape and order is None:
        return input
    if node_of(input) is not None:
        raise AutogradError("a tensor that requires grad cannot be resized")
    start = _offset(input)
    if numel(size) and (start + numel(size)) * input.itemsize > storage_of(input).memory.size:
        _require_growable(input)
        relocate(
            input, zeros(((start + numel(size)) * input.itemsize,), dtype=uint8, device=input.device)._data
        )
    strides = contiguous_strides(size) if order is None else strides_in_order(size, order)
    return _point_at(input, elements_under(input, input.dtype).as_strided(size, strides, start))


@composite(METHOD)
def resize_(input: Tensor, size: Spread, *, memory_format: MemoryFormat | None = None) -> Tensor:
    """Reads this tensor's storage in a new shape. One too small grows, and is padded with zeros."""
    return _resize(input, tuple(size), memory_format and memory_order(memory_format, len(size)))


@composite(METHOD)
def resize(input: Tensor, sizes: Spread) -> Tensor:
    """An old name of `reshape`."""
    return input.reshape(sizes)


@composite(METHOD)
def resize_as(input: Tensor, tensor: Tensor) -> Tensor:
    """An old name of `reshape_as`."""
    return input.reshape(tensor.shape)


@composite(METHOD | FUNCTION)
def resize_as_(input: Tensor, the_template: Tensor, *, memory_format: MemoryFormat | None = None) -> Tensor:
    """`resize_` to the shape of another tensor."""
    if memory_format is MemoryFormat.preserve_format:
        memory_format = nearest_format(the_template)
    return resize_(input, the_template.shape, memory_format=memory_format)


@composite(METHOD)
def share_memory_(input: Tensor) -> Tensor:
    """Moves the storage to memory that other processes can map."""
    if input.device is not CPU or is_shared_array(input._data):
        return input
    length = storage_of(input).memory.size
    relocate(input, np.frombuffer(allocate_shared(length), np.uint8, length))
    return input


@composite(METHOD)
def is_shared(input: Tensor) -> bool:
    """Whether the storage is in memory that other processes can map. A GPU's always is."""
    return is_shared_array(input._data)


@composite(METHOD)
def is_pinned(input: Tensor) -> bool:
    """Whether the storage is in page-locked memory, from which a GPU copies faster."""
    return input.device is CPU and type(owner_of(input._data)).__name__ == "PinnedMemoryPointer"


@composite(METHOD | EVERYDAY)
def pin_memory(input: Tensor) -> Tensor:
    """This tensor in page-locked memory, which needs a GPU."""
    if local.mode.symbolic or is_pinned(input):
        return input
    if input.device is not CPU:
        raise DeviceError(f"only a tensor on the CPU can be pinned, not one on {input.device}")
    pinned = backend_of(resolve_device("cuda")).cuda.alloc_pinned_memory(max(input.nbytes, 1))
    result = input.clone()
    relocate(result, np.frombuffer(pinned, np.uint8, result.nbytes))
    return result
