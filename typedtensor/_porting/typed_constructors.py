"""`cuda.FloatTensor`, `sparse.FloatTensor` and their kin, which name a dtype with a device or a layout."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

import typedtensor as tt

from .._core.tensor.base import Tensor
from .._core.tensor.hierarchy import CLASSES
from .._rules.dtypes import DType

__all__ = ["BoolTensor", "ByteTensor", "DoubleTensor", "FloatTensor", "HalfTensor", "IntTensor", "LongTensor"]


class _OnGPU(type):
    def __call__(cls, *arguments: Any, **options: Any) -> Tensor:
        return CLASSES[cls.__name__](*arguments, **options).cuda()

    def __instancecheck__(cls, value: object) -> bool:
        return isinstance(value, CLASSES[cls.__name__]) and value.is_cuda


def _on_gpu(name: str) -> Any:
    return _OnGPU(name, (), {"__qualname__": f"cuda.{name}", "__module__": "typedtensor"})


BoolTensor, ByteTensor, DoubleTensor, FloatTensor, HalfTensor, IntTensor, LongTensor = map(_on_gpu, __all__)


def _sparse(dtype: DType, indices: Tensor, values: Tensor, size: Sequence[int] | None = None) -> Tensor:
    return tt.sparse_coo_tensor(indices, values, size, dtype=dtype)


sparse_float, sparse_double, sparse_long = (
    partial(_sparse, each) for each in (tt.float32, tt.float64, tt.int64)
)
