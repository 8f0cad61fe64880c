"""What the backend calls, once an operand is large enough for these modules to be loaded."""

from __future__ import annotations

from functools import lru_cache

import numpy as np

from ...backend import Array, Backend
from ...formulas.fusing import evaluate
from ...tiles import wide, working_dtype
from .compiler import find_processor
from .pool import run_python
from .products import pieces_for, run_product
from .running import run_formula
from .scattering import scatter
from .transposing import copy_transposed

__all__ = ["contract", "copy_transposed", "find_processor", "run_formula", "run_python", "scatter"]

_broadcast = lru_cache(1024)(np.broadcast_shapes)


def _summed(
    xp: Backend, left: Array, right: Array | None, addend: Array | None, axes: tuple[int, ...]
) -> Array:
    terms = wide(xp, left) if right is None else wide(xp, left) * wide(xp, right)
    total = terms.sum(axes, keepdims=True)
    return total if addend is None else total + wide(xp, addend)


def contract(
    xp: Backend, left: Array, right: Array, axes: tuple[int, ...], out: Array, addend: Array | None
) -> None:
    shape, arrays = _broadcast(left.shape, right.shape, out.shape), [left, right, out]
    pieces = pieces_for(shape, axes, tuple([(each.shape, each.strides, each.dtype) for each in arrays]))
    if not pieces:
        evaluate(xp, _summed, (left, right, addend, axes), (out,), axes)
    elif pieces == 1:
        run_product(arrays if addend is None else [*arrays, addend], shape, axes, 1)
    else:
        parts = np.empty((pieces, *out.shape), working_dtype(out))
        run_product([left, right, parts[0]], shape, axes, pieces)
        evaluate(xp, _summed, (parts, None, addend, (0,)), (out[None],), (0,))
