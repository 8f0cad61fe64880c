"""Makes strings, of a bounded length. Programs name layers and write einops patterns with them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any, Final

from ..core.state import MAX_ITEMS, run
from ..core.values import ATOMS, OPAQUE, current

_LONG_NUMBER: Final = re.compile(r"\d{4}|\*")


def is_printable(value: Any, depth: int = 0) -> bool:
    """Whether it prints here as it does when the program runs."""
    if type(value) in (tuple, list):
        is_small = depth < 2 and len(value) <= 16 and current(value) is value
        return is_small and all(is_printable(each, depth + 1) for each in value)
    return type(value) in ATOMS and (type(value) not in (str, bytes) or len(value) * 16**depth <= MAX_ITEMS)


def is_modest(template: str) -> bool:
    """Whether no width or precision in a format is large."""
    return len(template) <= 1000 and not _LONG_NUMBER.search(template)


def limited(text: Any) -> Any:
    run.spend(len(text) // 64)
    return text if len(text) <= MAX_ITEMS else OPAQUE


def formatted(value: Any, spec: Any = "", conversion: str = "") -> Any:
    if not (is_printable(value) and type(spec) is str and is_modest(spec)):
        return OPAQUE
    try:
        return limited(
            format({"r": repr, "s": str, "a": ascii}[conversion](value) if conversion else value, spec)
        )
    except (TypeError, ValueError, OverflowError):
        return OPAQUE


def joined(separator: str, parts: Sequence[Any]) -> Any:
    if not all(type(each) is str for each in parts):
        return OPAQUE
    length = sum(map(len, parts)) + len(separator) * len(parts)
    return limited(separator.join(parts)) if length <= MAX_ITEMS else OPAQUE
