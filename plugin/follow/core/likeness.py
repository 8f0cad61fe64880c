"""Describes all that is known of a value, so that values which are alike can be told to be."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any, Final

from typedtensor._core.tensor.base import Tensor
from typedtensor._rules.symbolic import Polynomial
from typedtensor._rules.unknown import Unknown, is_unknown
from typedtensor.nn import Parameter
from typedtensor.nn.modules._members import Registry

from .forgetting import is_instance_with_state
from .state import run
from .values import ATOMS, Array, Many, Method, OneOf, Opaque, Row, Stream, Vague, current

_MAX_PARTS: Final = 600
_AS_THEY_ARE: Final = frozenset({int, str, type(None), Polynomial})


class _Indescribable(Exception): ...


def _described(value: Any, seen: dict[int, int]) -> Hashable:
    kind: Any = type(value)
    if kind in _AS_THEY_ARE:
        return value  # type: ignore[no-any-return]
    if kind in ATOMS:
        return kind, value
    if kind is Unknown:
        return Unknown, value.kind
    if run.replaced and id(value) in run.replaced:
        return _described(current(value), seen)
    if isinstance(value, tuple) and len(value) < 8 and all(type(each) is int for each in value):
        return kind, *value
    if id(value) in seen and kind is not Opaque:
        return Ellipsis, seen[id(value)]
    seen[id(value)] = len(seen)
    if isinstance(value, Tensor):
        sizes = [None if is_unknown(size) else size for size in value._spec.shape]
        is_unique = id(value) in run.recipes or id(value) in run.pairs
        marks = isinstance(value, Parameter), id(value) in run.columns, is_unique and id(value)
        return value._spec.dtype, marks, *sizes
    if (
        len(seen) > _MAX_PARTS
        or kind is Stream
        or (isinstance(value, (tuple, list, dict)) and len(value) > _MAX_PARTS)
    ):
        raise _Indescribable
    parts = _parts(value)
    return value if parts is None else (kind, *[_described(each, seen) for each in parts])


def _parts(value: Any) -> Any:
    """None for what is described by its identity."""
    if isinstance(value, (tuple, list, set, frozenset)):
        return value
    if isinstance(value, dict):
        return [*value, *value.values()]
    if type(value) is slice:
        return value.start, value.stop, value.step
    if isinstance(value, Method):
        return value.function, value.receiver
    if isinstance(value, Opaque):
        if isinstance(value, Vague):
            return (value.value,)
        if isinstance(value, Row):
            return value.kind, value.fields
        if isinstance(value, (Many, OneOf, Array)):
            return [vars(value).get(name) for name in ("kind", "item", "count", "options", "tensor")]
        return None if value.is_imported or value.holds or type(value) is not Opaque else ()
    if not is_instance_with_state(value):
        return None
    names = current(vars(value))
    if type(names) is not dict:
        raise _Indescribable
    # A registry's members are attributes too.
    held = [each for each in names.values() if type(each) is not Registry]
    return id(value) in run.unsure, " ".join(map(str, names)), *held


def likeness(value: Any) -> Hashable | None:
    """Equal for values with which any code does the same to every shape. None if that cannot be told."""
    seen: dict[int, int] = {}
    try:
        found = _described((value,), seen)
        hash(found)
    except (_Indescribable, TypeError):
        found = None
    run.spend(len(seen) // 2)
    return found


def are_alike(first: Any, second: Any) -> bool:
    return (found := likeness(first)) is not None and found == likeness(second)
