"""What may be done with a `Row`. Anything else forgets it, as a change to it does."""

from __future__ import annotations

from typing import Any

from ..core.natives import method
from ..core.values import Opaque, Row, Stream, current
from ..objects.calls import bind
from ..objects.lookup import lookup


def _require(row: Row, *kinds: type) -> None:
    if row.kind not in kinds:
        raise TypeError


@method(Row, "__getitem__")
def _at(row: Row, key: Any) -> Any:
    _require(row, list, dict)
    key = key + len(row.fields) if row.kind is list and type(key) is int and key < 0 else key
    if type(key) not in (int, str) or key not in row.fields:
        raise TypeError
    return current(row.fields[key])


@method(Row, "__iter__")
def _items(row: Row) -> Stream:
    _require(row, list, dict)
    return Stream(iter(list(row.fields if row.kind is dict else row.fields.values())))


@method(Row, "__len__")
def _length(row: Row) -> int:
    _require(row, list, dict)
    return len(row.fields)


@method(Row, "__getattr__")
def _field(row: Row, name: str) -> Any:
    if row.kind is dict and name in ("keys", "values", "items", "get"):
        return bind(lookup(dict, name), dict(row.fields), dict)
    if row.kind not in (list, dict) and name in row.fields:
        return current(row.fields[name])
    return Opaque(path=name, holds=(row,))
