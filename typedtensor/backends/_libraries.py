"""What the switches of several libraries share."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from .._rules.errors import ArgumentTypeError


def never() -> bool:
    return False


@contextmanager
def switched(switches: dict[str, Any], changes: dict[str, Any]) -> Iterator[None]:
    if unknown := sorted(changes.keys() - switches.keys()):
        raise ArgumentTypeError(f"there is no switch {unknown[0]!r}")
    before = {name: switches[name] for name in changes}
    switches.update(changes)
    try:
        yield
    finally:
        switches.update(before)


class Library:
    """One that is not available."""

    is_available = staticmethod(never)

    def __init__(self) -> None:
        self.enabled, self.deterministic = True, False

    def flags(self, **switches: object) -> AbstractContextManager[None]:
        return switched(vars(self), switches)
