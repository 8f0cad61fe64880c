"""Makes a twin without data of each live value that a cell uses. What has none is unknown."""

from __future__ import annotations

import abc
import argparse
import ast
import sys
import typing
from collections import OrderedDict
from collections.abc import Mapping
from pathlib import Path
from types import FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any, Final

import numpy as np

from typedtensor import nn
from typedtensor._core.tensor.spec import Size

from ..follow.core.state import Scope
from ..follow.core.values import ATOMS, OPAQUE, Array, Method, Routine, is_followed
from ..follow.objects.attributes import find_attribute, imported
from ..follow.objects.calls import call
from ..follow.objects.lookup import is_dunder, kept_apart
from ..follow.syntax.classes import ClassInfo, new_class
from ..follow.syntax.imports import FollowedModule, import_module
from .functions import LiveFunction, closure_of
from .reading import (
    attributes_of,
    class_part,
    derives,
    dtype_of,
    is_one_of,
    module_names,
    public_paths,
    without_data,
)

MAX_ITEMS: Final = 1000
MAX_TWINS: Final = 50_000
MAX_DEPTH: Final = 100
_LIBRARIES: Final = ("torch", "typedtensor")
_REGISTRIES: Final = ("_parameters", "_buffers", "_modules")
_PLAIN_BASES: Final = (object, abc.ABC, typing.Generic)
_HOOKS: Final = ("_hook_table", "_forward_hooks", "_forward_pre_hooks")


def _package(names: Mapping[str, Any]) -> str:
    name = names.get("__name__")
    return name.partition(".")[0] if type(name) is str else ""


def _is_worth_following(names: Mapping[str, Any]) -> bool:
    """A module of the user's is, and an installed one that uses tensors."""
    if _package(names) in (*_LIBRARIES, "") or _package(names) in sys.stdlib_module_names - {"__main__"}:
        return False
    file = names.get("__file__")
    is_installed = type(file) is str and not {"site-packages", "dist-packages"}.isdisjoint(Path(file).parts)
    return not is_installed or any(name in names for name in (*_LIBRARIES, "nn"))


def _atoms(values: Any) -> bool:
    return all(is_one_of(type(each), *ATOMS) for each in values)


class Twins:
    def __init__(self, live: dict[str, Any], scope: Scope) -> None:
        self.main, self.paths, self.depth = scope, public_paths(), 0
        # By id, each namespace and each value with its twin.
        self.scopes = {id(live): scope}
        self.made: dict[int, tuple[object, Any]] = {}

    def scope_for(self, live: dict[str, Any], node: ast.AST) -> Scope:
        """The twin of a module's namespace, with the names that `node` uses."""
        if id(live) not in self.scopes:
            module = FollowedModule(file=Path(), name="", stars=[], waiting=[], is_started=True)
            module.scope = self.scopes[id(live)] = Scope("module", None, {}, module)
        scope = self.scopes[id(live)]
        if not hasattr(node, "names_used"):
            vars(node)["names_used"] = sorted(
                {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}
            )
        for name in vars(node)["names_used"]:
            if name in live and name not in scope.names:
                scope.names[name] = self.of(live[name])
        return scope

    def of(self, value: Any) -> Any:
        if _atoms([value]):
            return value
        if id(value) not in self.made:
            if len(self.made) > MAX_TWINS or self.depth > MAX_DEPTH:
                return OPAQUE
            self._keep(value, OPAQUE)
            self.depth += 1
            try:
                self._keep(value, self._new(value))
            finally:
                self.depth -= 1
        return self.made[id(value)][1]

    def _keep(self, value: object, twin: Any) -> Any:
        """Called before a twin is filled, since its parts may hold it."""
        self.made[id(value)] = value, twin
        return twin

    def _new(self, value: Any) -> Any:
        kind, torch = type(value), module_names("torch")
        if (dtype := dtype_of(value)) is not None:
            return dtype
        if (tensor := without_data(value)) is not None:
            return Array(tensor=tensor) if kind is np.ndarray else tensor
        if is_one_of(kind, Size, torch.get("Size")):
            return Size(value)
        if is_one_of(kind, tuple, list, set, dict, OrderedDict):
            return self._container(value) if len(value) <= MAX_ITEMS else OPAQUE
        if derives(kind, ModuleType):
            name = (attributes_of(value) or {}).get("__name__")
            return import_module(self.main, name) if type(name) is str else OPAQUE
        if id(value) in self.paths:
            home, name = self.paths[id(value)]
            return find_attribute(import_module(self.main, home), name)
        if kind is typing.TypeVar and value.__bound__ is None and not value.__constraints__:
            return call(imported("typing.TypeVar"), (value.__name__,))
        if kind is FunctionType:
            return self._function(value)
        if kind is MethodType:
            function = self.of(value.__func__)
            return Method(function, self.of(value.__self__)) if isinstance(function, Routine) else OPAQUE
        return self._class(value) if derives(kind, type) else self._instance(value)

    def _container(self, value: Any) -> Any:
        if isinstance(value, tuple):
            return tuple(map(self.of, value))
        if isinstance(value, list):
            (twin := self._keep(value, [])).extend(map(self.of, value))
            return twin
        if not _atoms(value):
            return OPAQUE
        if isinstance(value, set):
            return set(value)
        (twin := self._keep(value, {})).update({key: self.of(each) for key, each in value.items()})
        return twin

    def _function(self, function: FunctionType, owner: ClassInfo | None = None) -> Any:
        if id(function.__globals__) in self.scopes or _is_worth_following(function.__globals__):
            return LiveFunction(function, self, owner)
        # Of the libraries' decorators, only `autocast` changes a result's dtype or shape.
        held = [class_part(type(each), "__name__") for each in closure_of(function).values()]
        inner = vars(function).get("__wrapped__")
        is_plain = _package(function.__globals__) in (*_LIBRARIES, "") and "autocast" not in held
        return self._function(inner, owner) if is_plain and type(inner) is FunctionType else OPAQUE

    def _member(self, value: Any, owner: ClassInfo) -> Any:
        kind = type(value)
        if kind is property:
            return property(self._member(value.fget, owner), self._member(value.fset, owner))
        if is_one_of(kind, staticmethod, classmethod):
            return kind(self._member(value.__func__, owner))
        is_own = kind is FunctionType and id(value) not in self.paths
        return self._function(value, owner) if is_own else self.of(value)

    def _class(self, cls: type) -> Any:
        members = class_part(cls, "__dict__")
        home = module_names(members.get("__module__"))
        bases = [self.of(each) for each in class_part(cls, "__bases__") if not is_one_of(each, *_PLAIN_BASES)]
        if not all(isinstance(each, type) for each in bases):
            return OPAQUE
        if _package(home) in _LIBRARIES:
            # Such as the linear layer inside PyTorch's attention.
            is_renaming = len(bases) == 1 and all(map(is_dunder, members))
            return bases[0] if is_renaming and issubclass(bases[0], nn.Module) else OPAQUE
        is_plain = all(is_followed(each) or issubclass(each, nn.Module) for each in bases)
        if not (is_plain and is_one_of(type(cls), type, abc.ABCMeta) and _is_worth_following(home)):
            return OPAQUE
        info = ClassInfo(class_part(cls, "__name__"))
        names = {
            name: self._member(value, info)
            for name, value in members.items()
            if type(name) is str and (not is_dunder(name) or type(value) is FunctionType)
        }
        return new_class(info, bases, names)

    def _instance(self, value: Any) -> Any:
        kind, names = type(value), attributes_of(value)
        cls = SimpleNamespace if is_one_of(kind, SimpleNamespace, argparse.Namespace) else self.of(kind)
        if names is None or not isinstance(cls, type) or not _atoms(names):
            return OPAQUE
        if issubclass(cls, nn.Module):
            return self._module(value, cls, names)
        if cls is not SimpleNamespace and not is_followed(cls):
            return OPAQUE
        twin = self._keep(value, cls.__new__(cls))
        vars(twin).update({name: self.of(each) for name, each in names.items()})
        return twin

    def _module(self, value: Any, cls: type[nn.Module], names: dict[str, Any]) -> Any:
        """The library's layers have PyTorch's attributes, so one of ours stands for either."""
        is_ours = derives(type(value), nn.Module)
        if any(names.get(each) for each in _HOOKS) or not all(each in names for each in _REGISTRIES):
            return OPAQUE
        twin = self._keep(value, object.__new__(cls))
        nn.Module.__init__(twin)
        state = vars(twin).keys() | (() if is_ours else module_names("torch.nn")["Module"].__annotations__)

        def key(name: str) -> str:
            return kept_apart((cls,), name) if is_followed(cls) and not is_ours else name

        vars(twin).update({key(name): self.of(each) for name, each in names.items() if name not in state})
        if isinstance(twin, nn.RNNBase) and not is_ours:
            # PyTorch's name for it.
            twin._names = self.of(names.get("_all_weights"))
        vars(twin)["training"] = names.get("training") is not False
        for kind in _REGISTRIES:
            for name, each in names[kind].items():
                vars(twin)[kind][key(name)] = self.of(each)
        return twin
