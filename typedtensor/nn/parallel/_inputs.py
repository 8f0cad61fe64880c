"""What both wrappers do with a call's arguments."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..._core.tensor.base import Tensor


def map_tensors(function: Callable[[Tensor], Any], value: Any) -> Any:
    """A container whose tensors all stay as they are is itself kept, whatever its class."""
    if isinstance(value, Tensor):
        return function(value)
    if not isinstance(value, (dict, list, tuple)):
        return value
    before = list(value.values() if isinstance(value, dict) else value)
    after = [map_tensors(function, each) for each in before]
    return value if all(old is new for old, new in zip(before, after)) else refilled(value, after)


def refilled(container: Any, items: list[Any]) -> Any:
    if isinstance(container, dict):
        return type(container)(zip(container, items))
    return type(container)(*items) if hasattr(container, "_fields") else type(container)(items)
