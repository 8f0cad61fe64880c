"""What the editor shows on one text, and how that moves with the text."""

from __future__ import annotations

import ast
from collections.abc import Callable, Container
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher

from ..display.assignments import assignments_in, span_of, value_of
from ..display.errors import errors_in
from ..display.labels import label
from ..display.programs import Program
from ..follow import Finding, Report, Span


def before(line: str, column: int) -> bytes:
    """A span's columns count bytes."""
    return line.encode(errors="surrogatepass")[:column]


def _shared(first: list[str], second: list[str]) -> int:
    return next((n for n, (a, b) in enumerate(zip(first, second)) if a != b), min(len(first), len(second)))


def _new_numbers(old: list[str], new: list[str]) -> dict[int, int]:
    """Where each line has gone that is still there, even if it was edited."""
    head = _shared(old, new)
    tail = _shared(old[head:][::-1], new[head:][::-1])
    middle = SequenceMatcher(None, old[head : len(old) - tail], new[head : len(new) - tail])
    runs = [(0, 0, head), (len(old) - tail, len(new) - tail, tail)]
    runs += [(head + a, head + b, min(end - a, stop - b)) for _, a, end, b, stop in middle.get_opcodes()]
    return {a + n: b + n for a, b, count in runs for n in range(1, count + 1)}


def _moved_finding(finding: Finding, move: Callable[[Span], Span | None]) -> Finding | None:
    span = move(finding.span)
    calls = tuple(call._replace(span=place) for call in finding.calls if (place := move(call.span)))
    return replace(finding, span=span, calls=calls) if span and len(calls) == len(finding.calls) else None


@dataclass(frozen=True)
class Marks:
    path: str
    lines: list[str] = field(default_factory=list)
    hints: dict[Span, str] = field(default_factory=dict)
    hovers: dict[Span, str] = field(default_factory=dict)
    errors: dict[tuple[Span, str], Finding] = field(default_factory=dict)

    def moved(self, lines: list[str]) -> Marks:
        """These marks on an edited text. One stays if its line is the same as far as the mark goes."""
        numbers = _new_numbers(self.lines, lines)

        def is_kept(line: int, column: int) -> bool:
            if line not in numbers:
                return False
            old, new = self.lines[line - 1], lines[numbers[line] - 1]
            return old == new or before(old, column) == before(new, column)

        def move(span: Span) -> Span | None:
            if span.path != self.path:
                return span
            if is_kept(span.line, span.column) and is_kept(span.end_line, span.end_column):
                return Span(
                    span.path, numbers[span.line], span.column, numbers[span.end_line], span.end_column
                )
            return None

        hints, hovers = (
            {place: text for span, text in texts.items() if (place := move(span))}
            for texts in (self.hints, self.hovers)
        )
        errors = {
            (place, code): finding
            for (span, code), each in self.errors.items()
            if (place := move(span)) and (finding := _moved_finding(each, move))
        }
        return Marks(self.path, lines, hints, hovers, errors)

    def updated(self, new: Marks, fresh: Container[int]) -> Marks:
        """With the marks of a run on the same text that started only at the `fresh` lines."""

        def merged(held: dict[Span, str], found: dict[Span, str]) -> dict[Span, str]:
            kept = {span: text for span, text in held.items() if span.line not in fresh}
            return kept | {span: text for span, text in found.items() if span.line in fresh}

        def is_fresh(finding: Finding) -> bool:
            spans = (finding.span, *(call.span for call in finding.calls))
            return any(span.path == self.path and span.line in fresh for span in spans)

        errors = new.errors | {key: each for key, each in self.errors.items() if not is_fresh(each)}
        return Marks(
            self.path, new.lines, merged(self.hints, new.hints), merged(self.hovers, new.hovers), errors
        )

    def hover_at(self, line: int, column: int) -> Span | None:
        """The innermost."""
        around = [each for each in self.hovers if each[1:3] <= (line, column) < each[3:]]
        return max(around, key=lambda each: (each[1:3], -each.end_line, -each.end_column), default=None)


def marks_of(program: Program, report: Report) -> Marks:
    path = program.path
    hints = {
        span_of(target, path): text
        for each in assignments_in(program.tree)
        # An annotation stands where its hint would.
        if not isinstance(each.statement, ast.AnnAssign)
        for target in each.targets
        if (text := label(value_of(target, each, report, path)))
    }
    values = {**report.expressions, **report.assignments}
    hovers = {span: f"unknown: {reason}" for span, reason in report.losses}
    hovers |= {span: text for span, value in values.items() if (text := label(value))}
    errors = {(span, each.code): each for span, each in errors_in(report, path, program.lines)}
    return Marks(path, program.lines, hints, hovers, errors)
