"""Finds everything public, for the API reference and the test of its examples."""

from __future__ import annotations

import importlib
import inspect
import pkgutil
from collections.abc import Iterator
from types import ModuleType
from typing import Any

import typedtensor
from typedtensor._core.dispatch.declare import PUBLIC

# Importing these needs mypy or PyTorch.
_LEFT_OUT = ("typedtensor.mypy", "typedtensor.torch")
_NEED_AN_EXTRA = ("typedtensor.einops", "typedtensor.utils.tensorboard")


def _modules(package: ModuleType) -> Iterator[ModuleType]:
    yield package
    for each in pkgutil.iter_modules(getattr(package, "__path__", [])):
        name = f"{package.__name__}.{each.name}"
        if not each.name.startswith("_") and name not in _LEFT_OUT:
            try:
                yield from _modules(importlib.import_module(name))
            except ImportError:
                if name not in _NEED_AN_EXTRA:
                    raise


def public_definitions() -> dict[str, Any]:
    """Each class, function and property, by each of its paths below `typedtensor`."""
    found = dict(PUBLIC)
    for module in _modules(typedtensor):
        for name in getattr(module, "__all__", ()):
            value = getattr(module, name)
            if str(getattr(value, "__module__", "")).startswith("typedtensor"):
                found.setdefault(f"{module.__name__}.{name}".removeprefix("typedtensor."), value)
    return {
        path: value
        for path, value in found.items()
        if inspect.isclass(value) or inspect.isfunction(value) or isinstance(value, property)
    }
