"""Copies in which what a view covers is replaced."""

from __future__ import annotations

from collections.abc import Sequence

from ..._core.dispatch.declare import BOTH, OUT, composite
from ..._core.dispatch.mutation import overwrite
from ..._core.tensor.base import Tensor
from ..._core.tensor.storage import layout_of, storage_of
from ..._rules.shapes import match_shapes
from ..views.diagonals import diagonal
from ..views.slicing import select, slice_along
from ..views.strided import as_strided


def _replaced(copy: Tensor, region: Tensor, src: Tensor) -> Tensor:
    match_shapes(src.shape, region.shape, "src")
    overwrite(region, src)
    return copy


@composite(BOTH)
def select_scatter(input: Tensor, src: Tensor, dim: int, index: int) -> Tensor:
    """A copy with `src` in the place of what `select` gives."""
    copy = input.clone()
    return _replaced(copy, select(copy, dim, index), src)


@composite(BOTH | OUT)
def slice_scatter(
    input: Tensor, src: Tensor, dim: int = 0, start: int | None = None, end: int | None = None, step: int = 1
) -> Tensor:
    """A copy with `src` in the place of a slice along `dim`."""
    copy = input.clone()
    return _replaced(copy, slice_along(copy, dim, start, end, step), src)


@composite(BOTH)
def slice_inverse(
    input: Tensor, src: Tensor, dim: int = 0, start: int | None = None, end: int | None = None, step: int = 1
) -> Tensor:
    """The tensor that `input` is a slice of, as a view: `input`'s storage in the layout of `src`."""
    match_shapes(input.shape, slice_along(src, dim, start, end, step).shape, "the slice")
    layout = layout_of(src)
    return as_strided(input, layout.shape, layout.strides, layout.offset)


@composite(BOTH)
def diagonal_scatter(input: Tensor, src: Tensor, offset: int = 0, dim1: int = 0, dim2: int = 1) -> Tensor:
    """A copy with `src` in the place of what `diagonal` gives."""
    copy = input.clone()
    return _replaced(copy, diagonal(copy, offset, dim1, dim2), src)


@composite(BOTH)
def as_strided_scatter(
    input: Tensor, src: Tensor, size: Sequence[int], stride: Sequence[int], storage_offset: int | None = None
) -> Tensor:
    """A copy with `src` in the place of what `as_strided` gives."""
    layout = layout_of(input)
    if input._data is None or layout.may_overlap:
        copy = input.clone()
        return _replaced(copy, as_strided(copy, size, stride, storage_offset), src)
    length = storage_of(input).memory.size // input.dtype.itemsize
    whole = as_strided(input, (length,), (1,), 0).clone()
    _replaced(
        whole,
        as_strided(whole, size, stride, layout.offset if storage_offset is None else storage_offset),
        src,
    )
    return as_strided(whole, layout.shape, layout.strides, layout.offset)
