"""A class statement makes a real class, which may derive from a layer and be held by a container."""

from __future__ import annotations

import ast
import contextlib
import enum
import types
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Final

from typedtensor._core.tensor.base import Tensor
from typedtensor.nn import Module

from ..annotations.forms import Form, Variable, variables_in
from ..core.forgetting import forget
from ..core.natives import ADMITTERS
from ..core.state import Frame, run
from ..core.values import FOLLOWED, MISSING, OPAQUE, Opaque, Routine, is_followed
from ..objects.calls import bind, call, call_special
from ..objects.iteration import collect
from ..objects.lookup import Foreign, is_dunder, kept_apart, lookup, real_class
from .annotating import annotation_value, with_type_parameters
from .dispatch import entered, evaluate, execute, handles, inner_frame
from .functions import decorated

# What makes a class with one of these special forms as a base, such as `NamedTuple`.
BUILDERS: dict[str, Callable[[ClassInfo, list[Any], dict[str, Any]], Any]] = {}

_WITHOUT_BEHAVIOUR: Final = ("Generic", "Protocol", "Sized", "Callable", "Iterable", "ABC")
_CALLED: Final = ("__init__", "__call__")
_IMPLICIT: Final = {
    "__new__": staticmethod,
    "__init_subclass__": classmethod,
    "__class_getitem__": classmethod,
}


@dataclass(eq=False)
class ClassInfo:
    name: str
    # The frame of its body, in which its annotations are read.
    frame: Frame | None = None
    cls: Any = None
    names: dict[str, Any] = field(default_factory=dict)
    # Whether an attribute has been assigned since the class was made.
    is_changed: bool = False
    fields: dict[str, ast.expr | None] = field(default_factory=dict)
    variables: list[Variable] = field(default_factory=list)
    # For a dataclass or a named tuple: each parameter of its constructor, and the class that declares it.
    record: dict[str, Any] | None = None

    def annotation(self, name: str) -> Any:
        if self.frame is None:
            return OPAQUE
        with entered(self.frame):
            return annotation_value(self.frame, self.fields[name])


def info_of(cls: type) -> ClassInfo:
    found: ClassInfo = vars(cls)[FOLLOWED]
    return found


def _may_be_base(cls: type) -> bool:
    if issubclass(cls, (Tensor, enum.Enum)):
        return False
    is_plain = cls is object or issubclass(cls, (list, dict, BaseException))
    return (
        is_plain
        or is_followed(cls)
        or (not issubclass(cls, tuple) and any(each in ADMITTERS for each in cls.__mro__))
    )


def new_class(info: ClassInfo, bases: list[type], names: dict[str, Any]) -> Any:
    info.names = run.journal.born({kept_apart(tuple(bases), name): value for name, value in names.items()})
    for name, wrapper in _IMPLICIT.items():
        if isinstance(function := info.names.get(name), Routine):
            info.names[name] = wrapper(function)
    # Python itself must not find a special method, such as `__del__`, or it would call it at any time.
    namespace = {name: each for name, each in info.names.items() if name in _CALLED or not is_dunder(name)}
    run.spend(30 + sum(len(base.__mro__) for base in bases))
    if "__getattribute__" not in names:
        with contextlib.suppress(TypeError):
            info.cls = types.new_class(
                info.name, tuple(bases), None, lambda held: held.update(namespace, **{FOLLOWED: info})
            )
            return info.cls
    return forget(names)


def _build(info: ClassInfo, given: list[Any], keywords: dict[str, Any], names: dict[str, Any]) -> Any:
    origins = [each.origin if isinstance(each, Form) else real_class(each) for each in given]
    for each in given:
        info.variables += [variable for variable in variables_in(each) if variable not in info.variables]
    if real_class(keywords.pop("metaclass", None)) is not None:
        return forget(names)
    for origin in origins:
        if builder := BUILDERS.get(
            origin if isinstance(origin, str) else "Enum" if hasattr(origin, "__members__") else ""
        ):
            return builder(info, origins, names)
    bases = [each for each in origins if isinstance(each, type) and each is not object]
    if not all(map(_may_be_base, bases)):
        return forget(names)
    if any(not isinstance(each, type) and each not in _WITHOUT_BEHAVIOUR for each in origins):
        is_layer = "forward" in names and not any(issubclass(each, (Module, dict, list)) for each in bases)
        bases += [Module] * is_layer + [Foreign] * (not any(issubclass(each, Foreign) for each in bases))
    cls = new_class(info, bases, names)
    if isinstance(cls, type):
        for name, value in names.items():
            if is_followed(type(value)):
                call_special(value, "__set_name__", cls, name)
        if (hook := lookup(cls, "__init_subclass__", cls)) is not MISSING:
            call(bind(hook, MISSING, cls), (), keywords)
    return cls


def _make(frame: Frame, node: ast.ClassDef) -> Any:
    outer = with_type_parameters(frame, node)
    with entered(outer):
        bases = collect(evaluate(outer, ast.copy_location(ast.Tuple(node.bases, ast.Load()), node)))
        keywords = {each.arg or "**": evaluate(outer, each.value) for each in node.keywords}
    body = inner_frame(outer, "class", node.name)
    info = body.owner = ClassInfo(node.name, body)
    body.receiver = None
    if outer is not frame:
        info.variables += outer.scope.names.values()
    with entered(body):
        execute(body, node.body)
    return _build(info, [OPAQUE] if isinstance(bases, Opaque) else bases, keywords, dict(body.scope.names))


@handles("ClassDef")
def _define(frame: Frame, node: ast.ClassDef) -> None:
    decorated(frame, node, partial(_make, frame, node))
