"""Makes one MPI job of this machine's processes that `mpiexec` did not start, as under `spawn`.

All that MPICH needs of a launcher is a key-value store and a barrier, in the line protocol PMI-1.
Rank 0 serves it.
"""

from __future__ import annotations

import ipaddress
import os
import secrets
import socket
import threading
import time
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from .._rules.errors import ArgumentError, UnsupportedError
from ._errors import DistError, end_process

_LOOPBACK = "127.0.0.1"


class _Server:
    def __init__(self, listener: socket.socket, size: int) -> None:
        self._size, self._name = size, f"kvs_{os.getpid()}_{secrets.randbelow(1 << 30)}"
        self._store = {"PMI_process_mapping": f"(vector,(0,1,{size}))"}
        self._barrier = threading.Barrier(size)
        self._finished = threading.Semaphore(0)
        self._lifelines: list[socket.socket] = []
        threading.Thread(target=self._admit, args=(listener,), daemon=True).start()

    def _admit(self, listener: socket.socket) -> None:
        ranks: set[str] = set()
        with listener:
            while len(ranks) < self._size or len(self._lifelines) < self._size:
                connection = listener.accept()[0]
                connection.settimeout(None)
                match connection.recv(64).decode(errors="replace").split():
                    case ["lifeline"]:
                        self._lifelines.append(connection)
                    case ["rank", rank, "of", size] if rank in ranks or size != str(self._size):
                        end_process(f"in a job of {self._size}, another process claims rank {rank} of {size}")
                    case ["rank", rank, "of", _]:
                        ranks.add(rank)
                        threading.Thread(target=self._serve, args=(connection, rank), daemon=True).start()
                    case _:
                        connection.close()
                        continue
                connection.sendall(b"+")

    def _serve(self, connection: socket.socket, rank: str) -> None:
        with suppress(OSError), connection.makefile() as lines:
            for line in lines:
                if line.startswith("cmd=abort"):
                    break
                request = dict(field.partition("=")[::2] for field in line.split())
                connection.sendall(f"cmd={self._answer(request)}\n".encode())
                if request["cmd"] == "finalize":
                    self._finished.release()
                    return
        end_process(f"rank {rank} has died")

    def _answer(self, request: dict[str, str]) -> str:
        match request:
            case {"cmd": "put", "key": key, "value": value}:
                self._store[key] = value
                return "put_result rc=0"
            case {"cmd": "get", "key": key}:
                return (
                    f"get_result rc=0 value={self._store[key]}" if key in self._store else "get_result rc=-1"
                )
            case {"cmd": "barrier_in"}:
                self._barrier.wait()
                return "barrier_out"
        return {
            "init": "response_to_init pmi_version=1 pmi_subversion=1 rc=0",
            "get_maxes": "maxes kvsname_max=256 keylen_max=64 vallen_max=1024",
            "get_appnum": "appnum appnum=0",
            "get_my_kvsname": f"my_kvsname kvsname={self._name}",
            "get_universe_size": f"universe_size size={self._size}",
            "finalize": "finalize_ack",
        }.get(request["cmd"], "error rc=-1")

    def await_all(self) -> None:
        for _ in range(self._size):
            self._finished.acquire()


class Rendezvous:
    """This process's link to rank 0. Once it is made, the environment tells MPICH where to find it."""

    def __init__(self, init_method: str, rank: int, size: int, seconds: float) -> None:
        self._place = _meeting_place(init_method)
        self._deadline = time.monotonic() + seconds
        self._server = self._listen(size) if rank == 0 else None
        self._is_leaving = False
        self._descriptor = self._connect(f"rank {rank} of {size}").detach()
        threading.Thread(target=self._watch, args=(self._connect("lifeline"),), daemon=True).start()
        self.environment = {"PMI_FD": str(self._descriptor), "PMI_RANK": str(rank), "PMI_SIZE": str(size)}

    def _listen(self, size: int) -> _Server:
        try:
            listener = socket.create_server((_LOOPBACK, 0 if isinstance(self._place, Path) else self._place))
        except OSError as error:
            raise DistError(f"rank 0 cannot listen on port {self._place}: {error.strerror}") from None
        listener.settimeout(None)
        if isinstance(self._place, Path):
            self._place.write_text(f"{listener.getsockname()[1]}\n")
        return _Server(listener, size)

    def _connect(self, greeting: str) -> socket.socket:
        while (left := self._deadline - time.monotonic()) > 0:
            with suppress(ConnectionError, FileNotFoundError, TimeoutError, ValueError):
                port = int(self._place.read_text()) if isinstance(self._place, Path) else self._place
                with socket.create_connection((_LOOPBACK, port), left) as connection:
                    connection.sendall(greeting.encode())
                    if connection.recv(1) == b"+":
                        connection.settimeout(None)
                        return socket.socket(fileno=connection.detach())
            time.sleep(0.02)
        raise DistError(f"rank 0 did not appear at {self._place} within the timeout")

    def _watch(self, lifeline: socket.socket) -> None:
        with lifeline, suppress(OSError):
            lifeline.settimeout(None)
            lifeline.recv(1)
        if not self._is_leaving:
            end_process("a rank has died, so this one stops too")

    def joined(self) -> None:
        if self._server and isinstance(self._place, Path):
            self._place.unlink(missing_ok=True)

    def leaving(self) -> None:
        self._is_leaving = True

    def left(self) -> None:
        """MPICH signs off only as the process ends, when no thread is left to answer, so we do it now."""
        os.write(self._descriptor, b"cmd=finalize\n")
        answer = os.read(self._descriptor, 64)
        stand_in, other_end = socket.socketpair()
        os.dup2(stand_in.detach(), self._descriptor)
        os.set_blocking(self._descriptor, True)
        os.write(other_end.detach(), answer)
        if self._server:
            self._server.await_all()


def _meeting_place(init_method: str) -> Path | int:
    """A port of this machine, or a file in which rank 0 writes one."""
    url = urlsplit(init_method)
    if url.scheme == "file":
        return Path(url2pathname(url.path))
    if url.scheme not in ("env", "tcp"):
        raise ArgumentError(f"init_method starts with env://, tcp:// or file://, not {init_method!r}")
    if url.scheme == "env":
        host, port = os.environ.get("MASTER_ADDR"), os.environ.get("MASTER_PORT", "")
    else:
        host, port = url.hostname, str(url.port)
    if not host or not port.isdecimal():
        raise ArgumentError(
            "set MASTER_ADDR and MASTER_PORT, give both in init_method, or start with mpiexec"
        )
    if not _is_this_machine(host):
        raise UnsupportedError(
            f"for several machines, start with mpiexec; for one, give localhost, not {host}"
        )
    return int(port)


def _is_this_machine(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback or ipaddress.ip_address(host).is_unspecified
    return host in ("localhost", socket.gethostname())
