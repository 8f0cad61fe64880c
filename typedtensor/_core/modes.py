"""The per-thread settings that change what an operator does."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace
from functools import cache
from typing import Any

from .._backends.devices import CPU, META, Device, DeviceLike, available
from .._rules.dtypes import DType


@dataclass(frozen=True, eq=False, slots=True)
class Mode:
    """Compared by identity, so that it costs little in the key of a cached plan."""

    grad: bool = True
    inference: bool = False
    # Each device type that autocast is on for, with its lower precision.
    autocast: tuple[tuple[str, DType], ...] | None = None
    device: Device = CPU
    # Whether the type checker is running operators on sizes that may be symbols.
    symbolic: bool = False
    # Whether operators are being traced into a formula.
    tracing: bool = False


_DEFAULT = Mode()
_modes: dict[tuple[object, ...], Mode] = {}


def _intern(mode: Mode) -> Mode:
    return _modes.setdefault(tuple(getattr(mode, each.name) for each in fields(mode)), mode)


class _Local(threading.local):
    def __init__(self) -> None:
        self.mode = _intern(_DEFAULT)
        self.outer: list[dict[str, Any]] = []


local = _Local()


@cache
def _changed(mode: Mode, **changes: Any) -> Mode:
    return _intern(replace(mode, **changes))


def change(**changes: Any) -> None:
    local.mode = _changed(local.mode, **changes)


def exchange(changes: dict[str, Any]) -> dict[str, Any]:
    """Changes settings, and returns what they were."""
    mode = local.mode
    local.mode = _changed(mode, **changes)
    return {name: getattr(mode, name) for name in changes}


def _push_device(device: Device) -> None:
    local.outer.append(exchange({"device": device}))


def _pop_device() -> None:
    change(**local.outer.pop())


Device._push_default, Device._pop_default = _push_device, _pop_device


@contextmanager
def using(**changes: Any) -> Iterator[None]:
    outer = exchange(changes)
    try:
        yield
    finally:
        change(**outer)


def resolve_device(device: DeviceLike | None) -> Device:
    """The existing device that an argument names. The checker has only `meta`, whatever GPUs there are."""
    mode = local.mode
    if device is None or (isinstance(device, str) and device == "default"):
        return mode.device
    if mode.symbolic:
        if isinstance(device, str) and device != "cuda_if_available":
            Device(device)
        return META
    return available(Device(device))
