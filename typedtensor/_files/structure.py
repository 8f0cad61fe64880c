"""Splits a nested value into named arrays and a JSON description of the rest, and joins them again."""

from __future__ import annotations

import math
import reprlib
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np

from .._backends.devices import CPU, META, Device, backend_of
from .._core.autograd.graph import node_of
from .._core.dispatch.kinds import KINDS, Special
from .._core.tensor.base import Tensor
from .._core.tensor.spec import Size
from .._ops.creation.from_data import from_numpy
from .._ops.tensor.values import host_array
from .._rules import dtypes
from .._rules.errors import ArgumentError, ArgumentTypeError, DeviceError, DTypeError, TensorError

HostArray: TypeAlias = np.ndarray[Any, Any]
Trail: TypeAlias = tuple[str | int, ...]

MAX_DEPTH = 100
# A list that holds itself twice at each level is small in memory, but not once it is written out.
MAX_VALUES = 10_000_000

# safetensors has no name for these, so they are stored with an extra axis for the real and imaginary parts.
_IN_PARTS = (dtypes.complex32, dtypes.complex128)
_PAIRED = {dtype.to_real()._numpy: dtype for dtype in _IN_PARTS}
_RESERVED = "__metadata__"


class Malformed(Exception):
    """The description does not follow the format."""


class Splitter:
    def __init__(self, root: object) -> None:
        self.arrays: dict[str, HostArray] = {}
        self._names: dict[object, str] = {}
        self._count = 0
        self._kept: list[object] = []
        # The tensors of the outermost dict have first claim on their keys.
        outermost = root.items() if isinstance(root, Mapping) else ()
        self._claimed = {key for key, value in outermost if isinstance(value, Tensor) and _is_name(key)}
        self.description = self._describe(root, ())

    def _describe(self, value: Any, trail: Trail) -> Any:
        self._count += 1
        if len(trail) > MAX_DEPTH:
            raise ArgumentError(f"the value contains itself, or is nested more than {MAX_DEPTH} deep")
        if self._count > MAX_VALUES:
            raise ArgumentError(f"there are more than {MAX_VALUES:,} values; keep bulk data in tensors")
        if isinstance(value, (np.bool_, np.integer, np.floating)):
            value = float(value) if isinstance(value, np.floating) else value.item()
        if isinstance(value, float):
            return float(value) if math.isfinite(value) else {"float": str(float(value))}
        if value is None or isinstance(value, (int, str)):
            return value
        if isinstance(value, Special):
            return {"special": self._describe_special(value, trail)}
        if isinstance(value, Tensor):
            return {"tensor": self._describe_tensor(value, trail)}
        if isinstance(value, dtypes.DType):
            return {"dtype": value.name}
        if isinstance(value, Device):
            return {"device": str(value)}
        if isinstance(value, Size):
            return {"size": list(value)}
        if isinstance(value, (list, tuple)):
            items = [self._describe(item, (*trail, position)) for position, item in enumerate(value)]
            return items if isinstance(value, list) else {"tuple": items}
        if isinstance(value, Mapping):
            return {"dict": [self._describe_entry(key, item, trail) for key, item in value.items()]}
        advice = "; save its state_dict()" if hasattr(value, "state_dict") else ""
        advice = "; make it a tensor" if isinstance(value, np.ndarray) else advice
        raise ArgumentTypeError(
            f"{_place(trail)} is of type {type(value).__name__}, which has no saved form{advice}"
        )

    def _describe_entry(self, key: object, value: object, trail: Trail) -> list[Any]:
        key = int(key) if isinstance(key, np.integer) else key
        if not isinstance(key, (str, int)):
            raise ArgumentTypeError(f"{_place(trail)} has a key of type {type(key).__name__}, not str or int")
        return [key, self._describe(value, (*trail, key))]

    def _describe_special(self, tensor: Special, trail: Trail) -> dict[str, Any]:
        fields = tensor._fields()
        # `_names` knows arrays by their addresses, which must stay taken.
        self._kept.append(fields)
        described = {name: self._describe(each, (*trail, name)) for name, each in fields.items()}
        return {"kind": tensor._table.adjective, "fields": described, "requires_grad": tensor.requires_grad}

    def _describe_tensor(self, tensor: Tensor, trail: Trail) -> dict[str, Any]:
        if tensor.device is META:
            raise DeviceError(f"{_place(trail)} is a meta tensor, which has no data")
        data = tensor._data
        memory = (
            tensor.device,
            backend_of(tensor.device).address(data),
            tensor.dtype,
            data.shape,
            data.strides,
        )
        first = self._names.get(memory) if data.size else None
        is_claimed = len(trail) == 1 and trail[0] in self._claimed
        # A tied tensor is stored once, except that other programs expect to find every outermost key.
        if first is None or is_claimed:
            name = str(trail[0]) if is_claimed else self._free_name(trail)
            self.arrays[name] = _stored_form(tensor) if first is None else self.arrays[first]
            if first is None:
                first = self._names[memory] = name
        options = {
            "complex": tensor.dtype in _IN_PARTS,
            "device": tensor.device is not CPU and str(tensor.device),
            "requires_grad": node_of(tensor) is not None,
        }
        return {"name": first} | {option: value for option, value in options.items() if value}

    def _free_name(self, trail: Trail) -> str:
        name = ".".join(map(str, trail)).encode(errors="replace").decode() or "tensor"
        while name in self.arrays or name in self._claimed or name == _RESERVED:
            name += f"#{len(self.arrays)}"
        return name


def _is_name(key: object) -> bool:
    return type(key) is str and key != _RESERVED and key.encode(errors="replace").decode() == key


def _place(trail: Trail) -> str:
    return "obj" + "".join(f"[{key!r}]" for key in trail)


def _stored_form(tensor: Tensor) -> HostArray:
    array = np.asarray(host_array(tensor), order="C")
    if tensor.dtype in _IN_PARTS:
        return array.reshape(-1).view(tensor.dtype.to_real()._numpy).reshape(*array.shape, 2)
    return array


class Joiner:
    """`read` gives the array of a name, and `place` moves a tensor that was saved from some device."""

    def __init__(self, read: Callable[[str], HostArray], place: Callable[[Tensor, Device], Tensor]) -> None:
        self._read, self._place = read, place
        self._tensors: dict[str, Tensor] = {}
        self._leaves: dict[str, Tensor] = {}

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
            case {"dict": list(entries)} if all(map(_is_entry, entries)):
                return {key: self.join(item, depth + 1) for key, item in entries}
            case {"float": "inf" | "-inf" | "nan" as text}:
                return float(text)
            case {"size": list(sizes)} if all(type(size) is int for size in sizes):
                return Size(sizes)
            case {"dtype": str(name)} if name in dtypes.NAMED or name in dtypes.QUANTIZED:
                return dtypes.parse_dtype(name)
            case {"device": name}:
                return _device(name)
            case {"tensor": {"name": str(name)} as options}:
                return self._tensor(name, options)
            case {"special": {"kind": str(kind), "fields": dict(fields), "requires_grad": bool(tracked)}}:
                return _special(
                    kind, {name: self.join(each, depth + 1) for name, each in fields.items()}, tracked
                )
        raise Malformed(f"{reprlib.repr(node)} describes no value")

    def _tensor(self, name: str, options: dict[str, Any]) -> Tensor:
        if name not in self._tensors:
            array = self._read(name)
            if options.get("complex"):
                if array.dtype not in _PAIRED or array.shape[-1:] != (2,):
                    raise Malformed(f"the tensor {name!r} does not hold the parts of complex numbers")
                array = array.reshape(-1).view(_PAIRED[array.dtype]._numpy).reshape(array.shape[:-1])
            self._tensors[name] = self._place(from_numpy(array), _device(options.get("device", "cpu")))
        if not options.get("requires_grad"):
            return self._tensors[name]
        if name not in self._leaves:
            try:
                self._leaves[name] = self._tensors[name].detach().requires_grad_()
            except DTypeError:
                raise Malformed(f"the tensor {name!r} cannot require grad") from None
        return self._leaves[name]


def _special(kind: str, fields: dict[str, Any], requires_grad: bool) -> Tensor:
    try:
        return KINDS[kind]._from_fields(**fields).detach().requires_grad_(requires_grad)
    except (TensorError, LookupError, TypeError, AttributeError) as error:
        raise Malformed(f"the parts of a {reprlib.repr(kind)} tensor do not fit together: {error}") from None


def _is_entry(entry: object) -> bool:
    return isinstance(entry, list) and len(entry) == 2 and isinstance(entry[0], (str, int))


def _device(name: Any) -> Device:
    try:
        return Device(name)
    except DeviceError:
        raise Malformed(f"{reprlib.repr(name)} is not a device") from None
