"""A parameter as one overload narrows it, with values that stand for all that it then takes."""

from __future__ import annotations

import enum
import functools
import operator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, get_args, get_origin

from typedtensor._backends.devices import META, Device
from typedtensor._core.dispatch.arguments import alternatives
from typedtensor._core.tensor.formats import MemoryFormat
from typedtensor._ops.random.generator import Generator
from typedtensor._rules import dtypes
from typedtensor._rules.dtypes import DType
from typedtensor._rules.unknown import Unknown

_NUMBERS = (bool, int, float, complex)
# These say where a result lives or how it is drawn, and never what its type is.
_NEUTRAL_TYPES = {Device, MemoryFormat, Generator, type(None)}
_NEUTRAL_NAMES = ("requires_grad", "pin_memory", "inplace")


class Role(enum.Enum):
    VALUE = enum.auto()
    NEUTRAL = enum.auto()
    # The tensor or the dtype that the result's type follows from.
    SUBJECT = enum.auto()
    DTYPE = enum.auto()
    # A tensor that the result does not follow from, unless the two are promoted together.
    OTHER = enum.auto()


@dataclass(frozen=True)
class Exactly:
    """An annotation that the stub does not widen: some literal values, or an instance of a class."""

    values: tuple[Any, ...]
    cls: type | None = None


@dataclass(frozen=True)
class Data:
    """Numbers of one kind in sequences nested to some depth. With no kind, the innermost are empty."""

    kind: type | None
    depth: int

    def sample(self) -> Any:
        if not self.depth:
            return Unknown(self.kind or float)
        return [Data(self.kind, self.depth - 1).sample()] if self.kind or self.depth > 1 else []


@dataclass(frozen=True)
class Argument:
    hint: Any
    role: Role = Role.VALUE
    required: bool = True
    # Whether the items of the tuple are passed one by one.
    spread: bool = False


def union(options: Sequence[Any]) -> Any:
    return functools.reduce(operator.or_, options)


def samples(hint: Any) -> list[Any]:
    """Values that cover an annotation, or none. A number is an `Unknown`, for which every branch is taken."""
    if isinstance(hint, Data):
        return [hint.sample()]
    if isinstance(hint, Exactly):
        return [META] if hint.cls is Device else list(hint.values)
    return [value for option in alternatives(hint) for value in _samples(option)]


def _samples(option: Any) -> list[Any]:
    origin, items = get_origin(option), get_args(option)
    if option in _NUMBERS:
        # Rules single out some literal counts, which an unknown one is taken not to be.
        return [Unknown(option), 0] if option is int else [Unknown(option)]
    if option is type(None):
        return [None]
    if option is DType:
        return [dtypes.float64, dtypes.int32, dtypes.int64, dtypes.complex64]
    if option is Device:
        return [META]
    if option is slice:
        return [slice(Unknown(), Unknown())]
    if origin is Literal:
        return list(items)
    if origin is tuple and ... not in items:
        return [tuple(samples(item)[0] for item in items)]
    if option == Sequence[int]:
        return [tuple(Unknown() for _ in range(length)) for length in range(3)]
    return []


def as_option(name: str, hint: Any, *, required: bool = False) -> Argument | None:
    """The part of a parameter that `samples` can cover, if there is one."""
    options = alternatives(hint)
    if not required and (name in _NEUTRAL_NAMES or set(options) <= _NEUTRAL_TYPES):
        return Argument(hint, Role.NEUTRAL, required)
    covered = [option for option in options if _samples(option)]
    if not covered or covered == [type(None)]:
        return None
    return Argument(hint if len(covered) == len(options) else union(covered), required=required)
