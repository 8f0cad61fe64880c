"""What libraries tell PyTorch's dispatcher, tracer and exporter as they load. None of those runs here."""

from __future__ import annotations

import enum
from collections.abc import Callable
from typing import Any, NoReturn, TypeVar

from .._rules.errors import UnsupportedError

Function = TypeVar("Function", bound=Callable[..., Any])

DispatchKey = enum.Enum("DispatchKey", "CPU CUDA Meta Autograd AutocastCPU AutocastCUDA AutocastXPU")


class LibraryNotLoaded(UnsupportedError, OSError):
    """A package that can do without its compiled operators catches this, as it would a missing file."""


def load_library(path: str) -> NoReturn:
    raise LibraryNotLoaded(f"{path} holds operators for PyTorch's C++ core, which typedtensor does not have")


def DispatchKeySet(key: DispatchKey) -> frozenset[DispatchKey]:
    return frozenset({key})


def unchanged(function: Function) -> Function:
    return function


def register_fake(op: object, func: Callable[..., Any] | None = None, **options: object) -> Any:
    """Takes the function that tells a tracer the shapes of an operator's results."""
    return func or unchanged


def parse_args(*descriptors: str) -> Callable[[Function], Function]:
    """Marks a function that writes an operator in ONNX."""
    return unchanged


def is_compile_supported(device_type: str) -> bool:
    """`compile` runs its function on any device."""
    return True
