"""Reads and writes variables."""

from __future__ import annotations

from typing import Any

from ..core.forgetting import forget
from ..core.natives import named
from ..core.state import Scope, run
from ..core.values import MISSING, OPAQUE, Opaque, Routine


class Pending(Opaque):
    """A name from one of the project's modules, which is read only when the name is first used."""

    def resolve(self) -> Any:
        raise NotImplementedError


def home_of(scope: Scope, name: str) -> Scope | None:
    """The scope in which `name` has a value."""
    found: Scope | None = scope
    while found is not None:
        if name in found.declared:
            found = found.declared[name]
            return found if name in found.names else None
        # A class's names are not seen from the functions in it.
        if name in found.names and (found is scope or found.kind != "class" or scope.kind == "parameters"):
            return found
        found = found.parent
    return None


def find_name(scope: Scope, name: str) -> Any:
    if name not in scope.names or scope.declared:
        home = home_of(scope, name)
        if home is None:
            return scope.module.starred(name)
        scope = home
        run.reads[scope, name] = None
    elif scope.parent is None:
        run.reads[scope, name] = None
    value = scope.names[name]
    if isinstance(value, Pending):
        return value.resolve()
    if scope.parent is None and run.replaced and id(scope.names) in run.replaced:
        return value if isinstance(value, (Routine, type)) or type(value) is Opaque else OPAQUE
    return value


def read_name(scope: Scope, name: str) -> Any:
    value = find_name(scope, name)
    if value is MISSING:
        value = named(f"builtins.{name}")
    return Opaque(path=name) if value is MISSING else value


def write_name(scope: Scope, name: str, value: Any) -> None:
    scope = scope.declared.get(name, scope)
    run.journal.touch(scope.names, scope)
    scope.names[name] = forget(value) if name in scope.volatile else value


def delete_name(scope: Scope, name: str) -> None:
    scope = scope.declared.get(name, scope)
    run.journal.touch(scope.names, scope)
    scope.names.pop(name, None)


def mangled(owner: Any, name: str) -> str:
    """Python's own renaming of `__name` inside a class."""
    if owner is None or not name.startswith("__") or name.endswith("__"):
        return name
    return f"_{owner.name.lstrip('_')}{name}"
