"""The calls of `safetensors` and `safetensors.torch`, for our tensors. Neither package is needed."""

from __future__ import annotations

import io
import os
import threading
import weakref
from collections.abc import Mapping
from typing import IO, Any, Self

from ._backends.devices import DeviceLike
from ._core.tensor.base import Tensor
from ._files import api
from ._files.native import container, versions
from ._files.replacing import writing
from ._ops.creation.from_data import from_numpy
from ._rules.errors import ArgumentError, ArgumentTypeError

__all__ = ["load", "load_file", "safe_open", "save", "save_file"]

Path = str | os.PathLike[str]


class safe_open:
    """A file whose tensors are read one at a time, by any thread. `backend` is a hint.

    >>> import pathlib, tempfile
    >>> from typedtensor.safetensors import safe_open, save_file
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save_file({"weight": tt.ones(4, 3)}, path := pathlib.Path(folder, "model.safetensors"))
    ...     with safe_open(path, "pt") as file:
    ...         file.keys(), file.get_slice("weight").get_shape()
    (['weight'], [4, 3])
    """

    def __init__(
        self, filename: Path, framework: str = "pt", device: DeviceLike = "cpu", *, backend: str = "mmap"
    ) -> None:
        if framework not in ("pt", "torch", "pytorch"):
            raise ArgumentError(f"the framework must be 'pt'; for {framework!r}, use the safetensors package")
        self._filename, self._device, self._lock = filename, device, threading.Lock()
        stream = open(filename, "rb")  # noqa: SIM115
        self._close = weakref.finalize(self, stream.close)
        with api.naming("load", filename):
            self._reader = container.Reader(stream, os.fstat(stream.fileno()).st_size)
            if container.HEADER_SUM in self._reader.metadata:
                self._reader.verify_header()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._close()

    def keys(self) -> list[str]:
        return sorted(self._reader.entries)

    def metadata(self) -> dict[str, str] | None:
        """The text that was saved with the tensors."""
        entries = self._reader.metadata.items()
        return {key: text for key, text in entries if not key.startswith(versions.PREFIX)} or None

    def get_tensor(self, name: str) -> Tensor:
        with api.naming("load", self._filename), self._lock:
            tensor = from_numpy(self._reader.read(name))
        return api.placed(self._device, tensor, "cpu")

    def get_slice(self, name: str) -> _Unread:
        """A tensor's shape and dtype. Indexing this reads the whole tensor, and gives a part."""
        return _Unread(self, name, self._reader.entries[name])


class _Unread:
    def __init__(self, file: safe_open, name: str, entry: dict[str, Any]) -> None:
        self._file, self._name, self._entry = file, name, entry

    def get_shape(self) -> list[int]:
        return list(self._entry["shape"])

    def get_dtype(self) -> str:
        return str(self._entry["dtype"])

    def __getitem__(self, index: Any) -> Tensor:
        return self._file.get_tensor(self._name)[index]


def load_file(filename: Path, device: DeviceLike = "cpu", *, backend: str = "mmap") -> dict[str, Tensor]:
    """All the tensors of a file, by name."""
    with safe_open(filename, device=device) as file:
        return {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118


def load(data: bytes) -> dict[str, Tensor]:
    """The tensors in the bytes of a file."""
    return dict(api.load(io.BytesIO(data), "cpu"))


def _write(file: str | IO[bytes], tensors: Mapping[str, Tensor], metadata: Mapping[str, str] | None) -> None:
    with api.naming("save", file):
        if not all(isinstance(name, str) and isinstance(each, Tensor) for name, each in tensors.items()):
            raise ArgumentTypeError(
                "expected a flat dict of tensors; for anything else, use typedtensor.save"
            )
        for key, text in (metadata or {}).items():
            if not (isinstance(key, str) and isinstance(text, str)) or key.startswith(versions.PREFIX):
                raise ArgumentTypeError(f"metadata maps names of your own to strings, unlike {key!r}")
        with writing(file) as stream:
            versions.write(stream, {name: each.detach().cpu() for name, each in tensors.items()}, metadata)


def save_file(
    tensors: Mapping[str, Tensor], filename: Path, metadata: Mapping[str, str] | None = None
) -> None:
    """Writes tensors by name, with some text."""
    _write(os.fsdecode(filename), tensors, metadata)


def save(tensors: Mapping[str, Tensor], metadata: Mapping[str, str] | None = None) -> bytes:
    """The bytes that `save_file` would write."""
    _write(stream := io.BytesIO(), tensors, metadata)
    return stream.getvalue()
