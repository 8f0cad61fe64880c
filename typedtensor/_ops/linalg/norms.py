"""Norms of matrices, and the condition number."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Literal

from ..._core.dispatch.declare import EXACT_OUT, FUNCTION, OUT, composite
from ..._core.tensor.base import Tensor
from ..._rules.dtypes import DType
from ..._rules.errors import ArgumentError, ShapeError
from ..._rules.shapes import is_literal, reduced, require_min_rank, wrap_axes
from ..reductions.norms import norm as general_norm
from ..reductions.norms import vector_norm
from ..views.reshaping import reshape_to
from .matrices import matrix_sizes, routine
from .solving import inv_ex
from .svd import svdvals

_ORDERS = ("fro", "nuc", 1, -1, 2, -2, math.inf, -math.inf)


def _require_order(order: float | str) -> None:
    if order not in _ORDERS:
        raise ArgumentError(f"the order of a matrix norm must be one of {_ORDERS}, not {order}")


@routine("linalg.matrix_norm")
def matrix_norm(
    input: Tensor,
    ord: float | Literal["fro", "nuc"] = "fro",
    dim: Sequence[int] = (-2, -1),
    keepdim: bool = False,
    *,
    dtype: DType | None = None,
) -> Tensor:
    """The norm of the matrices along `dim`: "fro", "nuc", or of order 1, 2 or infinity, with either sign."""
    require_min_rank(input.shape, 2)
    _require_order(ord)
    if len(dim) != 2:
        raise ArgumentError(f"a matrix norm takes two dims, not {len(dim)}")
    axes = wrap_axes(dim, input.ndim)
    if ord == "fro":
        return vector_norm(input, 2, axes, keepdim, dtype=dtype)
    matrices = input.movedim(axes, (-2, -1))
    if ord in ("nuc", 2, -2):
        if dtype:
            # Only for its check that `dtype` loses nothing.
            vector_norm(input.new_zeros(0), dtype=dtype)
        parts = svdvals(matrices.to(dtype or input.dtype))
    else:
        parts = vector_norm(matrices, 1, -2 if ord in (1, -1) else -1, dtype=dtype)
    if isinstance(ord, str) or (ord > 0 and is_literal(parts.shape[-1], 0)):
        result = parts.sum(-1)
    else:
        result = parts.amax(-1) if ord > 0 else parts.amin(-1)
    return reshape_to(result, reduced(input.shape, axes, keepdim))


@composite(FUNCTION | OUT | EXACT_OUT, "linalg.norm")
def norm(
    input: Tensor,
    ord: float | Literal["fro", "nuc"] | None = None,
    dim: int | Sequence[int] | None = None,
    keepdim: bool = False,
    *,
    dtype: DType | None = None,
) -> Tensor:
    """A vector norm over one axis, or a matrix norm over two. By default, the 2-norm of everything.

    The axes in `dim` go, or stay with size 1 if `keepdim`. For a matrix, `ord` is "fro" by default, and 2 is
    its largest singular value.

    >>> tt.linalg.norm(tt.tensor([[3.0, 4.0], [0.0, 1.0]]), dim=1)
    FloatTensor1D[2]([5., 1.])
    """
    axes = tuple(range(input.ndim)) if dim is None else wrap_axes(dim, input.ndim)
    if len(axes) not in (1, 2) and not (ord is None and dim is None):
        raise ShapeError(f"a norm is over 1 or 2 axes, not {len(axes)}")
    if isinstance(ord, str) or (ord is not None and len(axes) == 2):
        return matrix_norm(input, ord, axes, keepdim, dtype=dtype)
    return vector_norm(input, 2 if ord is None else ord, dim, keepdim, dtype=dtype)


@composite(FUNCTION | OUT | EXACT_OUT, autocast="float32 on a GPU")
def frobenius_norm(input: Tensor, dim: int | Sequence[int], keepdim: bool = False) -> Tensor:
    """The 2-norm over at most two axes."""
    return general_norm(input, "fro", dim, keepdim)


@composite(FUNCTION | OUT | EXACT_OUT, autocast="float32")
def nuclear_norm(input: Tensor, dim: Sequence[int] | bool | None = None, keepdim: bool = False) -> Tensor:
    """The sum of the singular values of a matrix, or of those along `dim`. `keepdim` may come second."""
    if isinstance(dim, bool):
        return general_norm(input, "nuc", None, dim or keepdim)
    return general_norm(input, "nuc", dim, keepdim)


@routine("linalg.cond", FUNCTION | OUT)
def cond(input: Tensor, p: float | Literal["fro", "nuc"] | None = None) -> Tensor:
    """The `p`-norm of each matrix times that of its inverse. The default is the 2-norm."""
    batch, rows, columns = matrix_sizes(input)
    p = 2 if p is None else p
    _require_order(p)
    if is_literal(rows, 0) or is_literal(columns, 0):
        return input.new_zeros(batch, dtype=input.dtype.to_real())
    if p in (2, -2):
        values = svdvals(input)
        largest, smallest = values[..., 0], values[..., -1]
        return largest / smallest if p == 2 else smallest / largest
    inverse, info = inv_ex(input)
    singular = info != 0
    product = matrix_norm(input, p) * matrix_norm(inverse.masked_fill(singular[..., None, None], 0), p)
    return product.masked_fill(singular, math.inf)
