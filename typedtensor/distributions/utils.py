"""Helpers for writing a distribution."""

from __future__ import annotations

import functools
import math
import numbers
from collections.abc import Callable
from typing import Any, Generic, Self, TypeVar, overload

import typedtensor as tt

from .._core.tensor.base import Tensor
from .._rules.errors import ArgumentError, ShapeError, type_name
from .._rules.promotion import to_inexact
from .._rules.shapes import broadcast, match, require_min_rank
from .._rules.unknown import unknown_size

__all__ = [
    "broadcast_all",
    "clamp_probs",
    "euler_constant",
    "lazy_property",
    "logits_to_probs",
    "probs_to_logits",
    "tril_matrix_to_vec",
    "vec_to_tril_matrix",
]

Value = TypeVar("Value")

euler_constant = 0.5772156649015329


class lazy_property(Generic[Value]):
    """An attribute that is computed on first use, with its history even if that is under `no_grad`.

    >>> class Spread:
    ...     @tt.distributions.utils.lazy_property
    ...     def scale(self):
    ...         return tt.ones(2)
    >>> spread = Spread()
    >>> spread.scale is spread.scale
    True
    """

    def __init__(self, wrapped: Callable[[Any], Value]) -> None:
        self.wrapped = wrapped
        functools.update_wrapper(self, wrapped)  # type: ignore[arg-type]

    @overload
    def __get__(self, instance: None, owner: type | None = None) -> Self: ...
    @overload
    def __get__(self, instance: object, owner: type | None = None) -> Value: ...
    def __get__(self, instance: object, owner: type | None = None) -> Self | Value:
        if instance is None:
            return self
        with tt.enable_grad():
            value = self.wrapped(instance)
        setattr(instance, self.wrapped.__name__, value)
        return value


def broadcast_all(*values: Tensor | float) -> tuple[Tensor, ...]:
    """Tensors of one shape. A number takes the first tensor's dtype and device, but is never truncated."""
    like = next((each for each in values if isinstance(each, Tensor)), None)

    def as_tensor(value: Tensor | float) -> Tensor:
        if isinstance(value, Tensor):
            return value
        if not isinstance(value, (int, float, numbers.Real)):
            raise ArgumentError(f"a parameter must be a tensor or a number, not {type_name(value)}")
        if like is None:
            return tt.full((), value, dtype=tt.get_default_dtype())
        return like.new_full(
            (), value, dtype=like.dtype if isinstance(value, int) else to_inexact(like.dtype)
        )

    tensors = [as_tensor(each) for each in values]
    shape = broadcast(*(each.shape for each in tensors))
    return tuple(expanded(each, shape) for each in tensors)


def expanded(value: Tensor, shape: tuple[int, ...]) -> Tensor:
    """`value.expand(shape)`, which is the tensor itself if it has that shape."""
    return value if value._data is not None and value.shape == shape else value.expand(shape)


def clamp_probs(probs: Tensor) -> Tensor:
    """Probabilities moved just inside 0 and 1, so that their logarithms are finite."""
    eps = tt.finfo(probs.dtype).eps
    return probs.clamp(eps, 1 - eps)


def logits_to_probs(logits: Tensor, is_binary: bool = False) -> Tensor:
    """The probabilities for log-odds, or for log-weights along the last axis."""
    return logits.sigmoid() if is_binary else logits.softmax(-1)


def probs_to_logits(probs: Tensor, is_binary: bool = False) -> Tensor:
    """The finite log-odds of probabilities, or their logarithms."""
    inside = clamp_probs(probs)
    return inside.log() - (-inside).log1p() if is_binary else inside.log()


def tril_matrix_to_vec(mat: Tensor, diag: int = 0) -> Tensor:
    """The elements of square matrices up to the diagonal `diag`, row by row."""
    require_min_rank(mat.shape, 2, "mat")
    size = match(mat.shape[-2], mat.shape[-1], "as the sides of a square matrix")
    places = tt.tril_indices(size, size, diag, device=mat.device)
    return mat[..., places[0], places[1]]


def triangle_side(count: int, diag: int = 0) -> int:
    """The side of a matrix that has `count` elements up to the diagonal `diag`."""
    if type(count) is not int:
        return unknown_size()
    # The elements are those of a whole triangle, less the corners that the matrix cuts from it.
    whole = count + max(diag, 0) * (diag + 1)
    side = (math.isqrt(8 * whole + 1) - 1) // 2
    if side * (side + 1) // 2 != whole:
        raise ShapeError(f"{count} elements do not fill the lower triangle of a matrix")
    return side - diag


def vec_to_tril_matrix(vec: Tensor, diag: int = 0) -> Tensor:
    """The inverse of `tril_matrix_to_vec`, with zeros above the diagonal `diag`."""
    require_min_rank(vec.shape, 1, "vec")
    size = triangle_side(vec.shape[-1], diag)
    inside = vec.new_ones((size, size), dtype=tt.bool).tril(diag)
    return vec.new_zeros((*vec.shape[:-1], size, size)).masked_scatter(inside, vec)


def _standard_normal(shape: tuple[int, ...], dtype: tt.dtype, device: tt.device) -> Tensor:
    return tt.randn(shape, dtype=dtype, device=device)


def _sum_rightmost(value: Tensor, dim: int) -> Tensor:
    """The sum over the last `dim` axes."""
    return value.sum(tuple(range(-dim, 0))) if dim else value
