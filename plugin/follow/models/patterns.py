"""`re`, with which some models read their settings from strings. Only matches that must be quick are made."""

from __future__ import annotations

import re
from functools import partial
from typing import Any, Final

from ..core.natives import method, models
from ..core.state import run
from ..core.values import Opaque

_MAX_TEXT: Final = 64
# A repeated group, or many repeats and choices, could take exponential time.
_MAY_BE_SLOW: Final = re.compile(r"\)[*+]|\{|([*+].*){4}|([?|].*){7}", re.DOTALL)


class Match(Opaque):
    found: re.Match[str]


def _search(name: str, pattern: Any, *texts: Any) -> Any:
    if not all(type(each) is str and len(each) <= _MAX_TEXT for each in (pattern, *texts)):
        raise TypeError
    if _MAY_BE_SLOW.search(pattern):
        raise ValueError
    run.spend(len(texts[-1]) ** sum(map(pattern.count, "*+")) // 64 if texts else 0)
    try:
        result = getattr(re, name)(pattern, *texts)
    except (re.error, IndexError):
        raise ValueError from None
    if isinstance(result, re.Match):
        return Match(found=result)
    return run.journal.born(result) if isinstance(result, list) else result


for _name in ("split", "findall", "sub", "match", "search", "fullmatch"):
    models(f"re.{_name}")(partial(_search, _name))


@method(Match, "group __getitem__")
def _group(match: Match, which: Any = 0) -> Any:
    if type(which) is not int or not 0 <= which <= match.found.re.groups:
        raise ValueError
    return match.found[which]


method(Match, "groups")(lambda match: match.found.groups())
method(Match, "__bool__")(lambda match: True)
