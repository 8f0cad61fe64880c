"""Operators that pick each element from one of their operands."""

from __future__ import annotations

from ..._backends.backend import Array, Backend
from ..._core.declare import FUNCTION, OUT, composite, primitive
from ..._core.plan import Plan
from ..._core.tensor import Operand, Tensor
from ..._rules.promotion import BOOLEAN, result_type
from .rules import common_shape


@primitive()
def _where(condition: Operand, input: Operand, other: Operand) -> Plan:
    BOOLEAN.require(result_type(condition), "condition")
    dtype = result_type(input, other)

    def kernel(xp: Backend, mask: Array, *choices: Array) -> Array:
        target = dtype._numpy
        arrays = (
            xp.convert(c, target) if isinstance(c, xp.ndarray) else xp.scalar(c, target) for c in choices
        )
        return xp.where(xp.asarray(mask), *arrays)

    gradients = {
        "input": lambda grad, condition: _where(condition, grad, 0),
        "other": lambda grad, condition: _where(condition, 0, grad),
    }
    return Plan(common_shape(condition, input, other), dtype, kernel, gradients, widen=False, keep_order=True)


@composite(FUNCTION | OUT)
def where(condition: Tensor | bool, input: Operand, other: Operand) -> Tensor:
    """`input` where `condition` holds, and `other` elsewhere."""
    return _where(condition, input, other)
