"""Finds classes and functions in the build that mypy is running."""

from __future__ import annotations

import importlib
import os
from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

from mypy.lookup import lookup_fully_qualified
from mypy.nodes import MypyFile, SymbolNode, TypeInfo
from mypy.types import Instance, Type

from ..names import PYTORCH

Key = TypeVar("Key")
Result = TypeVar("Result")

_modules: dict[str, MypyFile] = {}


class NotReady(Exception):
    """A class of the stubs has not been analysed yet."""


def use_modules(modules: dict[str, MypyFile]) -> None:
    global _modules
    _modules = modules


def module(name: str) -> MypyFile | None:
    return _modules.get(name)


def modules_by_path() -> dict[str, str]:
    return {os.path.abspath(file.path): name for name, file in _modules.items() if not file.is_stub}


def find(fullname: str) -> SymbolNode | None:
    found = lookup_fully_qualified(fullname, _modules)
    return None if found is None else found.node


def instance(fullname: str, arguments: Sequence[Type] = ()) -> Instance:
    info = find(fullname)
    if not isinstance(info, TypeInfo):
        raise NotReady(fullname)
    return Instance(info, arguments)


def library_object(fullname: str) -> Any:
    """The library's own object of that name, or None."""
    owner, _, name = fullname.rpartition(".")
    # That one would import PyTorch.
    is_loadable = owner in _modules and not owner.startswith(PYTORCH)
    return getattr(importlib.import_module(owner), name, None) if is_loadable else None


class ByIdentity(Generic[Key, Result]):
    """Remembers a result for as long as some part of its key is the same object. The daemon reuses nodes."""

    LIMIT = 1 << 14

    def __init__(
        self, compute: Callable[[Key], Result], part: Callable[[Key], object], pending: Result
    ) -> None:
        self._compute, self._part, self._pending = compute, part, pending
        self._results: dict[int, tuple[object, Result]] = {}

    def __call__(self, key: Key) -> Result:
        part = self._part(key)
        if id(part) not in self._results:
            if len(self._results) > self.LIMIT:
                self._results.clear()
            # What a recursive definition sees of itself.
            self._results[id(part)] = part, self._pending
            self._results[id(part)] = part, self._compute(key)
        return self._results[id(part)][1]
