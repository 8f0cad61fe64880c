"""Launches the kernels of `kernels.cu` in the place of formulas that take several passes."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from ..backend import Array, Backend

C_TYPES = {"float32": "float", "float64": "double"}
_WARP = 32
_ELEMENT_THREADS = 256
_MOST_ELEMENT_BLOCKS = 1 << 16
_MOST_ROW_THREADS = 512
_MOST_ROWS = (1 << 31) - 1
# A thread adds its share of a row in order, which drifts if that is long.
_WIDEST_ROW = 1 << 18
# CuPy passes a scalar by value, so this is a null pointer.
_NULL = np.uintp(0)


def source(dtype_name: str) -> str:
    return f"typedef {C_TYPES[dtype_name]} T;\n{Path(__file__).with_name('kernels.cu').read_text()}"


@cache
def _kernel(xp: Backend, name: str, dtype: np.dtype[Any]) -> Any:
    return xp.RawKernel(source(dtype.name), name)


def _launch(xp: Backend, name: str, blocks: int, threads: int, out: Array, *arguments: Any) -> None:
    """The arrays that the kernel writes are contiguous already, and have the dtype of `out`."""

    def as_parameter(value: Any) -> Any:
        if value is None:
            return _NULL
        if isinstance(value, xp.ndarray):
            return xp.ascontiguousarray(value, out.dtype)
        return {bool: np.bool_, int: np.int64}.get(type(value), out.dtype.type)(value)

    _kernel(xp, name, out.dtype)((blocks,), (threads,), (out, *map(as_parameter, arguments)))


def _fits(out: Array, width: int | None = None) -> bool:
    has_kernel = out.dtype.char in "fd" and out.size and out.flags.c_contiguous
    return bool(has_kernel and (width is None or (width <= _WIDEST_ROW and out.size // width <= _MOST_ROWS)))


def _on_rows(xp: Backend, name: str, width: int, out: Array, *arguments: Any) -> None:
    # About four elements for each thread.
    threads = min(-(-width // (4 * _WARP)) * _WARP, _MOST_ROW_THREADS)
    _launch(xp, name, out.size // width, threads, out, *arguments)


def _on_elements(xp: Backend, name: str, out: Array, *arguments: Any) -> None:
    blocks = min(-(-out.size // _ELEMENT_THREADS), _MOST_ELEMENT_BLOCKS)
    _launch(xp, name, blocks, _ELEMENT_THREADS, out, *arguments)


def _softmax(name: str, logarithm: bool, xp: Backend, out: Array, *arrays: Array, axis: int = 1) -> Any:
    width = out.shape[axis]
    if not _fits(out, width) or any(size != 1 for size in out.shape[axis + 1 :]):
        return NotImplemented
    return _on_rows(xp, name, width, out, *arrays, width, logarithm)


def _gelu(name: str, approximate: bool, xp: Backend, out: Array, *arrays: Array) -> Any:
    return _on_elements(xp, name, out, *arrays, out.size, approximate) if _fits(out) else NotImplemented


def _layer_norm(
    xp: Backend, array: Array, weight: Array, bias: Array, width: int, eps: float, centered: bool
) -> Any:
    out = xp.empty(array.shape, array.dtype)
    if not _fits(out, width):
        return NotImplemented
    _on_rows(xp, "layer_norm", width, out, array, weight, bias, width, float(eps), centered)
    return out


def _layer_norm_gradient(
    xp: Backend, grad: Array, array: Array, weight: Array, width: int, eps: float, centered: bool
) -> Any:
    out, products = xp.empty(array.shape, array.dtype), xp.empty(array.shape, array.dtype)
    if not _fits(out, width):
        return NotImplemented
    _on_rows(
        xp, "layer_norm_gradient", width, out, products, grad, array, weight, width, float(eps), centered
    )
    return out, products.reshape(-1, width).sum(0), grad.reshape(-1, width).sum(0)


def _adam_step(
    xp: Backend,
    weights: Array,
    gradient: Array,
    scratch: Array,
    mean: Array,
    square: Array,
    peak: Array = None,
    *,
    shrink: float,
    first: float,
    second: float,
    eps: float,
    rate: float,
) -> Any:
    if not all(_fits(each) for each in (weights, mean, square, peak) if each is not None):
        return NotImplemented
    numbers = map(float, (shrink, 1 - first, second, 1 - second, eps, rate))
    return _on_elements(xp, "adam_step", weights, gradient, mean, square, peak, weights.size, *numbers)


ROUTINES: dict[str, Callable[..., Any]] = {
    "softmax": partial(_softmax, "softmax", False),
    "softmax_gradient": partial(_softmax, "softmax_gradient", False),
    "log_softmax": partial(_softmax, "softmax", True),
    "log_softmax_gradient": partial(_softmax, "softmax_gradient", True),
    "gelu": partial(_gelu, "gelu", False),
    "gelu_gradient": partial(_gelu, "gelu_gradient", False),
    "tanh_gelu": partial(_gelu, "gelu", True),
    "tanh_gelu_gradient": partial(_gelu, "gelu_gradient", True),
    "layer_norm": _layer_norm,
    "layer_norm_gradient": _layer_norm_gradient,
    "adam_step": _adam_step,
}
