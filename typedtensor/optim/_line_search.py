"""A step length that meets the strong Wolfe conditions (Nocedal and Wright, algorithms 3.5 and 3.6)."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

from .._core.tensor.base import Tensor

# The share of the decrease that the first slope promises, and the share of that slope which may remain.
_DECREASE, _CURVATURE = 1e-4, 0.9
# An interval along which no weight moves by more than this is not worth dividing.
_RESOLUTION = 1e-9


class Trial(NamedTuple):
    length: float
    loss: float
    gradient: Tensor
    slope: float


def _cubic_minimum(one: Trial, other: Trial, least: float, most: float) -> float:
    """Where the cubic with the losses and slopes of two trials is lowest, kept within bounds."""
    left, right = sorted((one, other), key=lambda trial: trial.length)
    width = right.length - left.length
    bend = left.slope + right.slope - 3 * (right.loss - left.loss) / width if width else math.nan
    discriminant = bend * bend - left.slope * right.slope
    if discriminant >= 0 and (span := right.slope - left.slope + 2 * (root := math.sqrt(discriminant))):
        place = right.length - width * (right.slope + root - bend) / span
        if not math.isnan(place):
            return min(max(place, least), most)
    return (least + most) / 2


class WolfeSearch:
    """`evaluate` is called once, and at most `budget` more times."""

    def __init__(self, evaluate: Callable[[float], Trial], start: Trial, budget: int) -> None:
        self.evaluate, self.start, self.budget, self.evaluations = evaluate, start, budget, 0

    def _try(self, length: float) -> Trial:
        self.evaluations += 1
        return self.evaluate(length)

    def _is_too_high(self, trial: Trial) -> bool:
        return not trial.loss <= self.start.loss + _DECREASE * trial.length * self.start.slope

    def _is_flat(self, trial: Trial) -> bool:
        return abs(trial.slope) <= -_CURVATURE * self.start.slope

    def run(self, length: float, reach: float) -> Trial:
        """Goes further until a minimum is passed. `reach` is the direction's largest element."""
        previous, trial = self.start, self._try(length)
        while self.evaluations <= self.budget:
            is_past = self._is_too_high(trial) or (self.evaluations > 2 and trial.loss >= previous.loss)
            if not is_past and self._is_flat(trial):
                return trial
            if is_past or trial.slope >= 0:
                return self._narrow(previous, trial, reach)
            least = trial.length + (trial.length - previous.length) / 100
            previous, trial = trial, self._try(_cubic_minimum(previous, trial, least, 10 * trial.length))
        return trial if trial.loss < self.start.loss else self.start

    def _narrow(self, best: Trial, other: Trial, reach: float) -> Trial:
        if other.loss < best.loss:
            best, other = other, best
        has_crept = False
        while self.evaluations <= self.budget and abs(other.length - best.length) * reach >= _RESOLUTION:
            least, most = sorted((best.length, other.length))
            length, margin = _cubic_minimum(best, other, least, most), (most - least) / 10
            inside = min(max(length, least + margin), most - margin)
            # A trial close to an end barely narrows the interval, so two in a row are not allowed.
            has_crept = inside != length and least < length < most and not has_crept
            trial = self._try(length if has_crept else inside)
            if self._is_too_high(trial) or trial.loss >= best.loss:
                best, other = (trial, best) if trial.loss < best.loss else (best, trial)
            elif self._is_flat(trial):
                return trial
            else:
                best, other = trial, best if trial.slope * (other.length - best.length) >= 0 else other
        return best
