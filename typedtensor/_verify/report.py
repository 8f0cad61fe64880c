"""What `verify` returns, and what it raises."""

from __future__ import annotations

import html
import textwrap
from dataclasses import dataclass
from typing import NamedTuple

from .._rules.errors import VerificationError

CHECKS = ("sizes", "device", "dtypes", "batch", "causal", "gradients", "registration", "evaluation")

_HEADINGS = ("module", "class", "result", "parameters")


class Finding(NamedTuple):
    check: str
    fault: str
    # The submodule and the user's line where the fault enters, and that line's text.
    where: str
    source: str
    fix: str

    def __str__(self) -> str:
        lines = [f"at {self.where}", *([f"    {self.source}"] if self.source else []), f"fix: {self.fix}"]
        return f"{self.check}: {self.fault}\n" + textwrap.indent("\n".join(lines), "    ")


class Row(NamedTuple):
    path: str
    kind: str
    result: str
    parameters: int


@dataclass(frozen=True, repr=False)
class Report:
    """A model's submodules with their results, and what `verify` did. It prints as a table."""

    model: str
    # The dtype and sizes of each input, and the sizes that the table was made with.
    inputs: dict[str, str]
    sizes: dict[str, int]
    rows: tuple[Row, ...]
    passed: tuple[str, ...]
    # Why each other check was not made.
    skipped: dict[str, str]
    notes: tuple[str, ...]

    def _title(self) -> str:
        inputs = ", ".join(f"{name}: {text}" for name, text in self.inputs.items())
        sizes = ", ".join(f"{name} = {value}" for name, value in self.sizes.items())
        return f"{self.model}({inputs})" + (f" with {sizes}" if sizes else "")

    def _cells(self) -> list[tuple[str, ...]]:
        return [(row.path, row.kind, row.result, f"{row.parameters:,}") for row in self.rows]

    def _summary(self) -> list[str]:
        skipped = [f"skipped {check}: {reason}" for check, reason in self.skipped.items()]
        return [
            f"passed: {', '.join(self.passed) or 'nothing'}",
            *skipped,
            *(f"note: {each}" for each in self.notes),
        ]

    def __repr__(self) -> str:
        cells = [_HEADINGS, *self._cells()]
        widths = [max(map(len, column)) for column in zip(*cells)]
        table = ["  ".join([*map(str.ljust, row[:-1], widths), row[-1].rjust(widths[-1])]) for row in cells]
        return "\n".join([self._title(), "", *table, "", *self._summary()])

    def _repr_html_(self) -> str:
        def line(tag: str, cells: tuple[str, ...]) -> str:
            pairs = zip(("left", "left", "left", "right"), map(html.escape, cells))
            return (
                "<tr>"
                + "".join(f'<{tag} style="text-align: {side}">{text}</{tag}>' for side, text in pairs)
                + "</tr>"
            )

        body = "".join(line("td", each) for each in self._cells())
        return (
            f"<table><caption>{html.escape(self._title())}</caption><thead>{line('th', _HEADINGS)}</thead>"
            f"<tbody>{body}</tbody></table><p>{'<br>'.join(map(html.escape, self._summary()))}</p>"
        )


def failure(report: Report, findings: list[Finding]) -> VerificationError:
    count = f"{len(findings)} fault{'s' * (len(findings) > 1)}"
    error = VerificationError("\n\n".join([f"{count} in {report._title()}", *map(str, findings)]))
    error.findings, error.report = tuple(findings), report
    return error
