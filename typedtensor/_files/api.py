"""`save` and `load`. The formats are imported when one is first used."""

from __future__ import annotations

import io
import os
from collections.abc import Callable, Mapping
from functools import partial
from typing import IO, Any, TypeAlias

from .._backends.devices import Device, DeviceLike, available
from .._core.dispatch.declare import public
from .._core.tensor.base import Tensor
from .._rules.errors import ArgumentTypeError, DeviceError, TensorError

File: TypeAlias = str | os.PathLike[str] | IO[bytes]
MapLocation: TypeAlias = DeviceLike | Mapping[str, DeviceLike] | Callable[[Tensor, str], Tensor | None] | None


@public()
class FileFormatError(TensorError, ValueError):
    """A file is damaged, foreign, past a limit, or in a newer format."""


@public(verbatim=True)
def save(obj: object, f: File) -> None:
    """Writes tensors and plain values, in nested dicts, lists and tuples, as a safetensors file.

    A file at a path is replaced only once the new one is whole.
    """
    from .native import versions
    from .replacing import writing

    try:
        with writing(_path_or_stream(f, "write")) as stream:
            versions.write(stream, obj)
    except TensorError as error:
        error.context = f"cannot save {_name_of(f)}"
        raise


@public(verbatim=True)
def load(f: File, map_location: MapLocation = None, *, weights_only: bool | None = None) -> Any:
    """Reads what `save` wrote, or any other safetensors file as a dict of tensors.

    Tensors return to the devices they were saved from, unless `map_location` gives others. No code is ever
    run, so the promise of `weights_only` always holds.
    """
    from .limits import Malformed
    from .reading import read

    try:
        return read(_path_or_stream(f, "read"), partial(_placed, map_location))
    except (Malformed, TensorError) as cause:
        error = cause if isinstance(cause, TensorError) else FileFormatError(cause)
        error.context = f"cannot load {_name_of(f)}"
        raise error from None


def _path_or_stream(file: Any, method: str) -> str | IO[bytes]:
    if isinstance(file, (str, os.PathLike)):
        return os.fsdecode(file)
    if isinstance(file, io.TextIOBase) or not hasattr(file, method):
        raise ArgumentTypeError(f"expected a path or a file open in binary mode, got {type(file).__name__}")
    stream: IO[bytes] = file
    return stream


def _name_of(file: object) -> str:
    name = file if isinstance(file, (str, os.PathLike)) else getattr(file, "name", None)
    return repr(os.fsdecode(name)) if isinstance(name, (str, os.PathLike)) else f"<{type(file).__name__}>"


def _placed(map_location: MapLocation, tensor: Tensor, saved_on: str) -> Tensor:
    """The file may name a device that we have none of, such as "mps"."""
    target: DeviceLike = saved_on
    if callable(map_location):
        if (placed := map_location(tensor, saved_on)) is not None:
            return placed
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
