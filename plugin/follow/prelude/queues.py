"""`collections.deque`, as a list."""

from typing import Any

from ..core.values import OPAQUE

# Nothing that is imported from the follower is followed, so this is unknown.
UNKNOWN: Any = OPAQUE


class deque(UNKNOWN):  # type: ignore[misc]
    """Its base is unknown, so nothing is taken to be missing from it."""

    def __init__(self, iterable: Any = (), maxlen: Any = None) -> None:
        self.held: list[Any] = []
        self.maxlen = maxlen
        self.extend(iterable)

    def append(self, item: Any) -> None:
        self.held.append(item)
        if self.maxlen is not None and len(self.held) > self.maxlen:
            del self.held[0]

    def appendleft(self, item: Any) -> None:
        self.held.insert(0, item)
        if self.maxlen is not None and len(self.held) > self.maxlen:
            del self.held[-1]

    def extend(self, items: Any) -> None:
        for item in list(items):
            self.append(item)

    def pop(self) -> Any:
        return self.held.pop()

    def popleft(self) -> Any:
        return self.held.pop(0)

    def clear(self) -> None:
        self.held = []

    def __len__(self) -> int:
        return len(self.held)

    def __bool__(self) -> bool:
        return len(self.held) > 0

    def __iter__(self) -> Any:
        return iter(self.held)

    def __getitem__(self, index: Any) -> Any:
        return self.held[index]

    def __setitem__(self, index: Any, item: Any) -> None:
        self.held[index] = item

    def __getattr__(self, name: str) -> Any:
        self.held = UNKNOWN(self.held)
        return UNKNOWN
