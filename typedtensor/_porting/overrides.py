"""The questions about `__torch_function__`, which operators here never call."""

from collections.abc import Iterable

from .._core.tensor.base import Tensor

__all__ = ["has_torch_function", "has_torch_function_unary", "has_torch_function_variadic", "is_tensor_like"]


def has_torch_function(relevant_args: Iterable[object]) -> bool:
    return False


def has_torch_function_variadic(*relevant_args: object) -> bool:
    return False


has_torch_function_unary = has_torch_function_variadic


def is_tensor_like(inp: object) -> bool:
    return isinstance(inp, Tensor)
