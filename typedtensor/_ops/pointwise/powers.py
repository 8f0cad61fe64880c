"""Powers."""

from __future__ import annotations

from collections.abc import Callable

from ..._backends.backend import Array, Backend
from ..._core.dispatch.declare import (
    ELEMENTWISE,
    EVERY_FORM,
    EVERYDAY,
    INPLACE_FUNCTION,
    composite,
    primitive,
)
from ..._core.dispatch.plan import EACH_ELEMENT, Gradient, Plan
from ..._core.tensor.base import Operand, Tensor
from ..._rules import dtypes
from ..._rules.errors import ArgumentError
from ..._rules.promotion import NUMERIC, Number, is_inexact, result_type
from ..fusible import fusible
from .rules import as_array, common_shape, conjugate, fitted, pointwise, tensor_like, with_tensor
from .selection import masked

# These are many times faster than the general power.
_SHORTCUTS: dict[Number, Callable[[Backend, Array], Array]] = {
    0: lambda xp, x: xp.ones_like(x),
    1: lambda xp, x: x,
    2: lambda xp, x: xp.square(x),
    3: lambda xp, x: xp.square(x) * x,
    4: lambda xp, x: xp.square(xp.square(x)),
    0.5: lambda xp, x: xp.sqrt(x),
    -0.5: lambda xp, x: 1 / xp.sqrt(x),
    -1: lambda xp, x: 1 / x,
    -2: lambda xp, x: 1 / xp.square(x),
}


def _integer_power(xp: Backend, base: Array, exponent: Array) -> Array:
    """A negative power is truncated to 0, unless the base is 1 or -1."""
    negative = exponent < 0
    powers = xp.power(base, xp.where(negative, exponent & 1, exponent))
    return powers * (~negative | (abs(base) == 1))


def _base_gradient(grad: Tensor, input: Tensor, exponent: Operand) -> Tensor:
    if isinstance(exponent, Tensor):
        exponent = tensor_like(exponent, grad)
        return masked(grad * (exponent * input ** (exponent - 1)).conj(), exponent != 0)
    if exponent == 0:
        return grad.new_zeros(grad.shape)
    return grad * conjugate((input if exponent == 2 else input ** (exponent - 1)) * exponent)


def _exponent_gradient(grad: Tensor, input: Operand, exponent: Tensor, result: Tensor) -> Tensor:
    base = tensor_like(input, result)
    return (
        grad
        * masked(result * base.log(), (base != 0) | (exponent.real < 0) | (exponent != exponent.real)).conj()
    )


@primitive(EVERY_FORM | ELEMENTWISE | EVERYDAY, symbol="**", autocast="float32 on a GPU")
def pow(input: Operand, exponent: Operand) -> Plan:
    """`input ** exponent`.

    The operands broadcast, and their dtypes are promoted. Either may be a number.

    >>> tt.tensor([1, 2, 3]) ** 2, 2 ** tt.tensor([1, 2, 3])
    (LongTensor1D[3]([1, 4, 9]), LongTensor1D[3]([2, 4, 8]))
    """
    dtype = result_type(*with_tensor(input, exponent))
    working, is_constant, integral = (
        dtypes.widened(dtype),
        not isinstance(exponent, Tensor),
        not is_inexact(dtype),
    )
    if not is_constant:
        NUMERIC.require(dtype)

    def kernel(xp: Backend, base: Array, power: Array) -> Array:
        base = as_array(xp, base, working)
        if is_constant and integral and power < 0:
            raise ArgumentError("an integer cannot be raised to a negative integer power")
        if is_constant and power in _SHORTCUTS:
            return _SHORTCUTS[power](xp, base)
        power = fitted(xp, power, dtype)
        return _integer_power(xp, base, power) if integral else xp.power(base, power)

    gradients: Gradient = {"input": _base_gradient, "exponent": _exponent_gradient}
    return Plan(common_shape(input, exponent), dtype, kernel, gradients, keep_order=True, tiling=EACH_ELEMENT)


@composite(EVERY_FORM | ELEMENTWISE | EVERYDAY)
def float_power(input: Operand, exponent: Operand) -> Tensor:
    """`input ** exponent`, in double precision."""
    return _in_double(input, exponent)


@fusible
def _in_double(input: Operand, exponent: Operand) -> Tensor:
    dtype = dtypes.complex128 if result_type(input, exponent).is_complex else dtypes.float64
    return pow(*(each.to(dtype) if isinstance(each, Tensor) else each for each in (input, exponent)))


@primitive(EVERY_FORM | INPLACE_FUNCTION | ELEMENTWISE | EVERYDAY)
def square(input: Tensor) -> Plan:
    """`input ** 2`.

    The shape is kept.

    >>> tt.tensor([-2, 3]).square()
    LongTensor1D[2]([4, 9])
    """
    return pointwise((input, 2), "square", lambda grad, input: grad * (2 * input).conj())
