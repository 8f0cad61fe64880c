"""Distances and angles between vectors."""

from __future__ import annotations

import math
from typing import Literal

from ..._backends.backend import Array, Backend
from ..._backends.tiles import block_size, tiles
from ..._core.dispatch.declare import BOTH, FUNCTION, composite, primitive
from ..._core.dispatch.plan import Plan
from ..._core.tensor.base import Tensor
from ..._rules import dtypes
from ..._rules.errors import ArgumentError
from ..._rules.promotion import FLOATING, require_dtype, result_type, same_dtype
from ..._rules.shapes import (
    broadcast,
    is_literal,
    match,
    numel,
    reduced,
    require_min_rank,
    require_rank,
    wrap_axis,
)
from ..pieces import Job, Result, dwarfs, in_pieces
from ..pointwise.rules import widen
from ..pointwise.selection import zeroed
from ..products.kernels import product
from ..products.matmul import summed_product
from ..products.vectors import products_along
from ..views.reshaping import reshape_to
from .norms import array_norm, norm_slope, vector_norm
from .summation import row_sums

# How many differences are held at a time.
_BLOCK = 1 << 18
# NumPy is slow along an innermost axis shorter than this.
_FEW_COORDINATES = 16
# Up to this many points, the default mode subtracts, which is slower than multiplying but more accurate.
_FEW_POINTS = 25


def _all_distances(xp: Backend, first: Array, second: Array, order: float) -> Array:
    first, second = xp.broadcast_arrays(first[..., None, :], second[..., None, :, :])
    result, last = xp.empty(first.shape[:-1], first.dtype), first.ndim - 1
    axis = 0 if first.shape[-1] < _FEW_COORDINATES else last
    for key in tiles(first.shape, block_size(xp, _BLOCK), [last]):
        left, right = xp.moveaxis(first[key], -1, axis), xp.moveaxis(second[key], -1, axis)
        differences = xp.subtract(left, right, out=xp.empty(left.shape, left.dtype))
        result[key[:-1]] = array_norm(xp, differences, order, (axis,))
    return result


def _nearest_corner(xp: Backend, first: Array, second: Array) -> Array:
    """The point of the box around two sets of points that is nearest the origin.

    Measured from there no coordinate is larger, and an offset that all share no longer swamps their squares.
    """
    if not (first.size and second.size):
        return xp.zeros(first.shape[-1], first.dtype)
    low, high = (
        [getattr(each, end)(tuple(range(each.ndim - 1))) for each in (first, second)]
        for end in ("min", "max")
    )
    corner = xp.maximum(xp.minimum(*low), 0) + xp.minimum(xp.maximum(*high), 0)
    return zeroed(xp, corner, xp.isfinite(corner))


@primitive()
def _origin(first: Tensor, second: Tensor) -> Plan:
    return Plan(first.shape[-1:], first.dtype, _nearest_corner)


def _euclidean_by_product(xp: Backend, first: Array, second: Array) -> Array:
    origin = _nearest_corner(xp, first, second)
    if not xp.reads_at_once or origin.any():
        first, second = first - origin, second - origin
    squares = product(xp, first, second.swapaxes(-1, -2))
    squares *= -2
    squares += row_sums(xp, first, first)[..., None]
    squares += row_sums(xp, second, second)[..., None, :]
    return xp.sqrt(xp.maximum(squares, 0, out=squares), out=squares)


def _gradients_by_product(
    grad: Tensor, first: Tensor, second: Tensor, distances: Tensor
) -> tuple[Tensor, Tensor]:
    ratios, origin = grad / distances.masked_fill(distances == 0, math.inf), _origin(first, second)
    first, second = first - origin, second - origin

    def pulled(own: Tensor, others: Tensor, ratios: Tensor) -> Tensor:
        weights = ratios.sum(-1, keepdim=True).sum_to_size((*own.shape[:-1], 1))
        return own * weights - reshape_to(summed_product(ratios, others, own.shape), own.shape)

    return pulled(first, second, ratios), pulled(second, first, ratios.mT)


def _pulls(
    grad: Tensor, first: Tensor, second: Tensor, distances: Tensor, order: float
) -> tuple[Tensor, Tensor]:
    """The gradients of pairs of vectors, given those of their distances."""
    differences, norms = first - second, distances.unsqueeze(-1)
    if order == math.inf:
        slopes = differences.sign() * (differences.abs() == norms)
    else:
        slopes = norm_slope(differences, norms, order)
    pulls = grad.unsqueeze(-1) * slopes
    return pulls.sum_to_size(first.shape), -pulls.sum_to_size(second.shape)


def _distance_gradients(
    grad: Tensor, first: Tensor, second: Tensor, distances: Tensor, order: float
) -> tuple[Tensor, Tensor]:
    if order == 0:
        return first.new_zeros(first.shape), second.new_zeros(second.shape)
    pairs = first.unsqueeze(-2), second.unsqueeze(-3)
    results = tuple(Result(tuple(each.shape), each.dtype, 1) for each in pairs)
    job = Job(_pulls, (0, 1, 1, 0), results, 3 * first.shape[-1], (order,))
    for_first, for_second = in_pieces(job, grad, *pairs, distances)
    return for_first.squeeze(-2), for_second.squeeze(-3)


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
    """The `p`-norm distance from each row of `x1` to each row of `x2`.

    [..., M, D] and [..., N, D] give [..., M, N].

    >>> tt.cdist(tt.zeros(1, 2), tt.tensor([[3.0, 4.0], [0.0, 1.0]]))
    FloatTensor2D[1, 2]([[5., 1.]])
    """
    require_min_rank(x1.shape, 2, "x1")
    require_min_rank(x2.shape, 2, "x2")
    match(x1.shape[-1], x2.shape[-1], "at the last axis")
    _require_metric(x1, p)
    shape = (*broadcast(x1.shape[:-2], x2.shape[:-2], trailing=2), x1.shape[-2], x2.shape[-2])

    def by_product() -> bool:
        if p == 2 and compute_mode == "use_mm_for_euclid_dist_if_necessary":
            return max(shape[-2:]) > _FEW_POINTS
        return p == 2 and compute_mode == "use_mm_for_euclid_dist"

    def gradient(grad: Tensor, x1: Tensor, x2: Tensor, result: Tensor) -> tuple[Tensor, Tensor]:
        if by_product():
            return _gradients_by_product(grad, x1, x2, result)
        return _distance_gradients(grad, x1, x2, result, p)

    return Plan(
        shape,
        same_dtype(x1, x2),
        lambda xp, a, b: _euclidean_by_product(xp, a, b) if by_product() else _all_distances(xp, a, b, p),
        gradient,
    )


@primitive(BOTH, "pdist nn.functional.pdist", autocast="float32 on a GPU")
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


@composite(BOTH, autocast="float32 on a GPU")
def dist(input: Tensor, other: Tensor, p: float = 2) -> Tensor:
    """The `p`-norm of `input - other`."""
    if dwarfs(numel(broadcast(input.shape, other.shape)), (input, other)) and 0 < p < math.inf:
        dtype = result_type(input, other).to_real()
        return vector_norm(pairwise_distance(widen(input), widen(other), p, 0), p).to(dtype)
    return vector_norm(input - other, p)


def _distance(x1: Tensor, x2: Tensor, order: float, eps: float, keepdim: bool) -> Tensor:
    return vector_norm(x1 - x2 + eps, order, -1, keepdim)


@composite(FUNCTION, "pairwise_distance nn.functional.pairwise_distance")
def pairwise_distance(
    x1: Tensor, x2: Tensor, p: float = 2.0, eps: float = 1e-6, keepdim: bool = False
) -> Tensor:
    """The `p`-norm of `x1 - x2 + eps` along the last axis."""
    if x1._spec is x2._spec or not (x1.ndim and x2.ndim):
        return _distance(x1, x2, p, eps, keepdim)
    shape = broadcast(x1.shape, x2.shape)
    result = Result(
        reduced(shape, [len(shape) - 1], keepdim), result_type(x1, x2, eps).to_real(), int(keepdim)
    )
    return in_pieces(Job(_distance, (1, 1), (result,), 2 * shape[-1], (p, eps, keepdim)), x1, x2)[0]


@composite(FUNCTION, "cosine_similarity nn.functional.cosine_similarity", autocast="float32 on a GPU")
def cosine_similarity(x1: Tensor, x2: Tensor, dim: int = 1, eps: float = 1e-8) -> Tensor:
    """The cosine of the angle between vectors along `dim`. A length below `eps` counts as `eps`.

    The two broadcast, and `dim` goes: [B, D] and [B, D] give [B].

    >>> F.cosine_similarity(tt.tensor([[1.0, 0.0]]), tt.tensor([[5.0, 0.0], [3.0, 4.0]]))
    FloatTensor1D[2]([1.0000, 0.6000])
    """
    dtype, shape = FLOATING.require(result_type(x1, x2)), broadcast(x1.shape, x2.shape)
    if eps < 0:
        raise ArgumentError(f"eps is negative: {eps}")

    axis = wrap_axis(dim, len(shape))

    def direction(vectors: Tensor) -> Tensor:
        if vectors.ndim < len(shape):
            vectors = reshape_to(vectors, (*[1] * (len(shape) - vectors.ndim), *vectors.shape))
        vectors = vectors.to(dtypes.widened(dtype))
        lengths = vector_norm(vectors, 2, dim, True)
        if shape and is_literal(vectors.shape[axis], 1) and type(shape[axis]) is int:
            # The one element stands for a whole vector.
            lengths = lengths * math.sqrt(shape[axis])
        return vectors / lengths.clamp(min=eps)

    return products_along(direction(x1), direction(x2), dim).to(dtype)
