"""Dataclasses, named tuples and enums. The real `dataclass` would compile text made of the fields' names."""

from __future__ import annotations

import enum
import re
from functools import partial
from typing import Any, Final

from ..annotations.forms import Form
from ..annotations.holding import Sizes, hold, refined
from ..core.forgetting import forget
from ..core.natives import NAMES, Native, method, models
from ..core.state import run
from ..core.values import (
    FOLLOWED,
    MISSING,
    OPAQUE,
    Opaque,
    Routine,
    current,
    is_followed,
    is_tensor,
    unknown_bool,
)
from ..objects.attributes import find_attribute, new_namespace, set_plain_attribute
from ..objects.calls import call, call_special
from ..objects.comparing import is_definite
from ..objects.iteration import listed
from ..objects.lookup import lookup
from ..syntax.classes import BUILDERS, ClassInfo, info_of, new_class
from ..syntax.effects import effects_of

_ENUMS: Final[dict[str, Any]] = {"Enum": enum.Enum, "IntEnum": enum.IntEnum, "StrEnum": enum.StrEnum}
_AUTOMATIC: Final = Opaque()
# The names that an enum does not make members of.
_RESERVED: Final = re.compile(r"__|_\w*__|_.*_$|_.*'$")


class Field(Opaque):
    info: ClassInfo
    default: Any = MISSING
    default_factory: Any = MISSING
    init: Any = True
    kw_only: Any = False
    # Whether it is only passed to `__post_init__`.
    is_passing = False


models("dataclasses.field")(
    lambda **options: Field(**{k: options[k] for k in options.keys() & Field.__annotations__})
)


def _record_of(cls: Any) -> dict[str, Field]:
    own = [info_of(each).record for each in cls.__mro__ if is_followed(each)]
    found: dict[str, Field] | None = next((each for each in own if each is not None), None)
    if found is None:
        raise TypeError
    return found


def _field_values(
    fields: dict[str, Field], arguments: Any, keywords: dict[str, Any]
) -> dict[str, Any] | None:
    positional = [name for name, each in fields.items() if each.init is True and each.kw_only is not True]
    values = dict(zip(positional, arguments))
    if len(arguments) > len(positional) or keywords.keys() - (fields.keys() - values.keys()):
        return None
    for name, each in fields.items():
        if name in keywords or name in values:
            values[name] = keywords.get(name, values.get(name))
        elif each.default_factory is not MISSING or each.default is not MISSING:
            values[name] = each.default if each.default_factory is MISSING else call(each.default_factory)
        elif each.init is True:
            return None
    return values


def _hold_fields(fields: dict[str, Field], values: dict[str, Any]) -> None:
    if run.project.has_shapes and run.stack:
        given = {name: value for name, value in values.items() if is_tensor(value) or type(value) is Opaque}
        annotated = {name: (value, fields[name].info.annotation(name)) for name, value in given.items()}
        sizes: Sizes = {}
        hold(annotated, sizes, "arg-type")
        values.update({name: refined(*pair, sizes) for name, pair in annotated.items()})


def _initialize(fields: dict[str, Field], instance: Any, /, *arguments: Any, **keywords: Any) -> None:
    values = _field_values(fields, arguments, keywords)
    if values is None:
        raise TypeError
    _hold_fields(fields, values)
    for name, each in fields.items():
        if name in values and not each.is_passing:
            set_plain_attribute(instance, name, values[name])
    call_special(
        instance, "__post_init__", *(values[name] for name, each in fields.items() if each.is_passing)
    )


def _member(function: Any, name: str) -> Native:
    native = Native(function, name)
    native.binds = True
    return native


@models("dataclasses.dataclass pydantic.dataclasses.dataclass")
def _dataclass(cls: Any = MISSING, /, **options: Any) -> Any:
    if cls is MISSING:
        return Native(partial(_dataclass, **options), "dataclass")
    if not (isinstance(cls, type) and is_followed(cls)) or issubclass(cls, (tuple, enum.Enum)):
        return OPAQUE
    info, kw_only = info_of(cls), options.get("kw_only", False)
    inherited = [info_of(each).record or {} for each in reversed(cls.__mro__[1:]) if is_followed(each)]
    fields = info.record = {name: each for record in inherited for name, each in record.items()}
    for name, node in info.fields.items():
        marks = effects_of(node).read | effects_of(node).attributes if node else set()
        if "KW_ONLY" in marks:
            kw_only = True
        elif "ClassVar" not in marks:
            held = lookup(cls, name)
            given = vars(held) if isinstance(held, Field) else {"default": held}
            fields[name] = Field(
                **{"kw_only": kw_only, **given, "info": info, "is_passing": "InitVar" in marks}
            )
            if isinstance(held, Field):
                info.names[name] = OPAQUE if held.default is MISSING else held.default
    if options.get("init", True) is True and "__init__" not in info.names:
        info.names["__init__"] = _member(partial(_initialize, fields), "__init__")
    if options.get("eq", True) is True and "__eq__" not in info.names:
        info.names["__eq__"] = _member(lambda a, b: a is b or unknown_bool(), "__eq__")
    info.names["__match_args__"] = tuple(fields)
    return cls


def _as_dict(instance: Any) -> dict[str, Any]:
    names = [name for name, each in _record_of(type(instance)).items() if not each.is_passing]
    values = {name: find_attribute(instance, name) for name in names}
    return {name: OPAQUE if value is MISSING else value for name, value in values.items()}


@models("dataclasses.asdict")
def _plain(value: Any) -> Any:
    def converted(each: Any) -> Any:
        is_record = is_followed(type(each)) and not isinstance(each, (tuple, enum.Enum))
        return _plain(each) if is_record else call(NAMES["copy.deepcopy"], (each,))

    run.spend(4)
    return run.journal.born({name: converted(each) for name, each in _as_dict(value).items()})


@models("dataclasses.replace")
def _replace(instance: Any, /, **changes: Any) -> Any:
    kept = {
        name: each
        for name, each in _as_dict(instance).items()
        if _record_of(type(instance))[name].init is True
    }
    return call(type(instance), (), kept | changes)


@models("dataclasses.fields")
def _fields(record: Any) -> Any:
    names = _record_of(record if isinstance(record, type) else type(record))
    return tuple(new_namespace({"name": name}, is_complete=False) for name in names)


class _Maker(Native):
    """A named tuple's `__new__`."""

    def __init__(self, function: Any, fields: dict[str, Field]) -> None:
        super().__init__(function, "__new__")
        self.fields = fields


@method(_Maker, "__setattr__")
def _set_defaults(maker: _Maker, name: str, values: Any) -> None:
    """How programs gave defaults before `namedtuple` took them."""
    if name == "__defaults__":
        for each, value in zip(reversed(maker.fields.values()), reversed(listed(values))):
            each.default = value


def _named_tuple(info: ClassInfo, bases: list[Any], names: dict[str, Any]) -> Any:
    order = list(info.fields)
    fields = info.record = {name: Field(info=info, default=names.get(name, MISSING)) for name in order}

    def new(cls: Any, /, *arguments: Any, **keywords: Any) -> Any:
        values = _field_values(fields, arguments, keywords)
        if values is None or info.cls not in cls.__mro__:
            raise TypeError
        _hold_fields(fields, values)
        return tuple.__new__(cls, [values[name] for name in order])

    own = {name: property(Native(partial(_item, place), name)) for place, name in enumerate(order)}
    own |= {"__new__": _Maker(new, fields), "_fields": tuple(order), "__match_args__": tuple(order)}  # type: ignore[dict-item]
    own["_asdict"] = _member(lambda held: run.journal.born(dict(zip(order, tuple.__iter__(held)))), "_asdict")  # type: ignore[assignment]
    own["_replace"] = _member(_replace, "_replace")  # type: ignore[assignment]
    return new_class(info, [tuple], names | own)


def _item(place: int, record: tuple[Any, ...]) -> Any:
    return current(tuple.__getitem__(record, place))


@models("collections.namedtuple")
def _new_named_tuple(typename: str, field_names: Any, *, defaults: Any = ()) -> Any:
    order = field_names.replace(",", " ").split() if type(field_names) is str else listed(field_names)
    if type(typename) is not str or not all(type(each) is str and each.isidentifier() for each in order):
        raise TypeError
    given = dict(zip(reversed(order), reversed(listed(defaults or ()))))
    return _named_tuple(ClassInfo(typename, fields=dict.fromkeys(order)), [], given)


def _enum(info: ClassInfo, bases: list[Any], names: dict[str, Any]) -> Any:
    base = next(each for each in bases if hasattr(each, "__members__"))
    behaviour = (Routine, property, classmethod, staticmethod)
    members = {
        name: each
        for name, each in names.items()
        if not (_RESERVED.match(name) or isinstance(each, behaviour))
    }
    members = {name: enum.auto() if value is _AUTOMATIC else value for name, value in members.items()}
    values = [each for each in members.values() if not isinstance(each, enum.auto)]
    if (
        base not in _ENUMS.values()
        or not is_definite(values)
        or names.keys() & {"__new__", "__init__", "_missing_"}
    ):
        return forget(names)
    mixin = next((each for each in bases if each in (int, str)), None)
    try:
        cls = info.cls = base(info.name, members, type=mixin, module=FOLLOWED)
    except (TypeError, ValueError):
        return forget(names)
    info.names = {name: value for name, value in names.items() if name not in members}
    type.__setattr__(cls, FOLLOWED, info)
    return cls


BUILDERS.update(
    NamedTuple=_named_tuple, Enum=_enum, TypedDict=lambda info, bases, names: NAMES["builtins.dict"]
)
NAMES.update({f"enum.{name}": cls for name, cls in _ENUMS.items()})
NAMES["abc.ABC"] = Form(origin="ABC")
models("enum.auto")(lambda: _AUTOMATIC)
