"""What CuPy does differently from NumPy, and the traps that this closes."""

from __future__ import annotations

import importlib
import math
import sys
from collections.abc import Callable, Sequence
from functools import cached_property
from types import MappingProxyType
from typing import Any

import numpy as np

from ..._rules.errors import OutOfMemoryError, UnsupportedError
from ..backend import Array, Backend, Check, HostArray, extent
from ..formulas.fusing import empty_in_order, run_fused
from ..formulas.graph import DTYPES, FLOATS, Formula
from ..formulas.tracing import dtype_name
from . import arithmetic, contraction, scattering
from .kernels import running, source
from .memory import outside_pool, peaks_of
from .random import DeviceStream
from .screening import Screen
from .streams import Streams
from .transfers import download, upload

# So many positions are kept, which saves a launch whenever a kernel needs some.
_KEPT_POSITIONS = 1 << 18
_FIRST_WITH_BFLOAT16 = 80
# CuPy's pool rounds every size up to a multiple of this.
_ALLOCATION_BYTES = 512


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


def _same(xp: Backend, array: Array) -> Array:
    return array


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
    routines = MappingProxyType({"solve_triangular": _solve_triangular})
    # Any formula is one launch, so none is too small.
    compiles_from = 1
    ufuncs_keep_order = False
    has_tensor_cores = True

    def __init__(self, index: int) -> None:
        super().__init__()
        self.index = index
        self.library = importlib.import_module(self.array_module)
        self._stream = DeviceStream(self)
        self._screen = Screen(self)
        self.peaks, self.streams = peaks_of(self.library), Streams(self)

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
        return self.bind(upload)(self, array)

    def to_host(self, array: Array) -> HostArray:
        result: HostArray = self.bind(download)(array)
        self.raise_errors()
        return result

    def screen(
        self, formula: Callable[..., Any], operands: Sequence[Any], outputs: Sequence[Array], check: Check
    ) -> bool:
        return self._screen.run(formula, operands, outputs, check)

    def raise_errors(self) -> None:
        self.bind(self._screen.raise_errors)()

    def new_stream(self, priority: int) -> Any:
        def new() -> Any:
            # Every stream uses these tables, so they are filled before there is a second.
            _ = self._positions, self._screen.flags
            return self.streams.new(priority)

        return self.bind(new)()

    def can_run(self, formula: Formula) -> bool:
        return source.can_write(formula)

    def run_formula(
        self,
        formula: Formula,
        constants: Sequence[float],
        inputs: Sequence[Any],
        outputs: Sequence[Array],
        shape: tuple[int, ...],
        axes: tuple[int, ...],
    ) -> None:
        running.run_formula(self, formula, constants, inputs, outputs, shape, axes)

    def contracts(self, dtype: np.dtype[Any], work: int) -> bool:
        return dtype_name(dtype) in FLOATS

    contract = contraction.contract

    @cached_property
    def _capability(self) -> int:
        return int(self.cuda.Device(self.index).compute_capability)

    def multiplies(self, dtype: np.dtype[Any]) -> bool:
        """Whether cuBLAS takes matrices of a floating dtype on this GPU."""
        return dtype_name(dtype) != "bfloat16" or self._capability >= _FIRST_WITH_BFLOAT16

    @cached_property
    def _positions(self) -> Array:
        with outside_pool(self):
            return self.arange(_KEPT_POSITIONS, dtype=np.int32)

    def positions(self, length: int, trailing: int = 0) -> Array:
        if length > _KEPT_POSITIONS:
            return super().positions(length, trailing)
        return self._positions[:length].reshape(length, *[1] * trailing)

    def convert(self, array: Array, dtype: np.dtype[Any], *, copy: bool = False) -> Array:
        # CuPy's casts clamp a float that an integer dtype cannot hold, and flush subnormal numbers.
        if array.dtype == dtype:
            return array.astype(dtype, copy=copy)
        if dtype.kind in "iu" and array.dtype.kind == "c":
            array = array.real
        if dtype.kind == "u" and dtype.itemsize in (2, 4) and dtype_name(array.dtype) in FLOATS:
            array = self.convert(array, np.dtype(np.int64))
        if {dtype_name(dtype), dtype_name(array.dtype)} <= DTYPES:
            result = empty_in_order(self, array.shape, dtype, (array,))
            if run_fused(self, _same, (array,), (result,)):
                return result
        return super().convert(array, dtype, copy=copy)

    def zero(self, dtype: np.dtype[Any]) -> Array:
        # A shared one could be read by one stream before another has filled it.
        return self.zeros((), dtype)

    def _holders(self, arrays: list[Array]) -> tuple[object, ...]:
        # An array that was made from a pointer has no base, but shares that pointer or its memory.
        pointer = arrays[0].data
        return (
            *super()._holders(arrays),
            sys.getrefcount(pointer),
            sys.getrefcount(pointer.mem),
            type(pointer.mem),
        )

    def _wastes_memory(self, array: Array) -> bool:
        return bool(array.data.mem.size >= array.nbytes + _ALLOCATION_BYTES)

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
