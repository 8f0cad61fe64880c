"""`copy`, `deepcopy` and pickle, which keep a tensor's class and attributes."""

from __future__ import annotations

import copy
import pickle
from typing import Any, SupportsIndex, cast

import numpy as np

from ..._backends.devices import CPU, META, Device, backend_of
from ..._core.dispatch.declare import public
from ..._core.tensor.base import Tensor
from ..._core.tensor.hierarchy import declared_class
from ..._core.tensor.memory import Storage
from ..._core.tensor.storage import Layout, layout_of, storage_of
from ..._rules.dtypes import DType
from ..._rules.errors import AutogradError
from ..._rules.shapes import Shape
from ..creation.filled import zeros
from ..creation.strided import strides_in_order
from .shared_memory import SharedMemory
from .storages import owner_of, whole, window
from .strides import axes_in_memory
from .subclasses import as_instance
from .values import host_array

_INTERNAL = frozenset({*vars(Tensor)["__slots__"], *Tensor.__annotations__})


@public("Tensor.__getstate__")
def __getstate__(input: Tensor) -> object:
    attributes, slots = (
        {name: value for name, value in (part or {}).items() if name not in _INTERNAL}
        for part in cast(tuple[dict[str, Any] | None, ...], object.__getstate__(input))
    )
    return (attributes, slots) if slots else attributes or None


def _set_state(tensor: Tensor, state: Any) -> Tensor:
    if state is not None and hasattr(tensor, "__setstate__"):
        tensor.__setstate__(state)
    elif state is not None:
        attributes, slots = state if isinstance(state, tuple) else (state, {})
        vars(tensor).update(attributes)
        for name, value in slots.items():
            setattr(tensor, name, value)
    return tensor


def _finished(tensor: Tensor, cls: type[Tensor] | None, requires_grad: bool) -> Tensor:
    instance = tensor if cls is None else as_instance(tensor, cls)
    return instance.requires_grad_() if requires_grad else instance


@public("Tensor.__copy__")
def __copy__(input: Tensor) -> Tensor:
    result = _finished(input.detach(), declared_class(type(input)), input.requires_grad)
    return _set_state(result, input.__getstate__())


@public("Tensor.__deepcopy__")
def __deepcopy__(input: Tensor, memo: dict[int, Any]) -> Tensor:
    if not input.is_leaf:
        raise AutogradError("only a leaf can be deep-copied; use detach() or clone()")
    if input._data is None:
        result = input.detach()
    else:
        # Tensors that share a storage have copies that share one. The memo keeps the key's object alive.
        storage = storage_of(input)
        copies = memo.setdefault(id(Storage), {})
        if id(storage.array) not in copies:
            memory = backend_of(input.device).bind(storage.memory.copy)()
            copies[id(storage.array)] = Storage(memory, input.device), storage.array
        result = window(copies[id(storage.array)][0], layout_of(input))
    memo[id(input)] = result = _finished(result, declared_class(type(input)), input.requires_grad)
    if input._grad is not None:
        result._grad = copy.deepcopy(input._grad if input._grad.is_leaf else input._grad.detach(), memo)
    return _set_state(result, copy.deepcopy(input.__getstate__(), memo))


def _rebuild(
    buffer: Any,
    dtype: DType,
    shape: Shape,
    strides: Shape,
    offset: int,
    device: Device,
    cls: type[Tensor] | None,
    requires_grad: bool,
) -> Tensor:
    if device is META:
        return _finished(zeros(shape, dtype=dtype, device=device), cls, requires_grad)
    memory = np.frombuffer(buffer, np.uint8)
    if not memory.flags.writeable or memory.ctypes.data % dtype.to_real().itemsize:
        memory = memory.copy()
    result = whole(Storage(memory, CPU), dtype).as_strided(shape, strides, offset).detach()
    return _finished(result.to(device), cls, requires_grad)


@public("Tensor.__reduce_ex__")
def __reduce_ex__(input: Tensor, protocol: SupportsIndex) -> tuple[Any, ...]:
    order = axes_in_memory(input)
    layout = Layout(input.dtype, input._spec.shape, strides_in_order(input.shape, order), 0)
    buffer: object = owner_of(input._data) if input.device is CPU else None
    if isinstance(buffer, SharedMemory):
        start = input._data.ctypes.data - np.frombuffer(buffer, np.uint8).ctypes.data
        layout = layout_of(input)._replace(offset=start // input.dtype.itemsize if input._data.size else 0)
    elif input._data is not None:
        elements = np.ascontiguousarray(host_array(input).transpose(order)).reshape(-1).view(np.uint8)
        buffer = pickle.PickleBuffer(elements.data) if int(protocol) >= 5 else elements.tobytes()
    arguments = (buffer, *layout, input.device, declared_class(type(input)), input.requires_grad)
    return _rebuild, arguments, input.__getstate__()
