"""Determinants."""

from __future__ import annotations

import math
from collections.abc import Sequence

from ..._backends.backend import Array, Backend
from ..._core.dispatch.declare import BOTH, EXACT_OUT, OUT, primitive
from ..._core.dispatch.plan import Plan, Plans
from ..._core.tensor.base import Tensor
from .matrices import adjoint, attempt, on_finite, routine, square_sizes
from .results import SignAndLog
from .solving import inv_ex


def _adjugate_kernel(xp: Backend, matrix: Array) -> Array:
    inverse = attempt(xp, xp.linalg.inv, matrix)
    if inverse is not None:
        return xp.asarray(xp.linalg.det(matrix))[..., None, None] * inverse
    left, values, right = on_finite(xp, xp.linalg.svd, matrix)
    others = xp.where(xp.eye(values.shape[-1], dtype=bool), 1, values[..., None, :]).prod(-1)
    phase = xp.asarray(xp.linalg.det(left @ right))
    return phase[..., None, None] * adjoint((left * others[..., None, :]) @ right)


@primitive()
def _adjugate(A: Tensor) -> Plan:
    """`det(A) * inv(A)`, which a singular matrix has too."""

    def gradient(grad: Tensor, A: Tensor, result: Tensor) -> Tensor:
        inverse = inv_ex(A).inverse.mH
        return (result.conj() * grad).sum((-2, -1), keepdim=True) * inverse - result.mH @ grad @ inverse

    return Plan(A.shape, A.dtype, _adjugate_kernel, gradient)


@primitive()
def _det(A: Tensor) -> Plan:
    batch, _ = square_sizes(A)
    return Plan(
        batch,
        A.dtype,
        lambda xp, matrix: xp.linalg.det(matrix),
        lambda grad, A: grad[..., None, None] * _adjugate(A).mH,
    )


@routine("linalg.det")
def linalg_det(A: Tensor) -> Tensor:
    """The determinant of each matrix."""
    return _det(A)


@routine(forms=BOTH)
def det(input: Tensor) -> Tensor:
    """The determinant of each matrix."""
    return _det(input)


@primitive()
def _slogdet(A: Tensor) -> Plans:
    batch, _ = square_sizes(A)

    def kernel(xp: Backend, matrix: Array) -> Sequence[Array]:
        sign, logarithm = xp.linalg.slogdet(matrix)
        return sign if A.dtype.is_complex else xp.where(xp.isnan(logarithm), 0, sign), logarithm

    def gradient(grad: Sequence[Tensor], A: Tensor, result: Sequence[Tensor]) -> Tensor:
        scale = grad[1] + 1j * (grad[0] * result[0].conj()).imag if A.dtype.is_complex else grad[1]
        return scale[..., None, None] * inv_ex(A).inverse.mH

    return Plans([(batch, A.dtype), (batch, A.dtype.to_real())], kernel, gradient)


@routine("linalg.slogdet")
def linalg_slogdet(A: Tensor) -> SignAndLog:
    """The sign of each determinant, and the logarithm of its magnitude."""
    return SignAndLog(*_slogdet(A))


@routine(forms=BOTH | OUT | EXACT_OUT)
def slogdet(input: Tensor) -> SignAndLog:
    """The sign of each determinant, and the logarithm of its magnitude."""
    return linalg_slogdet(input)


@routine(forms=BOTH)
def logdet(input: Tensor) -> Tensor:
    """The logarithm of each determinant, which is NaN for a negative one."""
    sign, logarithm = _slogdet(input)
    return sign.log() + logarithm if input.dtype.is_complex else logarithm.masked_fill(sign < 0, math.nan)
