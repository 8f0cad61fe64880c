"""New tensors with chosen strides."""

from __future__ import annotations

from collections.abc import Sequence

from ..._backends.backend import extent
from ..._backends.devices import META, Device
from ..._core.dispatch.declare import composite
from ..._core.modes import resolve_device
from ..._core.tensor.base import Tensor
from ..._rules.dtypes import DType
from ..._rules.errors import ArgumentError
from ..._rules.shapes import Shape, contiguous_strides, show
from .filled import LIKE, NEW, zeros


def strides_in_order(size: Sequence[int], order: Sequence[int]) -> Shape:
    """The strides without gaps that put the axes in `order`, outermost first."""
    strides = dict(zip(order, contiguous_strides([size[axis] for axis in order])))
    return tuple(strides[axis] for axis in range(len(size)))


@composite(LIKE)
def empty_strided(
    size: Sequence[int], stride: Sequence[int], *, dtype: DType | None = None, device: Device | None = None
) -> Tensor:
    """Zeros with these strides, in a storage just large enough."""
    device = device or resolve_device(None)
    length = 0 if device is META else max(extent(size, stride), 0)
    return zeros((length,), dtype=dtype, device=device).as_strided(size, stride).detach()


@composite(NEW)
def new_empty_strided(
    input: Tensor,
    size: Sequence[int],
    stride: Sequence[int],
    *,
    dtype: DType | None = None,
    device: Device | None = None,
) -> Tensor:
    """`empty_strided`, by default with this tensor's dtype and device."""
    return empty_strided(size, stride, dtype=dtype or input.dtype, device=device or input.device)


@composite(LIKE)
def empty_permuted(
    size: Sequence[int],
    physical_layout: Sequence[int],
    *,
    dtype: DType | None = None,
    device: Device | None = None,
) -> Tensor:
    """Zeros whose axes lie in memory in the order of `physical_layout`, outermost first."""
    if sorted(physical_layout) != list(range(len(size))):
        raise ArgumentError(
            f"physical_layout {show(physical_layout)} must name each of {len(size)} axes once"
        )
    return empty_strided(size, strides_in_order(size, physical_layout), dtype=dtype, device=device)
