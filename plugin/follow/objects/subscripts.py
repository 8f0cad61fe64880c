"""`owner[index]`, and its assignment and deletion."""

from __future__ import annotations

from functools import partial
from typing import Any

from ..core.findings import lose
from ..core.flow import fork
from ..core.forgetting import forget
from ..core.values import MISSING, OneOf, Opaque, current
from .calls import call_special
from .misuse import is_plain, misused


def get_item(owner: Any, index: Any) -> Any:
    if isinstance(owner, OneOf):
        return fork(*(partial(get_item, current(each), index) for each in owner.options if each is not None))
    found = call_special(owner, "__getitem__", index)
    if found is MISSING and type(owner) is Opaque and owner.holds:
        forget(owner)
    if found is MISSING and is_plain(owner):
        return misused("index", "{} cannot be indexed", owner)
    return lose("what is indexed here is unknown", index) if found is MISSING else found


def set_item(owner: Any, index: Any, value: Any) -> None:
    if call_special(owner, "__setitem__", index, value) is MISSING:
        forget(owner, value)


def delete_item(owner: Any, index: Any) -> None:
    if call_special(owner, "__delitem__", index) is MISSING:
        forget(owner)
