"""A file's assignments, and how many of those of a tensor have a known shape."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import Final, NamedTuple

from ..abstract.values import ANY_RUN, Either, Items, Many, TensorValue
from ..follow import Report, Span

# What these give of a tensor is no tensor.
_DESCRIBING: Final = ("shape", "size", "ndim", "dim", "numel", "dtype", "device", "item", "tolist", "numpy")
_CONVERTING: Final = ("len", "int", "float", "bool", "str", "range")
_FUNCTIONS: Final = (ast.FunctionDef, ast.AsyncFunctionDef)


class Assignment(NamedTuple):
    statement: ast.AST
    targets: list[ast.expr]
    source: ast.expr
    # The function or module that it is in.
    home: ast.AST


class Coverage(NamedTuple):
    known: int = 0
    total: int = 0

    def plus(self, other: Coverage) -> Coverage:
        return Coverage(self.known + other.known, self.total + other.total)

    def __str__(self) -> str:
        if not self.total:
            return "No tensor assignment was seen."
        share = 100 * self.known // self.total
        return f"{self.known} of {self.total} tensor assignments ({share}%) have a known shape."


def span_of(node: ast.expr, path: str) -> Span:
    return Span(path, node.lineno, node.col_offset, node.end_lineno or 0, node.end_col_offset or 0)


def _names_in(target: ast.expr) -> list[ast.expr]:
    if isinstance(target, (ast.Tuple, ast.List)):
        return [name for each in target.elts for name in _names_in(each)]
    return _names_in(target.value) if isinstance(target, ast.Starred) else [target]


def assignments_in(tree: ast.Module) -> Iterator[Assignment]:
    """In the order of the text."""
    waiting: list[tuple[ast.AST, ast.AST]] = [(tree, tree)]
    while waiting:
        node, home = waiting.pop()
        match node:
            case ast.Assign():
                yield Assignment(node, _names_in(node.targets[0]), node.value, home)
            case ast.AugAssign() | ast.AnnAssign() | ast.NamedExpr() if node.value:
                yield Assignment(node, [node.target], node.value, home)
            case ast.For():
                yield Assignment(node, _names_in(node.target), node.iter, home)
        inner = node if isinstance(node, _FUNCTIONS) else home
        waiting += [(each, inner) for each in ast.iter_child_nodes(node)][::-1]


def value_of(target: ast.expr, assignment: Assignment, report: Report, path: str) -> object:
    if isinstance(assignment.statement, ast.NamedExpr):
        return report.expressions.get(span_of(assignment.statement, path))
    return report.assignments.get(span_of(target, path))


def _tensors_in(value: object) -> list[TensorValue]:
    match value:
        case TensorValue():
            return [value]
        case Items(items=parts) | Either(options=parts):
            return [tensor for each in parts for tensor in _tensors_in(each)]
        case Many():
            return _tensors_in(value.item)
    return []


def _tensor_parameters(home: ast.AST) -> set[str]:
    if not isinstance(home, _FUNCTIONS):
        return set()
    given = [*home.args.posonlyargs, *home.args.args, *home.args.kwonlyargs]
    annotated = {each.arg for each in given if each.annotation and "Tensor" in ast.unparse(each.annotation)}
    return annotated | {each.arg for each in given[1:2] if home.name == "forward"}


def _may_give_tensor(source: ast.expr) -> bool:
    while isinstance(source, ast.Subscript):
        source = source.value
    match source.func if isinstance(source, ast.Call) else source:
        case ast.Attribute(attr=name):
            return name not in _DESCRIBING
        case ast.Name(id=name):
            return name not in _CONVERTING
    return True


def coverage(tree: ast.Module, report: Report, path: str) -> Coverage:
    """An unknown value counts as a tensor if it was made from one. A shape is known if every size is."""
    known = total = 0
    lost = {span for span, _ in report.losses}
    tensor_names: dict[ast.AST, set[str]] = {}

    def is_tensor(node: ast.AST, names: set[str]) -> bool:
        if not isinstance(node, ast.expr):
            return False
        span = span_of(node, path)
        is_named = isinstance(node, ast.Name) and node.id in names
        return is_named or span in lost or bool(_tensors_in(report.expressions.get(span)))

    for assignment in assignments_in(tree):
        if assignment.home not in tensor_names:
            tensor_names[assignment.home] = _tensor_parameters(assignment.home)
        names = tensor_names[assignment.home]
        for target in assignment.targets:
            if tensors := _tensors_in(value_of(target, assignment, report, path)):
                known += not any(None in each.shape or ANY_RUN in each.shape for each in tensors)
            elif not (
                span_of(target, path) in report.unknown
                and _may_give_tensor(assignment.source)
                and any(is_tensor(each, names) for each in ast.walk(assignment.source))
            ):
                continue
            total += 1
            if isinstance(target, ast.Name):
                names.add(target.id)
    return Coverage(known, total)
