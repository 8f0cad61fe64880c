"""Lays out a file with what was found in it."""

from __future__ import annotations

from dataclasses import dataclass, field

# A longer label gets a row of its own.
MAX_MARGIN = 40
_DIM, _CYAN, _RED, _YELLOW = "2", "36", "31", "33"


class Failure(Exception):
    """The file cannot be checked. The message is one line."""


@dataclass
class Findings:
    """By line number."""

    labels: dict[int, list[str]] = field(default_factory=dict)
    errors: dict[int, list[str]] = field(default_factory=dict)
    remarks: dict[int, list[str]] = field(default_factory=dict)


def listing(source: str, findings: Findings, *, colour: bool) -> str:
    def painted(text: str, style: str) -> str:
        return f"\033[{style}m{text}\033[0m" if colour and text.strip() else text

    # `splitlines` would also split at characters that Python does not count as line ends.
    lines = source.removesuffix("\n").split("\n") if source else []
    labels = {number: "; ".join(found) for number, found in findings.labels.items()}
    margin = max((len(each) for each in labels.values() if len(each) <= MAX_MARGIN), default=0)
    digits = len(str(len(lines)))

    def row(label: str, number: int | str, text: str) -> str:
        return (
            f"{painted(label.rjust(margin), _CYAN)} {painted(f'{number:>{digits}} |', _DIM)} {text}".rstrip()
        )

    rows = []
    for number, line in enumerate(lines, 1):
        label = labels.get(number, "")
        if len(label) > margin:
            rows.append(painted(label, _CYAN))
        rows.append(row(label if len(label) <= margin else "", number, line))
        indent = line[: len(line) - len(line.lstrip())]
        for found, style in ((findings.errors, _RED), (findings.remarks, _YELLOW)):
            rows += [row("", "", indent + painted(each, style)) for each in found.get(number, [])]
    return "".join(f"{each}\n" for each in rows)
