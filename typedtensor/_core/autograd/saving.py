"""The tensors that a node keeps for its backward pass."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

from ..._rules.errors import ArgumentTypeError, AutogradError
from ..._rules.shapes import match_shapes, show
from .. import modes
from ..tensor.base import Tensor, wrap
from ..tensor.memory import Storage
from ..tensor.nodes import Node
from ..tensor.spec import Spec
from ..tensor.storage import alias, storage_of

# A tensor as it was when an operator ran: its array, spec, storage, count of writes and node.
# If hooks have packed it, there is no storage, and a function gives the tensor in place of the array.
Saved: TypeAlias = tuple[Any, Spec, Storage | None, int, Node | None]


class Packing(NamedTuple):
    pack: Callable[[Tensor], Any]
    unpack: Callable[[Any], Tensor]


# For each thread that has any, its hooks from the outermost in. Empty is much faster to test than a local.
_packings: dict[int, list[Packing]] = {}


def push_packing(packing: Packing) -> None:
    _packings.setdefault(threading.get_ident(), []).append(packing)


def pop_packing() -> None:
    thread = threading.get_ident()
    _packings[thread].pop()
    if not _packings[thread]:
        del _packings[thread]


def _packed(tensor: Tensor, packing: Packing) -> Callable[[], Tensor]:
    with modes.using(grad=False):
        packed = packing.pack(alias(tensor))
    return lambda: packing.unpack(packed)


def save(tensor: Tensor, node: Node | None) -> Saved:
    spec = tensor._spec
    if spec.inference:
        raise AutogradError("a tensor made in inference mode cannot be saved for backward; clone it first")
    if _packings and (own := _packings.get(threading.get_ident())) and not modes.local.mode.tracing:
        return _packed(tensor, own[-1]), spec, None, 0, node
    storage = tensor._storage or storage_of(tensor)
    return tensor._data, spec, storage, storage.version, node


def _unpacked(unpack: Callable[[], Tensor], spec: Spec) -> Tensor:
    tensor = unpack()
    if not isinstance(tensor, Tensor):
        raise ArgumentTypeError(f"an unpack hook must return a tensor, not {type(tensor).__name__}")
    match_shapes(tensor._spec.shape, spec.shape, "what the unpack hook returned")
    return alias(tensor.detach().to(spec.device, spec.dtype).resolve_conj())


def restored(saved: Saved, user: Node, node: Node | None = None) -> Tensor:
    """The tensor again. A result is saved without its node, to avoid a cycle, and gets it here."""
    data, spec, storage, version, saved_node = saved
    if storage is None:
        tensor = _unpacked(data, spec)
    elif storage.version == version:
        tensor = wrap(data, spec)
        tensor._storage = storage
    else:
        raise AutogradError(
            f"a {spec.dtype.name}{show(spec.shape)} tensor that {user.name()} needs "
            "has been modified by an inplace operation; clone it before writing to it"
        )
    tensor._node = node or saved_node
    return tensor


def released_error(node: Node) -> AutogradError:
    return AutogradError(
        f"cannot go backward through the graph a second time: {node.name()} has freed its saved tensors; "
        "pass retain_graph=True to the first call"
    )
