"""The NumPy backend."""

from __future__ import annotations

import contextvars
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .backend import Array, Backend, HostArray, extent

_silent = contextvars.Context()
_silent.run(np.seterr, all="ignore")

# `quiet().run(kernel, ...)` silences NumPy's floating-point warnings at a sixth of the cost of `errstate`.
quiet = _silent.copy

# SciPy keeps the tables of its last 16 transforms of each kind, however long. NumPy keeps none.
_LONGEST_KEPT_TRANSFORM = 1 << 15

_reduce: Callable[..., Array] = np.add.reduce


class NumPyBackend(Backend):
    array_module = "numpy"
    scipy_module = "scipy"
    block_bytes = 1 << 18
    reads_at_once = sums_by_blas = keeps_constants = buffers_operands = True

    def from_host(self, array: HostArray) -> Array:
        return array

    def to_host(self, array: Array) -> HostArray:
        return np.asarray(array)

    def address(self, array: Array) -> int:
        return int(array.ctypes.data)

    def span(self, array: Array) -> Array:
        if array.flags.c_contiguous:
            return array.reshape(-1).view(np.uint8)
        first = array[(slice(1),) * array.ndim].reshape(1).view(np.uint8)
        length = extent(array.shape, array.strides, array.itemsize)
        return np.lib.stride_tricks.as_strided(first, (length,), (1,))

    def strided(
        self, memory: Array, dtype: np.dtype[Any], shape: Sequence[int], strides: Sequence[int], offset: int
    ) -> Array:
        return np.ndarray(shape, dtype, memory, min(offset, memory.size), strides)

    def reshape_view(self, array: Array, shape: Sequence[int]) -> Array | None:
        if array.flags.c_contiguous:
            return array.reshape(shape)
        try:
            return array.reshape(shape, copy=False)
        except ValueError:
            return None

    def expand(self, array: Array, shape: Sequence[int]) -> Array:
        strides = [0] * (len(shape) - array.ndim)
        strides += [step if size != 1 else 0 for size, step in zip(array.shape, array.strides)]
        if array.flags.c_contiguous:
            return np.ndarray(shape, array.dtype, array, 0, strides)
        return self.strided(self.span(array), array.dtype, shape, strides, 0)

    def sum_over(self, array: Array, axes: tuple[int, ...], keepdim: bool) -> Array:
        return _reduce(array, axes, None, out=..., keepdims=keepdim)

    def fourier(
        self, name: str, array: Array, sizes: Sequence[int], axes: Sequence[int], norm: str | None
    ) -> Array:
        library = self.fft if max(sizes) <= _LONGEST_KEPT_TRANSFORM else np.fft
        return getattr(library, name)(array, sizes, axes, norm)

    def assign(self, target: Array, values: Array) -> None:
        target[...] = values

    def set_at(self, target: Array, key: Sequence[Any], values: Array) -> None:
        target[key] = values

    def add_at(self, target: Array, index: Any, values: Array) -> None:
        np.add.at(target, index, values)

    def combine_at(self, ufunc: str, target: Array, offsets: Array, values: Array) -> None:
        getattr(np, ufunc).at(target, offsets, values)

    def random_stream(self, source: np.random.Generator) -> Any:
        return source

    def accumulate(self, ufunc: str, array: Array, axis: int) -> Array:
        return getattr(np, ufunc).accumulate(array, axis)
