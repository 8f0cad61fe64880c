"""Gamma draws that gradients flow through."""

from __future__ import annotations

from typing import NoReturn

from ..._backends.backend import Array, Backend
from ..._core.dispatch.declare import primitive
from ..._core.dispatch.plan import Plan
from ..._core.tensor.base import Tensor
from ..._rules.dtypes import DType, float64, float_facts
from ..._rules.errors import UnsupportedError
from ..._rules.promotion import FLOATING
from ..._rules.shapes import Shape
from ..value_checks import require_all
from .drawing import Rng, draw_like

# The relative step of a central difference, which balances truncation against rounding in float64.
_STEP = 1e-5


def _gamma(xp: Backend, rng: Rng, size: Shape, dtype: DType, concentration: Array) -> Array:
    require_all(concentration >= 0, "concentration must be positive")
    least = float(float_facts(dtype).smallest_normal)
    return xp.maximum(rng.standard_gamma(concentration, size), least)


def _no_second_derivative(grad: Tensor) -> NoReturn:
    raise UnsupportedError("a gamma draw has no second derivative")


@primitive()
def gamma_slope(concentration: Tensor, value: Tensor) -> Plan:
    """How a draw moves with the concentration while its quantile stays put."""

    def kernel(xp: Backend, alpha: Array, x: Array) -> Array:
        special, step = xp.special, _STEP * xp.minimum(alpha, xp.sqrt(alpha))
        # Each tail is differenced where it is small, so that nothing cancels against 1.
        below = special.gammainc(alpha - step, x) - special.gammainc(alpha + step, x)
        above = special.gammaincc(alpha + step, x) - special.gammaincc(alpha - step, x)
        density = xp.exp((alpha - 1) * xp.log(x) - x - special.gammaln(alpha))
        return xp.where(x < alpha, below, above) / (2 * step * density)

    return Plan(value.shape, value.dtype, kernel, _no_second_derivative, operands=float64)


@primitive()
def _reparameterized(concentration: Tensor, value: Tensor) -> Plan:
    return Plan(
        value.shape,
        value.dtype,
        lambda xp, concentration, value: value,
        lambda grad, concentration, value: (grad * gamma_slope(concentration, value), None),
    )


def standard_gamma(concentration: Tensor) -> Tensor:
    """Draws from gamma distributions of rate 1."""
    FLOATING.require(concentration.dtype, "concentration")
    return _reparameterized(concentration, draw_like(_gamma, concentration, None, concentration))
