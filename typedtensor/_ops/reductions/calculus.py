"""Differences, derivatives and integrals of sampled functions."""

from __future__ import annotations

from collections.abc import Sequence

from ..._backends.backend import Array, Backend
from ..._backends.formulas.fusing import evaluate
from ..._core.dispatch.declare import BOTH, FUNCTION, OUT, composite, primitive
from ..._core.dispatch.plan import Plan
from ..._core.tensor.base import Tensor
from ..._rules import dtypes
from ..._rules.errors import ArgumentError, ArgumentTypeError, DTypeError, ShapeError
from ..._rules.promotion import NUMERIC
from ..._rules.shapes import (
    at_most,
    is_literal,
    match,
    match_shapes,
    replaced,
    require_rank,
    wrap_axes,
    wrap_axis,
)
from ..fusible import fusible
from ..pointwise.rules import widen
from ..views.joining import cat
from ..views.padding import constant_pad_nd
from ..views.reshaping import reshape_to


def _less(xp: Backend, first: Array, second: Array) -> Array:
    return first - second


@primitive()
def _differences(input: Tensor, n: int, axis: int) -> Plan:
    shape, length = input.shape, input.shape[axis]

    def kernel(xp: Backend, array: Array) -> Array:
        if n != 1 or array.dtype == bool or length < 2:
            return xp.diff(array, min(n, length), axis)
        result, before = xp.empty(replaced(shape, axis, length - 1), array.dtype), (slice(None),) * axis
        evaluate(xp, _less, (array[(*before, slice(1, None))], array[(*before, slice(-1))]), (result,))
        return result

    def gradient(grad: Tensor) -> Tensor:
        if n >= length:
            return grad.new_zeros(shape)
        margin = grad.new_zeros(replaced(shape, axis, n))
        return _differences(cat([margin, grad, margin], axis), n, axis) * (-1 if n % 2 else 1)

    return Plan(
        replaced(shape, axis, length - n if at_most(n, length) else 0),
        input.dtype,
        kernel,
        gradient,
    )


@composite(BOTH | OUT)
def diff(
    input: Tensor, n: int = 1, dim: int = -1, prepend: Tensor | None = None, append: Tensor | None = None
) -> Tensor:
    """The `n`th differences of neighbours along `dim`, after adding `prepend` and `append` at the ends.

    Each round makes the axis shorter by one.

    >>> tt.tensor([1, 4, 9, 16]).diff()
    LongTensor1D[3]([3, 5, 7])
    """
    axis = wrap_axis(dim, input.ndim, scalar_has_axis=False)
    if not at_most(0, n):
        raise ArgumentError(f"n is negative: {n}")
    parts = [each for each in (prepend, input, append) if each is not None]
    for each in parts:
        require_rank(each.shape, input.ndim, what="prepend and append")
        match_shapes(replaced(each.shape, axis, 1), replaced(input.shape, axis, 1), "prepend or append")
    return _differences(cat(parts, axis) if len(parts) > 1 and not is_literal(n, 0) else input, n, axis)


def _along(vector: Tensor, axis: int, rank: int) -> Tensor:
    return reshape_to(vector, (*vector.shape, *[1] * (rank - axis - 1)))


def _neighbours(values: Tensor, axis: int) -> tuple[Tensor, Tensor]:
    """All but the last element along an axis, and all but the first."""
    length = values.shape[axis]
    pairs = length - 1 if at_most(1, length) else 0
    return values.narrow(axis, 0, pairs), values.narrow(axis, length - pairs, pairs)


def _ends(values: Tensor, axis: int) -> tuple[Tensor, Tensor]:
    return values.narrow(axis, 0, 1), values.narrow(axis, values.shape[axis] - 1, 1)


def _derivative(values: Tensor, axis: int, spacing: Tensor | complex, edge_order: int) -> Tensor:
    """The slope at each point of the parabola through it and its neighbours."""
    length = values.shape[axis]
    if not at_most(edge_order + 1, length):
        raise ShapeError(
            f"edge_order {edge_order} needs {edge_order + 1} points, and axis {axis} has {length}"
        )
    axis -= values.ndim
    before = after = first = last = spacing
    if isinstance(spacing, Tensor) and spacing.ndim:
        require_rank(spacing.shape, 1, what="the coordinates")
        match(spacing.shape[0], length, "as the number of coordinates")
        spacing = _along(diff(spacing), axis, 0)
        (before, after), (first, last) = _neighbours(spacing, axis), _ends(spacing, axis)
    slopes = diff(values, 1, axis) / spacing
    (left, right), (start, end) = _neighbours(slopes, axis), _ends(slopes, axis)
    bends = (right - left) / (before + after)
    if edge_order == 2:
        first_bend, last_bend = _ends(bends, axis)
        start, end = start - first_bend * first, end + last_bend * last
    return cat([start, (left * after + right * before) / (before + after), end], axis)


@composite(FUNCTION)
def gradient(
    input: Tensor,
    *,
    spacing: Tensor | Sequence[Tensor] | Sequence[float | complex] | float | complex | None = None,
    dim: int | Sequence[int] | None = None,
    edge_order: int = 1,
) -> tuple[Tensor, ...]:
    """Estimates the derivative along each dim. `spacing` gives the steps, or the points' coordinates."""
    if NUMERIC.require(input.dtype) is dtypes.uint8:
        raise DTypeError("input must be signed, not uint8")
    if edge_order not in (1, 2):
        raise ArgumentError(f"edge_order must be 1 or 2, not {edge_order}")
    axes = range(input.ndim) if dim is None else wrap_axes(dim, input.ndim)
    if axes and not input.ndim:
        raise ShapeError("input must be at least 1D, not 0D")
    if isinstance(spacing, Tensor) and spacing.ndim:
        raise ArgumentTypeError("coordinates must be given as a sequence with one tensor for each dim")
    steps = spacing if isinstance(spacing, Sequence) else [1 if spacing is None else spacing] * len(axes)
    match(len(steps), len(axes), "as the number of spacings")
    wide = input.to(dtypes.widened(input.dtype))
    results = (_derivative(wide, axis, step, edge_order) for axis, step in zip(axes, steps))
    return tuple(each.to(input.dtype) if each.dtype is wide.dtype else each for each in results)


def _trapezoids(y: Tensor, x: Tensor | None, dx: float | None, dim: int) -> tuple[Tensor, int]:
    """The area between each two points, and the axis along which those lie."""
    axis = wrap_axis(dim, y.ndim, scalar_has_axis=False) - y.ndim
    NUMERIC.require(y.dtype, "y")
    left, right = _neighbours(y, axis)
    if x is None:
        return (left / 2 + right / 2) * (1 if dx is None else dx), axis
    if dx is not None:
        raise ArgumentTypeError("give either x or dx, not both")
    NUMERIC.require(x.dtype, "x")
    if x.ndim == 1:
        match(x.shape[0], y.shape[axis], "as the number of coordinates")
        x = _along(x, axis, 0)
    if x.ndim > y.ndim:
        # Here PyTorch counts the axis from the front of the tensor of higher rank.
        axis += y.ndim
    widths = diff(reshape_to(x, (*[1] * (y.ndim - x.ndim), *x.shape)), 1, axis)
    return (left + right) * widths / 2, axis


@fusible
def _weighted_sum(y: Tensor, weights: Tensor, dx: float, axis: int) -> Tensor:
    return ((widen(y) * weights).sum(axis, keepdim=True) * dx).to(y.dtype)


@composite(FUNCTION, "trapezoid trapz")
def trapezoid(y: Tensor, x: Tensor | None = None, *, dx: float | None = None, dim: int = -1) -> Tensor:
    """The integral along `dim` by the trapezoid rule, over the coordinates `x` or steps of `dx`."""
    axis = wrap_axis(dim, y.ndim, scalar_has_axis=False)
    if x is None and y.dtype.is_floating_point and type(length := y.shape[axis]) is int and length > 1:
        weights = constant_pad_nd(y.new_ones(length - 2), (1, 1), 0.5)
        return _weighted_sum(y, _along(weights, axis, y.ndim), 1 if dx is None else dx, axis).squeeze(axis)
    areas, axis = _trapezoids(y, x, dx, dim)
    return areas.sum(axis)


@composite(FUNCTION)
def cumulative_trapezoid(
    y: Tensor, x: Tensor | None = None, *, dx: float | None = None, dim: int = -1
) -> Tensor:
    """`trapezoid` up to each point after the first."""
    areas, axis = _trapezoids(y, x, dx, dim)
    return areas.cumsum(axis)
