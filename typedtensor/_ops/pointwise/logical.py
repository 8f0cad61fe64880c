"""Logical and bitwise operators."""

from __future__ import annotations

from ..._core.dispatch.declare import ELEMENTWISE, EVERY_FORM, EVERYDAY, primitive
from ..._core.dispatch.plan import EACH_ELEMENT, Plan
from ..._core.tensor.base import Operand, Tensor
from ..._rules import dtypes
from ..._rules.promotion import INTEGER, INTEGRAL
from .rules import common_shape, pointwise, with_tensor


def _logical(ufunc: str, *operands: Tensor) -> Plan:
    return Plan(
        common_shape(*operands),
        dtypes.bool_,
        ufunc,
        operands=dtypes.bool_,
        keep_order=True,
        tiling=EACH_ELEMENT,
    )


@primitive(EVERY_FORM | ELEMENTWISE | EVERYDAY)
def logical_not(input: Tensor) -> Plan:
    """Whether each element is zero.

    The result is bool, in the shape of `input`. On a bool tensor it is `~`.

    >>> tt.tensor([0, 1, 2]).logical_not()
    BoolTensor1D[3]([ True, False, False])
    """
    return _logical("logical_not", input)


@primitive(EVERY_FORM | ELEMENTWISE | EVERYDAY)
def logical_and(input: Tensor, other: Tensor) -> Plan:
    """Whether both elements are nonzero.

    The operands broadcast, and the result is bool. On bool tensors it is `&`.

    >>> tt.logical_and(tt.tensor([0, 1, 2]), tt.tensor([1, 0, 1]))
    BoolTensor1D[3]([False, False,  True])
    """
    return _logical("logical_and", input, other)


@primitive(EVERY_FORM | ELEMENTWISE | EVERYDAY)
def logical_or(input: Tensor, other: Tensor) -> Plan:
    """Whether either element is nonzero.

    The operands broadcast, and the result is bool. On bool tensors it is `|`.

    >>> tt.logical_or(tt.tensor([0, 0, 2]), tt.tensor([1, 0, 1]))
    BoolTensor1D[3]([ True, False,  True])
    """
    return _logical("logical_or", input, other)


@primitive(EVERY_FORM | ELEMENTWISE | EVERYDAY)
def logical_xor(input: Tensor, other: Tensor) -> Plan:
    """Whether exactly one of the two elements is nonzero."""
    return _logical("logical_xor", input, other)


@primitive(EVERY_FORM | ELEMENTWISE | EVERYDAY, "bitwise_not Tensor.__invert__")
def bitwise_not(input: Tensor) -> Plan:
    """`~input`."""
    return pointwise((input,), "invert", kinds=INTEGRAL)


@primitive(EVERY_FORM | ELEMENTWISE | EVERYDAY, symbol="&")
def bitwise_and(input: Operand, other: Operand) -> Plan:
    """`input & other`."""
    return pointwise(with_tensor(input, other), "bitwise_and", kinds=INTEGRAL)


@primitive(EVERY_FORM | ELEMENTWISE | EVERYDAY, symbol="|")
def bitwise_or(input: Operand, other: Operand) -> Plan:
    """`input | other`."""
    return pointwise(with_tensor(input, other), "bitwise_or", kinds=INTEGRAL)


@primitive(EVERY_FORM | ELEMENTWISE | EVERYDAY, symbol="^")
def bitwise_xor(input: Operand, other: Operand) -> Plan:
    """`input ^ other`."""
    return pointwise(with_tensor(input, other), "bitwise_xor", kinds=INTEGRAL)


@primitive(EVERY_FORM | ELEMENTWISE | EVERYDAY, symbol="<<")
def bitwise_left_shift(input: Operand, other: Operand) -> Plan:
    """`input << other`. A negative or overlong shift gives 0."""
    return pointwise(with_tensor(input, other), "left_shift", kinds=INTEGER)


@primitive(EVERY_FORM | ELEMENTWISE | EVERYDAY, symbol=">>")
def bitwise_right_shift(input: Operand, other: Operand) -> Plan:
    """`input >> other`. A negative or overlong shift leaves only the sign."""
    return pointwise(with_tensor(input, other), "right_shift", kinds=INTEGER)
