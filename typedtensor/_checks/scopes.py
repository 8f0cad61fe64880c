"""What the names and type variables in an annotation stand for."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from types import FrameType
from typing import Any, TypeVarTuple, get_args, get_origin, get_type_hints

from typing_extensions import Format, get_annotations

from .._rules.errors import ArgumentTypeError
from .._rules.runs import ANY_RUN, Sizes, spread
from .sizes import Substitution, is_alias, read_sizes, sizes_named


@dataclass(frozen=True)
class Scope:
    module: dict[str, Any] = field(default_factory=dict)
    # Names from enclosing functions and classes.
    local: Mapping[str, Any] = field(default_factory=dict)
    # The class that `Self` means.
    owner: type = object
    # The arguments of the enclosing alias or class, as sizes and as annotations in the scope they came from.
    sizes: Substitution = field(default_factory=dict)
    types: Mapping[object, tuple[Any, Scope]] = field(default_factory=dict)
    # The aliases and classes being compiled, so that a recursive one is noticed.
    inside: tuple[object, ...] = ()

    def resolved(self, annotation: object) -> Any:
        """`annotation` with its forward references looked up."""
        holder = type("Holder", (), {"__annotations__": {"value": annotation}})
        return get_type_hints(holder, self.module, dict(self.local), include_extras=True)["value"]

    def expanded(self, annotation: Any) -> tuple[Any, Scope]:
        """What an alias stands for, and the scope to read that in."""
        generic = get_origin(annotation) or annotation
        if not is_alias(generic) or generic in self.inside:
            return annotation, self
        inner = self.within(generic, get_args(annotation) or None)
        return inner.expanded(inner.resolved(generic.__value__))

    def within(self, generic: Any, arguments: Sequence[Any] | None, *, name_missing: bool = False) -> Scope:
        """The scope inside `generic[arguments]`.

        Without arguments, its parameters are unknown, or with `name_missing` are symbols of their own.
        """
        parameters = parameters_of(generic)
        groups = None
        if arguments is not None:
            groups = spread([isinstance(each, TypeVarTuple) for each in parameters], arguments)
        sizes: dict[object, Sizes] = {}
        types: dict[object, tuple[Any, Scope]] = {}
        for position, parameter in enumerate(parameters):
            group = None if groups is None else groups[position]
            types[parameter] = (group[0] if group else Any, self)
            sizes[parameter] = (ANY_RUN if isinstance(parameter, TypeVarTuple) else None,)
            if group is None:
                if name_missing:
                    sizes[parameter] = sizes_named(parameter, (generic, parameter))
            elif (read := self._as_sizes(group)) is not None:
                sizes[parameter] = read
        return replace(
            defined_in(generic, self.local), sizes=sizes, types=types, inside=(*self.inside, generic)
        )

    def _as_sizes(self, arguments: Sequence[Any]) -> Sizes | None:
        try:
            return read_sizes(arguments, self.sizes)
        except ArgumentTypeError:
            return None

    def ancestry(self, cls: type, *, name_missing: bool = False) -> dict[type, Scope]:
        """The scope inside each ancestor of `cls`, given that this is the scope inside `cls`."""
        scopes = {cls: self}
        for child in cls.__mro__:
            given = {get_origin(base): get_args(base) for base in vars(child).get("__orig_bases__", ())}
            for base in child.__bases__:
                if base not in scopes or base in given:
                    scopes[base] = scopes[child].within(base, given.get(base), name_missing=name_missing)
        return scopes


def parameters_of(generic: Any) -> tuple[Any, ...]:
    if isinstance(generic, type):
        declared = vars(generic).get("__parameters__", ())
        return declared if isinstance(declared, tuple) else ()
    return tuple(generic.__type_params__)


def defined_in(definition: Any, local: Mapping[str, Any]) -> Scope:
    """The scope of the annotations in a class or an alias."""
    module = sys.modules.get(definition.__module__)
    names = {**local, **by_name(parameters_of(definition)), definition.__name__: definition}
    return Scope(
        vars(module) if module else {}, names, definition if isinstance(definition, type) else object
    )


def by_name(variables: Iterable[Any]) -> dict[str, Any]:
    return {variable.__name__: variable for variable in variables}


def annotation_texts(*definitions: Any) -> list[str]:
    """The annotations of functions and classes, unevaluated, since what they name may not exist yet."""
    found = (get_annotations(each, format=Format.STRING) for each in definitions if each is not None)
    return [text for annotations in found for text in annotations.values()]


def names_in(texts: Iterable[str]) -> set[str]:
    return {word for text in texts for word in re.findall(r"\w+", text)}


def enclosing_names(definition: Any, texts: Iterable[str], frame: FrameType | None) -> dict[str, Any]:
    """The local names around a definition that its annotations mention. Others are not kept alive."""
    wanted = names_in(texts)
    found: dict[str, Any] = {}
    while frame is not None:
        if frame.f_globals.get("__name__") == definition.__module__ and definition.__qualname__.startswith(
            f"{frame.f_code.co_qualname}."
        ):
            names = {**by_name(frame.f_locals.get("__type_params__", ())), **frame.f_locals}
            found = {name: names[name] for name in wanted & names.keys()} | found
        frame = frame.f_back
    return found
