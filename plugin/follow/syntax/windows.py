"""`data[i : i + width]`, whose length is known although its place is not."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Iterator
from typing import Any

from typedtensor._core.tensor.base import Tensor
from typedtensor._rules.symbolic import is_symbolic
from typedtensor._rules.unknown import is_unknown

from ..core.forgetting import forget_data
from ..core.state import Frame
from ..core.values import Array, Many
from ..objects.subscripts import get_item
from .dispatch import evaluate
from .effects import effects_of


def _terms(node: ast.expr, sign: int) -> Iterator[tuple[ast.expr, int]]:
    if isinstance(node, ast.BinOp) and isinstance(node.op, (ast.Add, ast.Sub)):
        yield from _terms(node.left, sign)
        yield from _terms(node.right, sign if isinstance(node.op, ast.Add) else -sign)
    else:
        yield node, sign


def _slides(frame: Frame, start: ast.expr, value: Any) -> bool:
    """Whether it is a sample, a draw or a window that moves by one. A last batch may be shorter."""
    if isinstance(value, Tensor) or frame.name.endswith("__getitem__"):
        return True
    names, answers = effects_of(start).read, []
    for node in ast.walk(frame.function.node if frame.function else frame.source.tree):
        match node:
            case ast.For() | ast.comprehension() if names & effects_of(node.target).assigned:
                match node.iter:
                    case ast.Call(func=ast.Name(id="range"), args=bounds):
                        answers.append(len(bounds) < 3 and _is_plain(start))
                    case _:
                        answers.append(False)
            case ast.Assign(targets=[target, *_]) | ast.AugAssign(target=target) if (
                names & effects_of(target).assigned
            ):
                used = effects_of(node.value)
                answers.append(any("rand" in each for each in used.attributes | used.read))
    return bool(answers) and all(answers)


def _is_plain(start: ast.expr) -> bool:
    return not any(isinstance(term, ast.BinOp) for term, _ in _terms(start, 1))


def _width(frame: Frame, node: ast.AST, bounds: Any) -> Any:
    if not (isinstance(node, ast.Slice) and node.lower and node.upper and node.step is None):
        return None
    if not (is_unknown(bounds.start) or isinstance(bounds.start, Tensor)):
        return None
    signs, nodes = Counter[str](), {}
    for term, sign in (*_terms(node.upper, 1), *_terms(node.lower, -1)):
        nodes[text := ast.dump(term)] = term
        signs[text] += sign
    # A call may give another value each time.
    if any(isinstance(each, ast.Call) for term in nodes.values() for each in ast.walk(term)):
        return None
    parts = [(evaluate(frame, nodes[text]), sign) for text, sign in signs.items() if sign]
    if not all(type(value) is int or is_symbolic(value) for value, _ in parts):
        return None
    width = sum(value * sign for value, sign in parts)
    return width if (is_symbolic(width) or width > 0) and _slides(frame, node.lower, bounds.start) else None


def subscript(frame: Frame, node: ast.Subscript, owner: Any, index: Any) -> Any:
    """A window is taken to lie wholly inside, as the one at the start does."""
    nodes = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
    parts = index if isinstance(node.slice, ast.Tuple) else (index,)
    is_sliced = any(isinstance(each, ast.Slice) for each in nodes) and type(parts) is tuple
    is_aligned = is_sliced and not any(isinstance(each, ast.Starred) for each in nodes)
    widths = [_width(frame, *pair) for pair in zip(nodes, parts)] if is_aligned else []
    frame.node = node
    if all(each is None for each in widths):
        return get_item(owner, index)
    if isinstance(owner, (Tensor, Array)):
        first = tuple(part if width is None else slice(0, width) for part, width in zip(parts, widths))
        found = get_item(owner, first)
        forget_data(found.tensor if isinstance(found, Array) else found)
        return found
    found = get_item(owner, index)
    if isinstance(owner, (list, Many)) and isinstance(found, Many):
        length = len(owner) if isinstance(owner, list) else owner.count
        found.count = min(widths[0], length) if type(length) is type(widths[0]) is int else widths[0]
    return found
