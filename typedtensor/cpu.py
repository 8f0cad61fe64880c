"""The CPU, with the names of `cuda`, for programs that pick one of them by `get_device_module`."""

from ._backends.devices import DeviceLike

__all__ = ["current_device", "device_count", "is_available", "set_device", "synchronize"]


def is_available() -> bool:
    return True


def device_count() -> int:
    return 1


def current_device() -> str:
    return "cpu"


def set_device(device: DeviceLike) -> None:
    """There is only one."""


def synchronize(device: DeviceLike | None = None) -> None:
    """Work on the CPU has ended when its call returns."""
