"""From mypy's types to abstract values."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import reduce
from typing import NamedTuple

from mypy.maptype import map_instance_to_supertype
from mypy.types import (
    Instance,
    LiteralType,
    NoneType,
    TupleType,
    Type,
    TypeVarTupleType,
    TypeVarType,
    UnionType,
    UnpackType,
    get_proper_type,
    has_recursive_types,
)

from typedtensor._backends.devices import META
from typedtensor._core.tensor.spec import Size
from typedtensor._ops.random.generator import default_generator
from typedtensor._rules.branching import Undecidable
from typedtensor._rules.symbolic import Symbol, divisors_in, is_symbolic, symbol, symbols_in
from typedtensor._rules.unknown import is_unknown

from .. import names
from ..abstract.values import (
    ANY_RUN,
    NONE,
    OPAQUE,
    Axis,
    Constant,
    Items,
    Layer,
    Many,
    Number,
    Run,
    SomeDType,
    Starred,
    TensorValue,
    Value,
    join,
    size_value,
)
from .layers import layer_class, library_base, settings_of, unknown_setting

_ARITHMETIC = dict(zip(names.ARITHMETIC, (operator.add, operator.sub, operator.mul, operator.floordiv)))
_SEQUENCES = {"builtins.tuple": tuple, "builtins.list": list, "typing.Sequence": list}
# By class, the narrowest first.
_PLAIN: dict[str, Value] = {
    **{f"builtins.{kind.__name__}": Number(kind) for kind in (bool, int, float, complex)},
    "numpy.bool": Number(bool),
    "numpy.integer": Number(int),
    "numpy.floating": Number(float),
    "builtins.slice": Items(slice, (Number(int), Number(int), Number(int))),
    "builtins.range": Many(list, Number(int)),
    "builtins.ellipsis": Constant(...),
    "types.EllipsisType": Constant(...),
    names.DTYPE: SomeDType(),
    names.DEVICE: Constant(META),
    f"{type(default_generator).__module__}.Generator": Constant(default_generator),
}


class Forgotten(NamedTuple):
    """Sizes that read as unknown."""

    symbols: frozenset[Symbol] = frozenset()
    # Of these symbols, only the quotients.
    divided: frozenset[Symbol] = frozenset()
    constants: frozenset[int] = frozenset()

    def __or__(self, other: Forgotten) -> Forgotten:
        return Forgotten(
            self.symbols | other.symbols, self.divided | other.divided, self.constants | other.constants
        )

    def covers(self, size: int) -> bool:
        if not is_symbolic(size):
            return size in self.constants
        return not symbols_in(size).isdisjoint(
            self.symbols | self.divided if divisors_in(size) else self.symbols
        )


_forgotten: ContextVar[Forgotten | None] = ContextVar("forgotten", default=None)


@contextmanager
def forgetting(sizes: Forgotten) -> Iterator[None]:
    token = _forgotten.set(sizes if any(sizes) else None)
    try:
        yield
    finally:
        _forgotten.reset(token)


def read_size(size: Type) -> int | None:
    """The size that a type argument stands for, or None if it is not known."""
    found, forgotten = _read_size(size), _forgotten.get()
    return None if found is None or (forgotten and forgotten.covers(found)) else found


def _read_size(size: Type) -> int | None:
    size = get_proper_type(size)
    if isinstance(size, Instance) and size.last_known_value is not None:
        size = size.last_known_value
    if isinstance(size, LiteralType):
        return size.value if type(size.value) is int else None
    if isinstance(size, TypeVarType):
        return symbol(size.name, size)
    if not isinstance(size, Instance):
        return None
    if size.type.is_newtype and size.type.has_base("builtins.int"):
        return symbol(size.type.name, size)
    if size.type.fullname == names.DIM:
        return read_size(size.args[0])
    if size.type.fullname in _ARITHMETIC and len(size.args) == 2:
        left, right = map(read_size, size.args)
        try:
            result = None if left is None or right is None else _ARITHMETIC[size.type.fullname](left, right)
        except (Undecidable, ZeroDivisionError):
            return None
        return None if is_unknown(result) else result
    return None


def read_axes(arguments: Iterable[Type]) -> tuple[Axis, ...]:
    axes: list[Axis] = []
    for argument in arguments:
        unpacked = get_proper_type(argument.type) if isinstance(argument, UnpackType) else None
        if unpacked is None:
            # In a `Shape`, a type variable that is bound to a tensor class stands for its whole shape.
            whole = read_tensor(argument) if isinstance(get_proper_type(argument), TypeVarType) else None
            axes += whole.shape if whole else [read_size(argument)]
        elif isinstance(unpacked, TupleType):
            axes += read_axes(unpacked.items)
        else:
            axes.append(Run(unpacked.name, unpacked) if isinstance(unpacked, TypeVarTupleType) else ANY_RUN)
    return tuple(axes)


def read_tensor(tensor: Type) -> TensorValue | None:
    tensor = get_proper_type(tensor)
    if isinstance(tensor, TypeVarType):
        bound = read_tensor(tensor.upper_bound)
        return bound and TensorValue(bound.dtypes, (Run(tensor.name, tensor, bound.shape),))
    if not (isinstance(tensor, Instance) and tensor.type.has_base(names.TENSOR)):
        return None
    info = next(base for base in tensor.type.mro if base.fullname in names.TENSOR_CLASSES)
    family, rank = names.TENSOR_CLASSES[info.fullname]
    arguments = tensor.args if info is tensor.type else map_instance_to_supertype(tensor, info).args
    shape = read_axes(arguments) if info.type_vars or rank == 0 else (ANY_RUN,)
    if rank is not None and len(shape) != rank:
        shape = (None,) * rank
    return TensorValue(frozenset(family.dtypes), shape)


def dtype_variable(tensor: Type) -> str | None:
    """The name of the `F` in a `TensorOf[F, ...]`, which to mypy is a class of the family that bounds `F`."""
    tensor = get_proper_type(tensor)
    marks = tensor.extra_attrs.attrs if isinstance(tensor, Instance) and tensor.extra_attrs else {}
    name = get_proper_type(marks.get(names.DTYPE_VARIABLE))
    return str(name.value) if isinstance(name, LiteralType) else None


def read(held: Type) -> Value:
    held = get_proper_type(held)
    if tensor := read_tensor(held):
        return tensor
    if isinstance(held, Instance) and held.last_known_value is not None:
        held = held.last_known_value
    if isinstance(held, LiteralType):
        return OPAQUE if held.is_enum_literal() else Constant(held.value)
    if isinstance(held, NoneType):
        return NONE
    if isinstance(held, UnionType):
        return reduce(join, map(read, held.relevant_items() or [NoneType()]))
    if isinstance(held, TypeVarType):
        return (
            size_value(read_size(held)) if read(held.upper_bound) == Number(int) else read(held.upper_bound)
        )
    if isinstance(held, TupleType) and not has_recursive_types(held):
        kind = Size if held.partial_fallback.type.fullname == names.SHAPE else tuple
        return Items(
            kind, tuple(Starred(read(i.type)) if isinstance(i, UnpackType) else read(i) for i in held.items)
        )
    return _read_instance(held) if isinstance(held, Instance) else OPAQUE


def _read_instance(held: Instance) -> Value:
    if held.type.fullname == names.SHAPE:
        return Items(Size, tuple(a if isinstance(a, Run) else size_value(a) for a in read_axes(held.args)))
    if held.type.fullname == names.DIM or (held.type.is_newtype and held.type.has_base("builtins.int")):
        return size_value(read_size(held))
    if held.type.has_base(names.MODULE):
        return read_layer(held) or OPAQUE
    for base in held.type.mro:
        if base.fullname in _PLAIN:
            return _PLAIN[base.fullname]
        if base.fullname in _SEQUENCES and held.type.fullname not in ("builtins.str", "builtins.bytes"):
            item = map_instance_to_supertype(held, base).args[0]
            return OPAQUE if has_recursive_types(item) else Many(_SEQUENCES[base.fullname], read(item))
    return OPAQUE


def read_layer(held: Instance) -> Layer | None:
    held = library_base(held)
    cls = layer_class(held.type)
    if cls is None:
        return None
    given = dict(zip(held.type.type_vars, held.args))
    stored = get_proper_type(given.get(names.SETTINGS))
    others = [setting for setting in settings_of(cls) if not setting.is_size]
    arguments = {each.name: unknown_setting(each) for each in others}
    if stored is None:
        # The class has no setting that could change its result.
        arguments |= {each.name: each.default for each in others if each.default != OPAQUE}
    elif isinstance(stored, TupleType) and len(stored.items) == len(others):
        values = zip(others, map(read, stored.items))
        arguments |= {each.name: value for each, value in values if value != OPAQUE}
    for setting in settings_of(cls):
        size = read_size(given[setting.variable]) if setting.variable in given else None
        if size is not None or setting.is_size:
            arguments[setting.name] = size_value(size)
    return Layer(cls, tuple(arguments.items()))
