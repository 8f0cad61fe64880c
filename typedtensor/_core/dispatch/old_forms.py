"""PyTorch's deprecated calls that give factors by position, such as `add_(alpha, other)`."""

from __future__ import annotations

from typing import Any

from ..._rules.errors import ArgumentTypeError
from ..tensor.base import Tensor
from .arguments import ABSENT

# The keyword-only factors that may instead come, in this order, right after the first tensor.
OLD_FACTORS: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(("add", "sub"), ("alpha",)),
    **dict.fromkeys(("addcdiv", "addcmul"), ("value",)),
    **dict.fromkeys(("addbmm", "addmm", "addmv", "addr", "baddbmm"), ("beta", "alpha")),
}


def in_present_order(given: tuple[Any, ...], factors: tuple[Any, ...]) -> tuple[Any, ...]:
    """The operands and then the factors. After the operands, `given` has one more place for each factor."""
    first, *rest = (each for each in given if each is not ABSENT)
    if not isinstance(first, Tensor):
        # As a function, `addmm` took `beta` before its input.
        first, rest[0] = rest[0], first
    count = len(factors) - (len(given) - 1 - len(rest))
    if any(isinstance(each, Tensor) and each.ndim for each in rest[:count]):
        raise ArgumentTypeError("too many tensors; give a factor such as alpha by keyword")
    moved = [each.item() if isinstance(each, Tensor) else each for each in rest[:count]]
    return first, *rest[count:], *moved, *factors[count:]
