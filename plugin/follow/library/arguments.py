"""Makes followed values fit to be handed to the library, and says what kinds of value they hold."""

from __future__ import annotations

import contextlib
import enum
import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any, Final

from typedtensor._backends.devices import Device
from typedtensor._core.dispatch.abstract import abstract_tensor
from typedtensor._core.tensor.base import Tensor
from typedtensor._core.tensor.spec import Size
from typedtensor._rules.dtypes import DType, int64
from typedtensor._rules.symbolic import Polynomial
from typedtensor._rules.unknown import Unknown

from ...abstract import values as described
from ...abstract.parameters import annotations_of, unknown_for, unknown_item
from ..core.natives import ADMITTERS, Native
from ..core.state import MAX_ITEMS
from ..core.values import (
    ATOMS,
    OPAQUE,
    Array,
    Axes,
    Many,
    OneOf,
    Opaque,
    Routine,
    Stream,
    Vague,
    current,
    is_followed,
)
from ..objects.iteration import collect

# A larger int is handed over as an unknown one, so that no rule makes a list or a string of that length.
MAX_INT: Final = 1 << 22
# With an int above this, a rule might loop for long.
LARGE_INT: Final = 4096
_MAX_NESTING: Final = 12


class Spread(Opaque):
    """`*sizes` in a call of an operator, where their number is unknown."""

    sizes: Many | Axes


class SomeDType(Opaque):
    """The dtype of a tensor that may have several."""

    dtypes: frozenset[DType]


def as_indices(index: Any) -> Any:
    """A list of unknown positions selects what a tensor of them does."""
    if type(index) is tuple:
        return tuple(map(as_indices, index))
    index = current(index)
    if (
        isinstance(index, Many)
        and index.kind is list
        and isinstance(index.item, int)
        and not isinstance(index.item, bool)
    ):
        return abstract_tensor([index.count], int64)
    return index


class Survey:
    def __init__(self) -> None:
        self.tensors: list[Tensor] = []
        self.count = 0
        # Whether there is a value of which nothing is known, one that only the worlds of `abstract` can
        # stand for, a number that is not known, a symbolic size, and a large int.
        self.has_opaque = self.has_vague = self.has_unknown = self.has_symbol = self.has_large = False

    def prepare(self, value: Any, depth: int = 0) -> Any:
        kind = type(value)
        self.count += 1
        if kind is int:
            self.has_large |= not -LARGE_INT <= value <= LARGE_INT
            return value if -MAX_INT <= value <= MAX_INT else self.prepare(Unknown())
        if kind in ATOMS:
            return value
        value = current(value)
        if isinstance(value, Tensor):
            self.tensors.append(value)
        elif type(value) is Polynomial:
            self.has_symbol = True
        elif type(value) is Unknown:
            self.has_unknown = True
        elif self.count > MAX_ITEMS or depth > _MAX_NESTING:
            return self._opaque()
        elif isinstance(value, Opaque):
            return self._prepare_open(value, depth)
        else:
            return self._prepare_other(value, depth + 1)
        return value

    def _opaque(self) -> Any:
        self.has_opaque = True
        return OPAQUE

    def _prepare_open(self, value: Opaque, depth: int) -> Any:
        if isinstance(value, Array):
            return self.prepare(value.tensor, depth)
        inner = value.sizes if isinstance(value, Spread) else value
        if not isinstance(inner, (Vague, Many, Axes, SomeDType)):
            return self._opaque()
        if isinstance(inner, Many):
            self.prepare(inner.item, depth + 1)
        self.has_vague = True
        return value

    def _prepare_other(self, value: Any, depth: int) -> Any:
        if type(value) in (list, tuple, Size):
            return type(value)([self.prepare(each, depth) for each in value])
        if type(value) is slice:
            return slice(*(self.prepare(each, depth) for each in (value.start, value.stop, value.step)))
        if isinstance(value, tuple):
            kind = tuple if is_followed(type(value)) else type(value)
            return tuple.__new__(kind, [self.prepare(each, depth) for each in value])
        if isinstance(value, (range, Stream)):
            return self.prepare(collect(value), depth)
        if isinstance(value, Native) and value.cls is not None:
            return value.cls if value.cls in (bool, int, float, complex) else self._opaque()
        if isinstance(value, enum.Enum) and is_followed(type(value)):
            return self.prepare(value.value, depth) if isinstance(value, (int, str)) else self._opaque()
        # No class gets through, since the library's code could be made to change one.
        is_ours = any(base in ADMITTERS for base in type(value).__mro__)
        return value if is_ours or isinstance(value, (Routine, DType, Device, enum.Enum)) else self._opaque()


@lru_cache(maxsize=4096)
def _parameters(function: Callable[..., Any]) -> tuple[list[str], str | None, Mapping[str, Any]]:
    """The names that positional arguments go to, the one that takes any further ones, and the annotations."""
    with contextlib.suppress(TypeError, ValueError, NameError):
        every = inspect.signature(function).parameters.values()
        named = [each.name for each in every if each.kind <= each.POSITIONAL_OR_KEYWORD]
        spread = next((each.name for each in every if each.kind is each.VAR_POSITIONAL), None)
        return named, spread, annotations_of(function)
    return [], None, {}


def _stand_in(value: Any, annotation: Any, role: str) -> Any:
    """An operator learns nothing from a tensor that it cannot see, whereas a layer gives it its width."""
    if annotation is None:
        return value
    if type(value) in (list, tuple, Size) and any(each is OPAQUE for each in value):
        item = unknown_item(annotation)
        if not isinstance(item, described.Number):
            return value
        return type(value)(Unknown(item.kind) if each is OPAQUE else each for each in value)
    if type(value) not in (Opaque, OneOf):
        return value
    could_be = unknown_for(annotation, is_setting=role == "settings")
    options = could_be.options if isinstance(could_be, described.Either) else (could_be,)
    if any(isinstance(each, described.TensorValue) for each in options):
        return Vague(value=described.TensorValue()) if role == "layer" and len(options) == 1 else value
    if any(isinstance(each, described.SomeDType) for each in options):
        return value if role == "settings" else SomeDType(dtypes=described.EVERY_DTYPE)
    kinds = [each.kind for each in options if isinstance(each, described.Number)]
    # Whether an axis or a count is given at all may decide the rank.
    if kinds and (role == "settings" or described.NONE not in options or float in kinds):
        return Unknown(kinds[0])
    return could_be.value if isinstance(could_be, described.Constant) else value


def with_stand_ins(
    function: Callable[..., Any], arguments: Sequence[Any], keywords: Mapping[str, Any], role: str
) -> tuple[list[Any], dict[str, Any]]:
    """The arguments, with what each unknown one could be, going by the parameter that takes it."""
    named, spread, annotations = _parameters(function)
    positional = [_stand_in(v, annotations.get(name), role) for name, v in zip(named, arguments)]
    further = list(arguments[len(named) :])
    annotation = int if spread == "args" and len(further) > 1 else annotations.get(spread or "")
    positional += [_stand_in(each, annotation, role) for each in further]
    return positional, {name: _stand_in(v, annotations.get(name), role) for name, v in keywords.items()}
