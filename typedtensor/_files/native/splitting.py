"""Splits a nested value into named tensors and a JSON description of the rest."""

from __future__ import annotations

import argparse
import base64
import math
import pathlib
from collections.abc import Mapping
from types import FunctionType
from typing import Any

import numpy as np

from ..._backends.devices import CPU, META, Device, backend_of
from ..._core.dispatch.kinds import Special
from ..._core.tensor.base import Tensor
from ..._core.tensor.hierarchy import declared_class
from ..._core.tensor.spec import Size
from ..._ops.tensor.exchange import adopt
from ..._rules import dtypes
from ..._rules.errors import DeviceError, DTypeError
from ...nn.modules._members import Members
from ...nn.parameter import Parameter
from ..classes import is_free_attribute, name_of
from ..limits import require_within_limits
from ..values import Trail, no_saved_form, place_of, python_number
from . import instances, modules
from .container import METADATA

# safetensors has no name for these, so they are stored with an extra axis for the real and imaginary parts.
IN_PARTS = (dtypes.complex32, dtypes.complex128)


class Splitter:
    def __init__(self, root: object) -> None:
        # What is stored under each name, and those of them that the description refers to as tensors.
        self.stored: dict[str, Tensor] = {}
        self.referred: dict[str, Tensor] = {}
        self._names: dict[object, str] = {}
        # Each tensor object is kept, so that its id and its address stay taken.
        self._objects: dict[int, tuple[int, Tensor]] = {}
        self._instances: dict[int, tuple[int, object]] = {}
        self._count = 0
        # The tensors of the outermost dict have first claim on their keys.
        outermost = root.items() if isinstance(root, Mapping) else ()
        self._claimed = {key for key, value in outermost if isinstance(value, Tensor) and _is_name(key)}
        self.description = self._describe(root, ())

    def _describe(self, value: Any, trail: Trail) -> Any:
        self._count += 1
        require_within_limits(len(trail), self._count)
        match value := python_number(value):
            case float():
                return float(value) if math.isfinite(value) else {"float": str(float(value))}
            case None | int() | str():
                return value
            case Special() if value.resolve_conj() is value:
                return {"special": self._describe_special(value, trail) | self._traits(value)}
            case Tensor():
                return {"tensor": self._describe_tensor(value, trail) | self._traits(value)}
            case dtypes.DType():
                return {"dtype": value.name}
            case Device():
                return {"device": str(value)}
            case Size():
                return {"size": list(value)}
            case list() | tuple() | set() | frozenset():
                items = [self._describe(item, (*trail, position)) for position, item in enumerate(value)]
                kind = next(each for each in (list, tuple, set, frozenset) if isinstance(value, each))
                return items if kind is list else {kind.__name__: items}
            case Mapping():
                return {"dict": self._describe_entries(value, trail)}
            case argparse.Namespace():
                return {"namespace": self._describe_entries(vars(value), trail)}
            case complex():
                return {"complex": repr(complex(value))}
            case bytes():
                return {"bytes": base64.b64encode(value).decode()}
            case pathlib.PurePath():
                return {"path": value.as_posix()}
            case np.ndarray() if type(value) in (np.ndarray, np.memmap):
                return {"array": self._describe_array(value, trail)}
            case Members():
                return {"module": self._describe_instance(value, trail)}
            case FunctionType() if name := modules.operator_name(value):
                return {"operator": name}
            case _ if instances.is_plain(type(value)):
                return {"instance": self._describe_instance(value, trail)}
        raise no_saved_form(value, trail)

    def _describe_instance(self, value: object, trail: Trail) -> dict[str, Any]:
        if id(value) in self._instances:
            return {"object": self._instances[id(value)][0]}
        self._instances[id(value)] = (number := len(self._instances)), value
        if isinstance(value, Members):
            name, state = modules.class_name(value), modules.state_of(value, trail)
        else:
            name, state = instances.class_name(type(value)), instances.state_of(value)
        return {"object": number, "class": name, "state": self._describe_entries(state, trail)}

    def _describe_entries(self, entries: Mapping[Any, Any], trail: Trail) -> list[list[Any]]:
        return [
            [
                key if type(key) is str else self._describe(key, (*trail, "key")),
                self._describe(item, (*trail, key)),
            ]
            for key, item in entries.items()
        ]

    def _traits(self, tensor: Tensor) -> dict[str, Any]:
        """What belongs to a tensor object and not to its memory."""
        cls = declared_class(type(tensor))
        attributes = {
            name: self._describe(value, ())
            for name, value in vars(tensor).items()
            if is_free_attribute(tensor, name) and (value is None or isinstance(value, (int, float, str)))
        }
        traits = {
            "object": self._objects.setdefault(id(tensor), (len(self._objects), tensor))[0],
            "requires_grad": tensor.requires_grad,
            "parameter": isinstance(tensor, Parameter),
            "class": cls is not None and cls is not Parameter and name_of(cls),
            "attributes": attributes,
        }
        return {trait: value for trait, value in traits.items() if value or trait == "object"}

    def _describe_special(self, tensor: Special, trail: Trail) -> dict[str, Any]:
        described = {name: self._describe(each, (*trail, name)) for name, each in tensor._fields().items()}
        return {"kind": tensor._table.adjective, "fields": described}

    def _describe_array(self, array: np.ndarray[Any, Any], trail: Trail) -> dict[str, Any]:
        try:
            return self._store(self._free_name(trail), adopt(array))
        except DTypeError as error:
            raise DTypeError(f"{place_of(trail)} cannot be saved: {error}") from None

    def _describe_tensor(self, tensor: Tensor, trail: Trail) -> dict[str, Any]:
        if tensor.device is META:
            raise DeviceError(f"{place_of(trail)} is a meta tensor, which has no data")
        tensor = tensor.detach().resolve_conj()
        data = tensor._data
        memory = (
            tensor.device,
            backend_of(tensor.device).address(data),
            tensor.dtype,
            data.shape,
            data.strides,
        )
        first = self._names.get(memory) if data.size else None
        # A tied tensor is stored once, except that other programs expect to find every outermost key.
        is_claimed = len(trail) == 1 and trail[0] in self._claimed
        if first is None or is_claimed:
            name = str(trail[0]) if is_claimed else self._free_name(trail)
            self._store(name, tensor)
            if first is None:
                first = self._names[memory] = name
                self.referred[name] = tensor
        return _reference(first, tensor)

    def _store(self, name: str, tensor: Tensor) -> dict[str, Any]:
        self.stored[name] = tensor.view_as_real() if tensor.dtype in IN_PARTS else tensor
        return _reference(name, tensor)

    def _free_name(self, trail: Trail) -> str:
        name = ".".join(map(str, trail)).encode(errors="replace").decode() or "tensor"
        while name in self.stored or name in self._claimed or name == METADATA:
            name += f"#{len(self.stored)}"
        return name


def _reference(name: str, tensor: Tensor) -> dict[str, Any]:
    options = {"complex": tensor.dtype in IN_PARTS, "device": tensor.device is not CPU and str(tensor.device)}
    return {"name": name} | {option: value for option, value in options.items() if value}


def _is_name(key: object) -> bool:
    return type(key) is str and key != METADATA and key.encode(errors="replace").decode() == key
