"""Which storage a tensor has, and how it lies in it."""

from __future__ import annotations

import weakref
from typing import NamedTuple

from ..._backends.backend import Array, extent
from ..._backends.devices import Device, backend_of
from ..._rules.dtypes import DType
from ..._rules.shapes import Shape, contiguous_strides
from .base import Tensor, wrap
from .memory import Move, Storage
from .nodes import NO_RANK, Leaf, Refusal, rank_of


def base_of(tensor: Tensor) -> Tensor | None:
    """What a tensor is a view of. It stops being one when that tensor is given other memory."""
    base = tensor._base
    if base is None or base._moved is None or tensor._data is None:
        return base
    data, device = tensor._data, tensor._spec.device
    if storage_of(base).holds(data, device):
        return base
    tensor._base = None
    if tensor._storage is None:
        tensor._storage = next((each for each in base._moved.storages() if each.holds(data, device)), None)
    if base._moved.rank < rank_of(tensor._base_node):
        reason = "a view's base was written to and then given other memory; clone the view before that"
        tensor._node = Refusal(base._node, tensor._spec, reason)
    return None


def leave_storage(tensor: Tensor) -> None:
    """For a tensor that is about to be given other memory."""
    left = [*(tensor._moved.storages() if tensor._moved else ()), storage_of(tensor)]
    rank = NO_RANK if type(tensor._node) is Leaf else rank_of(tensor._node)
    was_view = base_of(tensor) is not None or (tensor._moved is not None and tensor._moved.was_view)
    tensor._moved = Move(tuple(map(weakref.ref, dict.fromkeys(left))), rank, was_view)


def storage_of(tensor: Tensor) -> Storage:
    storage = tensor._storage
    if storage is None:
        base = None if tensor._base is None else base_of(tensor)
        # A view that its base has left behind has just been given the storage that they shared.
        storage = (
            storage_of(base)
            if base is not None
            else tensor._storage or Storage(tensor._data, tensor._spec.device)
        )
        tensor._storage = storage
    return storage


def alias(tensor: Tensor) -> Tensor:
    """A tensor with the same memory and write count, and no history."""
    result = wrap(tensor._data, tensor._spec)
    result._storage = storage_of(tensor)
    return result


class Layout(NamedTuple):
    """A window on a storage. Strides and offset count elements of `dtype`."""

    dtype: DType
    shape: Shape
    strides: Shape
    offset: int

    @property
    def end(self) -> int:
        """The bytes of storage that the window needs."""
        length = extent(self.shape, self.strides)
        return length and (self.offset + length) * self.dtype.itemsize

    @property
    def may_overlap(self) -> bool:
        reach = 0
        for stride, size in sorted(zip(self.strides, self.shape)):
            if size > 1 and stride <= reach:
                return True
            reach += (size - 1) * stride
        return False

    def over(self, memory: Array, device: Device) -> Array:
        item = self.dtype.itemsize
        strides = [stride * item for stride in self.strides]
        return backend_of(device).strided(memory, self.dtype._numpy, self.shape, strides, self.offset * item)


def strides_of(tensor: Tensor) -> Shape:
    """Strides in elements. A meta tensor counts as contiguous."""
    data = tensor._data
    if data is None or not data.size:
        return contiguous_strides(tensor._spec.shape)
    return tuple(stride // data.itemsize for stride in data.strides)


def layout_of(tensor: Tensor) -> Layout:
    spec, offset = tensor._spec, 0
    if tensor._data is not None and tensor._data.size:
        address = backend_of(spec.device).address
        offset = (address(tensor._data) - address(storage_of(tensor).array)) // spec.dtype.itemsize
    return Layout(spec.dtype, spec.shape, strides_of(tensor), offset)
