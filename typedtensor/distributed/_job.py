"""This process's part in a job: joining it once, waiting for the others, and leaving at exit."""

from __future__ import annotations

import math
import os
import sys
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from multiprocessing.util import Finalize

from .._api.launchers import mpi_launch
from .._rules.errors import ArgumentError
from . import _starting
from ._errors import DistError, flush_output
from ._rendezvous import Rendezvous

# How long a wait keeps its core busy, and then how often it looks.
_EAGER_SECONDS, _NAP_SECONDS = 0.002, 0.0002
# The time for what a rank sent before it left to arrive.
LAST_WORDS = 3.0
_GRACE = 30.0


class Job:
    def __init__(self, init_method: str, rank: int, size: int, seconds: float) -> None:
        """`rank` and `size` are -1 if the program does not say."""
        self.mpi = mpi = _starting.import_mpi()
        self._rendezvous, launch = None, mpi_launch()
        self._owns_mpi = not mpi.Is_initialized()
        if self._owns_mpi:
            rank, size = _given(rank, "RANK"), _given(size, "WORLD_SIZE")
            if launch is None and size > 1 and "PMIX_RANK" not in os.environ:
                if not 0 <= rank < size:
                    raise ArgumentError(
                        f"rank, or the variable RANK, must be from 0 to {size - 1}, not {rank}"
                    )
                self._rendezvous = Rendezvous(init_method, rank, size, seconds)
            _starting.start(mpi, launch, self._rendezvous.environment if self._rendezvous else {}, seconds)
            if self._rendezvous:
                self._rendezvous.joined()
        self.everyone = mpi.COMM_WORLD.Dup()
        self.rank, self.size = self.everyone.rank, self.everyone.size
        self._left: set[int] = set()
        # An operation that was given up stays pending in MPI, which then cannot finish.
        self._is_broken = False
        # Python keeps an uncaught exception here. In a notebook, it may be an old one.
        self._earlier_error = getattr(sys, "last_value", None)
        # Unlike `atexit`, this runs in a child of `multiprocessing` too, and not in this process's forks.
        Finalize(None, self._leave, exitpriority=0)

    def wait(
        self,
        is_done: Callable[[], bool],
        what: str,
        seconds: float,
        needs: Collection[int],
        needs_all: bool = True,
    ) -> None:
        """Polls until `is_done`, which depends on all or any of the ranks `needs`."""
        start, lost_at = time.monotonic(), None
        try:
            while not is_done():
                if (now := time.monotonic()) - start < _EAGER_SECONDS:
                    time.sleep(0)
                    continue
                time.sleep(_NAP_SECONDS)
                gone = self._departed().intersection(needs)
                if gone and (needs_all or len(gone) == len(needs)):
                    lost_at = lost_at or now
                    if now - lost_at > LAST_WORDS:
                        raise DistError(
                            f"rank {min(gone)} has exited, while rank {self.rank} waits in {what}"
                        )
                if now - start > seconds:
                    raise DistError(f"rank {self.rank} timed out after {seconds:g} seconds in {what}")
        except BaseException:
            self._is_broken = True
            raise

    def _departed(self) -> set[int]:
        while self.everyone.Iprobe(status=(status := self.mpi.Status())):
            self.everyone.Recv(bytearray(), status.source)
            self._left.add(status.source)
        return self._left

    def _leave(self) -> None:
        if self.mpi.Is_finalized():
            return
        flush_output()
        if self.size > 1 and getattr(sys, "last_value", None) is not self._earlier_error:
            self._abort()
        farewells = [self.everyone.Isend(b"", other) for other in range(self.size) if other != self.rank]
        # After Ctrl-C, which the program has handled, another rank may be saving its work.
        deadline = time.monotonic() + (_GRACE if self._is_broken else math.inf)
        while time.monotonic() < deadline and (
            len(self._departed()) < self.size - 1 or not self.mpi.Request.Testall(farewells)
        ):
            time.sleep(0.005)
        if self._is_broken:
            self._abort()
        if self._rendezvous:
            self._rendezvous.leaving()
        if self._owns_mpi:
            _starting.finish(self.mpi)
        if self._rendezvous:
            self._rendezvous.left()

    def _abort(self) -> None:
        # The launcher drops what it has not yet passed on, which is the traceback.
        time.sleep(0.2)
        self.mpi.COMM_WORLD.Abort(1)


def _given(value: int, variable: str) -> int:
    with suppress(KeyError):
        return value if value >= 0 else int(os.environ[variable])
    return value
