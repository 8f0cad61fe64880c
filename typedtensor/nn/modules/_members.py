"""The parameters, buffers and children of a module, and the walks over them."""

from __future__ import annotations

import weakref
from collections.abc import (
    Callable,
    ItemsView,
    Iterable,
    Iterator,
    KeysView,
    Mapping,
    MutableMapping,
    ValuesView,
)
from types import MappingProxyType
from typing import Any, Protocol, TypeVar

from ..._core.tensor.base import Tensor
from ..._rules.errors import ArgumentError, ArgumentTypeError, type_name
from ..parameter import Parameter, is_buffer

V = TypeVar("V")

_REGISTRIES = ("_parameters", "_buffers", "_modules")


def _nobody() -> None:
    return None


class Registry(MutableMapping[str, V]):
    """Members of one kind. Each is also in its owner's `__dict__`, so reading it runs no Python code."""

    __slots__ = ("_items", "_owner")

    def __init__(self, owner: Any, items: Mapping[str, V] | None = None) -> None:
        # Code that rebuilds any mapping by calling its class gives only the items.
        self._items: dict[str, V] = dict(owner if items is None else items)
        # A cycle would keep a dropped model's memory until the next garbage collection.
        self._owner: Callable[[], object] = _nobody if items is None or owner is None else weakref.ref(owner)
        self._attributes().update(self._items)

    def _attributes(self) -> dict[str, Any]:
        return getattr(self._owner(), "__dict__", {})

    def leave(self, owner: object) -> None:
        if self._owner() is owner:
            self._owner = _nobody

    def __getitem__(self, name: str) -> V:
        return self._items[name]

    def __setitem__(self, name: str, value: V) -> None:
        self._items[name] = self._attributes()[name] = value

    def __delitem__(self, name: str) -> None:
        del self._items[name]
        self._attributes().pop(name, None)

    def __contains__(self, name: object) -> bool:
        return name in self._items

    def __iter__(self) -> Iterator[str]:
        return iter(self._items)

    def __len__(self) -> int:
        return len(self._items)

    def __repr__(self) -> str:
        return repr(self._items)

    def values(self) -> ValuesView[V]:
        return self._items.values()

    def items(self) -> ItemsView[str, V]:
        return self._items.items()

    def keys(self) -> KeysView[str]:
        return self._items.keys()

    def __reversed__(self) -> Iterator[str]:
        return reversed(self._items)

    def copy(self) -> dict[str, V]:
        return dict(self._items)

    __copy__ = copy

    def __reduce__(self) -> tuple[Any, ...]:
        # A subclass may copy its `__dict__` as it is, and the copy of this must then serve the new owner.
        return Registry, (self._owner(), {}), None, None, iter(self._items.items())

    def move_to_end(self, name: str, last: bool = True) -> None:
        moved = {name: self._items.pop(name)}
        self._items = self._items | moved if last else moved | self._items

    def popitem(self) -> tuple[str, V]:
        name = next(reversed(self))
        return name, self.pop(name)

    def clear(self) -> None:
        for name in list(self._items):
            del self[name]


def dotted(prefix: str, name: str) -> str:
    return f"{prefix}.{name}" if prefix else name


def distinct(named: Iterable[tuple[str, V | None]], remove_duplicate: bool = True) -> Iterator[tuple[str, V]]:
    seen: dict[int, V] = {}
    for name, value in named:
        if value is not None and not (remove_duplicate and id(value) in seen):
            seen[id(value)] = value
            yield name, value


class Computed(Protocol):
    """An attribute that is worked out from other members whenever it is read."""

    def read(self, module: Any) -> Tensor: ...
    def write(self, module: Any, value: Tensor) -> None: ...


class Members:
    """Sorts what is assigned to a module into parameters, buffers, children and plain attributes."""

    _parameters: Registry[Parameter | None]
    _buffers: Registry[Tensor | None]
    _modules: Registry[Any]
    _non_persistent_buffers_set: set[str]
    _computed_members: Mapping[str, Computed] = MappingProxyType({})

    def __init__(self) -> None:
        # A program may reset a module by calling its constructor again.
        for name in [name for kind in _REGISTRIES for name in vars(self).get(kind, ())]:
            vars(self).pop(name, None)
        Members.__setstate__(
            self, {name: {} for name in _REGISTRIES} | {"_non_persistent_buffers_set": set()}
        )

    def __getstate__(self) -> dict[str, Any]:
        registries = {name: dict(getattr(self, name)) for name in _REGISTRIES}
        plain = {name: value for name, value in vars(self).items() if self._registry_of(name) is None}
        return plain | registries | {"_non_persistent_buffers_set": set(self._non_persistent_buffers_set)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state | {name: Registry(self, state[name]) for name in _REGISTRIES})

    def _registry_of(self, name: str) -> Registry[Any] | None:
        attributes = vars(self)
        if name in attributes:
            for kind in _REGISTRIES:
                if name in attributes.get(kind, ()):
                    registry: Registry[Any] = attributes[kind]
                    return registry
        return None

    def __getattr__(self, name: str) -> Any:
        if name in self._computed_members:
            return self._computed_members[name].read(self)
        if name in vars(self):
            # A member whose name a failing property has too. Others are found before this is reached.
            return vars(self)[name]
        for kind in _REGISTRIES:
            # A program that writes to `__dict__` can put a plain dict in a registry's place.
            if name in vars(self).get(kind, ()):
                return vars(self)[kind][name]
        # Asking again keeps the error that a property raised.
        return object.__getattribute__(self, name)

    def __setattr__(self, name: str, value: Any) -> None:
        held = self._registry_of(name)
        if name in self._computed_members:
            self._computed_members[name].write(self, value)
        elif name in _REGISTRIES:
            self._replace_registry(name, value)
        elif isinstance(value, Parameter):
            self._register_member("_parameters", name, value, replaces=True)
        elif held is not None and held is self._parameters:
            self.register_parameter(name, value)
        elif isinstance(value, Members) or (held is not None and held is self._modules):
            self._register_member("_modules", name, value, replaces=True)
        elif is_buffer(value) and not isinstance(getattr(type(self), name, None), property):
            self._register_member("_buffers", name, value, replaces=True)
            self.register_buffer(name, value, value.persistent)
        elif held is not None:
            self._register_member("_buffers", name, value)
        else:
            object.__setattr__(self, name, value)

    def _replace_registry(self, kind: str, members: Mapping[str, Any]) -> None:
        """The old one keeps its items, since a program may put it back, or a copied `__dict__` share it."""
        old = vars(self).get(kind, {})
        for name in old:
            vars(self).pop(name, None)
        if isinstance(old, Registry):
            old.leave(self)
        vars(self)[kind] = Registry(self, members)

    def __delattr__(self, name: str) -> None:
        if name in self._computed_members:
            self._computed_members = {
                other: each for other, each in self._computed_members.items() if other != name
            }
        elif (held := self._registry_of(name)) is None:
            object.__delattr__(self, name)
        else:
            del held[name]
            self._non_persistent_buffers_set.discard(name)

    def _compute_member(self, name: str, computed: Computed) -> None:
        """Puts `computed` in the place of a member."""
        delattr(self, name)
        self._computed_members = {**self._computed_members, name: computed}

    def _require_fit(self, kind: str, name: str, value: object) -> None:
        """Whether `value` may be registered under `name`, whatever else has that name."""
        if kind not in vars(self):
            raise AttributeError(f"call super().__init__() before assigning {name!r}")
        if not isinstance(name, str):
            raise ArgumentTypeError(f"a name must be a string, not {type(name).__name__}")
        if not name or "." in name:
            raise ArgumentError(f"a name cannot be empty or hold a dot, as {name!r} does")
        cls, wanted = _KINDS[kind]
        if not (value is None or isinstance(value, cls)):
            raise ArgumentTypeError(f"{name!r} must be a {wanted} or None, not {type_name(value)}")

    def _require_free(self, kind: str, name: str) -> None:
        if name not in vars(self)[kind] and (name in self._computed_members or hasattr(self, name)):
            raise ArgumentError(f"{type(self).__name__} already has an attribute {name!r}")

    def _register_member(self, kind: str, name: str, value: object, replaces: bool = False) -> None:
        self._require_fit(kind, name, value)
        registry = vars(self)[kind]
        if isinstance(getattr(type(self), name, None), property) or not replaces:
            self._require_free(kind, name)
        elif name in vars(self) and name not in registry:
            delattr(self, name)
        # The registry has another owner if a subclass has taken over that module's `__dict__`.
        registry[name] = vars(self)[name] = value

    def register_parameter(self, name: str, param: Parameter | None) -> None:
        """Adds a parameter. None keeps its place, and is left out of `parameters` and `state_dict`."""
        self._register_member("_parameters", name, param)

    def register_buffer(self, name: str, tensor: Tensor | None, persistent: bool = True) -> None:
        """Adds state that is converted with the module and, if it is `persistent`, saved with it."""
        self._register_member("_buffers", name, tensor)
        (set.discard if persistent else set.add)(self._non_persistent_buffers_set, name)


_KINDS = {
    "_parameters": (Parameter, "Parameter"),
    "_buffers": (Tensor, "tensor"),
    "_modules": (Members, "Module"),
}
