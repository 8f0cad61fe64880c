"""How many threads large operators use."""

from __future__ import annotations

import os
from functools import cache


class _Chosen:
    count: int | None = None


@cache
def _default() -> int:
    """`OMP_NUM_THREADS`, or else the cores that the process may use, without their second threads."""
    asked = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    if asked.isdecimal() and int(asked):
        return int(asked)
    if not hasattr(os, "sched_getaffinity"):
        return os.cpu_count() or 1
    from pathlib import Path

    allowed = os.sched_getaffinity(0)
    lists = [Path(f"/sys/devices/system/cpu/cpu{each}/topology/thread_siblings_list") for each in allowed]
    return len({each.read_text() for each in lists if each.exists()}) or len(allowed)


def thread_count() -> int:
    return _Chosen.count or _default()


def set_thread_count(count: int) -> None:
    _Chosen.count = count
