"""The dicts of hooks that programs written for PyTorch look into, such as `_forward_hooks`."""

from __future__ import annotations

from collections.abc import Callable, Iterator, MutableMapping
from typing import Any, TypeAlias

from ._hooks import Event, Hook, HookTable

Function: TypeAlias = Callable[..., Any]


class HookView(MutableMapping[int, Function]):
    """The functions that are registered for one event, by the id of their handle."""

    def __init__(self, module: Any, event: Event) -> None:
        self._module, self._event = module, event

    def _entries(self) -> dict[int, Hook]:
        entries: dict[int, Hook] = (self._module._hook_table or {}).get(self._event, {})
        return entries

    def __getitem__(self, key: int) -> Function:
        return self._entries()[key].function

    def __setitem__(self, key: int, function: Function) -> None:
        if self._module._hook_table is None:
            self._module._hook_table = HookTable()
        earlier = self._entries().get(key)
        self._module._hook_table[self._event][key] = (
            earlier._replace(function=function) if earlier else Hook(function)
        )

    def __delitem__(self, key: int) -> None:
        del self._entries()[key]

    def __iter__(self) -> Iterator[int]:
        return iter(list(self._entries()))

    def __len__(self) -> int:
        return len(self._entries())

    def __repr__(self) -> str:
        return repr(dict(self))

    def copy(self) -> dict[int, Function]:
        return dict(self)

    def discard(self, function: object) -> None:
        for key in self:
            if self[key] is function:
                del self[key]


class HooksFor:
    """An attribute that gives a `HookView`. Assigning a dict to it replaces the hooks."""

    def __init__(self, event: Event) -> None:
        self.event = event

    def __get__(self, module: object, cls: object = None) -> HookView:
        return HookView(module, self.event)

    def __set__(self, module: object, functions: MutableMapping[int, Function]) -> None:
        view, wanted = self.__get__(module), dict(functions)
        for key in view.keys() - wanted.keys():
            del view[key]
        view.update(wanted)
