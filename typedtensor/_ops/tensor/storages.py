"""The public face of the memory under a tensor."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, Self

import numpy as np

from ..._backends.devices import Device, DeviceLike, backend_of
from ..._core.dispatch.declare import METHOD, OPAQUE, composite, public
from ..._core.modes import local, resolve_device
from ..._core.tensor.base import Tensor, wrap
from ..._core.tensor.memory import Storage
from ..._core.tensor.spec import spec_of
from ..._core.tensor.storage import Layout, storage_of
from ..._rules.branching import Undecidable
from ..._rules.dtypes import DType, uint8
from ..creation.filled import zeros
from .shared_memory import SharedMemory


def window(storage: Storage, layout: Layout) -> Tensor:
    """A tensor on a storage, which the layout is known to stay inside."""
    result = wrap(
        layout.over(storage.memory, storage.device), spec_of(layout.shape, layout.dtype, storage.device)
    )
    result._storage = storage
    return result


def whole(storage: Storage, dtype: DType) -> Tensor:
    """All of a storage as a vector."""
    return window(storage, Layout(dtype, (storage.memory.size // dtype.itemsize,), (1,), 0))


def owner_of(array: object) -> object:
    """What holds the memory that a host array is a view of."""
    while True:
        base = array.obj if isinstance(array, memoryview) else getattr(array, "base", None)
        if base is None:
            return array
        array = base


def is_shared_array(array: object) -> bool:
    """Whether other processes can write to this memory, as they can to any on a GPU."""
    return isinstance(owner_of(array), SharedMemory) if isinstance(array, np.ndarray) else array is not None


@public()
class TypedStorage:
    """The memory of a tensor and its views, as a flat sequence of elements.

    >>> tt.arange(4)[2:].storage().tolist()
    [0, 1, 2, 3]
    """

    def __init__(self, elements: Tensor) -> None:
        self._elements = elements

    @classmethod
    def _over(cls, elements: Tensor) -> Self:
        storage = object.__new__(cls)
        storage._elements = elements
        return storage

    @property
    def dtype(self) -> DType:
        """The element type."""
        return self._elements.dtype

    @property
    def device(self) -> Device:
        """Where the memory is."""
        return self._elements.device

    def size(self) -> int:
        """The number of elements."""
        return self._elements.shape[0]

    __len__ = size

    def element_size(self) -> int:
        """The bytes that one element takes."""
        return self.dtype.itemsize

    def nbytes(self) -> int:
        """The bytes that all the elements take."""
        return self.size() * self.dtype.itemsize

    def data_ptr(self) -> int:
        """The address of the first element."""
        return data_ptr(self._elements)

    def is_shared(self) -> bool:
        """Whether other processes can map this memory."""
        return is_shared_array(self._elements._data)

    def tolist(self) -> list[Any]:
        """The elements as Python numbers."""
        return list(self._elements.tolist())

    def clone(self) -> Self:
        """A copy in new memory."""
        return self._over(self._elements.clone())

    def fill_(self, value: complex) -> Self:
        """Sets every element."""
        self._elements.fill_(value)
        return self

    def copy_(self, source: TypedStorage, non_blocking: bool = False) -> Self:
        """Overwrites the elements with those of another storage."""
        self._elements.copy_(source._elements)
        return self

    def untyped(self) -> UntypedStorage:
        """The same memory as bytes."""
        return untyped_storage(self._elements)

    def __getitem__(self, index: int) -> Any:
        return self._elements[index].item()

    def __setitem__(self, index: int | slice, value: complex) -> None:
        self._elements[index] = value

    def __iter__(self) -> Iterator[Any]:
        return iter(self.tolist())

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {self.size()} {self.dtype.name} on {self.device}>"


@public()
class UntypedStorage(TypedStorage):
    """The memory of a tensor and its views, as a flat sequence of bytes. A new one holds zeros.

    >>> tt.zeros(4)[2:].untyped_storage().nbytes()
    16
    """

    def __init__(self, size: int = 0, *, device: DeviceLike | None = None) -> None:
        super().__init__(zeros((size,), dtype=uint8, device=resolve_device(device)))


def elements_under(input: Tensor, dtype: DType) -> Tensor:
    """The whole storage of a tensor as a vector."""
    if local.mode.symbolic:
        raise Undecidable
    if input._data is None:
        return zeros((input.nbytes // dtype.itemsize,), dtype=dtype, device=input.device)
    return whole(storage_of(input), dtype)


@composite(METHOD)
def untyped_storage(input: Tensor) -> UntypedStorage:
    """The memory of this tensor and its views, as bytes."""
    return UntypedStorage._over(elements_under(input, uint8))


@composite(METHOD)
def storage(input: Tensor) -> TypedStorage:
    """The memory of this tensor and its views, as elements of its dtype."""
    return TypedStorage._over(elements_under(input, input.dtype))


@composite(METHOD | OPAQUE)
def data_ptr(input: Tensor) -> int:
    """The address of the first element, or 0 if there is none."""
    data = input._data
    return 0 if data is None or not data.size else backend_of(input.device).address(data)


@public()
def is_storage(obj: object, /) -> bool:
    """Whether an object is a storage."""
    return isinstance(obj, TypedStorage)
