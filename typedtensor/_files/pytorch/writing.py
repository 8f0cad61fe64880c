"""Writes what `torch.load(weights_only=True)` reads.

Python's pickler would import each name that it writes, and PyTorch need not be installed.
"""

from __future__ import annotations

import collections
import itertools
import pickle
import struct
import zipfile
from collections.abc import Iterable, Mapping
from typing import IO, Any, NamedTuple

from ..._backends.devices import CPU, Device, backend_of
from ..._core.dispatch.kinds import Special
from ..._core.tensor.base import Tensor
from ..._core.tensor.formats import TensorLayout
from ..._core.tensor.spec import Size
from ..._core.tensor.storage import layout_of, storage_of
from ..._ops.creation.from_data import tensor as new_tensor
from ..._ops.tensor.storages import TypedStorage, elements_under
from ..._ops.tensor.values import host_array
from ..._ops.views.joining import cat
from ..._rules import dtypes
from ..._rules.dtypes import DType
from ..._rules.errors import ArgumentError, ArgumentTypeError
from ...nn.parameter import Parameter
from ..classes import is_free_attribute
from ..limits import require_within_limits
from ..memory import chunks_of
from ..values import Trail, no_saved_form, place_of, python_number
from .containers import MAGIC_NUMBER, OLD_VERSION
from .storages import TYPED, UNTYPED
from .tensors import SPARSE_FIELDS, UTILS

_ALIGNMENT = 64
_BATCH = 1000


class _Name(NamedTuple):
    dotted: str


class _Call(NamedTuple):
    dotted: str
    arguments: tuple[Any, ...] = ()


class _Storage(NamedTuple):
    key: str
    # None for an untyped one.
    dtype: DType | None
    contents: Tensor

    @property
    def size(self) -> int:
        return len(self.contents) // (self.dtype.itemsize if self.dtype else 1)


_NO_HOOKS = _Call("collections.OrderedDict")


class _Pickler:
    def __init__(self, root: object, is_zipped: bool = True) -> None:
        self.storages: dict[object, _Storage] = {}
        self._is_zipped = is_zipped
        # By id. Each object is kept, so that its id stays taken.
        self._memo: dict[object, tuple[int, object]] = {}
        self._count = 0
        self.contents = bytearray(pickle.PROTO + b"\x02")
        self._write(root, ())
        self.contents += pickle.STOP

    def _write(self, value: Any, trail: Trail) -> None:
        self._count += 1
        require_within_limits(len(trail), self._count)
        value = python_number(value)
        key = value.dotted if isinstance(value, _Name) else id(value)
        if key in self._memo:
            self.contents += pickle.LONG_BINGET + struct.pack("<I", self._memo[key][0])
        elif value is None or isinstance(value, (int, float, str)):
            self.contents += _atom(value, trail)
        else:
            self._write_object(value, trail)
            if isinstance(value, (Tensor, _Name, list, Mapping)):
                self._memo[key] = len(self._memo), value
                self.contents += pickle.LONG_BINPUT + struct.pack("<I", self._memo[key][0])

    def _write_object(self, value: Any, trail: Trail) -> None:
        if isinstance(value, _Name):
            module, _, name = value.dotted.rpartition(".")
            self.contents += pickle.GLOBAL + f"{module}\n{name}\n".encode()
        elif isinstance(value, _Storage):
            kind = _Name(f"torch.{TYPED[value.dtype]}Storage" if value.dtype else UNTYPED)
            saved = ("storage", kind, value.key, str(value.contents.device), value.size)
            self._write_all(saved if self._is_zipped else (*saved, None), pickle.TUPLE + pickle.BINPERSID)
        elif isinstance(value, _Call):
            self._write(_Name(value.dotted), ())
            self._write_all(value.arguments, pickle.TUPLE + pickle.REDUCE, (*trail, "__dict__"))
        elif (request := self._request(value, trail)) is not None:
            self._write(request, trail)
        elif isinstance(value, tuple):
            self._write_items(enumerate(value), pickle.TUPLE, trail)
        elif isinstance(value, list):
            self.contents += pickle.EMPTY_LIST
            for start in range(0, len(value), _BATCH):
                self._write_items(enumerate(value[start : start + _BATCH], start), pickle.APPENDS, trail)
        elif isinstance(value, Mapping):
            self._write_mapping(value, trail)
        else:
            raise no_saved_form(value, trail)

    def _write_all(self, values: Iterable[Any], closing: bytes, trail: Trail = ()) -> None:
        self.contents += pickle.MARK
        for value in values:
            self._write(value, trail)
        self.contents += closing

    def _write_items(self, items: Iterable[tuple[object, Any]], closing: bytes, trail: Trail) -> None:
        self.contents += pickle.MARK
        for key, item in items:
            self._write(item, (*trail, key))
        self.contents += closing

    def _write_mapping(self, mapping: Mapping[Any, Any], trail: Trail) -> None:
        is_ordered = isinstance(mapping, collections.OrderedDict)
        if is_ordered:
            self._write(_NO_HOOKS, ())
        else:
            self.contents += pickle.EMPTY_DICT
        items = iter(mapping.items())
        while batch := list(itertools.islice(items, _BATCH)):
            self._write_items(
                ((key, each) for key, item in batch for each in (key, item)), pickle.SETITEMS, trail
            )
        # A state dict keeps the versions of its modules in an attribute.
        if is_ordered and vars(mapping):
            self._write(dict(vars(mapping)), trail)
            self.contents += pickle.BUILD

    def _request(self, value: Any, trail: Trail) -> _Call | _Name | _Storage | None:
        """What PyTorch must do to make a value that is not one of pickle's own containers."""
        match value:
            case Tensor():
                return self._object(value, trail)
            case TypedStorage():
                return self._storage(value._elements, value.dtype)
            case DType():
                return _Name(f"torch.{value.name}")
            case Device():
                return _Call(
                    "torch.device", (value.type,) if value.index is None else (value.type, value.index)
                )
            case TensorLayout():
                return _Call("torch.serialization._get_layout", (f"torch.{value.name}",))
            case Size():
                return _Call("torch.Size", (tuple(value),))
            case collections.Counter():
                return _Call("collections.Counter", (dict(value),))
            case set() | frozenset():
                return _Call("builtins.set", (list(value),))
            case complex():
                return _Call("builtins.complex", (value.real, value.imag))
            case bytes():
                return _Call("_codecs.encode", (value.decode("latin-1"), "latin1"))
            case bytearray():
                return _Call("builtins.bytearray", (bytes(value),))
        return None

    def _object(self, tensor: Tensor, trail: Trail) -> _Call:
        state = {name: each for name, each in vars(tensor).items() if is_free_attribute(tensor, name)}
        if isinstance(tensor, Parameter):
            arguments = (self._tensor(tensor.detach(), trail), tensor.requires_grad, _NO_HOOKS)
            if state:
                return _Call(f"{UTILS}_parameter_with_state", (*arguments, state))
            return _Call(f"{UTILS}_parameter", arguments)
        call = self._tensor(tensor, trail)
        if not state:
            return call
        parts = (_Name(call.dotted), _Name("torch.Tensor"), call.arguments, state)
        return _Call("torch._tensor._rebuild_from_type_v2", parts)

    def _tensor(self, tensor: Tensor, trail: Trail) -> _Call:
        if tensor.is_conj() or tensor.is_neg():
            tensor = tensor.detach().resolve_conj().requires_grad_(tensor.requires_grad)
        if isinstance(tensor, Special):
            return self._special(tensor, trail)
        if tensor.is_meta:
            arguments = (tensor.dtype, tuple(tensor.shape), tuple(tensor.stride()), tensor.requires_grad)
            return _Call(f"{UTILS}_meta_tensor_no_storage", arguments)
        storage, *place = self._placed(tensor, tensor.dtype)
        if storage.dtype is tensor.dtype:
            return _Call(f"{UTILS}_tensor_v2", (storage, *place, tensor.requires_grad, _NO_HOOKS))
        return _Call(f"{UTILS}_tensor_v3", (storage, *place, tensor.requires_grad, _NO_HOOKS, tensor.dtype))

    def _placed(self, tensor: Tensor, dtype: DType) -> tuple[Any, ...]:
        layout = layout_of(tensor)
        return self._storage(tensor, dtype), layout.offset, tuple(layout.shape), tuple(layout.strides)

    def _storage(self, tensor: Tensor, dtype: DType) -> _Storage:
        """As in PyTorch, a view is saved with all that it is a view of."""
        memory = storage_of(tensor).memory
        # PyTorch reads an empty storage again for each tensor, and a quantized one as only that.
        is_apart = not memory.size or isinstance(dtype, dtypes.QuantizedDType)
        key = (tensor.device, backend_of(tensor.device).address(memory), memory.size, is_apart and dtype)
        if key not in self.storages:
            is_typed = dtype in TYPED and not memory.size % dtype.itemsize
            contents = elements_under(tensor, dtypes.uint8)
            self.storages[key] = _Storage(str(len(self.storages)), dtype if is_typed else None, contents)
        return self.storages[key]

    def _special(self, tensor: Special, trail: Trail) -> _Call:
        fields, kind = tensor._fields(), tensor._table.adjective
        if kind == "sparse":
            values = fields["values"].detach().requires_grad_(tensor.requires_grad)
            fields |= {"size": Size(fields["size"]), "values": values}
            parts = tuple(fields[name] for name in SPARSE_FIELDS[tensor.layout is TensorLayout.sparse_coo])
            return _Call(f"{UTILS}_sparse_tensor", (tensor.layout, parts))
        if kind == "quantized":
            axis = () if fields["axis"] is None else (fields["axis"],)
            scheme = (_Name(f"torch.{tensor.qscheme().name}"), fields["scale"], fields["zero_point"], *axis)
            return _Call(
                f"{UTILS}_qtensor",
                (*self._placed(fields["integers"], tensor.dtype), scheme, False, _NO_HOOKS),
            )
        if kind == "nested" and tensor.layout is TensorLayout.strided and fields["tensors"]:
            items = [each.contiguous() for each in fields["tensors"]]
            buffer = cat([each.flatten() for each in items]).requires_grad_(tensor.requires_grad)
            offsets = [0, *itertools.accumulate(each.numel() for each in items[:-1])]
            tables = [list(each.shape) for each in items], [list(each.stride()) for each in items], offsets
            return _Call(
                f"{UTILS}_nested_tensor",
                (buffer, *(new_tensor(each, dtype=dtypes.int64, device=CPU) for each in tables)),
            )
        raise ArgumentTypeError(f"{place_of(trail)} is a {kind} tensor of a sort that PyTorch does not load")


def _atom(value: float | str | None, trail: Trail) -> bytes:
    if isinstance(value, str):
        text = value.encode(errors="surrogatepass")
        return pickle.BINUNICODE + struct.pack("<I", len(text)) + text
    if isinstance(value, int) and value.bit_length() >= 255 * 8:
        raise ArgumentError(f"{place_of(trail)} is an int with too many digits")
    # A subclass, such as an enum, would be pickled by its name.
    exact = (
        value
        if value is None or type(value) is bool
        else int(value)
        if isinstance(value, int)
        else float(value)
    )
    return pickle.dumps(exact, 2)[2:-1]


def write_zipped(stream: IO[bytes], value: object) -> None:
    pickler = _Pickler(value)
    with zipfile.ZipFile(stream, "w") as archive:

        def add(name: str, size: int, chunks: Iterable[bytes]) -> None:
            entry, is_large = zipfile.ZipInfo(f"archive/{name}"), size > 1 << 30
            # Padding in the entry's header aligns its data, for readers that map the file.
            padding = -(stream.tell() + 30 + len(entry.filename) + 4 + 20 * is_large) % _ALIGNMENT
            entry.extra = b"FB" + struct.pack("<H", padding) + bytes(padding)
            with archive.open(entry, "w", force_zip64=is_large) as target:
                target.writelines(chunks)

        add("data.pkl", len(pickler.contents), [bytes(pickler.contents)])
        add("byteorder", 6, [b"little"])
        for storage in pickler.storages.values():
            add(f"data/{storage.key}", len(storage.contents), chunks_of(host_array(storage.contents)))
        add("version", 2, [b"3\n"])


def write_consecutive(stream: IO[bytes], value: object) -> None:
    pickler = _Pickler(value, is_zipped=False)
    storages = pickler.storages.values()
    system = {
        "protocol_version": OLD_VERSION,
        "little_endian": True,
        "type_sizes": {"short": 2, "int": 4, "long": 4},
    }
    for each in (MAGIC_NUMBER, OLD_VERSION, system):
        stream.write(_Pickler(each).contents)
    stream.write(pickler.contents + _Pickler([each.key for each in storages]).contents)
    for storage in storages:
        stream.write(struct.pack("<q", storage.size))
        stream.writelines(chunks_of(host_array(storage.contents)))
