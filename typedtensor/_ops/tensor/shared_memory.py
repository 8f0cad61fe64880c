"""Memory that several processes map."""

from __future__ import annotations

import mmap
import os
import weakref
from collections.abc import Callable
from typing import Any, SupportsIndex

from ..._rules.errors import OutOfMemoryError, UnsupportedError


class SharedMemory(mmap.mmap):
    """The mapping of a file that has no name, and so goes when its last user does.

    `multiprocessing` sends the file's descriptor. An ordinary pickle may outlive that, so it holds the bytes.
    """

    descriptor: int

    def __reduce_ex__(self, protocol: SupportsIndex) -> tuple[Any, ...]:
        return bytearray, (self[:],)


def send_by_descriptor() -> None:
    """Only picklers that are made after this know of it."""
    from multiprocessing import reduction

    reduction.register(SharedMemory, _send)


def map_shared(descriptor: int, length: int) -> SharedMemory:
    send_by_descriptor()
    try:
        os.ftruncate(descriptor, length)
        memory = SharedMemory(descriptor, length)
    except OSError:
        os.close(descriptor)
        raise
    memory.descriptor = descriptor
    weakref.finalize(memory, os.close, descriptor)
    return memory


def _send(memory: SharedMemory) -> tuple[Callable[..., SharedMemory], tuple[Any, ...]]:
    from multiprocessing import reduction

    return _receive, (reduction.DupFd(memory.descriptor), len(memory))


def _receive(duplicate: Any, length: int) -> SharedMemory:
    return map_shared(duplicate.detach(), length)


def nameless_file() -> int:
    if hasattr(os, "memfd_create"):
        return os.memfd_create("typedtensor")
    import tempfile

    with tempfile.TemporaryFile() as file:
        return os.dup(file.fileno())


def allocate_shared(length: int) -> SharedMemory:
    """At least `length` bytes of zeros."""
    if os.name != "posix":
        raise UnsupportedError("sharing memory between processes needs a POSIX system")
    try:
        return map_shared(nameless_file(), max(length, 1))
    except OSError as error:
        raise OutOfMemoryError(f"{length} bytes cannot be shared: {error.strerror}") from None
