"""Annotations: sizes are put in normal form as they are read, so that mypy's own subtyping compares them."""

from __future__ import annotations

from typing import cast

from mypy.nodes import TypeAlias, TypeInfo
from mypy.plugin import AnalyzeTypeContext
from mypy.semanal_shared import has_placeholder
from mypy.typeanal import TypeAnalyser
from mypy.types import (
    AnyType,
    CallableType,
    Instance,
    LiteralType,
    NoneType,
    ProperType,
    TupleType,
    Type,
    TypeOfAny,
    TypeVarType,
    flatten_nested_unions,
    get_proper_type,
)

from .. import names
from ..abstract.values import EVERY_DTYPE, TensorValue
from ..translate import symbols
from ..translate.reading import read_axes, read_size, read_tensor
from ..translate.signatures import normalised, walk
from ..translate.writing import literal, write_declared, write_size, write_tensor
from .sites import CODES


def _is_size(argument: Type) -> bool:
    size = get_proper_type(argument)
    if isinstance(size, LiteralType):
        return type(size.value) is int and size.value >= 0
    if isinstance(size, Instance):
        return size.type.has_base("builtins.int") or size.type.fullname in (*names.ARITHMETIC, names.UNKNOWN)
    return not isinstance(size, (NoneType, TupleType, CallableType))


def analysed(info: TypeInfo, hook: AnalyzeTypeContext) -> ProperType:
    """What mypy would make of the annotation, if it named that class."""
    analyser, written = cast(TypeAnalyser, hook.api), hook.type
    held = analyser.analyze_type_with_type_info(info, written.args, written, written.empty_tuple_index)
    return get_proper_type(held)


def require_sizes(held: Instance, hook: AnalyzeTypeContext) -> None:
    for place, argument in enumerate(held.args, 1):
        if not _is_size(argument):
            message = (
                f"argument {place} of {held.type.name} is no size; use a TypeVar, NewType, Literal or Any"
            )
            hook.api.fail(message, hook.context, code=CODES["shape"])


def sized_class(info: TypeInfo, hook: AnalyzeTypeContext) -> Type:
    analyser, written = cast(TypeAnalyser, hook.api), hook.type
    held = analysed(info, hook)
    # The stubs define these classes in terms of each other, and a bare alias takes its arguments later.
    is_bare = not written.args and not written.empty_tuple_index
    if (
        names.is_library(analyser.cur_mod_node.fullname)
        or not isinstance(held, Instance)
        or has_placeholder(held)
    ):
        return held
    if is_bare and analyser.nesting_level and not analyser.defining_alias and (tensor := read_tensor(held)):
        # Containers are invariant, so a `list[Tensor]` would take no list of tensors whose shape is known.
        return write_tensor(tensor) if names.DECLARED[info.fullname].rank is None else normalised(held)
    if is_bare and not held.args:
        return held
    if info.fullname not in names.ARITHMETIC:
        require_sizes(held, hook)
    if not info.has_type_var_tuple_type and len(held.args) != len(info.type_vars):
        return held
    normal = write_size(read_size(held)) if info.fullname in names.ARITHMETIC else normalised(held)
    normal.set_line(written)
    return normal


def tensor_of(hook: AnalyzeTypeContext) -> Type:
    """A class of the family that bounds the dtype variable, marked with the variable's name.

    So any result of that family fits it, and whether the dtype is really kept is the follower's to say.
    """
    analyser, written = cast(TypeAnalyser, hook.api), hook.type
    info = symbols.find(names.TENSOR)
    if not written.args or not isinstance(info, TypeInfo):
        return symbols.instance(names.ANY_TENSOR)
    first, *sizes = written.args
    dtype = get_proper_type(analyser.anal_type(first))
    held = get_proper_type(analyser.analyze_type_with_type_info(info, sizes, written, not sizes))
    bounds = (dtype.values or [dtype.upper_bound]) if isinstance(dtype, TypeVarType) else [dtype]
    if any(map(has_placeholder, (held, *bounds))):
        analyser.api.defer(written)
        return AnyType(TypeOfAny.special_form)
    assert isinstance(held, Instance)
    require_sizes(held, hook)
    families = [read_tensor(each) for each in flatten_nested_unions(bounds)]
    if None in families and not isinstance(dtype, (TypeVarType, AnyType)):
        message = "the first argument of TensorOf is no dtype; use a TypeVar that is bounded by a family"
        hook.api.fail(message, hook.context, code=CODES["dtype"])
    # An alias's variable is replaced later, and its name with it.
    if isinstance(dtype, TypeVarType) and analyser.defining_alias:
        return write_tensor(TensorValue(shape=read_axes(held.args)))
    dtypes = frozenset().union(*(each.dtypes if each else EVERY_DTYPE for each in families))
    result = write_declared(TensorValue(dtypes, read_axes(held.args)))
    result.set_line(written)
    return (
        result.copy_with_extra_attr(names.DTYPE_VARIABLE, literal(dtype.name))
        if isinstance(dtype, TypeVarType)
        else result
    )


# The aliases being analysed, for which mypy's own analysis must not come back here.
_open_aliases: set[str] = set()


def has_arithmetic(alias: TypeAlias) -> bool:
    if not alias.alias_tvars or alias.fullname in _open_aliases or has_placeholder(alias.target):
        return False
    return any(
        isinstance(each, Instance) and each.type.fullname in names.ARITHMETIC for each in walk(alias.target)
    )


def sized_alias(fullname: str, hook: AnalyzeTypeContext) -> Type:
    """Putting arguments into an alias can leave arithmetic that is no longer in normal form."""
    _open_aliases.add(fullname)
    try:
        held = cast(TypeAnalyser, hook.api).visit_unbound_type_nonoptional(hook.type, False)
    finally:
        _open_aliases.discard(fullname)
    return normalised(held) if hook.type.args and not has_placeholder(held) else held


def dim(hook: AnalyzeTypeContext) -> Type:
    analyser, written = cast(TypeAnalyser, hook.api), hook.type
    info = symbols.find(names.DIM)
    if len(written.args) != 1:
        if written.args:
            hook.api.fail("Dim takes one size", hook.context, code=CODES["shape"])
        return hook.api.named_type("builtins.int", [])
    if not isinstance(info, TypeInfo):
        if not analyser.api.final_iteration:
            analyser.api.record_incomplete_ref()
        return AnyType(TypeOfAny.special_form)
    held = Instance(info, [hook.api.analyze_type(written.args[0])], written.line)
    return (
        held
        if has_placeholder(held) or names.is_library(analyser.cur_mod_node.fullname)
        else normalised(held)
    )
