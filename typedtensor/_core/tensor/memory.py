"""The memory that a tensor shares with its views."""

from __future__ import annotations

from functools import cached_property

from ..._backends.backend import Array
from ..._backends.devices import Device, backend_of


class Storage:
    """The memory of one array, and a count of the writes to it."""

    def __init__(self, array: Array, device: Device) -> None:
        self.array = array
        self.device = device
        self.version = 0

    def recounted(self) -> Storage:
        """The same memory, with a count of its own."""
        return Storage(self.array, self.device)

    @cached_property
    def memory(self) -> Array:
        """The bytes, as a flat array."""
        return backend_of(self.device).span(self.array)
