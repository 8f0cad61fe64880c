"""The nodes that the core itself makes, and how a tensor's history is kept true."""

from __future__ import annotations

import weakref
from collections.abc import Sequence
from typing import Any

from ..tensor.base import Tensor
from ..tensor.nodes import Leaf, Node, Refusal
from ..tensor.spec import Spec
from ..tensor.storage import Layout, alias, base_of, layout_of, storage_of


class Output(Node):
    """One result of a node that has several."""

    __slots__ = ("__weakref__", "position")

    def __init__(self, source: Node, position: int, spec: Spec) -> None:
        super().__init__((source,), spec)
        self.position = position

    def backward(self, grad: Tensor, needed: Sequence[Any]) -> Sequence[Any]:
        return ({self.position: grad},)

    def origin(self) -> tuple[Node | None, int]:
        return self.inputs[0], self.position

    def name(self) -> str:
        return "".join(source.name() for source in self.inputs if source)


class Several(Node):
    """A node with several results, each of which has an `Output`."""

    __slots__ = ("_outputs", "result_specs")

    def __init__(self, inputs: Sequence[Node | None], result_specs: Sequence[Spec | None]) -> None:
        super().__init__(inputs, None)
        # None for a result that has no gradient.
        self.result_specs = result_specs
        self._outputs: dict[int, weakref.ref[Output]] = {}

    def output(self, position: int) -> Output | None:
        spec, known = self.result_specs[position], self._outputs.get(position)
        node = known() if known else None
        if node is None and spec is not None:
            node = Output(self, position, spec)
            self._outputs[position] = weakref.ref(node)
        return node


class Copy(Node):
    """A write that replaced all of a tensor's elements. What they were before gets a zero gradient."""

    __slots__ = ()

    def backward(self, grad: Tensor, needed: Sequence[Any]) -> Sequence[Any]:
        return grad.new_zeros(grad.shape) if needed[0] else None, grad


class Window(Node):
    """A view whose base has been written to since, and whose history now starts from that write."""

    __slots__ = ("base", "view")

    def __init__(self, inputs: Sequence[Node | None], spec: Spec, base: Tensor, view: Tensor) -> None:
        super().__init__(inputs, spec)
        self.base: Layout = layout_of(base)
        self.view: Layout = layout_of(view)

    def backward(self, grad: Tensor, needed: Sequence[Any]) -> Sequence[Any]:
        return (grad._relayout(self.view, self.base),)


class WindowWrite(Window):
    """A base after a write through one of its views. The inputs are the old base and the written value."""

    __slots__ = ()

    def backward(self, grad: Tensor, needed: Sequence[Any]) -> Sequence[Any]:
        return (
            grad._relayout(self.base, self.base, self.view) if needed[0] else None,
            grad._relayout(self.base, self.view) if needed[1] else None,
        )


def _keeps_history(view: Tensor, base: Tensor) -> bool:
    """Whether the base's node has changed without a write since the view's was worked out."""
    now = storage_of(base).version
    if view._base_node is None:
        # As in PyTorch, the views of a buffer that has been filled in place follow it when it becomes a leaf.
        return type(base._node) is Leaf and not (now or hasattr(base, "_written"))
    then, ranks = base._relinked
    return then == now and view._base_node.rank in ranks


def node_of(tensor: Tensor) -> Node | None:
    """A tensor's node. A view's is worked out anew if its base has been written to."""
    base = tensor._base
    if base is None or base._node is tensor._base_node or base_of(tensor) is not base:
        return tensor._node
    if _keeps_history(tensor, base):
        return tensor._node
    was_unrecorded = tensor._node is None and tensor._base_node is not None
    tensor._base_node = source = base._node
    if source is None:
        tensor._node = None
    elif was_unrecorded:
        reason = "a view made under no_grad() was used after a write to its base; use detach() for it instead"
        tensor._node = Refusal(source, tensor._spec, reason)
    else:
        set_node(tensor, Window((source,), tensor._spec, base, tensor))
    return tensor._node


def relink(tensor: Tensor, node: Node | None) -> None:
    """Changes a tensor's history without a write. Its views keep theirs until there is one."""
    old = tensor._node
    if old is not None and old is not node and tensor._base is None:
        (then, ranks), now = tensor._relinked, tensor._version
        tensor._relinked = now, frozenset((old.rank, *(ranks if then == now else ())))
    tensor._node = node


def set_node(tensor: Tensor, node: Node | None) -> None:
    """Gives a tensor a new history, which takes over a request to retain its gradient."""
    old = tensor._node
    if old is not None and node is not None and type(old) is not Leaf:
        node.retainer, old.retainer = old.retainer, None
    tensor._node = node


def cut_from_base(tensor: Tensor) -> None:
    """Makes a view a tensor in its own right, still in the same memory."""
    if tensor._base is not None:
        node_of(tensor)
        storage_of(tensor)
        tensor._base = None


def with_history(tensor: Tensor) -> Tensor:
    """Another tensor object with the same memory and history."""
    result = alias(tensor)
    result._node = node_of(tensor)
    return result


def with_zeros(grads: dict[int, Tensor], specs: Sequence[Spec | None]) -> list[Tensor | None]:
    """The gradient of each result that has a spec, which is zeros where none arrived."""
    like = next(iter(grads.values()))
    return [
        like.new_zeros(spec.shape, dtype=spec.dtype, device=spec.device)
        if spec and i not in grads
        else grads.get(i)
        for i, spec in enumerate(specs)
    ]
