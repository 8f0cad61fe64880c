"""A layer's type holds its constructor's arguments: each `Dim` by itself, and the rest in `Settings`."""

from __future__ import annotations

import inspect
import typing
from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple

from mypy.maptype import map_instance_to_supertype
from mypy.nodes import TypeInfo
from mypy.types import Instance, TupleType, Type, get_proper_type

from typedtensor._core.dispatch.arguments import alternatives

from .. import names
from ..abstract.parameters import size_variable, unknown_for
from ..abstract.values import NONE, OPAQUE, Constant, Layer, Value, as_size, size_value
from .reading import read, read_size
from .symbols import library_object
from .writing import ANY, plain_tuple, write, write_size

# With only these to set, a layer's default settings need not be written out.
_INCIDENTAL = frozenset(("bias", "dtype"))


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


def _unknown(setting: Setting) -> Value:
    value = NONE if setting.name == "dtype" else unknown_for(setting.annotation, is_setting=True)
    return setting.default if value == OPAQUE else value


def read_layer(held: Instance) -> Layer | None:
    held = library_base(held)
    cls = layer_class(held.type)
    if cls is None:
        return None
    given = dict(zip(held.type.type_vars, held.args))
    stored = get_proper_type(given.get(names.SETTINGS))
    others = [setting for setting in settings_of(cls) if not setting.is_size]
    arguments = {each.name: _unknown(each) for each in others}
    if stored is None:
        # The class has no setting that could change its result.
        arguments |= {each.name: each.default for each in others if each.default != OPAQUE}
    elif isinstance(stored, TupleType) and len(stored.items) == len(others):
        values = zip(others, map(read, stored.items))
        arguments |= {each.name: value for each, value in values if value != OPAQUE}
    for setting in settings_of(cls):
        size = read_size(given[setting.variable]) if setting.variable in given else None
        if size is not None or setting.is_size:
            arguments[setting.name] = size_value(size)
    return Layer(cls, tuple(arguments.items()))


def write_layer(info: TypeInfo, cls: type, arguments: Mapping[str, tuple[Value, Type | None]]) -> Instance:
    """The type of a layer built from `arguments`: the value of each, and its type if it was written out."""
    values = {each.name: arguments.get(each.name, (each.default, None)) for each in settings_of(cls)}
    sizes = {each.variable: as_size(values[each.name][0]) for each in reversed(settings_of(cls))}
    others = [setting.name for setting in settings_of(cls) if not setting.is_size]
    stored = [
        held if isinstance(value, Layer) and held else write(value, exactly=True) or ANY
        for value, held in map(values.__getitem__, others)
    ]
    is_plain = _INCIDENTAL.issuperset(others) and arguments.keys().isdisjoint(others)
    settings = ANY if is_plain else plain_tuple(stored)
    return Instance(
        info, [settings if v == names.SETTINGS else write_size(sizes.get(v)) for v in info.type_vars]
    )


def with_dtype(held: Instance, dtype: Value) -> Instance:
    """A layer, or a `Sequential` of layers, after its parameters were converted."""
    cls = layer_class(held.type)
    inner = [get_proper_type(each) for each in held.args]
    if cls is None or names.SETTINGS not in held.type.type_vars:
        parts = [with_dtype(each, dtype) if isinstance(each, Instance) else each for each in inner]
        return held.copy_modified(args=list(parts)) if names.is_library(held.type.fullname) else held
    others = [setting.name for setting in settings_of(cls) if not setting.is_size]
    stored = inner[-1].items if isinstance(inner[-1], TupleType) else [ANY] * len(others)
    changed = []
    for name, each in zip(others, map(get_proper_type, stored)):
        is_layer = isinstance(each, Instance) and each.type.has_base(names.MODULE)
        changed.append(
            write(dtype, exactly=True) or ANY
            if name == "dtype"
            else with_dtype(each, dtype)
            if is_layer and isinstance(each, Instance)
            else each
        )
    return held.copy_modified(args=[*held.args[:-1], plain_tuple(changed)])
