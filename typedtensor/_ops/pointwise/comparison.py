"""Comparisons, and tests of what kind of number each element is."""

from __future__ import annotations

import math
from typing import cast

from ..._backends.backend import Array, Backend
from ..._core.dispatch.declare import (
    BOTH,
    ELEMENTWISE,
    EVERY_FORM,
    EVERYDAY,
    FUNCTION,
    OPAQUE,
    OUT,
    composite,
    primitive,
)
from ..._core.dispatch.plan import EACH_ELEMENT, Plan
from ..._core.dispatch.step import common_device
from ..._core.tensor.base import Operand, Tensor
from ..._rules import dtypes
from ..._rules.errors import ArgumentError
from ..._rules.promotion import REAL, REAL_NUMERIC, is_inexact, result_type, same_dtype
from .rules import common_shape, predicate, with_tensor


@primitive(EVERY_FORM | ELEMENTWISE | EVERYDAY, symbol="==")
def eq(input: Tensor, other: Operand) -> Plan:
    """`input == other`, for each element.

    The operands broadcast, and the result is bool. For one answer about whole tensors, use `equal` or
    `allclose`.

    >>> tt.tensor([1, 2, 3]) == 2
    BoolTensor1D[3]([False,  True, False])
    """
    return predicate((input, other), "equal")


@primitive(EVERY_FORM | ELEMENTWISE | EVERYDAY, "ne not_equal", symbol="!=")
def ne(input: Tensor, other: Operand) -> Plan:
    """`input != other`, for each element.

    The operands broadcast, and the result is bool.

    >>> tt.tensor([1, 2, 3]) != 2
    BoolTensor1D[3]([ True, False,  True])
    """
    return predicate((input, other), "not_equal")


@primitive(EVERY_FORM | ELEMENTWISE | EVERYDAY, "lt less", symbol="<")
def lt(input: Tensor, other: Operand) -> Plan:
    """`input < other`, for each element.

    The operands broadcast, and the result is bool.

    >>> tt.tensor([1, 2, 3]) < 2
    BoolTensor1D[3]([ True, False, False])
    """
    return predicate((input, other), "less", kinds=REAL)


@primitive(EVERY_FORM | ELEMENTWISE | EVERYDAY, "le less_equal", symbol="<=")
def le(input: Tensor, other: Operand) -> Plan:
    """`input <= other`, for each element.

    The operands broadcast, and the result is bool.

    >>> tt.tensor([1, 2, 3]) <= 2
    BoolTensor1D[3]([ True,  True, False])
    """
    return predicate((input, other), "less_equal", kinds=REAL)


@primitive(EVERY_FORM | ELEMENTWISE | EVERYDAY, "gt greater", symbol=">")
def gt(input: Tensor, other: Operand) -> Plan:
    """`input > other`, for each element.

    The operands broadcast, and the result is bool.

    >>> tt.tensor([1, 2, 3]) > 2
    BoolTensor1D[3]([False, False,  True])
    """
    return predicate((input, other), "greater", kinds=REAL)


@primitive(EVERY_FORM | ELEMENTWISE | EVERYDAY, "ge greater_equal", symbol=">=")
def ge(input: Tensor, other: Operand) -> Plan:
    """`input >= other`, for each element.

    The operands broadcast, and the result is bool.

    >>> tt.tensor([1, 2, 3]) >= 2
    BoolTensor1D[3]([False,  True,  True])
    """
    return predicate((input, other), "greater_equal", kinds=REAL)


@composite(BOTH | OPAQUE)
def equal(input: Tensor, other: Tensor) -> bool:
    """Whether two tensors have the same shape and the same elements.

    The result is a Python bool. Nothing is broadcast, and NaN equals nothing.

    >>> tt.equal(tt.ones(2), tt.ones(2)), tt.equal(tt.ones(2), tt.ones(1, 2))
    (True, False)
    """
    common_device((input, other))
    return input.shape == other.shape and bool(eq(input, other).all())


@primitive(BOTH | ELEMENTWISE | EVERYDAY)
def isclose(
    input: Tensor, other: Tensor, rtol: float = 1e-05, atol: float = 1e-08, equal_nan: bool = False
) -> Plan:
    """Whether `|input - other| <= atol + rtol * |other|`, for each element.

    The operands broadcast, and the result is bool.

    >>> tt.isclose(tt.tensor([1.0, 1.0]), tt.tensor([1.000001, 1.1]))
    BoolTensor1D[2]([ True, False])
    """
    dtype = same_dtype(input, other)
    if rtol < 0 or atol < 0:
        raise ArgumentError(f"rtol and atol cannot be negative, but are {rtol} and {atol}")

    def kernel(xp: Backend, left: Array, right: Array) -> Array:
        close = left == right
        if equal_nan:
            close = close | (xp.isnan(left) & xp.isnan(right))
        if not is_inexact(dtype):
            left, right = left.astype(xp.float64), right.astype(xp.float64)
        distance = abs(left - right)
        return close | (xp.isfinite(distance) & (distance <= atol + rtol * abs(right)))

    return Plan(common_shape(input, other), dtypes.bool_, kernel, keep_order=True, tiling=EACH_ELEMENT)


@composite(BOTH)
def allclose(
    input: Tensor, other: Tensor, rtol: float = 1e-05, atol: float = 1e-08, equal_nan: bool = False
) -> bool:
    """Whether `isclose` holds for every element.

    The operands broadcast, and the result is a Python bool. In a test, `testing.assert_close` also says what
    differs.

    >>> tt.allclose(tt.tensor([1.0]), tt.tensor([1.001]), atol=0.01)
    True
    """
    return cast(bool, isclose(input, other, rtol, atol, equal_nan).all().item())


@primitive(FUNCTION | OUT | EVERYDAY)
def isin(
    elements: Operand, test_elements: Operand, *, assume_unique: bool = False, invert: bool = False
) -> Plan:
    """Whether each of `elements` occurs in `test_elements`.

    The result is a bool tensor in the shape of `elements`. The shape of `test_elements` does not matter.

    >>> tt.isin(tt.tensor([1, 2, 3]), tt.tensor([3, 1]))
    BoolTensor1D[3]([ True, False,  True])
    """
    for operand in with_tensor(elements, test_elements):
        REAL_NUMERIC.require(result_type(operand))
    return Plan(
        common_shape(elements),
        dtypes.bool_,
        lambda xp, sought, pool: xp.isin(sought, pool, assume_unique=assume_unique, invert=invert),
        operands=result_type(elements, test_elements),
    )


@primitive(BOTH | ELEMENTWISE | EVERYDAY)
def isnan(input: Tensor) -> Plan:
    """Whether each element is NaN.

    The result is bool, in the shape of `input`.

    >>> tt.tensor([1.0, tt.inf, tt.nan]).isnan()
    BoolTensor1D[3]([False, False,  True])
    """
    return predicate((input,), "isnan")


@primitive(BOTH | ELEMENTWISE | EVERYDAY)
def isinf(input: Tensor) -> Plan:
    """Whether each element is infinite.

    The result is bool, in the shape of `input`.

    >>> tt.tensor([1.0, tt.inf, tt.nan]).isinf()
    BoolTensor1D[3]([False,  True, False])
    """
    return predicate((input,), "isinf")


@primitive(BOTH | ELEMENTWISE | EVERYDAY)
def isfinite(input: Tensor) -> Plan:
    """Whether each element is neither infinite nor NaN.

    The result is bool, in the shape of `input`.

    >>> tt.tensor([1.0, tt.inf, tt.nan]).isfinite()
    BoolTensor1D[3]([ True, False, False])
    """
    return predicate((input,), "isfinite")


@primitive(BOTH | OUT | ELEMENTWISE | EVERYDAY)
def isposinf(input: Tensor) -> Plan:
    """Whether each element is positive infinity."""
    return predicate((input,), lambda xp, x: x == math.inf, kinds=REAL)


@primitive(BOTH | OUT | ELEMENTWISE | EVERYDAY)
def isneginf(input: Tensor) -> Plan:
    """Whether each element is negative infinity."""
    return predicate((input,), lambda xp, x: x == -math.inf, kinds=REAL)


@primitive(BOTH | ELEMENTWISE | EVERYDAY)
def isreal(input: Tensor) -> Plan:
    """Whether each element has no imaginary part."""
    return predicate((input,), lambda xp, x: x.imag == 0)
