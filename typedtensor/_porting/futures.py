"""PyTorch's futures, on those of the standard library."""

from __future__ import annotations

import concurrent.futures
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

__all__ = ["Future", "collect_all", "wait_all"]

T = TypeVar("T")
S = TypeVar("S")


class Future(concurrent.futures.Future[T]):
    """A result that another thread may still have to set."""

    def wait(self) -> T:
        return self.result()

    def value(self) -> T:
        return self.result(timeout=0)

    def then(self, callback: Callable[[Future[T]], S]) -> Future[S]:
        """The future result of `callback`, which gets this future once it is done."""
        later = Future[S]()

        def finish(_: object) -> None:
            try:
                later.set_result(callback(self))
            except Exception as error:
                later.set_exception(error)

        self.add_done_callback(finish)
        return later


def collect_all(futures: Sequence[Future[Any]]) -> Future[list[Future[Any]]]:
    """A future of the list, which is done when all of them are."""
    whole, remaining = Future[list[Future[Any]]](), list(futures)

    def proceed(_: object = None) -> None:
        while remaining and remaining[-1].done():
            remaining.pop()
        if remaining:
            remaining[-1].add_done_callback(proceed)
        else:
            whole.set_result(list(futures))

    proceed()
    return whole


def wait_all(futures: Sequence[Future[Any]]) -> list[Any]:
    """The results."""
    return [each.wait() for each in futures]
