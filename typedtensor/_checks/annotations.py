"""Compiles an annotation to a pattern. Whatever holds no tensor and no size goes to beartype."""

from __future__ import annotations

import dataclasses
import inspect
import sys
import types
import typing
from collections import abc
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Annotated, Any, ForwardRef, NewType, TypeVar, TypeVarTuple, get_args, get_origin

from beartype import BeartypeConf
from beartype.door import die_if_unbearable, is_bearable
from beartype.roar import BeartypeDoorHintViolation
from typing_extensions import Format, get_annotations, get_protocol_members, is_protocol, is_typeddict

from .._rules.runs import spread
from .hints import Hint, TensorOf, sized_pattern
from .instances import ATTRIBUTE, Instance
from .libraries import library_of
from .patterns import (
    ANYTHING,
    AnyOf,
    Container,
    Mismatch,
    OfClass,
    Part,
    Pattern,
    Recursive,
    SameTensor,
    Shaped,
    Structural,
)
from .scopes import Scope
from .sizes import is_alias, symbol_for, unpacked

_CONF = BeartypeConf(is_pep484_tower=True, is_color=False)
_QUALIFIERS = ("Final", "ClassVar", "Required", "NotRequired", "ReadOnly")
_UNCHECKED = (Any, object, inspect.Parameter.empty, typing.NoReturn, typing.Never, typing.Final)
_UNIONS = (typing.Union, types.UnionType)
_ABSENT = object()


class Plain(Pattern):
    def __init__(self, annotation: Any) -> None:
        self.annotation = annotation
        self.text = inspect.formatannotation(annotation)

    def accepts(self, value: Any) -> bool:
        return is_bearable(value, self.annotation, conf=_CONF)

    def observe(self, value: Any) -> None:
        try:
            die_if_unbearable(value, self.annotation, conf=_CONF)
        except BeartypeDoorHintViolation as violation:
            detail = str(violation).partition(", as ")[2].removesuffix(".")
            raise Mismatch(self.text, value, detail) from None


def pattern_of(annotation: Any, scope: Scope) -> Pattern:
    """`annotation` must have been through `Scope.resolved`."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    special = getattr(origin, "_name", None)
    if isinstance(annotation, Hint):
        return sized_pattern(annotation.origin, annotation.arguments, scope)
    if any(annotation is each for each in _UNCHECKED) or isinstance(origin, typing.ParamSpec):
        return ANYTHING
    if annotation is typing.Self:
        return OfClass(scope.owner, is_ours=True)
    if isinstance(annotation, (str, ForwardRef)):
        text = annotation if isinstance(annotation, str) else annotation.__forward_arg__
        return Recursive(text, lambda: pattern_of(scope.resolved(text), scope))
    if isinstance(annotation, TypeVar):
        return _variable(annotation, scope)
    if isinstance(annotation, NewType):
        return pattern_of(annotation.__supertype__, scope)
    if isinstance(annotation, dataclasses.InitVar):
        return pattern_of(annotation.type, scope)
    if special in _QUALIFIERS:
        return pattern_of(arguments[0], scope)
    if special in ("TypeGuard", "TypeIs"):
        return OfClass(bool)
    generic, given = (origin, arguments) if origin else (annotation, None)
    if is_alias(generic):
        return _alias(generic, given, scope)
    return _ours(generic, given, scope) or _plain(annotation)


def _plain(annotation: Any) -> Pattern:
    members = get_args(annotation) if get_origin(annotation) in _UNIONS else (annotation,)
    classes = [type(None) if member is None else member for member in members]
    # For ordinary classes, beartype's own check is this `isinstance`.
    return OfClass(*classes) if all(type(each) is type for each in classes) else Plain(annotation)


def _ours(generic: Any, arguments: tuple[Any, ...] | None, scope: Scope) -> Pattern | None:
    if arguments and generic in _UNIONS:
        return _union(arguments, scope)
    if arguments and generic is Annotated:
        inner, validators = pattern_of(arguments[0], scope), Plain(Annotated[object, *arguments[1:]])
        both = Container(object, inner.text, lambda value: [("", inner, value), ("", validators, value)])
        return both if inner.is_ours else None
    if not isinstance(generic, type):
        return None
    if issubclass(generic, TensorOf):
        return Shaped(generic.root)
    if library_of(generic):
        return Shaped(generic)
    if generic is type and arguments and _is_structural(arguments[0]):
        return OfClass(type, is_ours=True)
    if is_protocol(generic):
        return ANYTHING if generic in scope.inside else _protocol(generic, scope.within(generic, arguments))
    if is_record(generic) or is_typeddict(generic):
        return None if generic in scope.inside else record_pattern(generic, scope.within(generic, arguments))
    if arguments and hasattr(generic, ATTRIBUTE):
        return Instance(generic, scope.within(generic, arguments).sizes)
    if any(map(is_protocol, generic.__mro__)):
        # beartype would try `isinstance` with the protocols that the class derives from.
        return OfClass(generic, is_ours=True)
    if not arguments:
        return None
    if generic is tuple and arguments[-1] is not ...:
        return tuple_pattern(arguments, scope)
    if generic.__module__ in ("builtins", "collections", "collections.abc") and issubclass(generic, Iterable):
        items = [pattern_of(each, scope) for each in arguments if each is not ...]
        return collection_pattern(generic, items) if any(each.is_ours for each in items) else None
    return None


def _variable(variable: Any, scope: Scope) -> Pattern:
    if variable in scope.types:
        return pattern_of(*scope.types[variable])
    if variable in scope.inside:
        return ANYTHING
    # A quoted bound names things in the variable's own module.
    home = getattr(sys.modules.get(variable.__module__), "__dict__", {})
    scope = replace(scope, module=home | scope.module, inside=(*scope.inside, variable))
    if variable.__constraints__:
        return AnyOf([pattern_of(scope.resolved(each), scope) for each in variable.__constraints__])
    bound = pattern_of(scope.resolved(variable.__bound__ or Any), scope)
    is_tensor = bound.is_ours and not isinstance(bound, Structural)
    return SameTensor(symbol_for(variable), bound) if is_tensor else bound


def _alias(alias: Any, arguments: tuple[Any, ...] | None, scope: Scope) -> Pattern:
    def build() -> Pattern:
        inner = scope.within(alias, arguments)
        return pattern_of(inner.resolved(alias.__value__), inner)

    return Recursive(alias.__name__, build) if alias in scope.inside else build()


def _union(members: tuple[Any, ...], scope: Scope) -> Pattern | None:
    patterns = [pattern_of(member, scope) for member in members]
    return AnyOf(patterns) if any(each.is_ours for each in patterns) else None


def tuple_pattern(items: tuple[Any, ...], scope: Scope) -> Pattern | None:
    places = list(_tuple_places(items, scope))
    if not any(pattern.is_ours for pattern, _ in places):
        return None
    is_variadic = [variadic for _, variadic in places]

    def parts(value: tuple[Any, ...]) -> list[Part] | None:
        groups = spread(is_variadic, range(len(value)))
        if groups is None:
            return None
        return [(f"[{i}]", pattern, value[i]) for (pattern, _), group in zip(places, groups) for i in group]

    names = (f"*tuple[{pattern.text}, ...]" if variadic else pattern.text for pattern, variadic in places)
    return Container(tuple, f"tuple[{', '.join(names)}]", parts)


def _tuple_places(items: tuple[Any, ...], scope: Scope) -> Iterator[tuple[Pattern, bool]]:
    for item in items:
        starred = unpacked(item)
        if starred is None:
            yield pattern_of(item, scope), False
        elif isinstance(starred, TypeVarTuple):
            yield ANYTHING, True
        elif ... in get_args(starred):
            yield pattern_of(get_args(starred)[0], scope), True
        else:
            yield from _tuple_places(get_args(starred), scope)


def collection_pattern(cls: type, items: list[Pattern]) -> Pattern:
    def entries(value: Any) -> Iterator[Part]:
        for key, item in value.items():
            yield " (a key)", items[0], key
            yield f"[{key!r}]" if isinstance(key, (str, int)) else "[...]", items[1], item

    def elements(value: Any) -> Iterator[Part]:
        # Looking into an iterator would use it up.
        if isinstance(value, abc.Collection) and not isinstance(value, abc.Iterator):
            for position, item in enumerate(value):
                yield f"[{position}]", items[0], item

    names = [each.text for each in items] + ["..."] * (cls is tuple)
    has_values = issubclass(cls, abc.Mapping) and len(items) == 2
    parts = entries if has_values else (lambda _: ()) if issubclass(cls, abc.ItemsView) else elements
    return Container(cls, f"{cls.__name__}[{', '.join(names)}]", parts)


def is_record(cls: type) -> bool:
    """Whether the class is a dataclass or a named tuple, whose fields say what its sizes are."""
    return dataclasses.is_dataclass(cls) or (issubclass(cls, tuple) and hasattr(cls, "_fields"))


def field_annotations(cls: type, scope: Scope) -> dict[str, tuple[Any, Scope]]:
    scopes = scope.ancestry(cls)
    return {
        name: (annotation, scopes[ancestor])
        for ancestor in reversed(cls.__mro__)
        for name, annotation in get_annotations(ancestor, format=Format.FORWARDREF).items()
    }


def _member_pattern(annotation: Any, scope: Scope) -> Pattern:
    try:
        return pattern_of(scope.resolved(annotation), scope)
    except (NameError, AttributeError):
        # The class need not be checked itself, so it may name what only a type checker imports.
        return ANYTHING


def _is_structural(annotation: Any) -> bool:
    if isinstance(annotation, TypeVar):
        return _is_structural(annotation.__bound__)
    if get_origin(annotation) in _UNIONS:
        return any(map(_is_structural, get_args(annotation)))
    return is_protocol(get_origin(annotation) or annotation)


def _protocol(cls: type, scope: Scope) -> Pattern:
    """Checks that each member is there, and the attributes and properties that hold tensors or sizes."""
    annotations, members = field_annotations(cls, scope), sorted(get_protocol_members(cls))
    for ancestor, inner in scope.ancestry(cls).items():
        for name, member in vars(ancestor).items():
            if isinstance(member, property) and member.fget:
                result = get_annotations(member.fget, format=Format.FORWARDREF).get("return", Any)
                annotations.setdefault(name, (result, inner))
    patterns = {name: _member_pattern(*annotations[name]) for name in members if name in annotations}
    return Structural(cls, members, {name: each for name, each in patterns.items() if each.is_ours})


def record_pattern(cls: Any, scope: Scope) -> Pattern | None:
    """Checks the fields that hold tensors or sizes."""
    is_dictionary = is_typeddict(cls)
    annotations = field_annotations(cls, scope)
    names = [each.name for each in dataclasses.fields(cls)] if dataclasses.is_dataclass(cls) else annotations
    fields: dict[str, Pattern] = {}
    for name in names:
        fields[name] = _member_pattern(*annotations[name])
    ours = {name: pattern for name, pattern in fields.items() if pattern.is_ours}

    def attributes(value: object) -> list[Part]:
        parts = ((f".{name}", pattern, getattr(value, name, _ABSENT)) for name, pattern in ours.items())
        return [part for part in parts if part[2] is not _ABSENT]

    def entries(value: dict[str, Any]) -> list[Part] | None:
        if not value.keys() >= cls.__required_keys__:
            return None
        return [(f"[{name!r}]", pattern, value[name]) for name, pattern in fields.items() if name in value]

    if not ours:
        return None
    return (
        Container(dict, cls.__name__, entries) if is_dictionary else Container(cls, cls.__name__, attributes)
    )
