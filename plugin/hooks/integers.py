"""Arithmetic on `Dim`."""

from __future__ import annotations

from mypy import operators
from mypy.plugin import FunctionContext, MethodContext
from mypy.types import Instance, Type, get_proper_type

from .. import names
from ..abstract.values import Constant, as_size
from ..translate.expressions import calculate
from ..translate.signatures import blurred
from ..translate.symbols import instance
from ..translate.writing import write_dim
from .sites import Site, operands_of

_FORWARD = {operators.op_methods[symbol]: symbol for symbol in ("+", "-", "*", "//", "%", "**")}
_REFLECTED = {operators.reverse_op_methods[method]: symbol for method, symbol in _FORWARD.items()}
METHODS = frozenset((*_FORWARD, *_REFLECTED, "__neg__"))


def is_dim(held: Type) -> bool:
    held = get_proper_type(held)
    return isinstance(held, Instance) and held.type.fullname == names.DIM


def arithmetic(method: str, hook: MethodContext) -> Type:
    if not (is_dim(hook.type) or any(is_dim(each) for column in hook.arg_types for each in column)):
        return hook.default_return_type
    site = Site.of(hook)
    left, right = (*map(site.value, operands_of(hook, method)), Constant(-1))[:2]
    if method in _REFLECTED:
        left, right = right, left
    size = as_size(calculate(_FORWARD.get(method) or _REFLECTED.get(method, "*"), left, right))
    return hook.default_return_type if size is None else write_dim(size)


def float_power(hook: MethodContext) -> Type:
    """`int ** float` is Any, since a negative base gives a complex number. A size is never negative."""
    is_size = any(is_dim(each) for column in hook.arg_types for each in column)
    return instance("builtins.float") if is_size else hook.default_return_type


def choice(hook: FunctionContext) -> Type:
    """`min`, `max` and `sum` give the type of their items, but not the value of any one of them."""
    return blurred(hook.default_return_type) if is_dim(hook.default_return_type) else hook.default_return_type
