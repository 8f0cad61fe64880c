"""The CuPy backend. CuPy is imported when a GPU is first asked for."""

from .driver import device_count, require_device
from .transfers import without_waiting

__all__ = ["device_count", "require_device", "without_waiting"]
