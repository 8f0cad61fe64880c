"""Writes a file beside its final place, and moves it there once it is whole."""

from __future__ import annotations

import errno
import io
import os
import platform
import re
import secrets
import stat
import sys
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO

if sys.platform != "win32":
    import fcntl

_DRAFT = re.compile(r"\.typedtensor-([0-9a-f]{8})-[0-9a-f]{16}\.partial")
_MACHINE = f"{zlib.crc32(platform.node().encode()):08x}"
# A lock may not reach across machines, so another machine's draft is given this long since its last write.
_ABANDONED_AFTER = 3600
# Listing a folder at each save would make filling it take quadratic time.
_ENTRIES_PER_SAVE = 1000
_saves_until_sweep: dict[str, int] = {}


@contextmanager
def writing(file: str | IO[bytes]) -> Iterator[IO[bytes]]:
    """An empty, seekable stream whose contents reach `file` only if the block succeeds."""
    if not isinstance(file, str):
        yield (staged := io.BytesIO())
        # An unbuffered stream may take only a part.
        rest = memoryview(staged.getvalue())
        while rest:
            rest = rest[file.write(rest) or len(rest) :]
    elif (os.path.exists(file) and not os.path.isfile(file)) or not os.path.basename(file):
        # A pipe or a device must not be replaced by a regular file.
        with open(file, "wb") as device, writing(device) as stream:
            yield stream
    else:
        with _replacing(os.path.realpath(file)) as stream:
            yield stream


@contextmanager
def _replacing(path: str) -> Iterator[IO[bytes]]:
    folder = os.path.dirname(path)
    old = _writable_file(path)
    _sweep(folder)
    with _draft(folder, path, 0o666 if old is None else 0o600) as (draft, stream):
        yield stream
        stream.flush()
        if old is not None:
            _inherit(draft, old)
        os.fsync(stream.fileno())
        if sys.platform == "win32":
            stream.close()
        os.replace(draft, path)
    # The new name, too, must survive a power cut. Not every system can say so of a folder.
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _writable_file(path: str) -> os.stat_result | None:
    try:
        status = os.stat(path)
    except FileNotFoundError:
        return None
    # Moving a file over this one would ask only for the right to write to the folder.
    if not status.st_mode & 0o222 or not os.access(
        path, os.W_OK, effective_ids=os.access in os.supports_effective_ids
    ):
        raise PermissionError(errno.EACCES, "The file is read-only", path)
    return status


def _inherit(draft: str, old: os.stat_result) -> None:
    if sys.platform != "win32":
        for owner in ((-1, old.st_gid), (old.st_uid, -1)):
            with suppress(OSError):
                os.chown(draft, *owner)
    # A file system without modes, such as FAT, refuses this.
    with suppress(PermissionError):
        os.chmod(draft, stat.S_IMODE(old.st_mode))


@contextmanager
def _draft(folder: str, target: str, mode: int) -> Iterator[tuple[str, IO[bytes]]]:
    """A new file, locked for as long as this process lives to finish it."""
    while True:
        draft = os.path.join(folder, f".typedtensor-{_MACHINE}-{secrets.token_hex(8)}.partial")
        try:
            with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as stream:
                if sys.platform != "win32":
                    with suppress(OSError):
                        fcntl.flock(stream, fcntl.LOCK_EX)
                # Another save may have swept it away before it was locked.
                if os.path.exists(draft):
                    yield draft, stream
                    return
        except OSError as error:
            if error.filename == draft or (error.errno and error.filename is None):
                raise type(error)(error.errno, error.strerror, target) from None
            raise
        finally:
            with suppress(OSError):
                os.remove(draft)


def _sweep(folder: str) -> None:
    """Removes the drafts of saves that were killed."""
    if waiting := _saves_until_sweep.pop(folder, 0):
        _saves_until_sweep[folder] = waiting - 1
        return
    with suppress(OSError):
        names = os.listdir(folder)
        if len(names) > _ENTRIES_PER_SAVE:
            _saves_until_sweep[folder] = len(names) // _ENTRIES_PER_SAVE
        for found in filter(None, map(_DRAFT.fullmatch, names)):
            with suppress(OSError):
                _remove_if_abandoned(os.path.join(folder, found[0]), found[1] == _MACHINE)


def _remove_if_abandoned(draft: str, is_local: bool) -> None:
    status = os.lstat(draft)
    if not stat.S_ISREG(status.st_mode):
        return
    if sys.platform == "win32" or not is_local:
        # Windows refuses to remove a file that is open.
        if is_local or time.time() - status.st_mtime > _ABANDONED_AFTER:
            os.remove(draft)
        return
    with open(draft, "r+b") as stream:
        fcntl.flock(stream, fcntl.LOCK_EX | fcntl.LOCK_NB)
        os.remove(draft)
