"""Tensors from numbers, nested sequences and arrays."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..._backends.devices import CPU, Device
from ..._core.declare import CREATES, FUNCTION, composite, public
from ..._core.modes import resolve_device
from ..._core.spec import spec_of
from ..._core.tensor import Tensor, wrap
from ..._rules.dtypes import DType, default_dtype, from_numpy_dtype


@public()
def from_numpy(ndarray: np.ndarray[Any, Any], /) -> Tensor:
    """A tensor that shares a NumPy array's memory."""
    return wrap(ndarray.view(np.ndarray), spec_of(ndarray.shape, from_numpy_dtype(ndarray.dtype), CPU))


@public("Tensor._from_array")
def _from_array(input: Tensor, ndarray: np.ndarray[Any, Any]) -> Tensor:
    return from_numpy(ndarray).to(input.device)


@composite(FUNCTION | CREATES)
def tensor(data: Any, *, dtype: DType | None = None, device: Device | None = None) -> Tensor:
    """A copy of a number, a nested sequence, an array or a tensor."""
    result = from_numpy(np.array(data))
    if dtype is None and not isinstance(data, (np.ndarray, np.generic)):
        if result.dtype.is_floating_point:
            dtype = default_dtype()
        elif result.dtype.is_complex:
            dtype = default_dtype().to_complex()
    return result.to(resolve_device(device), dtype)
