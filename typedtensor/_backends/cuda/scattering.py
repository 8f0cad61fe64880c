"""Writes at indices that may repeat, where CuPy keeps an undefined value or lacks the atomic operation."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..backend import Array, Backend
from ..determinism import Determinism


def _runs(xp: Backend, offsets: Array) -> tuple[Array, Array]:
    """The stable order of some offsets, and for each offset the last place that it has in that order."""
    order = offsets.argsort()
    return order, xp.searchsorted(offsets[order], offsets, "right") - 1


def set_at(xp: Backend, target: Array, key: Sequence[Any], values: Array) -> None:
    arrays = [each for each in key if not isinstance(each, slice)]
    if values.size <= 1 or all(each.dtype.kind == "b" for each in arrays):
        target[key] = values
        return
    parts = [
        part
        for each in key
        for part in (each.nonzero() if not isinstance(each, slice) and each.dtype.kind == "b" else (each,))
    ]
    covered = [axis for axis, each in enumerate(parts) if not isinstance(each, slice)]
    offsets: Array = 0
    for axis in covered:
        offsets = offsets * target.shape[axis] + parts[axis].astype(np.int64) % max(target.shape[axis], 1)
    rest = [size for axis, size in enumerate(target.shape) if axis not in covered]
    place = covered[0] if covered[-1] - covered[0] < len(covered) else 0
    before, after = rest[:place], rest[place:]
    values = xp.broadcast_to(values, (*before, *offsets.shape, *after))
    if values.size and offsets.size > 1:
        # Every write to one element is given the value of the last, so it does not matter which lands.
        order, last = _runs(xp, offsets.ravel())
        rows = values.reshape(math.prod(before), offsets.size, math.prod(after))
        values = rows.take(order[last], 1).reshape(values.shape)
    target[tuple(parts)] = values


def add_at(xp: Backend, target: Array, index: Any, values: Array) -> None:
    # CuPy's add.at covers only 32- and 64-bit integers and real floats.
    if target.dtype.kind == "c":
        add_at(xp, target.real, index, values.real)
        add_at(xp, target.imag, index, values.imag)
    elif Determinism.required and target.dtype.kind not in "biu":
        # Atomic additions land in any order, and the host's in one.
        total = xp.to_host(target).astype(np.promote_types(target.dtype, np.float32))
        parts = index if isinstance(index, tuple) else (index,)
        key = tuple(xp.to_host(each) if isinstance(each, xp.ndarray) else each for each in parts)
        np.add.at(total, key, xp.to_host(values).astype(total.dtype))
        target[...] = xp.from_host(total.astype(target.dtype))
    elif target.itemsize < 4:
        wide = target.astype(np.int32 if target.dtype.kind in "biu" else np.float32)
        xp.add.at(wide, index, values.astype(wide.dtype))
        target[...] = wide.astype(target.dtype)
    else:
        xp.add.at(target, index, values)


def combine_at(xp: Backend, ufunc: str, target: Array, offsets: Array, values: Array) -> None:
    if not offsets.size:
        return
    combine, (order, last) = getattr(xp, ufunc), _runs(xp, offsets)
    places, running, reach = offsets[order], values[order], 1
    # Each pass doubles how far back an element has gathered its run.
    while reach < len(places) and (in_run := places[reach:] == places[:-reach]).any():
        running[reach:] = xp.where(in_run, combine(running[:-reach], running[reach:]), running[reach:])
        reach *= 2
    target[offsets] = combine(target[offsets], running[last])
