"""Truth and comparisons, each of which is True, False or not known."""

from __future__ import annotations

import enum
import operator
from collections.abc import Callable, Iterable
from typing import Any, Final

from typedtensor._core.tensor.base import Tensor
from typedtensor._rules.branching import Undecidable
from typedtensor._rules.dtypes import DType
from typedtensor._rules.symbolic import is_symbolic
from typedtensor._rules.unknown import is_unknown
from typedtensor.nn import Module

from ..core.sizes import assume_equal, choose, doubt, may_be_equal
from ..core.state import MAX_ITEMS, run
from ..core.values import (
    ANY_NUMBER,
    ATOMS,
    MISSING,
    OPAQUE,
    Array,
    Many,
    Method,
    OneOf,
    Opaque,
    Rest,
    Routine,
    Stream,
    Vague,
    current,
    is_followed,
    names_of,
    unknown_bool,
)
from .arithmetic import misapplied
from .calls import call_special
from .iteration import items
from .lookup import Foreign, lookup

_ORDERS: Final[dict[str, tuple[Callable[[Any, Any], Any], str]]] = {
    "lt": (operator.lt, "gt"),
    "le": (operator.le, "ge"),
    "gt": (operator.gt, "lt"),
    "ge": (operator.ge, "le"),
}
_BY_IDENTITY: Final = (type, Routine, DType, Module, enum.Enum)


def as_bool(answer: bool | None) -> Any:
    return unknown_bool() if answer is None else answer


def negated(answer: bool | None) -> bool | None:
    return None if answer is None else not answer


def all_of(answers: Iterable[bool | None]) -> bool | None:
    result: bool | None = True
    for answer in answers:
        if answer is False:
            return False
        result = result and answer
    return result


def any_of(answers: Iterable[bool | None]) -> bool | None:
    return negated(all_of(map(negated, answers)))


def agreed(answers: Iterable[bool | None]) -> bool | None:
    distinct = set(answers)
    return distinct.pop() if len(distinct) == 1 else None


def truth(value: Any) -> bool | None:
    kind = type(value)
    if kind in ATOMS or kind in (list, tuple, dict, set, frozenset, range):
        return bool(value)
    if is_symbolic(value):
        return negated(equal(value, 0))
    if isinstance(value, OneOf):
        return agreed(truth(current(each)) for each in value.options)
    for name in ("__bool__", "__len__"):
        if (answer := call_special(value, name)) is not MISSING:
            return truth(answer) if type(answer) in ANY_NUMBER else None
    if isinstance(value, enum.Enum) and isinstance(value, (int, str)):
        return truth(value.value)
    is_plain = isinstance(value, (*_BY_IDENTITY, Stream, BaseException)) or is_followed(kind)
    return True if is_plain and not isinstance(value, (Opaque, Foreign)) else None


def is_definite(value: Any) -> bool:
    """Whether Python itself can hash, compare or print `value`, rightly and at little cost."""
    waiting, count = [value], 0
    while waiting:
        value = waiting.pop()
        kind, count = type(value), count + 1
        if kind in (str, bytes):
            count += len(value) // 8
        elif kind in ATOMS:
            continue
        elif count > MAX_ITEMS or current(value) is not value or isinstance(value, Opaque):
            return False
        elif kind is range:
            count += len(value)
        elif kind is dict:
            waiting += [*value, *value.values()]
        elif kind in (list, set, frozenset) or (isinstance(value, tuple) and _has_plain_equality(kind)):
            waiting += value
        elif not (isinstance(value, _BY_IDENTITY) and _has_plain_equality(kind)):
            return False
    run.spend(count // 16)
    return count <= MAX_ITEMS


def _has_plain_equality(cls: type) -> bool:
    own = [each for each in cls.__mro__ if is_followed(each)]
    return not any(name in names_of(each) for each in own for name in ("__eq__", "__hash__", "__iter__"))


def identical(left: Any, right: Any) -> bool | None:
    if isinstance(left, OneOf):
        return agreed(identical(current(each), right) for each in left.options)
    if isinstance(right, OneOf):
        return identical(right, left)
    if left is None or right is None:
        other = right if left is None else left
        return None if type(other) is Opaque else other is None
    if isinstance(left, Opaque) or isinstance(right, Opaque):
        return None
    if type(left) in ANY_NUMBER and type(right) in ANY_NUMBER:
        return equal(left, right) if left.__class__ is right.__class__ else False
    if isinstance(left, Tensor) and isinstance(right, Tensor):
        # One tensor may stand for two that are alike.
        return True if left is right and run.is_certain else None
    return left == right if type(left) is type(right) is str else left is right


def _equal_numbers(left: Any, right: Any) -> bool | None:
    if is_unknown(left) or is_unknown(right):
        if run.expects_equal is not False:
            doubt(left, right)
        return None
    if not (is_symbolic(left) or is_symbolic(right)):
        return bool(left == right)
    if not (isinstance(left, int) and isinstance(right, int)):
        return None
    difference = left - right
    if not is_symbolic(difference):
        return None if is_unknown(difference) else bool(difference == 0)
    if not may_be_equal(left, right):
        return False
    is_equal = run.expects_equal
    if is_equal is None:
        is_equal = choose(("equal", frozenset({difference, -difference})))
    if is_equal:
        assume_equal(left, right)
    return is_equal


def equal(left: Any, right: Any, depth: int = 0) -> bool | None:
    """For values that are not tensors or arrays."""
    left, right = current(left), current(right)
    run.spend(1)
    if type(left) in ATOMS and type(right) in ATOMS:
        return bool(left == right)
    if type(left) in ANY_NUMBER and type(right) in ANY_NUMBER:
        return _equal_numbers(left, right)
    if isinstance(left, OneOf):
        return agreed(equal(each, right, depth + 1) for each in left.options)
    if isinstance(right, OneOf):
        return equal(right, left, depth)
    for one, other in ((left, right), (right, left)):
        if is_followed(type(one)) and isinstance(own := lookup(type(one), "__eq__"), Routine):
            answer = own.run((one, other), {})
            return None if answer is NotImplemented else truth(answer)
    if depth > 16 or any(isinstance(each, (Opaque, Tensor, Foreign, Method)) for each in (left, right)):
        return None
    for kind in (tuple, list):
        if isinstance(left, kind) and isinstance(right, kind):
            pairs = list(zip(left, right))
            return len(left) == len(right) and all_of(equal(a, b, depth + 1) for a, b in pairs)
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all_of(equal(left[k], right[k], depth + 1) for k in left)
    if is_definite(left) and is_definite(right):
        return bool(left == right)
    is_simple = [type(each) in ATOMS or type(each) in ANY_NUMBER for each in (left, right)]
    if any(is_simple) and any(
        isinstance(each, (tuple, list, dict, str, type(None))) for each in (left, right)
    ):
        return False
    return left is right if is_followed(type(left)) or is_followed(type(right)) else None


def contains(container: Any, item: Any) -> bool | None:
    answer = call_special(container, "__contains__", item)
    if answer is not MISSING:
        return truth(answer)
    return None if isinstance(container, (Opaque, type)) else is_among(container, item)


def is_among(container: Any, item: Any) -> bool | None:
    with run.using(expects_equal=None if run.expects_equal else run.expects_equal):
        return any_of(None if type(each) is Rest else equal(each, item) for each in items(container))


def _ordered(name: str, left: Any, right: Any) -> Any:
    function, mirrored = _ORDERS[name]
    if type(left) in ANY_NUMBER and type(right) in ANY_NUMBER:
        try:
            return function(left, right)
        except (Undecidable, TypeError):
            if run.expects_equal is None:
                doubt(left, right)
            return unknown_bool()
    for one, other, method in ((left, right, name), (right, left, mirrored)):
        if is_followed(type(one)) and (answer := call_special(one, f"__{method}__", other)) is not MISSING:
            return OPAQUE if answer is NotImplemented else answer
    try:
        if is_definite(left) and is_definite(right):
            return function(left, right)
    except TypeError:
        if not (isinstance(left, (list, tuple)) and isinstance(right, (list, tuple))):
            return misapplied(name, left, right)
    return OPAQUE


def compare(name: str, left: Any, right: Any) -> Any:
    """`name` is that of the method, such as `lt`."""
    for one, other, method in ((left, right, name), (right, left, _ORDERS.get(name, (0, name))[1])):
        if isinstance(one, (Tensor, Vague, Array)):
            return OPAQUE if other is None else call_special(one, f"__{method}__", other)
    if name in _ORDERS:
        return _ordered(name, left, right)
    if any(type(each) is Opaque for each in (left, right)):
        if run.expects_equal is not False:
            doubt(*(size for each in (left, right) for size in (each if isinstance(each, tuple) else [each])))
        # It may be a tensor, and so may the result.
        return OPAQUE
    answer = None if isinstance(left, Many) else equal(left, right)
    return as_bool(answer if name == "eq" else negated(answer))
