"""Finds what a class has under a name, without running any of the real class's code."""

from __future__ import annotations

from typing import Any, Final

from typedtensor._core.tensor.base import Tensor
from typedtensor.nn import Module

from ..core.natives import ADMITTERS, MEMBERS, Native
from ..core.state import run
from ..core.values import FOLLOWED, MISSING, OPAQUE, Opaque, Routine, Vague

# The private names that PyTorch programs use, and that mean the same here.
_SHARED_PRIVATE_NAMES: Final = frozenset(
    {"_modules", "_parameters", "_buffers", "_conv_forward", "_get_name"}
)
_MODULE_STATE: Final = frozenset(vars(Module()))


class Foreign:
    """Takes the place of a base class that is not followed. Any attribute may come from it."""


def lookup(cls: type, name: str, after: type | None = None) -> Any:
    """A value of the user's, or what stands for a real one. `MISSING` if no class has the name."""
    order = cls.__mro__
    if issubclass(cls, Opaque):
        order = order[: order.index(Opaque)] + (Tensor.__mro__ if cls is Vague else ())
    for holder in order[order.index(after) + 1 :] if after else order:
        names = holder.__dict__
        if FOLLOWED in names:
            if (found := _own(names[FOLLOWED], name)) is not MISSING:
                return found
        elif run.patched and (holder, name) in run.patched:
            return OPAQUE
        elif (found := MEMBERS.get((holder, name))) is not None:
            return found
        elif name in names and holder is not object and not issubclass(holder, Opaque):
            admit = next((ADMITTERS[base] for base in order if base in ADMITTERS), None)
            found = admit(holder, name) if admit else MISSING if name.startswith("__") else OPAQUE
            if found is not MISSING:
                return found
    return MISSING


def _own(info: Any, name: str) -> Any:
    found = info.names.get(name, MISSING)
    if info.is_changed and not isinstance(found, (Routine, property, staticmethod, classmethod)):
        # A remembered call would not see the next change.
        run.events += found is not MISSING
        return OPAQUE if id(info.names) in run.replaced and not is_dunder(name) else found
    return found


def is_dunder(name: str) -> bool:
    return name.startswith("__") and name.endswith("__")


def kept_apart(bases: tuple[type, ...], name: str) -> str:
    """The key for a user's attribute. One that the library has as a private name gets a key of its own."""
    if type(name) is not str:
        raise TypeError
    if not name.startswith("_") or is_dunder(name) or name in _SHARED_PRIVATE_NAMES:
        return name
    real = [holder for base in bases for holder in base.__mro__ if FOLLOWED not in vars(holder)]
    is_taken = any(name in vars(holder) for holder in real) or (Module in real and name in _MODULE_STATE)
    return f"{name}'" if is_taken and tuple not in real else name


def real_class(value: Any) -> Any:
    """The class that `value` is or stands for, or None."""
    if isinstance(value, Native):
        return value.cls
    return value if isinstance(value, type) else None
