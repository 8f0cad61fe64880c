"""Powers and the exponential of a matrix."""

from __future__ import annotations

from collections.abc import Callable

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


def _series_gradient(function: Callable[[Tensor], Tensor], grad: Tensor, input: Tensor) -> Tensor:
    """A power series of `[[A, E], [0, A]]` has the derivative at `A` along `E` in its upper right block."""
    size, adjoint = input.shape[-1], input.mH
    blocks = cat((cat((adjoint, grad), -1), cat((grad.new_zeros(grad.shape), adjoint), -1)), -2)
    return function(blocks)[..., :size, size:]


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
        lambda grad, input: _series_gradient(matrix_exp, grad, input),
    )


@primitive()
def _power(input: Tensor, n: int) -> Plan:
    size = square_size(input)
    return Plan(
        (*input.shape[:-2], size, size),
        NUMERIC.require(input.dtype) if n > 1 else input.dtype,
        lambda xp, matrix: xp.linalg.matrix_power(matrix, n),
        lambda grad, input: _series_gradient(lambda blocks: _power(blocks, n), grad, input),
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
