"""The peak of what CuPy's pool has handed out, which the pool does not keep."""

from __future__ import annotations

from collections import defaultdict
from contextlib import AbstractContextManager
from functools import cache
from typing import Any, NamedTuple

from ..backend import Backend


class Peak(NamedTuple):
    allocated: int = 0
    reserved: int = 0


class Peaks:
    """Stands in front of CuPy's allocator, and so sees the temporaries inside an operator too."""

    def __init__(self, cupy: Any) -> None:
        self._allocate, self._pool = cupy.cuda.get_allocator(), cupy.get_default_memory_pool()
        self._current = cupy.cuda.runtime.getDevice
        self._peaks: defaultdict[int, Peak] = defaultdict(Peak)
        cupy.cuda.set_allocator(self._allocate_and_note)

    def _allocate_and_note(self, size: int) -> Any:
        memory = self._allocate(size)
        self.note()
        return memory

    def note(self) -> Peak:
        """That of the current GPU, in bytes."""
        index, used = self._current(), self._pool.used_bytes()
        allocated, reserved = peak = self._peaks[index]
        if used > allocated or self._pool.total_bytes() > reserved:
            peak = self._peaks[index] = Peak(max(used, allocated), max(self._pool.total_bytes(), reserved))
        return peak

    def reset(self) -> None:
        self._peaks[self._current()] = Peak()
        self.note()


peaks_of = cache(Peaks)


def outside_pool(xp: Backend) -> AbstractContextManager[None]:
    """For the backend's own small tables: users watch the pool, and expect all of it back."""
    return xp.cuda.using_allocator(None)  # type: ignore[no-any-return]
