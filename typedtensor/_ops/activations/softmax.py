"""Softmax and its relatives."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from functools import partial
from inspect import unwrap

from ..._backends.backend import Array, Backend
from ..._core.dispatch.declare import BOTH, EVERYDAY, FUNCTION, OUT, composite, primitive
from ..._core.dispatch.plan import Plan, Prepared, Tiling
from ..._core.tensor.base import Tensor
from ..._rules.dtypes import DType, widened
from ..._rules.errors import warn
from ..._rules.promotion import FLOATING
from ..._rules.shapes import Shape, is_literal, numel, reduction_axes, wrap_axis
from ..pointwise.rules import widen
from ..reductions.summation import total

# Up to these, multiplying by a square of ones costs less than summing the rows and broadcasting the sums.
_TINY_WIDTH = 16
_TINY_SIZE = 1024
# Below this sum of squares, float32 holds the exponential of every element, and the sum of a tiny row.
_SAFE_SQUARES = 80.0**2


def _softmax(xp: Backend, x: Array, axes: Shape) -> Array:
    terms = xp.exp(x - x.max(axes, keepdims=True))
    return terms * (1 / total(xp, terms, axes, True))


def _softmax_kernel(xp: Backend, shape: Shape, dtype: DType, axis: int) -> Callable[[Array], Array]:
    if not numel(shape):
        return lambda x: x.copy()

    def general(x: Array) -> Array:
        return xp.ascontiguousarray(_softmax(xp, x, (axis,))) if shape else _softmax(xp, x, ())

    if xp.is_tracing:
        return partial(_softmax, xp, axes=(axis,))
    is_tiny = 0 < numel(shape) <= _TINY_SIZE and axis + 1 == len(shape) <= 2 and shape[axis] <= _TINY_WIDTH
    if not (is_tiny and xp.reads_at_once):
        return general
    square = xp.ones((shape[axis], shape[axis]), dtype._numpy)
    exp, divide, vdot = xp.exp, xp.divide, unwrap(xp.vdot)

    def kernel(x: Array) -> Array:
        if not vdot(x, x) < _SAFE_SQUARES:
            return general(x)
        terms = exp(x)
        sums = terms.dot(square)
        return divide(terms, sums, sums)

    return kernel


@primitive(BOTH | OUT | EVERYDAY, "softmax special.softmax", autocast="float32 on a GPU")
def softmax(input: Tensor, dim: int, dtype: DType | None = None) -> Plan:
    """`exp(input)`, scaled to sum to 1 along `dim`. The input is first cast to `dtype`, if that is given.

    The shape is kept. Minus infinity gets no weight, but a row of nothing else gives NaN.

    >>> tt.tensor([[0.0, 0.0], [5.0, -tt.inf]]).softmax(-1)
    FloatTensor2D[2, 2]([[0.5000, 0.5000],
                         [1.0000, 0.0000]])
    """
    shape, axis = input.shape, wrap_axis(dim, input.ndim)
    dtype = FLOATING.require(dtype or input.dtype)
    wide = widened(dtype)

    def kernel(xp: Backend) -> Callable[[Array], Array]:
        run = _softmax_kernel(xp, shape, wide, axis)
        return run if dtype is wide else lambda x: run(xp.convert(x, wide._numpy))

    def gradient(grad: Tensor, result: Tensor) -> Tensor:
        shares = widen(result)
        return (shares * (grad - (grad * shares).sum(axis, keepdim=True))).to(grad.dtype)

    tiling = Tiling((axis,), temporaries=2)
    return Plan(
        shape, dtype, Prepared(kernel, exact=True), gradient, operands=dtype, widen=False, tiling=tiling
    )


@primitive()
def _log_softmax(input: Tensor, dim: int) -> Plan:
    axes, is_empty = reduction_axes(dim, input.ndim), is_literal(numel(input.shape), 0)

    def kernel(xp: Backend, x: Array) -> Array:
        if is_empty:
            return x
        shifted = x - x.max(axes, keepdims=True)
        return shifted - xp.log(total(xp, xp.exp(shifted), axes, True))

    def gradient(grad: Tensor, result: Tensor) -> Tensor:
        return (grad - widen(result).exp() * widen(grad).sum(axes, keepdim=True)).to(grad.dtype)

    return Plan(
        input.shape, FLOATING.require(input.dtype), kernel, gradient, tiling=Tiling(axes, temporaries=2)
    )


@composite(BOTH | OUT | EVERYDAY, "log_softmax special.log_softmax", autocast="float32 on a GPU")
def log_softmax(input: Tensor, dim: int, dtype: DType | None = None) -> Tensor:
    """The logarithm of `softmax`, without overflow or underflow.

    The shape is kept.

    >>> tt.tensor([0.0, -200.0]).log_softmax(-1)
    FloatTensor1D[2]([   0., -200.])
    """
    return _log_softmax(input if dtype is None else input.to(dtype), dim)


def _given_or_guessed(dim: int | None, input: Tensor, stacklevel: int) -> int:
    if dim is not None:
        return dim
    guess = 0 if input.ndim in (0, 1, 3) else 1
    warnings.warn(f"no dim was given, so dim={guess} is assumed", UserWarning, stacklevel=stacklevel + 1)
    return guess


@composite(FUNCTION | EVERYDAY, "nn.functional.softmax")
def functional_softmax(
    input: Tensor, dim: int | None = None, _stacklevel: int = 3, dtype: DType | None = None
) -> Tensor:
    """`exp(input)`, scaled to sum to 1 along `dim`. Without a `dim`, it warns and guesses one from the rank.

    The shape is kept.

    >>> F.softmax(tt.tensor([[0.0, 0.0], [5.0, -tt.inf]]), dim=-1)
    FloatTensor2D[2, 2]([[0.5000, 0.5000],
                         [1.0000, 0.0000]])
    """
    return softmax(input, _given_or_guessed(dim, input, _stacklevel), dtype)


@composite(FUNCTION | EVERYDAY, "nn.functional.log_softmax")
def functional_log_softmax(
    input: Tensor, dim: int | None = None, _stacklevel: int = 3, dtype: DType | None = None
) -> Tensor:
    """The logarithm of `softmax`. Without a `dim`, it warns and guesses one from the rank.

    The shape is kept. It neither overflows nor underflows.

    >>> F.log_softmax(tt.tensor([0.0, -200.0]), dim=-1)
    FloatTensor1D[2]([   0., -200.])
    """
    return log_softmax(input, _given_or_guessed(dim, input, _stacklevel), dtype)


@composite(FUNCTION | EVERYDAY, "nn.functional.softmin")
def softmin(
    input: Tensor, dim: int | None = None, _stacklevel: int = 3, dtype: DType | None = None
) -> Tensor:
    """`softmax(-input)`."""
    return softmax(-input, _given_or_guessed(dim, input, _stacklevel), dtype)


@composite(FUNCTION | EVERYDAY, "nn.functional.gumbel_softmax")
def gumbel_softmax(
    logits: Tensor, tau: float = 1, hard: bool = False, eps: float = 1e-10, dim: int = -1
) -> Tensor:
    """A differentiable sample of a category at temperature `tau`. If `hard`, its value is one-hot."""
    if eps != 1e-10:
        warn("eps is obsolete and has no effect")
    dtype = FLOATING.require(logits.dtype, "logits")
    noise = logits.new_empty(logits.shape, dtype=widened(dtype)).exponential_().log()
    soft = softmax((logits - noise) / tau, dim).to(dtype)
    if not hard:
        return soft
    one_hot = soft.new_zeros(soft.shape).scatter(dim, soft.argmax(dim, keepdim=True), 1.0)
    return one_hot + (soft - soft.detach())
