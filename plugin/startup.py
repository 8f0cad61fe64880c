"""Stops mypy with one line if the plugin could not do its job, since mypy would else report success."""

from __future__ import annotations

import re
import sys
from typing import NoReturn

OLDEST_MYPY, NEWEST_MYPY = (2, 0), (2, 5)


def _stop(reason: str) -> NoReturn:
    print(f"typedtensor: {reason}", file=sys.stderr)
    sys.exit(2)


def _try_rules() -> None:
    from typedtensor import float32, matmul
    from typedtensor._rules.symbolic import symbol

    from .abstract.evaluation import Call, outcome_of
    from .abstract.values import TensorValue

    rows, inner = symbol("rows"), symbol("inner")
    left, right, product = (
        TensorValue(frozenset([float32]), shape) for shape in ((rows, inner), (inner, 2), (rows, 2))
    )
    fitting, unfitting = (outcome_of(Call(matmul, pair)) for pair in ((left, right), (right, left)))
    if fitting.value != product or unfitting.error is None:
        raise fitting.fault or AssertionError("a matrix product is not checked as it should be")


def checked_plugin(version: str) -> type:
    """The plugin's class, for the mypy of that version."""
    if not OLDEST_MYPY <= tuple(map(int, re.findall(r"\d+", version)[:2])) <= NEWEST_MYPY:
        oldest, newest = (".".join(map(str, each)) for each in (OLDEST_MYPY, NEWEST_MYPY))
        _stop(f"the plugin works with mypy {oldest} to {newest}, not {version}; install typedtensor[mypy]")
    try:
        from .main import TypedTensorPlugin

        _try_rules()
    except Exception as fault:
        _stop(f"the plugin failed its check at start-up with {fault!r}; please report it")
    return TypedTensorPlugin
