"""Views that repeat axes of size 1."""

from __future__ import annotations

from collections.abc import Sequence

from ..._core.dispatch.arguments import Spread
from ..._core.dispatch.declare import BOTH, EVERYDAY, FUNCTION, METHOD, composite, primitive
from ..._core.dispatch.plan import Plan
from ..._core.tensor.base import Tensor
from ..._core.tensor.spec import Size
from ..._rules.errors import ShapeError
from ..._rules.shapes import broadcast, is_literal, match, require_sizes, show


@primitive(METHOD | EVERYDAY)
def expand(input: Tensor, size: Spread) -> Plan:
    """A view that repeats axes of size 1, and may add leading axes. -1 keeps a size.

    It takes no memory: the repeats are one element. To write to them, use `repeat` or `clone`.

    >>> tt.tensor([[1], [2]]).expand(-1, 3)
    LongTensor2D[2, 3]([[1, 1, 1],
                        [2, 2, 2]])
    """
    added = len(size) - input.ndim
    if added < 0:
        raise ShapeError(f"{show(size)} has fewer dimensions than the tensor")
    shape = list(require_sizes(size[:added]))
    for axis, (have, want) in enumerate(zip(input.shape, size[added:]), -input.ndim):
        keeps, repeats = is_literal(want, -1), is_literal(have, 1)
        shape.append(have if keeps else want if repeats else match(have, want, f"at axis {axis}"))
    return Plan(shape, input.dtype, lambda xp, array: xp.expand(array, shape), lambda grad: grad, view=True)


@composite(METHOD | EVERYDAY)
def expand_as(input: Tensor, other: Tensor) -> Tensor:
    """A view that is broadcast to the shape of `other`.

    >>> tt.ones(3).expand_as(tt.zeros(2, 3)).shape
    typedtensor.Size([2, 3])
    """
    return expand(input, other.shape)


@composite(BOTH | EVERYDAY)
def broadcast_to(input: Tensor, size: Spread) -> Tensor:
    """A view that is broadcast to a shape. -1 keeps a size.

    The shapes are lined up at their last axes, and only a size of 1 can grow.

    >>> tt.broadcast_to(tt.tensor([1, 2, 3]), (2, 3))
    LongTensor2D[2, 3]([[1, 2, 3],
                        [1, 2, 3]])
    """
    return expand(input, size)


@composite(FUNCTION)
def broadcast_tensors(*tensors: Tensor) -> tuple[Tensor, ...]:
    """A view of each tensor in the shape that they broadcast to."""
    shape = broadcast(*(each.shape for each in tensors))
    return tuple(expand(each, shape) for each in tensors)


@composite(FUNCTION)
def broadcast_shapes(*shapes: int | Sequence[int]) -> Size:
    """The shape that tensors of these shapes broadcast to."""
    return Size(broadcast(*(require_sizes([each] if isinstance(each, int) else each) for each in shapes)))
