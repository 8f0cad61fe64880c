"""Linear maps along one axis in which each output is a weighted sum of a few inputs."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ..._backends.backend import Array, Backend
from ..._core.dispatch.declare import primitive
from ..._core.dispatch.plan import Plan
from ..._core.tensor.base import Tensor
from ..._rules.shapes import numel, replaced
from .blocking import block_size

HostArray: TypeAlias = np.ndarray[Any, Any]

# The elements that are gathered at once, unless one tap alone has more.
BLOCK = 1 << 16


class Taps(NamedTuple):
    """For each output, a row of input positions and a row of their weights. Position -1 is no tap."""

    positions: HostArray
    # None where each output is a copy of one input.
    weights: HostArray | None

    def transposed(self, inputs: int) -> Taps:
        outputs, columns = np.nonzero(self.positions >= 0)
        sources = self.positions[outputs, columns]
        order = np.argsort(sources, kind="stable")
        outputs, columns, sources = outputs[order], columns[order], sources[order]
        ranks = np.arange(len(sources)) - np.searchsorted(sources, sources)
        positions = np.full((inputs, ranks.max(initial=0) + 1), -1)
        weights = np.zeros(positions.shape)
        positions[sources, ranks] = outputs
        weights[sources, ranks] = 1 if self.weights is None else self.weights[outputs, columns]
        return Taps(positions, weights)

    def apply(self, xp: Backend, array: Array, axis: int) -> Array:
        positions = xp.from_host(self.positions)
        if self.weights is None:
            return array.take(positions[:, 0], axis)
        shape = replaced(array.shape, axis, len(positions))
        if not (numel(shape) and array.size):
            return xp.zeros(shape, array.dtype)
        weights = xp.from_host(self.weights.astype(array.real.dtype))
        weights = weights.reshape(*weights.shape, *[1] * (array.ndim - axis - 1))
        before, step = (slice(None),) * axis, max(block_size(xp, BLOCK) // numel(shape), 1)
        total = None
        for start in range(0, positions.shape[1], step):
            some = slice(start, start + step)
            terms = array.take(positions[:, some], axis)
            terms *= weights[:, some]
            if self.positions[:, some].min() < 0:
                terms[(*before, positions[:, some] < 0)] = 0
            part = terms.reshape(shape) if terms.shape[axis + 1] == 1 else terms.sum(axis + 1)
            total = part if total is None else xp.add(total, part, out=total)
        return total


@dataclass(frozen=True)
class Resampling(ABC):
    """A map from an axis of `inputs` elements to one of `outputs`."""

    inputs: int
    outputs: int

    @abstractmethod
    def taps(self) -> Taps: ...


@primitive()
def resample(input: Tensor, axis: int, resampling: Resampling, adjoint: bool = False) -> Plan:
    @cache
    def taps() -> Taps:
        return resampling.taps().transposed(resampling.inputs) if adjoint else resampling.taps()

    return Plan(
        replaced(input.shape, axis, resampling.inputs if adjoint else resampling.outputs),
        input.dtype,
        lambda xp, array: taps().apply(xp, array, axis),
        lambda grad: resample(grad, axis, resampling, not adjoint),
    )
