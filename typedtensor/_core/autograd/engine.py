"""The backward pass. It is iterative, so a graph may be as deep as memory allows."""

from __future__ import annotations

import threading
from collections.abc import Callable, Collection, Iterable, Sequence
from heapq import heappop, heappush
from typing import Any

from ..._backends.cuda import streams
from ..._rules.errors import ArgumentTypeError, AutogradError, type_name
from ..._rules.shapes import match_shapes, numel, show
from .. import modes
from ..tensor.base import Tensor
from ..tensor.hierarchy import DENSE
from ..tensor.nodes import Leaf, Node
from ..tensor.spec import Spec
from .accumulation import accumulate_into_leaf, retain
from .graph import node_of


class Anomalies:
    """Whether the backward pass stops at the first NaN. It holds for every thread."""

    detected = False


class _Finishing(threading.local):
    # What to call when this thread's outermost pass ends, and in which order. None outside a pass.
    calls: dict[Callable[[], None], int] | None = None


_finishing = _Finishing()


def after_backward(call: Callable[[], None], order: int = 0) -> None:
    """For a hook: has `call` made once, when the pass and any that it runs inside have succeeded."""
    assert _finishing.calls is not None
    _finishing.calls[call] = order


def run_backward(
    outputs: Sequence[Tensor],
    grads: Sequence[Tensor | None],
    *,
    retain_graph: bool | None,
    create_graph: bool,
    inputs: Sequence[Tensor] | None = None,
    accumulate: bool = True,
) -> list[Tensor | None]:
    """Sends `grads` back from `outputs`, and returns what reaches each of `inputs`.

    With `accumulate`, gradients are added to the `grad` of `inputs`, or of every leaf if there are none.
    """
    roots = [_required_node(each, "the output") for each in outputs]
    targets = [_required_node(each, "an input") for each in inputs or ()]
    walk = _Walk(keep=create_graph if retain_graph is None else retain_graph, accumulate=accumulate)
    if inputs is not None:
        walk.relevant = _leading_to(targets, roots)
        walk.arrived = {} if accumulate else dict.fromkeys(targets)
    outer = modes.exchange({"grad": bool(create_graph), "inference": False, "autocast": None})
    calls: dict[Callable[[], None], int] = {}
    if is_outermost := _finishing.calls is None:
        _finishing.calls = calls
    # Gradients run on the current stream, and use and free what others have computed.
    streams.meet_on_every_gpu()
    try:
        for root, output, grad in zip(roots, outputs, grads, strict=True):
            seed = _seed(output, grad)
            if walk.relevant is None or root in walk.relevant:
                walk.send(root, seed)
        walk.run()
    finally:
        modes.change(**outer)
        streams.meet_on_every_gpu()
        if is_outermost:
            _finishing.calls = None
    if calls:
        for call in sorted(calls, key=calls.__getitem__):
            call()
    return [walk.arrived.get(node) for node in targets]


class _Walk:
    """Visits nodes from the newest to the oldest, so that each has its whole gradient by its turn."""

    __slots__ = ("accumulate", "arrived", "keep", "pending", "queue", "relevant")

    def __init__(self, keep: bool, accumulate: bool) -> None:
        self.keep = keep
        self.accumulate = accumulate
        self.pending: dict[Node, Any] = {}
        self.queue: list[tuple[int, Node]] = []
        self.relevant: set[Node] | None = None
        self.arrived: dict[Node, Tensor | None] = {}

    def send(self, node: Node, grad: Any) -> None:
        spec, held = node.spec, self.pending.get(node)
        if held is not None and spec is None:
            for position, part in grad.items():
                held[position] = held[position] + part if position in held else part
            return
        if spec is not None and grad._spec is not spec:
            grad = _conformed(grad, spec)
        if held is None:
            heappush(self.queue, (node.rank, node))
        self.pending[node] = grad if held is None else held + grad

    def run(self) -> None:
        queue, pending = self.queue, self.pending
        while queue:
            node = heappop(queue)[1]
            if node.hooks:
                pending[node] = _run_hooks(node, pending[node])
            if node in self.arrived:
                self.arrived[node] = pending[node]
            if type(node) is not Leaf:
                self._pass_on(node, pending.pop(node))
            elif self.accumulate:
                accumulate_into_leaf(node, [pending.pop(node)])

    def _pass_on(self, node: Node, grad: Any) -> None:
        if node.retainer is not None:
            retain(node.retainer(), grad)
        needed = node.inputs
        if self.relevant is not None:
            needed = [each if each in self.relevant else None for each in needed]
            if not any(needed):
                return
        for source, part in zip(needed, node.backward(grad, needed)):
            if source is not None and part is not None:
                if Anomalies.detected and isinstance(part, Tensor) and (part != part).any():
                    raise AutogradError(f"{node.name()} returned a gradient that holds NaN")
                self.send(source, part)
        if not self.keep:
            node.release()


def _required_node(tensor: Tensor, what: str) -> Node:
    if not isinstance(tensor, Tensor):
        raise ArgumentTypeError(f"{what} must be a tensor, not {type_name(tensor)}")
    node = node_of(tensor)
    if node is None:
        raise AutogradError(f"{what} does not require grad and has no grad_fn")
    return node


def _seed(output: Tensor, grad: Tensor | None) -> Tensor:
    spec = output._spec
    if grad is None:
        if numel(spec.shape) != 1 or spec.dtype.is_complex:
            raise AutogradError(
                "a gradient is implied only for real scalar outputs; "
                f"pass one for this {spec.dtype.name}{show(spec.shape)}"
            )
        return output.new_ones(spec.shape)
    if not isinstance(grad, Tensor):
        raise ArgumentTypeError(f"a gradient must be a tensor or None, not {type_name(grad)}")
    match_shapes(grad._spec.shape, spec.shape, "the gradient")
    if grad.dtype.is_complex != spec.dtype.is_complex:
        raise AutogradError(f"a {spec.dtype.name} output cannot take a {grad.dtype.name} gradient")
    return grad if type(grad) in DENSE or not grad.has_names() else grad.rename(None)


def ancestry(roots: Iterable[Node]) -> set[Node]:
    """The nodes that a gradient from `roots` can reach."""
    found = set(roots)
    stack = list(found)
    while stack:
        for source in stack.pop().inputs:
            if source is not None and source not in found:
                found.add(source)
                stack.append(source)
    return found


def _leading_to(targets: Collection[Node], roots: Iterable[Node]) -> set[Node]:
    relevant = set(targets)
    for node in sorted(ancestry(roots), key=lambda node: -node.rank):
        if not relevant.isdisjoint(node.inputs):
            relevant.add(node)
    return relevant


def _conformed(grad: Tensor, spec: Spec) -> Tensor:
    """Undoes the broadcasting and promotion that an operand went through."""
    if grad.dtype.is_complex and not spec.dtype.is_complex:
        grad = grad.real
    if grad._spec.shape != spec.shape:
        grad = grad.sum_to_size(spec.shape)
    if grad.dtype is spec.dtype and grad.device is spec.device:
        return grad
    return grad.to(spec.device, spec.dtype)


def _run_hooks(node: Node, grad: Tensor) -> Tensor:
    for hook in list((node.hooks or {}).values()):
        replacement = hook(grad)
        if replacement is None:
            continue
        if not isinstance(replacement, Tensor):
            raise ArgumentTypeError(f"a hook must return a tensor or None, not {type(replacement).__name__}")
        if _described(replacement) != _described(grad):
            raise AutogradError(
                f"a hook turned a gradient of {_described(grad)} into {_described(replacement)}"
            )
        grad = replacement
    return grad


def _described(tensor: Tensor) -> str:
    return f"{tensor.dtype.name}{show(tensor._spec.shape)} on {tensor.device}"
