"""Starts and ends MPI, which left to itself waits for ever for a rank that has died."""

from __future__ import annotations

import ctypes
import importlib
import os
import socket
import struct
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from .._api.launchers import Launch
from .._rules.errors import UnsupportedError
from ._errors import DistError, end_process


def import_mpi() -> Any:
    try:
        importlib.import_module("mpi4py").rc(initialize=False, finalize=False)
        return importlib.import_module("mpi4py.MPI")
    except (ImportError, RuntimeError) as error:
        raise UnsupportedError(
            f"this needs typedtensor's `distributed` extra: mpi4py and an MPI ({error})"
        ) from None


def start(mpi: Any, launch: Launch | None, environment: Mapping[str, str], seconds: float) -> None:
    if launch is None or launch.size == launch.local_size:
        # On one machine, MPI need not listen on the network.
        environment = {"UCX_TLS": "self,sm", **environment}
    added = {name: value for name, value in environment.items() if name not in os.environ}
    os.environ.update(added)
    try:
        with _watched(launch, seconds):
            # mpi4py's own call would hold the GIL, and so stop the threads that watch and serve.
            provided = ctypes.c_int()
            if ctypes.CDLL(mpi.__file__).MPI_Init_thread(
                None, None, mpi.THREAD_MULTIPLE, ctypes.byref(provided)
            ):
                raise DistError("MPI could not start")
    finally:
        for name in added:
            del os.environ[name]
    mpi.COMM_WORLD.Set_errhandler(mpi.ERRORS_RETURN)


def finish(mpi: Any) -> None:
    ctypes.CDLL(mpi.__file__).MPI_Finalize()


@contextmanager
def _watched(launch: Launch | None, seconds: float) -> Iterator[None]:
    """MPICH's mpiexec ends a job when a rank dies, but only one that had got as far as starting MPI."""
    started, deadline = threading.Event(), time.monotonic() + seconds

    def watch() -> None:
        while not started.wait(1):
            if launch and _has_lost_a_rank(launch):
                end_process("a rank ended before it called init_process_group")
            if time.monotonic() > deadline:
                end_process(f"not every rank called init_process_group within {seconds:g} seconds")

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        started.set()


def _has_lost_a_rank(launch: Launch) -> bool:
    """Linux can tell which launcher is at the other end of this rank's socket, and count its children."""
    with suppress(AttributeError, KeyError, OSError, ValueError):
        with socket.fromfd(int(os.environ["PMI_FD"]), socket.AF_UNIX, socket.SOCK_STREAM) as link:
            link.settimeout(None)
            launcher = struct.unpack("3i", link.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[0]
        name = Path(f"/proc/{launcher}/comm").read_text()
        children = Path(f"/proc/{launcher}/task/{launcher}/children").read_text().split()
        states = [Path(f"/proc/{child}/stat").read_text().rpartition(")")[2].split()[0] for child in children]
        is_mpichs = name.startswith(("hydra", "mpiexec"))
        return is_mpichs and sum(state != "Z" for state in states) < int(launch.local_size)
    return False
