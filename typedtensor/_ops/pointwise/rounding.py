"""Rounding, and operators on the floating-point representation."""

from __future__ import annotations

import math
from typing import NamedTuple

from ..._backends.backend import Array, Backend
from ..._core.dispatch.declare import (
    BOTH,
    ELEMENTWISE,
    EVERY_FORM,
    EVERYDAY,
    INPLACE_FUNCTION,
    OUT,
    composite,
    primitive,
)
from ..._core.dispatch.plan import EACH_ELEMENT, Gradient, Kernel, Plan, Plans
from ..._core.tensor.base import Tensor
from ..._rules import dtypes
from ..._rules.promotion import FLOATING, REAL_NUMERIC, is_inexact, result_type, to_inexact
from ..creation.fitting import bounds
from ..fusible import fusible
from .rules import common_shape, pointwise, zero_gradient
from .selection import masked


def _to_whole(input: Tensor, ufunc: str) -> Plan:
    kernel: Kernel = ufunc if input.dtype.is_floating_point else "positive"
    return pointwise((input,), kernel, zero_gradient, kinds=REAL_NUMERIC)


@primitive(EVERY_FORM | INPLACE_FUNCTION | ELEMENTWISE | EVERYDAY)
def floor(input: Tensor) -> Plan:
    """Rounds down.

    The shape and the dtype are kept.

    >>> tt.tensor([1.7, -1.2]).floor()
    FloatTensor1D[2]([ 1., -2.])
    """
    return _to_whole(input, "floor")


@primitive(EVERY_FORM | INPLACE_FUNCTION | ELEMENTWISE | EVERYDAY)
def ceil(input: Tensor) -> Plan:
    """Rounds up.

    The shape and the dtype are kept.

    >>> tt.tensor([1.2, -1.7]).ceil()
    FloatTensor1D[2]([ 2., -1.])
    """
    return _to_whole(input, "ceil")


@primitive(EVERY_FORM | INPLACE_FUNCTION | ELEMENTWISE | EVERYDAY, "trunc fix")
def trunc(input: Tensor) -> Plan:
    """Rounds towards zero."""
    return _to_whole(input, "trunc")


@primitive(EVERY_FORM | INPLACE_FUNCTION | ELEMENTWISE | EVERYDAY, "round special.round")
def round(input: Tensor, *, decimals: int = 0) -> Plan:
    """Rounds to `decimals` places. A tie goes to the even digit.

    The shape and the dtype are kept.

    >>> tt.tensor([0.5, 1.5, 2.5, 2.6]).round()
    FloatTensor1D[4]([0., 2., 2., 3.])
    """
    if decimals == 0:
        return _to_whole(input, "rint")

    def kernel(xp: Backend, x: Array) -> Array:
        scale = xp.scalar(10.0 ** abs(decimals) if abs(decimals) < 309 else math.inf, x.dtype)
        return xp.rint(x * scale) / scale if decimals > 0 else xp.rint(x / scale) * scale

    return pointwise((input,), kernel, zero_gradient, kinds=FLOATING)


@primitive(EVERY_FORM | INPLACE_FUNCTION | ELEMENTWISE | EVERYDAY)
def frac(input: Tensor) -> Plan:
    """The fractional part, with the sign of `input`."""
    return pointwise((input,), lambda xp, x: x - xp.trunc(x), lambda grad: grad, kinds=FLOATING)


@primitive(EVERY_FORM | INPLACE_FUNCTION | ELEMENTWISE | EVERYDAY)
def nan_to_num(
    input: Tensor, nan: float | None = 0.0, posinf: float | None = None, neginf: float | None = None
) -> Plan:
    """Replaces NaN and the infinities, by default with 0 and the extremes of the dtype.

    The shape and the dtype are kept.

    >>> tt.tensor([tt.nan, tt.inf, 2.0]).nan_to_num(posinf=9.0)
    FloatTensor1D[3]([0., 9., 2.])
    """
    if not is_inexact(input.dtype):
        return pointwise((input,), lambda xp, x: x)
    largest = bounds(input.dtype)[1]

    def replace(xp: Backend, x: Array) -> Array:
        result = xp.where(xp.isnan(x), xp.scalar(nan or 0, x.dtype), x)
        result = xp.where(x == math.inf, xp.scalar(largest if posinf is None else posinf, x.dtype), result)
        return xp.where(x == -math.inf, xp.scalar(-largest if neginf is None else neginf, x.dtype), result)

    def replace_parts(xp: Backend, z: Array) -> Array:
        result = xp.empty_like(z)
        result.real, result.imag = replace(xp, z.real), replace(xp, z.imag)
        return result

    kernel = replace_parts if input.dtype.is_complex else replace
    return pointwise((input,), kernel, lambda grad, input: masked(grad, input.isfinite()))


@primitive(EVERY_FORM | ELEMENTWISE | EVERYDAY)
def nextafter(input: Tensor, other: Tensor) -> Plan:
    """The next number that the dtype can hold after `input`, in the direction of `other`."""
    gradients: Gradient = {
        "input": lambda grad, input, other: masked(grad, input != other),
        "other": lambda grad: grad.new_zeros(grad.shape),
    }
    plan = pointwise((input, other), "nextafter", gradients, kinds=FLOATING)
    plan.widen = False
    return plan


class Frexp(NamedTuple):
    mantissa: Tensor
    exponent: Tensor


@primitive(ELEMENTWISE)
def _frexp(input: Tensor) -> Plans:
    results = [(input.shape, FLOATING.require(input.dtype)), (input.shape, dtypes.int32)]
    return Plans(results, lambda xp, x: xp.frexp(x), lambda grad, result: ldexp(grad[0], -result[1]))


@composite(BOTH | OUT | ELEMENTWISE)
def frexp(input: Tensor) -> Frexp:
    """Splits each element into `mantissa * 2 ** exponent`, with a mantissa of magnitude from 0.5 to 1."""
    return Frexp(*_frexp(input))


@primitive(ELEMENTWISE)
def _scaled_by_exponent(input: Tensor, other: Tensor) -> Plan:
    def kernel(xp: Backend, x: Array, exponent: Array) -> Array:
        return xp.ldexp(x, xp.clip(exponent.astype(xp.int64), -4096, 4096).astype(xp.int32))

    gradient = {"input": lambda grad, other: _scaled_by_exponent(grad, other)}
    return Plan(
        common_shape(input, other), input.dtype, kernel, gradient, keep_order=True, tiling=EACH_ELEMENT
    )


@composite(EVERY_FORM | INPLACE_FUNCTION | ELEMENTWISE | EVERYDAY)
def ldexp(input: Tensor, other: Tensor) -> Tensor:
    """`input * 2 ** other`."""
    if input.dtype.is_floating_point and not is_inexact(other.dtype):
        return _scaled_by_exponent(input, other)
    return _scaled_by_power(input, other)


@fusible
def _scaled_by_power(input: Tensor, other: Tensor) -> Tensor:
    dtype = to_inexact(result_type(input, other))
    return input.to(dtype) * 2.0 ** other.to(dtype)
