"""Matrices and grids with a fixed pattern."""

from __future__ import annotations

from ..._backends.devices import Device
from ..._core.declare import FACTORY, primitive
from ..._core.plan import Plan
from ..._rules.dtypes import DType, default_dtype


@primitive(FACTORY)
def eye(n: int, m: int | None = None, *, dtype: DType | None = None, device: Device | None = None) -> Plan:
    """A matrix of `n` rows and `m` columns with ones on its diagonal. It is square by default."""
    dtype = dtype or default_dtype()
    return Plan((n, n if m is None else m), dtype, lambda xp: xp.eye(n, m, dtype=dtype._numpy), device=device)
