"""The one value that an operator fills with."""

from __future__ import annotations

from ..._backends.backend import Array, Backend
from ..._backends.devices import Device
from ..._core.dispatch.declare import primitive
from ..._core.dispatch.plan import Plan
from ..._core.tensor.base import Operand, Tensor
from ..._rules.dtypes import DType
from ..._rules.shapes import require_rank
from ..creation.fitting import require_fits


def require_one_value(value: Operand) -> None:
    if isinstance(value, Tensor):
        require_rank(value.shape, 0, what="the value")


def as_element(xp: Backend, value: Array, dtype: DType) -> Array:
    """A number or a 0-dim array as a 0-dim array of `dtype`, which it must fit."""
    if isinstance(value, xp.ndarray):
        if value.dtype == dtype._numpy:
            return value
        value = value.item()
    require_fits(value, dtype)
    return xp.scalar(value, dtype._numpy)


@primitive()
def _element(value: Operand, dtype: DType, device: Device) -> Plan:
    require_one_value(value)
    return Plan((), dtype, lambda xp, each: as_element(xp, each, dtype), lambda grad: grad, device=device)


def filler(value: Operand, input: Tensor) -> Tensor:
    """A number or a 0-dim tensor as an element of `input`."""
    return _element(value, input.dtype, input.device)
