"""Legal but suspect code. A rule notes it here, and only the checker listens."""

from __future__ import annotations

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Literal, NamedTuple, TypeAlias

Kind: TypeAlias = Literal["broadcast", "reshape", "squeeze"]


class Suspicion(NamedTuple):
    kind: Kind
    message: str
    # The shapes that it is about. One that concerns an operator's own intermediate values is dropped.
    shapes: tuple[tuple[int, ...], ...]


class _Listener(threading.local):
    noted: list[Suspicion] | None = None


_listener = _Listener()


def listening() -> bool:
    return _listener.noted is not None


def suspect(kind: Kind, message: str, *shapes: Sequence[int]) -> None:
    if _listener.noted is not None:
        _listener.noted.append(Suspicion(kind, message, tuple(map(tuple, shapes))))


@contextmanager
def listen() -> Iterator[list[Suspicion]]:
    outer, noted = _listener.noted, list[Suspicion]()
    _listener.noted = noted
    try:
        yield noted
    finally:
        _listener.noted = outer
