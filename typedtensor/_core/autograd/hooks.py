"""Handles that take a hook off again."""

from __future__ import annotations

import itertools
import weakref
from collections import OrderedDict
from typing import Any, Self, TypeAlias

# Unlike a plain dict, this can be referred to weakly, so that a handle keeps no hook alive.
Hooks: TypeAlias = OrderedDict[int, Any]

_ids = itertools.count()


class RemovableHandle:
    """Removes a hook, when told to or at the end of a `with` block."""

    def __init__(self, hooks: Hooks) -> None:
        self.id = next(_ids)
        self._hooks = weakref.ref(hooks)

    def remove(self) -> None:
        if (hooks := self._hooks()) is not None:
            hooks.pop(self.id, None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.remove()


def add_hook(hooks: Hooks, hook: object) -> RemovableHandle:
    handle = RemovableHandle(hooks)
    hooks[handle.id] = hook
    return handle
