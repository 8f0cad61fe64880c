"""The GPUs of `cuda`, for programs that do not name a vendor."""

from contextlib import AbstractContextManager, nullcontext

from . import cuda
from ._backends.devices import Device
from .cuda import current_device as current_device_index
from .cuda import (
    current_stream,
    device_count,
    empty_cache,
    is_available,
    max_memory_allocated,
    max_memory_reserved,
    memory_allocated,
    memory_reserved,
    reset_peak_memory_stats,
    synchronize,
)
from .cuda import set_device as set_device_index

__all__ = [
    "current_accelerator",
    "current_device_index",
    "current_stream",
    "device_count",
    "device_index",
    "empty_cache",
    "is_available",
    "max_memory_allocated",
    "max_memory_reserved",
    "memory_allocated",
    "memory_reserved",
    "reset_peak_memory_stats",
    "set_device_index",
    "synchronize",
]


def current_accelerator(check_available: bool = False) -> Device | None:
    """The device "cuda" if there is a GPU, which is always checked."""
    return Device("cuda") if is_available() else None


def device_index(device: int | None, /) -> AbstractContextManager[None]:
    """Inside this, the GPU given is the current one. None changes nothing."""
    return nullcontext() if device is None else cuda.device(device)
