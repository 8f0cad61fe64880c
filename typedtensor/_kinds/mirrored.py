"""What `conj()` gives: a view that reads and writes another tensor's elements conjugated.

Its imaginary part is a view that negates them. Both changes are their own inverse, and their own gradient.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, SupportsIndex, TypeAlias

from .._backends.backend import Array
from .._backends.devices import CPU
from .._core import modes
from .._core.autograd.graph import node_of
from .._core.dispatch.declare import BOTH, ELEMENTWISE, EVERYDAY, OPAQUE, composite
from .._core.dispatch.execution import wrap_view
from .._core.dispatch.kinds import Request, Table, as_declared
from .._core.dispatch.mutation import overwrite
from .._core.tensor.base import Tensor, wrap
from .._core.tensor.memory import Storage
from .._core.tensor.nodes import Node
from .._core.tensor.storage import storage_of
from .._ops.pointwise.complex import conj_physical
from .._ops.tensor.printing import __repr__ as dense_repr
from .special_tensors import SpecialTensor

Change: TypeAlias = Literal["conj_physical", "neg"]

MIRRORED = Table("conjugate", "call resolve_conj() first")


def _changed(tensor: Tensor, change: Change) -> Tensor:
    result: Tensor = getattr(tensor, change)()
    return result


class _Mirroring(Node):
    __slots__ = ("change",)

    def __init__(self, source: Node, like: Tensor, change: Change) -> None:
        super().__init__((source,), like._spec)
        self.change = change

    def name(self) -> str:
        return "NegViewBackward" if self.change == "neg" else "ConjBackward"

    def backward(self, grad: Tensor, needed: Sequence[Any]) -> Sequence[Any]:
        return (_changed(grad, self.change),)


@dataclass(slots=True, eq=False, repr=False)
class _Parts:
    # An ordinary view of the memory, which keeps up with writes to its base.
    plain: Tensor
    change: Change
    node: Node | None = None


class Mirrored(SpecialTensor):
    __slots__ = ()
    _table = MIRRORED
    _parts: _Parts

    @property
    def _data(self) -> Array:
        # Whatever bypasses the table reads the right values, and cannot lose a write in them.
        plain = self._parts.plain
        with modes.using(grad=False):
            data = _changed(plain, self._parts.change)._data
        if plain.device is CPU:
            data.flags.writeable = False
        return data

    @property
    def _node(self) -> Node | None:  # type: ignore[override]
        parts = self._parts
        source = node_of(parts.plain)
        if source is not (parts.node and parts.node.inputs[0]):
            parts.node = source and _Mirroring(source, self, parts.change)
        return parts.node

    @property
    def _storage(self) -> Storage:  # type: ignore[override]
        return storage_of(self._parts.plain)

    @classmethod
    def _store(cls, target: Tensor, result: Tensor, *, reshapes: bool) -> None:
        if not isinstance(target, Mirrored):
            overwrite(target.resize_(result.shape) if reshapes else target, resolve_conj(result))
        elif not reshapes:
            overwrite(_plain(target), _changed(result.to(target.dtype), target._parts.change))
        elif isinstance(result, Mirrored):
            target.__class__, target._spec, target._parts = type(result), result._spec, result._parts
        else:
            raise MIRRORED.refusal("a conjugate view cannot be resized")

    def _settle(self) -> None:
        copy = self.clone()
        self.__class__ = copy._spec.cls
        self._data, self._node = copy._data, copy._node  # type: ignore[misc]

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        return self.detach().clone().requires_grad_(self.requires_grad).__reduce_ex__(protocol)

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        return self.clone().__deepcopy__(memo)

    __repr__ = dense_repr


def _mirror(plain: Tensor, change: Change) -> Tensor:
    result = object.__new__(Mirrored._class_over(plain._spec.cls))
    result._spec, result._base, result._parts = plain._spec, None, _Parts(plain, change)
    return result


def _plain(tensor: Mirrored) -> Tensor:
    """The memory as it is. Its history goes through `tensor`, whose hooks so see its gradient."""
    plain, node = tensor._parts.plain, tensor._node if modes.local.mode.grad else None
    view = wrap_view(plain._data, plain._spec, plain)
    view._node = node and _Mirroring(node, view, tensor._parts.change)
    return view


def _elements(tensor: Mirrored) -> Tensor:
    result = wrap(tensor._data, tensor._spec)
    result._node = tensor._node
    return result


def _on_memory(request: Request) -> Any:
    """For an operator that only picks or moves the elements of its first operand, or says where they lie."""
    first = request.first
    if not isinstance(first, Mirrored):
        return _on_elements(request)
    plain = _plain(first)
    result = request.replacing(lambda each: plain if each is first else each.resolve_conj()).run()
    if isinstance(result, tuple) and all(isinstance(each, Tensor) for each in result):
        return tuple(_mirror(each, first._parts.change) for each in result)
    if result is plain:
        return first
    return _mirror(result, first._parts.change) if isinstance(result, Tensor) else result


def _on_elements(request: Request) -> Any:
    first, name = request.first, request.operator.name
    if isinstance(first, Mirrored) and (name == "__setitem__" or (name[-1] == "_" and name[-2] != "_")):
        copy = first.clone()
        result = request.replacing(lambda each: copy if each is first else _elements(each)).run()
        Mirrored._store(first, copy, reshapes=False)
        return first if result is copy else result
    stand_ins = {id(each): _elements(each) for each in request.operands if isinstance(each, Mirrored)}
    result = request.replacing(lambda each: stand_ins[id(each)]).run()
    return next((each for each in request.operands if stand_ins.get(id(each), each) is result), result)


MIRRORED.fallback = lambda operator: _on_elements
MIRRORED.handles(
    """__getitem__ select narrow slice diagonal linalg.diagonal unfold as_strided expand expand_as
    broadcast_to view_as reshape reshape_as flatten ravel unflatten squeeze unsqueeze permute transpose
    swapaxes movedim t T mT split split_with_sizes chunk tensor_split hsplit vsplit dsplit unbind detach
    stride storage_offset is_contiguous data_ptr storage untyped_storage share_memory_ is_shared"""
)(_on_memory)
MIRRORED.handles("H mH adjoint")(as_declared)


@MIRRORED.handles("view")
def _view(request: Request) -> Any:
    keeps_dtype = all(
        isinstance(each, tuple) for each in request.arguments.values() if each is not request.first
    )
    return (_on_memory if keeps_dtype else _on_elements)(request)


@MIRRORED.handles("real imag")
def _part(request: Request) -> Tensor:
    input = request.first
    if not input.dtype.is_complex:
        result: Tensor = _on_memory(request)
        return result
    return _plain(input).real if request.operator.name == "real" else _mirror(_plain(input).imag, "neg")


@MIRRORED.handles("requires_grad_ detach_ shallow_copy_data set_ resize_ resize_as_")
def _of_its_own(request: Request) -> Any:
    """These make a tensor independent of its history or its memory, so it stops being a view."""
    first, name = request.first, request.operator.name
    if name == "requires_grad_" and request.arguments["requires_grad"] == first.requires_grad:
        return first
    if isinstance(first, Mirrored):
        first._settle()
    return request.replacing(resolve_conj).run()


@composite(BOTH | ELEMENTWISE | EVERYDAY, kind="conjugate")
def conj(input: Tensor) -> Tensor:
    """The complex conjugate, as a view."""
    if not input.dtype.is_complex:
        return input
    if isinstance(input, Mirrored):
        return _plain(input)
    return conj_physical(input) if input._data is None else _mirror(input[...], "conj_physical")


@composite(BOTH | EVERYDAY, "resolve_conj resolve_neg", kind="conjugate")
def resolve_conj(input: Tensor) -> Tensor:
    """A copy of a conjugate or negative view, in memory of its own. Any other tensor is returned as it is."""
    return input.clone() if isinstance(input, Mirrored) else input


@composite(BOTH | OPAQUE, kind="conjugate")
def is_conj(input: Tensor) -> bool:
    """Whether this is a view that conjugates the elements in its memory."""
    return isinstance(input, Mirrored) and input._parts.change != "neg"


@composite(BOTH | OPAQUE, kind="conjugate")
def is_neg(input: Tensor) -> bool:
    """Whether this is a view that negates the elements in its memory, as `z.conj().imag` is."""
    return isinstance(input, Mirrored) and input._parts.change == "neg"
