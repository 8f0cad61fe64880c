"""A tensor's place in the autograd graph."""

from __future__ import annotations

from collections.abc import Sequence

from ..._core.declare import BOTH, METHOD, composite, public, publish
from ..._core.engine import run_backward
from ..._core.graph import Leaf, cut_from_base, node_of
from ..._core.storage import alias
from ..._core.tensor import Tensor
from ..._rules.errors import AutogradError
from ..._rules.promotion import INEXACT
from ..._rules.shapes import match_shapes


def _requires_grad(input: Tensor) -> bool:
    """Whether autograd records what is computed from this tensor."""
    return node_of(input) is not None


@composite(METHOD)
def requires_grad_(input: Tensor, requires_grad: bool = True) -> Tensor:
    """Turns recording on or off for a leaf tensor."""
    node = node_of(input)
    if node is not None and type(node) is not Leaf:
        if not requires_grad:
            raise AutogradError("only a leaf can stop requiring grad; use detach()")
    elif requires_grad:
        INEXACT.require(input.dtype, "a tensor that requires grad")
        cut_from_base(input)
        input._node = input._leaf = input._leaf or Leaf(input)
    else:
        input._node = None
    return input


def _set_requires_grad(input: Tensor, value: bool) -> None:
    requires_grad_(input, value)


def _grad(input: Tensor) -> Tensor | None:
    """The gradient that `backward` has accumulated."""
    return input._grad


def _set_grad(input: Tensor, value: Tensor | None) -> None:
    if value is not None:
        match_shapes(value.shape, input.shape, "the gradient")
    input._grad = value


publish("Tensor.requires_grad", property(_requires_grad, _set_requires_grad))
publish("Tensor.grad", property(_grad, _set_grad))


@composite(BOTH)
def detach(input: Tensor) -> Tensor:
    """The same memory, without history."""
    return alias(input)


@public("Tensor.backward")
def backward(
    input: Tensor,
    gradient: Tensor | None = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    inputs: Sequence[Tensor] | None = None,
) -> None:
    """Adds this tensor's gradient to the `grad` of each leaf that it was computed from."""
    run_backward([input], [gradient], retain_graph=retain_graph, create_graph=create_graph, inputs=inputs)
