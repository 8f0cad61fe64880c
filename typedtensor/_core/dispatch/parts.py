"""`x[index]` for positions and slices, without a plan: a loop would need a new one for each position."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ..autograd.graph import node_of
from ..modes import local
from ..tensor.base import Tensor
from ..tensor.nodes import Node, next_rank
from ..tensor.spec import Spec, known_specs, spec_of

_new = object.__new__
_BOUNDS = frozenset((int, type(None)))


class _Part(Node):
    __slots__ = ("index", "whole")
    index: tuple[Any, ...]
    whole: Spec

    def name(self) -> str:
        return "SliceBackward"

    def backward(self, grad: Tensor, needed: Sequence[Any]) -> Sequence[Any]:
        result = grad.new_zeros(self.whole.shape)
        result[self.index] = grad
        return (result,)


def basic_view(input: Tensor, index: Any) -> Tensor | None:
    """`input[index]`, or None unless the index is valid and made of ints, slices, None and `...`."""
    # A last ellipsis keeps a single element a 0-dim view.
    if type(index) is int:
        key: tuple[Any, ...] = (index, ...)
    else:
        key, has_ellipsis = index if type(index) is tuple else (index,), False
        for item in key:
            if type(item) is slice:
                step = item.step
                if type(item.start) not in _BOUNDS or type(item.stop) not in _BOUNDS:
                    return None
                if step is not None and not (type(step) is int and step > 0):
                    return None
            elif item is ...:
                has_ellipsis = True
            elif type(item) is not int and item is not None:
                return None
        if not has_ellipsis:
            key += (...,)
    try:
        data = input._data[key]
    except (IndexError, TypeError, OverflowError):
        # The general way words the error, and deals with meta tensors.
        return None
    if not data.size:
        return None
    whole, base = input._spec, input._base
    source = input._node
    if base is not None and base._node is not input._base_node:
        source, base = node_of(input), input._base
    facts = (data.shape, whole.dtype, whole.device, whole.inference)
    spec = known_specs.get(facts) or spec_of(*facts)
    view: Tensor = _new(spec.cls)
    view._data = data
    view._spec = spec
    view._node = None
    if base is None:
        view._base = input
        view._base_node = source
    else:
        view._base = base
        view._base_node = input._base_node
    if source is not None and local.mode.grad:
        # This is `Node.__init__`, without the cost of a call.
        view._node = node = _new(_Part)
        node.inputs = (source,)
        node.spec = spec
        node.rank = next_rank()
        node.hooks = node.retainer = None
        node.index = key
        node.whole = whole
    return view
