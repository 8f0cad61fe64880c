"""The three discrete Fourier transforms that the others are made of."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, TypeAlias

from ..._backends.backend import Array, Backend
from ..._core.dispatch.declare import primitive
from ..._core.dispatch.plan import Plan, Tiling
from ..._core.tensor.base import Tensor
from ..._rules import dtypes
from ..._rules.errors import ArgumentError, DTypeError, ShapeError
from ..._rules.promotion import REAL, to_inexact
from ..._rules.shapes import at_most, is_literal, match, numel, replaced, require_min_rank, wrap_axes
from ..views.joining import cat

Norm: TypeAlias = Literal["backward", "forward", "ortho"] | None
Transform: TypeAlias = Literal["fftn", "ifftn", "rfftn", "irfftn"]


def opposite(norm: Norm) -> Norm:
    """The scaling of the inverse transform that equals this scaling of the forward one."""
    return "ortho" if norm == "ortho" else "backward" if norm == "forward" else "forward"


def resized(values: Tensor, axis: int, size: int) -> Tensor:
    """Cuts an axis at its end, or adds zeros there."""
    missing = size - values.shape[axis]
    if missing > 0:
        return cat([values, values.new_zeros(replaced(values.shape, axis, missing))], axis)
    return values.narrow(axis, 0, size) if missing else values


def _signal_sizes(
    shape: Sequence[int], name: Transform, s: Sequence[int] | None, dim: Sequence[int] | None
) -> dict[int, int]:
    """The length of the signal along each transformed axis, in the order given."""
    rank = len(shape)
    if dim is None:
        dim = range(-(rank if s is None else len(s)), 0)
    require_min_rank(shape, len(dim))
    axes = wrap_axes(dim, rank)
    if not axes and name in ("rfftn", "irfftn"):
        raise ArgumentError("there must be at least one dim to transform")
    s = [-1] * len(axes) if s is None else s
    match(len(s), len(axes), "as the number of sizes")
    sizes = {axis: shape[axis] if is_literal(size, -1) else size for axis, size in zip(axes, s)}
    if name == "irfftn" and is_literal(s[-1], -1):
        sizes[axes[-1]] = 2 * (shape[axes[-1]] - 1)
    for axis, size in sizes.items():
        if not at_most(1, size):
            raise ShapeError(f"a transform needs at least one point, and axis {axis} would have {size}")
    return sizes


@primitive(autocast="float32")
def transform(
    input: Tensor, name: Transform, s: Sequence[int] | None, dim: Sequence[int] | None, norm: Norm
) -> Plan:
    before, dtype = input.shape, to_inexact(REAL.require(input.dtype) if name == "rfftn" else input.dtype)
    if dtypes.widened(dtype) is not dtype:
        raise DTypeError(f"a transform needs single or double precision, not {dtype.name}")
    signal = _signal_sizes(before, name, s, dim)
    axes, sizes = tuple(signal), tuple(signal.values())
    shape = tuple(signal.get(axis, size) for axis, size in enumerate(before))
    if name == "rfftn":
        shape = replaced(shape, axes[-1], sizes[-1] // 2 + 1)

    def kernel(xp: Backend, array: Array) -> Array:
        if not array.size:
            return xp.zeros(shape)
        return xp.fourier(name, array, sizes, axes, norm) if axes else array

    def gradient(grad: Tensor) -> Tensor:
        adjoint: Transform = "rfftn" if name == "irfftn" else "fftn" if name == "ifftn" else "ifftn"
        result = transform(grad, adjoint, sizes, axes, opposite(norm))
        if name == "irfftn":
            # A frequency that is neither the lowest nor the highest possible also stands for its mirror.
            last, mirrored = axes[-1], (sizes[-1] - 1) // 2
            parts = result.split([1, mirrored, result.shape[last] - 1 - mirrored], last)
            result = cat([parts[0], parts[1] * 2, parts[2]], last)
        for axis in axes:
            result = resized(result, axis, before[axis])
        return result if dtype.is_complex else result.real

    return Plan(
        shape,
        dtype.to_real() if name == "irfftn" else dtype.to_complex(),
        kernel,
        gradient,
        operands=dtype,
        tiling=Tiling(axes) if axes and numel(shape) and numel(before) else None,
    )
