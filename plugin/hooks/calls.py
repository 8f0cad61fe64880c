"""Calls of the user's own functions, methods and classes.

mypy's solver cannot do arithmetic, and widens literals. So the signature hook hides the sizes from it,
and the result hook binds them.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, cast

from mypy import nodes
from mypy.checker import TypeChecker
from mypy.expandtype import expand_type, freshen_function_type_vars
from mypy.plugin import FunctionSigContext, MethodSigContext
from mypy.typeops import freeze_all_type_vars
from mypy.types import CallableType, Type, TypeVarId, TypeVarLikeType, TypeVarTupleType

from typedtensor._rules.errors import TensorError

from ..abstract.values import ANY_RUN, as_size
from ..translate.expressions import value_of
from ..translate.reading import dtype_variable, read_size
from ..translate.signatures import as_result, blurred, erased, holds_sizes, size_variables, walk, with_dtypes
from ..translate.writing import ANY, literal, plain_tuple, write_axes, write_size
from .binding import Binding
from .integers import is_dim
from .sites import AnyCall, Argument, Site

MAX_PENDING = 256


@dataclass
class Signature:
    """A signature whose size variables are its own, even in a recursive call."""

    declared: CallableType
    sizes: list[TypeVarLikeType]
    dtypes: list[TypeVarLikeType]

    @classmethod
    def of(cls, declared: CallableType) -> Signature:
        declared = freshen_function_type_vars(declared.with_unpacked_kwargs().with_normalized_var_args())
        freeze_all_type_vars(declared)
        used, parts = set(size_variables(declared)), list(walk(declared))
        # A variable that only a `TensorOf` names is no part of any parameter's type.
        whole = {part for each in declared.arg_types for part in walk(each) if part in declared.variables}
        named = set(map(dtype_variable, parts))
        return cls(
            declared,
            [variable for variable in declared.variables if variable.id in used],
            [variable for variable in declared.variables if variable.name in named and variable not in whole],
        )

    def for_mypy(self) -> CallableType:
        unknown = self._solution({}, ANY)
        return self.declared.copy_modified(
            arg_types=[expand_type(erased(each), unknown) for each in self.declared.arg_types],
            variables=[variable for variable in self.declared.variables if variable.id not in unknown],
        )

    def _solution(self, bound: Mapping[Any, Any], unknown: Type) -> dict[TypeVarId, Type]:
        solution: dict[TypeVarId, Type] = {variable.id: ANY for variable in self.dtypes}
        for variable in self.sizes:
            if isinstance(variable, TypeVarTupleType):
                solution[variable.id] = plain_tuple(write_axes(bound.get(variable, [ANY_RUN])))
            else:
                solution[variable.id] = write_size(bound[variable]) if variable in bound else unknown
        return solution

    def bind(self, site: Site, columns: list[list[Argument]]) -> Binding:
        """`columns` holds the arguments of each parameter."""
        binding = Binding(site, self.sizes)
        for place, (formal, name, column) in enumerate(
            zip(self.declared.arg_types, self.declared.arg_names, columns)
        ):
            for argument in column:
                if not argument.kind.is_star():
                    binding.add(name or f"argument {place + 1}", formal, argument)
        return binding

    def result(self, site: Site, columns: list[list[Argument]], returned: Type) -> Type:
        """Checks the arguments, and fills the sizes and dtypes that they bind into `returned`."""
        binding = self.bind(site, columns)
        known, dtypes = binding.solved(), binding.dtypes
        if isinstance(known, TensorError):
            site.fail(known, f"{self.declared.name or 'call'}: ")
            known, dtypes = {}, {}
        bound = {symbol.identity: value for symbol, value in known.items()}
        return as_result(with_dtypes(expand_type(returned, self._solution(bound, write_size(None))), dtypes))


# From the signature hook of a call to its result hook, by the id of the call's node.
_pending: dict[int, tuple[nodes.Context, Signature]] = {}


def hide_sizes(
    hook: FunctionSigContext | MethodSigContext, declared: CallableType | None = None
) -> CallableType:
    declared = declared or hook.default_signature
    _pending.pop(id(hook.context), None)
    if not holds_sizes(declared):
        return declared
    if _is_overload(declared):
        return overload_signature(hook, declared)
    if len(_pending) > MAX_PENDING:
        del _pending[next(iter(_pending))]
    signature = Signature.of(declared)
    _pending[id(hook.context)] = hook.context, signature
    return signature.for_mypy()


def overload_signature(
    hook: FunctionSigContext | MethodSigContext, declared: CallableType | None = None
) -> CallableType:
    """The result hook is not told which overload matched, so mypy chooses, and binds the sizes itself.

    It would take any int for a `Dim[Literal[3]]`, and so always choose the first.
    """
    declared, checker = declared or hook.default_signature, cast(TypeChecker, hook.api)
    parameters, returned = list(declared.arg_types), declared.ret_type
    for place, (formal, column) in enumerate(zip(declared.arg_types, hook.args)):
        wanted = read_size(formal) if is_dim(formal) else None
        if type(wanted) is int and len(column) == 1:
            with checker.msg.filter_errors():
                given = as_size(value_of(checker, column[0], checker.get_expression_type(column[0])))
            if type(given) is not int:
                returned = blurred(returned)
            elif given != wanted:
                parameters[place] = literal(wanted)
    return declared.copy_modified(arg_types=parameters, ret_type=returned)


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
