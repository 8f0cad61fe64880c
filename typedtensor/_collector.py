"""Keeps Python's cycle collector out of work that makes many objects and drops few."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collecting_rarely(*, is_lasting: bool = False) -> Iterator[None]:
    """What `is_lasting` goes to the oldest generation unexamined."""
    usual = gc.get_threshold()
    # A threshold of zero means that the program has turned collection off.
    gc.set_threshold(usual[0] and max(usual[0], 200_000))
    try:
        yield
    finally:
        if is_lasting and not gc.get_freeze_count():
            gc.freeze()
            gc.unfreeze()
        gc.set_threshold(*usual)
