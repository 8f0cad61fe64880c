"""Whether numbers fit a dtype."""

from __future__ import annotations

import math
from functools import cache

import numpy as np

from ..._backends.backend import Array
from ..._backends.cpu import quiet
from ..._rules.dtypes import DType, Kind, float_facts, from_numpy_dtype
from ..._rules.errors import RangeError


@cache
def bounds(dtype: DType) -> tuple[float, float]:
    """The least and the greatest finite value, of each part if the dtype is complex."""
    if dtype._kind is Kind.BOOL:
        return 0, 1
    if dtype._kind is Kind.INTEGER:
        return np.iinfo(dtype._numpy).min, np.iinfo(dtype._numpy).max
    greatest = float(float_facts(dtype).max)
    return -greatest, greatest


def overflow(value: complex, dtype: DType) -> RangeError:
    shown = "an integer of over 128 bits" if isinstance(value, int) and value.bit_length() > 128 else value
    return RangeError(f"{shown} does not fit {dtype.name} without overflow")


def require_fits(value: complex, dtype: DType) -> None:
    """Checks a fill value. As in PyTorch, an unsigned dtype takes -1 for its greatest value, and so on."""
    if dtype._kind is Kind.BOOL:
        return
    least, greatest = bounds(dtype)
    if dtype._kind is Kind.INTEGER:
        fits = (-greatest if isinstance(value, int) and not least else least) <= value.real <= greatest
    else:
        fits = not (greatest < abs(value.real) < math.inf or greatest < abs(value.imag) < math.inf)
    if not fits or (value.imag and not dtype.is_complex):
        raise overflow(value, dtype)


def require_elements_fit(array: Array, dtype: DType) -> None:
    """Checks a conversion from or to integers, so that nothing wraps around."""
    source = from_numpy_dtype(array.dtype)
    if Kind.INTEGER not in (source._kind, dtype._kind) or dtype._kind is Kind.BOOL or not array.size:
        return
    (least, greatest), (source_least, source_greatest) = bounds(dtype), bounds(source)
    if source.is_floating_point or source_least < least or source_greatest > greatest:
        for extreme in (quiet().run(array.min).item(), quiet().run(array.max).item()):
            if not least - 1 < extreme < greatest + 1:
                raise overflow(extreme, dtype)
