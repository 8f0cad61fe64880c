"""NVTX's marks for NVIDIA's profiler, which scripts leave in place. Here they mark nothing."""

from collections.abc import Iterator
from contextlib import contextmanager

__all__ = ["mark", "range", "range_pop", "range_push"]


def mark(msg: str) -> None:
    """A moment."""


def range_push(msg: str) -> None:
    """The start of a span."""


def range_pop() -> None:
    """The end of the latest span."""


@contextmanager
def range(msg: str, *args: object, **kwargs: object) -> Iterator[None]:
    """A block or a function."""
    yield


@contextmanager
def emit_nvtx(enabled: bool = True, record_shapes: bool = False) -> Iterator[None]:
    """A span for each operator in a block."""
    yield
