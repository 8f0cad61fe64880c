"""Where sizes occur in a type, and what mypy should see in their place."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping

from mypy.nodes import Decorator, FuncBase, MypyFile, SymbolNode, TypeInfo, Var
from mypy.types import (
    AnyType,
    CallableType,
    Instance,
    Overloaded,
    ProperType,
    TupleType,
    Type,
    TypeType,
    TypeVarId,
    TypeVarLikeType,
    UnionType,
    UnpackType,
    get_proper_type,
    has_recursive_types,
)
from mypy.typevars import fill_typevars_with_any

from typedtensor._rules.dtypes import DType

from .. import names
from ..abstract.values import ANY_RUN, EVERY_DTYPE, TensorValue
from . import symbols
from .reading import dtype_variable, read_size, read_tensor
from .writing import ANY, write_axes, write_declared, write_dim, write_size, write_tensor

_SIZED = frozenset((names.DIM, names.SHAPE, *names.ARITHMETIC))


def declared_type(node: SymbolNode | None) -> Type | None:
    if isinstance(node, Decorator):
        return node.var.type or node.func.type
    return node.type if isinstance(node, (Var, FuncBase)) else None


def _parts(held: ProperType) -> list[Type]:
    if isinstance(held, Instance):
        return list(held.args)
    if isinstance(held, TupleType):
        return [*held.items, held.partial_fallback]
    if isinstance(held, (UnionType, Overloaded)):
        return list(held.items)
    if isinstance(held, CallableType):
        return [*held.arg_types, held.ret_type]
    return [held.type] if isinstance(held, UnpackType) else [held.item] if isinstance(held, TypeType) else []


def walk(held: Type) -> Iterator[ProperType]:
    """A type and everything inside it. A recursive alias is passed over."""
    if not getattr(held, "is_recursive", False):
        yield (proper := get_proper_type(held))
        for part in _parts(proper):
            yield from walk(part)


def _imports_library(module: MypyFile) -> bool:
    return any((each.fullname or "").startswith("typedtensor") for each in module.names.values())


def _unused_variables(info: TypeInfo, declared: list[Type]) -> set[TypeVarId]:
    """Those that occur in the class's own type alone, as do the sizes of PyTorch's tensors."""
    parts = [part for each in declared for part in walk(each)]
    uses = Counter(part.id for part in parts if isinstance(part, TypeVarLikeType))
    own = [each for part in parts if isinstance(part, Instance) and part.type is info for each in walk(part)]
    uses.subtract(each.id for each in own if isinstance(each, TypeVarLikeType))
    return {variable.id for variable in info.defn.type_vars if uses[variable.id] <= 0}


def _find_size_parameters(info: TypeInfo) -> frozenset[int]:
    owner = symbols.module(info.module_name)
    if owner is None or (owner.is_stub and not names.is_library(info.fullname)):
        return frozenset()
    members = [symbol.node for symbol in info.names.values()]
    declared = [declared_type(each) for each in members if not (isinstance(each, Var) and each.is_inferred)]
    found = {
        variable for each in (*declared, *info.bases) if each is not None for variable in size_variables(each)
    }
    if _imports_library(owner):
        found |= _unused_variables(info, [*filter(None, declared), *info.bases])
    is_layer = names.is_library(info.fullname)
    return frozenset(
        place
        for place, variable in enumerate(info.defn.type_vars)
        if variable.id in found or (is_layer and variable.name == names.SETTINGS)
    )


_size_parameters = symbols.ByIdentity[TypeInfo, frozenset[int]](
    _find_size_parameters, lambda i: i.names, frozenset()
)


def size_places(held: Instance) -> frozenset[int]:
    """Which of an instance's type arguments are sizes."""
    if not held.args:
        return frozenset()
    if held.type.fullname in _SIZED or held.type.fullname in names.TENSOR_CLASSES:
        return frozenset(range(len(held.args)))
    places = _size_parameters(held.type)
    if places and held.type.has_type_var_tuple_type:
        return frozenset(range(len(held.args)))
    return places


def size_variables(held: Type) -> Iterator[TypeVarId]:
    for each in walk(held):
        if isinstance(each, Instance):
            for place in size_places(each):
                yield from (part.id for part in walk(each.args[place]) if isinstance(part, TypeVarLikeType))


def holds_sizes(held: Type | None) -> bool:
    return held is not None and any(
        isinstance(each, Instance) and (each.type.has_base(names.TENSOR) or size_places(each))
        for each in walk(held)
    )


def _rebuilt(held: Type, change: Callable[[Instance], Type | None]) -> Type:
    """`held` with each outermost instance replaced for which `change` has an answer."""
    if has_recursive_types(held) or not holds_sizes(held):
        return held
    proper = get_proper_type(held)
    if isinstance(proper, Instance):
        return change(proper) or proper.copy_modified(args=[_rebuilt(each, change) for each in proper.args])
    parts = [_rebuilt(each, change) for each in _parts(proper)]
    if isinstance(proper, TupleType):
        fallback = get_proper_type(parts.pop())
        return TupleType(parts, fallback if isinstance(fallback, Instance) else proper.partial_fallback)
    if isinstance(proper, UnionType):
        return UnionType.make_union(parts)
    if isinstance(proper, CallableType):
        return proper.copy_modified(arg_types=parts[:-1], ret_type=parts[-1])
    if isinstance(proper, TypeType):
        return TypeType.make_normalized(parts[0])
    return UnpackType(parts[0]) if isinstance(proper, UnpackType) else held


def _with_sizes(
    held: Instance, write: Callable[[Type], Type], change: Callable[[Instance], Type | None]
) -> Instance:
    places = size_places(held)
    return held.copy_modified(
        args=[write(a) if i in places else _rebuilt(a, change) for i, a in enumerate(held.args)]
    )


def _any_size(size: Type) -> Type:
    return write_axes([ANY_RUN])[0] if isinstance(size, UnpackType) else ANY


def _erase(held: Instance) -> Type:
    is_variadic = held.type.has_type_var_tuple_type and size_places(held)
    if held.type.fullname in names.TENSOR_CLASSES or held.type.fullname == names.DIM:
        return ANY
    return fill_typevars_with_any(held.type) if is_variadic else _with_sizes(held, _any_size, _erase)


def erased(parameter: Type) -> Type:
    """A parameter's type without its dtypes and sizes, which the plugin checks instead of mypy."""
    proper = get_proper_type(parameter)
    if isinstance(proper, UnionType) and not has_recursive_types(parameter):
        return UnionType.make_union([erased(each) for each in proper.items])
    if isinstance(proper, Instance) and proper.type.fullname in names.TENSOR_CLASSES:
        return symbols.instance(names.TENSOR, write_axes([ANY_RUN]))
    if isinstance(proper, Instance) and proper.type.fullname == names.DIM:
        return symbols.instance("builtins.int")
    return _rebuilt(parameter, _erase)


def _normal_size(size: Type) -> Type:
    proper = get_proper_type(size)
    if isinstance(proper, UnpackType):
        return size
    # A layer's settings are a tuple of values.
    return (
        _rebuilt(size, _normalise)
        if isinstance(proper, (TupleType, AnyType))
        else write_size(read_size(size))
    )


def _normalise(held: Instance) -> Type:
    if held.type.fullname in names.DECLARED and (tensor := read_tensor(held)):
        return write_declared(tensor)
    if held.type.fullname == names.DIM:
        return write_dim(read_size(held))
    return _with_sizes(held, _normal_size, _normalise)


def normalised(held: Type) -> Type:
    """`held` with every size in its normal form, so that mypy finds equal sizes equal."""
    return _rebuilt(held, _normalise)


def with_dtypes(held: Type, bound: Mapping[str, frozenset[DType]]) -> Type:
    """`held` with the dtypes of each `TensorOf` filled in, or unknown if its variable is not bound."""

    def fill(each: Instance) -> Type | None:
        name, tensor = dtype_variable(each), read_tensor(each)
        return (
            write_tensor(TensorValue(bound.get(name, EVERY_DTYPE), tensor.shape)) if name and tensor else None
        )

    return _rebuilt(held, fill) if any(map(dtype_variable, walk(held))) else held


def as_result(held: Type) -> Type:
    """Like `normalised`, and a tensor of unknown dtype or rank becomes assignable to what it could be."""
    proper = get_proper_type(held)
    if has_recursive_types(held):
        return held
    if (
        isinstance(proper, Instance)
        and proper.type.fullname in names.DECLARED
        and (tensor := read_tensor(proper))
    ):
        return write_tensor(tensor)
    if isinstance(proper, UnionType):
        return UnionType.make_union([as_result(each) for each in proper.items])
    if isinstance(proper, TupleType) and holds_sizes(proper):
        normal = get_proper_type(normalised(proper))
        assert isinstance(normal, TupleType)
        return normal.copy_modified(items=[as_result(each) for each in proper.items])
    return normalised(held)


def blurred(held: Type) -> Type:
    """`held` with nothing known of its dtypes and sizes."""

    def blur(each: Instance) -> Type:
        if each.type.fullname in names.TENSOR_CLASSES:
            return symbols.instance(names.ANY_TENSOR)
        if each.type.fullname == names.DIM:
            return symbols.instance("builtins.int")
        if each.type.has_base(names.TENSOR) or each.type.has_type_var_tuple_type:
            return fill_typevars_with_any(each.type)
        return _with_sizes(each, _any_size, blur)

    proper = get_proper_type(held)
    if isinstance(proper, Instance) and proper.type.fullname in names.PARAMETERS:
        return symbols.instance(names.PARAMETER)
    return _rebuilt(held, blur)
