"""Copies with the elements reversed, shifted or turned."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

from ..._backends.backend import Array, Backend
from ..._core.dispatch.arguments import Spread
from ..._core.dispatch.declare import BOTH, EVERYDAY, composite, primitive
from ..._core.dispatch.plan import Plan
from ..._core.tensor.base import Tensor
from ..._rules.errors import ArgumentError
from ..._rules.shapes import require_min_rank, show, wrap_axes, wrap_axis
from .axes import transpose


@primitive(BOTH | EVERYDAY)
def flip(input: Tensor, dims: Spread) -> Plan:
    """A copy with some axes reversed.

    It stands in for `x[::-1]`, as a slice's step must be positive.

    >>> tt.tensor([[1, 2, 3], [4, 5, 6]]).flip(1)
    LongTensor2D[2, 3]([[3, 2, 1],
                        [6, 5, 4]])
    """
    axes = wrap_axes(dims, input.ndim)
    key = (*(slice(None, None, -1 if axis in axes else 1) for axis in range(input.ndim)), ...)
    return Plan(
        input.shape,
        input.dtype,
        lambda xp, array: xp.copied(array[key]),
        lambda grad: flip(grad, axes),
        widen=False,
    )


@composite(BOTH | EVERYDAY)
def flipud(input: Tensor) -> Tensor:
    """A copy with the first axis reversed."""
    require_min_rank(input.shape, 1)
    return flip(input, (0,))


@composite(BOTH | EVERYDAY)
def fliplr(input: Tensor) -> Tensor:
    """A copy with the second axis reversed."""
    require_min_rank(input.shape, 2)
    return flip(input, (1,))


@primitive(BOTH | EVERYDAY)
def roll(input: Tensor, shifts: int | Sequence[int], dims: int | Sequence[int] = ()) -> Plan:
    """A copy shifted around each of `dims`, or around all the elements in order if there are none.

    The shape is kept. A positive shift moves elements to higher positions, and those that fall off come back
    at the start.

    >>> tt.arange(5).roll(2)
    LongTensor1D[5]([3, 4, 0, 1, 2])
    """
    steps, named = (tuple([each] if isinstance(each, int) else each) for each in (shifts, dims))
    if len(steps) != (len(named) or 1):
        raise ArgumentError(f"the shifts {show(steps)} do not pair with the dims {show(named)}")
    axes = tuple(wrap_axis(dim, input.ndim, scalar_has_axis=False) for dim in named)

    def kernel(xp: Backend, array: Array) -> Array:
        if not axes:
            return xp.roll(array.ravel(), steps[0]).reshape(array.shape)
        if not xp.compiles(array.size) or len(set(axes)) < len(axes):
            return xp.roll(array, steps, axes)
        result, parts = xp.empty(array.shape, array.dtype), [[(slice(None),) * 2] for _ in array.shape]
        for axis, step in zip(axes, steps):
            size = array.shape[axis]
            cut = step % size
            parts[axis] = [(slice(cut, None), slice(size - cut)), (slice(cut), slice(size - cut, None))]
        for chosen in itertools.product(*parts):
            target, source = zip(*chosen)
            xp.assign(result[target], array[source])
        return result

    return Plan(
        input.shape,
        input.dtype,
        kernel,
        lambda grad: roll(grad, tuple(-step for step in steps), axes),
        widen=False,
    )


@composite(BOTH | EVERYDAY)
def rot90(input: Tensor, k: int = 1, dims: Sequence[int] = (0, 1)) -> Tensor:
    """A copy turned by `k` quarter turns, from the first of `dims` towards the second."""
    require_min_rank(input.shape, 2)
    if len(dims) != 2:
        raise ArgumentError(f"dims must name two axes, not {len(dims)}")
    first, second = wrap_axes(dims, input.ndim)
    turns = k % 4
    if turns == 1 or turns == 3:
        return transpose(flip(input, (second if turns == 1 else first,)), first, second)
    return flip(input, (first, second) if turns == 2 else ())
