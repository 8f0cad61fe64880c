"""Sharing memory with any array library through DLPack."""

from __future__ import annotations

import ctypes
from typing import Any

import numpy as np

from ..._backends.devices import CPU, Device, DeviceLike, available, backend_of
from ..._core.dispatch.declare import public
from ..._core.modes import resolve_device
from ..._core.tensor.base import Tensor
from ..._rules import dtypes
from ..._rules.errors import ArgumentError, ArgumentTypeError, DeviceError, DTypeError
from .exchange import borrow

_HOST, _CUDA, _PINNED_HOST, _CUDA_MANAGED = 1, 2, 3, 13
_VERSION = (1, 0)
# Where a capsule of each name holds its description of the tensor.
_OFFSETS = {b"dltensor": 0, b"dltensor_versioned": 32}
# NumPy refuses these dtypes, so they cross it relabelled as unsigned integers. The keys are DLPack's codes.
_UNSIGNED = 1
_RELABELLED = {(4, 16): dtypes.bfloat16, (5, 32): dtypes.complex32}
_CODES = {dtype: code for (code, _), dtype in _RELABELLED.items()}

_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class _Description(ctypes.Structure):
    """The first fields of a DLTensor."""

    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
    )


class _Capsule:
    """Makes a bare capsule a producer, which is what NumPy and CuPy take."""

    def __init__(self, capsule: object) -> None:
        if type(capsule).__name__ != "PyCapsule":
            raise ArgumentTypeError(f"{type(capsule).__name__} has no __dlpack__ and is not a DLPack capsule")
        name = _capsule_name(capsule)
        if name not in _OFFSETS:
            raise ArgumentError("the capsule has been used already, or is not one of DLPack's")
        self.capsule, self.is_versioned = capsule, name != b"dltensor"
        self.description = _Description.from_address(_capsule_pointer(capsule, name) + _OFFSETS[name])

    def __dlpack__(self, **options: object) -> Any:
        return self.capsule

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.description.device_type, self.description.device_id


class _Writable:
    """NumPy takes a capsule of the older kind for read-only, although only writable memory goes into one."""

    def __init__(self, array: np.ndarray[Any, Any]) -> None:
        self.base = array
        self.__array_interface__ = array.__array_interface__ | {"data": (array.ctypes.data, False)}


@public("Tensor.__dlpack__")
def __dlpack__(
    input: Tensor,
    *,
    stream: int | None = None,
    max_version: tuple[int, int] | None = None,
    dl_device: tuple[int, int] | None = None,
    copy: bool | None = None,
) -> object:
    if input.requires_grad or input._data is None:
        # The protocol names this exception.
        raise BufferError(
            "a tensor that requires grad, or a meta tensor, cannot be exported; detach it first"
        )
    backend_of(input.device).raise_errors()
    code = _CODES.get(input.dtype)
    array = input._data if code is None else input._data.view(f"u{input.dtype.itemsize}")
    capsule = array.__dlpack__(stream=stream, max_version=max_version, dl_device=dl_device, copy=copy)
    if code is not None:
        _Capsule(capsule).description.code = code
    return capsule


@public("Tensor.__dlpack_device__")
def __dlpack_device__(input: Tensor) -> tuple[int, int]:
    if input._data is None:
        raise DeviceError("a meta tensor has no data")
    return (_HOST, 0) if input.device is CPU else (_CUDA, input.device.index or 0)


def _device_of(producer: Any) -> Device:
    kind, index = producer.__dlpack_device__()
    if kind not in (_HOST, _PINNED_HOST, _CUDA, _CUDA_MANAGED):
        raise DeviceError(f"DLPack's device type {kind} is neither the CPU nor CUDA")
    return CPU if kind in (_HOST, _PINNED_HOST) else available(Device("cuda", index))


def _import_on_host(producer: Any) -> np.ndarray[Any, Any]:
    try:
        capsule = _Capsule(producer.__dlpack__(max_version=_VERSION))
    except TypeError:
        capsule = _Capsule(producer.__dlpack__())
    description = capsule.description
    code, bits = description.code, description.bits
    dtype = _RELABELLED.get((code, bits))
    if dtype is not None:
        description.code = _UNSIGNED
    try:
        array = np.from_dlpack(capsule)
    except (BufferError, RuntimeError):
        raise DTypeError(f"DLPack's type {code} of {bits} bits has no tensor dtype") from None
    if not capsule.is_versioned:
        array = np.asarray(_Writable(array))
    return array if dtype is None else array.view(dtype._numpy)


def import_array(source: Any) -> Any:
    """The NumPy or CuPy array in the memory of a DLPack producer or capsule."""
    if isinstance(source, np.ndarray):
        return source
    producer = source if hasattr(source, "__dlpack__") else _Capsule(source)
    device = _device_of(producer)
    try:
        if device is CPU:
            return _import_on_host(producer)
        xp = backend_of(device)
        return xp.bind(xp.from_dlpack)(producer)
    except BufferError as error:
        raise ArgumentError(f"the {type(source).__name__} cannot be shared: {error}") from None


@public()
def from_dlpack(ext_tensor: object, *, device: DeviceLike | None = None, copy: bool | None = None) -> Tensor:
    """A tensor that shares the memory of any library's array, or of a DLPack capsule."""
    array = import_array(ext_tensor)
    result = borrow(array, or_copy=bool(copy))
    target = result.device if device is None else resolve_device(device)
    if copy is False and target is not result.device:
        raise ArgumentError("the array cannot be used without a copy")
    return result.to(target, copy=bool(copy))


@public()
def to_dlpack(tensor: Tensor) -> object:
    """A DLPack capsule that shares a tensor's memory, for one consumer to use once."""
    return __dlpack__(tensor.detach())
