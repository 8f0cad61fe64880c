"""Methods that name a dtype."""

from __future__ import annotations

from ..._core.dispatch.declare import EVERYDAY, METHOD, composite
from ..._core.modes import resolve_device
from ..._core.tensor.base import Tensor
from ..._core.tensor.formats import MemoryFormat
from ..._core.tensor.hierarchy import CLASSES
from ..._core.tensor.spec import exact_classes
from ..._rules import dtypes
from ..._rules.dtypes import DType, DTypeLike, parse_dtype
from ..._rules.errors import ShapeError
from .conversion import converted

_CASTS = "bool byte char short int long half bfloat16 float double chalf cfloat cdouble"


def _declare_cast(name: str) -> None:
    dtype = parse_dtype(name)

    def cast(input: Tensor, *, memory_format: MemoryFormat = MemoryFormat.preserve_format) -> Tensor:
        return converted(input, dtype, input.device, memory_format)

    cast.__doc__ = f"This tensor as {dtype.name}."
    composite(METHOD | EVERYDAY, f"Tensor.{name}")(cast)


for _name in _CASTS.split():
    _declare_cast(_name)


@composite(METHOD | EVERYDAY)
def type_as(input: Tensor, other: Tensor) -> Tensor:
    """This tensor with the dtype and device of another.

    >>> tt.tensor([1, 2]).type_as(tt.zeros(5))
    FloatTensor1D[2]([1., 2.])
    """
    return converted(input, other.dtype, other.device)


def class_dtype(cls: type[Tensor], found: DType | None) -> DType:
    """`found` if it is in the family of `cls`, and otherwise the family's default."""
    if found is not None and found in cls._dtypes:
        return found
    return cls._default_dtype or dtypes.default_dtype()


def _as_class(input: Tensor, cls: type[Tensor]) -> Tensor:
    if cls._rank not in (None, input.ndim):
        raise ShapeError(f"a {input.ndim}D tensor cannot become a {cls.__name__}")
    return converted(input, class_dtype(cls, input.dtype), input.device)


@composite(METHOD | EVERYDAY, "Tensor.type")
def _type(input: Tensor, dtype: DTypeLike | None = None, non_blocking: bool = False) -> Tensor | str:
    """This tensor as a dtype, a tensor class or a class's name. With no argument, the name of its class."""
    if dtype is None:
        place = "" if input.device.type == "cpu" else f"{input.device.type}."
        return f"typedtensor.{place}{exact_classes[input.dtype, None].__name__}"
    if isinstance(dtype, type) and issubclass(dtype, Tensor):
        return _as_class(input, dtype)
    if isinstance(dtype, str):
        *path, name = dtype.split(".")
        if name in CLASSES:
            place = path[-1] if path and path[-1] in ("cuda", "meta") else "cpu"
            device = input.device if input.device.type == place else resolve_device(place)
            return _as_class(input, CLASSES[name]).to(device, non_blocking=non_blocking)
    return converted(input, parse_dtype(dtype), input.device)
