"""Operators that join several tensors into a new one."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

from ..._core.declare import FUNCTION, OUT, primitive
from ..._core.plan import Plan
from ..._core.tensor import Tensor
from ..._rules.dtypes import DType
from ..._rules.errors import ArgumentError, ShapeError
from ..._rules.promotion import promote_types
from ..._rules.shapes import is_literal, match, match_shapes, wrap_axis


def _common_dtype(tensors: Sequence[Tensor]) -> DType:
    if not tensors:
        raise ArgumentError("there are no tensors to join")
    return reduce(promote_types, (tensor.dtype for tensor in tensors))


@primitive(FUNCTION | OUT, "cat concat concatenate", autocast="widest")
def cat(tensors: Sequence[Tensor], dim: int = 0) -> Plan:
    """Joins tensors along an axis that they have. A tensor of shape (0,) is passed over."""
    dtype = _common_dtype(tensors)
    if not all(tensor.ndim for tensor in tensors):
        raise ShapeError("a 0D tensor has no axis to join along; use stack()")
    kept = [i for i, each in enumerate(tensors) if each.ndim > 1 or not is_literal(each.shape[0], 0)]
    if not kept:
        return Plan((0,), dtype, lambda xp, arrays: xp.empty(0, dtype._numpy))
    shape = tensors[kept[0]].shape
    axis, count = wrap_axis(dim, len(shape)), len(tensors)
    sizes = list(shape)
    for other in (tensors[i].shape for i in kept[1:]):
        if len(other) != len(shape):
            raise ShapeError(f"a {len(shape)}D tensor cannot be joined to a {len(other)}D one")
        sizes = [
            a + b if i == axis else match(a, b, f"at axis {i}") for i, (a, b) in enumerate(zip(sizes, other))
        ]
    lengths = tuple(tensors[i].shape[axis] for i in kept)

    def gradient(grad: Tensor) -> list[Tensor]:
        parts = dict(zip(kept, grad.split_with_sizes(lengths, axis)))
        return [parts[i] if i in parts else grad.new_zeros(0) for i in range(count)]

    return Plan(
        sizes,
        dtype,
        lambda xp, arrays: xp.concatenate([arrays[i] for i in kept], axis),
        gradient,
        operands=dtype,
        widen=False,
    )


@primitive(FUNCTION | OUT, autocast="widest")
def stack(tensors: Sequence[Tensor], dim: int = 0) -> Plan:
    """Joins tensors of one shape along a new axis."""
    dtype = _common_dtype(tensors)
    shape = reduce(match_shapes, (tuple(tensor.shape) for tensor in tensors))
    axis = wrap_axis(dim, len(shape) + 1)
    key = (*[slice(None)] * axis, None)
    return Plan(
        (*shape[:axis], len(tensors), *shape[axis:]),
        dtype,
        lambda xp, arrays: xp.concatenate([array[key] for array in arrays], axis),
        lambda grad: list(grad.unbind(axis)),
        operands=dtype,
        widen=False,
    )
