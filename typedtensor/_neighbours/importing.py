"""Imports a module of ours right after another library's, whenever that happens."""

from __future__ import annotations

import importlib
import importlib.util
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


class _Follower:
    """An import finder that leaves the finding to the others, and adds a step to the loading."""

    def __init__(self, leader: str, follower: str) -> None:
        self.leader, self.follower, self.is_searching = leader, follower, False

    def find_spec(self, name: str, *where: Any) -> ModuleSpec | None:
        if name != self.leader or self.is_searching:
            return None
        self.is_searching = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self.is_searching = False
        return spec and followed_by(spec, lambda _: importlib.import_module(self.follower))


class _Loader:
    def __init__(self, loader: Any, step: Callable[[ModuleType], object]) -> None:
        self.loader, self.step = loader, step

    def __getattr__(self, name: str) -> Any:
        return getattr(self.loader, name)

    def exec_module(self, module: ModuleType) -> None:
        self.loader.exec_module(module)
        self.step(module)


def followed_by(spec: ModuleSpec, step: Callable[[ModuleType], object]) -> ModuleSpec:
    """Has `step` called on the module once it is loaded."""
    if spec.loader is not None:
        spec.loader = _Loader(spec.loader, step)  # type: ignore[assignment]
    return spec


def import_after(leader: str, follower: str) -> None:
    if leader in sys.modules:
        importlib.import_module(follower)
    else:
        sys.meta_path.insert(0, _Follower(leader, follower))
