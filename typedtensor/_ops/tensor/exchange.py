"""Sharing memory with other array libraries."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..._core.declare import METHOD, composite
from ..._core.tensor import Tensor
from .values import host_array


@composite(METHOD)
def numpy(input: Tensor) -> np.ndarray[Any, Any]:
    """A NumPy array that shares this tensor's memory."""
    return host_array(input).view()
