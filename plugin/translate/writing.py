"""From abstract values to mypy's types."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import reduce

from mypy.nodes import TypeInfo
from mypy.types import (
    AnyType,
    Instance,
    LiteralType,
    NoneType,
    TupleType,
    Type,
    TypeOfAny,
    TypeVarTupleType,
    TypeVarType,
    UnionType,
    UnpackType,
    get_proper_type,
)

from typedtensor._core.tensor.hierarchy import RANKS
from typedtensor._core.tensor.spec import Size
from typedtensor._rules.dtypes import DType
from typedtensor._rules.symbolic import Atom, Quotient, terms_of

from .. import names
from ..abstract.values import (
    ANY_RUN,
    Axis,
    Constant,
    Either,
    Items,
    Layer,
    Many,
    Number,
    Run,
    SomeDType,
    Starred,
    TensorValue,
    Value,
    any_item,
    as_size,
    shape_axes,
)
from .layers import layer_class, settings_of
from .reading import read_tensor
from .symbols import find, instance

ANY = AnyType(TypeOfAny.special_form)
# With only these to set, a layer's default settings need not be written out.
_INCIDENTAL = frozenset(("bias", "dtype"))


class _Nameless(Exception):
    """A size holds a symbol that no type stands for."""


def literal(value: bool | float | str) -> LiteralType:
    return LiteralType(value, instance(f"builtins.{type(value).__name__}"))


def plain_tuple(items: Sequence[Type]) -> TupleType:
    return TupleType(list(items), instance("builtins.tuple", [ANY]))


def _atom(atom: Atom) -> Type:
    if isinstance(atom, Quotient):
        return instance(names.DIV, [_polynomial(atom.numerator), _polynomial(atom.denominator)])
    if not isinstance(atom.identity, Type):
        raise _Nameless
    return atom.identity


def _polynomial(size: int) -> Type:
    if type(size) is int:
        return literal(size)
    total: Type | None = None
    for monomial, scale in sorted(terms_of(size), key=lambda term: term[1] < 0):
        shown = scale if total is None else abs(scale)
        factors = [*([literal(shown)] if shown != 1 or not monomial else []), *map(_atom, monomial)]
        term = reduce(lambda left, right: instance(names.MUL, [left, right]), factors)
        total = term if total is None else instance(names.ADD if scale > 0 else names.SUB, [total, term])
    assert total is not None
    return total


def write_size(size: int | None) -> Type:
    try:
        return instance(names.UNKNOWN) if size is None else _polynomial(size)
    except _Nameless:
        return instance(names.UNKNOWN)


def write_dim(size: int | None) -> Type:
    argument = write_size(size)
    is_unknown = isinstance(argument, Instance) and argument.type.fullname == names.UNKNOWN
    return instance("builtins.int") if is_unknown else instance(names.DIM, [argument])


def write_axes(shape: Iterable[Axis]) -> list[Type]:
    def write_run(run: Run) -> Type:
        if isinstance(run.origin, TypeVarType):
            return run.origin
        return UnpackType(
            run.origin if isinstance(run.origin, TypeVarTupleType) else instance("builtins.tuple", [ANY])
        )

    return [write_run(axis) if isinstance(axis, Run) else write_size(axis) for axis in shape]


def _has_nameless_run(shape: tuple[Axis, ...]) -> bool:
    runs = [axis for axis in shape if isinstance(axis, Run)]
    return len(runs) > 1 or any(not isinstance(run.origin, TypeVarTupleType) for run in runs)


def rank_of(shape: tuple[Axis, ...]) -> int | None:
    """The rank, if it has classes of its own."""
    return len(shape) if len(shape) in RANKS and not any(isinstance(axis, Run) for axis in shape) else None


def write_declared(tensor: TensorValue) -> Instance:
    """The class that a user would write."""
    return instance(
        names.declared_name(names.family_of(tensor.dtypes), rank_of(tensor.shape)), write_axes(tensor.shape)
    )


def write_tensor(tensor: TensorValue) -> Type:
    """The type of a result. What is unknown of it does not stand in the way of an assignment."""
    family, rank = names.family_of(tensor.dtypes), rank_of(tensor.shape)
    match tensor.shape:
        case (Run(origin=TypeVarType() as variable, bound=tuple() as shape),):
            bound = read_tensor(variable)
            return (
                variable
                if bound and tensor.dtypes <= bound.dtypes
                else write_tensor(TensorValue(tensor.dtypes, shape))
            )
    if _has_nameless_run(tensor.shape):
        return instance(names.any_rank_name(family))
    if family is names.EVERY_DTYPE and len(tensor.dtypes) > 1:
        return instance(names.any_dtype_name(rank), [] if rank is None else write_axes(tensor.shape))
    return write_declared(tensor)


def write_parameter(tensor: TensorValue) -> Type | None:
    family, rank = names.family_of(tensor.dtypes), rank_of(tensor.shape)
    if rank is None or family not in names.PARAMETER_FAMILIES:
        return None
    return instance(names.parameter_name(family, rank), write_axes(tensor.shape))


def write_shape(shape: tuple[Axis, ...], *, as_tuple: bool = True) -> Type:
    """mypy unpacks and indexes a tuple type exactly, but a slice of one loses the methods of `Size`."""
    runs = sum(isinstance(axis, Run) for axis in shape)
    if runs or not as_tuple:
        return instance(names.SHAPE, write_axes([ANY_RUN] if runs > 1 else shape))
    sizes = [write_dim(axis) for axis in shape if not isinstance(axis, Run)]
    return TupleType(sizes, instance(names.SHAPE, write_axes([ANY_RUN])))


def write(value: Value | Run | Starred, *, exactly: bool = False) -> Type | None:
    """The type of a value, or None if it says nothing. `exactly` keeps constants, to be read back later."""
    match value:
        case TensorValue():
            return write_tensor(value)
        case Constant(value=None):
            return NoneType()
        case Constant(value=DType(name=name)) if exactly:
            return literal(name)
        case Constant() if exactly and type(value.value) in (bool, int, float, str):
            return literal(value.value)
        case Constant() if value.kind is int:
            return write_dim(value.value)
        case Constant() | Number() if value.kind in (bool, int, float, complex):
            return instance(f"builtins.{value.kind.__name__}")
        case SomeDType() if exactly:
            return literal(next(iter(value.dtypes)).name) if len(value.dtypes) == 1 else instance(names.DTYPE)
        case Items() if value.kind is Size:
            return write_shape(shape_axes(value))
        case Many() if value.kind is Size:
            return write_shape((ANY_RUN,))
        case Items() | Many():
            return _write_sequence(value, exactly)
        case Either() if exactly:
            options = [write(each, exactly=True) for each in value.options]
            return UnionType.make_union([each or ANY for each in options])
    return None


def _write_sequence(value: Items | Many, exactly: bool) -> Type | None:
    is_list = value.kind is list and not exactly
    if isinstance(value, Many) or is_list:
        item = write(any_item(value), exactly=exactly)
        return item and instance("builtins.list" if is_list else "builtins.tuple", [item])
    items = [write(each, exactly=exactly) for each in value.items]
    if value.kind is slice or None in items:
        return None
    written = plain_tuple([each for each in items if each is not None])
    named = f"{names.STATIC}.{value.kind.__name__}"
    return (
        TupleType(written.items, instance(named))
        if hasattr(value.kind, "_fields") and find(named)
        else written
    )


def write_layer(info: TypeInfo, cls: type, arguments: Mapping[str, tuple[Value, Type | None]]) -> Instance:
    """The type of a layer built from `arguments`: the value of each, and its type if it was written out."""
    values = {each.name: arguments.get(each.name, (each.default, None)) for each in settings_of(cls)}
    sizes = {each.variable: as_size(values[each.name][0]) for each in reversed(settings_of(cls))}
    others = [setting.name for setting in settings_of(cls) if not setting.is_size]
    stored = [
        held if isinstance(value, Layer) and held else write(value, exactly=True) or ANY
        for value, held in map(values.__getitem__, others)
    ]
    is_plain = _INCIDENTAL.issuperset(others) and arguments.keys().isdisjoint(others)
    settings = ANY if is_plain else plain_tuple(stored)
    return Instance(
        info, [settings if v == names.SETTINGS else write_size(sizes.get(v)) for v in info.type_vars]
    )


def with_dtype(held: Instance, dtype: Value) -> Instance:
    """A layer, or a `Sequential` of layers, after its parameters were converted."""
    cls = layer_class(held.type)
    inner = [get_proper_type(each) for each in held.args]
    if cls is None or names.SETTINGS not in held.type.type_vars:
        parts = [with_dtype(each, dtype) if isinstance(each, Instance) else each for each in inner]
        return held.copy_modified(args=list(parts)) if names.is_library(held.type.fullname) else held
    others = [setting.name for setting in settings_of(cls) if not setting.is_size]
    stored = inner[-1].items if isinstance(inner[-1], TupleType) else [ANY] * len(others)
    changed = []
    for name, each in zip(others, map(get_proper_type, stored)):
        is_layer = isinstance(each, Instance) and each.type.has_base(names.MODULE)
        changed.append(
            write(dtype, exactly=True) or ANY
            if name == "dtype"
            else with_dtype(each, dtype)
            if is_layer and isinstance(each, Instance)
            else each
        )
    return held.copy_modified(args=[*held.args[:-1], plain_tuple(changed)])
