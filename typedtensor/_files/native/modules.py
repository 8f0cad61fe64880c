"""Whole modules. A file names each class and gives its attributes, and the program must have the class."""

from __future__ import annotations

import importlib
import reprlib
from collections.abc import Iterator, Mapping
from typing import Any

from ..._core.dispatch.declare import PUBLIC
from ..._rules.errors import ArgumentTypeError, TensorError
from ...nn.modules._members import Members
from ..classes import TRUSTED, name_of, trusts_defined_classes
from ..limits import Malformed
from ..values import Trail, place_of

_LAYERS = "typedtensor.nn"
_FUNCTIONS = ("nn.functional.", "special.")
_REGISTRIES = ("_parameters", "_buffers", "_modules")


def _layer(name: str) -> Any:
    return vars(importlib.import_module(_LAYERS)).get(name)


def class_name(module: Members) -> str:
    """A layer of ours has its public name, which outlasts the layout of the package."""
    cls = type(module)
    return f"{_LAYERS}.{cls.__name__}" if _layer(cls.__name__) is cls else name_of(cls)


def _operators() -> dict[str, Any]:
    """Those that a module may hold, as it does an activation. They only compute."""
    return {
        path: value
        for path, value in PUBLIC.items()
        if (entry := getattr(value, "_entry_point", None))
        and not path.startswith("Tensor.")
        and (path.startswith(_FUNCTIONS) or entry.operator.elementwise)
    }


def operator_name(value: object) -> str | None:
    return next((path for path, each in _operators().items() if each is value), None)


def operator_named(name: str) -> Any:
    if (found := _operators().get(name)) is None:
        raise Malformed(f"it names the function {reprlib.repr(name)}, which is not an operator")
    return found


def state_of(module: Members, trail: Trail) -> Mapping[str, Any]:
    state = module.__getstate__()
    if not isinstance(state, Mapping):
        raise ArgumentTypeError(f"the state of {place_of(trail)} is not a dict; save its state_dict()")
    if any((state.get("_hook_table") or {}).values()) or state.get("_computed_members"):
        raise ArgumentTypeError(f"{place_of(trail)} has hooks or computed weights; save its state_dict()")
    return {**state, "_hook_table": None}


def _subclasses(cls: type) -> Iterator[type]:
    children: list[type] = type.__subclasses__(cls)
    for each in reversed(children):
        yield each
        yield from _subclasses(each)


def blank_module(name: str) -> Members:
    """An instance without attributes. Nothing is imported, and no constructor runs."""
    home, _, short = name.rpartition(".")
    cls = _layer(short) if home == _LAYERS else TRUSTED.get(name)
    if cls is None and trusts_defined_classes.get():
        cls = next((each for each in _subclasses(Members) if name_of(each) == name), None)
    if not (isinstance(cls, type) and issubclass(cls, Members)):
        raise Malformed(
            f"it holds a module of the class {name[:200]!r}; define or import that class, and then pass "
            "weights_only=False or give it to serialization.add_safe_globals"
        )
    return object.__new__(cls)


def fill(module: Members, state: dict[Any, Any]) -> None:
    what = f"the state of a {type(module).__name__}"
    if not all(isinstance(name, str) for name in state) or state.get("_hook_table") is not None:
        raise Malformed(f"{what} is damaged")
    try:
        module.__setstate__(state)
        for kind in _REGISTRIES:
            for name, value in vars(module)[kind].items():
                module._require_fit(kind, name, value)
            # A subclass's own `__setstate__` may have left a plain dict.
            setattr(module, kind, vars(module)[kind])
    except (TensorError, LookupError, TypeError, ValueError, AttributeError) as error:
        raise Malformed(f"{what} is damaged: {error!r}") from None
