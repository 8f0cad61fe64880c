"""Writes and opens safetensors files."""

from __future__ import annotations

import importlib
import os
import secrets
import shutil
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any

import safetensors

from .._rules.errors import ArgumentError
from .structure import HostArray, Malformed

_DTYPES = ("BOOL", "U8", "U16", "U32", "U64", "I8", "I16", "I32", "I64", "F16", "BF16", "F32", "F64", "C64")
_PICKLE_ADVICE = "loading one can run code, so convert it with PyTorch and safetensors.torch.save_file"
_FOREIGN = {
    b"PK\x03\x04": f"it is a zip archive, such as a PyTorch pickle from torch.save; {_PICKLE_ADVICE}",
    **{
        bytes([0x80, protocol]): f"it is a Python or PyTorch pickle; {_PICKLE_ADVICE}"
        for protocol in range(2, 6)
    },
    b"\x93NUMPY": "it is a NumPy file; read it with numpy.load",
    b"version https://git-lfs": "it is a Git LFS pointer, not the file that it points to; run `git lfs pull`",
}


def write(file: str | IO[bytes], arrays: dict[str, HostArray], metadata: dict[str, str]) -> None:
    specs = {
        name: safetensors.TensorSpec(
            dtype=array.dtype.name, shape=array.shape, data_ptr=array.ctypes.data, data_len=array.nbytes
        )
        for name, array in arrays.items()
    }
    try:
        if not isinstance(file, str):
            _write_all(file, safetensors.serialize(specs, metadata))
        elif os.path.exists(file) and not os.path.isfile(file):
            # A pipe or a device must not be replaced by a regular file.
            with open(file, "wb") as stream:
                _write_all(stream, safetensors.serialize(specs, metadata))
        else:
            with _replacing(os.path.realpath(file)) as draft:
                safetensors.serialize_file(specs, draft, metadata)
    except safetensors.SafetensorError as error:
        if "I/O" in str(error):
            raise OSError(f"cannot write {file!r}: {error}") from None
        raise ArgumentError(f"safetensors refuses the contents: {error}") from None


def _write_all(stream: IO[bytes], contents: bytes) -> None:
    # An unbuffered stream may take only a part.
    rest = memoryview(contents)
    while rest:
        rest = rest[stream.write(rest) or len(rest) :]


@contextmanager
def _replacing(path: str) -> Iterator[str]:
    """A new file, which takes the place and the permissions of `path` once it is whole and on disk."""
    draft = os.path.join(os.path.dirname(path), f".{secrets.token_hex(8)}.partial")
    try:
        open(draft, "xb").close()
    except OSError as error:
        raise type(error)(error.errno, error.strerror, path) from None
    try:
        mode = stat.S_IMODE(os.stat(path if os.path.exists(path) else draft).st_mode)
        yield draft
        with open(draft, "r+b") as stream:
            os.fsync(stream.fileno())
        os.chmod(draft, mode)
        os.replace(draft, path)
    finally:
        with suppress(FileNotFoundError):
            os.remove(draft)


class Reader:
    def __init__(self, handle: Any) -> None:
        self._handle = handle
        self.metadata: dict[str, str] = handle.metadata() or {}
        self.names = dict.fromkeys(handle.keys())

    def read(self, name: str) -> HostArray:
        if name not in self.names:
            raise Malformed(f"the tensor {name!r} is missing")
        dtype = self._handle.get_slice(name).get_dtype()
        if dtype not in _DTYPES:
            raise Malformed(f"the tensor {name!r} has the dtype {dtype}, which typedtensor does not have")
        if dtype == "BF16":
            # safetensors asks NumPy for the dtype by name, which it knows only once this is imported.
            importlib.import_module("ml_dtypes")
        try:
            array: HostArray = self._handle.get_tensor(name)
        except (safetensors.SafetensorError, ValueError, OverflowError) as error:
            raise Malformed(f"the tensor {name!r} cannot be read: {error}") from None
        return array


@contextmanager
def opened(file: str | IO[bytes]) -> Iterator[Reader]:
    if isinstance(file, str) and os.path.isfile(file):
        with open(file, "rb") as stream:
            start = stream.read(32)
        try:
            handle: Any = safetensors.safe_open(file, "numpy", backend="pread")
        except safetensors.SafetensorError as error:
            raise Malformed(_diagnosis(start, error)) from None
        with handle:
            yield Reader(handle)
    elif isinstance(file, str):
        with open(file, "rb") as stream, opened(stream) as reader:
            yield reader
    else:
        # The library gives the metadata only of a file on disk.
        with tempfile.TemporaryDirectory() as folder:
            with open(path := os.path.join(folder, "copy"), "wb") as copy:
                shutil.copyfileobj(file, copy)
            with opened(path) as reader:
                yield reader


def _diagnosis(start: bytes, error: Exception) -> str:
    if not start:
        return "it is empty"
    if start[8:9] == b"{":
        return f"it is truncated or damaged ({error})"
    for signature, cause in _FOREIGN.items():
        if start.startswith(signature):
            return cause
    return "it is truncated, or not a safetensors file" if len(start) <= 8 else "it is not a safetensors file"
