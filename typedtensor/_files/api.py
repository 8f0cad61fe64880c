"""`save` and `load`. The formats are imported when one is first used."""

from __future__ import annotations

import contextvars
import io
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from types import ModuleType
from typing import IO, Any, Literal, TypeAlias

from .._backends.devices import Device, DeviceLike, available
from .._core.dispatch.declare import public
from .._core.tensor.base import Tensor
from .._rules.errors import ArgumentError, ArgumentTypeError, DeviceError, TensorError, UnsupportedError
from .classes import trusts_defined_classes

File: TypeAlias = str | os.PathLike[str] | IO[bytes]
MapLocation: TypeAlias = DeviceLike | Mapping[str, DeviceLike] | Callable[[Tensor, str], Tensor | None] | None


@public()
class FileFormatError(TensorError, ValueError):
    """A file is damaged, foreign, past a limit, or in a newer format.

    >>> import io
    >>> tt.load(io.BytesIO(b"not a checkpoint"))
    Traceback (most recent call last):
    FileFormatError: cannot load <BytesIO>: it is damaged, or neither a safetensors file nor one of
    PyTorch's
    """


@public(verbatim=True)
def save(
    obj: object,
    f: File,
    pickle_module: ModuleType | None = None,
    pickle_protocol: int = 2,
    _use_new_zipfile_serialization: bool = True,
    *,
    format: Literal["safetensors", "torch"] | None = None,
) -> None:
    """Writes tensors and plain values, in nested dicts, lists and tuples, as a safetensors file or PyTorch's.

    A file at a path is replaced only once the new one is whole. `_use_new_zipfile_serialization=False` asks
    for the format of PyTorch before 1.6.

    `f` is a path or a binary file.

    >>> import io
    >>> file = io.BytesIO()
    >>> tt.save({"step": 3, "weight": tt.ones(2)}, file)
    >>> tt.load(io.BytesIO(file.getvalue()))["step"]
    3
    """
    from .native import versions
    from .pytorch.writing import write_consecutive, write_zipped
    from .replacing import writing

    with naming("save", f):
        _require_no_other(pickle_module)
        if format not in (None, "safetensors", "torch"):
            raise ArgumentError(f"format is 'safetensors' or 'torch', not {format!r}")
        if format == "safetensors" and not _use_new_zipfile_serialization:
            raise ArgumentError("only format='torch' has an old serialization")
        write = write_zipped if format == "torch" else versions.write
        with writing(path_or_stream(f, "write")) as stream:
            (write if _use_new_zipfile_serialization else write_consecutive)(stream, obj)


@public(verbatim=True)
def load(
    f: File,
    map_location: MapLocation = None,
    pickle_module: ModuleType | None = None,
    *,
    weights_only: bool | None = None,
    mmap: bool | None = None,
    encoding: str = "utf-8",
) -> Any:
    """Reads a file of ours or PyTorch's, any safetensors file, or a Hugging Face folder or index of shards.

    Tensors return to the devices they were saved from, unless `map_location` gives others. No code is ever
    run. `weights_only=False` lets a file of ours hold modules and plain objects of any class that the program
    has defined. `encoding` is that of Python 2's strings.

    >>> import io
    >>> file = io.BytesIO()
    >>> tt.save(nn.Linear(3, 2).state_dict(), file)
    >>> tt.load(io.BytesIO(file.getvalue()), map_location="cpu")["weight"].shape
    typedtensor.Size([2, 3])
    """
    from .reading import read

    context = contextvars.copy_context()
    context.run(trusts_defined_classes.set, weights_only is False)
    with naming("load", f):
        _require_no_other(pickle_module)
        return context.run(read, path_or_stream(f, "read"), partial(placed, map_location), encoding)


@contextmanager
def naming(action: str, file: File) -> Iterator[None]:
    """Adds the file's name to an error."""
    from .limits import Malformed

    try:
        yield
    except (Malformed, TensorError) as cause:
        error = cause if isinstance(cause, TensorError) else FileFormatError(cause)
        error.context = f"cannot {action} {_name_of(file)}"
        raise error from None


def _require_no_other(pickle_module: ModuleType | None) -> None:
    if pickle_module is not None and pickle_module.__name__ != "pickle":
        raise UnsupportedError(f"no code is saved or loaded, so {pickle_module.__name__} cannot be used")


def path_or_stream(file: Any, method: str) -> str | IO[bytes]:
    if isinstance(file, (str, os.PathLike)):
        return os.fsdecode(file)
    if isinstance(file, io.TextIOBase) or not hasattr(file, method):
        raise ArgumentTypeError(f"expected a path or a file open in binary mode, got {type(file).__name__}")
    stream: IO[bytes] = file
    return stream


def _name_of(file: object) -> str:
    name = file if isinstance(file, (str, os.PathLike)) else getattr(file, "name", None)
    return repr(os.fsdecode(name)) if isinstance(name, (str, os.PathLike)) else f"<{type(file).__name__}>"


def placed(map_location: MapLocation, tensor: Tensor, saved_on: str) -> Tensor:
    """The file may name a device that we have none of, such as "mps"."""
    target: DeviceLike = saved_on
    if callable(map_location):
        if (moved := map_location(tensor, saved_on)) is not None:
            return moved
    elif isinstance(map_location, Mapping):
        target = {_spelling(old): new for old, new in map_location.items()}.get(saved_on, saved_on)
    elif map_location is not None:
        target = map_location
    try:
        return tensor.to(available(Device(target)))
    except DeviceError as error:
        if target is not saved_on:
            raise
        raise DeviceError(f"it was saved from {saved_on}, but {error}; pass map_location='cpu'") from None


def _spelling(device: DeviceLike) -> str:
    return device.strip().lower() if isinstance(device, str) else str(Device(device))
