"""`isinstance` for a hint. Under plain `@beartype`, it also binds sizes across the call being checked.

beartype has no hook for the start of a call, so what was seen is kept among the locals of its wrapper.
That relies on one private name. If the name changes, each value is checked alone.
"""

from __future__ import annotations

from functools import lru_cache
from types import FrameType
from typing import Any

from .._rules.solver import Conflict, solve
from .patterns import Mismatch, Pattern, Shaped, SizeValue, facts_of

_WRAPPER_LOCAL = "__beartype_func"
_SEEN = "__typedtensor_seen"


def complaint(pattern: Pattern, value: object, caller: FrameType | None, where: str = "it") -> str | None:
    """Why `value` does not fit, if it does not."""
    try:
        seen = (pattern, pattern.observe(value))
    except Mismatch as mismatch:
        return str(Conflict(mismatch.place(where), mismatch.reason, {}))
    call = _call_being_checked(caller)
    so_far = (*call.get(_SEEN, ()), seen)
    # Only a lone tensor or size is worth remembering: a container's summary can be large.
    judge = _remembered if isinstance(pattern, (Shaped, SizeValue)) else _disagreement
    message = judge(so_far, where)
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


def _disagreement(observations: tuple[tuple[Pattern, Any], ...], where: str) -> str | None:
    places = ["an earlier value"] * (len(observations) - 1) + [where]
    try:
        solve(
            fact for observation, place in zip(observations, places) for fact in facts_of(*observation, place)
        )
    except Conflict as conflict:
        return str(conflict)
    return None


_remembered = lru_cache(maxsize=4096)(_disagreement)
