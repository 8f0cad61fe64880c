"""Matches a call's arguments to a signature, which gives the solver its facts."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from mypy import nodes
from mypy.erasetype import erase_typevars
from mypy.errorcodes import ARG_TYPE
from mypy.maptype import map_instance_to_supertype
from mypy.messages import format_type_distinctly
from mypy.subtypes import is_subtype
from mypy.typeops import tuple_fallback
from mypy.types import (
    AnyType,
    Instance,
    NoneType,
    TupleType,
    Type,
    TypeVarLikeType,
    TypeVarType,
    UnionType,
    UnpackType,
    flatten_nested_unions,
    get_proper_type,
    has_recursive_types,
)
from mypy.types_utils import remove_optional

from typedtensor._rules.dtypes import DType
from typedtensor._rules.errors import DTypeError, ShapeError, TensorError
from typedtensor._rules.runs import Axis, Sizes, show_sizes
from typedtensor._rules.solver import Conflict, Fact, Known, Place, shape_facts, size_facts, solve

from .. import names
from ..abstract.values import EVERY_DTYPE, Either, TensorValue, as_size
from ..translate.reading import dtype_variable, read, read_axes, read_size, read_tensor
from ..translate.signatures import erased, holds_sizes, size_places
from ..translate.writing import ANY
from .sites import Argument, Site


def _either(dtypes: frozenset[DType]) -> str:
    return " or ".join(sorted(dtype.name for dtype in dtypes))


@dataclass
class Binding:
    site: Site
    variables: Sequence[TypeVarLikeType]
    facts: list[Fact] = field(default_factory=list)
    # What each variable of a `TensorOf` may still be, by its name.
    dtypes: dict[str, frozenset[DType]] = field(default_factory=dict)
    dtype_error: DTypeError | None = None

    def solved(self) -> Known | TensorError:
        try:
            return self.dtype_error or solve(self.facts, variables=self.variables)
        except Conflict as conflict:
            return ShapeError(conflict.fault)

    def add(self, name: str, parameter: Type, argument: Argument) -> None:
        formal, actual = get_proper_type(parameter), get_proper_type(argument.type)
        if isinstance(actual, AnyType) or has_recursive_types(parameter):
            return
        is_dim = isinstance(formal, Instance) and formal.type.fullname == names.DIM
        if is_dim or (isinstance(formal, TypeVarType) and formal in self.variables):
            self._add_size(name, read_size(formal), as_size(self.site.value(argument)))
        elif not holds_sizes(formal):
            return
        elif isinstance(formal, UnionType):
            self._add_union(name, formal, argument)
        elif wanted := read_tensor(formal):
            if isinstance(given := read(actual), TensorValue):
                self._add_dtypes(name, dtype_variable(formal), wanted.dtypes, given.dtypes)
                self._add_shape(name, wanted.shape, given.shape)
        elif isinstance(formal, TupleType) and isinstance(actual, TupleType):
            if len(formal.items) == len(actual.items):
                for each, item in zip(formal.items, self._items(argument)):
                    self.add(name, each, item)
        elif isinstance(formal, Instance):
            self._add_instance(name, formal, argument)

    def _add_size(self, name: str, wanted: Axis, given: Axis) -> None:
        self.facts += size_facts(wanted, given, Place(name, str(wanted), str(given)))

    def _add_shape(self, name: str, wanted: Sizes, given: Sizes) -> None:
        self.facts += shape_facts(wanted, given, Place(name, show_sizes(wanted, "?"), show_sizes(given, "?")))

    def _add_dtypes(
        self, name: str, variable: str | None, wanted: frozenset[DType], given: frozenset[DType]
    ) -> None:
        wanted = self.dtypes.get(variable or "", wanted)
        if wanted.isdisjoint(given):
            expected = f"{variable} = " * (variable in self.dtypes) + _either(wanted)
            message = f"{name} must be {expected}, not {_either(given)}"
            self.dtype_error = self.dtype_error or DTypeError(message)
        elif variable and given != EVERY_DTYPE:
            self.dtypes[variable] = wanted & given

    def _items(self, argument: Argument) -> list[Argument]:
        """The items of a list or tuple, which say more than the type that they join to."""
        expression, actual = argument.expression, get_proper_type(argument.type)
        items = expression.items if isinstance(expression, (nodes.ListExpr, nodes.TupleExpr)) else []
        if items and not any(isinstance(item, nodes.StarExpr) for item in items):
            return [Argument(self.site.checker.lookup_type_or_none(item) or ANY, item) for item in items]
        return [Argument(item) for item in actual.items] if isinstance(actual, TupleType) else []

    def _add_instance(self, name: str, formal: Instance, argument: Argument) -> None:
        actual = get_proper_type(argument.type)
        places = size_places(formal)
        if not places and len(formal.args) == 1 and (items := self._items(argument)):
            for item in items:
                self._add_item(name, formal.args[0], item)
            return
        actual = tuple_fallback(actual) if isinstance(actual, TupleType) else actual
        if not (isinstance(actual, Instance) and actual.type.has_base(formal.type.fullname)):
            return
        given = map_instance_to_supertype(actual, formal.type).args
        if places and formal.type.has_type_var_tuple_type:
            self._add_shape(name, read_axes(formal.args), read_axes(given))
            return
        for place, (wanted, held) in enumerate(zip(formal.args, given)):
            if place in places:
                where = f"the {formal.type.type_vars[place]} of {name}"
                self._add_size(where, read_size(wanted), read_size(held))
            else:
                self._add_item(name, wanted, Argument(held))

    def _add_item(self, name: str, formal: Type, item: Argument) -> None:
        """mypy was told that a container's items could be anything, so their class is checked here."""
        if isinstance(formal, UnpackType) or isinstance(item.type, UnpackType):
            return
        if holds_sizes(formal) and not is_subtype(item.type, erase_typevars(erased(formal))):
            wanted, found = format_type_distinctly(formal, item.type, options=self.site.checker.options)
            message = f"The items of {name} must be {wanted}, not {found}"
            self.site.checker.fail(message, self.site.context, code=ARG_TYPE)
        self.add(name, formal, item)

    def _add_union(self, name: str, formal: UnionType, argument: Argument) -> None:
        """Binds by the one member that fits. If several could, nothing is known."""
        held = remove_optional(argument.type)
        if isinstance(get_proper_type(argument.type), NoneType) or isinstance(read(held), Either):
            return
        argument, trials = argument._replace(type=held), []
        for candidate in flatten_nested_unions(formal.items):
            if not is_subtype(held, erase_typevars(erased(candidate))):
                continue
            trial = Binding(self.site, self.variables)
            with self.site.checker.msg.filter_errors() as watcher:
                trial.add(name, candidate, argument)
            if not watcher.has_new_errors():
                faults = isinstance(trial.solved(), TensorError) + (trial.dtype_error is not None)
                trials.append((faults, candidate))
        if trials and sum(not faults for faults, _ in trials) <= 1:
            self.add(name, min(trials, key=lambda trial: trial[0])[1], argument)
