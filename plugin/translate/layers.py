"""A layer's type holds its constructor's arguments: each `Dim` by itself, and the rest in `Settings`."""

from __future__ import annotations

import inspect
import typing
from functools import cache
from typing import Any, NamedTuple

from mypy.maptype import map_instance_to_supertype
from mypy.nodes import TypeInfo
from mypy.types import Instance

from typedtensor._core.dispatch.arguments import alternatives

from .. import names
from ..abstract.parameters import size_variable, unknown_for
from ..abstract.values import NONE, OPAQUE, Constant, Layer, SomeDType, Value
from .symbols import library_object


class Setting(NamedTuple):
    name: str
    annotation: Any
    default: Value
    # The name of the type variable that holds this argument, if it can be a size.
    variable: str | None

    @property
    def is_size(self) -> bool:
        return self.variable is not None and len(alternatives(self.annotation)) == 1


@cache
def settings_of(cls: type) -> tuple[Setting, ...]:
    constructor = inspect.getattr_static(cls, "__init__")
    hints = typing.get_type_hints(constructor)
    settings = []
    for name, parameter in list(inspect.signature(constructor).parameters.items())[1:]:
        if name != "device" and parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            variable = next(filter(None, map(size_variable, alternatives(hints[name]))), None)
            default = OPAQUE if parameter.default is parameter.empty else Constant(parameter.default)
            settings.append(Setting(name, hints[name], default, variable))
    return tuple(settings)


def layer_class(info: TypeInfo) -> type | None:
    """The library's class, if `info` is a layer that the plugin can build and call."""
    forward = info.get_containing_type_info("forward")
    is_layer = (
        names.is_library(info.fullname) and info.has_base(names.MODULE) and not info.has_type_var_tuple_type
    )
    found = (
        library_object(info.fullname) if is_layer and forward and forward.fullname != names.MODULE else None
    )
    return found if isinstance(found, type) else None


def library_base(held: Instance) -> Instance:
    """A user's subclass that inherits `forward` is its library base, with the arguments that it declares."""
    forward = held.type.get_containing_type_info("forward")
    if forward is None or names.is_library(held.type.fullname) or not names.is_library(forward.fullname):
        return held
    return map_instance_to_supertype(held, next(b for b in held.type.mro if names.is_library(b.fullname)))


def unknown_setting(setting: Setting) -> Value:
    value = NONE if setting.name == "dtype" else unknown_for(setting.annotation, is_setting=True)
    return setting.default if value == OPAQUE else value


def in_any_dtype(layer: Layer) -> Layer:
    """The same layer with parameters of any floating dtype, and counting as unknown, not as a family."""
    arguments = (
        (name, SomeDType() if name == "dtype" else in_any_dtype(value) if isinstance(value, Layer) else value)
        for name, value in layer.arguments
    )
    return Layer(layer.cls, tuple(arguments))
