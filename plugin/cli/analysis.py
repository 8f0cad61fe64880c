"""Checks one file with mypy and the plugin, whatever the project's own configuration."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from mypy import build, nodes
from mypy.errors import CompileError
from mypy.main import process_options
from mypy.server.subexpr import get_subexpressions
from mypy.types import Type

from ..main import TypedTensorPlugin
from ..translate.scopes import statements
from .labels import label, together
from .listing import Failure, Findings

_FLAGS = [
    "--config-file=",
    "--allow-redefinition",
    "--check-untyped-defs",
    "--follow-imports=silent",
    "--ignore-missing-imports",
]
# These hold none of our tensors, and would take most of the time.
_UNREAD = "cupy huggingface_hub jax matplotlib pandas scipy sklearn tensorflow torch transformers"
_ERROR = re.compile(r".*?:(\d+): error: (.*  \[([a-z-]+)\])")
# mypy's own checks find a tensor of the wrong type in these places.
_MISMATCHES = ("arg-type", "assignment", "return-value", "list-item", "misc")


def _assigned(tree: nodes.MypyFile) -> Iterator[tuple[int, nodes.Expression]]:
    """The line of each assignment, and an expression that has the type assigned."""
    for statement in statements(tree.defs):
        if isinstance(statement, nodes.AssignmentStmt) and not isinstance(statement.rvalue, nodes.TempNode):
            yield statement.line, statement.rvalue
        elif isinstance(statement, nodes.OperatorAssignmentStmt):
            yield statement.line, statement.lvalue
    for expression in get_subexpressions(tree):
        if isinstance(expression, nodes.AssignmentExpr):
            yield expression.line, expression.value


def _label(value: nodes.Expression, types: Mapping[nodes.Expression, Type]) -> str | None:
    if isinstance(value, nodes.TupleExpr):
        return together([_label(each, types) for each in value.items])
    return label(types.get(value))


def _cache() -> str:
    """Reading NumPy's stubs and ours is most of a first run."""
    folder = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "typedtensor")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        return os.devnull
    return str(folder) if os.access(folder, os.W_OK) else os.devnull


def _is_about_tensors(message: str, code: str) -> bool:
    return code.startswith("tensor-") or (code in _MISMATCHES and bool(re.search(r"Tensor|Dim\[", message)))


def analyse(path: Path, source: str) -> Findings:
    [target], options = process_options([*_FLAGS, f"--cache-dir={_cache()}", str(path.absolute())])
    options.export_types = options.preserve_asts = True
    skipped: dict[str, object] = {"follow_imports": "skip", "follow_imports_for_stubs": True}
    options.per_module_options = {f"{name}.*": skipped for name in _UNREAD.split()}
    options.per_module_options["typedtensor.*"] = {"preserve_asts": False}
    # Given as text, the file is checked again even if the cache has it.
    target.text = source
    try:
        result = build.build([target], options, extra_plugins=[TypedTensorPlugin(options)])
    except CompileError as error:
        raise Failure(error.messages[0].removeprefix("mypy: ")) from None
    findings = Findings()
    for line, value in _assigned(result.files[target.module]):
        if text := _label(value, result.types):
            findings.labels.setdefault(line, []).append(text)
    for found in filter(None, map(_ERROR.fullmatch, result.errors)):
        if _is_about_tensors(found[2], found[3]):
            findings.errors.setdefault(int(found[1]), []).append(found[2])
    return findings
