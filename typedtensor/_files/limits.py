"""What a file may ask of the reader."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from .._rules.errors import ArgumentError

MAX_DEPTH = 100
# A list that holds itself twice at each level is small in memory, but not once it is written out.
MAX_VALUES = 10_000_000
_MAX_EQUAL_HASHES = 100


class Malformed(Exception):
    """A file does not follow its format. `load` adds the file's name."""


class Budget:
    """The memory that a file may ask for, in proportion to its size."""

    def __init__(self, file_size: int) -> None:
        self._limit = self._left = 16 * file_size + (64 << 20)

    def allows(self, nbytes: int) -> bool:
        """Takes the bytes, if there are enough."""
        if nbytes > self._left:
            return False
        self._left -= nbytes
        return True

    def spend(self, nbytes: int, what: str) -> None:
        if not self.allows(nbytes):
            raise Malformed(
                f"{what} needs more than the {self._limit:,} bytes that a file of this size may take"
            )


def require_within_limits(depth: int, count: int) -> None:
    """Holds a value that is being saved to what can be loaded."""
    if depth > MAX_DEPTH:
        raise ArgumentError(f"the value contains itself, or is nested more than {MAX_DEPTH} deep")
    if count > MAX_VALUES:
        raise ArgumentError(f"there are more than {MAX_VALUES:,} values; keep bulk data in tensors")


def require_keys(keys: Sequence[object]) -> None:
    """Keys that were chosen to have one hash would fill a dict in quadratic time."""
    try:
        hashes = list(map(hash, keys))
    except TypeError as error:
        raise Malformed(f"it has a key of an {error}") from None
    if len(keys) > _MAX_EQUAL_HASHES and max(Counter(hashes).values()) > _MAX_EQUAL_HASHES:
        raise Malformed(f"more than {_MAX_EQUAL_HASHES} of its keys have the same hash")
