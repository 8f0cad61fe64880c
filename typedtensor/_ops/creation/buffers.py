"""Tensors over raw bytes."""

from __future__ import annotations

import mmap
import os
from typing import Any

import numpy as np

from ..._backends.devices import CPU, META, Device
from ..._core.dispatch.declare import CREATES, FUNCTION, composite
from ..._core.modes import resolve_device
from ..._core.tensor.base import Tensor
from ..._rules.dtypes import DType, default_dtype
from ..._rules.errors import ArgumentError, ArgumentTypeError, DeviceError
from ..._rules.shapes import require_sizes
from ..tensor.exchange import adopt
from .filled import zeros


@composite(FUNCTION | CREATES)
def frombuffer(buffer: Any, *, dtype: DType, count: int = -1, offset: int = 0) -> Tensor:
    """A vector that shares the bytes of a buffer, from `offset` on. A negative `count` reads all of them."""
    try:
        memory = np.frombuffer(buffer, np.uint8)
    except (TypeError, ValueError, BufferError):
        raise ArgumentTypeError(f"this {type(buffer).__name__} is not a contiguous buffer") from None
    if not (count and 0 <= offset < memory.size):
        raise ArgumentError(f"there is nothing to read at the offset {offset} of {memory.size} bytes")
    left = memory.size - offset
    length = left if count < 0 else count * dtype.itemsize
    if length > left or length % dtype.itemsize:
        wanted = "a whole number of" if count < 0 else count
        raise ArgumentError(f"{left} bytes do not hold {wanted} elements of {dtype.name}")
    return adopt(memory[offset : offset + length].view(dtype._numpy))


@composite(FUNCTION | CREATES)
def from_file(
    filename: str | os.PathLike[str],
    shared: bool | None = None,
    size: int | None = 0,
    *,
    dtype: DType | None = None,
    device: Device | None = None,
) -> Tensor:
    """A vector of `size` elements mapped from a file.

    If it is `shared`, writes reach the file, which is created or lengthened as needed.
    """
    dtype = dtype or default_dtype()
    if device is not None and device.type == "cuda":
        raise DeviceError(f"a file is mapped on the CPU, not on {device}")
    (count,) = require_sizes((size or 0,))
    place = META if resolve_device(device) is META else CPU
    if place is META or not count:
        return zeros((count,), dtype=dtype, device=place)
    length = count * dtype.itemsize
    try:
        with open(filename, "a+b" if shared else "rb") as file:
            held = os.fstat(file.fileno()).st_size
            if held < length and not shared:
                raise ArgumentError(f"{filename} has {held} bytes, but {length} are needed")
            if held < length:
                file.truncate(length)
            mapped = mmap.mmap(
                file.fileno(), length, access=mmap.ACCESS_WRITE if shared else mmap.ACCESS_COPY
            )
    except OSError as error:
        raise ArgumentError(f"{filename} cannot be mapped: {error.strerror}") from None
    return frombuffer(mapped, dtype=dtype)
