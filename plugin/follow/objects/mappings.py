"""Reads a mapping, as `**` and `dict()` do."""

from __future__ import annotations

from typing import Any

from ..core.values import MISSING, Many, Opaque, current
from .calls import call_special
from .iteration import collect
from .subscripts import get_item


def pairs_of(mapping: Any) -> list[tuple[Any, Any]] | None:
    """None unless the keys are known."""
    mapping = current(mapping)
    if type(mapping) is dict:
        return [(key, current(value)) for key, value in mapping.items()]
    keys = MISSING if isinstance(mapping, Opaque) else call_special(mapping, "keys")
    if keys is MISSING or isinstance(found := collect(keys), Many):
        return None
    return [(key, get_item(mapping, key)) for key in found]
