"""Layouts and memory formats, and the keywords that every factory takes."""

from __future__ import annotations

import enum
from collections.abc import Sequence

from ..._rules.errors import ArgumentTypeError, ShapeError, UnsupportedError
from .base import Tensor


class _Named(enum.Enum):
    def __repr__(self) -> str:
        return f"typedtensor.{self.name}"

    __str__ = __repr__


class TensorLayout(_Named):
    """How a tensor's elements are stored.

    >>> tt.eye(2).layout, tt.eye(2).to_sparse().layout
    (typedtensor.strided, typedtensor.sparse_coo)
    """

    strided = enum.auto()
    sparse_coo = enum.auto()
    sparse_csr = enum.auto()
    sparse_csc = enum.auto()
    sparse_bsr = enum.auto()
    sparse_bsc = enum.auto()
    jagged = enum.auto()


SPECIAL_LAYOUTS = tuple(each for each in TensorLayout if each is not TensorLayout.strided)


class MemoryFormat(_Named):
    """The order of a dense tensor's axes in memory.

    It changes the strides, and never the shape.

    >>> images = tt.zeros(2, 3, 4, 5).to(memory_format=tt.channels_last)
    >>> images.shape, images.stride()
    (typedtensor.Size([2, 3, 4, 5]), (60, 1, 15, 3))
    """

    contiguous_format = enum.auto()
    preserve_format = enum.auto()
    channels_last = enum.auto()
    channels_last_3d = enum.auto()


def memory_order(memory_format: MemoryFormat, rank: int) -> tuple[int, ...]:
    """The axes from the outermost in memory to the innermost."""
    if memory_format is MemoryFormat.preserve_format:
        raise UnsupportedError("preserve_format names no order here; use another memory format")
    if memory_format is MemoryFormat.contiguous_format:
        return tuple(range(rank))
    needed = 4 if memory_format is MemoryFormat.channels_last else 5
    if rank != needed:
        raise ShapeError(f"{memory_format.name} needs a {needed}D tensor, not {rank}D")
    return (0, *range(2, rank), 1)


def finish_creation(
    tensor: Tensor,
    layout: object,
    requires_grad: bool,
    pin_memory: bool,
    names: Sequence[str | None] | None = None,
) -> Tensor:
    if layout is not None and not isinstance(layout, TensorLayout):
        raise ArgumentTypeError(f"layout must be a layout such as tt.strided, not {layout!r}")
    if pin_memory:
        tensor = tensor.pin_memory()
    if names is not None:
        tensor.rename_(names)
    return tensor.requires_grad_() if requires_grad else tensor
