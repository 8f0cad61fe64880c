"""Checks every script and notebook of a project."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatch
from pathlib import Path
from typing import Final, NamedTuple

from ..chains import is_same_mistake, notes_for, short_path
from ..display.assignments import Coverage, coverage
from ..display.errors import errors_in, fault_text
from ..display.programs import Failure, Program, read, roots_of
from ..follow import Finding, Span, follow

# Beside hidden folders and environments, these hold others' code.
_INSTALLED: Final = ("site-packages", "node_modules")
_ENVIRONMENT_MARKS: Final = ("pyvenv.cfg", "conda-meta")


class Message(NamedTuple):
    path: str
    # None outside a notebook. Lines count from 1 within the cell or file, and columns in characters from 1.
    cell: int | None
    line: int
    column: int
    end_line: int
    end_column: int
    severity: str
    code: str
    message: str
    notes: list[str]


@dataclass
class Outcome:
    messages: list[Message] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    files: int = 0
    coverage: Coverage = field(default_factory=Coverage)

    @property
    def errors(self) -> int:
        return sum(each.severity == "error" for each in self.messages)


def _is_others(folder: Path) -> bool:
    return folder.name in _INSTALLED or any(os.path.exists(folder / mark) for mark in _ENVIRONMENT_MARKS)


def _files(given: Path, excluded: Sequence[str], failures: list[str]) -> Iterator[Path]:
    def is_excluded(path: Path) -> bool:
        relative = Path(short_path(os.path.abspath(path)))
        names = [*relative.parts, *(each.as_posix() for each in (relative, *relative.parents[:-1]))]
        return any(fnmatch(name, Path(pattern).as_posix()) for name in names for pattern in excluded)

    def is_wanted(path: Path) -> bool:
        return not (path.name.startswith(".") or is_excluded(path))

    if not os.path.isdir(given):
        if not is_excluded(given):
            yield given
        return
    for top, folders, names in os.walk(
        given, onerror=lambda e: failures.append(f"{e.filename}: {e.strerror}")
    ):
        folders[:] = sorted(n for n in folders if is_wanted(Path(top, n)) and not _is_others(Path(top, n)))
        files = [Path(top, name) for name in sorted(names)]
        yield from (each for each in files if each.suffix in (".py", ".ipynb") and is_wanted(each))


def _message(program: Program, span: Span, severity: str, code: str, text: str, notes: list[str]) -> Message:
    def column(line: int, offset: int) -> int:
        return len(program.lines[line - 1].encode()[:offset].decode(errors="ignore")) + 1

    (cell, line), (_, end_line) = program.place(span.line), program.place(span.end_line)
    start, end = column(span.line, span.column), column(span.end_line, span.end_column)
    return Message(short_path(span.path), cell, line, start, end_line, end, severity, code, text, notes)


def check(
    paths: Sequence[Path], excluded: Sequence[str], ignored: Sequence[str], with_losses: bool
) -> Outcome:
    outcome = Outcome()
    roots = roots_of(".", *filter(os.path.isdir, paths))
    files = {
        os.path.abspath(each): each for path in paths for each in _files(path, excluded, outcome.failures)
    }
    # Each message, with its finding if that is in another file.
    found: list[tuple[Message, Finding | None]] = []
    own: list[Finding] = []
    for path, file in files.items():
        try:
            program = read(file)
        except Failure as failure:
            outcome.failures.append(str(failure))
            continue
        report = follow(path, program.python, roots)
        outcome.files += 1
        outcome.failures += program.failures
        outcome.coverage = outcome.coverage.plus(coverage(program.tree, report, path))
        for span, finding in errors_in(report, path, program.lines):
            notes = notes_for(finding, path, program.where)
            message = _message(program, span, "error", finding.code, finding.message, notes)
            found.append((message, None if span == finding.span else finding))
            own += [finding] * (span == finding.span)
        remarks = [(span, "tensor-unknown", reason) for span, reason in report.losses if with_losses]
        remarks += [(span, "misc", fault_text(fault)) for span, fault in report.faults if span.path == path]
        found += [(_message(program, span, "warning", code, text, []), None) for span, code, text in remarks]
    # What is wrong whoever calls is told once, in its own file.
    kept = [
        message
        for message, cause in found
        if message.code not in ignored and not (cause and any(is_same_mistake(cause, each) for each in own))
    ]
    outcome.messages = sorted(kept, key=lambda each: (each.path, each.cell or 0, each.line, each.column))
    return outcome
