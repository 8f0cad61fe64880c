"""Tells the formats apart by their contents."""

from __future__ import annotations

import io
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from . import shards
from .limits import Malformed
from .memory import Place
from .native import container, versions
from .pytorch.containers import container_of

_IN_MEMORY = 64 << 20
_FOREIGN = {
    b"\x1f\x8b": "it is compressed; pass gzip.open(path)",
    b"GGUF": "it is a GGUF file",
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


def read(file: str | IO[bytes], place: Place, encoding: str, is_shard: bool = False) -> Any:
    if isinstance(file, str) and os.path.isdir(file):
        file = shards.weights_in(file)
    with seekable(file) as (stream, size):
        start = _start_of(stream)
        if container.is_safetensors(start):
            return versions.read(stream, size, place)
        if kind := container_of(start):
            return kind(stream, size, encoding).load(place)
        if shards.is_index(start) and not is_shard:
            path = file if isinstance(file, str) else getattr(file, "name", None)
            return shards.read(stream, size, path, lambda shard: read(shard, place, encoding, is_shard=True))
        raise Malformed(_diagnosis(start))


def names_in(file: str | IO[bytes]) -> list[str]:
    """The classes and functions that a file's pickle names, if it has one."""
    with seekable(file) as (stream, size):
        start = _start_of(stream)
        if container.is_safetensors(start):
            return []
        if kind := container_of(start):
            return list(kind(stream, size, "utf-8").pickle.names)
        raise Malformed(_diagnosis(start))


def _start_of(stream: IO[bytes]) -> bytes:
    start = stream.read(512)
    stream.seek(0)
    return start


def _diagnosis(start: bytes) -> str:
    if not start:
        return "it is empty"
    if len(start) <= 8:
        return "it is truncated, or not a checkpoint"
    causes = (cause for signature, cause in _FOREIGN.items() if start.startswith(signature))
    return next(causes, "it is damaged, or neither a safetensors file nor one of PyTorch's")
