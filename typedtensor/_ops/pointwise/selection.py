"""Operators that pick each element from one of their operands."""

from __future__ import annotations

from collections.abc import Callable
from typing import cast

from ..._backends.backend import Array, Backend
from ..._core.dispatch.declare import (
    BOTH,
    ELEMENTWISE,
    EVERY_FORM,
    EVERYDAY,
    FUNCTION,
    INPLACE_FUNCTION,
    OUT,
    composite,
    primitive,
)
from ..._core.dispatch.plan import EACH_ELEMENT, Plan
from ..._core.tensor.base import Operand, Tensor
from ..._rules import dtypes
from ..._rules.errors import ArgumentError, ArgumentTypeError
from ..._rules.promotion import BOOLEAN, REAL, is_inexact, result_type
from ..creation.fitting import require_fits
from .rules import as_array, common_shape, fitted, pointwise, tensor_like

_FEW = 4096


def zeroed(xp: Backend, array: Array, keep: Array) -> Array:
    """`where(keep, array, 0)` without a branch: the bits are multiplied, so a NaN is dropped too."""
    if xp.is_tracing or array.itemsize > 8:
        return xp.where(keep, array, xp.zero(array.dtype))
    return xp.asarray(array.view(f"i{array.itemsize}") * keep).view(array.dtype)


def chosen(xp: Backend, mask: Array, first: Array, second: Array) -> Array:
    """`where` for choices of one dtype. On large arrays it avoids NumPy's branch, which a mask can defeat."""
    if (
        xp.is_tracing
        or mask.size < _FEW
        or first.itemsize > 8
        or mask.shape not in (first.shape, second.shape)
    ):
        return xp.where(mask, first, second)
    bits = f"i{first.itemsize}"
    blend = first.view(bits) ^ second.view(bits)
    blend *= mask
    blend ^= second.view(bits)
    return blend.view(first.dtype)


@primitive(ELEMENTWISE)
def masked(input: Tensor, keep: Tensor) -> Plan:
    """`input` where `keep` holds, and 0 elsewhere."""
    gradient = {"input": lambda grad, keep: masked(grad, keep)}
    return Plan(
        common_shape(input, keep),
        input.dtype,
        zeroed,
        gradient,
        widen=False,
        keep_order=True,
        tiling=EACH_ELEMENT,
    )


@primitive(ELEMENTWISE)
def _where(condition: Tensor, input: Operand, other: Operand) -> Plan:
    BOOLEAN.require(condition.dtype, "condition")
    dtype = result_type(input, other)

    def kernel(xp: Backend, mask: Array, *choices: Array) -> Array:
        if not is_inexact(dtype):
            for choice in choices:
                if not isinstance(choice, xp.ndarray):
                    require_fits(choice, dtype)
        return chosen(xp, mask, *(as_array(xp, choice, dtype) for choice in choices))

    gradients = {
        "input": lambda grad, condition: masked(grad, condition),
        "other": lambda grad, condition: masked(grad, ~condition),
    }
    return Plan(
        common_shape(condition, input, other),
        dtype,
        kernel,
        gradients,
        widen=False,
        keep_order=True,
        tiling=EACH_ELEMENT,
    )


def select(condition: Tensor | bool, input: Operand, other: Operand) -> Tensor:
    """The three-argument `where`. The condition may be a plain bool, as comparing two numbers gives."""
    if not isinstance(condition, Tensor):
        like = input if isinstance(input, Tensor) else other
        if not isinstance(like, Tensor):
            raise ArgumentTypeError("condition must be a tensor")
        condition = like.new_full((), condition, dtype=dtypes.bool_)
    elif condition.dtype is dtypes.uint8:
        condition = condition != 0
    return _where(condition, input, other)


@composite(FUNCTION | OUT | ELEMENTWISE | EVERYDAY)
def where(condition: Tensor | bool, input: Operand | None = None, other: Operand | None = None) -> Tensor:
    """`input` where `condition` holds and `other` elsewhere. Alone, it gives a tuple of indices.

    All three broadcast, and the last two may be numbers. Both branches are computed, so an infinite slope in
    the one not taken still makes the gradient NaN.

    >>> x = tt.tensor([-1, 2, -3])
    >>> tt.where(x > 0, x, 0)
    LongTensor1D[3]([0, 2, 0])
    """
    if input is not None and other is not None:
        return select(condition, input, other)
    if input is not None or other is not None or not isinstance(condition, Tensor):
        raise ArgumentTypeError("give a tensor as condition, and both input and other or neither")
    return cast(Tensor, condition.nonzero(as_tuple=True))


@composite(ELEMENTWISE | EVERYDAY, names="Tensor.where")
def _where_method(input: Tensor, condition: Tensor, other: Operand) -> Tensor:
    """This tensor where `condition` holds, and `other` elsewhere."""
    return select(condition, input, other)


def _extremum(input: Tensor, other: Tensor, ufunc: str, loses: Callable[[Tensor, Tensor], Tensor]) -> Plan:
    def share(grad: Tensor, own: Tensor, rival: Tensor) -> Tensor:
        return masked(select(own == rival, grad / 2, grad), ~loses(own, rival))

    gradients = {
        "input": lambda grad, input, other: share(grad, input, other),
        "other": lambda grad, input, other: share(grad, other, input),
    }
    return pointwise((input, other), ufunc, gradients, kinds=REAL)


@primitive(BOTH | OUT | ELEMENTWISE | EVERYDAY)
def maximum(input: Tensor, other: Tensor) -> Plan:
    """The larger of each pair, or NaN if either is. A tie splits the gradient.

    The operands broadcast, and their dtypes are promoted. Against a number, use `clamp`.

    >>> tt.maximum(tt.tensor([1, 5]), tt.tensor([3, 2]))
    LongTensor1D[2]([3, 5])
    """
    return _extremum(input, other, "maximum", lambda own, rival: own < rival)


@primitive(BOTH | OUT | ELEMENTWISE | EVERYDAY)
def minimum(input: Tensor, other: Tensor) -> Plan:
    """The smaller of each pair, or NaN if either is. A tie splits the gradient.

    The operands broadcast, and their dtypes are promoted. Against a number, use `clamp`.

    >>> tt.minimum(tt.tensor([1, 5]), tt.tensor([3, 2]))
    LongTensor1D[2]([1, 2])
    """
    return _extremum(input, other, "minimum", lambda own, rival: own > rival)


def _nan_extremum(input: Tensor, other: Tensor, ufunc: str, wins: Callable[[Tensor, Tensor], Tensor]) -> Plan:
    def gradient(grad: Tensor, input: Tensor, other: Tensor) -> tuple[Tensor, Tensor]:
        first = wins(input, other) | other.isnan()
        return masked(grad, first), masked(grad, ~first)

    return pointwise((input, other), ufunc, gradient, kinds=REAL)


@primitive(BOTH | OUT | ELEMENTWISE | EVERYDAY)
def fmax(input: Tensor, other: Tensor) -> Plan:
    """The larger of each pair, ignoring NaN."""
    return _nan_extremum(input, other, "fmax", lambda own, rival: own >= rival)


@primitive(BOTH | OUT | ELEMENTWISE | EVERYDAY)
def fmin(input: Tensor, other: Tensor) -> Plan:
    """The smaller of each pair, ignoring NaN."""
    return _nan_extremum(input, other, "fmin", lambda own, rival: own <= rival)


def _clamp_gradient(
    grad: Tensor, input: Tensor, min: Operand | None, max: Operand | None, needs: list[bool]
) -> tuple[Tensor | None, ...]:
    if max is None:
        assert min is not None
        return masked(grad, input >= min), masked(grad, input < min) if needs[1] else None
    if min is None:
        return masked(grad, input <= max), None, masked(grad, input > max) if needs[2] else None
    return (
        masked(grad, (input >= min) & (input <= max)),
        masked(grad, (input < min) & (tensor_like(min, grad) < max)) if needs[1] else None,
        masked(grad, (input > max) | (tensor_like(max, grad) < min)) if needs[2] else None,
    )


@primitive(EVERY_FORM | INPLACE_FUNCTION | ELEMENTWISE | EVERYDAY, "clamp clip")
def clamp(input: Tensor, min: Operand | None = None, max: Operand | None = None) -> Plan:
    """Each element limited to the range from `min` to `max`. If they cross, `max` wins.

    Each bound is a number, or a tensor that broadcasts, and one may be left out. Elements outside get no
    gradient.

    >>> tt.tensor([-2, 1, 5]).clamp(0, 3)
    LongTensor1D[3]([0, 1, 3])
    """
    if min is None and max is None:
        raise ArgumentError("min or max must be given")

    dtype = REAL.require(result_type(input, min, max))
    between_numbers = not (isinstance(min, Tensor) or isinstance(max, Tensor))

    def kernel(xp: Backend, *operands: Array) -> Array:
        array, low, high = (None if each is None else fitted(xp, each, dtype) for each in operands)
        if low is None or high is None:
            return xp.minimum(array, high) if low is None else xp.maximum(array, low)
        if between_numbers and operands[1] <= operands[2]:
            return xp.clip(array, low, high)
        return xp.minimum(xp.maximum(array, low), high)

    return Plan(
        common_shape(input, min, max), dtype, kernel, _clamp_gradient, keep_order=True, tiling=EACH_ELEMENT
    )


@composite(EVERY_FORM | INPLACE_FUNCTION | ELEMENTWISE | EVERYDAY)
def clamp_min(input: Tensor, min: Operand) -> Tensor:
    """Each element raised to at least `min`."""
    return clamp(input, min, None)


@composite(EVERY_FORM | INPLACE_FUNCTION | ELEMENTWISE | EVERYDAY)
def clamp_max(input: Tensor, max: Operand) -> Tensor:
    """Each element lowered to at most `max`."""
    return clamp(input, None, max)
