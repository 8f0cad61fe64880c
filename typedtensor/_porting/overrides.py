"""The questions about `__torch_function__`, which operators here never call."""

from collections.abc import Iterable
from contextlib import nullcontext
from typing import Any

from .._core.tensor.base import Tensor

__all__ = ["has_torch_function", "has_torch_function_unary", "has_torch_function_variadic", "is_tensor_like"]

DisableTorchFunction = nullcontext


def has_torch_function(relevant_args: Iterable[object]) -> bool:
    return False


def has_torch_function_variadic(*relevant_args: object) -> bool:
    return False


has_torch_function_unary = has_torch_function_variadic


def is_tensor_like(inp: object) -> bool:
    return isinstance(inp, Tensor)


def _disabled_torch_function_impl(func: Any, types: object, args: Any = (), kwargs: Any = None) -> Any:
    return func(*args, **kwargs or {})
