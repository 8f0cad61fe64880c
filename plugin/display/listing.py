"""Lays out a program with its shapes in the margin, and its errors under their lines."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from ..chains import Where, notes_for
from ..follow import Report, Span
from .assignments import assignments_in, value_of
from .errors import errors_in, fault_text
from .labels import label, together
from .programs import Program

# A longer label gets a row of its own.
MAX_MARGIN = 40
_DIM, _CYAN, _RED, _YELLOW = "2", "36", "31", "33"


def _labels(program: Program, report: Report) -> dict[int, str]:
    found = defaultdict(list)
    for each in assignments_in(program.tree):
        if text := together([label(value_of(target, each, report, program.path)) for target in each.targets]):
            found[each.targets[0].lineno].append(text)
    return {line: "; ".join(texts) for line, texts in found.items()}


def _remarks(
    program: Program, report: Report, where: Where, with_losses: bool
) -> Iterator[tuple[Span, str, str]]:
    for span, finding in errors_in(report, program.path, program.lines):
        yield span, f"^ {finding.message}  [{finding.code}]", _RED
        yield from ((span, f"  {note}", _RED) for note in notes_for(finding, program.path, where))
    if with_losses:
        yield from ((span, f"^ {reason}  [tensor-unknown]", _YELLOW) for span, reason in report.losses)
    yield from ((span, f"^ {fault_text(fault)}", _YELLOW) for span, fault in report.faults)


def listing(program: Program, report: Report, where: Where, *, with_losses: bool, colour: bool) -> str:
    def painted(text: str, style: str) -> str:
        return f"\033[{style}m{text}\033[0m" if colour and text.strip() else text

    labels, remarks = _labels(program, report), defaultdict(list)
    for span, text, style in _remarks(program, report, where, with_losses):
        remarks[span.path, span.line].append(painted(text, style))
    margin = max((len(each) for each in labels.values() if len(each) <= MAX_MARGIN), default=0)
    places = [program.place(number) for number in range(1, len(program.lines) + 1)]
    digits = len(str(max((line for _, line in places), default=0)))

    def row(label: str, number: int | str, text: str) -> str:
        return (
            f"{painted(label.rjust(margin), _CYAN)} {painted(f'{number:>{digits}} |', _DIM)} {text}".rstrip()
        )

    rows = []
    for number, (line, (cell, number_in_cell)) in enumerate(zip(program.lines, places), 1):
        if cell and number_in_cell == 1:
            rows.append(painted(f"{'':{margin}} cell {cell}", _DIM))
        label = labels.get(number, "")
        if len(label) > margin:
            rows.append(painted(label, _CYAN))
        rows.append(row(label if len(label) <= margin else "", number_in_cell, line))
        indent = line[: len(line) - len(line.lstrip())]
        rows += [row("", "", indent + each) for each in remarks.get((program.path, number), ())]
    return "".join(f"{each}\n" for each in rows)
