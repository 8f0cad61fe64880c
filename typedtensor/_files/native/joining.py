"""Joins a file's tensors and its description into the value that was saved."""

from __future__ import annotations

import argparse
import base64
import pathlib
import reprlib
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from ..._backends.devices import Device
from ..._core.dispatch.kinds import KINDS
from ..._core.tensor.base import Tensor
from ..._core.tensor.spec import Size
from ..._ops.creation.from_data import from_numpy
from ..._ops.tensor.subclasses import as_instance
from ..._rules import dtypes
from ..._rules.errors import DeviceError, TensorError
from ...nn.parameter import Parameter
from ..classes import TRUSTED, set_attributes
from ..limits import MAX_DEPTH, Budget, Malformed, require_keys
from ..memory import Place
from . import instances, modules, overlaps
from .container import Reader
from .splitting import IN_PARTS

_PAIRED = {dtype.to_real(): dtype for dtype in IN_PARTS}
_FROM_TEXT: dict[str, Callable[[str], object]] = {
    "complex": complex,
    "bytes": lambda text: base64.b64decode(text, validate=True),
    "path": pathlib.Path,
}


class Joiner:
    def __init__(self, reader: Reader, place: Place, groups: object = ()) -> None:
        self._reader, self._place = reader, place
        self._budget = Budget(reader.data_size)
        if not isinstance(groups, (list, tuple)) or not all(isinstance(each, dict) for each in groups):
            raise Malformed("its list of views is damaged")
        self._groups = {name: group for group in groups for name in group}
        self._memories: dict[str, Tensor] = {}
        self._objects: dict[object, Tensor] = {}
        self._instances: dict[int, object] = {}

    def join(self, node: Any, depth: int = 0) -> Any:
        if depth > MAX_DEPTH:
            raise Malformed(f"it is nested more than {MAX_DEPTH} deep")
        match node:
            case None | int() | float() | str():
                return node
            case list():
                return [self.join(item, depth + 1) for item in node]
            case {"tuple": list(items)}:
                return tuple(self.join(items, depth))
            case {"set": list(items)} | {"frozenset": list(items)}:
                require_keys(members := self.join(items, depth))
                return set(members) if "set" in node else frozenset(members)
            case {"dict": list(entries)} if all(
                isinstance(each, list) and len(each) == 2 for each in entries
            ):
                require_keys(keys := [self.join(key, depth + 1) for key, _ in entries])
                return dict(zip(keys, [self.join(item, depth + 1) for _, item in entries]))
            case {"namespace": entries}:
                vars(namespace := argparse.Namespace()).update(self.join({"dict": entries}, depth))
                return namespace
            case {"tensor": {"name": str(name)} as traits}:
                return self._object(name, traits, lambda: self._memory(name, traits))
            case {"array": {"name": str(name)} as traits}:
                array = self._read(name, bool(traits.get("complex"))).numpy()
                self._budget.spend(array.nbytes, f"the array {name!r}")
                return array
            case {"special": {"kind": str(kind), "fields": dict(fields)} as traits}:
                parts = {name: self.join(each, depth + 1) for name, each in fields.items()}
                return self._object(kind, {"object": -id(node)} | traits, lambda: self._special(kind, parts))
            case {"module": {"object": int(number), "class": str(name), "state": entries}}:
                self._instances[number] = module = modules.blank_module(name)
                modules.fill(module, self.join({"dict": entries}, depth))
                return module
            case {"instance": {"object": int(number), "class": str(name), "state": entries}}:
                self._instances[number] = instance = instances.blank_instance(name)
                instances.fill(instance, self.join({"dict": entries}, depth))
                return instance
            case {"module": {"object": int(number)}} | {"instance": {"object": int(number)}} if (
                number in self._instances
            ):
                return self._instances[number]
            case {"operator": str(name)}:
                return modules.operator_named(name)
        return _plain(node)

    def _read(self, name: str, is_complex: bool) -> Tensor:
        tensor = from_numpy(self._reader.read(name))
        if not is_complex:
            return tensor
        if tensor.dtype not in _PAIRED or tensor.shape[-1:] != (2,):
            raise Malformed(f"the tensor {name!r} does not hold the parts of complex numbers")
        return from_numpy(
            tensor._data.reshape(-1).view(_PAIRED[tensor.dtype]._numpy).reshape(tensor.shape[:-1])
        )

    def _memory(self, name: str, traits: dict[str, Any]) -> Tensor:
        if name not in self._memories:
            saved_on = str(_device(traits.get("device", "cpu")))
            if name in self._groups:
                group = self._groups[name]
                self._memories |= overlaps.joined(group, self._read, saved_on, self._place, self._budget)
            else:
                self._memories[name] = self._place(self._read(name, bool(traits.get("complex"))), saved_on)
        return self._memories[name]

    def _object(self, name: str, traits: dict[str, Any], memory: Callable[[], Tensor]) -> Tensor:
        """Version 1 does not number its objects, so there the tied tensors are one."""
        key = (name, bool(traits.get("requires_grad")), repr(traits.get("object")))
        if key not in self._objects:
            tensor = memory().detach()
            cls: Any = TRUSTED.get(str(traits.get("class")), Parameter if traits.get("parameter") else None)
            try:
                tensor = tensor if cls is None else as_instance(tensor, cls)
                tensor.requires_grad_(key[1])
            except (TensorError, TypeError) as error:
                raise Malformed(
                    f"the tensor {name!r} cannot require grad or have its class: {error}"
                ) from None
            if isinstance(attributes := traits.get("attributes"), dict):
                set_attributes(tensor, {name: _plain(each) for name, each in attributes.items()})
            self._objects[key] = tensor
        return self._objects[key]

    def _special(self, kind: str, fields: dict[str, Any]) -> Tensor:
        try:
            return KINDS[kind]._from_fields(**fields)
        except (TensorError, LookupError, TypeError, AttributeError) as error:
            raise Malformed(
                f"the parts of a {reprlib.repr(kind)} tensor do not fit together: {error}"
            ) from None


def _plain(node: Any) -> Any:
    match node:
        case None | int() | float() | str():
            return node
        case {"float": "inf" | "-inf" | "nan" as text}:
            return float(text)
        case {"size": list(sizes)} if all(type(size) is int for size in sizes):
            return Size(sizes)
        case {"dtype": str(name)} if name in dtypes.NAMED or name in dtypes.QUANTIZED:
            return dtypes.parse_dtype(name)
        case {"device": name}:
            return _device(name)
        case {"complex": str(text)} | {"bytes": str(text)} | {"path": str(text)} if len(node) == 1:
            with suppress(ValueError):
                return _FROM_TEXT[next(iter(node))](text)
    raise Malformed(f"{reprlib.repr(node)} describes no value")


def _device(name: Any) -> Device:
    try:
        return Device(name)
    except DeviceError:
        raise Malformed(f"{reprlib.repr(name)} is not a device") from None
