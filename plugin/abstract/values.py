"""What the checker knows of a value."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import Any, Final, TypeAlias

from typedtensor._rules import dtypes
from typedtensor._rules.dtypes import DType
from typedtensor._rules.runs import ANY_RUN as ANY_RUN
from typedtensor._rules.runs import Axis as Axis
from typedtensor._rules.runs import Run as Run

EVERY_DTYPE: Final = frozenset(dtypes.ALL)


@dataclass(frozen=True)
class TensorValue:
    dtypes: frozenset[DType] = EVERY_DTYPE
    shape: tuple[Axis, ...] = (ANY_RUN,)


@dataclass(frozen=True)
class Constant:
    """A known Python value, or a symbolic size."""

    value: Any
    # Tells 1, 1.0 and True apart.
    kind: type = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "kind", self.value.__class__)


@dataclass(frozen=True)
class Number:
    """A bool, int, float or complex number whose value is not known."""

    kind: type


@dataclass(frozen=True)
class SomeDType:
    dtypes: frozenset[DType] = EVERY_DTYPE


@dataclass(frozen=True)
class Items:
    """A tuple, list, `Size`, named tuple or slice."""

    kind: type
    items: tuple[Value | Run | Starred, ...]


@dataclass(frozen=True)
class Many:
    """A tuple or list of unknown length."""

    kind: type
    item: Value


@dataclass(frozen=True)
class Starred:
    value: Value


@dataclass(frozen=True)
class Either:
    options: tuple[Value, ...]


@dataclass(frozen=True)
class Layer:
    """One of the library's layers, as the arguments that it was built with."""

    cls: type
    arguments: tuple[tuple[str, Value], ...]


@dataclass(frozen=True)
class Opaque:
    """Nothing useful is known."""


OPAQUE: Final = Opaque()
NONE: Final = Constant(None)

Value: TypeAlias = TensorValue | Constant | Number | SomeDType | Items | Many | Either | Layer | Opaque


def size_value(axis: int | None) -> Value:
    return Number(int) if axis is None else Constant(axis)


def as_size(value: object) -> int | None:
    return value.value if isinstance(value, Constant) and value.kind is int else None


def shape_axes(value: Items) -> tuple[Axis, ...]:
    return tuple(item if isinstance(item, Run) else as_size(item) for item in value.items)


def _join_shapes(first: tuple[Axis, ...], second: tuple[Axis, ...]) -> tuple[Axis, ...]:
    pairs = list(zip(first, second))
    if len(first) != len(second) or any(a != b and Run in (type(a), type(b)) for a, b in pairs):
        return (ANY_RUN,)
    return tuple(a if a == b else None for a, b in pairs)


def with_common_end(joined: Value, parts: Sequence[Value]) -> Value:
    """`joined`, which covers `parts`, with the last axes that they share where their ranks differ."""
    if isinstance(joined, Items) and all(isinstance(each, Items) for each in parts):
        columns: Any = zip(joined.items, zip(*(each.items for each in parts if isinstance(each, Items))))
        return Items(joined.kind, tuple(with_common_end(*each) for each in columns))
    if not isinstance(joined, TensorValue) or joined.shape != (ANY_RUN,):
        return joined
    end: list[Axis] = []
    shapes = [each.shape[::-1] for each in parts if isinstance(each, TensorValue)]
    if len(shapes) < len(parts):
        return joined
    for axes in zip(*shapes):
        if any(isinstance(each, Run) for each in axes):
            break
        end.insert(0, axes[0] if len(set(axes)) == 1 else None)
    return TensorValue(joined.dtypes, (ANY_RUN, *end)) if any(each is not None for each in end) else joined


def any_item(value: Items | Many) -> Value:
    if isinstance(value, Many):
        return value.item
    items = [OPAQUE if isinstance(item, Starred) else item for item in value.items]
    return reduce(join, [Number(int) if isinstance(item, Run) else item for item in items] or [OPAQUE])


def join(first: Value, second: Value) -> Value:
    """What is known of a value that is one of the two."""
    match first, second:
        case _ if first == second:
            return first
        case TensorValue(), TensorValue():
            return TensorValue(first.dtypes | second.dtypes, _join_shapes(first.shape, second.shape))
        case ((Constant() | Number()), (Constant() | Number())) if first.kind is second.kind:
            if first.kind in (bool, int, float, complex):
                return Number(first.kind)
        case ((Items() | Many()), (Items() | Many())) if first.kind is second.kind:
            return _join_sequences(first, second)
        case Layer(), Layer() if first.cls is second.cls:
            pairs = zip(first.arguments, second.arguments)
            return Layer(first.cls, tuple((name, join(a, b)) for (name, a), (_, b) in pairs))
    if OPAQUE in (first, second):
        return OPAQUE
    options = [each for v in (first, second) for each in (v.options if isinstance(v, Either) else (v,))]
    merged: list[Value] = []
    for option in options:
        place = next((i for i, held in enumerate(merged) if _joins_plainly(held, option)), None)
        if place is None:
            merged.append(option)
        else:
            merged[place] = join(merged[place], option)
    return Either(tuple(merged))


def _joins_plainly(first: Value, second: Value) -> bool:
    return first == second or (isinstance(first, TensorValue) and isinstance(second, TensorValue))


def _join_sequences(first: Items | Many, second: Items | Many) -> Value:
    if isinstance(first, Items) and isinstance(second, Items) and len(first.items) == len(second.items):
        items: list[Value | Run | Starred] = []
        for a, b in zip(first.items, second.items):
            if not isinstance(a, (Run, Starred)) and not isinstance(b, (Run, Starred)):
                items.append(join(a, b))
            elif a == b:
                items.append(a)
        if len(items) == len(first.items):
            return Items(first.kind, tuple(items))
    filled = [any_item(each) for each in (first, second) if isinstance(each, Many) or each.items]
    return Many(first.kind, reduce(join, filled))
