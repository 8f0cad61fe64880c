"""The versions of this library and of what it runs on."""

import importlib

from ._backends.cuda import device_count
from ._porting.versions import RELEASE

__all__ = ["__version__", "cuda", "debug", "hip", "xpu"]


def _cuda_version() -> str:
    number = importlib.import_module("cupy").cuda.runtime.runtimeGetVersion()
    return f"{number // 1000}.{number % 1000 // 10}"


__version__ = RELEASE
cuda: str | None = _cuda_version() if device_count() else None
hip: str | None = None
xpu: str | None = None
debug = False
