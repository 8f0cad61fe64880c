"""The axes of a loop over several arrays, in the order and the number that suit their memory."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

# An array's shape, strides and dtype.
Described: TypeAlias = tuple[tuple[int, ...], tuple[int, ...], np.dtype[Any]]


class Axis(NamedTuple):
    size: int
    # In bytes, for each operand.
    strides: tuple[int, ...]


def byte_strides(shape: tuple[int, ...], operands: Sequence[Described]) -> list[list[int]]:
    """The strides of each operand when it is broadcast. One that does not fit would be read out of bounds."""
    for own, _, _ in operands:
        if np.broadcast_shapes(own, shape) != shape:
            raise ValueError(f"an operand of shape {own} does not fit {shape}")
    return [
        [0] * (len(shape) - len(own)) + [s * (n > 1) for n, s in zip(own, steps)]
        for own, steps, _ in operands
    ]


def merged_axes(axes: list[Axis], ranking: Sequence[int] | None) -> list[Axis]:
    """Outermost first, as the first operand in `ranking` that moves along them has them, and joined up."""

    def stride(axis: Axis) -> tuple[int, int]:
        return next((abs(axis.strides[i]) for i in ranking or () if axis.strides[i]), 0), -axis.size

    merged: list[Axis] = []
    for axis in axes if ranking is None else sorted(axes, key=stride, reverse=True):
        if merged and merged[-1].strides == tuple(step * axis.size for step in axis.strides):
            axis = Axis(merged.pop().size * axis.size, axis.strides)
        merged.append(axis)
    return merged


class Axes(NamedTuple):
    """The loops of a formula. Its operands are the inputs that are read, and then the outputs."""

    kept: list[Axis]
    reduced: list[Axis]
    # The operands, starting with the one whose order in memory counts most.
    ranking: list[int]


def axes_of(shape: tuple[int, ...], axes: Sequence[int], strides: Sequence[Sequence[int]], read: int) -> Axes:
    every = {i: Axis(n, tuple(each[i] for each in strides)) for i, n in enumerate(shape) if n > 1}
    # Outputs say the order if they have every axis, and otherwise the largest inputs do.
    ranking = sorted(range(len(strides)), key=lambda i: (-sum(map(bool, strides[i])), i < read))
    kept = merged_axes([axis for i, axis in every.items() if i not in axes], ranking)
    return Axes(kept, merged_axes([axis for i, axis in every.items() if i in axes], ranking), ranking)
