"""A function may be called at any time. So whatever the program assigns again is unknown when it starts."""

from __future__ import annotations

import ast
from collections import Counter, defaultdict
from typing import Any

from typedtensor._core.tensor.base import Tensor

from ..core.forgetting import forget, is_instance_with_state
from ..core.state import Scope, Source, run
from ..core.values import OPAQUE, Opaque, Routine, is_followed
from ..objects.attributes import set_plain_attribute
from ..syntax.classes import info_of
from ..syntax.effects import effects_of
from ..syntax.scopes import write_name

# For each attribute, the places outside any constructor that change it, each with its class if on `self`.
Changes = dict[str, list[tuple[ast.AST, str | None]]]
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


def _changes(source: Source) -> Changes:
    found: Changes | None = getattr(source.tree, "changes", None)
    if found is None:
        found = vars(source.tree)["changes"] = defaultdict(list)
        for statement in source.tree.body:
            is_class = isinstance(statement, ast.ClassDef)
            for part in statement.body if isinstance(statement, ast.ClassDef) else [statement]:
                if getattr(part, "name", "") in ("__init__", "__post_init__"):
                    continue
                for name, path, node in effects_of(part).changed:
                    is_own = is_class and name == "self" and len(path) == 1
                    if path and path[-1] != "data":
                        found[path[-1]].append((node, statement.name if is_own else None))  # type: ignore[attr-defined]
    return found


def forget_reassigned_attributes(instance: Any, stores: set[ast.AST]) -> None:
    """`stores` are the assignments that its constructor went through."""
    if not is_instance_with_state(instance):
        return
    infos = [info_of(each) for each in type(instance).__mro__ if is_followed(each)]
    classes = {each.name for each in infos}
    sources = {run.project.main, *(each.frame.source for each in infos if each.frame)}
    for name, value in list(vars(instance).items()):
        places = [each for source in sources for each in _changes(source).get(name, ())]
        places = [node for node, cls in places if node not in stores and (cls is None or cls in classes)]
        # Writing to a tensor's elements leaves its shape as it is.
        is_tensor = isinstance(value, Tensor)
        if any(
            not is_tensor or (isinstance(each, ast.Attribute) and isinstance(each.ctx, ast.Store))
            for each in places
        ):
            declared = run.declared.get((id(instance), name), (None, OPAQUE))[1]
            set_plain_attribute(instance, name, declared)


def forget_reassigned_globals(scope: Scope, source: Source) -> None:
    counts: Counter[str] = Counter()
    changed: set[str] = set()
    for statement in source.tree.body:
        effects = effects_of(statement)
        if isinstance(statement, (*_DEFINITIONS, ast.ClassDef)):
            counts.update([statement.name, *effects.outer, *effects.outer])
            changed |= {name for name, _, _ in effects.changed} - effects.assigned
        else:
            counts.update(_stored(statement))
    for name, value in list(scope.names.items()):
        if counts[name] > 1 and not isinstance(value, (Routine, type, Opaque)):
            write_name(scope, name, OPAQUE)
        elif name in changed and not isinstance(value, Opaque):
            forget(value)


def _stored(statement: ast.stmt) -> list[str]:
    """Each name as often as it is assigned, where once in a loop counts twice."""
    names = [
        each.id
        for each in ast.walk(statement)
        if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store)
    ]
    loops = [each for each in ast.walk(statement) if isinstance(each, (ast.For, ast.While))]
    return names + [name for loop in loops for name in effects_of(loop).assigned]
