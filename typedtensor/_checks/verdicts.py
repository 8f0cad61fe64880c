"""What is remembered of the calls that have passed, and how much."""

from __future__ import annotations

from typing import Any

from .._rules.solver import Conflict, Fact, Known, solve
from .patterns import Mismatch, Pattern

MAX_VERDICTS = 1024
# A call with more facts than this, from a long list of tensors, is not remembered.
MAX_FACTS = 256


class Verdict:
    """The arguments of a call fit together. `passed` holds the summaries of other values that fit them."""

    __slots__ = ("facts", "known", "passed", "results")

    def __init__(self, facts: list[Fact]) -> None:
        self.facts = facts
        self.known: Known = solve(facts)
        self.passed: set[tuple[Pattern, Any]] = set()
        # The fingerprints of results that have passed.
        self.results: set[Any] = set()

    def require(self, pattern: Pattern, value: object, where: str) -> None:
        """Raises `Conflict` unless `value` fits, together with the arguments."""
        try:
            seen = pattern.observe(value)
        except Mismatch as mismatch:
            raise Conflict(mismatch.place(where), mismatch.reason, self.known) from None
        if seen is not None and (pattern, seen) not in self.passed:
            facts = list(pattern.facts(seen, where))
            solve(self.facts + facts)
            if len(self.passed) >= MAX_VERDICTS:
                self.passed.clear()
            if len(facts) <= MAX_FACTS:
                self.passed.add((pattern, seen))


def is_small(summary: Any) -> bool:
    parts = [summary]
    for part in parts:
        parts += part if type(part) is tuple else ()
        if len(parts) > 4 * MAX_FACTS:
            return False
    return True
