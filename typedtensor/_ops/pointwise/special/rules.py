"""The rule that special functions share."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

from ...._backends.backend import Array, Backend
from ...._backends.devices import CPU, backend_of
from ...._core.dispatch.plan import Gradient, Plan
from ...._core.tensor.base import Operand
from ...._rules.promotion import REAL
from ..rules import inexact


def from_scipy(name: str, operands: tuple[Operand, ...], gradient: Gradient | None = None) -> Plan:
    """A real function that `scipy.special` and CuPy both have under this name."""
    return inexact(operands, lambda xp, *arrays: getattr(xp.special, name)(*arrays), gradient, kinds=REAL)


def on_host(xp: Backend, name: str, *arrays: Array) -> Array:
    """Calls a function of `scipy.special` that CuPy lacks."""
    return xp.on_host(getattr(backend_of(CPU).special, name), *arrays)


def polynomial(x: Array, coefficients: Sequence[float]) -> Array:
    """The coefficients start with the constant."""
    return reduce(lambda total, each: total * x + each, coefficients[::-1])
