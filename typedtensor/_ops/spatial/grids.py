"""Sampling at arbitrary points, whose coordinates run from -1 to 1 with the last axis first."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Sequence
from functools import reduce
from typing import Literal, TypeAlias, TypeVar, get_args

from ..._backends.backend import Array, Backend
from ..._core.dispatch.declare import FUNCTION, composite, primitive
from ..._core.dispatch.plan import Plan
from ..._core.modes import local
from ..._core.tensor.base import Tensor
from ..._rules import dtypes
from ..._rules.dtypes import widened
from ..._rules.errors import ArgumentError, ShapeError
from ..._rules.promotion import FLOATING, same_dtype
from ..._rules.shapes import Shape, at_most, numel, require_rank, show
from ..creation.ranges import arange
from ..fusible import fusible
from ..indexing.bags import blends
from ..pieces import Job, Result, by_pieces, dwarfs
from ..views.joining import stack
from ..views.padding import constant_pad_nd
from ..views.reshaping import reshape_to
from .interpolation import cubic_weights
from .sliding import spatial_size

Mode: TypeAlias = Literal["bilinear", "nearest", "bicubic"]
Padding: TypeAlias = Literal["zeros", "border", "reflection"]
Choice = TypeVar("Choice")


def _padded(position: Tensor, size: int, padding: Padding, align_corners: bool) -> Tensor:
    """The position within an axis that one beyond it reads from. With zeros there is none."""
    if padding == "zeros":
        return position
    if padding == "reflection":
        low, span = (0.0, max(size - 1, 1)) if align_corners else (-0.5, size)
        along = (position - low).abs().fmod(2 * span)
        position = along.where(along < span, 2 * span - along) + low
    # Unlike a plain clamp, this has no gradient on the edges themselves.
    return position.where((position > 0) & (position < size - 1), position.detach().clamp(0, size - 1))


def _taps(
    coordinate: Tensor, size: int, mode: Mode, padding: Padding, align_corners: bool
) -> list[tuple[Tensor, Tensor]]:
    """The whole positions along one axis that each point reads, each with its weight."""
    position = (coordinate + 1) * ((size - 1) / 2) if align_corners else (coordinate + 1) * (size / 2) - 0.5
    if mode == "bicubic":
        left = position.detach().floor()
        weights = enumerate(cubic_weights(position.sub(left)), -1)
        return [(_padded(left + step, size, padding, align_corners), weight) for step, weight in weights]
    position = _padded(position, size, padding, align_corners)
    if mode == "nearest":
        # The weight is 1, with a zero gradient.
        return [(position.detach().round(), position.nan_to_num().mul(0).add(1))]
    left = position.detach().floor()
    fraction: Tensor = position - left
    return [(left, 1 - fraction), (left + 1, fraction)]


@fusible
def _corners(
    starts: Tensor, size: Shape, how: tuple[Mode, Padding, bool], outside: int, *coordinates: Tensor
) -> tuple[Tensor, ...]:
    """The row that each corner of a point reads, and then each one's weight."""
    axes = []
    for axis, (coordinate, n) in enumerate(zip(coordinates, size)):
        step = numel(size[axis + 1 :])
        axes.append(
            [
                (position.to(dtypes.int64).mul(step).where((position >= 0) & (position < n), outside), weight)
                for position, weight in _taps(coordinate, n, *how)
            ]
        )
    corners = [tuple(zip(*corner)) for corner in itertools.product(*axes)]
    rows = [reduce(operator.add, offsets, starts).clamp(max=outside) for offsets, _ in corners]
    return (*rows, *[reduce(operator.mul, weights) for _, weights in corners])


def _sample(table: Tensor, points: Tensor, size: Shape, how: tuple[Mode, Padding, bool]) -> Tensor:
    """Reads [batch, 1, pixels + 1, channels] at [batch, points, coordinates]. Channels come last."""
    (batch, count), (area, channels) = points.shape[:2], table.shape[2:]
    coordinates = points.to(table.dtype).unbind(2)[::-1]
    starts = arange(batch, device=table.device).unsqueeze(1) * area
    found = _corners(starts, size, how, batch * area - 1, *coordinates)
    rows, weights = (stack(each).flatten(1) for each in (found[: len(found) // 2], found[len(found) // 2 :]))
    sums = blends(table.reshape(batch * area, channels), rows, weights)
    return sums.reshape(batch, count, channels)


@composite(FUNCTION, "nn.functional.grid_sample", autocast="float32")
def grid_sample(
    input: Tensor,
    grid: Tensor,
    mode: Mode = "bilinear",
    padding_mode: Padding = "zeros",
    align_corners: bool | None = None,
) -> Tensor:
    """Reads [batch, channels, *spatial] at the points of a `grid` of [batch, *output, coordinates].

    The result is [batch, channels, *output]. Coordinates run from -1 to 1, with x (the last axis) first.
    `padding_mode` says what lies outside: "zeros", "border" or "reflection".

    >>> image, top_right = tt.tensor([[[[1.0, 2.0], [3.0, 4.0]]]]), tt.tensor([[[[1.0, -1.0]]]])
    >>> F.grid_sample(image, top_right, align_corners=True)
    FloatTensor4D[1, 1, 1, 1]([[[[2.]]]])
    """
    require_rank(input.shape, *((4,) if mode == "bicubic" else (4, 5)))
    require_rank(grid.shape, input.ndim, what="grid")
    rank = len(spatial_size(input, input.ndim - 2, needs_channels=False))
    if grid.shape[0] != input.shape[0]:
        raise ShapeError(f"input has a batch of {input.shape[0]}, but grid has {grid.shape[0]}")
    if grid.shape[-1] != rank:
        raise ShapeError(f"input has {rank} spatial axes, but grid has {grid.shape[-1]} coordinates")
    wide = widened(FLOATING.require(same_dtype(input, grid)))
    if local.mode.symbolic:
        return input.new_empty((*input.shape[:2], *grid.shape[1:-1]))
    (batch, channels, *size), count = input.shape, numel(grid.shape[1:-1])
    options, points = (
        (tuple(size), (mode, padding_mode, bool(align_corners))),
        grid.reshape(batch, count, rank),
    )
    pixels = input.to(wide).reshape(batch, 1, channels, numel(size)).mT
    # Points outside read the row of zeros on the end.
    table = constant_pad_nd(pixels, (0, 0, 0, 1))
    # Each corner has a row, a bag and a weight, and some take two words or are copied.
    cost = {"nearest": 1, "bilinear": 2, "bicubic": 4}[mode] ** rank * 10
    if dwarfs(batch * count * cost, (input, grid), batch * count * channels):
        job = Job(_sample, (2, 1), (Result((batch, count, channels), input.dtype, 1),), cost, options)
        (sampled,) = by_pieces([table, points], job)
    else:
        sampled = _sample(table, points, *options).to(input.dtype)
    return reshape_to(sampled.mT.contiguous(), (batch, channels, *grid.shape[1:-1]))


def _numbered(choices: Sequence[Choice], number: int, name: str) -> Choice:
    for position, choice in enumerate(choices):
        if number == position:
            return choice
    raise ArgumentError(f"{name} must be from 0 to {len(choices) - 1}, not {number}")


def _declare_sampler(name: str, *ranks: int) -> None:
    @composite(FUNCTION, name)
    def grid_sampler(
        input: Tensor, grid: Tensor, interpolation_mode: int, padding_mode: int, align_corners: bool
    ) -> Tensor:
        """`grid_sample`, with its modes given by number."""
        require_rank(input.shape, *ranks)
        mode = _numbered(get_args(Mode), interpolation_mode, "interpolation_mode")
        padding = _numbered(get_args(Padding), padding_mode, "padding_mode")
        return grid_sample(input, grid, mode, padding, align_corners)


_declare_sampler("grid_sampler", 4, 5)
_declare_sampler("grid_sampler_2d", 4)
_declare_sampler("grid_sampler_3d", 5)


@primitive()
def _identity_grid(like: Tensor, size: Sequence[int], align_corners: bool) -> Plan:
    """A row of homogeneous coordinates for each pixel."""
    shape = (numel(size), len(size) + 1)

    def kernel(xp: Backend, like: Array) -> Array:
        rows = xp.ones((*size, shape[1]))
        for column, n in enumerate(reversed(size)):
            line = (2 * xp.arange(n) - (n - 1)) / max(n - align_corners, 1)
            rows[..., column] = line.reshape(n, *[1] * column)
        return rows.reshape(shape)

    return Plan(shape, like.dtype, kernel)


@composite(FUNCTION, "nn.functional.affine_grid affine_grid_generator")
def affine_grid(theta: Tensor, size: Sequence[int], align_corners: bool | None = None) -> Tensor:
    """The grid for `grid_sample` that applies a batch of affine maps to an output of `size`."""
    FLOATING.require(theta.dtype, "theta")
    if len(size) not in (4, 5) or not all(at_most(1, n) for n in size):
        raise ShapeError(f"size must be 4 or 5 positive sizes, not {show(size)}")
    batch, _, *spatial = size
    needed = (batch, len(spatial), len(spatial) + 1)
    if tuple(theta.shape) != needed:
        raise ShapeError(f"theta has the shape {show(theta.shape)}, but size needs {show(needed)}")
    points = _identity_grid(theta, spatial, bool(align_corners)) @ theta.mT
    return reshape_to(points, (batch, *spatial, len(spatial)))
