"""Legal code that is still a mistake.

Sizes that agree by chance, and axes that are lined up on purpose, look the same as a mistake. So it is
reported only where annotations name the sizes, in a loss, for a layer's scores, and where every pair of
two columns ends up in one number.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from typing import Any, Final

from typedtensor._core.tensor.base import Tensor
from typedtensor._rules.shapes import is_literal, show
from typedtensor._rules.suspicion import Suspicion
from typedtensor._rules.unknown import is_unknown

from ..core.findings import failure_here, report, users_frames
from ..core.joining import same_size
from ..core.state import Frame, run
from ..syntax.effects import effects_of
from .failures import INDEXING, spoken

_KEEPING: Final = ("to", "float", "double", "half", "int", "long", "detach", "clone", "log_prob")
_TOTALS: Final = ("mean", "sum", "nanmean", "nansum", "norm", "count_nonzero")


def note_columns(result: Any, given: Sequence[Tensor], *, is_layer: bool) -> None:
    is_column = isinstance(result, Tensor) and result.ndim == 2 and is_literal(result.shape[1], 1)
    if is_column and (is_layer or any(id(each) in run.columns for each in given)):
        run.columns[id(result)] = result


def _worded(name: str, suspicion: Suspicion) -> str:
    return f"{spoken(name)}: {', '.join(map(show, suspicion.shapes))}: {suspicion.message}"


def suspect(name: str, suspicions: Sequence[Suspicion], given: Sequence[Tensor]) -> None:
    # Indices that broadcast against each other are a mesh.
    if not suspicions or name in INDEXING:
        return
    first, frames, run.events = suspicions[0], users_frames(), run.events + 1
    function = frames[-1].function if frames else None
    has_names = run.attempt.function is not None and function is not None and function.has_shapes
    has_scores = "loss" in first.message or any(id(each) in run.columns for each in given)
    if first.kind == "broadcast" and has_scores:
        # That the operation passes, on this path or any other, says nothing against it.
        if failure := failure_here("tensor-broadcast", _worded(name, first)):
            run.notes.failures.append(failure)
    elif has_names and (first.kind == "broadcast" or not (run.forks or run.parked)):
        # A condition may have shown a size to be 1, or two axes to be alike.
        report(f"tensor-{first.kind}", _worded(name, first))


def _spine(node: ast.AST) -> Iterator[ast.AST]:
    """The steps by which a value is made, without the arguments of its calls and subscripts."""
    yield node
    if isinstance(node, (ast.Call, ast.Attribute, ast.Subscript)):
        yield from _spine(node.func if isinstance(node, ast.Call) else node.value)
    elif isinstance(node, (ast.BinOp, ast.UnaryOp, ast.Compare)):
        for part in ast.iter_child_nodes(node):
            yield from _spine(part)


def _adds_axis(node: ast.AST) -> bool:
    for step in _spine(node):
        match step:
            case ast.Attribute(attr="unsqueeze"):
                return True
            case ast.Call(func=ast.Attribute(attr="view" | "reshape")) if "1" in map(ast.unparse, step.args):
                return True
            case ast.Subscript() if "None" in (text := ast.unparse(step.slice)) or "newaxis" in text:
                return True
    return False


def _is_meant(frame: Frame, are_sizes_known: bool) -> bool:
    """Whether an operand gets its new axis right there, or was made from the other by adding one."""
    if any(map(_adds_axis, [frame.node, *getattr(frame.node, "args", ())])):
        return True
    names = effects_of(frame.node).read
    for each in ast.walk(frame.function.node if frame.function else frame.source.tree):
        if isinstance(each, ast.Assign) and (made := effects_of(each).assigned & names):
            is_from_other = bool(effects_of(each.value).read & (names - made - {"torch", "self"}))
            parts = each.value.elts if isinstance(each.value, ast.Tuple) else [each.value]
            if (is_from_other or not are_sizes_known) and any(map(_adds_axis, parts)):
                return True
    return False


def _column_beside_row(given: Sequence[Tensor]) -> Suspicion | None:
    """The library suspects nothing of sizes that are unknown, as those of two lists of one episode are."""
    shapes = sorted((tuple(each.shape) for each in given), key=len)
    match shapes:
        case [(length,), (height, width)] if (
            is_unknown(length) and is_unknown(height) and is_literal(width, 1)
        ):
            message = "broadcasting pairs each entry with every other; squeeze or unsqueeze one side"
            return Suspicion("broadcast", message, tuple(tuple(each.shape) for each in given))
    return None


def watch_pairs(
    function: Any, name: str, result: Any, suspicions: Sequence[Suspicion], given: Sequence[Tensor]
) -> None:
    """Follows the table that `[N, 1] - [N]` makes. A program that means it uses its rows or its columns."""
    if not isinstance(result, Tensor):
        return
    held = next((run.pairs[id(each)][1] for each in given if id(each) in run.pairs), None)
    entry = getattr(function, "_entry_point", None)
    if held is not None and name in _TOTALS and not result.ndim:
        run.events += 1
        if not run.muted:
            run.notes.failures.append(held)
    elif not (name in _KEEPING or (entry and entry.operator.elementwise)):
        return
    elif held is not None:
        others = [each.shape for each in given if id(each) not in run.pairs and each.ndim == result.ndim]
        if all(
            any(is_literal(n, 1) and not same_size(n, m) for n, m in zip(s, result.shape)) for s in others
        ):
            run.events += 1
            run.pairs[id(result)] = result, held
    else:
        known = next((each for each in suspicions if each.kind == "broadcast"), None)
        if (suspicion := known or _column_beside_row(given)) and (frames := users_frames()):
            run.events += 1
            failure = failure_here("tensor-broadcast", _worded(name, suspicion))
            if failure and not _is_meant(frames[-1], known is not None):
                run.pairs[id(result)] = result, failure
