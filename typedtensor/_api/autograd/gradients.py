"""Computing a tensor's gradient, keeping it, and watching it."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Sequence

from ..._core.autograd.engine import run_backward
from ..._core.autograd.graph import node_of
from ..._core.autograd.hooks import Hooks, RemovableHandle, add_hook
from ..._core.dispatch.declare import METHOD, composite, public, publish
from ..._core.modes import local
from ..._core.tensor.base import Tensor
from ..._core.tensor.nodes import Leaf, Node
from ..._rules.errors import ArgumentError, ArgumentTypeError, AutogradError, DeviceError, DTypeError
from ..._rules.shapes import match_shapes


def _grad(input: Tensor) -> Tensor | None:
    """The gradient that `backward` has accumulated."""
    return input._grad


def _set_grad(input: Tensor, value: Tensor | None) -> None:
    if value is not None:
        if not isinstance(value, Tensor):
            raise ArgumentTypeError(f"grad must be a tensor or None, not {type(value).__name__}")
        if value is input:
            raise AutogradError("a tensor cannot be its own grad")
        if value.dtype is not input.dtype:
            raise DTypeError(f"a {input.dtype.name} tensor cannot have a {value.dtype.name} grad")
        if value.device is not input.device:
            raise DeviceError(f"a tensor on {input.device} cannot have a grad on {value.device}")
        match_shapes(value._spec.shape, input._spec.shape, "the gradient")
    input._grad = value


def _delete_grad(input: Tensor) -> None:
    input._grad = None


publish("Tensor.grad", property(_grad, _set_grad, _delete_grad))


def _tracked_node(input: Tensor, action: str) -> Node:
    node = node_of(input)
    if node is None:
        raise AutogradError(f"a tensor that does not require grad cannot {action}")
    return node


@composite(METHOD)
def retain_grad(input: Tensor) -> None:
    """Makes `backward` fill in this tensor's `grad` although it is not a leaf."""
    if not local.mode.symbolic:
        _tracked_node(input, "retain one").retainer = weakref.ref(input)


@public("Tensor.retains_grad", as_property=True)
def retains_grad(input: Tensor) -> bool:
    """Whether `retain_grad` was called on this tensor, which is not a leaf."""
    node = node_of(input)
    return node is not None and type(node) is not Leaf and node.retainer is not None


@public("Tensor.register_hook")
def register_hook(input: Tensor, hook: Callable[[Tensor], Tensor | None]) -> RemovableHandle:
    """Calls `hook` on each gradient for this tensor. What it returns, if not None, takes its place.

    The gradient has this tensor's shape. The handle that is returned has a method `remove`.

    >>> x = tt.ones(2, requires_grad=True)
    >>> handle = x.register_hook(lambda grad: grad * 10)
    >>> x.sum().backward()
    >>> x.grad
    FloatTensor1D[2]([10., 10.])
    """
    node = _tracked_node(input, "have a hook")
    node.hooks = node.hooks or Hooks()
    return add_hook(node.hooks, hook)


@public("Tensor.register_post_accumulate_grad_hook")
def register_post_accumulate_grad_hook(input: Tensor, hook: Callable[[Tensor], None]) -> RemovableHandle:
    """Calls `hook` on this leaf each time that its `grad` has been added to."""
    node = _tracked_node(input, "have a hook")
    if not isinstance(node, Leaf):
        raise AutogradError("only a leaf accumulates its gradient; use register_hook()")
    node.after_accumulation = node.after_accumulation or Hooks()
    return add_hook(node.after_accumulation, hook)


def accumulate_gradients(
    outputs: Sequence[Tensor],
    grads: Sequence[Tensor | None],
    retain_graph: bool | None,
    create_graph: bool,
    inputs: Tensor | Sequence[Tensor] | None,
) -> None:
    if inputs is not None:
        inputs = (inputs,) if isinstance(inputs, Tensor) else tuple(inputs)
        if not inputs:
            raise ArgumentError("inputs is empty; leave it out to reach every leaf")
        for each in inputs:
            retain_grad(each)
    run_backward(outputs, grads, retain_graph=retain_graph, create_graph=create_graph, inputs=inputs)


@public("Tensor.backward")
def backward(
    input: Tensor,
    gradient: Tensor | None = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    inputs: Tensor | Sequence[Tensor] | None = None,
) -> None:
    """Adds this tensor's gradient to the `grad` of `inputs`, or of each leaf that it was computed from.

    A tensor of several elements needs a `gradient` of its own shape, which weighs them. The graph is freed
    unless `retain_graph`, and `create_graph` lets the gradients be differentiated in turn. Gradients add up
    over calls until they are reset.

    >>> x = tt.tensor([1.0, 2.0], requires_grad=True)
    >>> (x * x).sum().backward()
    >>> x.grad
    FloatTensor1D[2]([2., 4.])
    """
    accumulate_gradients((input,), (gradient,), retain_graph, create_graph, inputs)
