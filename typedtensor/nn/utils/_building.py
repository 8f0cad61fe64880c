"""Building a module without drawing its first weights."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from ..modules.module import Module

M = TypeVar("M", bound=Module)


def skip_init(module_cls: Callable[..., M], *args: Any, device: Any = "cpu", **kwargs: Any) -> M:
    """`module_cls(*args, **kwargs)` with tensors that are not initialised. It must take `device`."""
    return module_cls(*args, device="meta", **kwargs).to_empty(device=device)
