"""Gives both libraries equally many threads, and keeps their pools out of each other's way."""

from __future__ import annotations

import importlib
import importlib.util
import threading
import time
from contextlib import suppress
from pathlib import Path

from threadpoolctl import ThreadpoolController  # type: ignore[import-untyped]

_NAP_SECONDS = 0.005
_MOST_NAPS = 200


def share_threads(count: int | None) -> int:
    """Sets every pool to `count` threads, or to as many as NumPy's BLAS has, and returns that number."""
    importlib.import_module("numpy")
    blas = ThreadpoolController().select(user_api="blas").info()
    count = count or (blas[0]["num_threads"] if blas else 1)
    if importlib.util.find_spec("torch"):
        importlib.import_module("torch").set_num_threads(count)
    importlib.import_module("typedtensor").set_num_threads(count)
    ThreadpoolController().limit(limits=count)
    return count


def _is_another_thread_runnable() -> bool:
    """On Linux this finds a spinning thread even while a busy machine gives it no time."""
    for status in Path("/proc/self/task").glob("*/status"):
        with suppress(OSError):
            if int(status.parent.name) != threading.get_native_id() and "State:\tR" in status.read_text():
                return True
    return False


def wait_for_idle_pools() -> None:
    """A pool's threads spin for a while after their last job, on cores that the other library needs."""
    for _ in range(_MOST_NAPS):
        start = time.process_time()
        time.sleep(_NAP_SECONDS)
        if time.process_time() - start < _NAP_SECONDS / 10 and not _is_another_thread_runnable():
            return
