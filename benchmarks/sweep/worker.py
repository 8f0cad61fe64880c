"""One library's process. Each line of input names a job and a count, and gets the seconds that took."""

from __future__ import annotations

import importlib
import json
import sys
import time
import timeit
from collections.abc import Callable

from ..threads import wait_for_idle_pools


def main(library_name: str, jobs_name: str, clock: str) -> None:
    library, jobs = importlib.import_module(library_name), importlib.import_module(jobs_name)
    current: tuple[str, Callable[[], object]] | None = None
    for line in sys.stdin:
        name, count = json.loads(line)
        if current is None or current[0] != name:
            current = None
            library.manual_seed(0)
            current = name, jobs.job(library, name)
        # The other side has emptied the caches, and this side's threads are asleep.
        timeit.timeit(current[1], number=count // 4 + 1)
        seconds = timeit.timeit(current[1], timer=getattr(time, clock), number=count)
        if library.get_num_threads() > 1:
            wait_for_idle_pools()
        print(seconds, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
