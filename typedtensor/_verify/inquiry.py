"""What the checks share: the runs that worked, and what has been found."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._rules.errors import TensorError
from .._rules.solver import Known
from .inputs import ANONYMOUS
from .report import Finding
from .running import Result, Runner
from .state import Variant
from .values import Convention
from .watching import Spot

_LONGEST_ERROR = 400
_MOST_NAMES = 5


class Skipped(Exception):
    """A check cannot be made, and why."""


class Inquiry:
    def __init__(self, runner: Runner, masks: tuple[Convention, ...], dtypes: Sequence[Any]) -> None:
        self.runner, self.masks, self.dtypes = runner, masks, dtypes
        self.framework, self.inputs, self.values = runner.framework, runner.inputs, runner.values
        self.batch, self.causal = runner.values.batch, runner.values.causal
        self.fixed: Known = dict(runner.inputs.fixed)
        # Runs in evaluation mode that worked, each with other sizes. The checks start from the first.
        self.results: list[Result] = []
        self.findings: list[Finding] = []
        self.skipped: dict[str, str] = {}
        self.notes: list[str] = []

    @property
    def base(self) -> Result:
        return self.results[0]

    def find(self, check: str, fault: str, spot: Spot | None, fix: str) -> None:
        spot = spot or self.runner.home
        self.findings.append(Finding(check, fault, str(spot), spot.source, fix))

    def training_run(self) -> Result:
        """A run in training mode, unless the model asks for more there: targets, or a larger batch."""
        result = self.runner.run(self.base.trial._replace(training=True))
        error = result.error
        is_deliberate = isinstance(error, (AssertionError, ValueError)) and not isinstance(error, TensorError)
        return self.runner.run(self.base.trial) if is_deliberate or needs_a_larger_batch(error) else result

    def converted_run(self, target: Any) -> Result:
        """A run after `to(target)`: in evaluation mode, or in training mode if only that fails."""
        trial = self.base.trial._replace(variant=Variant(target))
        result = self.runner.run(trial)
        if result.error is None and (training := self.runner.run(trial._replace(training=True))).error:
            usual = self.runner.run(self.base.trial._replace(training=True))
            return result if usual.error else training
        return result

    def has_nan(self, result: Result) -> bool:
        return any(np.isnan(self.framework.values_of(each)).any() for each in result.outputs.values())

    def sizes_of(self, result: Result) -> dict[str, int]:
        sizes = result.trial.sizes
        return {str(name): sizes[name] for name in self.inputs.variables if name.identity != ANONYMOUS}

    def conditions(self, result: Result) -> str:
        shown = ", ".join(f"{name} = {value}" for name, value in self.sizes_of(result).items())
        return f" with {shown}" if shown else ""


def quoted(error: Exception | None) -> str:
    text = " ".join(str(error).split())
    return f"{type(error).__name__}: {text[:_LONGEST_ERROR]}{'...' * (len(text) > _LONGEST_ERROR)}"


def listed(names: Sequence[str]) -> str:
    rest = len(names) - _MOST_NAMES
    return ", ".join(names[:_MOST_NAMES]) + (f" and {rest} more" if rest > 0 else "")


def needs_a_larger_batch(error: Exception | None) -> bool:
    """Batch norm has nothing to normalise one value by."""
    return "value per channel" in str(error) or "value in each channel" in str(error)
