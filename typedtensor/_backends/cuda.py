"""The CuPy backend. CuPy is imported when a GPU is first asked for."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np

from .._rules.errors import DeviceError
from .backend import Array, Backend, extent


@cache
def _probe() -> tuple[int, str]:
    """The number of GPUs and, if there is none, why."""
    try:
        cupy = importlib.import_module("cupy")
    except ImportError:
        return 0, "CuPy is not installed (install typedtensor's cuda12 or cuda13 extra)"
    try:
        return cupy.cuda.runtime.getDeviceCount(), "no GPU was found"
    except RuntimeError as error:
        return 0, f"no GPU was found ({error})"


def device_count() -> int:
    return _probe()[0]


def require_device(index: int | None) -> int:
    """The number of a GPU that exists. None stands for the current one."""
    count, reason = _probe()
    if not count:
        raise DeviceError(f"CUDA is not available: {reason}")
    if index is None:
        return int(importlib.import_module("cupy").cuda.runtime.getDevice())
    if index >= count:
        raise DeviceError(f"there is no cuda:{index}; the GPUs are numbered 0 to {count - 1}")
    return index


class CuPyBackend(Backend):
    array_module = "cupy"
    scipy_module = "cupyx.scipy"

    def __init__(self, index: int) -> None:
        super().__init__()
        self.index = index

    def __getattr__(self, name: str) -> Any:
        # CuPy supplies a few names only when they are asked for.
        return getattr(importlib.import_module(self.array_module), name)

    def bind(self, kernel: Callable[..., Any]) -> Callable[..., Any]:
        def on_device(*arrays: Any) -> Any:
            with self.cuda.Device(self.index):
                return kernel(*arrays)

        return on_device

    def from_host(self, array: np.ndarray[Any, Any]) -> Array:
        return self.bind(self.asarray)(array)

    def to_host(self, array: Array) -> np.ndarray[Any, Any]:
        return np.asarray(array.get())

    def address(self, array: Array) -> int:
        return int(array.data.ptr)

    def span(self, array: Array) -> Array:
        return self.ndarray((extent(array.shape, array.strides, array.itemsize),), np.uint8, array.data)

    def strided(
        self, memory: Array, dtype: np.dtype[Any], shape: Sequence[int], strides: Sequence[int], offset: int
    ) -> Array:
        return self.ndarray(tuple(shape), dtype, memory.data + offset, tuple(strides))

    def reshape_view(self, array: Array, shape: Sequence[int]) -> Array | None:
        # CuPy's reshape cannot be told not to copy.
        result = array.reshape(shape)
        return result if result.data.ptr == array.data.ptr or not array.size else None

    def expand(self, array: Array, shape: Sequence[int]) -> Array:
        return self.broadcast_to(array, shape)

    def add_at(self, target: Array, index: Any, values: Array) -> None:
        # CuPy's add.at covers only 32- and 64-bit integers and real floats.
        if target.dtype.kind == "c":
            self.add_at(target.real, index, values.real)
            self.add_at(target.imag, index, values.imag)
        elif target.itemsize < 4:
            wide = target.astype(np.int32 if target.dtype.kind in "biu" else np.float32)
            self.add.at(wide, index, values.astype(wide.dtype))
            target[...] = wide.astype(target.dtype)
        else:
            self.add.at(target, index, values)

    def accumulate(self, ufunc: str, array: Array, axis: int) -> Array:
        # CuPy accumulates only sums and products, so each pass here doubles the reach of every element.
        combine, result, reach = getattr(self, ufunc), self.moveaxis(array, axis, 0).copy(), 1
        while reach < len(result):
            result[reach:] = combine(result[:-reach], result[reach:])
            reach *= 2
        return self.moveaxis(result, 0, axis)
