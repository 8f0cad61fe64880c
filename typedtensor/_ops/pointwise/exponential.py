"""Exponentials, logarithms and roots."""

from __future__ import annotations

import math

from ..._backends.backend import Array, Backend
from ..._core.dispatch.declare import (
    BOTH,
    ELEMENTWISE,
    EVERY_FORM,
    EVERYDAY,
    INPLACE_FUNCTION,
    OUT,
    primitive,
)
from ..._core.dispatch.plan import Plan
from ..._core.tensor.base import Tensor
from ..._rules.promotion import FLOATING, INEXACT, result_type
from .rules import inexact, pointwise

LOG_2 = math.log(2)


@primitive(EVERY_FORM | INPLACE_FUNCTION | ELEMENTWISE | EVERYDAY, autocast="float32 on a GPU")
def exp(input: Tensor) -> Plan:
    """e to the power of each element.

    The shape is kept, and integers give floats. In float32 it overflows above about 88; `softmax` and
    `logsumexp` do not.

    >>> tt.tensor([0.0, 1.0]).exp()
    FloatTensor1D[2]([1.0000, 2.7183])
    """
    return inexact((input,), "exp", lambda grad, result: grad * result.conj())


@primitive(EVERY_FORM | INPLACE_FUNCTION | ELEMENTWISE | EVERYDAY, autocast="float32 on a GPU")
def log(input: Tensor) -> Plan:
    """The natural logarithm.

    The shape is kept, and integers give floats. Zero gives minus infinity, and a negative element NaN.

    >>> tt.tensor([1.0, 0.0]).log()
    FloatTensor1D[2]([  0., -inf])
    """
    return inexact((input,), "log", lambda grad, input: grad / input.conj())


@primitive(EVERY_FORM | INPLACE_FUNCTION | ELEMENTWISE | EVERYDAY)
def sqrt(input: Tensor) -> Plan:
    """The square root.

    The shape is kept, and integers give floats. A negative element gives NaN, and the gradient at 0 is
    infinite.

    >>> tt.tensor([4, 9]).sqrt()
    FloatTensor1D[2]([2., 3.])
    """
    return inexact((input,), "sqrt", lambda grad, result: grad / (2 * result.conj()))


@primitive(EVERY_FORM | INPLACE_FUNCTION | ELEMENTWISE | EVERYDAY, autocast="float32 on a GPU")
def rsqrt(input: Tensor) -> Plan:
    """`1 / sqrt(input)`.

    The shape is kept, and integers give floats.

    >>> tt.tensor([4.0, 16.0]).rsqrt()
    FloatTensor1D[2]([0.5000, 0.2500])
    """
    return inexact(
        (input,), lambda xp, x: 1 / xp.sqrt(x), lambda grad, result: grad * (-0.5 * result**3).conj()
    )


@primitive(EVERY_FORM | INPLACE_FUNCTION | ELEMENTWISE | EVERYDAY, "exp2 special.exp2")
def exp2(input: Tensor) -> Plan:
    """2 to the power of each element."""
    return inexact((input,), "exp2", lambda grad, result: grad * result.conj() * LOG_2)


@primitive(
    EVERY_FORM | INPLACE_FUNCTION | ELEMENTWISE | EVERYDAY, "expm1 special.expm1", autocast="float32 on a GPU"
)
def expm1(input: Tensor) -> Plan:
    """`exp(input) - 1`, accurate near zero.

    The shape is kept, and integers give floats.

    >>> x = tt.tensor([1e-10])
    >>> x.expm1(), x.exp() - 1
    (FloatTensor1D[1]([1.0000e-10]), FloatTensor1D[1]([0.]))
    """
    return inexact((input,), "expm1", lambda grad, result: grad * (result.conj() + 1))


@primitive(EVERY_FORM | INPLACE_FUNCTION | ELEMENTWISE | EVERYDAY, autocast="float32 on a GPU")
def log2(input: Tensor) -> Plan:
    """The logarithm to base 2.

    The shape is kept, and integers give floats.

    >>> tt.tensor([3, 8]).log2()
    FloatTensor1D[2]([1.5850, 3.0000])
    """
    return inexact((input,), "log2", lambda grad, input: grad / (input.conj() * LOG_2))


def _log10(xp: Backend, x: Array) -> Array:
    # In float32, NumPy's misses the powers of ten.
    return xp.log10(x.astype(xp.float64) if x.dtype == xp.float32 and not xp.is_tracing else x)


@primitive(EVERY_FORM | INPLACE_FUNCTION | ELEMENTWISE | EVERYDAY, autocast="float32 on a GPU")
def log10(input: Tensor) -> Plan:
    """The logarithm to base 10.

    The shape is kept, and integers give floats.

    >>> tt.tensor([2, 100]).log10()
    FloatTensor1D[2]([0.3010, 2.0000])
    """
    return inexact((input,), _log10, lambda grad, input: grad / (input.conj() * math.log(10)))


def _complex_log1p(xp: Backend, z: Array) -> Array:
    # NumPy rounds 1 + z first. The factor undoes that rounding.
    shifted = 1 + z
    corrected = xp.where(shifted == 1, z, xp.log(shifted) * (z / (shifted - 1)))
    return xp.where(abs(z) < 0.5, corrected, xp.log(shifted))


@primitive(
    EVERY_FORM | INPLACE_FUNCTION | ELEMENTWISE | EVERYDAY, "log1p special.log1p", autocast="float32 on a GPU"
)
def log1p(input: Tensor) -> Plan:
    """`log(1 + input)`, accurate near zero.

    The shape is kept, and integers give floats.

    >>> x = tt.tensor([1e-10])
    >>> x.log1p(), (1 + x).log()
    (FloatTensor1D[1]([1.0000e-10]), FloatTensor1D[1]([0.]))
    """
    kernel = _complex_log1p if input.dtype.is_complex else "log1p"
    return inexact((input,), kernel, lambda grad, input: grad / (input.conj() + 1))


def _complex_logaddexp(xp: Backend, first: Array, second: Array) -> Array:
    swap = first.real < second.real
    low, high = xp.where(swap, first, second), xp.where(swap, second, first)
    total = high + _complex_log1p(xp, xp.exp(low - high))
    return xp.where(low.real == -math.inf, high, total)


@primitive(BOTH | OUT | ELEMENTWISE | EVERYDAY)
def logaddexp(input: Tensor, other: Tensor) -> Plan:
    """`log(exp(input) + exp(other))`, without overflow."""
    gradients = {
        "input": lambda grad, input, other: grad * (input - other).sigmoid().conj(),
        "other": lambda grad, input, other: grad * (other - input).sigmoid().conj(),
    }
    kernel = _complex_logaddexp if result_type(input, other).is_complex else "logaddexp"
    return pointwise((input, other), kernel, gradients, kinds=INEXACT)


@primitive(BOTH | OUT | ELEMENTWISE | EVERYDAY)
def logaddexp2(input: Tensor, other: Tensor) -> Plan:
    """`log2(2 ** input + 2 ** other)`, without overflow."""
    gradients = {
        "input": lambda grad, input, other: grad / (1 + exp2(other - input)),
        "other": lambda grad, input, other: grad / (1 + exp2(input - other)),
    }

    def kernel(xp: Backend, x: Array, y: Array) -> Array:
        return xp.where(x == y, x + 1, xp.maximum(x, y) + xp.log1p(xp.exp2(-abs(x - y))) / math.log(2))

    return pointwise((input, other), kernel, gradients, kinds=FLOATING)
