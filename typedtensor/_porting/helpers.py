"""Small functions that PyTorch has under old or private names, each in terms of our public ones."""

from __future__ import annotations

import functools
import importlib
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any, Dict, List, Optional, Tuple, TypeVar  # noqa: UP035
from urllib.parse import urlparse

import numpy as np

import typedtensor as tt

from .._backends.devices import Device, DeviceLike
from .._core.tensor.base import Tensor
from .._core.tensor.hierarchy import CLASSES
from .._rules.dtypes import DType
from .._rules.errors import ArgumentError, ArgumentTypeError
from .left_out import NeverMade

__all__ = ["Dict", "List", "Optional", "Tuple", "urlparse"]

Function = TypeVar("Function", bound=Callable[..., Any])

sym_int, sym_float, sym_max, sym_min = int, float, max, min


class SymInt(NeverMade):
    """A size while a graph is captured."""


class SymFloat(NeverMade):
    """A number while a graph is captured."""


class SymBool(NeverMade):
    """A condition while a graph is captured."""


def ignore(*arguments: object, **options: object) -> None:
    """For a log of usage, a tracer, a compiler or a cache of casts, none of which exists."""


class ByteStorage:
    """Old code makes a `ByteTensor` from what this gives."""

    @staticmethod
    def from_buffer(buffer: bytes) -> Tensor:
        return tt.tensor(np.frombuffer(buffer, np.uint8))


def _assert(condition: object, message: str = "") -> None:
    if not condition:
        raise AssertionError(message)


def _check(cond: object, message: Callable[[], str] | None = None) -> None:
    if not cond:
        raise ArgumentError(message() if message else "a checked condition is false")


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


def get_autocast_cpu_dtype() -> DType:
    return tt.get_autocast_dtype("cpu")


def get_autocast_gpu_dtype() -> DType:
    return tt.get_autocast_dtype("cuda")


def is_autocast_cpu_enabled() -> bool:
    return tt.is_autocast_enabled("cpu")


def spmm(input: Tensor, mat2: Tensor) -> Tensor:
    """`mm`, whose first matrix may be sparse."""
    return input.mm(mat2)


def batch_norm(
    input: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    training: bool,
    momentum: float,
    eps: float,
    cudnn_enabled: bool,
) -> Tensor:
    """`nn.functional.batch_norm`, with the arguments in another order."""
    return tt.nn.functional.batch_norm(
        input, running_mean, running_var, weight, bias, training, momentum, eps
    )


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
