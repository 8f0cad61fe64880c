"""What following a file gives. It holds plain values only, so it keeps nothing of the run alive."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Final, NamedTuple

from ..abstract.values import Value

# The identities of the symbols in a report. A size variable has its `TypeVar`'s name, and any other symbol
# is named after where it comes from, such as `width` or `config.n_embd`.
VARIABLE: Final = "variable"
ARGUMENT: Final = "argument"


class Span(NamedTuple):
    """As in `ast`: lines count from 1, and columns are offsets in UTF-8 that count from 0."""

    path: str
    line: int
    column: int
    end_line: int
    end_column: int


class CallSite(NamedTuple):
    span: Span
    # What was called there, such as `Block.forward`.
    callee: str


@dataclass(frozen=True)
class Finding:
    # The innermost place in the project's code, which may be in an imported module.
    span: Span
    # `tensor-shape`, `tensor-dtype`, `tensor-broadcast`, `tensor-reshape`, `tensor-squeeze`, or mypy's own
    # `attr-defined`, `arg-type`, `call-arg`, `index`, `operator`, `misc`, `name-defined`,
    # `return-value` and `assignment`.
    code: str
    message: str
    # The calls that led there, outermost first.
    calls: tuple[CallSite, ...] = ()


class Loss(NamedTuple):
    """A place where a tensor of known shape goes in, and something unknown comes out."""

    span: Span
    reason: str


@dataclass(frozen=True)
class Report:
    findings: tuple[Finding, ...] = ()
    # For the followed file alone: each target of an assignment, and each expression, that held a tensor or a
    # size. A value is in the function's own terms where its annotations gave any, and else the script's.
    # An assignment has the first value that it was seen to have, and an expression one that covers them all.
    assignments: Mapping[Span, Value] = field(default_factory=dict)
    expressions: Mapping[Span, Value] = field(default_factory=dict)
    losses: tuple[Loss, ...] = ()
    # Every file that was read, the followed one included, with the SHA-256 of its text.
    sources: Mapping[str, str] = field(default_factory=dict)
    # The expressions that passed only by solving for a size, or as a requirement on callers.
    assumed: frozenset[Span] = frozenset()
    # Where a bug of the follower's own cut a start short.
    faults: tuple[Loss, ...] = ()
    # The targets that were only ever assigned something unknown, which may be a tensor.
    unknown: frozenset[Span] = frozenset()
