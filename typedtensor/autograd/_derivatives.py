"""Products with a Jacobian, and whole Jacobians, from repeated backward passes."""

from __future__ import annotations

from collections.abc import Sequence

from .._core import modes
from .._core.autograd.engine import ancestry, run_backward
from .._core.autograd.graph import node_of
from .._core.tensor.base import Tensor
from .._core.tensor.nodes import Leaf, Node
from .._ops.views.joining import stack
from .._rules.errors import ArgumentTypeError
from .._rules.shapes import match_shapes


def require_tensors(values: Sequence[object], what: str) -> list[Tensor]:
    for each in values:
        if not isinstance(each, Tensor):
            raise ArgumentTypeError(f"{what} must be tensors, not {type(each).__name__}")
    return [each for each in values if isinstance(each, Tensor)]


def variable(tensor: Tensor, *, linked: bool) -> Tensor:
    """A tensor of the same value to differentiate by. If `linked`, it keeps any history it has."""
    if linked and tensor.requires_grad:
        return tensor.view_as(tensor)
    with modes.using(inference=False):
        return (tensor.clone() if tensor.is_inference() else tensor).detach().requires_grad_()


def depends_beyond(outputs: Sequence[Tensor], variables: Sequence[Tensor]) -> bool:
    """Whether a gradient from `outputs` could reach a leaf other than `variables`."""
    own = {node_of(each) for each in variables}
    roots: list[Node] = [node for each in outputs if (node := node_of(each))]
    return any(type(node) is Leaf and node not in own for node in ancestry(roots))


def pulled_back(
    outputs: Sequence[Tensor | None],
    inputs: Sequence[Tensor],
    cotangents: Sequence[Tensor | None],
    *,
    create_graph: bool,
    retain_graph: bool = True,
) -> list[Tensor | None]:
    """The vector-Jacobian product for each input, or None where no output depends on it."""
    pairs = [
        (out, v) for out, v in zip(outputs, cotangents, strict=True) if out is not None and out.requires_grad
    ]
    return run_backward(
        [output for output, _ in pairs],
        [cotangent for _, cotangent in pairs],
        retain_graph=retain_graph,
        create_graph=create_graph,
        inputs=inputs,
        accumulate=False,
    )


def pushed_forward(
    outputs: Sequence[Tensor], inputs: Sequence[Tensor], tangents: Sequence[Tensor], *, create_graph: bool
) -> list[Tensor | None]:
    """The Jacobian-vector product for each output: the derivative of a pullback, which is linear."""
    for tangent, input in zip(tangents, inputs):
        match_shapes(tangent.shape, input.shape, "a tangent")
    tracked = [each for each in outputs if each.requires_grad]
    probes = [each.new_zeros(each.shape, requires_grad=True) for each in tracked]
    pullbacks = pulled_back(tracked, inputs, probes, create_graph=True)
    found = iter(pulled_back(pullbacks, probes, tangents, create_graph=create_graph))
    return [next(found) if each.requires_grad else None for each in outputs]


def or_zeros(values: Sequence[Tensor | None], likes: Sequence[Tensor]) -> list[Tensor]:
    return [like.new_zeros(like.shape) if each is None else each for each, like in zip(values, likes)]


def jacobian_blocks(
    output: Tensor, inputs: Sequence[Tensor], *, create_graph: bool, unit: complex = 1
) -> list[Tensor | None]:
    """For each input, its gradients for every element of `output`, whose axes come first."""
    if not output.numel():
        return [each.new_zeros((*output.shape, *each.shape)) for each in inputs]
    rows = []
    for position in range(output.numel()):
        cotangent = output.new_zeros(output.numel())
        cotangent[position] = unit
        rows.append(pulled_back([output], inputs, [cotangent.view(output.shape)], create_graph=create_graph))
    return [
        None
        if all(each is None for each in column)
        else stack(or_zeros(column, [input] * len(column))).reshape((*output.shape, *input.shape))
        for column, input in zip(zip(*rows), inputs)
    ]


def whole_jacobian(output: Tensor, inputs: Sequence[Tensor], blocks: Sequence[Tensor | None]) -> list[Tensor]:
    """`jacobian_blocks`, with zeros for the inputs that `output` does not depend on."""
    return [
        each.new_zeros((*output.shape, *each.shape)) if block is None else block
        for block, each in zip(blocks, inputs)
    ]
