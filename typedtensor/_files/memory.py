"""Moves the bytes of tensors to and from streams, and loaded tensors to their devices."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import IO, Any, TypeAlias

import numpy as np

from .._backends.devices import META
from .._core.tensor.base import Tensor
from .._core.tensor.memory import Storage
from .._core.tensor.storage import Layout
from .._ops.creation.filled import empty
from .._ops.tensor.storages import window
from .limits import Malformed

HostArray: TypeAlias = np.ndarray[Any, Any]
# Moves a CPU tensor, given the name of the device that it was saved from.
Place: TypeAlias = Callable[[Tensor, str], Tensor]

# Small enough to stay in the cache between a copy and its checksum.
_CHUNK = 1 << 19


def chunks_of(array: HostArray) -> Iterator[bytes]:
    """The elements in order, as copies: a checksum must be of what is written, even during training."""
    flat = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
    for start in range(0, flat.size, _CHUNK):
        yield flat[start : start + _CHUNK].tobytes()


def read_bytes(stream: IO[bytes], count: int, what: str, watch: Callable[[bytes], object] = len) -> HostArray:
    """The caller has checked that the file is large enough for `count`. `watch` sees each chunk."""
    array = np.empty(count, np.uint8)
    rest = array.data
    while rest:
        chunk = stream.read(min(_CHUNK, len(rest)))
        if not chunk:
            raise Malformed(f"it is truncated inside {what}")
        watch(chunk)
        rest[: len(chunk)] = chunk
        rest = rest[len(chunk) :]
    return array


class Memory:
    """Elements that several tensors are views of. They move to a device together, and so stay views."""

    def __init__(self, elements: Tensor, saved_on: str, place: Place) -> None:
        placed = place(elements, saved_on)
        # A `map_location` that does more than move must see each tensor.
        is_moved = isinstance(placed, Tensor) and (placed.dtype, placed.shape) == (
            elements.dtype,
            elements.shape,
        )
        source = placed.contiguous() if is_moved else elements
        self._storage = None if source.is_meta else Storage(source._data, source.device)
        self._finish = (lambda view: view) if is_moved else (lambda view: place(view, saved_on))

    def view(self, layout: Layout) -> Tensor:
        """The caller has checked that the layout stays inside."""
        if self._storage is None:
            return empty(layout.shape, dtype=layout.dtype, device=META)
        return self._finish(window(self._storage, layout))
