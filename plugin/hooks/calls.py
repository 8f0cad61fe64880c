"""Calls of the user's own functions, methods and classes.

mypy's solver cannot do arithmetic, and widens literals. So the signature hook hides the sizes from it,
and the result hook binds them.
"""

from __future__ import annotations

from dataclasses import dataclass

from mypy import nodes
from mypy.erasetype import erase_typevars
from mypy.errorcodes import ARG_TYPE
from mypy.expandtype import expand_type, freshen_function_type_vars
from mypy.maptype import map_instance_to_supertype
from mypy.messages import format_type_distinctly
from mypy.plugin import FunctionSigContext, MethodSigContext
from mypy.subtypes import is_subtype
from mypy.typeops import freeze_all_type_vars, tuple_fallback
from mypy.types import (
    AnyType,
    CallableType,
    Instance,
    NoneType,
    TupleType,
    Type,
    TypeVarId,
    TypeVarLikeType,
    TypeVarTupleType,
    TypeVarType,
    UnionType,
    UnpackType,
    flatten_nested_unions,
    get_proper_type,
    has_recursive_types,
)
from mypy.types_utils import remove_optional

from typedtensor._rules.errors import DTypeError

from .. import names
from ..abstract.sizes import Binding
from ..abstract.values import ANY_RUN, Either, TensorValue, as_size
from ..translate.reading import read, read_axes, read_size, read_tensor
from ..translate.signatures import as_result, erased, holds_sizes, size_places, size_variables
from ..translate.writing import ANY, plain_tuple, write_axes, write_size
from .sites import AnyCall, Argument, Site

MAX_PENDING = 256


@dataclass
class Signature:
    """A signature whose size variables are its own, even in a recursive call."""

    declared: CallableType
    sizes: list[TypeVarLikeType]

    @classmethod
    def of(cls, declared: CallableType) -> Signature:
        declared = freshen_function_type_vars(declared.with_unpacked_kwargs().with_normalized_var_args())
        freeze_all_type_vars(declared)
        used = set(size_variables(declared))
        return cls(declared, [variable for variable in declared.variables if variable.id in used])

    def for_mypy(self) -> CallableType:
        unknown = self._solution(Binding(()), ANY)
        return self.declared.copy_modified(
            arg_types=[expand_type(erased(each), unknown) for each in self.declared.arg_types],
            variables=[variable for variable in self.declared.variables if variable not in self.sizes],
        )

    def _solution(self, binding: Binding, unknown: Type) -> dict[TypeVarId, Type]:
        solution: dict[TypeVarId, Type] = {}
        for variable in self.sizes:
            if isinstance(variable, TypeVarTupleType):
                solution[variable.id] = plain_tuple(write_axes(binding.runs.get(variable, [ANY_RUN])))
            else:
                solution[variable.id] = (
                    write_size(binding.sizes[variable]) if variable in binding.sizes else unknown
                )
        return solution

    def result(self, site: Site, columns: list[list[Argument]], returned: Type) -> Type:
        """Checks the arguments of each parameter, and fills the sizes that they bind into `returned`."""
        binding = Binding(self.sizes)
        for place, (formal, name, column) in enumerate(
            zip(self.declared.arg_types, self.declared.arg_names, columns)
        ):
            for argument in column:
                if not argument.kind.is_star():
                    _Matcher(site, binding, name or f"argument {place + 1}").match(formal, argument)
        binding.solve()
        for error in binding.errors[:1]:
            site.fail(error, f"{self.declared.name or 'call'}: ")
        if binding.errors:
            binding = Binding(())
        return as_result(expand_type(returned, self._solution(binding, write_size(None))))


@dataclass
class _Matcher:
    site: Site
    binding: Binding
    name: str

    def match(self, parameter: Type, argument: Argument) -> None:
        formal, actual = get_proper_type(parameter), get_proper_type(argument.type)
        if isinstance(actual, AnyType) or has_recursive_types(parameter):
            return
        if isinstance(formal, TypeVarType) and formal in self.binding.variables:
            self.binding.add_size(read_size(formal), as_size(self.site.value(argument)), self.name)
        elif not holds_sizes(formal):
            return
        elif isinstance(formal, UnionType):
            self._match_union(formal, argument)
        elif isinstance(formal, Instance) and formal.type.fullname == names.DIM:
            self.binding.add_size(read_size(formal), as_size(self.site.value(argument)), self.name)
        elif wanted := read_tensor(formal):
            given = read(actual)
            if isinstance(given, TensorValue):
                self.binding.add_tensor(wanted, given, self.name)
        elif isinstance(formal, TupleType) and isinstance(actual, TupleType):
            if len(formal.items) == len(actual.items):
                for each, item in zip(formal.items, self._items(argument)):
                    self.match(each, item)
        elif isinstance(formal, Instance):
            self._match_instance(formal, argument)

    def _items(self, argument: Argument) -> list[Argument]:
        """The items of a list or tuple, which say more than the type that they join to."""
        expression, actual = argument.expression, get_proper_type(argument.type)
        items = expression.items if isinstance(expression, (nodes.ListExpr, nodes.TupleExpr)) else []
        if items and not any(isinstance(item, nodes.StarExpr) for item in items):
            return [Argument(self.site.checker.lookup_type_or_none(item) or ANY, item) for item in items]
        return [Argument(item) for item in actual.items] if isinstance(actual, TupleType) else []

    def _match_instance(self, formal: Instance, argument: Argument) -> None:
        actual = get_proper_type(argument.type)
        places = size_places(formal)
        if not places and len(formal.args) == 1 and (items := self._items(argument)):
            for item in items:
                self._match_item(formal.args[0], item)
            return
        actual = tuple_fallback(actual) if isinstance(actual, TupleType) else actual
        if not (isinstance(actual, Instance) and actual.type.has_base(formal.type.fullname)):
            return
        given = map_instance_to_supertype(actual, formal.type).args
        if places and formal.type.has_type_var_tuple_type:
            self.binding.add_shape(read_axes(formal.args), read_axes(given), self.name)
            return
        for place, (wanted, held) in enumerate(zip(formal.args, given)):
            if place in places:
                where = f" in {formal.type.name}'s {formal.type.type_vars[place]}"
                self.binding.add_size(read_size(wanted), read_size(held), self.name, where)
            else:
                self._match_item(wanted, Argument(held))

    def _match_item(self, formal: Type, item: Argument) -> None:
        """mypy was told that a container's items could be anything, so their class is checked here."""
        if isinstance(formal, UnpackType) or isinstance(item.type, UnpackType):
            return
        if holds_sizes(formal) and not is_subtype(item.type, erase_typevars(erased(formal))):
            wanted, found = format_type_distinctly(formal, item.type, options=self.site.checker.options)
            message = f"The items of {self.name} must be {wanted}, not {found}"
            self.site.checker.fail(message, self.site.context, code=ARG_TYPE)
        self.match(formal, item)

    def _match_union(self, formal: UnionType, argument: Argument) -> None:
        """Binds by the one member that fits. If several could, nothing is known."""
        held = remove_optional(argument.type)
        if isinstance(get_proper_type(argument.type), NoneType) or isinstance(read(held), Either):
            return
        candidates = [
            each
            for each in flatten_nested_unions(formal.items)
            if is_subtype(held, erase_typevars(erased(each)))
        ]
        trials = []
        for candidate in candidates:
            trial = Binding(self.binding.variables)
            with self.site.checker.msg.filter_errors() as watcher:
                _Matcher(self.site, trial, self.name).match(candidate, argument._replace(type=held))
            trial.solve()
            if not watcher.has_new_errors():
                trials.append(
                    (len(trial.errors) + any(isinstance(e, DTypeError) for e in trial.errors), candidate)
                )
        fitting = [candidate for faults, candidate in trials if not faults]
        if trials and len(fitting) <= 1:
            self.match(min(trials, key=lambda trial: trial[0])[1], argument._replace(type=held))


# From the signature hook of a call to its result hook, by the id of the call's node.
_pending: dict[int, tuple[nodes.Context, Signature]] = {}


def hide_sizes(
    hook: FunctionSigContext | MethodSigContext, declared: CallableType | None = None
) -> CallableType:
    declared = declared or hook.default_signature
    _pending.pop(id(hook.context), None)
    if not holds_sizes(declared) or _is_overload(declared):
        return declared
    if len(_pending) > MAX_PENDING:
        del _pending[next(iter(_pending))]
    signature = Signature.of(declared)
    _pending[id(hook.context)] = hook.context, signature
    return signature.for_mypy()


def _is_overload(declared: CallableType) -> bool:
    """For a nested function or a `forward`, which cannot be looked up by name."""
    definition = declared.definition
    definition = definition.func if isinstance(definition, nodes.Decorator) else definition
    return isinstance(definition, nodes.FuncDef) and definition.is_overload


def bind_sizes(hook: AnyCall) -> Type:
    _, signature = _pending.get(id(hook.context), (None, None))
    if signature is None or signature.declared.arg_names != hook.callee_arg_names:
        return as_result(hook.default_return_type)
    columns = [
        [Argument(*each) for each in zip(types, expressions, kinds)]
        for types, expressions, kinds in zip(hook.arg_types, hook.args, hook.arg_kinds)
    ]
    return signature.result(Site.of(hook), columns, hook.default_return_type)
