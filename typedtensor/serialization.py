"""`save` and `load`, and the classes that a program lets its files name."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TypeAlias

from ._core.tensor.base import Tensor
from ._files import api
from ._files.api import File, load, save
from ._files.classes import TRUSTED, name_of
from ._files.pytorch.table import is_known
from ._files.reading import names_in

if TYPE_CHECKING:
    from ._porting.added.serialization import *  # noqa: F403

__all__ = [
    "add_safe_globals",
    "clear_safe_globals",
    "default_restore_location",
    "get_safe_globals",
    "get_unsafe_globals_in_checkpoint",
    "load",
    "safe_globals",
    "save",
]

# A class or function, alone or with the dotted name that files have for it.
SafeGlobal: TypeAlias = Callable[..., Any] | tuple[Callable[..., Any], str]


def _by_name(safe_globals: Iterable[SafeGlobal]) -> dict[str, Callable[..., Any]]:
    pairs = (each if isinstance(each, tuple) else (each, name_of(each)) for each in safe_globals)
    return {name: value for value, name in pairs}


def add_safe_globals(safe_globals: Iterable[SafeGlobal]) -> None:
    """Lets files call these classes and functions, with arguments of their choice."""
    TRUSTED.update(_by_name(safe_globals))


def get_safe_globals() -> list[SafeGlobal]:
    """What the program has allowed."""
    return [value if _is_own_name(value, name) else (value, name) for name, value in TRUSTED.items()]


def _is_own_name(value: object, name: str) -> bool:
    return hasattr(value, "__qualname__") and name_of(value) == name


def clear_safe_globals() -> None:
    """Takes back all that the program has allowed."""
    TRUSTED.clear()


@contextmanager
def safe_globals(safe_globals: Iterable[SafeGlobal]) -> Iterator[None]:
    """`add_safe_globals` for one block."""
    added = _by_name(safe_globals)
    outer = {name: TRUSTED[name] for name in added.keys() & TRUSTED.keys()}
    TRUSTED.update(added)
    try:
        yield
    finally:
        for name in added:
            TRUSTED.pop(name, None)
        TRUSTED.update(outer)


def get_unsafe_globals_in_checkpoint(f: File) -> list[str]:
    """The names in a file that `load` would refuse."""
    with api.naming("read", f):
        return [name for name in names_in(api.path_or_stream(f, "read")) if not is_known(name)]


def default_restore_location(storage: Tensor, location: str) -> Tensor:
    """Moves what a `map_location` function was given to the device of that name."""
    return api.placed(None, storage, location)
