"""What code out of sight may have changed becomes unknown."""

from __future__ import annotations

from types import SimpleNamespace
from typing import Any

from typedtensor._core.tensor.base import Tensor
from typedtensor._rules.unknown import unknown_size
from typedtensor.nn import Module

from .state import run
from .values import (
    ATOMS,
    OPAQUE,
    Array,
    Many,
    OneOf,
    Opaque,
    Routine,
    Row,
    Stream,
    current,
    is_followed,
    names_to_change,
)


def replace(target: Any, stand_in: Any) -> None:
    """From here on, whoever holds `target` gets `stand_in`."""
    run.journal.touch(target)
    run.replaced[id(target)] = target, stand_in


def doubt_names(owner: Any) -> None:
    """`owner` may have attributes that were not seen."""
    run.unsure[id(owner)] = owner


def forget_data(tensor: Any) -> None:
    if (recipe := run.recipes.get(id(tensor))) is not None:
        recipe.spoil()


def forget_layout(*tensors: Any) -> None:
    for tensor in tensors:
        run.layouts.pop(id(tensor), None)


def is_instance_with_state(value: Any) -> bool:
    if isinstance(value, Opaque):
        return False
    return isinstance(value, (Module, SimpleNamespace)) or is_followed(type(value))


def forget(*values: Any) -> Any:
    """Forgets everything mutable that can be reached from `values`. A tensor keeps its shape."""
    for each in values:
        if isinstance(each, type) and is_followed(each):
            replace(names_to_change(each), OPAQUE)
    waiting, seen = list(values), set()
    while waiting:
        value = waiting.pop()
        if type(value) in ATOMS or id(value) in seen:
            continue
        seen.add(id(value))
        value = current(value)
        parts = _parts(value)
        run.spend(1 + len(parts) // 16)
        waiting += parts
    return OPAQUE


def _parts(value: Any) -> list[Any]:
    """Forgets `value` itself, and gives what it holds."""
    parts: list[Any] = []
    if isinstance(value, Tensor):
        forget_data(value)
    elif isinstance(value, Routine):
        value.abandon()
    elif isinstance(value, OneOf):
        parts += value.options
    elif isinstance(value, Many):
        parts.append(value.item)
        if value.kind is list:
            run.journal.touch(vars(value), value)
            value.item, value.count = OPAQUE, unknown_size()
    elif isinstance(value, Row):
        parts += [*value.fields.values(), *value.holds]
        replace(value, OPAQUE)
    elif isinstance(value, Opaque):
        parts += [value.tensor] if isinstance(value, Array) else value.holds
    elif isinstance(value, Stream):
        parts.append(value.routine)
        replace(value, OPAQUE)
    elif isinstance(value, tuple):
        parts += tuple.__iter__(value)
    elif isinstance(value, (list, dict, set)) or is_instance_with_state(value):
        if isinstance(value, (list, dict)):
            parts += value.values() if isinstance(value, dict) else value
        parts += getattr(value, "__dict__", {}).values()
        replace(value, OPAQUE)
    return parts
