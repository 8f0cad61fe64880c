"""What the normalisations share: their checks, their sums, and their definition in other operators."""

from __future__ import annotations

from collections.abc import Sequence

from ..._core.tensor.base import Tensor
from ..._rules import dtypes
from ..._rules.dtypes import DType, widened
from ..._rules.errors import DTypeError, ShapeError
from ..._rules.promotion import FLOATING
from ..._rules.shapes import show
from ..reductions.moments import centered as less_mean


def check_parameters(input: Tensor, shape: Sequence[int], **parameters: Tensor | None) -> DType:
    """The dtype that all the parameters have: that of `input`, or float32 beside a half."""
    FLOATING.require(input.dtype)
    dtype = None
    for name, each in parameters.items():
        if each is None:
            continue
        if tuple(each.shape) != tuple(shape):
            raise ShapeError(f"{name} has the shape {show(each.shape)}, but input needs {show(shape)}")
        is_mixed = each.dtype is dtypes.float32 is widened(input.dtype)
        dtype = dtype or (each.dtype if is_mixed else input.dtype)
        if each.dtype is not dtype:
            raise DTypeError(f"{name} must be {dtype.name}, not {each.dtype.name}")
    return dtype or input.dtype


def moments(input: Tensor, axes: Sequence[int], centered: bool = True) -> tuple[Tensor, Tensor]:
    """`input` less its mean, and the mean square of that."""
    deviations = less_mean(input, axes) if centered else input
    return deviations, (deviations * deviations).mean(axes, keepdim=True)


def standardizing_gradients(
    grad: Tensor, input: Tensor, weight: Tensor | None, axes: Sequence[int], eps: float, centered: bool = True
) -> tuple[Tensor, Tensor, Tensor]:
    """The differentiable form of the fused gradients. Those of weight and bias are not yet summed."""
    deviations, variance = moments(input.to(widened(input.dtype)), axes, centered)
    scale = (variance + eps).rsqrt()
    standard, inner = deviations * scale, grad if weight is None else grad * weight
    along = standard * (inner * standard).mean(axes, keepdim=True)
    if centered:
        along = along + inner.mean(axes, keepdim=True)
    return (inner - along) * scale, grad * standard, grad
