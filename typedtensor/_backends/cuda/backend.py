"""What CuPy does differently from NumPy, and the traps that this closes."""

from __future__ import annotations

import importlib
import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from ..._rules.errors import OutOfMemoryError, UnsupportedError
from ..backend import Array, Backend, HostArray, extent
from . import arithmetic, fused, scattering
from .random import DeviceStream


class _RaisingLinalg:
    """`cupy.linalg`, which ignores a failure of cuSOLVER unless it is told to raise."""

    def __init__(self, linalg: Any) -> None:
        self._linalg, self._errstate = linalg, importlib.import_module("cupyx").errstate

    def __getattr__(self, name: str) -> Callable[..., Any]:
        routine = getattr(self._linalg, name)

        def raising(*arguments: Any, **options: Any) -> Any:
            with self._errstate(linalg="raise"):
                return routine(*arguments, **options)

        return raising


def _keeping_order(move: Callable[[Array], Array], array: Array) -> Array:
    """CuPy moves elements in C order, which would lose a format such as channels-last."""
    if array.flags.c_contiguous or 0 in array.strides:
        return move(array)
    order = sorted(range(array.ndim), key=lambda axis: -abs(array.strides[axis]))
    return move(array.transpose(order)).transpose(sorted(range(array.ndim), key=order.__getitem__))


def _solve_triangular(xp: Backend, matrix: Array, sides: Array, upper: bool, unit: bool) -> Array:
    # cuBLAS neither broadcasts nor takes empty matrices.
    batch = np.broadcast_shapes(matrix.shape[:-2], sides.shape[:-2])
    matrix, sides = (xp.broadcast_to(each, batch + each.shape[-2:]) for each in (matrix, sides))
    if not math.prod(sides.shape):
        return sides.copy()
    solve = importlib.import_module(f"{xp.scipy_module}.linalg").solve_triangular
    return solve(matrix, sides, lower=not upper, unit_diagonal=unit)


class CuPyBackend(Backend):
    array_module = "cupy"
    scipy_module = "cupyx.scipy"
    routines = fused.ROUTINES | {"solve_triangular": _solve_triangular}

    def __init__(self, index: int) -> None:
        super().__init__()
        self.index = index
        self.library = importlib.import_module(self.array_module)
        self._stream = DeviceStream(self)

    @cached_property
    def linalg(self) -> _RaisingLinalg:
        return _RaisingLinalg(self.library.linalg)

    def bind(self, kernel: Callable[..., Any]) -> Callable[..., Any]:
        index, cuda = self.index, self.cuda
        current = cuda.runtime.getDevice

        def on_device(*arguments: Any, **options: Any) -> Any:
            try:
                if current() == index:
                    return kernel(*arguments, **options)
                with cuda.Device(index):
                    return kernel(*arguments, **options)
            except cuda.memory.OutOfMemoryError as error:
                raise OutOfMemoryError(
                    f"cuda:{index} is out of memory; use a smaller batch, drop tensors that are no longer "
                    f"needed, or run under no_grad(). {error}"
                ) from None
            except ValueError as error:
                if str(error) != "Unsupported dtype complex32":
                    raise
                raise UnsupportedError("CuPy has no complex32; use complex64 on a GPU") from None

        return on_device

    def from_host(self, array: HostArray) -> Array:
        # From pinned memory, which no array owns, CuPy would return while the copy is still under way.
        blocking = array.base is not None
        return _keeping_order(self.bind(lambda each: self.asarray(each, order="C", blocking=blocking)), array)

    def to_host(self, array: Array) -> HostArray:
        return np.asarray(_keeping_order(self.bind(self.ndarray.get), array))

    def address(self, array: Array) -> int:
        return int(array.data.ptr)

    def span(self, array: Array) -> Array:
        return self.ndarray((extent(array.shape, array.strides, array.itemsize),), np.uint8, array.data)

    def strided(
        self, memory: Array, dtype: np.dtype[Any], shape: Sequence[int], strides: Sequence[int], offset: int
    ) -> Array:
        start = memory.data + (min(offset, memory.size) if memory.size else 0)
        return self.bind(self.ndarray)(tuple(shape), dtype, start, tuple(strides))

    def reshape_view(self, array: Array, shape: Sequence[int]) -> Array | None:
        # Not every CuPy can be told not to copy, so NumPy is asked about the same strides, with no memory.
        if not array.flags.c_contiguous:
            layout = np.lib.stride_tricks.as_strided(np.empty(0, array.dtype.str), array.shape, array.strides)
            try:
                layout.reshape(shape, copy=False)
            except ValueError:
                return None
        return self.bind(array.reshape)(tuple(shape))

    def expand(self, array: Array, shape: Sequence[int]) -> Array:
        return self.broadcast_to(array, tuple(shape))

    def assign(self, target: Array, values: Array) -> None:
        def copy() -> None:
            # Between contiguous arrays CuPy uses memcpy, which may not overlap.
            self.copyto(target, values.copy() if self.may_share_memory(target, values) else values)

        self.bind(copy)()

    set_at = scattering.set_at
    add_at = scattering.add_at
    combine_at = scattering.combine_at
    floor_divide = arithmetic.floor_divide
    fmod = arithmetic.fmod
    remainder = arithmetic.remainder

    # CuPy promises a place for NaN only in a full sort.
    def partition(self, array: Array, kth: int, axis: int = -1) -> Array:
        return self.sort(array, axis)

    def argpartition(self, array: Array, kth: int, axis: int = -1) -> Array:
        return array.argsort(axis)

    def accumulate(self, ufunc: str, array: Array, axis: int) -> Array:
        # CuPy accumulates only sums and products, so each pass here doubles the reach of every element.
        combine, result, reach = getattr(self, ufunc), self.moveaxis(array, axis, 0).copy(), 1
        while reach < len(result):
            result[reach:] = combine(result[:-reach], result[reach:])
            reach *= 2
        return self.moveaxis(result, 0, axis)

    def random_stream(self, source: np.random.Generator) -> Any:
        return self._stream.seeded_from(source)
