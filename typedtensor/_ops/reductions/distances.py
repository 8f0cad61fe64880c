"""Distances and angles between vectors."""

from __future__ import annotations

import math
from typing import Literal

from ..._backends.backend import Array, Backend
from ..._core.dispatch.declare import BOTH, FUNCTION, composite, primitive
from ..._core.dispatch.plan import Plan
from ..._core.tensor.base import Tensor
from ..._rules import dtypes
from ..._rules.errors import ArgumentError
from ..._rules.promotion import FLOATING, require_dtype, result_type, same_dtype
from ..._rules.shapes import broadcast, match, require_min_rank, require_rank
from .norms import array_norm, norm_slope, vector_norm

# How many differences are held at a time.
_BLOCK = 1 << 18
# NumPy is slow along an innermost axis shorter than this.
_FEW_COORDINATES = 16
# Up to this many points, the default mode subtracts, which is slower than multiplying but more accurate.
_FEW_POINTS = 25


def _fill_distances(xp: Backend, result: Array, first: Array, second: Array, order: float) -> None:
    """Writes the norms of `first - second` along the last axis, a block at a time."""
    if first.size > _BLOCK and result.size > 1:
        rows = _BLOCK * len(first) // first.size
        for start in range(0, len(first), rows or 1):
            part = slice(start, start + rows) if rows else (start, ...)
            _fill_distances(xp, result[part], first[part], second[part], order)
        return
    axis = 0 if first.shape[-1] < _FEW_COORDINATES else first.ndim - 1
    first, second = xp.moveaxis(first, -1, axis), xp.moveaxis(second, -1, axis)
    differences = xp.subtract(first, second, out=xp.empty(first.shape, first.dtype))
    result[...] = array_norm(xp, differences, order, (axis,))


def _all_distances(xp: Backend, first: Array, second: Array, order: float) -> Array:
    first, second = xp.broadcast_arrays(first[..., None, :], second[..., None, :, :])
    result = xp.empty(first.shape[:-1], first.dtype)
    _fill_distances(xp, result, first, second, order)
    return result


def _euclidean_by_product(xp: Backend, first: Array, second: Array) -> Array:
    squares = first @ second.swapaxes(-1, -2)
    squares *= -2
    squares += xp.einsum("...i,...i->...", first, first)[..., None]
    squares += xp.einsum("...i,...i->...", second, second)[..., None, :]
    return xp.sqrt(xp.maximum(squares, 0, out=squares), out=squares)


def _distance_gradients(
    grad: Tensor, first: Tensor, second: Tensor, distances: Tensor, order: float, by_product: bool = False
) -> tuple[Tensor, Tensor]:
    if order == 0:
        return first.new_zeros(first.shape), second.new_zeros(second.shape)
    if by_product:
        ratios = grad / distances.masked_fill(distances == 0, math.inf)
        return (
            first * ratios.sum(-1).unsqueeze(-1) - ratios @ second,
            second * ratios.sum(-2).unsqueeze(-1) - ratios.mT @ first,
        )
    differences, norms = first.unsqueeze(-2) - second.unsqueeze(-3), distances.unsqueeze(-1)
    if order == math.inf:
        slopes = differences.sign() * (differences.abs() == norms)
    else:
        slopes = norm_slope(differences, norms, order)
    pulls = grad.unsqueeze(-1) * slopes
    return pulls.sum(-2), -pulls.sum(-3)


def _require_metric(points: Tensor, order: float) -> None:
    require_dtype(points.dtype, (dtypes.float32, dtypes.float64))
    if not order >= 0:
        raise ArgumentError(f"p must be at least 0, not {order}")


@primitive(FUNCTION, autocast="float32")
def cdist(
    x1: Tensor,
    x2: Tensor,
    p: float = 2.0,
    compute_mode: Literal[
        "use_mm_for_euclid_dist_if_necessary", "use_mm_for_euclid_dist", "donot_use_mm_for_euclid_dist"
    ] = "use_mm_for_euclid_dist_if_necessary",
) -> Plan:
    """The `p`-norm distance from each row of `x1` to each row of `x2`."""
    require_min_rank(x1.shape, 2, "x1")
    require_min_rank(x2.shape, 2, "x2")
    match(x1.shape[-1], x2.shape[-1], "at the last axis")
    _require_metric(x1, p)
    shape = (*broadcast(x1.shape[:-2], x2.shape[:-2]), x1.shape[-2], x2.shape[-2])

    def by_product() -> bool:
        if p == 2 and compute_mode == "use_mm_for_euclid_dist_if_necessary":
            return max(shape[-2:]) > _FEW_POINTS
        return p == 2 and compute_mode == "use_mm_for_euclid_dist"

    return Plan(
        shape,
        same_dtype(x1, x2),
        lambda xp, a, b: _euclidean_by_product(xp, a, b) if by_product() else _all_distances(xp, a, b, p),
        lambda grad, x1, x2, result: _distance_gradients(grad, x1, x2, result, p, by_product()),
    )


@primitive(BOTH, "pdist nn.functional.pdist")
def pdist(input: Tensor, p: float = 2.0) -> Plan:
    """The `p`-norm distances between rows: the upper triangle of `cdist`, row by row."""
    require_rank(input.shape, 2)
    _require_metric(input, p)
    count = input.shape[0]
    pairs = count * (count - 1) // 2

    def kernel(xp: Backend, points: Array) -> Array:
        result, filled = xp.empty(pairs, points.dtype), 0
        rows = max(_BLOCK // max(points.size, count, 1), 1)
        for start in range(0, count - 1, rows):
            block = _all_distances(xp, points[start : start + rows], points[start + 1 :], p)
            upper = block[xp.arange(len(block))[:, None] <= xp.arange(block.shape[1])]
            result[filled : filled + upper.size] = upper
            filled += upper.size
        return result

    def gradient(grad: Tensor, input: Tensor, result: Tensor) -> Tensor:
        upper = input.new_ones((count, count), dtype=dtypes.bool_).triu(1)
        weights, distances = (input.new_zeros(upper.shape).masked_scatter(upper, t) for t in (grad, result))
        as_first, as_second = _distance_gradients(weights, input, input, distances, p)
        return as_first + as_second

    return Plan((pairs,), input.dtype, kernel, gradient)


@composite(BOTH)
def dist(input: Tensor, other: Tensor, p: float = 2) -> Tensor:
    """The `p`-norm of `input - other`."""
    return vector_norm(input - other, p)


@composite(FUNCTION, "pairwise_distance nn.functional.pairwise_distance")
def pairwise_distance(
    x1: Tensor, x2: Tensor, p: float = 2.0, eps: float = 1e-6, keepdim: bool = False
) -> Tensor:
    """The `p`-norm of `x1 - x2 + eps` along the last axis."""
    return vector_norm(x1 - x2 + eps, p, -1, keepdim)


@composite(FUNCTION, "cosine_similarity nn.functional.cosine_similarity")
def cosine_similarity(x1: Tensor, x2: Tensor, dim: int = 1, eps: float = 1e-8) -> Tensor:
    """The cosine of the angle between vectors along `dim`. A length below `eps` counts as `eps`."""
    dtype, shape = FLOATING.require(result_type(x1, x2)), broadcast(x1.shape, x2.shape)
    if eps < 0:
        raise ArgumentError(f"eps is negative: {eps}")

    def direction(vectors: Tensor) -> Tensor:
        vectors = vectors.to(dtypes.widened(dtype)).expand(shape)
        return vectors / vector_norm(vectors, 2, dim, True).clamp(min=eps)

    return (direction(x1) * direction(x2)).sum(dim).to(dtype)
