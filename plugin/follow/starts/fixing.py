"""Which sizes a variable of a signature may become."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator
from typing import Any

from typedtensor._core.tensor.base import Tensor
from typedtensor._rules.solver import evaluate, lone_symbol
from typedtensor._rules.symbolic import Symbol

from ..annotations.forms import members_of, tensor_hint
from ..core.forgetting import is_instance_with_state
from ..core.state import run
from ..core.values import is_followed
from ..report import VARIABLE
from ..syntax.effects import effects_of
from ..syntax.functions import RETURN, Function
from ..syntax.scopes import home_of


def _sizes_in(roots: list[Any]) -> Iterator[int]:
    waiting, seen = list(roots), set[int]()
    while waiting and len(seen) < 5000:
        value = waiting.pop()
        if type(value) is int:
            yield value
        elif id(value) not in seen:
            seen.add(id(value))
            if isinstance(value, (Tensor, list, tuple)):
                waiting += value.shape if isinstance(value, Tensor) else value
            elif is_instance_with_state(value):
                waiting += vars(value).values()


def _is_its_own(function: Function, size: int, objects: list[Any]) -> bool:
    """Whether the size is written in the function itself, which could then have annotated it."""
    written = {
        each.value
        for each in ast.walk(function.node)
        if isinstance(each, ast.Constant) and type(each.value) is int
    }
    if size not in written:
        return False
    homes = [(home_of(function.scope, name), name) for name in effects_of(function.node).read]
    outside = [home.names[name] for home, name in homes if home is not None]
    calls_out = any(
        isinstance(each, Function) or (isinstance(each, type) and is_followed(each)) for each in outside
    )
    return not calls_out and size not in set(
        _sizes_in([*objects, *filter(lambda each: type(each) is not int, outside)])
    )


def _shapes_of(function: Function) -> list[list[int]]:
    members = [
        member for name, each in function.shaped.items() if name != RETURN for member in members_of(each)
    ]
    hints = filter(None, map(tensor_hint, members))
    return [[size for size in hint.axes if isinstance(size, int)] for hint in hints]


def _are_told_apart(shape: list[int], name: Symbol, size: int) -> bool:
    """Whether another axis of the same tensor has that size. The sides of an image may well be equal."""
    others = [each for each in shape if lone_symbol(each) != name]
    if len(shape) > 3 and name in map(lone_symbol, shape[-3:]):
        others = [each for each in others if type(each) is int]
    return name in map(lone_symbol, shape) and any(
        evaluate(each, run.attempt.learnt) == size for each in others
    )


def rule_for(function: Function, objects: list[Any], was_called: bool) -> Callable[[Symbol, int], bool]:
    """A size that a constructor fixed is what a variable becomes, unless the annotation tells them apart."""

    def may_become(name: Symbol, size: int) -> bool:
        if name.identity != VARIABLE:
            return True
        is_loose = type(size) is int and any(hint.may_name(name.name, size) for _, hint in function.hints)
        if type(size) is int and not is_loose and _is_its_own(function, size, objects):
            return False
        # A script that has called it has shown whether sizes that are named apart may be equal.
        return was_called or not any(_are_told_apart(each, name, size) for each in _shapes_of(function))

    return may_become
