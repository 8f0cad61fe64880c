"""Whether a Python number fits a dtype."""

from __future__ import annotations

import math
from functools import cache

import ml_dtypes
import numpy as np

from ..._rules.dtypes import DType, Kind
from ..._rules.errors import RangeError


@cache
def bounds(dtype: DType) -> tuple[float, float]:
    """The least and the greatest finite value, of each part if the dtype is complex."""
    if dtype._kind is Kind.BOOL:
        return 0, 1
    if dtype._kind is Kind.INTEGER:
        return np.iinfo(dtype._numpy).min, np.iinfo(dtype._numpy).max
    greatest = float(ml_dtypes.finfo(dtype.to_real()._numpy).max)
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
