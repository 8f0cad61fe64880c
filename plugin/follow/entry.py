"""Follows the straight-line tensor code at the top of a file."""

from __future__ import annotations

import ast
import hashlib
import operator
import os
import tokenize
from collections.abc import Sequence
from typing import Any

import typedtensor
from typedtensor._core.dispatch.abstract import evaluate
from typedtensor._rules.errors import DTypeError, ShapeError

from ..abstract.values import TensorValue, Value
from .report import Finding, Report, Span

_OPERATORS = {ast.Add: operator.add, ast.Mult: operator.mul, ast.MatMult: operator.matmul}


def follow(
    path: str | os.PathLike[str], text: str | None = None, roots: Sequence[str | os.PathLike[str]] = ()
) -> Report:
    """Follows the file at `path`, or `text` in its place. Imports are looked for beside it and in `roots`."""
    path = os.path.abspath(path)
    if text is None:
        with tokenize.open(path) as file:
            text = file.read()
    names: dict[str, Any] = {}
    findings: list[Finding] = []
    assignments: dict[Span, Value] = {}

    def span(node: ast.expr) -> Span:
        return Span(path, node.lineno, node.col_offset, node.end_lineno or 0, node.end_col_offset or 0)

    def value(node: ast.expr) -> Any:
        match node:
            case ast.Constant():
                return node.value
            case ast.Name():
                return names[node.id]
            case ast.BinOp():
                return _OPERATORS[type(node.op)](value(node.left), value(node.right))
            case ast.Call(ast.Attribute(owner, name), arguments, []):
                function = getattr(value(owner), name)
                if hasattr(function, "_entry_point"):
                    return function(*map(value, arguments))
        raise LookupError

    for statement in ast.parse(text).body:
        match statement:
            case ast.Import([ast.alias("torch" | "typedtensor" as name, alias)]):
                names[alias or name] = typedtensor
            case ast.Assign([ast.Name(name) as target], source):
                try:
                    names[name] = made = evaluate(lambda: value(source))[0]
                    assignments[span(target)] = TensorValue(frozenset([made.dtype]), tuple(made.shape))
                except (ShapeError, DTypeError) as error:
                    code = "tensor-shape" if isinstance(error, ShapeError) else "tensor-dtype"
                    findings.append(Finding(span(source), code, str(error)))
                    break
                except (LookupError, AttributeError):
                    names.pop(name, None)
    return Report(tuple(findings), assignments, sources={path: hashlib.sha256(text.encode()).hexdigest()})
