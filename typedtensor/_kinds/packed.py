"""A tensor that is stored as dense values, and a structure that says what they stand for.

An operator unpacks the values, works on them with dense operators, and packs the result. Autograd sees each
unpacking and packing as a node, so a gradient for a packed tensor is packed in the same way.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NoReturn, Self

from .._backends.devices import Device
from .._core.autograd.graph import Copy, node_of, set_node
from .._core.dispatch.kinds import Request, Table
from .._core.dispatch.mutation import overwrite, require_writable
from .._core.modes import local
from .._core.tensor.base import Tensor, wrap
from .._core.tensor.hierarchy import class_for, declared_class
from .._core.tensor.nodes import Leaf, Node
from .._core.tensor.spec import Spec
from .._core.tensor.storage import alias, storage_of
from .._ops.tensor.copying import _INTERNAL
from .._ops.tensor.subclasses import as_instance
from .._rules.errors import AutogradError
from .._rules.promotion import INEXACT
from .._rules.shapes import Shape
from .special_tensors import SpecialTensor


class Structure(ABC):
    """It never changes, so tensors share it."""

    @property
    @abstractmethod
    def kind(self) -> type[Packed]: ...

    def spec(self, values: Tensor) -> Spec:
        return Spec(self.outline(values), values.dtype, values.device, values._spec.inference)

    @abstractmethod
    def outline(self, values: Tensor) -> Shape:
        """The shape of the tensor that `values` make."""

    def to(self, device: Device) -> Self:
        return self

    def gradient(self, values: Tensor) -> Tensor:
        """The gradient for a tensor, from that for its values."""
        return pack(self, values)

    def values_of(self, grad: Tensor) -> Tensor:
        """The gradient for a tensor's values, from that for the tensor."""
        return unpack(grad)


class Packed(SpecialTensor):
    __slots__ = ()

    @property
    def _data(self) -> NoReturn:
        # Whatever bypasses the table stops here, and cannot take the values for the elements.
        raise self._table.refusal()

    @property
    def _version(self) -> int:
        return stored(self)._version

    def _stored_array(self) -> Any:
        return stored(self)._data

    def __getstate__(self) -> object:
        return {name: value for name, value in vars(self).items() if name not in _INTERNAL} or None

    @classmethod
    def _store(cls, target: Tensor, result: Tensor, *, reshapes: bool) -> None:
        if not (isinstance(target, cls) and isinstance(result, cls) and target.layout is result.layout):
            raise cls._table.refusal("the result is not laid out as the tensor that would hold it")
        if local.mode.grad and type(target._node) is Leaf:
            require_writable(_stand_in(target))
        require_writable(stored(target))
        source = result._node if local.mode.grad else None
        if reshapes:
            _take_over(target, result)
        elif structure_of(result) == structure_of(target):
            overwrite(stored(target), stored(result))
        else:
            values = stored(result).to(target.dtype, copy=True)
            storage_of(values).version = target._version + 1
            # The list is shared with whatever was detached from the tensor, which so sees the write.
            target._parts[:] = structure_of(result), values
        if local.mode.grad and (source or target._node):
            set_node(target, Copy((None, source), target._spec))


def _stand_in(tensor: Tensor) -> Tensor:
    result = wrap(None, tensor._spec)
    result._node = tensor._node
    return result


def structure_of(tensor: Tensor) -> Any:
    return tensor._parts[0]


def stored(tensor: Tensor) -> Tensor:
    """The values themselves, which have no history."""
    values: Tensor = tensor._parts[1]
    return values


def _take_over(target: Tensor, source: Tensor) -> None:
    dense = class_for(declared_class(type(target)) or Tensor, source._spec)
    target.__class__ = structure_of(source).kind._class_over(dense)
    target._spec, target._parts = source._spec, source._parts
    if target._leaf is not None:
        target._leaf.spec = source._spec


class _Packing(Node):
    __slots__ = ("_convert",)

    def __init__(self, source: Node, spec: Spec, convert: Callable[[Tensor], Tensor]) -> None:
        super().__init__((source,), spec)
        self._convert = convert

    def name(self) -> str:
        return "PackingBackward"

    def backward(self, grad: Tensor, needed: Sequence[Any]) -> Sequence[Any]:
        return (self._convert(grad),)


def pack(structure: Structure, values: Tensor) -> Tensor:
    """A tensor in the memory of `values`."""
    values = values.resolve_conj()
    spec, source = structure.spec(values), node_of(values) if local.mode.grad else None
    tensor = object.__new__(structure.kind._class_over(spec.cls))
    tensor._spec, tensor._parts, tensor._base = spec, [structure, alias(values)], None
    tensor._node = None if source is None else _Packing(source, spec, structure.values_of)
    return tensor


def unpack(tensor: Tensor) -> Tensor:
    """The values, with the tensor's history."""
    values = alias(stored(tensor))
    # A write to them that autograd records would be missing from the tensor's history.
    values._borrowed = True
    if tensor._node is not None and local.mode.grad:
        values._node = _Packing(tensor._node, values._spec, structure_of(tensor).gradient)
    return values


def on_values(request: Request) -> Any:
    """Applies an operator to the values, and gives the result the first operand's structure."""
    input = request.first
    if not isinstance(input, Packed):
        return request.replacing(unpack).run()
    values = unpack(input)
    result = request.replacing(lambda each: values if each is input else unpack(each)).run()
    if result is values:
        return input
    return pack(structure_of(input).to(result.device), result) if isinstance(result, Tensor) else result


def _detach(input: Tensor) -> Tensor:
    result = pack(structure_of(input), stored(input))
    result._parts = input._parts
    return result


def _assign_data(input: Tensor, new_data: Tensor) -> None:
    if not (isinstance(input, Packed) and isinstance(new_data, input._kind)):
        raise AutogradError("a tensor's data can be replaced only by a tensor of its own kind")
    if input._node is not None:
        INEXACT.require(new_data.dtype, "the data of a tensor that requires grad")
    _take_over(input, new_data)


def support_basics(table: Table, *, casts: bool) -> None:
    """Gives a packed kind the operators that leave its structure alone."""
    table.handles("clone cpu cuda pin_memory is_pinned")(on_values)
    table.implements("detach")(_detach)
    table.implements("module_load")(
        lambda input, other, assign: (other if assign else input.copy_(other)).detach()
    )
    table.implements("shallow_copy_data")(_assign_data)
    table.implements("as_subclass")(
        lambda input, cls: as_instance(pack(structure_of(input), unpack(input)), cls)
    )
    if casts:
        table.handles(
            "to type type_as bool byte char short int long half bfloat16 float double chalf cfloat cdouble"
        )(on_values)
