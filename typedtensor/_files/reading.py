"""Tells the formats apart by their contents."""

from __future__ import annotations

import io
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from .limits import Malformed
from .memory import Place
from .native import container, versions

_IN_MEMORY = 64 << 20
_FOREIGN = {
    b"PK\x03\x04": "it is a zip archive, such as a PyTorch pickle from torch.save",
    b"\x80": "it is a Python or PyTorch pickle",
    b"\x93NUMPY": "it is a NumPy file; read it with numpy.load",
    b"version https://git-lfs": "it is a Git LFS pointer, not the file that it points to; run `git lfs pull`",
}


@contextmanager
def seekable(file: str | IO[bytes]) -> Iterator[tuple[IO[bytes], int]]:
    """A stream that starts where the file does, and its size. A file object is left at its end."""
    if isinstance(file, str):
        with open(file, "rb") as stream, seekable(stream) as opened:
            yield opened
    elif (
        type(file) in (io.BufferedReader, io.BufferedRandom, io.BytesIO)
        and file.seekable()
        and not file.tell()
    ):
        size = file.seek(0, io.SEEK_END)
        file.seek(0)
        yield file, size
        file.seek(size)
    else:
        with tempfile.SpooledTemporaryFile(_IN_MEMORY) as copy:
            shutil.copyfileobj(file, copy)
            size = copy.tell()
            copy.seek(0)
            yield copy, size


def read(file: str | IO[bytes], place: Place) -> Any:
    with seekable(file) as (stream, size):
        start = stream.read(512)
        stream.seek(0)
        if container.is_safetensors(start):
            return versions.read(stream, size, place)
        raise Malformed(_diagnosis(start))


def _diagnosis(start: bytes) -> str:
    if not start:
        return "it is empty"
    if len(start) <= 8:
        return "it is truncated, or not a checkpoint"
    causes = (cause for signature, cause in _FOREIGN.items() if start.startswith(signature))
    return next(causes, "it is damaged, or neither a safetensors file nor one of PyTorch's")
