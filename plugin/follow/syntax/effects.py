"""What a piece of code could change, going by its text. That is forgotten when the code is not followed."""

from __future__ import annotations

import ast
from dataclasses import dataclass, field
from typing import Any, Final

from typedtensor.nn import Module

from ..core.forgetting import forget, is_instance_with_state
from ..core.state import Scope, run
from ..core.values import OPAQUE, Routine
from ..objects.lookup import lookup
from .scopes import home_of, write_name

CHANGING_METHODS: Final = frozenset(
    """append extend insert pop remove clear sort reverse update setdefault popitem add discard appendleft
    popleft add_module register_buffer register_parameter""".split()  # noqa: SIM905
)
_READING_FUNCTIONS: Final = frozenset({"len", "print", "range", "isinstance", "enumerate", "zip", "sum"})
_BINDERS: Final = (
    ast.FunctionDef,
    ast.AsyncFunctionDef,
    ast.ClassDef,
    ast.ExceptHandler,
    ast.MatchAs,
    ast.MatchStar,
)


@dataclass
class Effects:
    read: set[str] = field(default_factory=set)
    assigned: set[str] = field(default_factory=set)
    # The names declared `global` or `nonlocal`, each with whether it is global.
    outer: dict[str, bool] = field(default_factory=dict)
    # For each place where an object is changed, its variable and the attributes that lead to the change.
    changed: list[tuple[str, tuple[str, ...], ast.AST]] = field(default_factory=list)
    attributes: set[str] = field(default_factory=set)
    # The variables of which a call gets the value, or an attribute.
    passed: set[str] = field(default_factory=set)


def _chain(node: ast.AST) -> tuple[str, tuple[str, ...]]:
    names: list[str] = []
    while isinstance(node, (ast.Attribute, ast.Subscript)):
        names[:0] = [node.attr] if isinstance(node, ast.Attribute) else []
        node = node.value
    return node.id if isinstance(node, ast.Name) else "", tuple(names)


def effects_of(tree: ast.AST) -> Effects:
    found: Effects | None = getattr(tree, "effects", None)
    if found is not None:
        return found
    found = vars(tree)["effects"] = Effects()
    for node in ast.walk(tree):
        kind = type(node)
        if kind is ast.Name:
            (found.read if isinstance(node.ctx, ast.Load) else found.assigned).add(node.id)  # type: ignore[attr-defined]
        elif isinstance(node, (ast.Attribute, ast.Subscript)):
            if not isinstance(node.ctx, ast.Load):
                found.changed.append((*_chain(node), node))
            elif isinstance(node, ast.Attribute):
                found.attributes.add(node.attr)
                if node.attr in CHANGING_METHODS:
                    found.changed.append((*_chain(node.value), node))
        elif isinstance(node, ast.Call) and getattr(node.func, "id", "") not in _READING_FUNCTIONS:
            given = [*node.args, *(keyword.value for keyword in node.keywords)]
            found.passed |= {_chain(each)[0] for each in given if not isinstance(each, ast.Subscript)}
        elif isinstance(node, (ast.Global, ast.Nonlocal)):
            found.outer |= dict.fromkeys(node.names, kind is ast.Global)
        elif isinstance(node, _BINDERS) and node.name and node is not tree:
            found.assigned.add(node.name)
        elif isinstance(node, ast.arg):
            found.assigned.add(node.arg)
        elif isinstance(node, ast.alias):
            found.assigned.add((node.asname or node.name).partition(".")[0])
    return found


def _value(scope: Scope, name: str) -> Any:
    home = home_of(scope, name)
    return None if home is None else home.names[name]


def _may_change(effects: Effects, name: str, value: Any) -> bool:
    if isinstance(value, Routine) or any(name == changed for changed, _, _ in effects.changed):
        return True
    is_object = is_instance_with_state(value) and not isinstance(value, Module)
    # An object's method is a call that gets the object.
    has_methods = is_object and any(
        isinstance(lookup(type(value), each), Routine) for each in effects.attributes
    )
    return has_methods or (name in effects.passed and (is_object or isinstance(value, (list, dict, set))))


def forget_effects(scope: Scope, node: ast.AST, *, everything: bool = False) -> None:
    """For a statement in `scope`. With `everything`, what it merely reads is taken to be changed too."""
    effects = effects_of(node)
    run.spend(len(effects.read) // 4)
    for name in sorted(effects.read):
        value = _value(scope, name)
        if everything or _may_change(effects, name, value):
            forget(value)
    for name in sorted(effects.assigned):
        write_name(scope, name, OPAQUE)


def forget_outer_effects(scope: Scope, node: ast.AST) -> None:
    """For a function that was defined in `scope`, and that may be called at any time from now on."""
    effects = effects_of(node)
    run.spend(len(effects.read) // 4)
    for name, is_global in effects.outer.items():
        if (home := scope.module.scope if is_global else home_of(scope, name)) is not None:
            forget(home.names.get(name))
            write_name(home, name, OPAQUE)
            home.volatile |= {name}
    for name in sorted(effects.read - effects.assigned):
        value = _value(scope, name)
        if _may_change(effects, name, value):
            forget(value)
