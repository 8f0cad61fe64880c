"""Copies between the host and the current GPU."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np

from ..backend import Array, Backend, HostArray


class _Uploads(threading.local):
    are_awaited = True


_uploads = _Uploads()


@contextmanager
def without_waiting() -> Iterator[None]:
    """Inside this, an upload from pinned memory may still be reading it when it returns."""
    outer, _uploads.are_awaited = _uploads.are_awaited, False
    try:
        yield
    finally:
        _uploads.are_awaited = outer


def _keeping_order(move: Callable[[Array], Array], array: Array) -> Array:
    """CuPy moves elements in C order, which would lose a format such as channels-last."""
    if array.flags.c_contiguous or 0 in array.strides:
        return move(array)
    order = sorted(range(array.ndim), key=lambda axis: -abs(array.strides[axis]))
    return move(array.transpose(order)).transpose(sorted(range(array.ndim), key=order.__getitem__))


def upload(xp: Backend, array: HostArray) -> Array:
    # CuPy reads pinned memory where it lies, and holds the array until it has. Any other memory it first
    # copies on the host, so that the caller may write to it at once.
    may_race = array.base is not None and array.size > 0 and _uploads.are_awaited
    blocking = may_race and xp.cuda.pinned_memory.is_memory_pinned(array.ctypes.data)
    return _keeping_order(lambda each: xp.asarray(each, order="C", blocking=blocking), array)


def download(array: Array) -> HostArray:
    return np.asarray(_keeping_order(lambda each: each.get(), array))
