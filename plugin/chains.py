"""Places a finding in one file, and words the calls that led to it."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from .follow import Finding, Span

MAX_NOTES = 8
# Words a place, as seen from a file.
Where = Callable[[Span, str], str]


def spans_in(finding: Finding, path: str) -> list[Span]:
    """The finding's own place and then the calls that led there, as far as they lie in that file."""
    chain = [finding.span, *(call.span for call in reversed(finding.calls))]
    return [span for span in chain if span.path == path]


def is_same_mistake(finding: Finding, own: Finding) -> bool:
    """Whether a module has, in its `own` check, what a file that calls into it has found there."""
    is_same_way = finding.calls[len(finding.calls) - len(own.calls) :] == own.calls
    return finding.span == own.span and (is_same_way or finding.message == own.message)


def short_path(path: str) -> str:
    file = Path(path)
    return str(file.relative_to(Path.cwd()) if file.is_relative_to(Path.cwd()) else file)


def where(span: Span, path: str) -> str:
    return f"line {span.line}" if span.path == path else f"{short_path(span.path)}:{span.line}"


def notes_for(finding: Finding, path: str, where: Where = where) -> list[str]:
    notes = [f"In {call.callee}, called at {where(call.span, path)}" for call in reversed(finding.calls)]
    if len(notes) > MAX_NOTES:
        notes[MAX_NOTES - 2 : -1] = [f"Through {len(notes) - MAX_NOTES + 1} more calls"]
    return [f"At {where(finding.span, path)}"] * (finding.span.path != path) + notes
