"""Notes down failures, losses and values where they happen."""

from __future__ import annotations

import ast
from collections.abc import Hashable, Iterable
from itertools import islice, pairwise
from typing import Any

from typedtensor._core.tensor.base import Tensor
from typedtensor._core.tensor.spec import Size
from typedtensor._rules.dtypes import FLOATING
from typedtensor._rules.symbolic import Polynomial
from typedtensor._rules.unknown import Unknown

from ...abstract import values as described
from ..report import CallSite, Finding
from .exits import Halt, Raised, is_handled
from .notes import Failure, Place, Success
from .state import Frame, run
from .values import NUMBERS, OPAQUE, Many, Opaque, Vague, current, is_followed, tensor_value

# More values than this for one node say nothing that their join does not.
_MAX_VALUES = 16
_MAX_ITEMS = 64


def users_frames() -> list[Frame]:
    return [frame for frame in run.stack if frame.source.is_users]


def _place(code: str) -> Place:
    """That an operation succeeds does not show that its result meets an annotation."""
    key, node = (run.stack[-1].key, id(run.stack[-1].node)) if run.stack else (0, 0)
    return key + (code in ("return-value", "assignment")), node


def _path() -> Hashable:
    return run.path, run.parked[-1] if run.parked else None


def are_exact(values: Iterable[Any]) -> bool:
    """Whether no size of a tensor among `values` is unknown."""
    return not any(
        Unknown in map(type, each._spec.shape) if isinstance(each, Tensor) else isinstance(each, Opaque)
        for each in values
    )


def note_success(code: str = "", given: Iterable[Any] = ()) -> None:
    run.notes.passed.add(Success(_place(code), _path(), are_exact(given)))


def failure_here(code: str, message: str) -> Failure | None:
    frames = users_frames()
    if run.muted or not frames:
        return None
    calls = [
        CallSite(caller.source.span(caller.node), callee.name)
        for caller, callee in pairwise(frames)
        if callee.scope.kind != "comprehension"
    ]
    finding = Finding(frames[-1].source.span(frames[-1].node), code, message, tuple(calls))
    places = frozenset([_place(code), *((each.key, id(each.node)) for each in run.stack[:-1])])
    return Failure(finding, places, False)


def report(code: str, message: str, *, is_tentative: bool = False, is_exact: bool = False) -> None:
    run.events += 1
    if failure := failure_here(code, message):
        if is_tentative:
            failure = failure._replace(is_tentative=True)
        elif run.forks or run.parked:
            failure = failure._replace(is_tentative=True, path=_path(), is_exact=is_exact)
        run.notes.failures.append(failure)


def fail(exception: BaseException, code: str = "", message: str = "", **doubts: bool) -> Any:
    """An operation raises. Unless the program handles that, it is reported, if it has a code."""
    run.events += 1
    if is_handled(exception):
        raise Raised(exception)
    if code:
        report(code, message or str(exception), **doubts)
    if run.forks:
        raise Halt
    # Going on with an unknown result finds the next mistake too.
    return OPAQUE


def holds_tensor(value: Any, depth: int = 2) -> bool:
    if depth and (type(value) is list or isinstance(value, tuple)):
        return any(holds_tensor(each, depth - 1) for each in islice(value, 8))
    return isinstance(value, Tensor)


def lose(reason: str, *given: Any) -> Any:
    """An unknown result. If a tensor of known shape was among the `given`, this is where it was lost."""
    frames = users_frames()
    if frames and any(map(holds_tensor, given)):
        run.notes.losses.setdefault(frames[-1].source.span(frames[-1].node), reason)
    return OPAQUE


def note_assumption() -> None:
    run.events += 1
    run.notes.assumed.update(frame.source.span(frame.node) for frame in users_frames())


def _described(value: Any, depth: int) -> described.Value | None:
    """None for a value that holds no tensor and no size."""
    if isinstance(value, (Tensor, Vague)):
        held = tensor_value(value)
        is_doubted = run.doubts_precision and not held.dtypes.isdisjoint(FLOATING)
        return described.TensorValue(held.dtypes.union(FLOATING), held.shape) if is_doubted else held
    if type(value) is Polynomial:
        return described.Constant(value)
    if isinstance(value, Many) and depth and (item := _described(current(value.item), depth - 1)):
        return (
            described.Many(list if value.kind is list else tuple, item) if item != described.OPAQUE else item
        )
    if isinstance(value, (tuple, list)) and depth and len(value) <= _MAX_ITEMS:
        parts = [_described(current(each), depth - 1) for each in value]
        if isinstance(value, Size) or any(each not in (None, described.OPAQUE) for each in parts):
            kind = tuple if is_followed(type(value)) else type(value)
            return described.Items(kind, tuple(part or _plain(each) for part, each in zip(parts, value)))
    return described.OPAQUE if isinstance(value, Opaque) else None


def _plain(value: Any) -> described.Value:
    if type(value) is Unknown:
        return described.Number(value.kind)
    return described.Constant(value) if value is None or type(value) in NUMBERS else described.OPAQUE


def note_value(frame: Frame, node: ast.AST, value: Any) -> None:
    if (noted := _described(value, 2)) is None:
        return
    is_own = frame.function is run.attempt.function and frame.function is run.stack[0].function
    held = (run.notes.own if is_own else run.notes.others).setdefault(node, {})
    held[noted if len(held) < _MAX_VALUES else described.OPAQUE] = None
