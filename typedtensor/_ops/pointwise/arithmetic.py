"""Sums, differences and products."""

from __future__ import annotations

from ..._backends.backend import Array, Backend
from ..._core.dispatch.declare import (
    BOTH,
    ELEMENTWISE,
    EVERY_FORM,
    EVERYDAY,
    FUNCTION,
    INPLACE_FUNCTION,
    METHOD,
    composite,
    primitive,
)
from ..._core.dispatch.plan import EACH_ELEMENT, Gradient, Plan
from ..._core.tensor.base import Operand, Tensor
from ..._rules import dtypes
from ..._rules.errors import DTypeError
from ..._rules.promotion import (
    INEXACT,
    NUMERIC,
    Number,
    can_cast,
    is_inexact,
    require_castable,
    result_type,
    same_dtype,
    scalar_dtype,
)
from ..._rules.shapes import is_literal
from .rules import common_shape, conjugate, fitted, pointwise, tensor_like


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
        return getattr(xp, ufunc)(left, right * fitted(xp, alpha, dtypes.widened(dtype)))

    gradients = {"input": lambda grad: grad, "other": lambda grad: grad * (sign * conjugate(alpha))}
    return pointwise((input, other), kernel, gradients)


@primitive(EVERY_FORM | ELEMENTWISE | EVERYDAY, symbol="+")
def add(input: Operand, other: Operand, *, alpha: Number = 1) -> Plan:
    """`input + alpha * other`.

    The operands broadcast, and their dtypes are promoted. Shapes line up at their last axes, where a size of
    1 or a missing axis is repeated.

    >>> tt.tensor([[10], [20]]) + tt.tensor([1, 2, 3])
    LongTensor2D[2, 3]([[11, 12, 13],
                        [21, 22, 23]])
    """
    return _scaled_sum(input, other, alpha, "add", 1)


@primitive(EVERY_FORM | ELEMENTWISE | EVERYDAY, "sub subtract", symbol="-")
def sub(input: Operand, other: Operand, *, alpha: Number = 1) -> Plan:
    """`input - alpha * other`.

    The operands broadcast, and their dtypes are promoted.

    >>> tt.tensor([[10], [20]]) - tt.tensor([1, 2, 3])
    LongTensor2D[2, 3]([[ 9,  8,  7],
                        [19, 18, 17]])
    """
    if dtypes.bool_ in (result_type(input), result_type(other)):
        raise DTypeError("bool cannot be subtracted; use ^ for a difference of masks, or ~ to invert one")
    return _scaled_sum(input, other, alpha, "subtract", -1)


@primitive(EVERY_FORM | ELEMENTWISE | EVERYDAY, "mul multiply", symbol="*")
def mul(input: Operand, other: Operand) -> Plan:
    """`input * other`.

    The operands broadcast, and their dtypes are promoted. For the matrix product, use `@`.

    >>> tt.tensor([[1], [10]]) * tt.tensor([1, 2, 3])
    LongTensor2D[2, 3]([[ 1,  2,  3],
                        [10, 20, 30]])
    """
    gradients: Gradient = {
        "input": lambda grad, other: grad * conjugate(other),
        "other": lambda grad, input: grad * conjugate(input),
    }
    return pointwise((input, other), "multiply", gradients)


@primitive(EVERY_FORM | INPLACE_FUNCTION | ELEMENTWISE | EVERYDAY, "neg negative Tensor.__neg__")
def neg(input: Tensor) -> Plan:
    """`-input`.

    The shape is kept.

    >>> -tt.tensor([1, -2])
    LongTensor1D[2]([-1,  2])
    """
    return pointwise((input,), "negative", lambda grad: -grad, kinds=NUMERIC)


@composite(BOTH | ELEMENTWISE | EVERYDAY, "positive Tensor.__pos__")
def positive(input: Tensor) -> Tensor:
    """`+input`, which is the tensor itself."""
    NUMERIC.require(input.dtype)
    return input


@composite(FUNCTION | ELEMENTWISE | EVERYDAY)
def rsub(input: Tensor, other: Operand, *, alpha: Number = 1) -> Tensor:
    """`other - alpha * input`."""
    return sub(other, input, alpha=alpha)


@composite(METHOD | ELEMENTWISE | EVERYDAY)
def squared_difference(input: Tensor, other: Operand) -> Tensor:
    """`(input - other) ** 2`."""
    return sub(input, other).square()


@primitive(ELEMENTWISE)
def _add_product(input: Tensor, tensor1: Tensor, tensor2: Tensor, value: Operand) -> Plan:
    gradients: Gradient = {
        "input": lambda grad: grad,
        "tensor1": lambda grad, tensor2, value: grad * conjugate(tensor2) * conjugate(value),
        "tensor2": lambda grad, tensor1, value: grad * conjugate(tensor1) * conjugate(value),
    }
    return _with_factor((input, tensor1, tensor2), value, "multiply", gradients)


@primitive(ELEMENTWISE)
def _add_quotient(input: Tensor, tensor1: Tensor, tensor2: Tensor, value: Operand) -> Plan:
    if not (is_inexact(tensor1.dtype) or is_inexact(tensor2.dtype)):
        raise DTypeError("tensor1 or tensor2 must be floating or complex")
    gradients: Gradient = {
        "input": lambda grad: grad,
        "tensor1": lambda grad, tensor2, value: grad * conjugate(value) / conjugate(tensor2),
        "tensor2": lambda grad, tensor1, tensor2, value: (
            -grad * conjugate(value) * conjugate(tensor_like(tensor1, grad) / tensor2 / tensor2)
        ),
    }
    return _with_factor((input, tensor1, tensor2), value, "divide", gradients)


def _with_factor(operands: tuple[Tensor, ...], value: Operand, ufunc: str, gradient: Gradient) -> Plan:
    """The factor is an operand so that a new value needs no new plan, but it takes no part in promotion."""
    dtype = NUMERIC.require(result_type(*operands))
    if result_type(value).is_complex and not dtype.is_complex:
        raise DTypeError(f"value cannot be complex for a {dtype.name} result")
    working = dtypes.widened(dtype)

    def kernel(xp: Backend, *arrays: Array) -> Array:
        base, left, right, factor = (fitted(xp, each, working) for each in arrays)
        return base + getattr(xp, ufunc)(factor * left, right)

    return Plan(common_shape(*operands), dtype, kernel, gradient, keep_order=True, tiling=EACH_ELEMENT)


@composite(EVERY_FORM | ELEMENTWISE)
def addcmul(input: Tensor, tensor1: Tensor, tensor2: Tensor, *, value: Number = 1) -> Tensor:
    """`input + value * tensor1 * tensor2`.

    The three tensors broadcast.

    >>> tt.addcmul(tt.ones(2), tt.tensor([1.0, 2.0]), tt.tensor([3.0, 4.0]), value=10)
    FloatTensor1D[2]([31., 81.])
    """
    return _add_product(input, tensor1, tensor2, value)


@composite(EVERY_FORM | ELEMENTWISE)
def addcdiv(input: Tensor, tensor1: Tensor, tensor2: Tensor, *, value: Number = 1) -> Tensor:
    """`input + value * tensor1 / tensor2`."""
    return _add_quotient(input, tensor1, tensor2, value)


def _interpolate(xp: Backend, start: Array, end: Array, weight: Array) -> Array:
    # Measuring from the nearer end makes the weights 0 and 1 exact.
    near_start = abs(weight) < 0.5
    if xp.is_tracing or weight.ndim:
        anchor = xp.where(near_start, start, end)
        return anchor + xp.where(near_start, weight, weight - 1) * (end - start)
    return (end - start) * weight + start if near_start else (end - start) * (weight - 1) + end


@primitive(EVERY_FORM | ELEMENTWISE | EVERYDAY)
def lerp(input: Tensor, end: Tensor, weight: Operand) -> Plan:
    """`input + weight * (end - input)`.

    All three broadcast. A `weight` of 0 gives `input`, and 1 gives `end`.

    >>> tt.lerp(tt.tensor([0.0, 10.0]), tt.tensor([4.0, 20.0]), 0.25)
    FloatTensor1D[2]([ 1.0000, 12.5000])
    """
    INEXACT.require(same_dtype(input, end, weight if isinstance(weight, Tensor) and weight.ndim else None))
    require_castable(result_type(weight), input.dtype)
    gradients: Gradient = {
        "input": lambda grad, weight: grad * (1 - conjugate(weight)),
        "end": lambda grad, weight: grad * conjugate(weight),
        "weight": lambda grad, input, end: grad * (end - input).conj(),
    }
    return pointwise((input, end, weight), _interpolate, gradients)
