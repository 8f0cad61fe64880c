"""Runs ordinary code on values that are not known, by taking each undecidable branch both ways."""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from .errors import TensorError

T = TypeVar("T")

MAX_PATHS = 96


class Undecidable(Exception):
    """The code needs a value that is not known, so its result is unknown."""


class _Path:
    def __init__(self, script: tuple[bool, ...]) -> None:
        self.script = script
        self.answers: dict[Hashable, bool] = {}

    def untaken(self) -> list[tuple[bool, ...]]:
        taken = tuple(self.answers.values())
        return [(*taken[:depth], False) for depth in range(len(self.script), len(taken))]


class _Current(threading.local):
    path: _Path | None = None


_current = _Current()


def decide(question: Hashable) -> bool:
    """This path's answer to a question that could go either way. The same question gets the same answer."""
    path = _current.path
    if path is None:
        raise Undecidable
    depth = len(path.answers)
    return path.answers.setdefault(question, path.script[depth] if depth < len(path.script) else True)


@contextmanager
def outside_exploration() -> Iterator[None]:
    """For code that a rule calls back, and that makes its own choices."""
    outer, _current.path = _current.path, None
    try:
        yield
    finally:
        _current.path = outer


def explore(run: Callable[[], T]) -> list[T]:
    """The result of every path through `run` that succeeds. Raises only if none does."""
    results: list[T] = []
    errors: list[TensorError] = []
    scripts: list[tuple[bool, ...]] = [()]
    outer = _current.path
    while scripts:
        if len(results) + len(errors) == MAX_PATHS:
            raise Undecidable
        _current.path = path = _Path(scripts.pop())
        try:
            results.append(run())
        except TensorError as error:
            errors.append(error)
        finally:
            _current.path = outer
        scripts.extend(path.untaken())
    if not results:
        # A path that only supposed an unknown argument to be invalid would hide the real fault.
        raise min(errors, key=lambda error: "?" in str(error.args))
    return results
