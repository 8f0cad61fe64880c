"""Compares two runs, to tell which parts of a result a change has moved."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np

from .._rules.solver import evaluate
from .._rules.symbolic import Symbol, divide_exactly, symbol, symbols_in
from .inquiry import Inquiry, Skipped, quoted
from .naming import formulas
from .running import Result, Trial
from .state import Variant
from .values import Array
from .watching import Event, Spot

# For some axes of a tensor, which sample or step each index belongs to.
Reading: TypeAlias = dict[int, Array]

# A move counts if it is this share of the largest move, and more than this many roundings.
_SHARE, _ROUNDINGS = 1e-4, 32
# A layer that is dropped one time in ten must get its turn.
_MOST_SEEDS = 24
_FAR = 1024


def movement(first: Array, second: Array, epsilon: float) -> Array:
    """How far each element has moved, or 0 where that is only rounding."""
    if first.dtype.kind not in "fc":
        return np.asarray(first != second, float)
    with np.errstate(all="ignore"):
        size = np.nan_to_num(abs(first), posinf=0)
        distance = np.nan_to_num(abs(first - second), posinf=0)
        typical = np.median(size[size > 0]) if size.any() else 0
        return np.where(distance > _ROUNDINGS * epsilon * (size + typical), distance, 0)


def _leaks(moved: Array, readings: Sequence[Reading], changed: Array) -> bool:
    """Whether, however the axes are read, something has moved that belongs to no changed index."""

    def leak(reading: Reading) -> float:
        part = moved
        for axis, owners in reading.items():
            part = part.compress(~changed[owners], axis)
        return float(part.max(initial=0))

    return (
        bool(readings) and min(map(leak, readings)) > _SHARE * np.median(moved[moved > 0])
        if moved.any()
        else False
    )


def readings_by_size(shape: Sequence[int], size: int, *, jointly: bool = True) -> list[Reading]:
    each = [{axis: np.arange(size)} for axis, length in enumerate(shape) if length == size]
    return [*each, functools.reduce(dict.__or__, each)] if each and jointly else each


def _readings(inquiry: Inquiry, path: str, name: Symbol) -> list[Reading]:
    shape, size = inquiry.base.outputs[path].shape, inquiry.base.trial.sizes[name]
    alike = [each for each in inquiry.results if getattr(each.outputs.get(path), "ndim", None) == len(shape)]
    if all(each.trial.sizes[name] == size for each in alike):
        return readings_by_size(shape, size, jointly=name == inquiry.causal)
    options = {}
    for axis, formula in enumerate(formulas(alike, lambda each: each.outputs[path].shape)):
        if formula and divide_exactly(formula, symbol(name.name, name.identity)) is not None:
            # In an axis such as `B * T`, either may come first.
            rest = shape[axis] // size
            options[axis] = [np.arange(shape[axis]) // s % size for s in range(1, rest + 1) if rest % s == 0]
        elif formula and name == inquiry.causal and symbols_in(formula) == {name}:
            options[axis] = [_latest_steps(formula, name, size)]
    if name == inquiry.causal:
        # Attention weights have the steps twice.
        return [dict(zip(options, each)) for each in itertools.product(*options.values()) if each]
    return [{axis: owners} for axis, each in options.items() for owners in each]


def _latest_steps(formula: int, name: Symbol, size: int) -> Array:
    """The last step that each index of an axis such as `T - 1` or `T // 2` may see, from either end."""
    length = evaluate(formula, {name: size})
    stride = math.ceil(_FAR / max(evaluate(formula, {name: size + _FAR}) - length, 1))
    return np.minimum((np.arange(length) + 1) * stride - 1 + max(size - length * stride, 0), size - 1)


class Comparison:
    """A run with every gate open, and others to hold against it."""

    def __init__(self, inquiry: Inquiry, calibrated: bool = False) -> None:
        self.inquiry, self.runner = inquiry, inquiry.runner
        plain = inquiry.base.trial._replace(calibrated=calibrated)
        self.first = self.runner.run(plain._replace(variant=Variant(opens_gates=True)))
        if self.first.error is not None or inquiry.has_nan(self.first):
            self.first = self.runner.run(plain)
        self.trial = self.first.trial
        self._draws = inquiry.framework.has_drawn(self.trial.noise)
        self.values = {path: inquiry.framework.values_of(each) for path, each in self.first.outputs.items()}

    def moves(self, other: Result) -> Iterator[tuple[str, Array]]:
        framework = self.inquiry.framework
        for path, tensor in other.outputs.items():
            if path in self.values and self.values[path].shape == tuple(tensor.shape):
                yield (
                    path,
                    movement(self.values[path], framework.values_of(tensor), framework.epsilon(tensor)),
                )

    def differs(self, other: Result) -> bool:
        moves = list(self.moves(other))
        return other.error is None and (len(moves) < len(self.values) or any(each.any() for _, each in moves))

    @functools.cached_property
    def by_chance(self) -> Trial | None:
        """A trial whose result differs from the first, although only its random numbers do."""
        trials = (
            self.trial._replace(noise=seed) for seed in range(1, 1 + (_MOST_SEEDS if self._draws else 1))
        )
        return next((each for each in trials if self.differs(self.runner.run(each))), None)

    @functools.cached_property
    def repeats(self) -> bool:
        return not (self.by_chance and self.differs(self.runner.run(self.trial)))

    def entry(self, trial: Trial, is_faulty: Callable[[Array, Array, float], object]) -> Spot | None:
        """Where a tensor first compares badly with its counterpart in the first run."""

        def compare(event: Event, other: Event | None) -> object:
            return (
                other and event.shape == other.shape and is_faulty(other.values, event.values, event.epsilon)
            )

        return self.runner.run(trial, watch=True).first(compare, self.runner.run(self.trial, watch=True))

    def has_axis(self, name: Symbol) -> bool:
        return any(_readings(self.inquiry, path, name) for path in self.inquiry.base.outputs)

    def readings(self, name: Symbol) -> dict[str, list[Reading]]:
        if self.trial.sizes[name] < 2:
            raise Skipped(f"{name} is less than 2")
        if not self.repeats:
            raise Skipped("two runs with the same inputs and random numbers differ")
        found = {
            path: _readings(self.inquiry, path, name)
            for path in self.values
            if path in self.inquiry.base.outputs
        }
        if not any(found.values()):
            raise Skipped(f"no result has the axis {name}")
        return {path: each for path, each in found.items() if each}

    def leak(self, name: Symbol, changes: Sequence[Array]) -> tuple[str, Array, Spot | None] | None:
        """Changes some indices of a size in turn. Gives the first result whose other indices move."""
        readings, errors, has_moved = self.readings(name), [], False
        for changed in changes:
            result = self.runner.run(self.trial._replace(edit=functools.partial(self.changed, name, changed)))
            errors += [result.error] if result.error else []
            for path, moved in self.moves(result):
                has_moved |= path in readings and bool(moved.any())
                if _leaks(moved, readings.get(path, []), changed):
                    return (
                        path,
                        changed,
                        self.entry(
                            result.trial,
                            functools.partial(_leaks_by_size, changed, name == self.inquiry.causal),
                        ),
                    )
        if len(errors) == len(changes):
            raise Skipped(f"it fails on other values: {quoted(errors[0])}")
        if has_moved:
            return None
        # In a deep network that was never trained, the signal fades until batch norm has statistics.
        if self.runner.norms() and not self.trial.calibrated:
            return Comparison(self.inquiry, calibrated=True).leak(name, changes)
        raise Skipped("other inputs give the same result")

    def changed(self, name: Symbol, changed: Array, index: int, tensor: Any) -> Any:
        inquiry, api = self.inquiry, self.inquiry.framework.api
        axes = inquiry.inputs.slots[index].axes_of(name)
        if (
            len(axes) != 1
            or (other := inquiry.values.other(index, tensor, self.trial.sizes, self.trial.style)) is tensor
        ):
            return tensor
        where = changed.reshape([-1 if axis in axes else 1 for axis in range(tensor.ndim)])
        return api.where(api.as_tensor(where.copy()).to(tensor.device), other, tensor)


def _leaks_by_size(changed: Array, jointly: bool, first: Array, second: Array, epsilon: float) -> bool:
    return _leaks(
        movement(first, second, epsilon),
        readings_by_size(first.shape, len(changed), jointly=jointly),
        changed,
    )
