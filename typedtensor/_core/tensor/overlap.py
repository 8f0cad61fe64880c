"""Refuses writes whose outcome would depend on the order in which elements are visited."""

from __future__ import annotations

from collections.abc import Iterable

from ..._backends.backend import Array
from ..._backends.devices import backend_of
from ..._rules.errors import ArgumentError
from .base import Tensor


def require_distinct_elements(target: Tensor) -> None:
    data = target._data
    if data.size and any(size > 1 and not stride for size, stride in zip(data.shape, data.strides)):
        raise ArgumentError("several elements of the tensor share one memory location; clone it first")


def require_apart(target: Tensor, operands: Iterable[object], *, wholly: bool = False) -> None:
    """An operand may be exactly the tensor written to, unless `wholly`, but may not straddle it.

    As in PyTorch, only tensors without gaps are compared. Others get the result that a copy would give.
    """
    written, device = target._data, target._spec.device
    if written is None:
        return
    xp = backend_of(device)
    for operand in operands:
        if not isinstance(operand, Tensor) or operand._spec.device is not device:
            continue
        read = operand._data
        if operand is target:
            is_same = True
        elif xp.may_share_memory(written, read) and _is_dense(written) and _is_dense(read):
            same_extent = xp.address(written) == xp.address(read) and written.nbytes == read.nbytes
            is_same = same_extent and _steps(written) == _steps(read)
        else:
            continue
        if not is_same or (wholly and written.size):
            raise ArgumentError(
                "the tensor written to shares memory with an operand; clone the operand first"
            )


def _steps(array: Array) -> list[tuple[int, int]]:
    return [(stride, size) for stride, size in zip(array.strides, array.shape) if size > 1]


def _is_dense(array: Array) -> bool:
    reach = array.itemsize
    for stride, size in sorted(_steps(array)):
        if stride != reach:
            return False
        reach *= size
    return True
