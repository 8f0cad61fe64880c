"""Softmax and its relatives."""

from __future__ import annotations

import math
from collections.abc import Callable

from ..._backends.backend import Array, Backend
from ..._core.declare import BOTH, OUT, composite, primitive
from ..._core.plan import Plan
from ..._core.tensor import Tensor
from ..._rules.dtypes import DType
from ..._rules.promotion import FLOATING
from ..._rules.shapes import wrap_axis
from ..pointwise.fusion import Formula, blocks


def along_axis(formula: Formula, axis: int) -> Callable[..., Array]:
    """The kernel that applies `formula` to blocks of three axes, of which `axis` is the middle one."""

    def kernel(xp: Backend, *arrays: Array) -> Array:
        shape = arrays[0].shape
        out = xp.empty(shape, arrays[0].dtype)
        if out.size:
            folded = (math.prod(shape[:axis]), -1, math.prod(shape[axis + 1 :]))
            parts = [array.reshape(folded) for array in (out, *arrays)]
            for block in blocks(xp, folded[0], out.nbytes // folded[0]):
                formula(xp, *[part[block] for part in parts])
        return out

    return kernel


def _softmax_formula(xp: Backend, out: Array, x: Array) -> None:
    xp.subtract(x, x.max(1, keepdims=True), out=out)
    xp.exp(out, out=out)
    out *= 1 / out.sum(1, keepdims=True)


def _log_softmax_formula(xp: Backend, out: Array, x: Array) -> None:
    xp.subtract(x, x.max(1, keepdims=True), out=out)
    out -= xp.log(xp.exp(out).sum(1, keepdims=True))


@primitive()
def _softmax(input: Tensor, dim: int) -> Plan:
    axis = wrap_axis(dim, input.ndim)

    def gradient(grad: Tensor, result: Tensor) -> Tensor:
        return result * (grad - (grad * result).sum(axis, keepdim=True))

    return Plan(input.shape, FLOATING.require(input.dtype), along_axis(_softmax_formula, axis), gradient)


@primitive()
def _log_softmax(input: Tensor, dim: int) -> Plan:
    axis = wrap_axis(dim, input.ndim)

    def gradient(grad: Tensor, result: Tensor) -> Tensor:
        return grad - result.exp() * grad.sum(axis, keepdim=True)

    return Plan(input.shape, FLOATING.require(input.dtype), along_axis(_log_softmax_formula, axis), gradient)


@composite(BOTH | OUT, "softmax special.softmax nn.functional.softmax")
def softmax(input: Tensor, dim: int, dtype: DType | None = None) -> Tensor:
    """`exp(input)`, scaled to sum to 1 along `dim`."""
    return _softmax(input if dtype is None else input.to(dtype), dim)


@composite(BOTH | OUT, "log_softmax special.log_softmax nn.functional.log_softmax")
def log_softmax(input: Tensor, dim: int, dtype: DType | None = None) -> Tensor:
    """The logarithm of `softmax`, without overflow or underflow."""
    return _log_softmax(input if dtype is None else input.to(dtype), dim)
