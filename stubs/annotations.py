"""Writes run-time annotations as stub text, widened to everything that an operator accepts."""

from __future__ import annotations

import collections.abc
import types
import typing
from typing import Any, Literal, get_args, get_origin

import numpy as np

from plugin.names import STATIC
from typedtensor._backends.devices import Device, DeviceLike
from typedtensor._core.dispatch.arguments import alternatives
from typedtensor._core.tensor.base import Tensor
from typedtensor._rules.dtypes import DType, DTypeLike

_WIDENED = {
    DType: ("typedtensor._rules.dtypes.DTypeLike", alternatives(DTypeLike)),
    Device: ("typedtensor._backends.devices.DeviceLike", alternatives(DeviceLike)),
}
_NUMBERS = (bool, int, float, complex)
# Unions that recur, by their names in the static module. The widest comes first.
ALIASES: dict[str, Any] = {
    "InfixOperand": Tensor | complex | np.ndarray[Any, Any] | np.generic,
    "Operand": Tensor | complex,
    "Tensors": Tensor | collections.abc.Sequence[Tensor],
    "Ints": int | collections.abc.Sequence[int],
}


class Module:
    """One stub file in the making: the names that it defines, and the imports that its text needs."""

    def __init__(self, name: str, defined: collections.abc.Iterable[str], results: dict[str, type]) -> None:
        self.name = name
        self.defined = set(defined)
        # The named tuples that operators return, which the static module declares again.
        self.results = results
        self.imports: set[str] = set()
        self.variables: set[str] = set()
        self._origins: dict[str, str] = {}

    def refer(self, module: str, name: str) -> str:
        """How this file spells a name of another module. Operators shadow some, such as `bool`."""
        if module == self.name:
            return name
        if module == "numpy":
            self.imports.add("import numpy as np")
            return f"np.{name}"
        if module == "builtins" and name in self.defined:
            self.imports.add(f"from builtins import {name} as _{name}")
            return f"_{name}"
        if name in self.defined or self._origins.setdefault(name, module) != module:
            self.imports.add(f"import {module}")
            return f"{module}.{name}"
        if module != "builtins":
            self.imports.add(f"from {module} import {name}")
        return name

    def qualified(self, fullname: str) -> str:
        module, _, name = fullname.rpartition(".")
        return self.refer(module, name)

    def static(self, name: str) -> str:
        return self.refer(STATIC, name)

    def export(self, module: str, name: str, public_name: str) -> list[str]:
        if name == public_name:
            self.imports.add(f"from {module} import {name} as {name}")
            return []
        self.imports.add(f"import {module}")
        return [f"{public_name} = {module}.{name}"]

    def parameter(self, annotation: Any) -> str:
        options = alternatives(annotation)
        # A checker takes every narrower number for the widest one.
        numbers = [each for each in _NUMBERS if each in options]
        options = tuple(each for each in options if each not in numbers[:-1])
        named: dict[Any, str] = {}
        for kind, (alias, members) in _WIDENED.items():
            named |= dict.fromkeys(members, self.qualified(alias)) if kind in options else {}
        for alias, members in ((name, alternatives(each)) for name, each in ALIASES.items()):
            if self.name != STATIC and all(each in options and each not in named for each in members):
                named |= dict.fromkeys(members, self.static(alias))
        words = [named.get(each) or self._option(each, self.parameter) for each in options]
        return " | ".join(sorted(dict.fromkeys(words), key="None".__eq__))

    def result(self, annotation: Any) -> str:
        options = alternatives(annotation)
        present = [each for each in options if each is not type(None)]
        if len(present) > 1:
            # Which one it is depends on the arguments, and a union would raise false alarms.
            return self.refer("typing", "Any")
        if annotation is Tensor or (options[0] is Tensor and len(present) == 1):
            return " | ".join([self.refer(STATIC, "AnyTensor"), *["None"] * (len(options) - 1)])
        if isinstance(annotation, type) and hasattr(annotation, "_fields"):
            if self.results.setdefault(annotation.__name__, annotation) is not annotation:
                raise ValueError(f"two named tuples are called {annotation.__name__}")
            return self.refer(STATIC, annotation.__name__)
        return " | ".join(self._option(each, self.result) for each in options)

    def _option(self, annotation: Any, write: collections.abc.Callable[[Any], str]) -> str:
        origin, arguments = get_origin(annotation), get_args(annotation)
        if annotation is None or annotation is type(None):
            return "None"
        if annotation is ...:
            return "..."
        if origin is Literal:
            # Such values often come from a configuration, as plain strings.
            return " | ".join(dict.fromkeys(self._option(type(each), write) for each in arguments))
        if origin is collections.abc.Callable:
            return f"{self.refer('collections.abc', 'Callable')}[..., {self.refer('typing', 'Any')}]"
        if origin is not None:
            items = ", ".join(map(write, arguments)) or "()"
            return f"{self._option(origin, write)}[{items}]"
        if annotation is typing.Self or annotation is typing.NoReturn:
            return self.refer("typing", "Self" if annotation is typing.Self else "NoReturn")
        if not isinstance(annotation, type) or annotation is Any:
            return self.refer("typing", "Any")
        if annotation in (types.EllipsisType, types.NotImplementedType):
            return self.refer(
                "types", "EllipsisType" if annotation is types.EllipsisType else "NotImplementedType"
            )
        if issubclass(annotation, DType):
            annotation = DType
        module = annotation.__module__
        return self.refer("numpy" if module.startswith("numpy") else module, annotation.__name__)
