"""The findings that a file answers for."""

from __future__ import annotations

import linecache
import re
from collections.abc import Iterator, Sequence
from typing import Final

from ..chains import spans_in
from ..follow import Finding, Report, Span

_IGNORE: Final = re.compile(r"#\s*type:\s*ignore(?:\[([^]]*)\])?")
_LIBRARY: Final = re.compile(r"\s*(import|from)\s.*\b(torch|typedtensor)\b")


def _is_ignored(finding: Finding, path: str, lines: Sequence[str]) -> bool:
    """As under mypy, the comment may be at the finding or at any call that led to it."""
    for span in (finding.span, *(call.span for call in finding.calls)):
        linecache.checkcache(span.path)
        held = lines if span.path == path else linecache.getlines(span.path)
        for comment in _IGNORE.finditer("\n".join(held[span.line - 1 : span.end_line])):
            if comment[1] is None or finding.code in re.split(r"[,\s]+", comment[1]):
                return True
    return False


def errors_in(report: Report, path: str, lines: Sequence[str]) -> Iterator[tuple[Span, Finding]]:
    """Each with its innermost place in that file. A file that has nothing to do with tensors has none."""
    if report.expressions or any(map(_LIBRARY.match, lines)):
        for finding in report.findings:
            if (places := spans_in(finding, path)) and not _is_ignored(finding, path, lines):
                yield places[0], finding


def fault_text(fault: str) -> str:
    return f"typedtensor failed here with {fault}; please report it"
