"""Moves a storage to other memory, with every tensor that lies in it."""

from __future__ import annotations

import gc
import weakref

from ..._backends.backend import Array
from ..._backends.devices import backend_of
from ..._core.tensor.base import Tensor
from ..._core.tensor.memory import Storage
from ..._core.tensor.storage import base_of, storage_of


def _owner(array: Array) -> Array:
    """The last array among the bases of one, some of which may be other objects."""
    link = owner = array
    while (link := getattr(link, "base", None)) is not None:
        owner = link if isinstance(link, type(array)) else owner
    return owner


def _own_array(value: object) -> Array:
    """None unless this is a tensor with an array in its slot, which some kinds of tensor leave empty."""
    try:
        return vars(Tensor)["_data"].__get__(value) if issubclass(type(value), Tensor) else None
    except AttributeError:
        return None


class _Relocation:
    def __init__(self, old: Storage, memory: Array) -> None:
        self.device, self.xp, self.memory = old.device, backend_of(old.device), memory
        self.start = self.xp.address(old.array)
        self.array, self.owner = weakref.ref(old.array), weakref.ref(_owner(old.array))
        # What takes the place of each count of writes, by its id. The tensors still to move keep those alive.
        self.storages: dict[int, Storage] = {}

    def move(self, tensor: Tensor, old: Storage) -> None:
        data = tensor._data
        if old.array is not self.memory and id(old) not in self.storages:
            self.storages[id(old)] = Storage(self.memory, self.device)
            self.storages[id(old)].version = old.version
        offset = self.xp.address(data) - self.start if data.size else 0
        tensor._data = self.xp.strided(self.memory, data.dtype, data.shape, data.strides, offset)
        tensor._storage = old if old.array is self.memory else self.storages[id(old)]

    def stragglers(self) -> list[tuple[Tensor, Storage]]:
        """Tensors do not list their views, which would slow every view down. So this searches the heap."""
        found = []
        for each in gc.get_objects():
            if (data := _own_array(each)) is not None and _owner(data) is self.owner():
                storage = each._storage or (each._base is not None and each._base._storage)
                if storage and (storage.array is self.array() or storage.array is self.memory):
                    found.append((each, storage))
        return found


def relocate(input: Tensor, memory: Array) -> None:
    """Copies the storage of `input` to the start of `memory`, a flat array of bytes on the same device."""
    old, base = storage_of(input), base_of(input)
    backend_of(old.device).assign(memory[: old.memory.size], old.memory)
    relocation = _Relocation(old, memory)
    if base is not None:
        relocation.move(base, storage_of(base))
    relocation.move(input, old)
    del old
    if relocation.owner() is not None:
        for tensor, storage in relocation.stragglers():
            relocation.move(tensor, storage)
