"""The dtype and device that new tensors get when none is named."""

from __future__ import annotations

from ..._backends.devices import CPU, Device, DeviceLike
from ..._core import modes
from ..._core.dispatch.declare import public
from ..._core.tensor.spec import forget_plans
from ..._rules.dtypes import DType, DTypeLike, change_default_dtype, default_dtype, parse_dtype


@public()
def get_default_dtype() -> DType:
    """The dtype of Python floats, and of factories that are given none."""
    return default_dtype()


@public()
def set_default_dtype(d: DTypeLike, /) -> None:
    """Changes the default floating dtype, for every thread."""
    change_default_dtype(parse_dtype(d))
    forget_plans()


@public()
def get_default_device() -> Device:
    """Where this thread's factories put tensors when they are given no device."""
    return modes.local.mode.device


@public()
def set_default_device(device: DeviceLike | None) -> None:
    """Changes this thread's default device. None stands for the CPU."""
    modes.change(device=CPU if device is None else modes.resolve_device(device))
