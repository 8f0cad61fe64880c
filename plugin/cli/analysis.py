"""Follows one file, and sorts what was found by line."""

from __future__ import annotations

import ast
import os
from collections.abc import Iterator
from pathlib import Path

from ..chains import notes_for, spans_in
from ..follow import Span, follow
from .labels import label, together
from .listing import Findings


def _names_in(target: ast.expr) -> list[ast.expr]:
    if isinstance(target, (ast.Tuple, ast.List)):
        return [name for each in target.elts for name in _names_in(each)]
    return _names_in(target.value) if isinstance(target, ast.Starred) else [target]


def _targets(tree: ast.Module) -> Iterator[ast.expr]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Assign):
            yield node.targets[0]
        elif isinstance(node, (ast.AugAssign, ast.AnnAssign, ast.For)):
            yield node.target
        elif isinstance(node, ast.NamedExpr):
            yield node


def analyse(file: Path, source: str, tree: ast.Module, *, with_losses: bool) -> Findings:
    path = os.path.abspath(file)
    report, findings = follow(path, source, roots=[os.getcwd()]), Findings()
    values = {**report.expressions, **report.assignments}

    def span(node: ast.expr) -> Span:
        return Span(path, node.lineno, node.col_offset, node.end_lineno or 0, node.end_col_offset or 0)

    for target in sorted(_targets(tree), key=span):
        if text := together([label(values.get(span(each))) for each in _names_in(target)]):
            findings.labels.setdefault(target.lineno, []).append(text)
    for finding in report.findings:
        for place in spans_in(finding, path)[:1]:
            lines = [f"^ {finding.message}  [{finding.code}]", *(f"  {n}" for n in notes_for(finding, path))]
            findings.errors.setdefault(place.line, []).extend(lines)
    remarks = [(place, f"{reason}  [tensor-unknown]") for place, reason in report.losses if with_losses]
    remarks += [
        (place, f"typedtensor failed here with {fault}; please report it") for place, fault in report.faults
    ]
    for place, remark in remarks:
        if place.path == path:
            findings.remarks.setdefault(place.line, []).append(f"^ {remark}")
    return findings
