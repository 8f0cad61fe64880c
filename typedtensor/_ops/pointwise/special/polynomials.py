"""Orthogonal polynomials. A degree is truncated to an integer, and a negative one gives 0."""

from __future__ import annotations

from dataclasses import replace

from ...._backends.backend import Array, Backend
from ...._core.dispatch.declare import ELEMENTWISE, FUNCTION, OUT, primitive
from ...._core.dispatch.plan import Plan, Tiling
from ...._core.tensor.base import Operand
from ...._rules.promotion import REAL
from ..rules import inexact, with_tensor
from .rules import on_host


def _polynomial(x: Operand, n: Operand, name: str, *, previous: int = 0, shifted: bool = False) -> Plan:
    """SciPy's polynomial of degree `n`, plus `previous` times the one of the degree below."""

    def kernel(xp: Backend, points: Array, degrees: Array) -> Array:
        at = points.astype(xp.float64)
        at = 2 * at - 1 if shifted else at
        defined = (degrees > -1) & (degrees < 2.0**63)
        degree = xp.where(defined, degrees, 0).astype(xp.int64)
        value = on_host(xp, name, degree, at)
        if previous:
            value = value + previous * on_host(xp, name, degree - 1, at)
        return xp.where(degree == 0, defined, value)

    return replace(inexact(with_tensor(x, n), kernel, kinds=REAL), tiling=Tiling(temporaries=16))


@primitive(FUNCTION | OUT | ELEMENTWISE, "special.chebyshev_polynomial_t")
def chebyshev_polynomial_t(x: Operand, n: Operand) -> Plan:
    """The Chebyshev polynomial of the first kind, of degree `n`."""
    return _polynomial(x, n, "eval_chebyt")


@primitive(FUNCTION | OUT | ELEMENTWISE, "special.chebyshev_polynomial_u")
def chebyshev_polynomial_u(x: Operand, n: Operand) -> Plan:
    """The Chebyshev polynomial of the second kind, of degree `n`."""
    return _polynomial(x, n, "eval_chebyu")


@primitive(FUNCTION | OUT | ELEMENTWISE, "special.chebyshev_polynomial_v")
def chebyshev_polynomial_v(x: Operand, n: Operand) -> Plan:
    """The Chebyshev polynomial of the third kind, of degree `n`."""
    return _polynomial(x, n, "eval_chebyu", previous=-1)


@primitive(FUNCTION | OUT | ELEMENTWISE, "special.chebyshev_polynomial_w")
def chebyshev_polynomial_w(x: Operand, n: Operand) -> Plan:
    """The Chebyshev polynomial of the fourth kind, of degree `n`."""
    return _polynomial(x, n, "eval_chebyu", previous=1)


@primitive(FUNCTION | OUT | ELEMENTWISE, "special.shifted_chebyshev_polynomial_t")
def shifted_chebyshev_polynomial_t(x: Operand, n: Operand) -> Plan:
    """`chebyshev_polynomial_t(2 * x - 1, n)`."""
    return _polynomial(x, n, "eval_chebyt", shifted=True)


@primitive(FUNCTION | OUT | ELEMENTWISE, "special.shifted_chebyshev_polynomial_u")
def shifted_chebyshev_polynomial_u(x: Operand, n: Operand) -> Plan:
    """`chebyshev_polynomial_u(2 * x - 1, n)`."""
    return _polynomial(x, n, "eval_chebyu", shifted=True)


@primitive(FUNCTION | OUT | ELEMENTWISE, "special.shifted_chebyshev_polynomial_v")
def shifted_chebyshev_polynomial_v(x: Operand, n: Operand) -> Plan:
    """`chebyshev_polynomial_v(2 * x - 1, n)`."""
    return _polynomial(x, n, "eval_chebyu", previous=-1, shifted=True)


@primitive(FUNCTION | OUT | ELEMENTWISE, "special.shifted_chebyshev_polynomial_w")
def shifted_chebyshev_polynomial_w(x: Operand, n: Operand) -> Plan:
    """`chebyshev_polynomial_w(2 * x - 1, n)`."""
    return _polynomial(x, n, "eval_chebyu", previous=1, shifted=True)


@primitive(FUNCTION | OUT | ELEMENTWISE, "special.hermite_polynomial_h")
def hermite_polynomial_h(x: Operand, n: Operand) -> Plan:
    """The physicist's Hermite polynomial of degree `n`."""
    return _polynomial(x, n, "eval_hermite")


@primitive(FUNCTION | OUT | ELEMENTWISE, "special.hermite_polynomial_he")
def hermite_polynomial_he(x: Operand, n: Operand) -> Plan:
    """The probabilist's Hermite polynomial of degree `n`."""
    return _polynomial(x, n, "eval_hermitenorm")


@primitive(FUNCTION | OUT | ELEMENTWISE, "special.laguerre_polynomial_l")
def laguerre_polynomial_l(x: Operand, n: Operand) -> Plan:
    """The Laguerre polynomial of degree `n`."""
    return _polynomial(x, n, "eval_laguerre")


@primitive(FUNCTION | OUT | ELEMENTWISE, "special.legendre_polynomial_p")
def legendre_polynomial_p(x: Operand, n: Operand) -> Plan:
    """The Legendre polynomial of degree `n`."""
    return _polynomial(x, n, "eval_legendre")
