"""The ways in which a path leaves a block. They pass through the library's code, which catches none."""

from __future__ import annotations

from typing import Any

from .state import run
from .values import Opaque


class Exit(BaseException):
    def __init__(self, value: Any = None) -> None:
        self.value = value
        # The state in which a parked exit was taken.
        self.mark = 0


class Return(Exit): ...


class Break(Exit): ...


class Continue(Exit): ...


class Done(Exit):
    """The test of a `while` has failed."""


class Raised(Exit):
    """The program raises `value`."""


class Halt(Exit):
    """This path goes no further: it has failed, or each of its branches is parked."""


def catches(wanted: Any, exception: Any) -> bool | None:
    """Whether `except wanted` takes `exception`, if that is known."""
    if isinstance(wanted, tuple):
        answers = [catches(each, exception) for each in wanted]
        return True if True in answers else None if None in answers else False
    if wanted is BaseException:
        return True
    if isinstance(exception, Opaque) or not isinstance(wanted, type):
        return None
    return wanted in type(exception).__mro__


def is_handled(exception: Any) -> bool:
    return any(catches(wanted, exception) is not False for wanted in run.handlers)
