"""Makes the import system answer for the paths in `paths.py` and `left_out.py`."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Sequence
from functools import partial
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

from .._neighbours.importing import followed_by
from .left_out import EXPLAINING, LeftOutModule, LeftOutName, explanation, importable_root
from .paths import PATHS
from .placeholders import placeholder

_ROOT = "typedtensor"


def qualified(path: str, parent: str = _ROOT) -> str:
    return ".".join(filter(None, (parent, path)))


def _ancestors(path: str) -> list[str]:
    parts = path.split(".")
    return [".".join(parts[:count]) for count in range(len(parts))]


PARENTS = frozenset(parent for path in PATHS for parent in _ancestors(path))


def origins(path: str) -> dict[str, tuple[str, str]]:
    """Each name that the table gives a path, with our module and our name for it."""
    found = {}
    for source, names in PATHS.get(path, {}).items():
        module = qualified(source)
        for entry in importlib.import_module(module).__all__ if names == "*" else names.split():
            theirs, _, ours = entry.partition("=")
            found[theirs] = module, ours or theirs
    return found


def _value(module: str, name: str) -> Any:
    return getattr(importlib.import_module(module), name)


def own_spec(path: str, folders: Sequence[str] | None) -> ModuleSpec | None:
    """That of a module of ours. A folder that holds only stubs is none."""
    spec = PathFinder.find_spec(qualified(path), folders or [])
    return spec if spec is not None and spec.loader is not None else None


def _missing_attribute(module: ModuleType, path: str, name: str) -> Any:
    child = qualified(name, path)
    if name == "__all__" and "*" in PATHS.get(path, {}).values():
        return list(origins(path))
    if name.isidentifier() and (child in PATHS or not name.startswith("__")):
        if child in PATHS or child in PARENTS or own_spec(child, vars(module).get("__path__")):
            return importlib.import_module(qualified(child))
        if origin := origins(path).get(name):
            return vars(module).setdefault(name, _value(*origin))
        if importable_root(child):
            return placeholder(child)
        if message := explanation(child):
            raise LeftOutName(message)
    raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}", name=name, obj=module)


def complete(module: ModuleType) -> None:
    """Lets a module find its submodules and its further names when they are first used."""
    path, names = module.__name__.removeprefix(_ROOT).lstrip("."), vars(module)
    names.setdefault("__getattr__", partial(_missing_attribute, module, path))
    if path in PARENTS or path in EXPLAINING or importable_root(path):
        # Only a package's missing names reach the finder, and so get its message in `from ... import`.
        names.setdefault("__path__", [])
    for child in PATHS:
        parent, _, name = child.rpartition(".")
        if parent == path and callable(function := names.get(name)):
            # Importing this submodule would later put it in the place of the function with its name.
            importlib.import_module(qualified(child))
            names[name] = function


class _Finder:
    def find_spec(self, name: str, folders: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        root, _, path = name.partition(".")
        if root != _ROOT:
            return None
        is_added = path in PATHS or path in PARENTS or importable_root(path) is not None
        message = explanation(path)
        if not (is_added or message or path in EXPLAINING):
            return None
        if spec := own_spec(path, folders):
            return followed_by(spec, complete)
        if message and not is_added:
            raise LeftOutModule(message)
        return ModuleSpec(name, self) if is_added else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        names = {name: _value(*origin) for name, origin in origins(module.__name__.partition(".")[2]).items()}
        vars(module).update(names, __all__=[name for name in names if not name.startswith("_")])
        complete(module)


def install() -> None:
    sys.meta_path.insert(0, _Finder())
    complete(sys.modules[_ROOT])
