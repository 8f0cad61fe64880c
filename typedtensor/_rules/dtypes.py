"""The dtypes, their spellings and their families."""

from __future__ import annotations

import enum
import importlib
from typing import Any, Final, TypeAlias

import numpy as np

from .errors import DTypeError


class Kind(enum.IntEnum):
    """The categories that promotion ranks dtypes by."""

    BOOL = 0
    INTEGER = 1
    FLOATING = 2
    COMPLEX = 3


class DType:
    """The element type of a tensor, such as `tt.float32`.

    >>> dtype = tt.tensor([1.5]).dtype
    >>> dtype, dtype.itemsize, dtype.is_floating_point
    (typedtensor.float32, 4, True)
    """

    __slots__ = ("_kind", "_numpy", "is_complex", "is_floating_point", "is_signed", "itemsize", "name")

    def __init__(self, name: str, kind: Kind, itemsize: int) -> None:
        self.name = name
        self._kind = kind
        if type(self) is DType:
            self._numpy: np.dtype[Any] = np.dtype(name)
        self.itemsize: int = itemsize
        self.is_floating_point = kind is Kind.FLOATING
        self.is_complex = kind is Kind.COMPLEX
        self.is_signed = kind is not Kind.BOOL and not name.startswith("uint")

    def __repr__(self) -> str:
        return f"typedtensor.{self.name}"

    def __reduce__(self) -> tuple[Any, ...]:
        return parse_dtype, (self.name,)

    def to_real(self) -> DType:
        """The dtype of each part of a complex dtype; any other dtype is returned as it is."""
        return _REAL_PART.get(self, self)

    def to_complex(self) -> DType:
        """The narrowest complex dtype that holds this floating dtype."""
        if self._kind < Kind.FLOATING:
            raise DTypeError(f"{self.name} has no complex counterpart")
        return _COMPLEX_OF.get(self, self)


class _Unloaded(DType):
    """A dtype of `ml_dtypes`, until its first array. That package is slower to import than this one."""

    __slots__ = ()

    def __getattr__(self, name: str) -> Any:
        if name != "_numpy":
            raise AttributeError(f"a dtype has no attribute {name!r}")
        self._numpy = np.dtype(getattr(importlib.import_module("ml_dtypes"), self.name))
        self.__class__ = DType  # type: ignore[assignment]
        return self._numpy


class RefusedDType(DType):
    """One that no dense tensor has."""

    __slots__ = ()

    def refusal(self) -> DTypeError:
        return DTypeError(
            f"no tensor can hold {self.name}, which needs kernels for particular GPUs; use bfloat16"
        )

    def __getattr__(self, name: str) -> Any:
        raise self.refusal() if name == "_numpy" else AttributeError(f"a dtype has no attribute {name!r}")


class QuantizedDType(RefusedDType):
    """Integers that stand for real numbers, by way of a scale and a zero point."""

    __slots__ = ("_integers",)

    def __init__(self, integers: DType) -> None:
        super().__init__(f"q{integers.name}", Kind.INTEGER, integers.itemsize)
        self._integers, self.is_signed = integers, integers.is_signed

    def refusal(self) -> DTypeError:
        return DTypeError(f"{self.name} needs a scale and a zero point; use quantize_per_tensor()")


bool_: Final = DType("bool", Kind.BOOL, 1)
uint8: Final = DType("uint8", Kind.INTEGER, 1)
uint16: Final = DType("uint16", Kind.INTEGER, 2)
uint32: Final = DType("uint32", Kind.INTEGER, 4)
uint64: Final = DType("uint64", Kind.INTEGER, 8)
int8: Final = DType("int8", Kind.INTEGER, 1)
int16: Final = DType("int16", Kind.INTEGER, 2)
int32: Final = DType("int32", Kind.INTEGER, 4)
int64: Final = DType("int64", Kind.INTEGER, 8)
float16: Final = DType("float16", Kind.FLOATING, 2)
bfloat16: Final[DType] = _Unloaded("bfloat16", Kind.FLOATING, 2)
float32: Final = DType("float32", Kind.FLOATING, 4)
float64: Final = DType("float64", Kind.FLOATING, 8)
complex32: Final[DType] = _Unloaded("complex32", Kind.COMPLEX, 4)
complex64: Final = DType("complex64", Kind.COMPLEX, 8)
complex128: Final = DType("complex128", Kind.COMPLEX, 16)

UNSIGNED: Final = (uint8, bool_)
SIGNED: Final = (int8, int16, int32, int64)
FLOATING: Final = (float16, bfloat16, float32, float64)
COMPLEX: Final = (complex32, complex64, complex128)
STORAGE_ONLY: Final = (uint16, uint32, uint64)
ALL: Final = (*UNSIGNED, *SIGNED, *FLOATING, *COMPLEX, *STORAGE_ONLY)
QUANTIZED: Final = {each.name: each for each in map(QuantizedDType, (int8, uint8, int32))}
# Libraries name these, and ask for their limits, as they load.
float8_e4m3fn: Final[DType] = RefusedDType("float8_e4m3fn", Kind.FLOATING, 1)
float8_e4m3fnuz: Final[DType] = RefusedDType("float8_e4m3fnuz", Kind.FLOATING, 1)
float8_e5m2: Final[DType] = RefusedDType("float8_e5m2", Kind.FLOATING, 1)
float8_e5m2fnuz: Final[DType] = RefusedDType("float8_e5m2fnuz", Kind.FLOATING, 1)

_REAL_PART = {complex32: float16, complex64: float32, complex128: float64}
_COMPLEX_OF = {real: whole for whole, real in _REAL_PART.items()} | {bfloat16: complex64}
_WIDENED = {float16: float32, bfloat16: float32, complex32: complex64}
_BY_NUMPY = {dtype._numpy: dtype for dtype in ALL if type(dtype) is DType}

# The spellings that are also attributes of the package, as in `tt.long`.
NAMED: Final = {dtype.name: dtype for dtype in ALL} | {
    "short": int16,
    "int": int32,
    "long": int64,
    "half": float16,
    "float": float32,
    "double": float64,
    "chalf": complex32,
    "cfloat": complex64,
    "cdouble": complex128,
}
_EIGHT_BITS = {each.name: each for each in (float8_e4m3fn, float8_e4m3fnuz, float8_e5m2, float8_e5m2fnuz)}
_SPELLINGS = NAMED | QUANTIZED | _EIGHT_BITS | {"byte": uint8, "char": int8}
_PYTHON_TYPES: dict[object, DType] = {bool: bool_, int: int64, float: float64, complex: complex128}


class DTypeEnum(enum.Enum):
    """The dtypes as an enumeration, for configuration files and command lines.

    >>> [each.name for each in tt.DTypeEnum if each.name.startswith("float")]
    ['float16', 'float32', 'float64']
    """

    bool = "bool"
    uint8 = "uint8"
    uint16 = "uint16"
    uint32 = "uint32"
    uint64 = "uint64"
    int8 = "int8"
    int16 = "int16"
    int32 = "int32"
    int64 = "int64"
    float16 = "float16"
    bfloat16 = "bfloat16"
    float32 = "float32"
    float64 = "float64"
    complex32 = "complex32"
    complex64 = "complex64"
    complex128 = "complex128"
    short = "int16"
    int = "int32"
    long = "int64"
    half = "float16"
    float = "float32"
    double = "float64"
    chalf = "complex32"
    cfloat = "complex64"
    cdouble = "complex128"

    @classmethod
    def _missing_(cls, value: Any) -> DTypeEnum:
        dtype = parse_dtype(value)
        if isinstance(dtype, RefusedDType):
            raise dtype.refusal()
        return cls(dtype.name)

    @property
    def dtype(self) -> DType:
        """The dtype that this member stands for."""
        return NAMED[self.value]


DTypeLike: TypeAlias = DType | DTypeEnum | np.dtype[Any] | type | str

_default = float32


def default_dtype() -> DType:
    return _default


def change_default_dtype(dtype: DType) -> None:
    global _default
    if not dtype.is_floating_point:
        raise DTypeError(f"the default dtype must be floating, not {dtype.name}")
    if isinstance(dtype, RefusedDType):
        raise dtype.refusal()
    _default = dtype


def widened(dtype: DType) -> DType:
    """The dtype that arithmetic on `dtype` is carried out in: halves compute in single precision."""
    return _WIDENED.get(dtype, dtype)


def float_facts(dtype: DType) -> Any:
    """NumPy's `finfo` of a floating dtype, or of the parts of a complex one."""
    real = dtype.to_real()
    library = np if hasattr(np, real.name) else importlib.import_module("ml_dtypes")
    return library.finfo(getattr(library, real.name))


def from_numpy_dtype(dtype: np.dtype[Any]) -> DType:
    found = _BY_NUMPY.get(dtype) or _BY_NUMPY.get(dtype.newbyteorder("="))
    if found is None and dtype.type.__module__ == "ml_dtypes":
        found = NAMED.get(dtype.type.__name__)
    if found is None:
        raise DTypeError(f"NumPy's {dtype} has no tensor dtype; the dtypes are {_listing()}")
    return found


def parse_dtype(value: object) -> DType:
    """The dtype that any accepted spelling stands for."""
    if isinstance(value, DType):
        return value
    if isinstance(value, DTypeEnum):
        return value.dtype
    if isinstance(value, str):
        library, _, name = value.strip().lower().rpartition(".")
        if name == "default" and not library:
            return _default
        if name in _SPELLINGS and library in ("", "torch", "typedtensor", "tt"):
            return _SPELLINGS[name]
    elif isinstance(value, type) and value in _PYTHON_TYPES:
        return _PYTHON_TYPES[value]
    elif isinstance(value, np.dtype) or (isinstance(value, type) and issubclass(value, np.generic)):
        return from_numpy_dtype(np.dtype(value))
    raise DTypeError(f"unknown dtype {value!r}; the dtypes are {_listing()}")


def _listing() -> str:
    return ", ".join(dtype.name for dtype in ALL)
