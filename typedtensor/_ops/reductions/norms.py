"""Norms of vectors."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from typing import Literal

import numpy as np

from ..._backends.backend import Array, Backend
from ..._core.dispatch.declare import BOTH, EVERYDAY, FUNCTION, OUT, PUBLIC, composite, primitive
from ..._core.dispatch.plan import Plan, Tiling
from ..._core.tensor.base import Tensor
from ..._rules.dtypes import DType
from ..._rules.errors import ArgumentError, DTypeError, ShapeError
from ..._rules.promotion import INEXACT, promote_types
from ..._rules.shapes import is_literal, reduced, reduction_axes, wrap_axes
from ..fusible import fusible
from .rules import Dims, same_or_nan, sharing_ties, with_kept_axes
from .summation import total_of, total_of_squares


def array_norm(
    xp: Backend, array: Array, order: float, axes: tuple[int, ...], keepdim: bool = False
) -> Array:
    if order == 2:
        return xp.sqrt(total_of_squares(xp, array, axes, keepdim))
    if order == 0:
        return (array != 0).sum(axes, keepdims=keepdim)
    if order == 1 or not (xp.is_tracing or array.size):
        return total_of(xp, xp.abs, axes, keepdim, array)
    if math.isinf(order):
        return getattr(xp.abs(array), "max" if order > 0 else "min")(axes, keepdims=keepdim)
    return total_of(xp, lambda each: xp.abs(each) ** order, axes, keepdim, array) ** (1 / order)


def _merged(first: Array, second: Array, order: float) -> Array:
    """The norm of a vector, from those of two pieces of it."""
    if order == 0:
        return first + second
    if math.isinf(order):
        return (np.maximum if order > 0 else np.minimum)(first, second)
    return (first**order + second**order) ** (1 / order)


def norm_slope(vectors: Tensor, norms: Tensor, order: float) -> Tensor:
    """The derivative of finite-order norms, which broadcast against their vectors. At a kink it is zero."""
    if order == 1:
        return vectors.sgn()
    norms = norms.masked_fill(norms == 0, math.inf if order > 1 else 1)
    if order == 2:
        return vectors / norms
    if order > 2:
        return vectors / norms * (vectors.abs() / norms) ** (order - 2)
    return vectors.sgn() * (vectors.abs() / norms).masked_fill(vectors == 0, 1) ** (order - 1)


@primitive(FUNCTION | OUT | EVERYDAY, "linalg.vector_norm", autocast="float32 on a GPU")
def vector_norm(
    x: Tensor, ord: float = 2, dim: Dims = None, keepdim: bool = False, *, dtype: DType | None = None
) -> Plan:
    """The `ord`-norm over `dim`, or of everything.

    The axes in `dim` go, or stay with size 1 if `keepdim`. An infinite `ord` gives the largest magnitude, and
    0 counts the nonzero elements.

    >>> x = tt.tensor([3.0, -4.0])
    >>> tt.linalg.vector_norm(x), tt.linalg.vector_norm(x, tt.inf)
    (FloatTensor0D(5.), FloatTensor0D(4.))
    """
    shape, axes = x.shape, reduction_axes(dim, x.ndim)
    INEXACT.require(x.dtype)
    if dtype and (dtype.is_complex != x.dtype.is_complex or promote_types(dtype, x.dtype) is not dtype):
        raise DTypeError(f"dtype must be of the same kind as {x.dtype.name} and as wide, not {dtype.name}")
    if any(is_literal(shape[axis], 0) for axis in axes) and (ord < 0 or ord == math.inf):
        raise ShapeError(f"an empty vector has no norm of order {ord}")

    def gradient(grad: Tensor, x: Tensor, result: Tensor) -> Tensor:
        if ord == 0:
            return x.new_zeros(shape)
        norms, x = with_kept_axes(result, shape, axes), x.to(dtype or x.dtype)
        if math.isinf(ord):
            return sharing_ties(grad, same_or_nan(x.abs(), norms), axes) * x.sgn()
        if ord == 2:
            return x * with_kept_axes(grad / result.masked_fill(result == 0, math.inf), shape, axes)
        slope = norm_slope(x, norms, ord)
        return with_kept_axes(grad.masked_fill(result == 0, 0) if ord < 0 else grad, shape, axes) * slope

    return Plan(
        reduced(shape, axes, keepdim),
        (dtype or x.dtype).to_real(),
        lambda xp, array: array_norm(xp, array, ord, axes, keepdim),
        gradient,
        operands=dtype,
        tiling=Tiling(axes, partial(_merged, order=ord)),
    )


@composite(BOTH | OUT | EVERYDAY)
def norm(
    input: Tensor,
    p: float | Literal["fro", "nuc"] | None = "fro",
    dim: int | Sequence[int] | None = None,
    keepdim: bool = False,
    dtype: DType | None = None,
) -> Tensor:
    """The `p`-norm over `dim`, or of everything; "fro" is 2, and "nuc" sums the singular values.

    The axes in `dim` go, or stay with size 1 if `keepdim`.

    >>> x = tt.tensor([[3.0, 4.0], [0.0, 1.0]])
    >>> x.norm(dim=1), x.norm(p=1)
    (FloatTensor1D[2]([5., 1.]), FloatTensor0D(8.))
    """
    if not isinstance(p, str):
        return vector_norm(input, 2 if p is None else p, dim, keepdim, dtype=dtype)
    if p == "fro":
        if dim is not None and len(wrap_axes(dim, input.ndim)) > 2:
            raise ArgumentError("the Frobenius norm takes at most two dims")
        return vector_norm(input, 2, dim, keepdim, dtype=dtype)
    axes = tuple(range(input.ndim)) if dim is None else wrap_axes(dim, input.ndim)
    if len(axes) != 2:
        raise ShapeError(f"the nuclear norm takes two dims, not {len(axes)}")
    # Matrix norms are built on this module, so it cannot import them.
    result: Tensor = PUBLIC["linalg.matrix_norm"](input, "nuc", axes, keepdim, dtype=dtype)
    return result


@fusible
def _normalized(input: Tensor, p: float, dim: int | Sequence[int], eps: float) -> Tensor:
    return input / vector_norm(input, p, dim, True).clamp(min=eps)


@composite(FUNCTION | OUT | EVERYDAY, "nn.functional.normalize")
def normalize(input: Tensor, p: float = 2.0, dim: int | Sequence[int] = 1, eps: float = 1e-12) -> Tensor:
    """Divides each vector along `dim` by its `p`-norm, or by `eps` if that is larger.

    The shape is kept. `dim` is 1 by default, so for [B, T, D] pass -1.

    >>> F.normalize(tt.tensor([[3.0, 4.0]]), dim=-1)
    FloatTensor2D[1, 2]([[0.6000, 0.8000]])
    """
    return _normalized(input, p, dim, eps)
