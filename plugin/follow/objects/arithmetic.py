"""Python's unary and binary operators."""

from __future__ import annotations

import enum
import operator
from functools import partial
from typing import Any

from typedtensor._core.tensor.base import Tensor
from typedtensor._rules.branching import Undecidable
from typedtensor._rules.symbolic import is_symbolic
from typedtensor._rules.unknown import Unknown, is_unknown

from ..core.findings import fail, holds_tensor
from ..core.flow import fork
from ..core.forgetting import forget
from ..core.state import MAX_BITS, run
from ..core.values import ANY_NUMBER, MISSING, NUMBERS, OPAQUE, Array, OneOf, Opaque, current
from .calls import call_special
from .misuse import misused


def bounded(number: Any) -> Any:
    return Unknown() if type(number) is int and number.bit_length() > MAX_BITS else number


def _is_too_large(name: str, left: Any, right: Any) -> bool:
    if type(right) is not int or type(left) not in (int, bool):
        return False
    if name == "pow":
        return abs(left) > 1 and int.bit_length(left) * right > 2 * MAX_BITS
    return name == "lshift" and right > MAX_BITS


def _of_numbers(name: str, left: Any, right: Any) -> Any:
    if _is_too_large(name, left, right):
        return Unknown()
    if is_symbolic(left) or is_symbolic(right):
        run.spend(4)
    if name == "pow" and is_unknown(right) and isinstance(left, int) and isinstance(right, int):
        return Unknown()
    try:
        return bounded(getattr(operator, f"__{name}__")(left, right))
    except ZeroDivisionError as error:
        return fail(error)
    except (Undecidable, TypeError, ValueError, OverflowError):
        kinds = {left.__class__, right.__class__}
        return Unknown(bool) if kinds == {bool} else Unknown() if kinds <= {bool, int} else OPAQUE


def _plain(value: Any) -> Any:
    return value.value if isinstance(value, enum.Enum) and isinstance(value, (int, str)) else value


def misapplied(name: str, left: Any, right: Any) -> Any:
    """A number may be NumPy's, which takes a list for an array."""
    has_number = run.has_numpy_scalars and (type(left) in NUMBERS or type(right) in NUMBERS)
    has_sequence = isinstance(left, (list, tuple)) or isinstance(right, (list, tuple))
    is_numeric = name in ("sub", "mul", "truediv", "pow") or float in (type(left), type(right))
    if has_number and has_sequence and is_numeric and not (holds_tensor(left) or holds_tensor(right)):
        return OPAQUE
    return misused("operator", f"{name} does not take {{}} and {{}}", left, right)


def binary(name: str, left: Any, right: Any, *, in_place: bool = False) -> Any:
    """`name` is that of the method, such as `add`."""
    left, right = _plain(left), _plain(right)
    if type(left) in ANY_NUMBER and type(right) in ANY_NUMBER:
        return _of_numbers(name, left, right)
    if isinstance(left, OneOf):
        return fork(
            *(partial(binary, name, current(each), right, in_place=in_place) for each in left.options)
        )
    if isinstance(right, OneOf):
        return fork(
            *(partial(binary, name, left, current(each), in_place=in_place) for each in right.options)
        )
    attempts = [(left, f"__i{name}__", right)] if in_place else []
    attempts += [(left, f"__{name}__", right), (right, f"__r{name}__", left)]
    if isinstance(left, Array) and isinstance(right, Tensor):
        return OPAQUE
    for receiver, method, other in attempts:
        result = call_special(receiver, method, other)
        if result is not MISSING and result is not NotImplemented:
            return result
    if isinstance(left, Opaque) or isinstance(right, Opaque):
        return forget(left, right)
    return misapplied(name, left, right)


def unary(name: str, operand: Any) -> Any:
    if type(operand) not in ANY_NUMBER:
        result = call_special(operand, f"__{name}__")
        return misused("operator", f"{name} does not take {{}}", operand) if result is MISSING else result
    try:
        return getattr(operator, name)(operand)
    except (Undecidable, TypeError):
        return Unknown() if isinstance(operand, int) else OPAQUE
