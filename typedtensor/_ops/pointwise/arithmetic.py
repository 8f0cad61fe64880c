"""The four operations of arithmetic, and powers."""

from __future__ import annotations

from ..._backends.backend import Array, Backend
from ..._core.declare import EVERY_FORM, INPLACE_FUNCTION, primitive
from ..._core.plan import Plan
from ..._core.tensor import Operand, Tensor
from ..._rules import dtypes
from ..._rules.errors import DTypeError
from ..._rules.promotion import NUMERIC, Number, can_cast, result_type, scalar_dtype
from ..._rules.shapes import is_literal
from .rules import conjugate, inexact, pointwise
from .selection import where


def _scaled_sum(input: Operand, other: Operand, alpha: Number, ufunc: str, sign: int) -> Plan:
    dtype = result_type(input, other)
    if is_literal(alpha, 1):
        gradients = {"input": lambda grad: grad, "other": lambda grad: grad if sign > 0 else -grad}
        return pointwise((input, other), ufunc, gradients)
    is_bool = isinstance(alpha, bool)
    if not (
        dtype is dtypes.bool_ if is_bool else can_cast(scalar_dtype(alpha), result_type(input, other, 1))
    ):
        raise DTypeError(f"alpha cannot be {scalar_dtype(alpha).name} for a {dtype.name} result")

    def kernel(xp: Backend, left: Array, right: Array) -> Array:
        return getattr(xp, ufunc)(left, right * xp.scalar(alpha, right.dtype))

    gradients = {"input": lambda grad: grad, "other": lambda grad: grad * (sign * conjugate(alpha))}
    return pointwise((input, other), kernel, gradients)


@primitive(EVERY_FORM, symbol="+")
def add(input: Operand, other: Operand, *, alpha: Number = 1) -> Plan:
    """`input + alpha * other`."""
    return _scaled_sum(input, other, alpha, "add", 1)


@primitive(EVERY_FORM, "sub subtract", symbol="-")
def sub(input: Operand, other: Operand, *, alpha: Number = 1) -> Plan:
    """`input - alpha * other`."""
    if dtypes.bool_ in (result_type(input), result_type(other)):
        raise DTypeError("bool cannot be subtracted; use ^ for a difference of masks, or ~ to invert one")
    return _scaled_sum(input, other, alpha, "subtract", -1)


@primitive(EVERY_FORM, "mul multiply", symbol="*")
def mul(input: Operand, other: Operand) -> Plan:
    """`input * other`."""
    gradients = {
        "input": lambda grad, other: grad * conjugate(other),
        "other": lambda grad, input: grad * conjugate(input),
    }
    return pointwise((input, other), "multiply", gradients)


@primitive(EVERY_FORM, symbol="/")
def true_divide(input: Operand, other: Operand) -> Plan:
    """`input / other`, which is floating even for integers."""
    gradients = {
        "input": lambda grad, other: grad / conjugate(other),
        "other": lambda grad, input, other: -grad * conjugate(input / other / other),
    }
    return inexact((input, other), "divide", gradients)


@primitive(EVERY_FORM | INPLACE_FUNCTION, "neg negative Tensor.__neg__")
def neg(input: Tensor) -> Plan:
    """`-input`."""
    return pointwise((input,), "negative", lambda grad: -grad, kinds=NUMERIC)


@primitive(EVERY_FORM, symbol="**")
def pow(input: Operand, exponent: Operand) -> Plan:
    """`input ** exponent`."""

    def base_gradient(grad: Tensor, input: Tensor, exponent: Operand) -> Tensor:
        return where(exponent == 0, 0, grad * conjugate(exponent * input ** (exponent - 1)))

    def exponent_gradient(grad: Tensor, input: Operand, result: Tensor) -> Tensor:
        base = input if isinstance(input, Tensor) else result.new_full((), input)
        return grad * where(base == 0, 0, result * base.log()).conj()

    return pointwise((input, exponent), "power", {"input": base_gradient, "exponent": exponent_gradient})
