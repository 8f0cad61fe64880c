"""Keeps machine code on disk, under a name that is a hash of all that it depends on."""

from __future__ import annotations

import hashlib
import os
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

_DIGEST_BYTES = 32


def cache_folder() -> Path:
    if chosen := os.environ.get("TYPEDTENSOR_CACHE"):
        return Path(chosen, "kernels")
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "typedtensor", "kernels")


def _private_folder() -> Path | None:
    """The cache's folder, unless it cannot be made or someone else could put code in it."""
    folder = cache_folder()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        status = folder.stat()
    except OSError:
        return None
    if hasattr(os, "geteuid") and (status.st_uid != os.geteuid() or status.st_mode & 0o022):
        return None
    return folder


def kept_or_compiled(name: str, compiled: Callable[[], bytes]) -> bytes:
    """A file that is damaged is written anew, and a folder that cannot be written only costs time."""
    if (folder := _private_folder()) is None:
        return compiled()
    path = folder / f"{name}.o"
    with suppress(OSError):
        kept = path.read_bytes()
        if _digest(name, kept[_DIGEST_BYTES:]) == kept[:_DIGEST_BYTES]:
            return kept[_DIGEST_BYTES:]
    image = compiled()
    with suppress(OSError):
        with tempfile.NamedTemporaryFile(dir=folder, delete=False) as file:
            file.write(_digest(name, image) + image)
        os.replace(file.name, path)
    return image


def _digest(name: str, image: bytes) -> bytes:
    return hashlib.sha256(name.encode() + image).digest()
