"""The backward pass. It is iterative, so a graph may be as deep as memory allows."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Any

from .._rules.errors import AutogradError, ShapeError
from .._rules.shapes import match_shapes, numel, show
from . import modes
from .graph import Leaf, Node, node_of
from .spec import Spec
from .tensor import Tensor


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
    keep = create_graph if retain_graph is None else retain_graph
    targets = None if inputs is None else [_required_node(each, "an input") for each in inputs]
    wanted = {} if targets is None else dict(zip(targets, inputs or ()))
    arrived: dict[Node, Tensor] = {}
    with modes.using(grad=create_graph, inference=False, autocast=None):
        pending: dict[Node, Any] = {}
        for output, grad in zip(outputs, grads, strict=True):
            _send(pending, _required_node(output, "the output"), _seed(output, grad))
        order = _consumers_first(pending)
        relevant = None if targets is None else _leading_to(wanted, order)
        for node in order:
            grad = pending.pop(node, None)
            if grad is None:
                continue
            if node.hooks:
                grad = _run_hooks(node, grad)
            if node in wanted:
                arrived[node] = grad
            if accumulate:
                owner = wanted.get(node) if wanted else node.retainer and node.retainer()
                if owner is not None:
                    _accumulate(owner, node, grad)
            needed = [each is not None and (relevant is None or each in relevant) for each in node.inputs]
            if any(needed):
                for source, is_needed, each in zip(node.inputs, needed, node.backward(grad, needed)):
                    if is_needed and source is not None and each is not None:
                        _send(pending, source, each)
                if not keep:
                    node.release()
    return [arrived.get(node) for node in targets or ()]


def _required_node(tensor: Tensor, what: str) -> Node:
    node = node_of(tensor)
    if node is None:
        raise AutogradError(f"{what} does not require grad and has no grad_fn")
    return node


def _seed(output: Tensor, grad: Tensor | None) -> Tensor:
    if grad is None:
        if numel(output.shape) != 1 or output.dtype.is_complex:
            raise AutogradError(
                "a gradient is implied only for real scalar outputs; "
                f"pass one for this {output.dtype.name}{show(output.shape)}"
            )
        return output.new_ones(output.shape)
    match_shapes(grad.shape, output.shape, "the gradient")
    if grad.dtype.is_complex != output.dtype.is_complex:
        raise AutogradError(f"a {output.dtype.name} output cannot take a {grad.dtype.name} gradient")
    return grad


def _consumers_first(roots: Collection[Node]) -> list[Node]:
    consumers = dict.fromkeys(roots, 0)
    stack = list(roots)
    while stack:
        for source in stack.pop().inputs:
            if source is not None:
                if source not in consumers:
                    stack.append(source)
                consumers[source] = consumers.get(source, 0) + 1
    order = []
    stack = [root for root in roots if not consumers[root]]
    while stack:
        order.append(node := stack.pop())
        for source in node.inputs:
            if source is not None:
                consumers[source] -= 1
                if not consumers[source]:
                    stack.append(source)
    return order


def _leading_to(targets: Collection[Node], order: list[Node]) -> set[Node]:
    relevant = set(targets)
    for node in reversed(order):
        if not relevant.isdisjoint(node.inputs):
            relevant.add(node)
    return relevant


def _send(pending: dict[Node, Any], node: Node, grad: Any) -> None:
    held = pending.get(node)
    if node.spec is None:
        parts = pending.setdefault(node, {})
        for position, part in grad.items():
            parts[position] = parts[position] + part if position in parts else part
        return
    if grad._spec is not node.spec:
        grad = _conformed(grad, node.spec)
    pending[node] = grad if held is None else held + grad


def _conformed(grad: Tensor, spec: Spec) -> Tensor:
    """Undoes the broadcasting and promotion that an operand went through."""
    if grad.dtype.is_complex and not spec.dtype.is_complex:
        grad = grad.real
    if grad._spec.shape != spec.shape:
        grad = grad.sum_to_size(spec.shape)
    return (
        grad if grad.dtype is spec.dtype and grad.device is spec.device else grad.to(spec.device, spec.dtype)
    )


def _run_hooks(node: Node, grad: Tensor) -> Tensor:
    for hook in list((node.hooks or {}).values()):
        replacement = hook(grad)
        if replacement is not None:
            if replacement.shape != grad.shape or replacement.dtype is not grad.dtype:
                raise ShapeError(
                    f"a hook turned a {grad.dtype.name}{show(grad.shape)} gradient "
                    f"into {replacement.dtype.name}{show(replacement.shape)}"
                )
            grad = replacement
    return grad


def _accumulate(tensor: Tensor, node: Node, grad: Tensor) -> None:
    if isinstance(node, Leaf) and tensor._node is not node:
        return
    if tensor._grad is None:
        # The gradient may be a broadcast view, or another tensor's gradient as well.
        tensor._grad = grad.clone() if grad.is_contiguous() else grad.contiguous()
    elif modes.local.mode.grad or not isinstance(node, Leaf):
        tensor._grad = tensor._grad + grad
    else:
        tensor._grad.add_(grad)
    if isinstance(node, Leaf):
        for hook in list(node.after_accumulation.values()):
            hook(tensor)
