"""The einops backend. einops finds it among the subclasses of `AbstractBackend`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, cast

import numpy as np
from einops._backends import AbstractBackend

from .._core.tensor.base import Tensor
from .._ops.creation.from_data import from_numpy
from .._ops.creation.ranges import arange
from .._ops.products.einsum import einsum
from .._ops.views.joining import cat, stack

_OVER_SEVERAL_AXES = {"min": "amin", "max": "amax"}


class TypedTensorBackend(AbstractBackend):
    framework_name = "typedtensor"

    def is_appropriate_type(self, tensor: object) -> bool:
        return isinstance(tensor, Tensor)

    def from_numpy(self, x: np.ndarray[Any, Any]) -> Tensor:
        return from_numpy(x)

    def to_numpy(self, x: Tensor) -> np.ndarray[Any, Any]:
        return x.numpy(force=True)

    def arange(self, start: int, stop: int) -> Tensor:
        return arange(start, stop)

    def is_float_type(self, x: Tensor) -> bool:
        return x.is_floating_point() or x.is_complex()

    def transpose(self, x: Tensor, axes: Sequence[int]) -> Tensor:
        return x.permute(axes)

    def reduce(self, x: Tensor, operation: str, axes: Sequence[int]) -> Tensor:
        if operation != "prod":
            return cast(Tensor, getattr(x, _OVER_SEVERAL_AXES.get(operation, operation))(axes))
        for axis in sorted(axes, reverse=True):
            x = x.prod(axis)
        return x

    def add_axis(self, x: Tensor, new_position: int) -> Tensor:
        return x.unsqueeze(new_position)

    def add_axes(self, x: Tensor, n_axes: int, pos2len: Mapping[int, int]) -> Tensor:
        for position in sorted(pos2len):
            x = x.unsqueeze(position)
        return x.expand([pos2len.get(axis, -1) for axis in range(n_axes)])

    def tile(self, x: Tensor, repeats: Sequence[int]) -> Tensor:
        return x.repeat(repeats)

    def stack_on_zeroth_dimension(self, tensors: Sequence[Tensor]) -> Tensor:
        return stack(tensors)

    def concat(self, tensors: Sequence[Tensor], axis: int) -> Tensor:
        return cat(tensors, axis)

    def einsum(self, pattern: str, *x: Tensor) -> Tensor:
        return einsum(pattern, *x)
