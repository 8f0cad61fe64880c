"""Objects that are only their attributes, such as settings, a data set or a schedule, and optimisers."""

from __future__ import annotations

import importlib
import sys
from collections import defaultdict
from types import SimpleNamespace
from typing import Any

from ..classes import TRUSTED, name_of, trusts_defined_classes
from ..limits import Malformed

_HOMES = ("typedtensor.optim", "typedtensor.optim.lr_scheduler", "typedtensor.utils.data")
# A class with one of these has more to it than its attributes, or runs code when it is dropped.
_PROTOCOL = frozenset(
    ("__new__", "__del__", "__reduce__", "__reduce_ex__", "__getstate__", "__setstate__", "__getnewargs__")
)


def _ours(home: str, name: str) -> Any:
    return vars(importlib.import_module(home)).get(name) if home in _HOMES else None


def _optimizer_class() -> Any:
    return _ours(_HOMES[0], "Optimizer")


def is_plain(cls: object) -> bool:
    if not isinstance(cls, type) or not cls.__dictoffset__:
        return False
    if cls is SimpleNamespace or (issubclass(cls, _optimizer_class()) and not hasattr(cls, "__del__")):
        return True
    package = cls.__module__.partition(".")[0]
    if package in sys.stdlib_module_names or (package == "typedtensor" and class_name(cls) == name_of(cls)):
        return False
    return not any(_PROTOCOL & vars(each).keys() or vars(each).get("__slots__") for each in cls.__mro__[:-1])


def class_name(cls: type) -> str:
    """One of ours has its public name, which outlasts the layout of the package."""
    return next(
        (f"{home}.{cls.__name__}" for home in _HOMES if _ours(home, cls.__name__) is cls), name_of(cls)
    )


def state_of(instance: object) -> dict[str, Any]:
    state: Any = instance.__getstate__() if isinstance(instance, _optimizer_class()) else vars(instance)
    return dict(state)


def _defined(name: str) -> Any:
    """What a module that is already imported has under this name."""
    parts = name.split(".", 20)
    for count in reversed(range(1, len(parts))):
        if (found := sys.modules.get(".".join(parts[:count]))) is not None:
            for part in parts[count:]:
                found = getattr(found, "__dict__", {}).get(part)
            return found
    return None


def blank_instance(name: str) -> Any:
    """An instance without attributes. No constructor runs, and the file chooses no import."""
    home, _, short = name.rpartition(".")
    cls: Any = _ours(home, short) or TRUSTED.get(name) or (trusts_defined_classes.get() and _defined(name))
    if not is_plain(cls):
        raise Malformed(
            f"it holds an object of the class {name[:200]!r}; define or import that class, and then pass "
            "weights_only=False or give it to serialization.add_safe_globals"
        )
    try:
        return cls.__new__(cls)
    except TypeError as error:
        raise Malformed(f"the class {name!r} has no instances: {error}") from None


def fill(instance: object, state: dict[Any, Any]) -> None:
    is_optimizer = isinstance(instance, _optimizer_class())
    is_whole = not is_optimizer or (type(state.get("state")) is dict and "_hook_table" not in state)
    if not (is_whole and all(isinstance(name, str) for name in state)):
        raise Malformed(f"the state of a {type(instance).__name__} is damaged")
    vars(instance).update(state | {"state": defaultdict(dict, state["state"])} if is_optimizer else state)
