"""Scaling by a norm, without centring."""

from __future__ import annotations

from ..._core.dispatch.declare import EVERY_FORM, FUNCTION, composite
from ..._core.tensor.base import Tensor
from ..._rules.dtypes import widened
from ..._rules.errors import ArgumentError
from ..._rules.promotion import INEXACT
from ..._rules.shapes import is_literal, numel, require_min_rank, wrap_axis
from ..reductions.norms import vector_norm
from ..spatial.pooling import average
from ..spatial.sliding import Sliding, per_axis
from ..views.reshaping import reshape_to


def _norms_of_slices(input: Tensor, order: float, dim: int) -> Tensor:
    kept = wrap_axis(dim, input.ndim)
    others = [axis for axis in range(input.ndim) if axis != kept]
    if not others:
        return vector_norm(input.unsqueeze(-1), order, -1)
    return vector_norm(input, order, others, keepdim=True)


@composite(FUNCTION)
def norm_except_dim(v: Tensor, pow: int = 2, dim: int = 0) -> Tensor:
    """The norm of each slice along `dim`, shaped to broadcast. A `dim` of -1 gives the norm of everything."""
    return vector_norm(v, pow) if dim == -1 else _norms_of_slices(v, pow, dim)


@composite(EVERY_FORM, autocast="float32")
def renorm(input: Tensor, p: float, dim: int, maxnorm: float) -> Tensor:
    """Shrinks each slice along `dim` whose `p`-norm exceeds `maxnorm` to that norm."""
    require_min_rank(input.shape, 2)
    if not p > 0:
        raise ArgumentError(f"p must be positive, not {p}")
    if not maxnorm >= 0:
        raise ArgumentError(f"maxnorm must be at least 0, not {maxnorm}")
    norms = _norms_of_slices(input.to(widened(INEXACT.require(input.dtype))), p, dim)
    return (input * ((norms + 1e-7).reciprocal() * maxnorm).where(norms > maxnorm, 1)).to(input.dtype)


@composite(FUNCTION, "nn.functional.local_response_norm")
def local_response_norm(
    input: Tensor, size: int, alpha: float = 1e-4, beta: float = 0.75, k: float = 1.0
) -> Tensor:
    """Divides by `(k + alpha * m) ** beta`, where `m` is the mean square of `size` neighbouring channels."""
    require_min_rank(input.shape, 3)
    if is_literal(numel(input.shape), 0):
        return input
    plane, kernel = (input.shape[1], numel(input.shape[2:])), (*per_axis(size, 1, "size"), 1)
    wide = input.to(widened(input.dtype))
    squares = reshape_to(wide * wide, (input.shape[0], *plane))
    means = average(squares, Sliding(plane, plane, kernel, (1, 1), (size // 2, 0), (1, 1)), True, size)
    result = wide / (reshape_to(means, input.shape) * alpha + k) ** beta
    return result.to(input.dtype) if input.dtype.is_floating_point else result
