"""Imports. The project's own modules are followed when first used, and no real module is ever loaded."""

from __future__ import annotations

import ast
from pathlib import Path
from typing import Any

from ..core.exits import Exit
from ..core.journal import Journal
from ..core.natives import attribute, method
from ..core.notes import Notes
from ..core.state import Attempt, Exhausted, Frame, Scope, Source, run
from ..core.values import MISSING, OPAQUE, Opaque
from ..objects.attributes import find_attribute
from .dispatch import entered, execute, handles
from .effects import forget_effects
from .scopes import Pending, find_name, write_name

# The steps of an imported module, and those that each statement still gets when they are spent.
MODULE_STEPS = 100_000
SPARE_STEPS = 2_000
_SHAPE_NAMES = ("typedtensor", "jaxtyping")


class FollowedModule(Opaque):
    """A file of the project's, or a folder without an `__init__.py`."""

    is_imported = True
    file: Path
    name: str
    scope: Scope
    source: Source | None = None
    is_started = False
    # The modules of which it imports everything, and the names that others are waiting for.
    stars: list[Any]
    waiting: list[_Imported]

    @property
    def folder(self) -> Path | None:
        """Where its submodules are."""
        return self.file.parent if self.file.name == "__init__.py" else None

    @property
    def may_have_shapes(self) -> bool:
        """Reading annotations may read further modules, which is no use where no project file has any."""
        return bool(run.project.has_shapes or self.source is run.project.main)

    def starred(self, name: str) -> Any:
        if not self.stars or name.startswith((".", "__")):
            return MISSING
        # Modules may import everything from each other.
        stars, self.stars = self.stars, []
        try:
            for module in reversed(stars):
                is_followed = isinstance(module, FollowedModule)
                found = module.exported(name) if is_followed else find_attribute(module, name)
                if found is not MISSING and (is_followed or type(found) is not Opaque):
                    return found
        finally:
            self.stars = stars
        return MISSING

    def exported(self, name: str) -> Any:
        _load(self)
        listed: Any = self.scope.names.get("__all__")
        is_listed = type(listed) in (list, tuple) and all(type(each) is str for each in listed)
        is_public = name in listed if is_listed else not name.startswith("_")
        return find_name(self.scope, name) if is_public else MISSING


def module_at(file: Path, name: str) -> FollowedModule:
    modules: dict[Path, FollowedModule] = run.project.modules
    if file not in modules:
        made = modules[file] = FollowedModule(file=file, name=name, stars=[], waiting=[])
        made.scope = Scope("module", None, {"__name__": name, "__file__": OPAQUE}, made)
    return modules[file]


def run_module(module: FollowedModule, steps: int) -> None:
    """A statement that cannot be finished leaves its effects unknown."""
    assert module.source is not None
    module.is_started = True
    with entered(Frame(module.source, module.scope, "<module>", module.source.tree)) as frame:
        limit = run.steps + steps
        for statement in module.source.tree.body:
            run.limit = max(limit, run.steps + SPARE_STEPS)
            if not _finishes(frame, statement):
                run.limit = run.steps + MODULE_STEPS
                del run.parked[:]
                forget_effects(module.scope, statement, everything=run.steps > limit)


def _finishes(frame: Frame, statement: ast.stmt) -> bool:
    try:
        execute(frame, [statement])
    except Exit:
        # What comes after is never run. A definition that raises is likelier to have been followed wrongly.
        run.muted |= not isinstance(statement, (ast.FunctionDef, ast.ClassDef))
        return False
    except (Exhausted, RecursionError):
        return False
    except Exception as fault:
        run.muted = True
        run.project.note_fault(frame.source.span(statement), fault)
        return False
    return True


def _load(module: FollowedModule) -> None:
    if not module.is_started:
        start(module, run.project.read(module.file))


def start(module: FollowedModule, source: Source | None) -> None:
    module.is_started, module.source = True, source
    if source is None:
        return
    steps, limit = run.steps, run.limit
    apart = {
        "journal": Journal(run.replaced),
        "notes": Notes(),
        "attempt": Attempt(),
        "stack": [],
        "parked": [],
        "may_raise_at": [],
    }
    with run.using(**apart, handlers=[], forks=0, branch=None, muted=True, unknowns=0, expects_equal=None):
        try:
            run_module(module, MODULE_STEPS)
        finally:
            # Whoever happens to use it first does not pay for it.
            run.limit = limit + run.steps - steps
    for each in module.waiting:
        each.value = module.scope.names.get(each.name, MISSING)


@method(FollowedModule, "__getattr__")
def _member(module: FollowedModule, name: str) -> Any:
    _load(module)
    found = find_name(module.scope, name)
    if found is MISSING and module.folder and (file := run.project.file_in(module.folder, name)):
        return module_at(file, f"{module.name}.{name}")
    return Opaque(path=name) if found is MISSING else found


@method(FollowedModule, "__setattr__")
def _set_member(module: FollowedModule, name: str, value: Any) -> None:
    _load(module)
    write_name(module.scope, name, value)


attribute(FollowedModule, "__dict__")(lambda module: Opaque(holds=(module.scope.names,)))


class _Imported(Pending):
    module: FollowedModule
    name: str
    # What the name held when its module was read, since a later assignment there does not show here.
    value: Any = MISSING
    is_resolving = False

    def resolve(self) -> Any:
        if self.is_resolving:
            return MISSING
        self.is_resolving = True
        try:
            _load(self.module)
            found = self.value.resolve() if isinstance(self.value, Pending) else self.value
            return _member(self.module, self.name) if found is MISSING else found
        finally:
            self.is_resolving = False


def import_module(scope: Scope, dotted: str, level: int = 0) -> Any:
    module: FollowedModule = scope.module
    if level:
        is_possible = (
            level <= len(module.file.parents) and module.source is not None and module.source.is_users
        )
        file = run.project.file_in(module.file.parents[level - 1], dotted) if is_possible else None
        return (
            OPAQUE
            if file is None
            else module_at(file, f"{module.name.rpartition('.')[0]}.{dotted}".strip("."))
        )
    if (file := run.project.find(dotted)) is not None:
        return module_at(file, dotted)
    home = dotted.partition(".")[0]
    run.project.has_shapes |= home in _SHAPE_NAMES
    path = _library_path(dotted) if home == "typedtensor" else dotted
    # Whether another package is installed is not known, so its import may raise.
    run.unknowns += not run.project.is_sure_to_exist(home)
    return Opaque(path=path, is_imported=True)


def _library_path(dotted: str) -> str:
    return "torch" + dotted.removeprefix("typedtensor").removeprefix(".torch")


@handles("Import")
def _import_modules(frame: Frame, node: ast.Import) -> None:
    for each in node.names:
        name = each.name if each.asname else each.name.partition(".")[0]
        write_name(frame.scope, each.asname or name, import_module(frame.scope, name))


@handles("ImportFrom")
def _import_names(frame: Frame, node: ast.ImportFrom) -> None:
    module = import_module(frame.scope, node.module or "", node.level)
    for each in node.names:
        if each.name == "*":
            frame.scope.module.stars.append(module)
            continue
        if isinstance(module, FollowedModule):
            value = _Imported(module=module, name=each.name, value=module.scope.names.get(each.name, MISSING))
            if not module.is_started:
                module.waiting.append(value)
        else:
            value = find_attribute(module, each.name)
            run.unknowns += type(value) is Opaque and module.path.startswith("torch")
        write_name(frame.scope, each.asname or each.name, value)
