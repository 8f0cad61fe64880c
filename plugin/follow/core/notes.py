"""What one pass has seen, and how the passes add up to a report."""

from __future__ import annotations

import ast
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import NamedTuple

from ...abstract.values import Value
from ..report import Finding, Span

# An operation, as the chain of calls that led to it and its node.
Place = tuple[int, int]


class Failure(NamedTuple):
    finding: Finding
    # Where it is, and each call that led there. A call is passed as a whole where its result is remembered.
    places: frozenset[Place]
    # Whether it counts only if no path gets past the place.
    is_tentative: bool
    # The path that it is on. That an earlier layer or turn got past the place on this same path is no excuse.
    path: Hashable = None
    # Whether all its sizes are known. Then a path that got past with unknown ones is no excuse either.
    is_exact: bool = False


class Success(NamedTuple):
    place: Place
    path: Hashable
    is_exact: bool


@dataclass
class Notes:
    failures: list[Failure] = field(default_factory=list)
    passed: set[Success] = field(default_factory=set)
    # The distinct values of each node, in order: in the function that was started at, and in any other.
    own: dict[ast.AST, dict[Value, None]] = field(default_factory=dict)
    others: dict[ast.AST, dict[Value, None]] = field(default_factory=dict)
    losses: dict[Span, str] = field(default_factory=dict)
    assumed: set[Span] = field(default_factory=set)

    def absorb(self, other: Notes) -> None:
        self.failures += other.failures
        self.passed |= other.passed
        self.losses = other.losses | self.losses
        self.assumed |= other.assumed
        for held, added in ((self.own, other.own), (self.others, other.others)):
            for node, values in added.items():
                held.setdefault(node, {}).update(values)

    def findings(self) -> list[Finding]:
        stopped = {(place, each.path) for each in self.failures for place in each.places}
        through = [each for each in self.passed if (each.place, each.path) not in stopped] if stopped else []
        excuses = {
            False: {each.place for each in through},
            True: {each.place for each in through if each.is_exact},
        }
        return [
            each.finding
            for each in self.failures
            if not (each.is_tentative and each.places & excuses[each.is_exact])
        ]
