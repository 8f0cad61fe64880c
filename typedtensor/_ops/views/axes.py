"""Views that reorder axes."""

from __future__ import annotations

from collections.abc import Sequence

from ..._core.dispatch.arguments import Spread
from ..._core.dispatch.declare import BOTH, EVERYDAY, INPLACE_VIEW, PROPERTY, composite, primitive
from ..._core.dispatch.plan import Plan
from ..._core.tensor.base import Tensor
from ..._rules.errors import ShapeError
from ..._rules.shapes import require_min_rank, require_rank, show, wrap_axes, wrap_axis


def _reordered(input: Tensor, axes: Sequence[int]) -> Plan:
    inverse = tuple(sorted(range(len(axes)), key=axes.__getitem__))
    shape = [input.shape[axis] for axis in axes]
    return Plan(
        shape,
        input.dtype,
        lambda xp, array: array.transpose(axes),
        lambda grad: permute(grad, inverse),
        view=True,
    )


@primitive(BOTH | EVERYDAY)
def permute(input: Tensor, dims: Spread) -> Plan:
    """A view with the axes in the order given.

    Axis `i` of the result is axis `dims[i]` of `input`. Each axis is named once.

    >>> images = tt.randn(8, 3, 32, 24)
    >>> images.permute(0, 2, 3, 1).shape
    typedtensor.Size([8, 32, 24, 3])
    """
    if len(dims) != input.ndim:
        raise ShapeError(f"the dims {show(dims)} do not name each of {input.ndim} axes")
    return _reordered(input, wrap_axes(dims, input.ndim))


@primitive(BOTH | INPLACE_VIEW | EVERYDAY, "transpose swapdims")
def transpose(input: Tensor, dim0: int, dim1: int) -> Plan:
    """A view with two axes swapped.

    No element moves, so the result is usually not contiguous.

    >>> tt.randn(2, 3, 4).transpose(1, 2).shape
    typedtensor.Size([2, 4, 3])
    """
    first, second = wrap_axis(dim0, input.ndim), wrap_axis(dim1, input.ndim)
    swapped = {first: second, second: first}
    return _reordered(input, tuple(swapped.get(axis, axis) for axis in range(input.ndim)))


@composite(BOTH | INPLACE_VIEW | EVERYDAY)
def swapaxes(input: Tensor, axis0: int, axis1: int) -> Tensor:
    """`transpose`, with NumPy's names."""
    return transpose(input, axis0, axis1)


@primitive(BOTH | INPLACE_VIEW | EVERYDAY)
def t(input: Tensor) -> Plan:
    """The transpose of a matrix, as a view. A vector or a number stays as it is.

    >>> tt.randn(2, 3).t().shape
    typedtensor.Size([3, 2])
    """
    require_rank(input.shape, 0, 1, 2)
    return _reordered(input, tuple(reversed(range(input.ndim))))


@composite(BOTH | EVERYDAY, "movedim moveaxis")
def movedim(input: Tensor, source: int | Sequence[int], destination: int | Sequence[int]) -> Tensor:
    """A view with some axes moved to new places, and the others in their old order.

    >>> tt.randn(8, 3, 32, 24).movedim(1, -1).shape
    typedtensor.Size([8, 32, 24, 3])
    """
    sources, destinations = wrap_axes(source, input.ndim), wrap_axes(destination, input.ndim)
    if len(sources) != len(destinations):
        raise ShapeError(f"source has {len(sources)} dims and destination has {len(destinations)}")
    order = [axis for axis in range(input.ndim) if axis not in sources]
    for place, axis in sorted(zip(destinations, sources)):
        order.insert(place, axis)
    return permute(input, tuple(order[: input.ndim]))


@composite(PROPERTY | EVERYDAY)
def mT(input: Tensor) -> Tensor:
    """A view with the last two axes swapped.

    [..., M, N] gives [..., N, M].

    >>> tt.randn(5, 2, 3).mT.shape
    typedtensor.Size([5, 3, 2])
    """
    if input.ndim:
        require_min_rank(input.shape, 2)
    return transpose(input, -2 if input.ndim else 0, -1)


@composite(PROPERTY | EVERYDAY)
def mH(input: Tensor) -> Tensor:
    """The conjugate of `mT`."""
    return mT(input).conj()


@primitive(PROPERTY | EVERYDAY)
def T(input: Tensor) -> Plan:
    """A view with the axes reversed.

    [M, N] gives [N, M]. For a batch of matrices, use `mT`.

    >>> tt.randn(2, 3).T.shape
    typedtensor.Size([3, 2])
    """
    return _reordered(input, tuple(reversed(range(input.ndim))))


@composite(PROPERTY | EVERYDAY)
def H(input: Tensor) -> Tensor:
    """The conjugate transpose of a matrix."""
    require_rank(input.shape, 0, 2)
    return mH(input)


@composite(BOTH | EVERYDAY)
def adjoint(input: Tensor) -> Tensor:
    """The conjugate transpose of each matrix in the last two axes."""
    return mH(input)
