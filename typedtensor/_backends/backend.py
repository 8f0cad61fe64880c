"""What a kernel may ask of its array library."""

from __future__ import annotations

import importlib
import math
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, wraps
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, TypeAlias, TypeVar, cast

import numpy as np

from .._rules.promotion import require_64_bits
from .formulas.graph import Formula

# A NumPy or CuPy array. Their typed interfaces have nothing in common that a checker can use.
Array: TypeAlias = Any
# For each axis, how much is added before it and after it.
Widths: TypeAlias = tuple[tuple[int, int], ...]
HostArray: TypeAlias = np.ndarray[Any, Any]
# A function that raises for a bad integer, and then its further arguments.
Check: TypeAlias = tuple[Any, ...]
Function = TypeVar("Function", bound=Callable[..., Any])


class Windows(NamedTuple):
    """How a filter moves over a plane, down and then along. Padding may be negative."""

    stride: tuple[int, ...]
    padding: tuple[int, ...]
    dilation: tuple[int, ...]


class Picks(NamedTuple):
    """For each value of a scatter, where to read it along an axis of some size and stride, and its factor."""

    positions: Array
    size: int
    stride: int
    factors: Array


class Product(NamedTuple):
    """The arguments of `contract`, with a first axis for the steps of a recurrence."""

    left: Array
    right: Array
    axes: tuple[int, ...]
    out: Array
    addend: Array


class Pointwise(NamedTuple):
    """Likewise those of `run_formula`, for arrays of one shape."""

    formula: Formula
    constants: Sequence[float]
    inputs: Sequence[Array]
    outputs: Sequence[Array]


class Backend(ABC):
    """The `xp` of a kernel: NumPy's names, and a method for each thing that CuPy does differently."""

    array_module: str
    scipy_module: str
    # How much data a kernel should work on at a time to stay in the cache, where that helps.
    block_bytes: int | None = None
    # Whether reading a result costs no wait, so that a kernel may choose its way by the values.
    reads_at_once = False
    # Whether a product with ones is a faster sum than a reduction is.
    sums_by_blas = False
    # Whether a step may hold small constant arrays. Users watch a GPU's memory, and expect it all back.
    keeps_constants = False
    # The work from which a formula is compiled: its elements, times the passes that it saves.
    compiles_from: float = math.inf
    # Whether `each_task` may use several threads.
    shares_tasks = False
    # Whether the result of its library's own ufunc lies in memory as the operands do.
    ufuncs_keep_order = True
    # Whether `contract` is far quicker for two halves than for a half and a float32.
    has_tensor_cores = False
    # Whether it has `scatter`, for a job that it `compiles`.
    scatters = False
    # Whether this is a `Tracer`, for which a kernel should state its formula and use no trick.
    is_tracing = False
    # This backend's own versions of the formulas that are marked `replaceable`.
    routines: ClassVar[Mapping[str, Callable[..., Any]]] = {}

    def __init__(self) -> None:
        self._zeros: dict[np.dtype[Any], Array] = {}
        # The names are copied, since a `__getattr__` would slow down every lookup.
        names = vars(importlib.import_module(self.array_module)).items()
        vars(self).update({k: v for k, v in names if not k.startswith("_") and not hasattr(type(self), k)})

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

    @cached_property
    def special(self) -> Any:
        return importlib.import_module(f"{self.scipy_module}.special")

    @cached_property
    def fft(self) -> Any:
        return importlib.import_module(f"{self.scipy_module}.fft")

    def bind(self, kernel: Callable[..., Any]) -> Callable[..., Any]:
        """`kernel`, made to run on this backend's device."""
        return kernel

    @abstractmethod
    def from_host(self, array: HostArray) -> Array:
        """A NumPy array on this device. It may share memory."""

    @abstractmethod
    def to_host(self, array: Array) -> HostArray:
        """An array of this device as a NumPy array. It may share memory."""

    @abstractmethod
    def address(self, array: Array) -> int:
        """Where the first element is in memory."""

    @abstractmethod
    def span(self, array: Array) -> Array:
        """The bytes from an array's first element to its last, sharing its memory."""

    @abstractmethod
    def strided(
        self, memory: Array, dtype: np.dtype[Any], shape: Sequence[int], strides: Sequence[int], offset: int
    ) -> Array:
        """A view of a `span`, with strides and offset in bytes. The caller has checked the bounds."""

    @abstractmethod
    def reshape_view(self, array: Array, shape: Sequence[int]) -> Array | None:
        """`array` in another shape and the same memory, if its strides allow that."""

    @abstractmethod
    def expand(self, array: Array, shape: Sequence[int]) -> Array:
        """`broadcast_to`, but as writable as `array` is."""

    @abstractmethod
    def assign(self, target: Array, values: Array) -> None:
        """Broadcasts `values`, which have the same dtype and may overlap it, into `target`."""

    @abstractmethod
    def set_at(self, target: Array, key: Sequence[Any], values: Array) -> None:
        """`target[key] = values` for whole slices and arrays. Of a repeated index, the last wins."""

    @abstractmethod
    def add_at(self, target: Array, index: Any, values: Array) -> None:
        """`target[index] += values`, where an index that repeats adds each time."""

    @abstractmethod
    def combine_at(self, ufunc: str, target: Array, offsets: Array, values: Array) -> None:
        """`add_at` for flat arrays and another associative ufunc, such as "maximum"."""

    @abstractmethod
    def random_stream(self, source: np.random.Generator) -> Any:
        """What draws on this device, with the methods of `source`. Its draws depend on `source` alone."""

    @abstractmethod
    def accumulate(self, ufunc: str, array: Array, axis: int) -> Array:
        """The running result along an axis of an associative ufunc, such as "maximum"."""

    def compiles(self, work: int) -> bool:
        """Whether `run_formula` should be given a job of this size."""
        return work >= self.compiles_from

    def can_run(self, formula: Formula) -> bool:
        """Whether it has code for every node."""
        return True

    def run_formula(
        self,
        formula: Formula,
        constants: Sequence[float],
        inputs: Sequence[Any],
        outputs: Sequence[Array],
        shape: tuple[int, ...],
        axes: tuple[int, ...],
    ) -> None:
        """Computes a formula over `shape`, which is not empty, and which its arrays broadcast to.

        An output has that shape or, if its result is the same along `axes`, a size of 1 in those. It may be
        an input, but overlaps none otherwise.
        """
        raise NotImplementedError

    def contracts(self, dtype: np.dtype[Any], work: int) -> bool:
        """Whether `contract` should be given operands of this dtype."""
        return False

    def contract(
        self, left: Array, right: Array, axes: tuple[int, ...], out: Array, addend: Array = None
    ) -> None:
        """Writes `(left * right).sum(axes, keepdims=True) + addend` to `out`. Halves may meet float32."""
        raise NotImplementedError

    def recur(self, steps: int, *jobs: Product | Pointwise) -> None:
        """Runs the jobs in turn on the first item of each of their arrays, then on the second, and so on."""
        for step in range(steps):
            for job in jobs:
                if isinstance(job, Product):
                    addend = None if job.addend is None else job.addend[step]
                    self.contract(job.left[step], job.right[step], job.axes, job.out[step], addend)
                else:
                    inputs, outputs = ([each[step] for each in side] for side in (job.inputs, job.outputs))
                    self.run_formula(job.formula, job.constants, inputs, outputs, outputs[0].shape, ())

    def filter_planes(
        self, images: Array, filters: Array, biases: Array, windows: Windows, out: Array
    ) -> bool:
        """Correlates each channel of some images with a filter of its own. False if nothing was done."""
        return False

    def framed(self, array: Array, widths: Widths, mode: str, filler: Any = 0) -> Array | None:
        """`pad` in one pass, where that is quicker than writing the borders apart."""
        return None

    def finds_top(self, dtype: np.dtype[Any], count: int, length: int, elements: int) -> bool:
        """Whether `top_places` should be asked for so many places in rows of this length."""
        return False

    def top_places(self, rows: Array, count: int, largest: bool) -> Array:
        """The first `count` places of each row in a stable sort. NaN is the largest value."""
        raise NotImplementedError

    def scatter(
        self,
        ufunc: str | None,
        origin: Array,
        values: Array,
        indices: Sequence[tuple[Array, int, int]],
        shape: tuple[int, ...],
        picks: Picks | None = None,
    ) -> None:
        """Writes `values` in order to the places that `Tracer.pick` reads, or combines them with those."""
        raise NotImplementedError

    def screen(
        self, formula: Callable[..., Any], operands: Sequence[Any], outputs: Sequence[Array], check: Check
    ) -> bool:
        """Checks values without waiting for them. False if it did nothing, and the caller must check at once.

        The pointwise formula gives harmless `outputs` whatever it reads, and then 0 or a value that is bad.
        One such value goes to `check` in `raise_errors`.
        """
        return False

    def raise_errors(self) -> None:  # noqa: B027
        """Raises what `screen` has found. Whatever hands values to the user calls this."""

    def bulk_stream(self, source: np.random.Generator, count: int) -> Any:
        """`random_stream`, for a draw of so many elements."""
        return self.random_stream(source)

    def random_bits(self, key: Array, positions: Array) -> Array:
        """What the node "random" of a formula gives."""
        raise NotImplementedError

    def each_task(self, function: Callable[[int], object], count: int) -> None:
        """Calls `function` on 0, 1, 2 and so on, perhaps in several threads at once."""
        for task in range(count):
            function(task)

    def positions(self, length: int, trailing: int = 0) -> Array:
        """0, 1, 2 and so on along an axis that `trailing` others follow."""
        dtype = np.int32 if length < 1 << 31 else np.int64
        return self.arange(length, dtype=dtype).reshape(length, *[1] * trailing)

    def _holders(self, arrays: list[Array]) -> tuple[object, ...]:
        """What differs if anything but the list can reach the memory of its one array."""
        counts = sys.getrefcount(arrays[0]), type(arrays[0])
        base = arrays[0].base
        return (
            counts
            if base is None
            else (*counts, sys.getrefcount(base), type(base), getattr(base, "base", 0) is None)
        )

    def _wastes_memory(self, array: Array) -> bool:
        return array.base is not None and array.base.nbytes != array.nbytes

    @cached_property
    def _sole_holders(self) -> list[tuple[object, ...]]:
        return [self._holders([self.empty(2)]), self._holders([self.empty(2).reshape(1, 2)])]

    def is_unshared(self, arrays: list[Array]) -> bool:
        """Whether only the list can reach the memory of its one array, which fills that memory."""
        return self._holders(arrays) in self._sole_holders and not self._wastes_memory(arrays[0])

    def copied(self, array: Array) -> Array:
        """A contiguous copy."""
        return array.copy()

    def convert(self, array: Array, dtype: np.dtype[Any], *, copy: bool = False) -> Array:
        """`array` as `dtype`. A complex number becomes its real part, or whether it is nonzero."""
        if array.dtype == dtype:
            return array.astype(dtype, copy=copy)
        if array.dtype.type.__name__ == "complex32":
            array = array.astype(np.complex64)
        elif array.dtype.type.__name__ == "bfloat16" and dtype.kind in "iu":
            # ml_dtypes gives 0 for what is out of range, where every other float wraps around.
            array = array.astype(np.float32)
        if dtype.type.__name__ == "complex32":
            array = array.astype(np.complex64, copy=False)
        elif array.dtype.kind == "c" and dtype.kind not in "cb":
            array = array.real
        return array.astype(dtype)

    def scalar(self, value: complex, dtype: np.dtype[Any]) -> Array:
        """A number as a 0-dim array. An integer wraps around, as an operand does in PyTorch."""
        if type(value) is int:
            require_64_bits(value, "a number")
        try:
            return self.asarray(value, dtype)
        except (OverflowError, TypeError, ValueError):
            return self.convert(self.asarray(value), dtype)

    def zero(self, dtype: np.dtype[Any]) -> Array:
        """A shared 0-dim zero, which a ufunc takes faster than a Python number. Nothing may write to it."""
        if dtype not in self._zeros:
            self._zeros[dtype] = self.zeros((), dtype)
        return self._zeros[dtype]

    def sum_over(self, array: Array, axes: tuple[int, ...], keepdim: bool) -> Array:
        """`array.sum`, giving an array even where no axis is left."""
        return array.sum(axes, keepdims=keepdim)

    def fourier(
        self, name: str, array: Array, sizes: Sequence[int], axes: Sequence[int], norm: str | None
    ) -> Array:
        """One of the transforms of `scipy.fft` over several axes."""
        return getattr(self.fft, name)(array, sizes, axes, norm)

    def on_host(self, function: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        """Calls a NumPy or SciPy function that has no CuPy twin, moving arrays there and back.

        An operator that does so belongs in the list in `cuda/host_routines.py`.
        """
        moved = (self.to_host(each) if isinstance(each, self.ndarray) else each for each in arguments)
        result = function(*moved, **options)
        if isinstance(result, (tuple, list)):
            return tuple(self.from_host(np.asarray(each)) for each in result)
        return self.from_host(np.asarray(result))


def replaceable(name: str) -> Callable[[Function], Function]:
    """Marks a `formula(xp, ...)` that gives way to the backend's routine of this name, if it has one.

    The routine takes the same arguments, and returns NotImplemented for those it leaves to the formula.
    """

    def mark(formula: Function) -> Function:
        @wraps(formula)
        def chosen(xp: Backend, *arguments: Any, **options: Any) -> Any:
            if name in xp.routines:
                result = xp.routines[name](xp, *arguments, **options)
                if result is not NotImplemented:
                    return result
            return formula(xp, *arguments, **options)

        return cast(Function, chosen)

    return mark


def extent(shape: Sequence[int], strides: Sequence[int], itemsize: int = 1) -> int:
    """The distance from the start of the first element to the end of the last."""
    return 0 if 0 in shape else itemsize + sum((size - 1) * step for size, step in zip(shape, strides))


def has_distinct_elements(array: Array) -> bool:
    """Whether each stride steps over all that the smaller ones reach, which is enough."""
    reached = array.itemsize
    for step, size in sorted((abs(step), size) for step, size in zip(array.strides, array.shape) if size > 1):
        if step < reached:
            return False
        reached += step * (size - 1)
    return True


def is_writable(array: Array) -> bool:
    """Whether each element can be written on its own. CuPy has no read-only arrays."""
    flags = array.flags
    return getattr(flags, "writeable", True) and (flags.c_contiguous or has_distinct_elements(array))
