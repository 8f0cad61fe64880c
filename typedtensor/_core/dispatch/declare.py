"""`@primitive` and `@composite`: one declaration gives every public form of an operator."""

from __future__ import annotations

import enum
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar, cast, overload

from ..tensor.base import Tensor
from ..tensor.methods import Methods
from .entry_points import Call, EntryPoint
from .operator import Autocast, Operator
from .plan import Plan, Plans
from .specialise import function_for

P = ParamSpec("P")
R = TypeVar("R")
Declared = TypeVar("Declared", bound=Callable[..., Any])


class Form(enum.Flag):
    PRIVATE = 0
    FUNCTION = enum.auto()  # tt.name(x)
    OUT = enum.auto()  # tt.name(x, out=y)
    INPLACE_ARGUMENT = enum.auto()  # tt.name(x, inplace=True)
    INPLACE_FUNCTION = enum.auto()  # tt.name_(x)
    METHOD = enum.auto()  # x.name()
    INPLACE = enum.auto()  # x.name_()
    INPLACE_VIEW = enum.auto()  # x.name_(), which changes the shape of x
    PROPERTY = enum.auto()  # x.name
    CREATES = enum.auto()  # tt.name(..., layout=, requires_grad=, pin_memory=)
    DISJOINT = enum.auto()  # out=, or x in x.name_(), may not even be one of the other operands
    EXACT_OUT = enum.auto()  # out= must have the result's dtype, and is not cast to
    ELEMENTWISE = enum.auto()  # each element of the result depends only on the operands' at the same place
    OPAQUE = enum.auto()  # depends on values, strides, device or kind, so the checker never runs it
    EVERYDAY = enum.auto()  # common enough for overloads in its stub, which cost every check some time


FUNCTION: Form = Form.FUNCTION
OUT: Form = Form.OUT
INPLACE_ARGUMENT: Form = Form.INPLACE_ARGUMENT
INPLACE_FUNCTION: Form = Form.INPLACE_FUNCTION
METHOD: Form = Form.METHOD
INPLACE: Form = Form.INPLACE
INPLACE_VIEW: Form = Form.INPLACE_VIEW
PROPERTY: Form = Form.PROPERTY
CREATES: Form = Form.CREATES
DISJOINT: Form = Form.DISJOINT
EXACT_OUT: Form = Form.EXACT_OUT
ELEMENTWISE: Form = Form.ELEMENTWISE
OPAQUE: Form = Form.OPAQUE
EVERYDAY: Form = Form.EVERYDAY
FACTORY: Form = FUNCTION | OUT | CREATES
BOTH: Form = FUNCTION | METHOD
EVERY_FORM: Form = FUNCTION | METHOD | INPLACE | OUT

_INFIX = {
    "+": "add",
    "-": "sub",
    "*": "mul",
    "/": "truediv",
    "//": "floordiv",
    "%": "mod",
    "**": "pow",
    "@": "matmul",
    "&": "and",
    "|": "or",
    "^": "xor",
    "<<": "lshift",
    ">>": "rshift",
}
_COMPARISONS = {"==": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}

# Every public spelling, such as "linalg.inv" or "Tensor.add_", and its function or property.
PUBLIC: dict[str, Any] = {}
# The public functions that checkers read in their source, where the stubs restate all others.
VERBATIM: set[object] = set()


def publish(path: str, value: Any) -> None:
    if PUBLIC.setdefault(path, value) is not value:
        raise ValueError(f"{path} is declared twice")
    owner, _, name = path.rpartition(".")
    if owner == "Tensor":
        setattr(Methods, name, value)


def _publish_entry(paths: list[str], function: Callable[..., Any]) -> None:
    """Pickle finds a function by its module and name, which are those of its first path."""
    for path in paths:
        publish(path, function)
    if paths and paths[0].startswith("Tensor."):
        function.__module__, function.__qualname__ = "typedtensor", paths[0]
    elif paths:
        function.__module__, _, function.__qualname__ = f"typedtensor.{paths[0]}".rpartition(".")


def public(
    names: str = "", *, as_property: bool = False, verbatim: bool = False
) -> Callable[[Declared], Declared]:
    """Publishes a class or an ordinary function as it is, with no checks on its arguments."""

    def register(value: Declared) -> Declared:
        published = property(value) if as_property else value
        if verbatim:
            VERBATIM.add(value)
        for path in names.split() or [value.__name__]:
            publish(path, published)
        return value

    return register


def exports(namespace: str) -> dict[str, Any]:
    """The globals of one public module."""
    paths = ((path.rpartition("."), value) for path, value in PUBLIC.items())
    found = {name: value for (owner, _, name), value in paths if owner == namespace}
    return found | {"__all__": sorted(name for name in found if not name.startswith("_"))}


class _Declaration:
    """Declares an operator.

    `names` are its public spellings, separated by spaces, such as "sigmoid special.expit"; the default is
    the function's own name. Methods take the first name and each name outside a submodule. A name like
    "Tensor.__neg__" adds just that method. `symbol` adds a Python binary operator, with its reflected and
    in-place forms. `kind` names another kind of tensor that the definition takes as it is.
    """

    def __init__(
        self,
        forms: Form = Form.PRIVATE,
        names: str = "",
        *,
        symbol: str | None = None,
        autocast: Autocast | None = None,
        kind: str | None = None,
    ) -> None:
        self.forms = forms
        self.names = names.split()
        self.symbol = symbol
        self.autocast: Autocast | None = autocast
        self.kind = kind

    def _declare(self, definition: Callable[..., Any], is_primitive: bool) -> Callable[..., Any]:
        forms, doc = self.forms, definition.__doc__
        paths = self.names or [definition.__name__]
        name = paths[0].removeprefix("nn.functional.").removeprefix("Tensor.")
        short = name.rpartition(".")[2]
        shown = name.strip("_") if name.startswith("__") else name
        operator = Operator(
            name,
            definition,
            is_primitive,
            self.symbol,
            self.autocast,
            disjoint=DISJOINT in forms,
            exact_out=EXACT_OUT in forms,
            elementwise=ELEMENTWISE in forms,
            everyday=EVERYDAY in forms,
            opaque=OPAQUE in forms,
            kind=self.kind,
        )
        is_public = forms not in (Form.PRIVATE, ELEMENTWISE) or name.startswith("__")
        entry = EntryPoint(operator, shown if is_public else None, creates=CREATES in forms)
        plain = function_for(entry, short, doc)
        entry = entry.but(plain=plain)
        functions = [path for path in paths if not path.startswith("Tensor.")]
        methods = [path.rpartition(".")[2] for path in functions if path is paths[0] or "." not in path]

        members = [path for path in paths if path not in functions]
        if METHOD in forms or PROPERTY in forms:
            members += [f"Tensor.{method}" for method in methods]
        if PROPERTY in forms:
            member = property(plain, doc=doc)
            for path in members:
                publish(path, member)
        else:
            _publish_entry(members, plain)
        if FUNCTION in forms:
            function = plain
            if OUT in forms or INPLACE_ARGUMENT in forms:
                extended = entry.but(takes_out=OUT in forms, takes_inplace=INPLACE_ARGUMENT in forms)
                function = function_for(extended, short, doc)
            _publish_entry(functions, function)
        has_in_place_method = INPLACE in forms or INPLACE_VIEW in forms
        if has_in_place_method or INPLACE_FUNCTION in forms:
            call = Call.INPLACE_VIEW if INPLACE_VIEW in forms else Call.INPLACE
            in_place = function_for(
                entry.but(name=f"{name}_", call=call), f"{short}_", f"`{short}`, in place."
            )
            if has_in_place_method:
                _publish_entry([f"Tensor.{method}_" for method in methods], in_place)
            if INPLACE_FUNCTION in forms:
                homes = ("", "nn.functional")
                _publish_entry([f"{p}_" for p in functions if p.rpartition(".")[0] in homes], in_place)
        if self.symbol:
            self._declare_infix(entry.but(infix=True), self.symbol, doc)
        return plain

    def _declare_infix(self, entry: EntryPoint, symbol: str, doc: str | None) -> None:
        word = _INFIX.get(symbol) or _COMPARISONS[symbol]
        entries = {f"__{word}__": entry}
        if symbol in _INFIX:
            entries[f"__r{word}__"] = entry.but(reflected=True)
            if INPLACE in self.forms:
                entries[f"__i{word}__"] = entry.but(name=f"{entry.name}_", call=Call.INPLACE)
        for method, each in entries.items():
            _publish_entry([f"Tensor.{method}"], function_for(each, method, doc))


class primitive(_Declaration):
    """An operator whose body is its rule: it checks dtypes and shapes, and returns a `Plan`.

    The body sees no data. Its tensors are stand-ins, and a number given for a tensor parameter is 1 of
    the same type. It runs once for each combination of specs and other arguments, which must be hashable.
    """

    @overload
    def __call__(self, rule: Callable[P, Plan]) -> Callable[P, Tensor]: ...
    @overload
    def __call__(self, rule: Callable[P, Plans]) -> Callable[P, tuple[Tensor, ...]]: ...
    def __call__(self, rule: Callable[..., Any]) -> Callable[..., Any]:
        return self._declare(rule, is_primitive=True)


class composite(_Declaration):
    """An operator written in other operators, which give it its gradient and its static rule."""

    def __call__(self, definition: Callable[P, R]) -> Callable[P, R]:
        return cast(Callable[P, R], self._declare(definition, is_primitive=False))
