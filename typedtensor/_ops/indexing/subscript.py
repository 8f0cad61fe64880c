"""`x[index]` and `x[index] = value`."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._backends.devices import META
from ..._core.dispatch.declare import BOTH, INPLACE_FUNCTION, composite, public
from ..._core.dispatch.mutation import overwrite
from ..._core.dispatch.parts import basic_view
from ..._core.tensor.base import Tensor
from ..._rules import dtypes
from ..._rules.errors import ArgumentError, ArgumentTypeError, AxisError, DTypeError, warn
from ..._rules.promotion import INTEGRAL, is_inexact
from ..._rules.shapes import wrap_index
from ..._rules.unknown import unknown_size
from ..creation.from_data import tensor
from ..views.filling import filler
from ..views.slicing import WHOLE, Span, sliced
from .advanced import Write, indexed_write, take_indexed, without_leading_ones, writes
from .gathering import is_empty

# As in PyTorch, a short list of anything but numbers stands for a tuple.
_LONGEST_LIST_OF_INDICES = 31


def _position(value: Any) -> int:
    if isinstance(value, int):
        return value + 0  # A bool as a number.
    if isinstance(value, Tensor):
        INTEGRAL.require(value.dtype, "an index")
        return unknown_size() if value.device is META else int(value.item())
    try:
        return operator.index(value)
    except TypeError:
        raise ArgumentTypeError(f"a {type(value).__name__} cannot be an index") from None


def _index_tensor(item: Any, input: Tensor) -> Tensor:
    if not isinstance(item, Tensor):
        item = tensor(item, device=input.device)
        if item.dtype not in dtypes.UNSIGNED and (is_empty(item) or not is_inexact(item.dtype)):
            item = item.to(dtypes.int64)
    if item.dtype is dtypes.uint8:
        item = item != 0
    if item.dtype not in (dtypes.int64, dtypes.int32, dtypes.bool_):
        raise DTypeError(f"an index must be int64, int32 or bool, not {item.dtype.name}")
    return item if item.device is input.device else item.to(input.device)


def _normalised(item: Any, input: Tensor) -> Any:
    """An ellipsis, None, a span, a position, a bool or an index tensor."""
    if item is None or item is ... or isinstance(item, int):
        return item
    if isinstance(item, slice):
        return tuple(
            [None if bound is None else _position(bound) for bound in (item.start, item.stop, item.step)]
        )
    if isinstance(item, Tensor) and not item.ndim and item.dtype in dtypes.SIGNED:
        return _position(item)
    if isinstance(item, (Tensor, np.bool_, list, tuple, range)) or getattr(item, "ndim", 0) > 0:
        return _index_tensor(item, input)
    return _position(item)


def _axes_used(item: Any) -> int:
    if isinstance(item, Tensor):
        return item.ndim if item.dtype is dtypes.bool_ else 1
    return 0 if item is None or item is ... or isinstance(item, bool) else 1


def _spare_axes(input: Tensor, used: int) -> int:
    if used > input.ndim:
        raise AxisError(f"{used} indices are too many for {input.ndim} dimensions")
    return input.ndim - used


def _items(index: Any) -> Sequence[Any]:
    if isinstance(index, tuple):
        return index
    if isinstance(index, list) and len(index) <= _LONGEST_LIST_OF_INDICES:
        for item in index:
            if item is None or item is ... or isinstance(item, (Tensor, slice, Sequence, np.ndarray)):
                warn("a list of indices for several axes is deprecated; index with a tuple")
                return index
    return (index,)


def _split(input: Tensor, index: Any) -> tuple[Tensor, Sequence[Tensor], tuple[int, ...]]:
    """The view that the basic part of an index gives, and the index tensors with their axes in that view."""
    items = [_normalised(item, input) for item in _items(index)]
    spare = _spare_axes(input, sum(map(_axes_used, items)))
    key: list[int | Span | None] = []
    indices: list[Tensor] = []
    axes: list[int] = []
    axis = ellipses = 0
    for item in items:
        added: list[int | Span | None] = [item]
        if item is ...:
            added, ellipses = [] if ellipses else [WHOLE] * spare, ellipses + 1
        elif ellipses > 1 and spare:
            raise AxisError("an index after a second ellipsis could be for any axis")
        elif isinstance(item, (bool, Tensor)):
            added = [WHOLE] * _axes_used(item) or [None]
            if isinstance(item, bool):
                item = input.new_zeros(1 if item else 0, dtype=dtypes.int64)
            indices.append(item if item.ndim else item.unsqueeze(0))
            axes.append(axis)
        key += added
        axis += sum(not isinstance(each, int) for each in added)
    is_whole = indices and all(isinstance(item, tuple) and item == WHOLE for item in key)
    return input if is_whole else sliced(input, tuple(key)), indices, tuple(axes)


def _blame_own_axis(error: AxisError, input: Tensor, index: Any) -> None:
    """An index tensor is applied to a view, in which positions have removed axes and None has added some."""
    if error.indexing is None or not isinstance(index, tuple):
        return
    value, size, axis = error.indexing
    items = [_normalised(item, input) for item in index]
    spare, own = _spare_axes(input, sum(map(_axes_used, items))), 0
    # The axis of `input` behind each axis of the view.
    behind: list[int] = []
    for item in items:
        used, spare = (spare, 0) if item is ... else (_axes_used(item), spare)
        if item is ... or used:
            behind += [] if isinstance(item, int) else range(own, own + used)
        else:
            behind.append(own)
        own += used
    try:
        wrap_index(value, size, behind[axis])
    except AxisError as right:
        error.args = right.args


@composite(names="__getitem__")
def _get(input: Tensor, index: Any, /) -> Tensor:
    view, indices, axes = _split(input, index)
    try:
        return take_indexed(view, indices, axes) if indices else view
    except AxisError as error:
        _blame_own_axis(error, input, index)
        raise


@public("Tensor.__getitem__")
def __getitem__(input: Tensor, index: Any, /) -> Tensor:
    """Positions, slices, None and an ellipsis give a view. Index tensors, lists and masks give a copy.

    A position removes its axis, and None adds one of size 1. Index tensors broadcast together, and their
    shape replaces the axes that they index. A mask replaces its axes with one.

    >>> x = tt.arange(6).view(2, 3)
    >>> x[:, None, 1:].shape
    typedtensor.Size([2, 1, 2])
    >>> x[[0, 1], [2, 0]], x[x > 3]
    (LongTensor1D[2]([2, 3]), LongTensor1D[2]([4, 5]))
    """
    view = basic_view(input, index)
    return _get(input, index) if view is None else view


@composite(names="Tensor.__setitem__")
def __setitem__(input: Tensor, index: Any, value: Any, /) -> None:
    """Writes a number or a tensor, which is broadcast, to what `input[index]` selects.

    >>> x = tt.arange(4)
    >>> x[x > 1] = -1
    >>> x
    LongTensor1D[4]([ 0,  1, -1, -1])
    """
    if index is False:
        return
    index = None if index is True else index
    view = basic_view(input, index)
    view, indices, axes = _split(input, index) if view is None else (view, (), ())
    if isinstance(value, (int, float, complex)):
        value = filler(value, input)
    elif not isinstance(value, Tensor):
        value = tensor(value, dtype=input.dtype, device=input.device)
    if not value.ndim and [each.dtype for each in indices] == [dtypes.bool_]:
        # A mask may fill itself, as in `mask[mask] = False`.
        mask = indices[0].clone() if input.dtype is dtypes.bool_ else indices[0]
        indexed_write(view, (mask,), axes, filler(value, input)).in_place()
    elif indices:
        try:
            indexed_write(view, indices, axes, value).in_place()
        except AxisError as error:
            _blame_own_axis(error, input, index)
            raise
    else:
        overwrite(view, without_leading_ones(value, view.ndim), allow_overlap=not value.ndim)


@writes(BOTH | INPLACE_FUNCTION)
def index_put(input: Tensor, indices: Sequence[Tensor], values: Tensor, accumulate: bool = False) -> Write:
    """A copy with `values` written at `input[indices]`, or added there."""
    if not indices:
        raise ArgumentError("there are no indices")
    tensors = [_index_tensor(each, input) for each in indices]
    *axes, used = itertools.accumulate(map(_axes_used, tensors), initial=0)
    _spare_axes(input, used)
    return indexed_write(input, tensors, tuple(axes), values, accumulate)
