"""`TensorOf[F, B, D]`: a tensor whose dtype is a variable."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from dataclasses import replace
from types import UnionType
from typing import Any, TypeVar, Union, get_args, get_origin

from .._rules.errors import ArgumentTypeError
from .._rules.runs import Sizes, show_sizes
from .._rules.solver import Equation, Fact, Place
from .libraries import library_of
from .patterns import Mismatch, Pattern, Shaped
from .scopes import Scope
from .sizes import symbol_for


class OfDType(Pattern):
    """`root` is the library's class for every tensor. An alias may have put a family in place of `dtype`."""

    is_ours = True

    def __init__(self, root: type, dtype: Any, sizes: Sizes, scope: Scope) -> None:
        while isinstance(dtype, TypeVar) and dtype in scope.types:
            dtype, scope = scope.types[dtype]
        self.variable = symbol_for(dtype) if isinstance(dtype, TypeVar) else None
        self.families = tuple(_families(root, dtype, scope))
        self.text = "TensorOf" + show_sizes((getattr(dtype, "__name__", dtype), *sizes))
        self.tensor = Shaped(root, sizes, self.text)

    def observe(self, value: Any) -> Any:
        seen = self.tensor.observe(value)
        if not isinstance(value, self.families):
            raise Mismatch(
                self.text, value, f"it is no {' or '.join(each.__name__ for each in self.families)}"
            )
        return seen

    def facts(self, seen: Any, where: str) -> Iterator[Fact]:
        library = self.tensor.library
        if self.variable is not None:
            yield Equation(
                self.variable, library.read(seen)[0], Place(where, self.text, library.describe(seen))
            )
        yield from self.tensor.facts(seen, where)


def _families(root: type, dtype: Any, scope: Scope) -> list[type]:
    """The classes, of any rank, that hold the dtypes which `dtype` may be."""
    dtype, scope = scope.expanded(dtype)
    if isinstance(dtype, TypeVar):
        # A quoted bound names things in the variable's own module.
        scope = replace(scope, module=getattr(sys.modules.get(dtype.__module__), "__dict__", {}))
        options = [scope.resolved(each) for each in dtype.__constraints__ or [dtype.__bound__ or Any]]
    elif get_origin(dtype) in (Union, UnionType):
        options = list(get_args(dtype))
    else:
        cls = root if dtype is Any else getattr(dtype, "origin", dtype)
        if not isinstance(cls, type) or library_of(cls) is None:
            advice = "write first a TypeVar that is bounded by a family, such as FloatingTensor"
            raise ArgumentTypeError(f"{dtype!r} is not a dtype; {advice}")
        if library_of(cls) is not library_of(root):
            raise ArgumentTypeError(f"{cls.__module__}.{cls.__name__} is the other library's")
        return [next(each for each in cls.__mro__ if getattr(each, "_rank", None) is None)]
    return [family for each in options for family in _families(root, each, scope)]
