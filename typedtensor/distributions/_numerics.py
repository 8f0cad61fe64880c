"""Noise and special functions that several families use."""

from __future__ import annotations

import math

import typedtensor as tt

from .._core.tensor.base import Tensor

LOG_TAU = math.log(math.tau)


def normal_noise(shape: tuple[int, ...], like: Tensor) -> Tensor:
    return tt.randn(shape, dtype=like.dtype, device=like.device)


def uniform_noise(shape: tuple[int, ...], like: Tensor) -> Tensor:
    """Even draws from between 0 and 1, and never either."""
    return tt.rand(shape, dtype=like.dtype, device=like.device).clamp(min=tt.finfo(like.dtype).eps / 4)


def exponential_noise(shape: tuple[int, ...], like: Tensor) -> Tensor:
    return above_zero(like.new_empty(shape).exponential_())


def above_zero(draws: Tensor) -> Tensor:
    """Positive draws that rounding has not taken to zero."""
    return draws.clamp(min=tt.finfo(draws.dtype).tiny)


def filled(like: Tensor, value: float) -> Tensor:
    return like.new_full(like.shape, value)


def only_where(exists: Tensor, formula: Tensor, otherwise: float = math.nan) -> Tensor:
    return formula.masked_fill(~exists, otherwise)


def beyond(parameter: Tensor, limit: float) -> Tensor:
    """`parameter - limit` to divide by. It is 1 where that is not positive, which keeps gradients finite."""
    return (parameter - limit).masked_fill(parameter <= limit, 1)


def log_beta(first: Tensor, second: Tensor) -> Tensor:
    return first.lgamma() + second.lgamma() - (first + second).lgamma()


def weighted(weights: Tensor, logs: Tensor) -> Tensor:
    """`weights * logs`, in which no weight on an infinite logarithm counts as 0."""
    return weights * logs.masked_fill((weights == 0) & logs.isinf(), 0)


def half_log_det(triangle: Tensor) -> Tensor:
    """Half the log-determinant of the matrices that have these Cholesky factors."""
    return triangle.diagonal(0, -2, -1).log().sum(-1)


def identity_like(matrices: Tensor) -> Tensor:
    return tt.eye(matrices.shape[-1], dtype=matrices.dtype, device=matrices.device)
