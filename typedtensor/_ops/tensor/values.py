"""A tensor's elements as Python and NumPy values."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..._backends.devices import backend_of
from ..._core.declare import METHOD, composite
from ..._core.modes import local
from ..._core.tensor import Tensor
from ..._rules.errors import ShapeError
from ..._rules.shapes import numel
from ..._rules.unknown import Unknown


def host_array(input: Tensor) -> np.ndarray[Any, Any]:
    return backend_of(input.device).to_host(input._data)


@composite(METHOD)
def item(input: Tensor) -> Any:
    """The only element, as a Python number."""
    if numel(input.shape) != 1:
        raise ShapeError(f"a tensor of {numel(input.shape)} elements is not one number")
    if local.mode.symbolic:
        return Unknown((bool, int, float, complex)[input.dtype._kind])
    return host_array(input).item()


@composite(METHOD)
def tolist(input: Tensor) -> Any:
    """The elements as nested lists of Python numbers."""
    return host_array(input).tolist()


@composite(METHOD)
def numpy(input: Tensor) -> np.ndarray[Any, Any]:
    """A NumPy array that shares this tensor's memory."""
    return host_array(input).view()


@composite(names="Tensor.__bool__")
def __bool__(input: Tensor) -> bool:
    return bool(item(input))
