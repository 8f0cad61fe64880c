"""Type promotion, and the dtype checks that operators share."""

from __future__ import annotations

from typing import Protocol, TypeAlias

from . import dtypes
from .dtypes import DType, Kind
from .errors import DTypeError, RangeError

Number: TypeAlias = bool | int | float | complex


class Typed(Protocol):
    @property
    def dtype(self) -> DType: ...
    @property
    def ndim(self) -> int: ...


def promote_types(first: DType, second: DType) -> DType:
    if first is second:
        return first
    low, high = sorted((first, second), key=lambda dtype: (dtype._kind, dtype.itemsize))
    if (low in dtypes.STORAGE_ONLY or high in dtypes.STORAGE_ONLY) and not high.is_floating_point:
        raise DTypeError(f"{first.name} and {second.name} have no common dtype; cast one of them")
    if high.is_complex and low.is_floating_point:
        return promote_types(high, low.to_complex())
    if low._kind is high._kind and low.itemsize == high.itemsize:
        return dtypes.float32 if high.is_floating_point else dtypes.int16
    return high


def scalar_dtype(value: Number) -> DType:
    """The dtype that a Python number has when it stands alone."""
    if isinstance(value, bool):
        return dtypes.bool_
    if isinstance(value, int):
        return dtypes.int64
    default = dtypes.default_dtype()
    return default if isinstance(value, float) else default.to_complex()


def require_64_bits(value: object, name: str) -> None:
    if type(value) is int and not -(1 << 63) <= value < 1 << 64:
        raise RangeError(f"{name} does not fit in 64 bits")


def result_type(*operands: Typed | Number | None) -> DType:
    """The common dtype. Tensors with axes outrank 0-dim tensors, which outrank numbers, within one kind."""
    tiers: list[DType | None] = [None, None, None]
    for operand in operands:
        if operand is None:
            continue
        if isinstance(operand, (int, float, complex)):
            tier, dtype = 0, scalar_dtype(operand)
        else:
            tier, dtype = 2 if operand.ndim else 1, operand.dtype
        held = tiers[tier]
        tiers[tier] = dtype if held is None else promote_types(held, dtype)
    result, *stronger = (dtype for dtype in tiers if dtype is not None)
    for dtype in stronger:
        if dtype._kind >= result._kind:
            result = dtype
        elif dtype.is_floating_point:
            result = dtype.to_complex()
    return result


def is_inexact(dtype: DType) -> bool:
    return dtype._kind >= Kind.FLOATING


def to_inexact(dtype: DType) -> DType:
    """Integers and booleans become the default floating dtype."""
    return dtype if is_inexact(dtype) else dtypes.default_dtype()


def to_accumulator(dtype: DType) -> DType:
    """Integers and booleans are summed and multiplied as int64."""
    return dtype if is_inexact(dtype) else dtypes.int64


def can_cast(source: DType, target: DType) -> bool:
    return source._kind <= target._kind


def require_castable(source: DType, target: DType) -> None:
    if not can_cast(source, target):
        raise DTypeError(f"a {source.name} result cannot be stored in a tensor of {target.name}")


class Kinds:
    """A set of dtype kinds that an operator accepts."""

    def __init__(self, description: str, *kinds: Kind) -> None:
        self.description = description
        self.kinds = kinds

    def require(self, dtype: DType, what: str = "input") -> DType:
        if dtype._kind not in self.kinds:
            raise DTypeError(f"{what} must be {self.description}, not {dtype.name}")
        return dtype


ANY = Kinds("of any dtype", *Kind)
BOOLEAN = Kinds("bool", Kind.BOOL)
INTEGER = Kinds("an integer dtype", Kind.INTEGER)
INTEGRAL = Kinds("an integer dtype or bool", Kind.BOOL, Kind.INTEGER)
FLOATING = Kinds("floating", Kind.FLOATING)
COMPLEX = Kinds("complex", Kind.COMPLEX)
INEXACT = Kinds("floating or complex", Kind.FLOATING, Kind.COMPLEX)
REAL = Kinds("real", Kind.BOOL, Kind.INTEGER, Kind.FLOATING)
REAL_NUMERIC = Kinds("an integer or floating dtype", Kind.INTEGER, Kind.FLOATING)
NUMERIC = Kinds("numeric", Kind.INTEGER, Kind.FLOATING, Kind.COMPLEX)


def require_dtype(dtype: DType, allowed: tuple[DType, ...], what: str = "input") -> DType:
    if dtype not in allowed:
        raise DTypeError(f"{what} must be {' or '.join(each.name for each in allowed)}, not {dtype.name}")
    return dtype


def require_index(dtype: DType, what: str = "index") -> DType:
    return require_dtype(dtype, (dtypes.int64, dtypes.int32), what)


def same_dtype(first: Typed, *others: Typed | None) -> DType:
    """The one dtype of tensors that an operator does not promote."""
    for other in others:
        if other is not None and other.dtype is not first.dtype:
            raise DTypeError(f"{first.dtype.name} does not match {other.dtype.name}")
    return first.dtype
