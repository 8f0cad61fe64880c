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
from typing_extensions import is_typeddict

from .._core.tensor.base import Tensor
from .._rules.runs import spread
from .hints import Hint, sized_pattern
from .instances import ATTRIBUTE, Instance
from .patterns import ANYTHING, AnyOf, Container, Mismatch, OfClass, Part, Pattern, Recursive, SameTensor
from .scopes import Scope
from .sizes import symbol_for, unpacked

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
        return sized_pattern(annotation.origin, annotation.arguments, scope.sizes)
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
    if type(generic).__name__ == "TypeAliasType":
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
    if issubclass(generic, Tensor):
        return OfClass(generic, is_ours=True)
    if is_record(generic) or is_typeddict(generic):
        return None if generic in scope.inside else record_pattern(generic, scope.within(generic, arguments))
    if not arguments:
        return None
    if hasattr(generic, ATTRIBUTE):
        return Instance(generic, scope.within(generic, arguments).sizes)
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
    return SameTensor(symbol_for(variable), bound) if bound.is_ours else bound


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
        for name, annotation in inspect.get_annotations(ancestor).items()
    }


def record_pattern(cls: Any, scope: Scope) -> Pattern | None:
    """Checks the fields that hold tensors or sizes."""
    is_dictionary = is_typeddict(cls)
    annotations = field_annotations(cls, scope)
    names = [each.name for each in dataclasses.fields(cls)] if dataclasses.is_dataclass(cls) else annotations
    fields: dict[str, Pattern] = {}
    for name in names:
        annotation, inner = annotations[name]
        try:
            fields[name] = pattern_of(inner.resolved(annotation), inner)
        except (NameError, AttributeError):
            # The class need not be checked itself, so it may name what only a type checker imports.
            fields[name] = ANYTHING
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
