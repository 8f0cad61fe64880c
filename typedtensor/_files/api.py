"""`save` and `load`. safetensors is imported when one is first used."""

from __future__ import annotations

import io
import json
import os
from collections.abc import Callable, Mapping
from functools import partial
from typing import IO, Any, TypeAlias

from .._backends.devices import Device, DeviceLike, available
from .._core.dispatch.declare import public
from .._core.tensor.base import Tensor
from .._rules.errors import ArgumentError, ArgumentTypeError, DeviceError, TensorError
from .structure import Joiner, Malformed, Splitter

File: TypeAlias = str | os.PathLike[str] | IO[bytes]
MapLocation: TypeAlias = DeviceLike | Mapping[str, DeviceLike] | Callable[[Tensor, str], Tensor | None] | None

VERSION = 1
_VERSION_KEY = "typedtensor.version"
_STRUCTURE_KEY = "typedtensor.structure"


@public()
class FileFormatError(TensorError, ValueError):
    """A file is truncated, foreign, or in a newer format."""


@public(verbatim=True)
def save(obj: object, f: File) -> None:
    """Writes tensors and plain values, in nested dicts, lists and tuples, as a safetensors file.

    A file at a path is replaced only once the new one is whole.
    """
    from . import container

    try:
        file = _path_or_stream(f, "write")
        parts = Splitter(obj)
        # Hugging Face's loaders want the "format" entry.
        metadata = {"format": "pt", _VERSION_KEY: str(VERSION), _STRUCTURE_KEY: _as_json(parts.description)}
        container.write(file, parts.arrays, metadata)
    except TensorError as error:
        error.context = f"cannot save {_name_of(f)}"
        raise


@public(verbatim=True)
def load(f: File, map_location: MapLocation = None, *, weights_only: bool | None = None) -> Any:
    """Reads what `save` wrote, or any other safetensors file as a dict of tensors.

    Tensors return to the devices they were saved from, unless `map_location` gives others. No code is ever
    run, so the promise of `weights_only` always holds.
    """
    from . import container

    try:
        with container.opened(_path_or_stream(f, "read")) as reader:
            if _VERSION_KEY in reader.metadata:
                description = _description_in(reader.metadata)
            else:
                description = {"dict": [[name, {"tensor": {"name": name}}] for name in reader.names]}
            return Joiner(reader.read, partial(_placed, map_location)).join(description)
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


def _as_json(description: object) -> str:
    try:
        return json.dumps(description, separators=(",", ":"))
    except ValueError:
        raise ArgumentError("an int has too many digits") from None


def _description_in(metadata: dict[str, str]) -> Any:
    version = metadata[_VERSION_KEY]
    if version != str(VERSION):
        advice = "; a newer release wrote it, so upgrade typedtensor" if version.isdigit() else ""
        raise Malformed(
            f"it has format version {version[:20]}, and this release reads version {VERSION}{advice}"
        )
    try:
        return json.loads(metadata[_STRUCTURE_KEY])
    except (KeyError, ValueError, RecursionError):
        raise Malformed(f"its {_STRUCTURE_KEY} entry is missing or damaged") from None


def _placed(map_location: MapLocation, tensor: Tensor, saved_on: Device) -> Tensor:
    target: DeviceLike = saved_on
    if callable(map_location):
        if (placed := map_location(tensor, str(saved_on))) is not None:
            return placed
    elif isinstance(map_location, Mapping):
        target = {Device(old): new for old, new in map_location.items()}.get(saved_on, saved_on)
    elif map_location is not None:
        target = map_location
    try:
        return tensor.to(available(Device(target)))
    except DeviceError as error:
        if target is not saved_on:
            raise
        raise DeviceError(f"it was saved from {saved_on}, but {error}; pass map_location='cpu'") from None
