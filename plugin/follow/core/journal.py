"""Records containers before they change, so that a past state is just a position in the record."""

from __future__ import annotations

from typing import Any, NamedTuple


class Snapshot(NamedTuple):
    target: Any
    # A copy of a list, dict or set. None for any other object.
    contents: Any
    replacement: Any
    # For a dict of names, the scope or object that it belongs to.
    owner: Any


def contents_of(target: Any) -> Any:
    if isinstance(target, dict):
        return dict(dict.items(target)) if type(target) is not dict else target.copy()
    return (
        list.copy(target) if isinstance(target, list) else set.copy(target) if type(target) is set else None
    )


class Journal:
    def __init__(self, replaced: dict[int, tuple[Any, Any]]) -> None:
        self.replaced = replaced
        # An object stands alone where it was made, since it has no earlier state.
        self.trail: list[tuple[Any, Snapshot | None]] = []
        self.logged: set[int] | None = None
        # How many items have been copied or compared since the steps were last charged for it.
        self.work = 0
        # By id, when each object was made, and the earliest of those times among the objects touched lately.
        self.births: dict[int, int] = {}
        self.serial = self.oldest_touched = 0

    def mark(self) -> int:
        """The present state."""
        self.logged = set()
        return len(self.trail)

    def born(self, target: Any) -> Any:
        self.births[id(target)] = self.serial
        self.serial += 1
        if self.logged is not None:
            self.logged.add(id(target))
            self.trail.append((target, None))
        return target

    def touch(self, target: Any, owner: Any = None) -> None:
        """To be called before `target` changes."""
        self.oldest_touched = min(self.oldest_touched, self.births.get(id(target), -1))
        if self.logged is not None and id(target) not in self.logged:
            self.logged.add(id(target))
            contents = contents_of(target)
            self.work += len(contents or ())
            self.trail.append((target, Snapshot(target, contents, self.replaced.get(id(target)), owner)))

    def since(self, mark: int) -> list[Snapshot]:
        """What each object that has changed since `mark` was then."""
        self.work += len(self.trail) - mark
        first = {id(target): snapshot for target, snapshot in reversed(self.trail[mark:])}
        return [each for each in first.values() if each is not None]

    def restore(self, mark: int) -> None:
        for target, contents, replacement, owner in self.since(mark):
            self.touch(target, owner)
            self.replaced.pop(id(target), None)
            if replacement is not None:
                self.replaced[id(target)] = replacement
            if contents is not None:
                refill(target, contents)


def refill(target: Any, contents: Any) -> None:
    """Uses the built-in type's methods, since a subclass's are the user's code."""
    if isinstance(target, list):
        list.__setitem__(target, slice(None), contents)
    else:
        kind: Any = type(contents)
        kind.clear(target)
        kind.update(target, contents)
