"""Which GPUs there are and, if there is none, what to do about it."""

from __future__ import annotations

import importlib
from functools import cache

from ..._rules.errors import DeviceError

_INSUFFICIENT_DRIVER = 35
_INSTALL = "pip install cupy-cuda13x, or cupy-cuda12x for CUDA 12"
_NO_GPU = "no GPU is visible; check nvidia-smi and CUDA_VISIBLE_DEVICES"


@cache
def _probe() -> tuple[int, str]:
    try:
        cupy = importlib.import_module("cupy")
    except ImportError as error:
        if error.name == "cupy":
            return 0, f"CuPy is not installed; {_INSTALL}"
        return 0, f"CuPy is installed but does not load; remove it and {_INSTALL} ({error})"
    try:
        return cupy.cuda.runtime.getDeviceCount(), _NO_GPU
    except RuntimeError as error:
        if getattr(error, "status", None) == _INSUFFICIENT_DRIVER:
            return 0, "the NVIDIA driver is missing, or older than CuPy's CUDA; install a newer one"
        return 0, f"{_NO_GPU} ({error})"


def device_count() -> int:
    return _probe()[0]


def require_device(index: int | None) -> int:
    """The number of a GPU that exists. None stands for the current one."""
    count, reason = _probe()
    if not count:
        raise DeviceError(f"CUDA is not available: {reason}. Use 'cuda_if_available' to fall back on the CPU")
    if index is None:
        return int(importlib.import_module("cupy").cuda.runtime.getDevice())
    if index >= count:
        raise DeviceError(f"there is no cuda:{index}; use a GPU from cuda:0 to cuda:{count - 1}")
    return index
