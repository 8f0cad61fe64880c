"""Checks of values inside a kernel, which no rule can make."""

from __future__ import annotations

from typing import Any

from .._backends.backend import Array, Backend
from .._rules.errors import ArgumentError


def require_all(condition: Any, fact: str) -> None:
    if not (condition if isinstance(condition, bool) else condition.all()):
        raise ArgumentError(fact)


def _failures(xp: Backend, condition: Array) -> tuple[Array, Array]:
    return condition, ~condition


def _fail(_: int, fact: str) -> None:
    raise ArgumentError(fact)


def require_eventually(xp: Backend, condition: Any, fact: str) -> None:
    """`require_all`, for a kernel that can go on with bad values. A GPU raises at its next read."""
    is_array = not xp.reads_at_once and type(condition) is xp.ndarray and not xp.is_tracing
    if not (is_array and xp.screen(_failures, (condition,), (condition,), (_fail, fact))):
        require_all(condition, fact)
