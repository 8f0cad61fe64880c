"""`copy.copy` and `copy.deepcopy`. The real ones would call whatever an object's `__reduce__` gives."""

from __future__ import annotations

import enum
from types import SimpleNamespace
from typing import Any

from typedtensor._core.dispatch.abstract import abstract_tensor
from typedtensor._core.tensor.base import Tensor
from typedtensor.nn import Module, Parameter
from typedtensor.nn.modules._members import Registry

from ..core.forgetting import doubt_names, is_instance_with_state
from ..core.natives import models
from ..core.state import run
from ..core.values import MISSING, Many, Method, Opaque, current, many
from ..objects.calls import call_special


def _copied(value: Any, copies: dict[int, Any] | None) -> Any:
    """`copies` is None for a shallow copy."""
    value = current(value)
    if copies is not None and id(value) in copies:
        return copies[id(value)]
    run.spend(1)

    def part(each: Any) -> Any:
        return each if copies is None else _copied(each, copies)

    if isinstance(value, Many):
        return many(value.kind, part(value.item), value.count)
    if isinstance(value, Method):
        return Method(value.function, part(value.receiver))
    if isinstance(value, tuple):
        return tuple.__new__(type(value), map(part, value))
    made: Any
    if isinstance(value, Tensor):
        made = abstract_tensor(value.shape, value.dtype)
        made = Parameter(made, False) if isinstance(value, Parameter) else made
    elif isinstance(value, (Opaque, enum.Enum)) or not (
        isinstance(value, (list, dict, set)) or is_instance_with_state(value)
    ):
        return value
    else:
        own = call_special(value, "__copy__") if copies is None else call_special(value, "__deepcopy__", {})
        if own is not MISSING:
            return own
        base: Any = next(
            each for each in (list, dict, set, SimpleNamespace, object) if isinstance(value, each)
        )
        made = run.journal.born(base.__new__(type(value)))
    if copies is not None:
        copies[id(value)] = made
    if isinstance(value, list):
        made.extend(map(part, value))
    elif isinstance(value, (dict, set)):
        made.update({key: part(each) for key, each in value.items()} if isinstance(value, dict) else value)
    if hasattr(value, "__dict__") and not isinstance(value, Tensor):
        _copy_attributes(value, made, part)
    return made


def _copy_attributes(value: Any, made: Any, part: Any) -> None:
    if current(vars(value)) is not vars(value):
        raise ValueError
    names = run.journal.born(vars(made))
    names.update({name: part(each) for name, each in vars(value).items() if not isinstance(each, Registry)})
    for name, each in vars(value).items():
        if isinstance(each, Registry):
            names[name] = Registry(made, {key: names[key] for key in each})
    if id(value) in run.unsure:
        doubt_names(made)
    if isinstance(made, Module):
        run.attempt.built[id(made)] = made
        run.layers.append(id(made))


models("copy.copy")(lambda value: _copied(value, None))
models("copy.deepcopy")(lambda value, memo=None: _copied(value, {}))
