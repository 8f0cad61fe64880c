"""Moves encoded batches from a worker to the loader: small ones in a pipe, large ones in shared memory."""

from __future__ import annotations

import itertools
import math
import os
import socket
import struct
import weakref
from collections.abc import Sequence
from multiprocessing import reduction
from typing import Any, NamedTuple

from ...._ops.tensor.shared_memory import SharedMemory, map_shared, nameless_file

# The bytes from which shared memory is faster than a pipe.
LARGE = 1 << 17
# Each mapping holds two descriptors, so a program that keeps more batches than this gets copies.
MAX_MAPPINGS = 32
_ALIGNMENT = 64

_mappings: weakref.WeakSet[SharedMemory] = weakref.WeakSet()
# A forked child closes these. Its copies would hide the death of whoever is at an end.
_own_connections: weakref.WeakSet[Any] = weakref.WeakSet()


def _close_inherited() -> None:
    for connection in list(_own_connections):
        connection.close()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_close_inherited)


def keep_from_children(*connections: Any) -> None:
    _own_connections.update(connections)


def limit_waits(connection: Any, seconds: float) -> None:
    """A worker that is stuck may be in the middle of a message. Waiting longer raises BlockingIOError."""
    if os.name == "posix":
        limit = struct.pack("ll", *divmod(math.ceil(seconds * 1e6) if seconds < 1e9 else 0, 1_000_000))
        with socket.fromfd(connection.fileno(), socket.AF_UNIX, socket.SOCK_STREAM) as link:
            link.setblocking(True)
            for option in (socket.SO_RCVTIMEO, socket.SO_SNDTIMEO):
                link.setsockopt(socket.SOL_SOCKET, option, limit)


class Message(NamedTuple):
    """Frames that are either in the file of `descriptor` or joined in `contents`."""

    sizes: list[int]
    descriptor: int | None
    contents: bytes = b""


def _starts(sizes: Sequence[int]) -> list[int]:
    return [0, *itertools.accumulate(size + -size % _ALIGNMENT for size in sizes)]


def packed(frames: Sequence[memoryview]) -> Message:
    """A copy of the frames as they are now: a dataset may reuse its arrays for the next batch."""
    sizes = [frame.nbytes for frame in frames]
    if sum(sizes) >= LARGE and os.name == "posix":
        try:
            return Message(sizes, _written(frames, _starts(sizes)))
        except OSError:
            # With no room for the file, the pipe is slower but gives the same batch.
            pass
    return Message(sizes, None, b"".join(frames))


def _written(frames: Sequence[memoryview], starts: Sequence[int]) -> int:
    # Writing reports a lack of room as an error, where a store to a mapping would be a bus error.
    with open(nameless_file(), "wb") as file:
        for frame, start in zip(frames, starts):
            file.write(bytes(start - file.tell()))
            file.write(frame)
        file.flush()
        return os.dup(file.fileno())


def send(connection: Any, label: object, message: Message) -> None:
    try:
        connection.send((label, message.sizes, message.descriptor is not None))
        if message.descriptor is None:
            connection.send_bytes(message.contents)
        else:
            reduction.send_handle(connection, message.descriptor, os.getppid())
            _block_again(connection)
    finally:
        if message.descriptor is not None:
            os.close(message.descriptor)


def receive(connection: Any) -> tuple[Any, list[Any]]:
    """The label that was sent, and the frames in memory that can be written to."""
    label, sizes, is_shared = connection.recv()
    if not is_shared:
        contents = memoryview(connection.recv_bytes())
        ends = itertools.accumulate(sizes)
        return label, [bytearray(contents[end - size : end]) for size, end in zip(sizes, ends)]
    descriptor = reduction.recv_handle(connection)
    _block_again(connection)
    starts = _starts(sizes)
    memory = map_shared(descriptor, starts[-1])
    _mappings.add(memory)
    frames = [memoryview(memory)[start : start + size] for start, size in zip(starts, sizes)]
    # Labels that a program keeps must not keep their images too.
    may_share = len(_mappings) <= MAX_MAPPINGS
    least = max(sizes) // 8
    return label, [frame if may_share and frame.nbytes >= least else bytearray(frame) for frame in frames]


def _block_again(connection: Any) -> None:
    """Passing a descriptor makes the connection non-blocking in a program with a default socket timeout."""
    os.set_blocking(connection.fileno(), True)
