"""The built-in functions that look at objects, classes and frames."""

from __future__ import annotations

import builtins
import enum
from collections.abc import Mapping, Sequence
from types import SimpleNamespace
from typing import Any, Final

from typedtensor._core.tensor.base import Tensor
from typedtensor._rules.dtypes import DType
from typedtensor.nn import Module

from ..annotations.forms import Form, members_of
from ..core.exits import Raised
from ..core.forgetting import forget
from ..core.joining import join
from ..core.natives import ADMITTERS, MEMBERS, NAMES, Native, method, models, models_class
from ..core.state import run
from ..core.values import (
    ATOMS,
    MISSING,
    OPAQUE,
    Array,
    Axes,
    Many,
    OneOf,
    Opaque,
    Routine,
    Stream,
    Vague,
    current,
    is_followed,
    unknown_bool,
)
from ..library.arguments import SomeDType
from ..library.packing import Packed
from ..objects.attributes import (
    Super,
    class_of,
    delete_attribute,
    find_attribute,
    new_namespace,
    own_names,
    set_attribute,
    set_plain_attribute,
)
from ..objects.comparing import agreed, any_of, as_bool, identical
from ..objects.lookup import Foreign, lookup, real_class
from ..objects.misspelling import missing_attribute
from ..syntax.scopes import write_name

_ABSTRACT: Final[dict[str, Any]] = {"Sequence": Sequence, "Mapping": Mapping, "MutableMapping": Mapping}
_PROTOCOLS: Final = {"Iterable": "__iter__", "Sized": "__len__", "Callable": "__call__"}
_NUMBERS: Final = {
    "numbers.Number": (int, float, complex),
    "numbers.Real": (int, float),
    "numbers.Integral": (int,),
}
_STANDS_FOR: Final[dict[type, type]] = {
    Vague: Tensor,
    Array: Array,
    Axes: tuple,
    SomeDType: DType,
    Packed: Packed,
}
# A class from one of these may be a base of a known one.
_OPEN_HOMES: Final = (
    "torch.",
    "typing",
    "collections.",
    "numbers.",
    "types.",
    "functools.",
    "enum.",
    "numpy.",
)

for _name, _value in vars(builtins).items():
    if isinstance(_value, type) and issubclass(_value, BaseException):
        NAMES[f"builtins.{_name}"] = _value
NAMES.update({"builtins.object": object, "builtins.NotImplemented": NotImplemented, "builtins.Ellipsis": ...})
NAMES.update({"typing.TYPE_CHECKING": True, "builtins.__debug__": True})
models("builtins.print typing.assert_never")(lambda *arguments, **keywords: None)
models("typing.cast typing_extensions.cast")(lambda annotation, value: value)
models_class(bytes)(lambda *arguments: OPAQUE)
models_class(type)(lambda value: class_of(value))
models_class(property)(lambda fget=None, fset=None, *others, **named: property(fget, fset))
method(property, "setter")(lambda held, function: property(held.fget, function))
method(property, "deleter")(lambda held, function: held)
models_class(staticmethod)(
    lambda function: staticmethod(function) if isinstance(function, Routine) else function
)
models_class(classmethod)(lambda function: classmethod(function) if isinstance(function, Routine) else OPAQUE)
models_class(SimpleNamespace, "types.SimpleNamespace")(lambda **names: new_namespace(names))
NAMES["argparse.Namespace"] = NAMES["types.SimpleNamespace"]


@models("builtins.exit builtins.quit sys.exit os._exit")
def _exit(*status: Any) -> None:
    raise Raised(SystemExit())


def _allocate(cls: Any, /, *arguments: Any, **keywords: Any) -> Any:
    is_ours = isinstance(cls, type) and (is_followed(cls) or any(each in ADMITTERS for each in cls.__mro__))
    if isinstance(cls, type) and issubclass(cls, BaseException):
        return cls.__new__(cls)
    if not is_ours or issubclass(cls, (Tensor, tuple, enum.Enum)):
        raise TypeError
    made = next(base for base in (list, dict, object) if issubclass(cls, base)).__new__(cls)
    run.journal.born(vars(made))
    return run.journal.born(made)


MEMBERS[object, "__new__"] = Native(_allocate, "__new__")
method(object, "__init__")(lambda instance, /, *arguments, **keywords: None)
method(object, "__setattr__")(set_plain_attribute)
method(object, "__delattr__")(delete_attribute)


@models_class(super)
def _super(after: Any = MISSING, receiver: Any = MISSING) -> Any:
    if after is MISSING:
        frame = next(each for each in reversed(run.stack) if each.scope.kind != "comprehension")
        after, receiver = frame.owner and frame.owner.cls, frame.receiver
    return Super(after=after, receiver=receiver) if isinstance(after, type) else Opaque(holds=(receiver,))


def _is_of_class(value: Any, cls: type) -> bool | None:
    if isinstance(value, Opaque):
        held = value.kind if isinstance(value, Many) else _STANDS_FOR.get(type(value))
        if held is None or (issubclass(cls, held) and cls is not held):
            return None
        return issubclass(held, cls) and cls is not Module
    if isinstance(value, cls) or (cls is type and real_class(value) is not None):
        return True
    return None if isinstance(value, Foreign) else False


def _is_of_form(value: Any, origin: Any) -> bool | None:
    if origin == "Callable":
        return _is_callable(value)
    if origin in _PROTOCOLS:
        return isinstance(value, Stream) or lookup(type(value), _PROTOCOLS[origin]) is not MISSING
    return isinstance(value, _ABSTRACT[origin]) if origin in _ABSTRACT else None


def _is_of(value: Any, wanted: Any) -> bool | None:
    if wanted is None:
        return identical(value, None)
    is_alias = isinstance(wanted, Form) and wanted.origin in (list, tuple, dict)
    if (cls := wanted.origin if is_alias else real_class(wanted)) is not None:
        return _is_of_class(value, cls)
    if isinstance(value, (Opaque, Foreign)) or not isinstance(wanted, Opaque):
        return None
    if isinstance(wanted, Form):
        return _is_of_form(value, wanted.origin)
    if wanted.path in _NUMBERS:
        return isinstance(value, _NUMBERS[wanted.path])
    # No class of another package is a base of a known one.
    is_apart = wanted.is_imported and not wanted.path.startswith(_OPEN_HOMES)
    return False if is_apart or wanted.path == "torch.fx.Proxy" else None


def is_instance(value: Any, wanted: Any) -> bool | None:
    value = current(value)
    run.spend(1)
    if isinstance(value, OneOf):
        return agreed(is_instance(each, wanted) for each in value.options)
    if type(wanted) is tuple:
        return any_of(is_instance(value, each) for each in wanted)
    return any_of(_is_of(value, each) for each in members_of(wanted))


models("builtins.isinstance torch.jit.isinstance")(lambda value, wanted: as_bool(is_instance(value, wanted)))


@models("builtins.issubclass")
def _is_subclass(given: Any, wanted: Any) -> Any:
    cls, bases = real_class(given), list(map(real_class, wanted if type(wanted) is tuple else (wanted,)))
    if cls is not None and any(base and issubclass(cls, base) for base in bases):
        return True
    return unknown_bool() if cls is None or None in bases or issubclass(cls, Foreign) else False


def _is_callable(value: Any) -> bool | None:
    if isinstance(value, (Opaque, Foreign)):
        return None
    return isinstance(value, (Routine, type)) or lookup(type(value), "__call__") is not MISSING


models("builtins.callable")(lambda value: as_bool(_is_callable(value)))
models("inspect.isclass")(
    lambda value: unknown_bool() if isinstance(value, Opaque) else real_class(value) is not None
)
models("inspect.isfunction")(
    lambda value: unknown_bool() if isinstance(value, (Opaque, Native)) else isinstance(value, Routine)
)


def _looked_up(owner: Any, name: Any) -> Any:
    if type(name) is not str:
        # It may be any member, and may then be changed.
        return Opaque(holds=(owner,)) if not isinstance(owner, Module) else OPAQUE
    try:
        with run.using(handlers=[*run.handlers, AttributeError]):
            return find_attribute(owner, name)
    except Raised as raised:
        if isinstance(raised.value, AttributeError):
            return MISSING
        raise


def _is_sure(owner: Any, name: Any, found: Any) -> bool:
    """Whether an attribute that was found is there on every path."""
    if isinstance(owner, OneOf) or (id(owner) in run.unsure and not isinstance(owner, Foreign)):
        return False
    return type(found) is not Opaque or (type(name) is str and name in (own_names(owner) or ()))


@models("builtins.getattr")
def _getattr(owner: Any, name: Any, default: Any = MISSING) -> Any:
    found = _looked_up(owner, name)
    if found is MISSING:
        return missing_attribute(owner, name) if default is MISSING else default
    return found if _is_sure(owner, name, found) else join(found, default)


@models("builtins.hasattr")
def _hasattr(owner: Any, name: Any) -> Any:
    found = _looked_up(owner, name)
    return found is not MISSING and (_is_sure(owner, name, found) or unknown_bool())


@models("builtins.setattr")
def _setattr(owner: Any, name: Any, value: Any) -> None:
    if type(name) is str:
        set_attribute(owner, name, value)
    else:
        forget(owner if isinstance(owner, type) else find_attribute(owner, "__dict__"), value)


models("builtins.delattr")(lambda owner, name: delete_attribute(owner, str.strip(name)))


@models("builtins.vars builtins.locals")
def _vars(owner: Any = MISSING) -> Any:
    if owner is not MISSING:
        return find_attribute(owner, "__dict__")
    scope = run.stack[-1].scope
    return _globals() if scope.parent is None else run.journal.born(dict(scope.names))


@models("builtins.globals")
def _globals() -> Any:
    return current(run.stack[-1].scope.module.scope.names)


@models("builtins.exec builtins.eval")
def _run_text(text: Any, *namespaces: Any, **named: Any) -> Any:
    """The text is never read. It may have changed any variable that it can see."""
    frame = run.stack[-1]
    is_statement = getattr(getattr(frame.node, "func", None), "id", "exec") != "eval"
    if is_statement or type(text) is str:
        for scope in (frame.scope, frame.scope.module.scope):
            for name, value in list(scope.names.items()):
                if not isinstance(value, (Opaque, Routine, type, Module)) and (
                    is_statement or type(value) not in ATOMS
                ):
                    write_name(scope, name, forget(value))
    return forget(*namespaces, *named.values())
