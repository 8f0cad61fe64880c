"""Devices and their spellings."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cache
from typing import Any, ClassVar, Final, TypeAlias

from .._rules.errors import DeviceError
from .backend import Backend
from .cpu import NumPyBackend
from .cuda import device_count, require_device


class Device:
    """Where a tensor's elements live: `"cpu"`, `"cuda:1"`, or `"meta"` for a tensor without data.

    As a context manager it is the default device of the tensors created inside.

    >>> with tt.device("meta"):
    ...     layer = nn.Linear(100_000, 100_000)
    >>> layer.weight.device.type
    'meta'
    """

    __slots__ = ("index", "type")
    _instances: ClassVar[dict[tuple[str, int | None], Device]] = {}
    # Supplied by the threads' modes, which hold the default device.
    _push_default: ClassVar[Callable[[Device], None]]
    _pop_default: ClassVar[Callable[[], None]]
    type: str
    index: int | None

    def __new__(cls, type: DeviceLike, index: int | None = None) -> Device:
        kind, parsed = _parse(type)
        if index is not None and (parsed is not None or index < 0):
            raise DeviceError(f"{type!r} cannot take the index {index}")
        index = parsed if index is None else index
        device = object.__new__(cls)
        device.type, device.index = kind, index
        return cls._instances.setdefault((kind, index), device)

    def __str__(self) -> str:
        return self.type if self.index is None else f"{self.type}:{self.index}"

    def __repr__(self) -> str:
        return f"device(type={self.type!r}{'' if self.index is None else f', index={self.index}'})"

    def __reduce__(self) -> tuple[Any, ...]:
        return Device, (self.type, self.index)

    def __enter__(self) -> Device:
        Device._push_default(available(self))
        return self

    def __exit__(self, *exception: object) -> None:
        Device._pop_default()


DeviceLike: TypeAlias = Device | str | int


def _parse(value: object) -> tuple[str, int | None]:
    if isinstance(value, Device):
        return value.type, value.index
    if isinstance(value, int) and not isinstance(value, bool) and value >= 0:
        return "cuda", value
    if isinstance(value, str):
        text = value.strip().lower()
        if text == "cuda_if_available":
            return "cuda" if device_count() else "cpu", None
        if found := re.fullmatch(r"(cpu|cuda|meta|mps|xpu)(?::([0-9]{1,4}))?", text):
            return found[1], None if found[2] is None else int(found[2])
    raise DeviceError(
        f"unknown device {value!r}; "
        "use 'cpu', 'cuda', 'cuda:N', a GPU's number, 'cuda_if_available' or 'meta'"
    )


CPU: Final = Device("cpu")
META: Final = Device("meta")


def available(device: Device) -> Device:
    """The device that a tensor asked to be on `device` reports, after checking that it exists."""
    if device.type == "cuda":
        return Device("cuda", require_device(device.index))
    if device.type in ("mps", "xpu"):
        raise DeviceError(f"{device.type} devices are not supported; use 'cpu' or 'cuda'")
    return CPU if device.type == "cpu" else META


@cache
def backend_of(device: Device) -> Backend:
    if device is META:
        raise DeviceError("a meta tensor has no data")
    if device is CPU:
        return NumPyBackend()
    from .cuda.backend import CuPyBackend

    return CuPyBackend(device.index or 0)
