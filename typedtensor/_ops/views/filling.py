"""The number that an operator fills with."""

from __future__ import annotations

from ..._backends.backend import Array, Backend
from ..._rules.dtypes import DType
from ..._rules.promotion import Number


def fill_value(xp: Backend, value: Number, dtype: DType) -> Array:
    return xp.scalar(value, dtype._numpy)
