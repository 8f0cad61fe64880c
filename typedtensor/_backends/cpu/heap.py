"""Stops the C library from handing memory back to the system after every step of a model.

Touching a page anew takes several times as long as a kernel takes to fill it.
"""

from __future__ import annotations

import ctypes
import os
import platform

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3
# The free memory that is kept, and the size from which a block still goes back as soon as it is freed.
_KEPT_BYTES, _LARGEST_KEPT = 1 << 28, 1 << 25


def keep_freed_memory() -> None:
    """Only with glibc, and only if the user has not tuned its allocator."""
    tuned = {"MALLOC_TRIM_THRESHOLD_", "MALLOC_MMAP_THRESHOLD_", "MALLOC_MMAP_MAX_"} & os.environ.keys()
    if platform.libc_ver()[0] == "glibc" and not (tuned or "malloc" in os.environ.get("GLIBC_TUNABLES", "")):
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_MMAP_THRESHOLD, _LARGEST_KEPT)
        mallopt(_TRIM_THRESHOLD, _KEPT_BYTES)
