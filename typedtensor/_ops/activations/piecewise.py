"""Activations made of linear pieces."""

from __future__ import annotations

from ..._core.declare import BOTH, INPLACE, INPLACE_ARGUMENT, INPLACE_FUNCTION, primitive
from ..._core.plan import Plan
from ..._core.tensor import Tensor
from ..._rules.promotion import REAL_NUMERIC
from ..pointwise.rules import pointwise
from ..pointwise.selection import masked


@primitive(BOTH | INPLACE | INPLACE_FUNCTION | INPLACE_ARGUMENT, "relu nn.functional.relu")
def relu(input: Tensor) -> Plan:
    """`max(input, 0)`."""
    return pointwise(
        (input,),
        lambda xp, x: xp.maximum(x, 0),
        lambda grad, result: masked(grad, ~(result <= 0)),
        kinds=REAL_NUMERIC,
    )
