"""Keeps Python's cycle collector out of work that makes many objects and drops few."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collecting_rarely() -> Iterator[None]:
    usual = gc.get_threshold()
    # A threshold of zero means that the program has turned collection off.
    gc.set_threshold(usual[0] and max(usual[0], 200_000))
    try:
        yield
    finally:
        gc.set_threshold(*usual)
