"""What the gradients of eigenvectors and singular vectors share."""

from __future__ import annotations

from ..._backends.backend import Array, Backend
from ..._core.dispatch.declare import primitive
from ..._core.dispatch.plan import Plan
from ..._core.tensor.base import Tensor
from ..._rules.errors import AutogradError
from .matrices import diagonal_of, identity

_PHASE_TOLERANCE = 1e-2


def quotient(numerator: Tensor, denominator: Tensor) -> Tensor:
    """Takes 0 / 0 as 0, so that vectors which the loss does not use need not be unique."""
    return numerator / (denominator + ((denominator == 0) & (numerator == 0)))


def over_gaps(matrix: Tensor, values: Tensor) -> Tensor:
    """`matrix[i, j] / (values[j] - values[i])`, with zeros on the diagonal."""
    diagonal = identity(matrix) != 0
    gaps = values.unsqueeze(-2) - values.unsqueeze(-1)
    return quotient(matrix.masked_fill(diagonal, 0), gaps + diagonal)


@primitive()
def _require_small(rotation: Tensor) -> Plan:
    def kernel(xp: Backend, array: Array) -> Array:
        if (abs(array) > _PHASE_TOLERANCE).any():
            raise AutogradError("the loss depends on the phase of complex vectors, which is arbitrary")
        return array

    return Plan(rotation.shape, rotation.dtype, kernel)


def require_no_phase_dependence(projected_grad: Tensor) -> None:
    """Takes `vectors.mH @ grad`, whose imaginary diagonal is the gradient with respect to their phases."""
    if projected_grad.dtype.is_complex:
        _require_small(diagonal_of(projected_grad).imag)
