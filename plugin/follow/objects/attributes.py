"""Reads, writes and deletes attributes."""

from __future__ import annotations

import contextlib
import enum
from functools import partial
from types import SimpleNamespace
from typing import Any, Final

import numpy as np

from typedtensor._core.tensor.base import Tensor
from typedtensor._rules.errors import TensorError
from typedtensor.nn import Module, Parameter

from ..core.flow import fork
from ..core.forgetting import doubt_names, forget, is_instance_with_state
from ..core.natives import ADMITTERS, BUILTIN_CLASSES, CATALOGUES, Native, named
from ..core.state import run
from ..core.values import (
    MISSING,
    NUMBERS,
    OPAQUE,
    OneOf,
    Opaque,
    Routine,
    current,
    is_followed,
    names_to_change,
)
from .calls import bind, call, call_special
from .lookup import Foreign, is_dunder, kept_apart, lookup, real_class

_REGISTRIES: Final = ("_parameters", "_buffers", "_modules")
# A list, a dict or an array has these.
_OF_OTHERS: Final = ("append", "extend", "keys", "items", "astype")


class Super(Opaque):
    after: type
    receiver: Any


class Names(Opaque):
    """A module's `__dict__`. The real one also holds the library's own state."""

    module: Module


def imported(path: str) -> Any:
    """What a dotted name outside the project stands for. Nothing is imported under a name of the user's."""
    if path in run.patched:
        return run.patched[path]
    found = named(path)
    if found is MISSING and (catalogue := CATALOGUES.get(path.partition(".")[0])):
        found = catalogue(path)
    return Opaque(path=path, is_imported=True) if found is MISSING else found


def class_of(value: Any) -> Any:
    if isinstance(value, Tensor):
        return Parameter if isinstance(value, Parameter) else Tensor
    if isinstance(value, (Opaque, Routine)):
        return OPAQUE
    cls = value.__class__
    is_visible = is_followed(cls) or value is None or isinstance(value, (Module, BaseException))
    return cls if is_visible else BUILTIN_CLASSES.get(cls, OPAQUE)


def own_names(owner: Any) -> dict[str, Any] | None:
    """The attributes of an instance, if followed code may see them."""
    if isinstance(owner, Opaque):
        return None
    is_open = is_instance_with_state(owner) or any(base in ADMITTERS for base in type(owner).__mro__)
    return getattr(owner, "__dict__", None) if is_open else None


def find_attribute(owner: Any, name: str) -> Any:
    """`MISSING` if it is certain that there is none."""
    kind = type(owner)
    if kind is Opaque:
        if owner.is_imported:
            return imported(f"{owner.path}.{name}")
        return Opaque(path=f"{owner.path[-100:]}.{name}", holds=owner.holds)
    if kind is OneOf:
        return fork(*(partial(_or_unknown, each, name) for each in owner.options if each is not None))
    if kind is Super:
        return _from_super(owner, name)
    if name == "__class__":
        return class_of(owner)
    if (cls := real_class(owner)) is not None:
        return _of_class(cls, name)
    found = find_plain_attribute(owner, name)
    if found is MISSING and _has_own_fallback(owner):
        found = call_special(owner, "__getattr__", name)
    if found is MISSING and not _is_fully_known(owner, name):
        return Opaque(path=name, holds=owner.holds if isinstance(owner, Opaque) else ())
    return found


def _has_own_fallback(owner: Any) -> bool:
    found = lookup(type(owner), "__getattr__")
    return found is not MISSING and not (isinstance(found, Native) and found.holder is Module)


def _is_fully_known(owner: Any, name: str) -> bool:
    if type(owner) in (type(None), str, tuple, list, dict) or (isinstance(owner, tuple) and name[0] != "_"):
        return not hasattr(type(owner), name)
    if type(owner) in NUMBERS:
        may_be_numpys = run.has_numpy_scalars and hasattr(np.float64, name) and not is_dunder(name)
        return not (hasattr(type(owner), name) or may_be_numpys)
    if isinstance(owner, Tensor):
        # PyTorch's tensors have some attributes that ours lack, but hardly one that the project gives.
        is_given = (
            name[0] != "_"
            and (name in _OF_OTHERS or run.project.mentions(name))
            and not hasattr(Tensor, name)
        )
        return is_given and run.is_certain and name not in run.tensor_attributes
    is_private = name.startswith("_") and isinstance(owner, Module) and not run.project.mentions(name)
    return is_instance_with_state(owner) and not (id(owner) in run.unsure or is_dunder(name) or is_private)


def _or_unknown(owner: Any, name: str) -> Any:
    found = find_attribute(current(owner), name)
    return OPAQUE if found is MISSING else found


def find_plain_attribute(owner: Any, name: str) -> Any:
    """As `object.__getattribute__` does it."""
    cls, names = type(owner), own_names(owner)
    if name == "__dict__":
        if isinstance(owner, Module) and names is not None:
            return Names(module=owner, holds=(owner,))
        if names is None or isinstance(owner, enum.Enum) or not is_instance_with_state(owner):
            return Opaque(holds=(owner,))
        return current(names)
    if isinstance(owner, enum.Enum) and name in ("name", "value"):
        return getattr(owner, name)
    key = kept_apart((cls,), name)
    found = lookup(cls, key)
    if names is not None and type(found) is not property and not is_dunder(name):
        if run.replaced and id(names) in run.replaced:
            return OPAQUE if found is MISSING or not isinstance(found, Routine) else bind(found, owner, cls)
        if key in names:
            return current(names[key])
    if found is MISSING:
        return MISSING if key == name else OPAQUE
    if found is OPAQUE and isinstance(owner, Module) and not name.startswith("_"):
        return Opaque(path=name, holds=(owner,))
    return bind(found, owner, cls)


def _of_class(cls: type, name: str) -> Any:
    if name in ("__name__", "__qualname__"):
        return cls.__name__
    if issubclass(cls, enum.Enum) and name in cls.__members__:
        return cls[name]
    found = lookup(cls, kept_apart((cls,), name))
    return Opaque(path=name) if found is MISSING else bind(found, MISSING, cls)


def _from_super(proxy: Super, name: str) -> Any:
    receiver = current(proxy.receiver)
    cls = receiver if isinstance(receiver, type) else type(receiver)
    if proxy.after not in cls.__mro__ or issubclass(cls, Opaque):
        return OPAQUE
    found = lookup(cls, kept_apart((cls,), name), proxy.after)
    is_foreign = issubclass(cls, Foreign)
    if found is MISSING or (is_foreign and name == "forward" and isinstance(found, Native)):
        return Opaque(path=name, holds=() if is_foreign else (receiver,))
    return bind(found, MISSING if receiver is cls else receiver, cls)


def set_attribute(owner: Any, name: str, value: Any) -> None:
    if isinstance(owner, type):
        _set_on_class(owner, name, value)
    elif type(owner) is Opaque and owner.is_imported:
        run.memory.clear()
        run.patched[f"{owner.path}.{name}"] = forget(value)
    elif call_special(owner, "__setattr__", name, value) is MISSING:
        forget(value, owner)


def _set_on_class(cls: type, name: str, value: Any) -> None:
    if is_followed(cls):
        names_to_change(cls)[kept_apart((cls,), name)] = value
    else:
        run.memory.clear()
        run.patched[cls, name] = forget(value)


def set_plain_attribute(owner: Any, name: str, value: Any) -> None:
    """As `object.__setattr__` does it."""
    key = kept_apart((type(owner),), name)
    found = lookup(type(owner), key)
    if type(found) is property and found.fset is not None:
        call(found.fset, (owner, value))
    elif is_followed(type(found)) and lookup(type(found), "__set__") is not MISSING:
        call_special(found, "__set__", owner, value)
    elif isinstance(owner, Module) and is_instance_with_state(owner) and not is_dunder(name):
        _set_on_module(owner, key, value)
    elif is_instance_with_state(owner) and not is_dunder(name) and not isinstance(owner, enum.Enum):
        run.journal.touch(vars(owner), owner)
        vars(owner)[key] = value
    elif name not in ("__doc__", "__name__", "__module__", "__qualname__", "__signature__"):
        forget(value, None if isinstance(owner, Routine) else owner)


def touch_module(module: Module) -> None:
    names = vars(module)
    run.journal.touch(names, module)
    if run.journal.logged is not None and "_modules" in names:
        for kind in _REGISTRIES:
            run.journal.touch(names[kind]._items, module)


def _set_on_module(module: Module, key: str, value: Any) -> None:
    if key in _REGISTRIES:
        forget(module, value)
        return
    touch_module(module)
    is_layer = isinstance(value, OneOf) and any(isinstance(each, Module) for each in value.options)
    if is_layer or not isinstance(value, Opaque):
        with contextlib.suppress(TensorError, AttributeError):
            return Module.__setattr__(module, key, value)
    if type(value) is Opaque:
        # It may be a layer, which is now missing from the children.
        vars(module)["has unknown members"] = True
    if "_modules" in vars(module) and key in module._modules and isinstance(value, Opaque):
        module._modules[key] = value
    else:
        with contextlib.suppress(AttributeError):
            Module.__delattr__(module, key)
        vars(module)[key] = value
    return None


def delete_attribute(owner: Any, name: str) -> None:
    key = kept_apart((type(owner),), name)
    if isinstance(owner, type):
        _set_on_class(owner, name, OPAQUE)
    elif not is_instance_with_state(owner) or key not in vars(owner) or key in _REGISTRIES:
        forget(owner)
    elif isinstance(owner, Module):
        touch_module(owner)
        Module.__delattr__(owner, key)
    else:
        run.journal.touch(vars(owner), owner)
        del vars(owner)[key]


def new_namespace(names: dict[str, Any], *, is_complete: bool = True) -> SimpleNamespace:
    made = SimpleNamespace(**names)
    run.journal.born(vars(made))
    if not is_complete:
        doubt_names(made)
    return made
