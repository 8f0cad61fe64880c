"""Facts about dtypes, and some constants."""

from __future__ import annotations

import math

from .._core.dispatch.declare import FUNCTION, composite, public, publish
from .._core.tensor.base import Operand
from .._ops.creation.fitting import bounds
from .._rules import promotion
from .._rules.dtypes import DType, DTypeLike, Kind, default_dtype, float_facts, parse_dtype
from .._rules.errors import ArgumentTypeError

for _name, _value in {"pi": math.pi, "e": math.e, "inf": math.inf, "nan": math.nan, "newaxis": None}.items():
    publish(_name, _value)


@composite(FUNCTION)
def can_cast(from_: DType, to: DType) -> bool:
    """Whether a result of one dtype may be stored in a tensor of another."""
    return promotion.can_cast(from_, to)


@composite(FUNCTION)
def promote_types(type1: DType, type2: DType) -> DType:
    """The narrowest dtype that holds both."""
    return promotion.promote_types(type1, type2)


@composite(FUNCTION)
def result_type(tensor: Operand, other: Operand) -> DType:
    """The dtype that arithmetic on two tensors or numbers gives."""
    return promotion.result_type(tensor, other)


class _Limits:
    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash(tuple(vars(self).values()))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={value}' for name, value in vars(self).items())})"


@public()
class finfo(_Limits):
    """The range and precision of a floating dtype, or of the parts of a complex one.

    `min` is the most negative number, `tiny` the smallest normal positive one, and `eps` the step from 1 to
    the next.

    >>> tt.finfo(tt.float16).max, tt.finfo(tt.float16).eps
    (65504.0, 0.0009765625)
    """

    def __init__(self, type: DTypeLike | None = None) -> None:
        dtype = default_dtype() if type is None else parse_dtype(type).to_real()
        if not dtype.is_floating_point:
            raise ArgumentTypeError(f"finfo needs a floating or complex dtype, not {dtype.name}; use iinfo")
        facts = float_facts(dtype)
        self.dtype: str = dtype.name
        self.bits: int = 8 * dtype.itemsize
        self.min: float = float(facts.min)
        self.max: float = float(facts.max)
        self.eps: float = float(facts.eps)
        self.smallest_normal: float = float(facts.smallest_normal)
        self.tiny: float = self.smallest_normal
        self.resolution: float = 10.0 ** -int(facts.precision)


@public()
class iinfo(_Limits):
    """The range of an integer dtype.

    >>> tt.iinfo(tt.int8).min, tt.iinfo(tt.int8).max
    (-128, 127)
    """

    def __init__(self, type: DTypeLike) -> None:
        dtype = parse_dtype(type)
        if dtype._kind is not Kind.INTEGER:
            raise ArgumentTypeError(f"iinfo needs an integer dtype, not {dtype.name}")
        self.dtype: str = dtype.name
        self.bits: int = 8 * dtype.itemsize
        self.min: int = int(bounds(dtype)[0])
        self.max: int = int(bounds(dtype)[1])
