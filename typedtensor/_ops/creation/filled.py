"""Tensors that hold one value everywhere."""

from __future__ import annotations

from collections.abc import Sequence

from ..._backends.devices import Device
from ..._core.arguments import Spread
from ..._core.declare import CREATES, FACTORY, METHOD, composite, primitive
from ..._core.plan import Plan
from ..._core.tensor import Operand, Tensor
from ..._rules.dtypes import DType, default_dtype
from ..._rules.promotion import result_type


@primitive(FACTORY)
def zeros(size: Spread, *, dtype: DType | None = None, device: Device | None = None) -> Plan:
    """A tensor of zeros."""
    dtype = dtype or default_dtype()
    return Plan(size, dtype, lambda xp: xp.zeros(size, dtype._numpy), device=device)


@primitive(FACTORY)
def full(
    size: Sequence[int], fill_value: Operand, *, dtype: DType | None = None, device: Device | None = None
) -> Plan:
    """A tensor of one value, whose type gives the dtype unless that is named."""
    dtype = dtype or result_type(fill_value)
    return Plan(
        size,
        dtype,
        lambda xp, value: xp.full(size, value, dtype._numpy),
        operands=dtype,
        widen=False,
        device=device,
    )


@composite(FACTORY)
def ones(size: Spread, *, dtype: DType | None = None, device: Device | None = None) -> Tensor:
    """A tensor of ones."""
    return full(size, 1, dtype=dtype or default_dtype(), device=device)


@composite(METHOD | CREATES)
def new_zeros(
    input: Tensor, size: Spread, *, dtype: DType | None = None, device: Device | None = None
) -> Tensor:
    """Zeros, by default of this tensor's dtype and device."""
    return zeros(size, dtype=dtype or input.dtype, device=device or input.device)


@composite(METHOD | CREATES)
def new_ones(
    input: Tensor, size: Spread, *, dtype: DType | None = None, device: Device | None = None
) -> Tensor:
    """Ones, by default of this tensor's dtype and device."""
    return full(size, 1, dtype=dtype or input.dtype, device=device or input.device)


@composite(METHOD | CREATES)
def new_full(
    input: Tensor,
    size: Sequence[int],
    fill_value: Operand,
    *,
    dtype: DType | None = None,
    device: Device | None = None,
) -> Tensor:
    """One value everywhere, by default of this tensor's dtype and device."""
    return full(size, fill_value, dtype=dtype or input.dtype, device=device or input.device)
