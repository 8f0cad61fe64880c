"""The product of several matrices, in the cheapest order."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from functools import lru_cache

from ..._core.dispatch.declare import EXACT_OUT, FUNCTION, OUT, composite
from ..._core.tensor.base import Tensor
from ..._rules.errors import ArgumentError
from ..._rules.promotion import same_dtype
from ..._rules.shapes import match, numel, require_rank
from .matmul import matmul


@lru_cache(maxsize=256)
def _splits(sizes: Sequence[int]) -> dict[tuple[int, int], int]:
    """Where to cut each run of matrices in two, when matrix `i` is `sizes[i]` by `sizes[i + 1]`."""
    costs = {(start, start + 1): 0 for start in range(len(sizes) - 1)}
    splits = {}
    for length in range(2, len(sizes)):
        for start, stop in enumerate(range(length, len(sizes))):
            costs[start, stop], splits[start, stop] = min(
                (costs[start, cut] + costs[cut, stop] + sizes[start] * sizes[cut] * sizes[stop], cut)
                for cut in range(start + 1, stop)
            )
    return splits


@composite(FUNCTION | OUT | EXACT_OUT, "linalg.multi_dot")
def multi_dot(tensors: Sequence[Tensor]) -> Tensor:
    """The product of two or more matrices, in the order that takes least work. Each end may be a vector."""
    if len(tensors) < 2:
        raise ArgumentError(f"at least 2 tensors are needed, not {len(tensors)}")
    same_dtype(*tensors)
    for position, tensor in enumerate(tensors):
        ranks = (2,) if 0 < position < len(tensors) - 1 else (1, 2)
        require_rank(tensor.shape, *ranks, what=f"tensor {position}")
    inner = [
        match(left.shape[-1], right.shape[0], f"between tensors {position} and {position + 1}")
        for position, (left, right) in enumerate(itertools.pairwise(tensors))
    ]
    sizes = (numel(tensors[0].shape[:-1]), *inner, numel(tensors[-1].shape[1:]))
    # The order does not change the result's type, so a size that is not known may count as 1.
    splits = _splits(tuple(size if type(size) is int else 1 for size in sizes))

    def product(start: int, stop: int) -> Tensor:
        cut = splits.get((start, stop))
        return tensors[start] if cut is None else matmul(product(start, cut), product(cut, stop))

    return product(0, len(tensors))


@composite(FUNCTION | OUT | EXACT_OUT)
def chain_matmul(*matrices: Tensor) -> Tensor:
    """`linalg.multi_dot` for one or more matrices."""
    for position, matrix in enumerate(matrices):
        require_rank(matrix.shape, 2, what=f"matrix {position}")
    return matrices[0].clone() if len(matrices) == 1 else multi_dot(matrices)
