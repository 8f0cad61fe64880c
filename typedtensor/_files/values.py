"""What both writers do with the values that they meet."""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np

from .._rules.errors import ArgumentTypeError

# The keys that lead from the saved object to a value.
Trail: TypeAlias = tuple[object, ...]


def place_of(trail: Trail) -> str:
    return "obj" + "".join(f"[{key!r}]" for key in trail)


def python_number(value: Any) -> Any:
    """A NumPy number as Python's own. Anything else is returned as it is."""
    if isinstance(value, np.generic) and value.dtype.kind in "biufc":
        return {"b": bool, "f": float, "c": complex}.get(value.dtype.kind, int)(value)
    return value


def no_saved_form(value: object, trail: Trail) -> ArgumentTypeError:
    advice = "; save its state_dict()" if hasattr(value, "state_dict") else ""
    advice = "; make it a tensor" if isinstance(value, np.ndarray) else advice
    return ArgumentTypeError(
        f"{place_of(trail)} is of type {type(value).__name__}, which has no saved form{advice}"
    )
