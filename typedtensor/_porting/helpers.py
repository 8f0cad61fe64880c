"""Small functions that PyTorch has under old or private names, each in terms of our public ones."""

from __future__ import annotations

import functools
import importlib
import re
from collections.abc import Callable, Sequence
from types import ModuleType, UnionType
from typing import (  # noqa: UP035
    Any,
    Dict,
    List,
    NamedTuple,
    Optional,
    Tuple,
    TypeAlias,
    TypeVar,
    Union,
    get_args,
    get_origin,
)
from urllib.parse import urlparse

import numpy as np

import typedtensor as tt

from .._backends.devices import Device, DeviceLike
from .._core.tensor.base import Tensor
from .._core.tensor.formats import MemoryFormat
from .._core.tensor.hierarchy import CLASSES
from .._rules.dtypes import DType
from .._rules.errors import ArgumentError, ArgumentTypeError
from .left_out import NeverMade

__all__ = ["Dict", "List", "Optional", "Tuple", "urlparse"]

Function = TypeVar("Function", bound=Callable[..., Any])
Item = TypeVar("Item")
OneOrMany: TypeAlias = Item | Sequence[Item]

_TensorMeta = type
_DEFAULT_SPARSE_BLOCK_SIZE = 128
DEFAULT_PROTOCOL = 2
# The kinds of NumPy array that hold strings or objects.
np_str_obj_array_pattern = re.compile("[SaUO]")
CollateFunction: TypeAlias = Callable[[list[Item]], Any]

sym_int, sym_float, sym_max, sym_min = int, float, max, min


class SymInt(NeverMade):
    """A size while a graph is captured."""


class SymFloat(NeverMade):
    """A number while a graph is captured."""


class SymBool(NeverMade):
    """A condition while a graph is captured."""


class WorkersIterator(NeverMade):
    """PyTorch's iterator over a loader with workers, which trainers stop. Our workers stop alone."""


def ignore(*arguments: object, **options: object) -> None:
    """For a log of usage, a tracer, a compiler or a cache of casts, none of which exists."""


def never(*arguments: object) -> bool:
    return False


def describe_build() -> str:
    """PyTorch's `__config__.show`, in which libraries look for MKL."""
    return f"typedtensor {tt.__version__} on NumPy {np.__version__}, with USE_MKL=OFF"


class _Dual(NamedTuple):
    primal: Tensor
    tangent: None = None


def unpack_dual(tensor: Tensor, *, level: int | None = None) -> _Dual:
    """The tensor and its tangent, which none has."""
    return _Dual(tensor)


class ByteStorage:
    """Old code makes a `ByteTensor` from what this gives."""

    @staticmethod
    def from_buffer(buffer: bytes) -> Tensor:
        return tt.tensor(np.frombuffer(buffer, np.uint8))


def _assert(condition: object, message: str = "") -> None:
    if not condition:
        raise AssertionError(message)


def _check_with(error_type: type[Exception], cond: object, message: Callable[[], str] | None = None) -> None:
    if not (cond.all() if isinstance(cond, Tensor) else cond):
        raise error_type(message() if message else "a checked condition is false")


_check = functools.partial(_check_with, ArgumentError)


def _shape_as_tensor(input: Tensor) -> Tensor:
    return tt.tensor(input.shape, dtype=tt.int64, device="cpu")


def _use_grad_for_differentiable(step: Function) -> Function:
    @functools.wraps(step)
    def scoped(self: Any, *arguments: Any, **options: Any) -> Any:
        with tt.set_grad_enabled(self.defaults["differentiable"]):
            return step(self, *arguments, **options)

    return scoped  # type: ignore[return-value]


def _group_tensors_by_device_and_dtype(
    tensorlistlist: Sequence[Sequence[Any]], with_indices: bool = False
) -> dict[tuple[Device, DType], tuple[list[list[Any]], list[int]]]:
    """Splits lists that run in parallel by the tensors of the first. An empty list stays empty."""
    places: dict[tuple[Device, DType], list[int]] = {}
    for place, tensor in enumerate(tensorlistlist[0]):
        places.setdefault((tensor.device, tensor.dtype), []).append(place)
    return {
        key: (
            [[each[at] for at in own] if each else [] for each in tensorlistlist],
            own if with_indices else [],
        )
        for key, own in places.items()
    }


def tqdm(*arguments: Any, **options: Any) -> Any:
    """tqdm's progress bar, which need be installed only if it is used."""
    return importlib.import_module("tqdm").tqdm(*arguments, **options)


def _parse_to(
    *arguments: Any, non_blocking: bool = False, memory_format: MemoryFormat | None = None, **options: Any
) -> tuple[Device | None, DType | None, bool, MemoryFormat | None]:
    """The device and dtype, if any, that the arguments of `to` name, and its other two options."""
    device, dtype = options.get("device"), options.get("dtype")
    for each in arguments:
        if isinstance(each, Tensor):
            device, dtype = each.device, each.dtype
        elif isinstance(each, DType):
            dtype = each
        elif isinstance(each, bool):
            non_blocking = each
        elif each is not None:
            device = each
    return None if device is None else Device(device), dtype, non_blocking, memory_format


def has_type(obj: object, target_type: Any) -> bool:
    """`isinstance` that also looks into lists, tuples and dicts, as TorchScript's does."""
    origin, parts = get_origin(target_type), get_args(target_type)
    if isinstance(target_type, tuple) or origin in (Union, UnionType):
        return any(has_type(obj, each) for each in parts or target_type)
    if not isinstance(obj, origin or target_type):
        return False
    if isinstance(obj, dict) and parts:
        return all(has_type(key, parts[0]) and has_type(value, parts[1]) for key, value in obj.items())
    if isinstance(obj, tuple) and parts:
        return len(obj) == len(parts) and all(map(has_type, obj, parts))
    return not (isinstance(obj, list) and parts) or all(has_type(each, parts[0]) for each in obj)


def typename(obj: object, /) -> str:
    """A tensor's `type()`, or the qualified name of anything else's class."""
    if isinstance(obj, Tensor):
        return str(obj.type())
    named: Any = obj if hasattr(obj, "__qualname__") else type(obj)
    return f"{named.__module__}.{named.__qualname__}".removeprefix("builtins.")


def set_default_tensor_type(t: type | str, /) -> None:
    """`set_default_dtype` and `set_default_device` in one, from a class like `DoubleTensor` or its name."""
    *path, name = (t if isinstance(t, str) else t.__qualname__).split(".")
    dtype = CLASSES[name]._default_dtype if name in CLASSES else None
    if dtype is None:
        raise ArgumentTypeError(f"expected a tensor class of one floating dtype, got {t!r}")
    tt.set_default_device("cuda" if "cuda" in path else None)
    tt.set_default_dtype(dtype)


def get_device_module(device: DeviceLike | None = None) -> ModuleType:
    """`cuda` or `cpu`, for a device or else for the best one that there is."""
    return importlib.import_module(
        f"typedtensor.{Device('cuda_if_available' if device is None else device).type}"
    )


def cpu_autocast(enabled: bool = True, dtype: DType | None = None, cache_enabled: bool = True) -> tt.autocast:
    return tt.autocast("cpu", dtype, enabled, cache_enabled)


def get_autocast_cpu_dtype() -> DType:
    return tt.get_autocast_dtype("cpu")


def get_autocast_gpu_dtype() -> DType:
    return tt.get_autocast_dtype("cuda")


def is_autocast_cpu_enabled() -> bool:
    return tt.is_autocast_enabled("cpu")


def assert_allclose(
    actual: Any, expected: Any, rtol: float = 1e-4, atol: float = 1e-5, equal_nan: bool = True, msg: str = ""
) -> None:
    """`assert_close`, with wider tolerances and whatever the dtypes."""
    first, second = tt.as_tensor(actual), tt.as_tensor(expected)
    tt.testing.assert_close(
        first, second, rtol=rtol, atol=atol, equal_nan=equal_nan, check_dtype=False, msg=msg or None
    )


def swap_tensors(t1: Tensor, t2: Tensor) -> None:
    """Exchanges the memory, `requires_grad` and `grad` of two leaves, which stay the same objects."""
    if not (t1.is_leaf and t2.is_leaf):
        raise ArgumentError("only leaves can be swapped")
    held = [(each.data, each.requires_grad, each.grad) for each in (t2, t1)]
    for tensor, (data, requires_grad, grad) in zip((t1, t2), held):
        tensor.requires_grad_(False).data = data
        tensor.requires_grad_(requires_grad).grad = grad
