"""The parts of running a step that entry points do not spell out."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ..._backends.backend import Array
from ..._backends.cpu import quiet
from ..autograd.graph import node_of
from ..tensor.base import Tensor, wrap
from ..tensor.nodes import Node
from ..tensor.spec import Spec, spec_of
from ..tensor.storage import storage_of
from .step import Step


def unpacked(operand: Any) -> tuple[Any, Any, Sequence[Node | None]]:
    """For an operand that may be a list: its part of a plan's key, its arrays, and its nodes."""
    if type(operand) is not tuple:
        key, arrays, nodes = unpacked((operand,))
        return key[0], arrays[0], nodes
    keys: list[Spec | type] = []
    arrays, nodes = [], []
    for item in operand:
        if isinstance(item, Tensor):
            keys.append(item._spec)
            arrays.append(item._data)
            nodes.append(item._node if item._base is None else node_of(item))
        else:
            keys.append(type(item))
            arrays.append(item)
            nodes.append(None)
    return tuple(keys), arrays, nodes


def wrap_view(data: Array, spec: Spec, source: Tensor) -> Tensor:
    view: Tensor = object.__new__(spec.cls)
    view._data = data
    view._spec = spec
    view._node = None
    node = node_of(source)
    view._base, view._base_node = (
        (source, node) if source._base is None else (source._base, source._base_node)
    )
    return view


def run_general(step: Step, arrays: Sequence[Any], first: Any = None) -> Any:
    """Runs a step that has several results, one whose size depends on the data, or an alias of `first`."""
    data = quiet().run(step.run, *arrays)
    if step.finish is not None:
        data = step.finish(data, arrays)
    results = [
        wrap(array, spec_of(array.shape, spec.dtype, spec.device) if step.sized_by_data else spec)
        for array, spec in zip(data if step.several else (data,), step.specs)
    ]
    if step.aliases:
        results[0]._storage = storage_of(first)
    return tuple(results) if step.several else results[0]
