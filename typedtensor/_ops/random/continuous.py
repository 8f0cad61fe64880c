"""Draws from continuous distributions."""

from __future__ import annotations

from ..._backends.devices import Device
from ..._core.arguments import Spread
from ..._core.declare import FACTORY, primitive
from ..._core.plan import Plan
from ..._rules.dtypes import DType, default_dtype, widened
from ..._rules.promotion import FLOATING
from .generator import Generator, rng_of


@primitive(FACTORY)
def randn(
    size: Spread,
    *,
    generator: Generator | None = None,
    dtype: DType | None = None,
    device: Device | None = None,
) -> Plan:
    """Draws from the standard normal distribution."""
    dtype = FLOATING.require(dtype or default_dtype(), "dtype")
    drawn = widened(dtype)._numpy
    return Plan(
        size, dtype, lambda xp: xp.from_host(rng_of(generator).standard_normal(size, drawn)), device=device
    )
