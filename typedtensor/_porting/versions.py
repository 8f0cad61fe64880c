"""A version string that compares by its numbers, as libraries expect when they gate features."""

from __future__ import annotations

import itertools
import operator
import re
from collections.abc import Callable
from typing import Any

# The first three numbers are those of the PyTorch whose API this release follows.
RELEASE = "2.13.0.1"


def _numbers(version: object) -> list[int] | None:
    text = ".".join(map(str, version)) if isinstance(version, (tuple, list)) else str(version)
    found = re.match(r"v?(\d+(?:\.\d+)*)", text)
    return found and [int(each) for each in found[1].split(".")]


def _comparison(compare: Callable[[Any, Any], bool]) -> Callable[[str, object], bool]:
    def method(self: str, other: object) -> bool:
        own, others = _numbers(self), _numbers(other)
        if own is None or others is None:
            return compare(str(self), other)
        return compare(*zip(*itertools.zip_longest(own, others, fillvalue=0)))

    return method


class Version(str):
    """Compares with strings such as "2.4", with tuples such as (2, 4), and with `packaging`'s versions."""

    __slots__ = ()
    __eq__ = _comparison(operator.eq)
    __ne__ = _comparison(operator.ne)
    __lt__ = _comparison(operator.lt)
    __le__ = _comparison(operator.le)
    __gt__ = _comparison(operator.gt)
    __ge__ = _comparison(operator.ge)
    __hash__ = str.__hash__
