"""Powers and the exponential of a matrix."""

from __future__ import annotations

import numpy as np

from ..._backends.backend import Array, Backend
from ..._core.dispatch.declare import BOTH, EXACT_OUT, FUNCTION, OUT, composite, primitive
from ..._core.dispatch.plan import Plan
from ..._core.tensor.base import Tensor
from ..._rules.errors import ArgumentError
from ..._rules.promotion import INEXACT, NUMERIC
from ..._rules.shapes import at_most
from ..views.joining import cat
from . import host
from .matrices import on_finite, square_size
from .solving import inv

# Enough for double precision, where no norm is over a half.
_TAYLOR_TERMS = 15


def _blocks(matrix: Tensor, direction: Tensor) -> Tensor:
    """A power series of `[[A, E], [0, A]]` has the derivative at `A` along `E` in its upper right block."""
    return cat((cat((matrix, direction), -1), cat((matrix.new_zeros(matrix.shape), matrix), -1)), -2)


def _scaled_and_squared(xp: Backend, matrix: Array, direction: Array) -> Array:
    """The derivative of the exponential, carried beside the value, which takes less room than blocks."""
    if not matrix.size:
        return matrix
    matrix = matrix.astype(np.result_type(matrix.dtype, np.float64))
    norms = abs(matrix).sum(-1, keepdims=True).max(-2, keepdims=True)
    halvings = xp.ceil(xp.log2(xp.maximum(xp.where(xp.isfinite(norms), 2 * norms, 1), 1)))
    matrix *= 0.5**halvings
    value, derivative, one = (
        xp.zeros_like(matrix),
        xp.zeros_like(matrix),
        xp.eye(matrix.shape[-1], dtype=bool),
    )
    for term in range(_TAYLOR_TERMS + 1, 0, -1):
        derivative = matrix @ derivative
        derivative += direction @ value
        derivative /= term
        value = matrix @ value
        value /= term
        value += one
    del matrix
    for done in range(int(halvings.max())):
        # The direction was not scaled, so each squaring takes the mean of its two terms.
        xp.copyto(derivative, (value @ derivative + derivative @ value) / 2, where=halvings > done)
        xp.copyto(value, value @ value, where=halvings > done)
    return xp.where(xp.isfinite(norms), derivative, xp.nan)


@primitive()
def _exp_derivative(input: Tensor, direction: Tensor) -> Plan:
    size = input.shape[-1]

    def gradient(grad: Tensor, input: Tensor, direction: Tensor) -> tuple[Tensor, Tensor]:
        blocks = _exp_derivative(_blocks(input, direction).mH, _blocks(grad.new_zeros(grad.shape), grad))
        return blocks[..., :size, :size] + blocks[..., size:, size:], blocks[..., :size, size:]

    return Plan(input.shape, input.dtype, _scaled_and_squared, gradient)


@primitive(BOTH, "matrix_exp linalg.matrix_exp")
def matrix_exp(input: Tensor) -> Plan:
    """The exponential of each square matrix."""
    size = square_size(input)

    def kernel(xp: Backend, matrix: Array) -> Array:
        return on_finite(xp, lambda each: [xp.on_host(host.matrix_exp, each)], matrix)[0]

    return Plan(
        (*input.shape[:-2], size, size),
        INEXACT.require(input.dtype),
        kernel,
        lambda grad, input: _exp_derivative(input.mH, grad),
    )


@primitive()
def _power(input: Tensor, n: int) -> Plan:
    size = square_size(input)
    return Plan(
        (*input.shape[:-2], size, size),
        NUMERIC.require(input.dtype) if n > 1 else input.dtype,
        lambda xp, matrix: xp.linalg.matrix_power(matrix, n),
        lambda grad, input: _power(_blocks(input.mH, grad), n)[..., :size, size:],
    )


@composite(BOTH | OUT | EXACT_OUT, "matrix_power linalg.matrix_power")
def matrix_power(input: Tensor, n: int) -> Tensor:
    """Each square matrix multiplied by itself `n` times. A negative `n` is a power of the inverse."""
    return _power(inv(input), -n) if n < 0 else _power(input, n)


@composite(FUNCTION, "linalg.vander")
def vander(x: Tensor, *, N: int | None = None) -> Tensor:
    """The powers 0 to `N - 1` of each element, along a new last axis."""
    NUMERIC.require(x.dtype, "x")
    column = (x if x.ndim else x.unsqueeze(0)).unsqueeze(-1)
    count = column.shape[-2] if N is None else N
    if not at_most(2, count):
        raise ArgumentError(f"N must be at least 2, not {count}")
    powers = column.expand(*column.shape[:-1], count - 1).cumprod(-1)
    return cat((powers.new_ones(column.shape), powers), -1)
