"""Assignments of every kind, `del`, `global` and `nonlocal`."""

from __future__ import annotations

import ast
import itertools
from typing import Any

from typedtensor._core.tensor.base import Tensor
from typedtensor._core.tensor.spec import Size
from typedtensor._rules.runs import Run
from typedtensor._rules.shapes import show
from typedtensor._rules.unknown import unknown_size

from ..annotations.forms import has_shapes
from ..annotations.holding import hold, refined
from ..core.findings import fail, holds_tensor, note_value
from ..core.repeating import drained
from ..core.state import Frame, run
from ..core.values import OPAQUE, Axes, Opaque, Rest, many
from ..objects.arithmetic import binary
from ..objects.attributes import delete_attribute, set_attribute
from ..objects.iteration import flattened, items
from ..objects.subscripts import delete_item, get_item, set_item
from .annotating import annotation_value
from .dispatch import evaluate, handles
from .expressions import OPERATORS, read_attribute
from .scopes import delete_name, home_of, mangled, write_name


def assign(frame: Frame, target: ast.expr, value: Any) -> None:
    if isinstance(target, ast.Name):
        write_name(frame.scope, mangled(frame.owner, target.id), value)
    elif isinstance(target, ast.Attribute):
        _store(frame, target, evaluate(frame, target.value), None, value)
    elif isinstance(target, ast.Subscript):
        return _store(frame, target, evaluate(frame, target.value), evaluate(frame, target.slice), value)
    else:
        assert isinstance(target, (ast.Tuple, ast.List))
        frame.node = target
        for each, part in zip(target.elts, _unpacked(value, target.elts)):
            assign(frame, each.value if isinstance(each, ast.Starred) else each, part)
        return None
    return note_value(frame, target, value) if frame.source is run.project.main else None


def _store(frame: Frame, target: ast.expr, owner: Any, index: Any, value: Any) -> None:
    frame.node = target
    run.stores.add(target)
    if isinstance(target, ast.Attribute):
        set_attribute(owner, mangled(frame.owner, target.attr), value)
    else:
        set_item(owner, index, value)


def _unpacked(value: Any, targets: list[ast.expr]) -> list[Any]:
    count = len(targets)
    star = next((place for place, each in enumerate(targets) if isinstance(each, ast.Starred)), None)
    if isinstance(value, Axes):
        return _unpacked_axes(value, count, star)
    source = items(value)
    parts = drained(source) if star is not None else list(itertools.islice(source, count + 1))
    if parts and type(parts[-1]) is Rest:
        known = parts[:-1][:star]
        item = flattened(parts[len(known) :]).item
        parts = [*known, *[item] * count][:count]
        if star is not None:
            parts[star] = many(list, item, unknown_size())
        return parts
    if star is not None and len(parts) >= count - 1:
        end = len(parts) - (count - star - 1)
        return [*parts[:star], run.journal.born(parts[star:end]), *parts[end:]]
    if star is None and len(parts) == count:
        return parts
    length = len(value) if isinstance(value, (tuple, list)) else len(parts)
    length = value.shape[0] if isinstance(value, Tensor) else length
    what = f"the shape {show(value)} has" if isinstance(value, Size) else "there are"
    wanted = count if star is None else f"at least {count - 1}"
    is_mistake = isinstance(value, Size) or holds_tensor(value) or run.is_certain
    message = f"{what} {length} values to unpack, not {wanted}"
    return [fail(ValueError(), "tensor-shape" if is_mistake else "", message)] * count


def _unpacked_axes(shape: Axes, count: int, star: int | None) -> list[Any]:
    """The sizes before the first run line up from the front, and those after the last from the back."""
    runs = [place for place, each in enumerate(shape.axes) if isinstance(each, Run)]
    before, after = (count, count) if star is None else (star, count - star - 1)
    head, tail = shape.axes[: min(runs[0], before)], shape.axes[runs[-1] + 1 :][::-1][:after][::-1]
    sizes = [*head, *[None] * (count - len(head) - len(tail)), *tail][:count]
    parts: list[Any] = [unknown_size() if each is None else each for each in sizes]
    if star is not None:
        is_aligned = (len(head), len(tail)) == (before, after)
        parts[star] = Axes(axes=shape.axes[before : len(shape.axes) - after] if is_aligned else (Run(),))
    return parts


@handles("Assign")
def _assign(frame: Frame, node: ast.Assign) -> None:
    value = evaluate(frame, node.value)
    for target in node.targets:
        assign(frame, target, value)


@handles("AnnAssign")
def _assign_annotated(frame: Frame, node: ast.AnnAssign) -> None:
    if frame.scope.kind == "class" and isinstance(node.target, ast.Name):
        frame.owner.fields[mangled(frame.owner, node.target.id)] = node.annotation
    if node.value is None:
        return
    value = evaluate(frame, node.value)
    # An annotation may name a module that has not been read, so it is looked at only where it could matter.
    if frame.scope.kind != "class" and (holds_tensor(value) or isinstance(value, Opaque)):
        annotation = annotation_value(frame, node.annotation)
        if has_shapes(annotation):
            frame.node = node.value
            sizes = dict(frame.sizes)
            hold({ast.unparse(node.target): (value, annotation)}, sizes, "assignment")
            value = refined(value, annotation, sizes)
            if isinstance(node.target, ast.Attribute):
                declared = refined(OPAQUE, annotation, frame.sizes)
                run.declared[id(frame.receiver), node.target.attr] = frame.receiver, declared
    assign(frame, node.target, value)


@handles("AugAssign")
def _assign_in_place(frame: Frame, node: ast.AugAssign) -> None:
    target, owner, index = node.target, None, None
    if isinstance(target, ast.Name):
        held = evaluate(frame, target)
    elif isinstance(target, ast.Attribute):
        owner = evaluate(frame, target.value)
        held = read_attribute(frame, owner, target)
    else:
        owner, index = evaluate(frame, target.value), evaluate(frame, target.slice)
        frame.node = target
        held = get_item(owner, index)
    other = evaluate(frame, node.value)
    frame.node = node
    result = binary(OPERATORS[type(node.op)], held, other, in_place=True)
    if isinstance(target, ast.Name):
        assign(frame, target, result)
    else:
        _store(frame, target, owner, index, result)


@handles("Delete")
def _delete(frame: Frame, node: ast.Delete | ast.Tuple | ast.List) -> None:
    for target in node.targets if isinstance(node, ast.Delete) else node.elts:
        if isinstance(target, ast.Name):
            delete_name(frame.scope, mangled(frame.owner, target.id))
        elif isinstance(target, ast.Attribute):
            delete_attribute(evaluate(frame, target.value), mangled(frame.owner, target.attr))
        elif isinstance(target, ast.Subscript):
            delete_item(evaluate(frame, target.value), evaluate(frame, target.slice))
        elif isinstance(target, (ast.Tuple, ast.List)):
            _delete(frame, target)


@handles("Global")
def _global(frame: Frame, node: ast.Global) -> None:
    if frame.scope.parent is not None:
        frame.scope.declared.update(dict.fromkeys(node.names, frame.scope.module.scope))


@handles("Nonlocal")
def _nonlocal(frame: Frame, node: ast.Nonlocal) -> None:
    outer = frame.scope.parent
    while outer is not None and outer.kind != "function":
        outer = outer.parent
    if outer is None:
        return
    for name in node.names:
        home = home_of(outer, name)
        frame.scope.declared[name] = home if home is not None and home.parent is not None else outer


@handles("Expr")
def _expression(frame: Frame, node: ast.Expr) -> None:
    evaluate(frame, node.value)
    if run.notes.losses:
        # Nothing is lost where the result is not used.
        run.notes.losses.pop(frame.source.span(node.value), None)


@handles("Pass")
def _pass(frame: Frame, node: ast.Pass) -> None:
    pass
