"""Operators that address a tensor's storage by strides."""

from __future__ import annotations

from ..._backends.backend import Array, Backend
from ..._core.declare import primitive
from ..._core.plan import Plan
from ..._core.storage import Layout
from ..._core.tensor import Tensor
from ..._rules.dtypes import int64


@primitive(names="Tensor._relayout")
def relayout(input: Tensor, source: Layout, target: Layout, cleared: Layout | None = None) -> Plan:
    """Adds `input` into zeroed storage at `source`, zeroes `cleared`, and reads `target`.

    This carries a gradient between two windows on one storage.
    """
    device, length = input.device, max(source.end, target.end, cleared.end if cleared else 0)

    def positions(xp: Backend, layout: Layout) -> tuple[Array, Array]:
        count = -(-length // layout.dtype.itemsize)
        numbers = xp.arange(count, dtype="int64")
        return numbers, layout._replace(dtype=int64).over(xp.span(numbers), device)

    def kernel(xp: Backend, array: Array) -> Array:
        memory = xp.zeros(length + 16, "uint8")
        if source.may_overlap:
            numbers, index = positions(xp, source)
            xp.add_at(Layout(source.dtype, numbers.shape, (1,), 0).over(memory, device), index, array)
        else:
            source.over(memory, device)[...] = array
        if cleared:
            cleared.over(memory, device)[...] = 0
        return target.over(memory, device)

    def gradient(grad: Tensor) -> Tensor:
        return relayout(grad, target, source, cleared)

    return Plan(target.shape, target.dtype, kernel, gradient, operands=source.dtype, widen=False)
