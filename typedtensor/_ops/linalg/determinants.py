"""Determinants."""

from __future__ import annotations

import math
from collections.abc import Sequence

from ..._backends.backend import Array, Backend
from ..._core.dispatch.declare import BOTH, EXACT_OUT, OUT, primitive
from ..._core.dispatch.mutation import records
from ..._core.dispatch.plan import Plan, Plans
from ..._core.tensor.base import Tensor
from ..views.padding import constant_pad_nd
from .matrices import adjoint, attempt, on_finite, routine, square_sizes
from .results import SignAndLog
from .solving import inv_ex
from .svd import linalg_svd


def _adjugate_kernel(xp: Backend, matrix: Array) -> Array:
    inverse = attempt(xp, xp.linalg.inv, matrix)
    if inverse is not None:
        return xp.asarray(xp.linalg.det(matrix))[..., None, None] * inverse
    left, values, right = on_finite(xp, xp.linalg.svd, matrix)
    others = xp.where(xp.eye(values.shape[-1], dtype=bool), 1, values[..., None, :]).prod(-1)
    phase = xp.asarray(xp.linalg.det(left @ right))
    return phase[..., None, None] * adjoint((left * others[..., None, :]) @ right)


def _products_without_two(values: Tensor) -> Tensor:
    """At `[i, j]`, the product of all values but those two. Nothing is divided, since some may be zero."""
    diagonal = values.new_ones(values.shape[-1]).diag().bool()
    rows = values[..., None, :].where(~diagonal, 1)
    before, after = (constant_pad_nd(each, (1, 0), 1)[..., :-1].cumprod(-1) for each in (rows, rows.flip(-1)))
    return (before * after.flip(-1)).masked_fill(diagonal, 0)


def _adjugate_gradient(grad: Tensor, A: Tensor, result: Tensor) -> Tensor:
    """Worked out among the singular vectors, where it holds for a singular matrix too."""
    left, values, right = linalg_svd(A.detach())
    others, turned = _products_without_two(values), left.mH @ grad.mH @ right.mH
    traces = (others * turned.diagonal(0, -2, -1)[..., None, :]).sum(-1)
    phase = _det(left @ right)[..., None, None]
    exact = (phase * (right.mH @ (traces.diag_embed() - others * turned) @ left.mH)).mH
    if not records(A):
        return exact
    # The formula with an inverse adds no value, and gives the third derivative where it is finite.
    inverse, grad = inv_ex(A).inverse.mH, grad.detach()
    formula = (result.conj() * grad).sum((-2, -1), keepdim=True) * inverse - result.mH @ grad @ inverse
    return exact + (formula - formula.detach()).masked_fill(~formula.isfinite(), 0)


@primitive()
def _adjugate(A: Tensor) -> Plan:
    """`det(A) * inv(A)`, which a singular matrix has too."""
    return Plan(A.shape, A.dtype, _adjugate_kernel, _adjugate_gradient)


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
    """The determinant of each matrix.

    [..., N, N] gives [...]. Where it may overflow, use `slogdet`.

    >>> tt.linalg.det(tt.tensor([[2.0, 1.0], [0.0, 4.0]]))
    FloatTensor0D(8.)
    """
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
    """The sign of each determinant, and the logarithm of its magnitude.

    [..., N, N] gives two tensors of [...].

    >>> sign, logarithm = tt.linalg.slogdet(-2 * tt.eye(3))
    >>> sign, logarithm
    (FloatTensor0D(-1.), FloatTensor0D(2.0794))
    """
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
