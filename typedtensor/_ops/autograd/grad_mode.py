"""Turning autograd on and off, per thread."""

from __future__ import annotations

from contextlib import ContextDecorator

from ..._core import modes
from ..._core.declare import public


@public()
class no_grad(ContextDecorator):
    """Inside this, autograd records nothing."""

    def __enter__(self) -> None:
        modes.push(grad=False)

    def __exit__(self, *exception: object) -> None:
        modes.pop()
