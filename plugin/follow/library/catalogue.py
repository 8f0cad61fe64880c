"""Which of the library's names followed code may use: every operator, the layers, and those listed here."""

from __future__ import annotations

import enum
import importlib
import importlib.util
import re
from collections.abc import Callable
from functools import cache, lru_cache, partial
from types import FunctionType
from typing import Any, Final

from typedtensor import nn
from typedtensor._core.dispatch.declare import PUBLIC
from typedtensor._core.dispatch.entry_points import Call
from typedtensor._core.tensor.base import Tensor
from typedtensor._core.tensor.spec import Size
from typedtensor._porting.paths import PATHS
from typedtensor._rules.dtypes import DType

from ...abstract.einops_functions import with_our_errors
from ..core.forgetting import forget, forget_data, replace
from ..core.natives import ADMITTERS, CATALOGUES, Native, named
from ..core.values import ATOMS, MISSING, OPAQUE, Array, Many, Opaque, is_tensor
from ..objects.lookup import is_dunder
from .invoking import invoke

# PyTorch's longer paths to the same things.
_DETOURS: Final = re.compile(
    r"(?<=^torch)\.(functional|_VF)(?=\.)|(?<=^torch)\.cuda(?=\.\w+Tensor$)"
    r"|(?<=^torch\.nn)\.(modules(\.[a-z_]+)?|parameter|parallel(\.[a-z_]+)?)(?=\.[A-Z])"
    r"|(?<=^torch\.utils\.data)\.[a-z]+(?=\.\w)|(?<=^torch\.distributions)\.(?!kl\.|constraints\.)[a-z_]+(?=\.[A-Z])"
    r"|(?<=^torch\.distributions)\.kl(?=\.)"
)
_EINOPS: Final = ("rearrange", "reduce", "repeat", "einsum", "pack", "unpack", "parse_shape")
_EINOPS_LAYERS: Final = ("Rearrange", "Reduce", "EinMix")


def _apply(function: Callable[..., Any], name: str, /, *arguments: Any, **keywords: Any) -> Any:
    result = invoke(function, name, arguments, keywords)
    if function.__module__ == with_our_errors.__module__ and arguments and _is_of_arrays(arguments[0]):
        return Array(tensor=result) if isinstance(result, Tensor) else OPAQUE
    if type(result) is not Opaque:
        return result
    entry = getattr(function, "_entry_point", None)
    if entry is not None and arguments and is_tensor(arguments[0]):
        if entry.call is Call.INPLACE:
            return arguments[0]
        if entry.call is Call.INPLACE_VIEW:
            forget_shape(arguments[0])
    if "out" in keywords:
        forget_shape(keywords["out"])
    return result


def _is_of_arrays(value: Any) -> bool:
    """einops gives an array for arrays."""
    parts = value if isinstance(value, (list, tuple)) else [value.item if isinstance(value, Many) else value]
    return any(isinstance(each, Array) for each in parts)


def forget_shape(tensor: Any) -> None:
    if is_tensor(tensor):
        forget_data(tensor)
        replace(tensor, OPAQUE)


@cache
def operator(function: Callable[..., Any], holder: type | None = None) -> Native:
    """What followed code holds in the place of one of the library's functions."""
    native = Native(partial(_apply, function, function.__name__), function.__name__, holder)
    native.is_operator = True
    return native


def is_operator(value: Any) -> bool:
    return type(value) is FunctionType and "_entry_point" in vars(value)


def _from_public(value: Any) -> Any:
    if is_operator(value):
        return operator(value)
    if isinstance(value, type):
        return value if issubclass(value, (Tensor, Size, DType, Exception)) else MISSING
    return value if type(value) in ATOMS or isinstance(value, (DType, enum.Enum)) else MISSING


def _from_distributions(name: str) -> Any:
    home = importlib.import_module("typedtensor.distributions")
    for base in ("Distribution", "Transform"):
        if isinstance(cls := getattr(home, base, None), type):
            ADMITTERS[cls] = _admit_computation
    value = getattr(home, name) if name in getattr(home, "__all__", ()) else None
    if isinstance(value, type) and any(ADMITTERS.get(base) is _admit_computation for base in value.__mro__):
        return value
    return operator(value) if name == "kl_divergence" and value else MISSING


@lru_cache(maxsize=1024)
def _admit_computation(holder: type, name: str) -> Any:
    """A distribution only computes with tensors, so each of its public members may be used."""
    member = vars(holder)[name]
    if name == "__init__":
        return initializer(member, holder)
    if name.startswith("_") and name not in ("__call__", "_extended_shape"):
        return MISSING if is_dunder(name) else OPAQUE
    if type(member) is FunctionType:
        return operator(member, holder)
    if hasattr(member, "__get__") and not isinstance(member, (staticmethod, classmethod)):
        return property(Native(lambda owner: invoke(lambda: getattr(owner, name), name, (), {}), name))
    return member if type(member) in ATOMS else OPAQUE


# An unknown value of these changes no shape.
_HARMLESS_FLAGS: Final = ("bias", "inplace", "affine", "elementwise_affine", "track_running_stats")


def _as_width(value: Any) -> Any:
    """PyTorch may take a flag that is given for a width as 0 or 1."""
    return int(value) if type(value) is bool else value


def initializer(function: Callable[..., Any], holder: type) -> Native:
    def initialize(owner: Any, /, *arguments: Any, **keywords: Any) -> None:
        for name in _HARMLESS_FLAGS:
            if name in keywords and type(keywords[name]) not in ATOMS:
                keywords[name] = True
        if isinstance(owner, (nn.Linear, nn.Conv1d, nn.Conv2d, nn.Conv3d)):
            arguments = (*map(_as_width, arguments[:2]), *arguments[2:])
            keywords |= {
                name: _as_width(each) for name, each in keywords.items() if name.startswith(("in_", "out_"))
            }
        given = (*arguments, *keywords.values())
        is_open = any(isinstance(each, bool) and type(each) is not bool for each in given)
        name = next(each for each in type(owner).__mro__ if holder in each.__mro__).__name__
        if is_open or invoke(function, name, (owner, *arguments), keywords, "settings") is not None:
            forget(owner)

    return Native(initialize, "__init__", holder)


def _private_layer(path: str) -> Any:
    """A base class that PyTorch programs import, such as `_BatchNorm`."""
    home, _, name = path.removeprefix("torch.").rpartition(".")
    if not (home.startswith("nn.modules.") and home in PATHS and name.startswith("_")):
        return MISSING
    value = vars(importlib.import_module(f"typedtensor.{home}")).get(name)
    return value if isinstance(value, type) and issubclass(value, nn.Module) else MISSING


def _find(path: str) -> Any:
    if (found := _private_layer(path)) is not MISSING:
        return found
    path = _DETOURS.sub("", path)
    if (found := named(path)) is not MISSING:
        return found
    home, _, name = path.rpartition(".")
    if home == "torch.distributions" and (found := _from_distributions(name)) is not MISSING:
        return found
    if (found := PUBLIC.get(path.removeprefix("torch."), MISSING)) is not MISSING:
        return _from_public(found)
    if home == "torch.nn" and name in nn.__all__:
        value = getattr(nn, name)
        is_layer = isinstance(value, type) and issubclass(value, (nn.Module, nn.Parameter))
        return value if is_layer and "Parallel" not in name else MISSING
    return _find_in_einops(path) if home == "torch.einops" else MISSING


def _find_in_einops(path: str) -> Any:
    name = path.rpartition(".")[2]
    if name not in (*_EINOPS, *_EINOPS_LAYERS) or importlib.util.find_spec("einops") is None:
        return MISSING
    if name in _EINOPS_LAYERS and not path.startswith(("torch.", "einops.layers.torch.")):
        return MISSING
    if name in _EINOPS:
        return operator(with_our_errors(name))
    return getattr(importlib.import_module("typedtensor.einops"), name)


CATALOGUES.update(torch=_find, einops=_find_in_einops)
