"""Linear maps along one axis in which each output is a weighted sum of a few inputs."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ..._backends.backend import Array, Backend
from ..._backends.formulas.fusing import run_fused
from ..._backends.tiles import block_size, in_double
from ..._core.dispatch.declare import primitive
from ..._core.dispatch.plan import Plan
from ..._core.tensor.base import Tensor
from ..._rules.shapes import numel, replaced
from ..reductions.summation import total

HostArray: TypeAlias = np.ndarray[Any, Any]

# The elements that are gathered at once, unless one tap alone has more.
BLOCK = 1 << 16
# The inputs or outputs along an axis that one table of taps covers.
RUN = 1 << 14
# A sum over more passes than this is kept in double precision.
MANY_PASSES = 32
# The most memory that tables take while they wait for the next call.
KEPT_BYTES = 1 << 24


def _weighted_sum(
    xp: Backend, origin: Array, size: int, stride: int, positions: Array, weights: Array, axis: int
) -> Array:
    values = xp.pick(origin, [(positions, size, stride)])
    return values if weights is None else xp.where(positions < 0, 0, values * weights).sum(axis)


class Taps(NamedTuple):
    """For each output, a row of input positions and a row of their weights. Position -1 is no tap."""

    positions: HostArray
    # None where each output is a copy of one input.
    weights: HostArray | None

    def inputs(self) -> slice:
        """The run of inputs that is read."""
        read = self.positions[self.positions >= 0]
        return slice(int(read.min()), int(read.max()) + 1) if read.size else slice(0, 0)

    def transposed(self, inputs: slice) -> Taps:
        outputs, columns = np.nonzero(self.positions >= 0)
        sources = self.positions[outputs, columns] - inputs.start
        order = np.argsort(sources, kind="stable")
        outputs, columns, sources = outputs[order], columns[order], sources[order]
        ranks = np.arange(len(sources)) - np.searchsorted(sources, sources)
        positions = np.full((inputs.stop - inputs.start, ranks.max(initial=0) + 1), -1)
        weights = np.zeros(positions.shape)
        positions[sources, ranks] = outputs
        weights[sources, ranks] = 1 if self.weights is None else self.weights[outputs, columns]
        return Taps(positions, weights)

    def _compiled(self, xp: Backend, array: Array, axis: int, positions: Array) -> Array | None:
        before, after = (slice(None),) * axis, (..., *[None] * (array.ndim - axis - 1))
        result = xp.empty(replaced(array.shape, axis, len(positions)), array.dtype)
        weights = (
            None
            if self.weights is None
            else xp.from_host(self.weights.T.astype(array.real.dtype, "C"))[after]
        )
        lines = (array[(*before, slice(1), None)], array.shape[axis], array.strides[axis])
        operands = (*lines, xp.ascontiguousarray(positions.T)[after], weights, axis)
        return result if run_fused(xp, _weighted_sum, operands, (result[(*before, None)],), (axis,)) else None

    def apply(self, xp: Backend, array: Array, axis: int) -> Array:
        positions = xp.from_host(self.positions)
        if xp.compiles(array.size * 8) and (found := self._compiled(xp, array, axis, positions)) is not None:
            return found
        if self.weights is None:
            return array.take(positions[:, 0], axis)
        shape = replaced(array.shape, axis, len(positions))
        if not (numel(shape) and array.size):
            return xp.zeros(shape, array.dtype)
        weights = xp.from_host(self.weights.astype(array.real.dtype))
        weights = weights.reshape(*weights.shape, *[1] * (array.ndim - axis - 1))
        before, step = (slice(None),) * axis, max(block_size(xp, BLOCK) // numel(shape), 1)
        sums, passes = None, positions.shape[1] // step
        for start in range(0, positions.shape[1], step):
            some = slice(start, start + step)
            terms = array.take(positions[:, some], axis)
            terms *= weights[:, some]
            if self.positions[:, some].min() < 0:
                terms[(*before, positions[:, some] < 0)] = 0
            part = terms.reshape(shape) if terms.shape[axis + 1] == 1 else total(xp, terms, (axis + 1,))
            if sums is None:
                sums = xp.convert(part, in_double(part.dtype)) if passes > MANY_PASSES else part
            else:
                sums += part
        return sums


@dataclass(frozen=True)
class Resampling(ABC):
    """A map from an axis of `inputs` elements to one of `outputs`."""

    inputs: int
    outputs: int

    @abstractmethod
    def taps(self, run: range) -> Taps:
        """The taps of a run of the outputs."""

    @property
    def only_copies(self) -> bool:
        """Whether the taps have no weights."""
        return False

    def runs(self) -> list[range]:
        step = max(RUN * min(self.outputs, self.inputs) // max(self.inputs, 1), 1)
        return [range(start, min(start + step, self.outputs)) for start in range(0, self.outputs, step)]


class _Tables:
    """The tables that were used lately, which all go once they take too much memory."""

    def __init__(self) -> None:
        self._kept: dict[tuple[Resampling, range, bool], tuple[Taps, slice]] = {}
        self._bytes = 0

    def of(self, resampling: Resampling, run: range, adjoint: bool) -> tuple[Taps, slice]:
        """The taps of a run of outputs or those of its adjoint, and the inputs that the run reads."""
        key = resampling, run, adjoint
        if found := self._kept.get(key):
            return found
        taps = resampling.taps(run)
        inputs = taps.inputs() if adjoint else slice(None)
        taps = taps.transposed(inputs) if adjoint else taps
        # The entry itself takes about a kilobyte.
        size = 1024 + sum(each.nbytes for each in taps if each is not None)
        if self._bytes + size > KEPT_BYTES:
            self._kept, self._bytes = {}, 0
        if size <= KEPT_BYTES:
            self._kept[key] = taps, inputs
            self._bytes += size
        return taps, inputs


_tables = _Tables()


@primitive()
def resample(input: Tensor, axis: int, resampling: Resampling, adjoint: bool = False) -> Plan:
    shape = replaced(input.shape, axis, resampling.inputs if adjoint else resampling.outputs)
    before = (slice(None),) * axis

    def forward(xp: Backend, array: Array) -> Array:
        runs = resampling.runs()
        if len(runs) == 1:
            return _tables.of(resampling, runs[0], False)[0].apply(xp, array, axis)
        # `take` would make this copy for each run.
        result, array = xp.empty(shape, array.dtype), xp.ascontiguousarray(array)
        for run in runs:
            taps = _tables.of(resampling, run, False)[0]
            result[(*before, slice(run.start, run.stop))] = taps.apply(xp, array, axis)
        return result

    def backward(xp: Backend, array: Array) -> Array:
        runs, result = resampling.runs(), None
        for run in runs:
            taps, inputs = _tables.of(resampling, run, True)
            found = taps.apply(xp, array[(*before, slice(run.start, run.stop))], axis)
            if len(runs) == 1 and found.shape == shape:
                return found
            if result is None:
                is_long = resampling.outputs > MANY_PASSES * RUN * resampling.inputs
                result = xp.zeros(shape, in_double(array.dtype) if is_long else array.dtype)
            result[(*before, inputs)] += found
        return xp.zeros(shape, array.dtype) if result is None else result

    return Plan(
        shape,
        input.dtype,
        backward if adjoint else forward,
        lambda grad: resample(grad, axis, resampling, not adjoint),
        widen=adjoint or not resampling.only_copies,
    )
