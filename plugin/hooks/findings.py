"""Reports what the follower finds in a file, once mypy's types have had their say."""

from __future__ import annotations

import linecache
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import TypeAlias, cast

from mypy import errorcodes
from mypy.checker import TypeChecker
from mypy.errors import ErrorInfo
from mypy.nodes import Context
from mypy.plugin import FunctionContext
from mypy.types import Type

from ..abstract.values import Constant, Items, TensorValue, Value
from ..chains import is_same_mistake, notes_for, spans_in
from ..follow import Finding, Report, Span, follow
from ..translate import symbols
from ..translate.spelling import spelled
from . import marker
from .pytorch import CROSSING
from .sites import CODES, note_fault

Place: TypeAlias = tuple[int, int, int, int]

_OURS = frozenset(code.code for code in CODES.values())
# mypy's own codes for a tensor of the wrong type.
_MISMATCHES = frozenset(("arg-type", "assignment", "return-value", "list-item", "dict-item", "misc"))
_REFUSALS = (errorcodes.ARG_TYPE, errorcodes.CALL_OVERLOAD, errorcodes.OPERATOR, errorcodes.LIST_ITEM)
# As mypy writes them in an error.
_OUR_CLASS = re.compile(r"\w(Tensor|Parameter)\dD|\bAny\w*Tensor|Tensor\[\*")
_PYTORCHS_CLASS = re.compile(r"\bTensor\b(?!\[)")
_JOINED_TENSORS = re.compile(
    r'got "[^"]*(Tensor[^"]* \| |(Floating|Integral|Integer|\b)Tensor\dD)[^"]*", expected "[^"]*Tensor\dD'
)
_REVEALED = "Revealed type is "
# A class that says something of a tensor's dtype or rank.
_TELLING_CLASS = re.compile(r"typedtensor\.(?!_static\.AnyTensor\b|_core\.tensor\.base\.Tensor\[\*tuple)")


def _place(info: ErrorInfo) -> Place:
    return info.line, info.column, info.end_line, info.end_column


def _lines(span: Span) -> range:
    return range(span.line, span.end_line + 1)


def _is_about_tensors(info: ErrorInfo) -> bool:
    code = info.code.code if info.code and info.severity == "error" else ""
    return code in _OURS or (code in _MISMATCHES and bool(re.search(r"Tensor|Dim\[", info.message)))


def _is_known(value: object) -> bool:
    if isinstance(value, Items):
        return all(map(_is_known, value.items))
    if not isinstance(value, TensorValue):
        return isinstance(value, Constant)
    return len(value.dtypes) == 1 and all(isinstance(size, int) for size in value.shape)


def _locate(module: str) -> Path | None:
    """The follower reads only what mypy has read, since mypy would not notice an edit to anything else."""
    file = symbols.module(module)
    if file is None:
        return None
    path = Path(os.path.abspath(file.path))
    return path if marker.of(file) else path / "__init__.py" if path.is_dir() else None


@dataclass
class _Reporter:
    checker: TypeChecker
    path: str
    report: Report

    @property
    def _said(self) -> list[ErrorInfo]:
        errors = self.checker.errors
        return errors.error_info_map.get(errors.file, [])

    def _values(self) -> Mapping[Place, Value]:
        return {span[1:]: value for span, value in self.report.expressions.items()}

    def withdraw_false_alarms(self) -> None:
        """A type is the join of every branch, while the follower knows which branches go together."""
        values = self._values()
        doubtful = {line for each in self.report.findings for line in self._own_lines(each)}
        doubtful |= {span.line for span in self.report.assumed if span.path == self.path}
        wrong = {
            info.line
            for info in self._said
            if info.code == errorcodes.RETURN_VALUE and _JOINED_TENSORS.search(info.message)
            if info.line not in doubtful and _is_known(values.get(_place(info)))
        }
        self._said[:] = [
            info for info in self._said if not (info.line in wrong and info.code == errorcodes.RETURN_VALUE)
        ]

    def reveal_shapes(self) -> None:
        """Where a type says nothing of a tensor, as PyTorch's never does, the follower's is revealed."""
        values = self._values()
        for info in self._said:
            is_silent = info.message.startswith(_REVEALED) and not _TELLING_CLASS.search(info.message)
            if is_silent and (text := spelled(values.get(_place(info)))):
                info.message = f'{_REVEALED}"{text}"'

    def explain_crossings(self) -> None:
        """mypy's words for one library's tensor in the place of the other's do not say whose they are."""
        for error in [info for info in self._said if info.code in _REFUSALS and info.severity == "error"]:
            text = " ".join(info.message for info in self._said if _place(info) == _place(error))
            if _OUR_CLASS.search(text) and _PYTORCHS_CLASS.search(text):
                self.checker.errors.note_for_info(self.checker.errors.file, error, CROSSING, error.code)

    def _own_lines(self, finding: Finding) -> list[int]:
        return [line for span in spans_in(finding, self.path) for line in _lines(span)]

    def _say(self, span: Span, message: str, code: str, lines: Iterable[int]) -> ErrorInfo:
        return self.checker.errors.report(
            span.line,
            span.column,
            message,
            errorcodes.error_codes[code],
            origin_span=lines,
            end_line=span.end_line,
            end_column=span.end_column,
        )

    def add_findings(self) -> None:
        errors, followed = self.checker.errors, cache(partial(follow, locate=_locate))
        taken = {(info.line, info.code.code) for info in self._said if info.code and info.severity == "error"}
        # A mistake that the types have found, even if it is ignored, is not told again in other words.
        covered = {info.line for info in self._said if _is_about_tensors(info)}
        covered |= {
            line for line, codes in errors.used_ignored_lines[errors.file].items() if _OURS & {*codes}
        }
        for finding in self.report.findings:
            spans, lines = spans_in(finding, self.path), self._own_lines(finding)
            if not spans or covered.intersection(lines) or (spans[0].line, finding.code) in taken:
                continue
            if finding.span.path != self.path and _is_settled_there(finding, followed(finding.span.path)):
                continue
            taken.add((spans[0].line, finding.code))
            error = self._say(spans[0], finding.message, finding.code, lines)
            for note in notes_for(finding, self.path):
                errors.report(
                    error.line, error.column, note, severity="note", origin_span=lines, parent_error=error
                )

    def add_losses(self) -> None:
        for span, reason in self.report.losses:
            if span.path == self.path:
                self._say(span, reason, CODES["unknown"].code, _lines(span))


def _is_settled_there(finding: Finding, own: Report) -> bool:
    """Whether the module that a finding lies in has it too, whoever calls, or says to ignore it."""
    linecache.checkcache(finding.span.path)
    text = "".join(linecache.getline(finding.span.path, line) for line in _lines(finding.span))
    is_ignored = re.search(rf"#\s*type:\s*ignore(?!\[)|#\s*type:\s*ignore\[[^]]*{finding.code}", text)
    return bool(is_ignored) or any(is_same_mistake(finding, each) for each in own.findings)


def report(hook: FunctionContext) -> Type:
    """The hook of the marker's call."""
    checker = cast(TypeChecker, hook.api)
    file = checker.tree
    if checker.path in checker.errors.ignored_files or not marker.uses_tensors(file):
        return hook.default_return_type
    if checker.pass_num <= checker.last_pass:
        # No function of the user's is put off beyond the last pass.
        marker.check_again(checker)
        return hook.default_return_type
    path = os.path.abspath(file.path)
    found = follow(path, marker.text_of(file, checker.options), locate=_locate)
    modules = symbols.modules_by_path()
    file.module_refs.update(modules[each] for each in found.sources if each in modules)
    reporter = _Reporter(checker, path, found)
    reporter.withdraw_false_alarms()
    reporter.reveal_shapes()
    if symbols.module("torch"):
        reporter.explain_crossings()
    reporter.add_findings()
    reporter.add_losses()
    for span, fault in found.faults[:1]:
        note_fault(checker, Context(span.line if span.path == path else 1), fault)
    return hook.default_return_type
