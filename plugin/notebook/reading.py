"""Looks at live objects without calling into them. Even `isinstance` and `vars` may run a class's code."""

from __future__ import annotations

import ast
import linecache
import sys
from collections.abc import Iterable, Mapping
from types import FunctionType, GetSetDescriptorType, MemberDescriptorType
from typing import Any, Final

import numpy as np

from typedtensor._core.dispatch.abstract import abstract_tensor
from typedtensor._core.tensor.base import Tensor
from typedtensor._rules.dtypes import NAMED, DType
from typedtensor.nn import Parameter

from ..follow.project import parse

# The modules whose names the follower knows, in the order in which it knows them best.
_TENSOR_HOMES: Final = (
    "",
    ".nn",
    ".nn.functional",
    ".linalg",
    ".fft",
    ".special",
    ".nn.utils.rnn",
    ".utils.data",
)
_HOMES: Final = (
    *(library + home for library in ("torch", "typedtensor") for home in _TENSOR_HOMES),
    *("typedtensor.torch", "einops", "einops.layers.torch", "jaxtyping", "numpy", "tqdm", "tqdm.auto"),
    *("builtins", "math", "typing", "dataclasses", "functools", "itertools", "collections", "copy"),
)
Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda


def class_part(cls: type, name: str) -> Any:
    """`__mro__`, `__dict__` or `__name__`, whatever the metaclass makes of them."""
    return vars(type)[name].__get__(cls)


def derives(cls: type, base: object) -> bool:
    return any(each is base for each in class_part(cls, "__mro__"))


def is_one_of(cls: type, *classes: object) -> bool:
    return any(cls is each for each in classes)


def attributes_of(value: object) -> dict[str, Any] | None:
    """None unless they are all in an ordinary `__dict__`."""
    members = [class_part(each, "__dict__") for each in class_part(type(value), "__mro__")]
    getter = next((each["__dict__"] for each in members if "__dict__" in each), None)
    if not is_one_of(type(getter), GetSetDescriptorType, MemberDescriptorType):
        return None
    found = getter.__get__(value)  # type: ignore[union-attr]
    return found if type(found) is dict else None


def module_names(name: object) -> Mapping[str, Any]:
    """Nothing for a module that is not loaded."""
    return (attributes_of(sys.modules.get(name)) if type(name) is str else None) or {}


def public_paths() -> dict[int, tuple[str, str]]:
    """By id, the module and the name of each thing that a library offers."""
    return {
        id(value): (home, name)
        for home in reversed(_HOMES)
        for name, value in reversed(list(module_names(home).items()))
        if not name.startswith("_")
    }


def dtype_of(value: object) -> DType | None:
    if derives(type(value), DType):
        return value  # type: ignore[return-value]
    is_pytorchs = type(value) is module_names("torch").get("dtype")
    return NAMED.get(str(value).removeprefix("torch.")) if is_pytorchs else None


def _like(shape: Iterable[int], dtype: DType | None, is_parameter: bool = False) -> Tensor | None:
    tensor = None if dtype is None else abstract_tensor(tuple(shape), dtype)
    return Parameter(tensor, requires_grad=False) if is_parameter and tensor is not None else tensor


def without_data(value: Any) -> Tensor | None:
    """For a dense tensor or an array. A subclass may do anything, and gives None."""
    kind, torch = type(value), module_names("torch")
    if kind is np.ndarray:
        return _like(value.shape, NAMED.get(value.dtype.name))
    if is_one_of(kind, torch.get("Tensor"), module_names("torch.nn").get("Parameter")):
        # A mode of the user's would see each read.
        with torch["_C"].DisableTorchFunction():
            if value.layout is torch["strided"] and not value.is_nested:
                return _like(value.shape, dtype_of(value.dtype), kind is not torch["Tensor"])
    if derives(kind, Tensor):
        spec = object.__getattribute__(value, "_spec")
        made = _like(spec.shape, spec.dtype, derives(kind, Parameter))
        return made if type(made) is kind else None
    return None


def definition_of(function: FunctionType) -> tuple[ast.Module, Definition] | None:
    """From its file, or from the text of its cell, which IPython keeps."""
    code = function.__code__
    tree = parse("".join(linecache.getlines(code.co_filename)))
    if tree is None:
        return None
    found = [
        node
        for node in ast.walk(tree)
        if isinstance(node, Definition)
        and getattr(node, "name", "<lambda>") == code.co_name
        and min(each.lineno for each in (node, *getattr(node, "decorator_list", ()))) == code.co_firstlineno
    ]
    return (tree, found[0]) if len(found) == 1 else None
