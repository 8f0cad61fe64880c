"""The memory that a tensor shares with its views."""

from __future__ import annotations

import weakref
from functools import cached_property
from typing import NamedTuple

from ..._backends.backend import Array, extent
from ..._backends.devices import Device, backend_of


class Storage:
    """The memory of one array, and a count of the writes to it."""

    # Whether the memory is that of a user's array, which could not follow it to another place.
    is_lent = False

    def __init__(self, array: Array, device: Device) -> None:
        self.array = array
        self.device = device
        self.version = 0

    def recounted(self) -> Storage:
        """The same memory, with a count of its own."""
        return Storage(self.array, self.device)

    def holds(self, array: Array, device: Device) -> bool:
        """Whether all of an array lies in this memory."""
        if device is not self.device or array is None or self.array is None:
            return False
        address = backend_of(device).address
        start = address(array) - address(self.array)
        return bool(0 <= start <= self.memory.size - extent(array.shape, array.strides, array.itemsize))

    @cached_property
    def memory(self) -> Array:
        """The bytes, as a flat array."""
        return backend_of(self.device).span(self.array)


class Move(NamedTuple):
    """What the earlier views of a tensor need to know once it has other memory."""

    left: tuple[weakref.ref[Storage], ...]
    # The rank of the tensor's node at the time, if an operator or a write had made that node.
    rank: int
    was_view: bool

    def storages(self) -> list[Storage]:
        """Those that it has left, and that a view or a graph still holds."""
        return [storage for each in self.left if (storage := each()) is not None]
