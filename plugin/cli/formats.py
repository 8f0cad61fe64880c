"""Writes the outcome of a check for a person, for GitHub Actions, or for a program."""

from __future__ import annotations

import json
from collections.abc import Callable
from pathlib import Path
from typing import Final

from .checking import Message, Outcome


def _counted(count: int, noun: str) -> str:
    return f"{count or 'no'} {noun}{'s' * (count != 1)}"


def _summary(outcome: Outcome) -> str:
    found = f"Found {_counted(outcome.errors, 'error')} in {_counted(outcome.files, 'file')}"
    return f"{found}{', but not everything could be read' * bool(outcome.failures)}. {outcome.coverage}\n"


def _line(each: Message) -> str:
    place = f"{each.path}{f':cell {each.cell}' if each.cell else ''}:{each.line}:{each.column}"
    rows = [f"{each.severity}: {each.message}  [{each.code}]", *(f"note: {note}" for note in each.notes)]
    return "".join(f"{place}: {row}\n" for row in rows)


def _escaped(text: object, also: str = "") -> str:
    return str(text).translate({ord(each): f"%{ord(each):02X}" for each in f"%\r\n{also}"})


def _annotation(each: Message) -> str:
    place: dict[str, object] = {"file": Path(each.path).as_posix(), "title": each.code}
    # GitHub shows a notebook as JSON, whose lines are not the cell's.
    if not each.cell:
        place |= {"line": each.line, "endLine": each.end_line}
        place |= {"col": each.column, "endColumn": each.end_column} if each.line == each.end_line else {}
    properties = ",".join(f"{name}={_escaped(value, ':,')}" for name, value in place.items())
    return f"::{each.severity} {properties}::{_escaped(_line(each).rstrip())}\n"


def _json(outcome: Outcome) -> str:
    held = {
        "messages": [each._asdict() for each in outcome.messages],
        "failures": outcome.failures,
        "files": outcome.files,
        "tensor_assignments": outcome.coverage.total,
        "known_shapes": outcome.coverage.known,
    }
    return json.dumps(held, indent=2) + "\n"


FORMATS: Final[dict[str, Callable[[Outcome], str]]] = {
    "text": lambda outcome: "".join(map(_line, outcome.messages)) + _summary(outcome),
    "github": lambda outcome: "".join(map(_annotation, outcome.messages)) + _summary(outcome),
    "json": _json,
}
