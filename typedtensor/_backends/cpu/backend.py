"""The NumPy backend."""

from __future__ import annotations

import contextvars
import importlib
import math
import os
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from ..._rules.errors import ArgumentError
from ..backend import (
    Array,
    Backend,
    HostArray,
    Picks,
    Pointwise,
    Product,
    Widths,
    Windows,
    extent,
    has_distinct_elements,
)
from ..formulas.fusing import MOST_STEPS, empty_in_order, run_fused
from ..formulas.graph import FLOATS, Formula
from ..formulas.tracing import dtype_name
from . import streams
from .heap import keep_freed_memory

_silent = contextvars.Context()
_silent.run(np.seterr, all="ignore")

# `quiet().run(kernel, ...)` silences NumPy's floating-point warnings at a sixth of the cost of `errstate`.
quiet = _silent.copy

# SciPy keeps the tables of its last 16 transforms of each kind, however long. NumPy keeps none.
_LONGEST_KEPT_TRANSFORM = 1 << 15

_reduce: Callable[..., Array] = np.add.reduce

# For each value of TYPEDTENSOR_COMPILE. A compiled kernel takes some microseconds longer to start.
COMPILES_FROM = {"never": math.inf, "large": 1 << 15, "always": 1}


def _same(xp: Backend, array: Array) -> Array:
    return array


def _is_apart(target: Array, values: Array) -> bool:
    """Whether the elements can be written in any order."""
    fits = np.ndim(values) <= target.ndim and not np.may_share_memory(target, values)
    return fits and (target.flags.c_contiguous or has_distinct_elements(target))


def _compiles_from() -> float:
    chosen = os.environ.get("TYPEDTENSOR_COMPILE") or "large"
    if chosen not in COMPILES_FROM:
        raise ArgumentError(f"TYPEDTENSOR_COMPILE must be one of {', '.join(COMPILES_FROM)}, not {chosen!r}")
    return COMPILES_FROM[chosen]


class NumPyBackend(Backend):
    array_module = "numpy"
    scipy_module = "scipy"
    block_bytes = 1 << 18
    reads_at_once = sums_by_blas = keeps_constants = scatters = shares_tasks = True

    def __init__(self) -> None:
        super().__init__()
        self.compiles_from = _compiles_from()

    @cached_property
    def _native(self) -> Any:
        """The compiled kernels, or None where they cannot run."""
        native = importlib.import_module(".native.entry", __package__)
        if not native.find_processor():
            return None
        keep_freed_memory()
        return native

    def compiles(self, work: int) -> bool:
        return work >= self.compiles_from and self._native is not None

    def run_formula(
        self,
        formula: Formula,
        constants: Sequence[float],
        inputs: Sequence[Any],
        outputs: Sequence[Array],
        shape: tuple[int, ...],
        axes: tuple[int, ...],
    ) -> None:
        self._native.run_formula(formula, constants, inputs, outputs, shape, axes)

    def contracts(self, dtype: np.dtype[Any], work: int) -> bool:
        return work >= self.compiles_from and dtype_name(dtype) in FLOATS and self._native is not None

    def contract(
        self, left: Array, right: Array, axes: tuple[int, ...], out: Array, addend: Array = None
    ) -> None:
        self._native.contract(self, left, right, axes, out, addend)

    def recur(self, steps: int, *jobs: Product | Pointwise) -> None:
        self._native.recur(steps, jobs)

    def filter_planes(
        self, images: Array, filters: Array, biases: Array, windows: Windows, out: Array
    ) -> bool:
        is_single = images.dtype == out.dtype and dtype_name(out.dtype) in FLOATS - {"float64"}
        return is_single and bool(self._native.filter_planes(images, filters, biases, windows, out))

    def framed(self, array: Array, widths: Widths, mode: str, filler: Any = 0) -> Array | None:
        if not (self.compiles(array.size) and array.flags.c_contiguous and array.itemsize <= 8):
            return None
        if not (widths and any(widths[-1])) or min(map(min, widths)) < 0:
            return None
        return self._native.framed(array, widths, mode, np.asarray(filler, array.dtype))

    def finds_top(self, dtype: np.dtype[Any], count: int, length: int, elements: int) -> bool:
        fits = dtype_name(dtype) in FLOATS - {"float64"} and 0 < count <= 64 and length < 1 << 31
        return fits and self.compiles(elements * MOST_STEPS)

    def top_places(self, rows: Array, count: int, largest: bool) -> Array:
        return self._native.top_places(rows, count, largest)

    def scatter(
        self,
        ufunc: str | None,
        origin: Array,
        values: Array,
        indices: Sequence[tuple[Array, int, int]],
        shape: tuple[int, ...],
        picks: Picks | None = None,
    ) -> None:
        self._native.scatter(ufunc, origin, values, indices, shape, picks)

    def bulk_stream(self, source: np.random.Generator, count: int) -> Any:
        return streams.BulkStream(self, source) if count >= streams.BULK else source

    def random_bits(self, key: Array, positions: Array) -> Array:
        return streams.random_bits(key, positions)

    def each_task(self, function: Callable[[int], object], count: int) -> None:
        if count > 1 and self.compiles(1 << 62):
            self._native.run_python(function, count)
        else:
            super().each_task(function, count)

    def _copy_into(self, target: Array, values: Array) -> bool:
        if type(values) is not np.ndarray:
            return False
        may_transpose = (
            values.strides != target.strides and values.dtype == target.dtype and 2 <= target.itemsize <= 8
        )
        if may_transpose and self.compiles(target.size * 4) and self._native.copy_transposed(target, values):
            return True
        return run_fused(self, _same, (values,), (target,))

    def ones(self, shape: Any, dtype: Any = float) -> Array:
        result = np.empty(shape, dtype)
        if result.size < 4 * self.compiles_from or not self._copy_into(result, np.ones((), dtype)):
            result.fill(1)
        return result

    def copied(self, array: Array) -> Array:
        if array.size * MOST_STEPS >= self.compiles_from:
            result = np.empty(array.shape, array.dtype)
            if self._copy_into(result, array):
                return result
        return array.copy()

    def convert(self, array: Array, dtype: np.dtype[Any], *, copy: bool = False) -> Array:
        if array.size * MOST_STEPS >= self.compiles_from and (copy or array.dtype != dtype):
            result = empty_in_order(self, array.shape, dtype, (array,))
            if self._copy_into(result, array):
                return result
        return Backend.convert(self, array, dtype, copy=copy)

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
        is_large = target.size * MOST_STEPS >= self.compiles_from and target.flags.writeable
        if not (is_large and _is_apart(target, values) and self._copy_into(target, values)):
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
