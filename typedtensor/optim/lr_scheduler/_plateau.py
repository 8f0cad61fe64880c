"""The schedule that follows a metric."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Literal, SupportsFloat

from .._optimizer import Optimizer
from ._base import LRScheduler, per_group, require


class ReduceLROnPlateau(LRScheduler):
    """Multiplies the rate by `factor` once a metric has not improved for more than `patience` epochs.

    Pass the metric to `step`. `mode` says whether "min" or "max" is better, and a gain within `threshold`
    does not count. After a cut it waits `cooldown` epochs.

    >>> optimizer = tt.optim.SGD([nn.Parameter(tt.ones(2))], lr=1.0)
    >>> schedule = tt.optim.lr_scheduler.ReduceLROnPlateau(optimizer, patience=1)
    >>> for loss in (3.0, 2.0, 2.0, 2.0):
    ...     schedule.step(loss)
    ...     print(schedule.get_last_lr()[0], end=" ")
    1.0 1.0 1.0 0.1
    """

    def __init__(
        self,
        optimizer: Optimizer,
        mode: Literal["min", "max"] = "min",
        factor: float = 0.1,
        patience: int = 10,
        threshold: float = 1e-4,
        threshold_mode: Literal["rel", "abs"] = "rel",
        cooldown: int = 0,
        min_lr: float | Sequence[float] = 0,
        eps: float = 1e-8,
    ) -> None:
        require(mode in ("min", "max"), "mode", "'min' or 'max'", mode)
        require(threshold_mode in ("rel", "abs"), "threshold_mode", "'rel' or 'abs'", threshold_mode)
        require(factor < 1, "factor", "less than 1", factor)
        self.min_lrs: list[float] = per_group(optimizer, "min_lr", min_lr)
        self.default_min_lr = None if isinstance(min_lr, Sequence) else min_lr
        self.optimizer, self.mode, self.factor, self.patience = optimizer, mode, factor, patience
        self.threshold, self.threshold_mode, self.cooldown, self.eps = (
            threshold,
            threshold_mode,
            cooldown,
            eps,
        )
        self.best = math.inf if mode == "min" else -math.inf
        self.last_epoch = self.cooldown_counter = self.num_bad_epochs = 0
        self._last_lr = self._rates()

    @property
    def in_cooldown(self) -> bool:
        """Whether bad epochs go uncounted, because the rate has just been reduced."""
        return self.cooldown_counter > 0

    def step(self, metrics: SupportsFloat, epoch: int | None = None) -> None:  # type: ignore[override]
        """Takes this epoch's value of the metric."""
        value = float(metrics)
        self.last_epoch = self.last_epoch + 1 if epoch is None else epoch
        if self._improves(value):
            self.best, self.num_bad_epochs = value, 0
        else:
            self.num_bad_epochs += 1
        if self.in_cooldown:
            self.cooldown_counter, self.num_bad_epochs = self.cooldown_counter - 1, 0
        rates = self._rates()
        if self.num_bad_epochs > self.patience:
            rates = self._reduced(rates)
            self.cooldown_counter, self.num_bad_epochs = self.cooldown, 0
        self._set_rates(rates)

    def _improves(self, value: float) -> bool:
        margin = -self.threshold if self.mode == "min" else self.threshold
        bar = self.best * (1 + margin) if self.threshold_mode == "rel" else self.best + margin
        return value < bar if self.mode == "min" else value > bar

    def _reduced(self, rates: list[float]) -> list[float]:
        if len(self.min_lrs) != len(rates):
            given = self.min_lrs if self.default_min_lr is None else self.default_min_lr
            self.min_lrs = per_group(self.optimizer, "min_lr", given)
        lower = [max(rate * self.factor, floor) for rate, floor in zip(rates, self.min_lrs)]
        return [new if old - new > self.eps else old for old, new in zip(rates, lower)]
