"""Settings that hold for a `with` block, or for each call of a decorated function."""

from __future__ import annotations

import copy
import functools
import inspect
from collections.abc import Callable, Generator
from typing import Any, Self, TypeVar, cast

from . import modes

Function = TypeVar("Function", bound=Callable[..., Any])


class Scope:
    """Changes this thread's mode on entry, and undoes just those changes on exit."""

    _outer: tuple[dict[str, Any], ...] = ()

    def _changes(self) -> dict[str, Any]:
        raise NotImplementedError

    def __enter__(self) -> None:
        self._outer = (*self._outer, modes.exchange(self._changes()))

    def __exit__(self, *exception: object) -> None:
        modes.change(**self._outer[-1])
        self._outer = self._outer[:-1]

    def clone(self) -> Self:
        """A scope with the same settings, for another thread or call."""
        twin = copy.copy(self)
        twin._outer = ()
        return twin

    def __call__(self, function: Function) -> Function:
        if inspect.isgeneratorfunction(function):

            def scoped(*arguments: Any, **options: Any) -> Any:
                return (yield from self._resumed_inside(function(*arguments, **options)))
        else:

            def scoped(*arguments: Any, **options: Any) -> Any:
                with self.clone():
                    return function(*arguments, **options)

        return cast(Function, functools.wraps(function)(scoped))

    def _resumed_inside(self, generator: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
        """Runs a generator in this scope, and leaves the scope whenever it yields."""
        resume: Callable[[Any], Any] = generator.send
        sent: Any = None
        while True:
            try:
                with self.clone():
                    item = resume(sent)
            except StopIteration as stop:
                return stop.value
            try:
                resume, sent = generator.send, (yield item)
            except GeneratorExit:
                with self.clone():
                    generator.close()
                raise
            except BaseException as error:
                resume, sent = generator.throw, error
