"""The matrix product."""

from __future__ import annotations

from ..._backends.backend import Array, Backend
from ..._core.declare import BOTH, OUT, primitive
from ..._core.plan import Plan
from ..._core.tensor import Tensor
from ..._rules.promotion import NUMERIC, same_dtype
from ..._rules.shapes import broadcast, match, numel, require_min_rank


@primitive(BOTH | OUT, "matmul linalg.matmul", symbol="@", autocast="lower")
def matmul(input: Tensor, other: Tensor) -> Plan:
    """The matrix product, broadcast over leading axes. A vector counts as a row or a column."""
    left, right = input.shape, other.shape
    require_min_rank(left, 1)
    require_min_rank(right, 1, "other")
    match(left[-1], right[-2 if len(right) > 1 else 0])
    dtype = NUMERIC.require(same_dtype(input, other))
    shape = (*broadcast(left[:-2], right[:-2]), *left[-2:-1], *(right[-1:] if len(right) > 1 else ()))
    # A batch against one matrix is a single large product, which BLAS does far faster than many small ones.
    folds, rows = len(left) > 2 and len(right) == 2, numel(left[:-1])

    def folded(xp: Backend, batch: Array, matrix: Array) -> Array:
        return xp.matmul(batch.reshape(rows, left[-1]), matrix).reshape(shape)

    def as_matrices(grad: Tensor) -> Tensor:
        grad = grad.unsqueeze(-1) if len(right) == 1 else grad
        return grad.unsqueeze(-2) if len(left) == 1 else grad

    def input_gradient(grad: Tensor, other: Tensor) -> Tensor:
        return as_matrices(grad) @ (other.unsqueeze(-1) if len(right) == 1 else other).mH

    def other_gradient(grad: Tensor, input: Tensor) -> Tensor:
        if folds:
            return input.reshape(rows, left[-1]).mH @ grad.reshape(rows, right[-1])
        product = (input.unsqueeze(0) if len(left) == 1 else input).mH @ as_matrices(grad)
        return product.squeeze(-1) if len(right) == 1 else product

    return Plan(
        shape, dtype, folded if folds else "matmul", {"input": input_gradient, "other": other_gradient}
    )
