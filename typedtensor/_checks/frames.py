"""`isinstance` for a hint. Under plain `@beartype`, it also binds sizes across the call being checked.

beartype has no hook for the start of a call, so what was seen is kept among the locals of its wrapper.
That relies on one private name. If the name changes, each value is checked alone.
"""

from __future__ import annotations

from functools import lru_cache
from types import FrameType
from typing import Any

from .patterns import Mismatch, Pattern
from .solver import Conflict, solve

_WRAPPER_LOCAL = "__beartype_func"
_SEEN = "__typedtensor_seen"


def complaint(pattern: Pattern, value: object, caller: FrameType | None) -> str | None:
    """Why `value` does not fit, if it does not."""
    try:
        seen = (pattern, pattern.observe(value))
    except Mismatch as mismatch:
        return str(Conflict(mismatch.place("it"), mismatch.reason, {}))
    call = _call_being_checked(caller)
    so_far = (*call.get(_SEEN, ()), seen)
    message = _disagreement(so_far)
    if message is None:
        call[_SEEN] = tuple(dict.fromkeys(so_far))
    return message


def _call_being_checked(frame: FrameType | None) -> Any:
    # To word a violation, beartype repeats the check from further down in its own code.
    while frame is not None:
        if _WRAPPER_LOCAL in frame.f_code.co_varnames:
            return frame.f_locals
        if not frame.f_globals.get("__name__", "").startswith("beartype."):
            break
        frame = frame.f_back
    return {}


@lru_cache(maxsize=4096)
def _disagreement(observations: tuple[tuple[Pattern, Any], ...]) -> str | None:
    places = ["an earlier value"] * (len(observations) - 1) + ["it"]
    try:
        solve(
            fact
            for (pattern, seen), where in zip(observations, places)
            for fact in pattern.facts(seen, where)
        )
    except Conflict as conflict:
        return str(conflict)
    return None
