"""Schedules made of other schedules."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from typing import Any

from ..._rules.errors import ArgumentError
from .._optimizer import Optimizer
from ._base import LRScheduler, require
from ._plateau import ReduceLROnPlateau


class _Combined(LRScheduler):
    _unsaved = ("_schedulers",)

    def __init__(self, schedulers: Sequence[LRScheduler], optimizer: Optimizer | None) -> None:
        require(len(schedulers) > 0, "schedulers", "at least one schedule", schedulers)
        self.optimizer = optimizer or schedulers[0].optimizer
        for position, scheduler in enumerate(schedulers):
            if isinstance(scheduler, ReduceLROnPlateau):
                raise ArgumentError("ReduceLROnPlateau needs a metric at each step, so it cannot be combined")
            if scheduler.optimizer is not self.optimizer:
                raise ArgumentError(f"scheduler {position} belongs to another optimizer")
        self._schedulers = list(schedulers)
        self._last_lr = self._rates()

    def _rewind(self) -> None:
        for scheduler in self._schedulers:
            scheduler._rewind()

    def _return_to_initial_rates(self) -> None:
        self._set_rates([group["initial_lr"] for group in self.optimizer.param_groups])

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"_schedulers": [each.state_dict() for each in self._schedulers]}

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        saved = state_dict["_schedulers"]
        if len(saved) != len(self._schedulers):
            raise ArgumentError(f"the state dict has {len(saved)} schedulers, not {len(self._schedulers)}")
        for scheduler, state in zip(self._schedulers, saved):
            scheduler.load_state_dict(state)
        super().load_state_dict(state_dict)


class ChainedScheduler(_Combined):
    """Steps several schedules together, so that their factors multiply.

    >>> from typedtensor.optim.lr_scheduler import ChainedScheduler, ConstantLR, ExponentialLR
    >>> optimizer = tt.optim.SGD([nn.Parameter(tt.ones(2))], lr=1.0)
    >>> schedule = ChainedScheduler([ConstantLR(optimizer, 0.1, 2), ExponentialLR(optimizer, 0.9)])
    >>> for _ in range(5):
    ...     print(round(schedule.get_last_lr()[0], 3), end=" ")
    ...     optimizer.step()
    ...     schedule.step()
    0.1 0.09 0.81 0.729 0.656
    """

    def __init__(self, schedulers: Sequence[LRScheduler], optimizer: Optimizer | None = None) -> None:
        super().__init__(schedulers, optimizer)

    def _initial_step(self) -> None:
        for scheduler in self._schedulers:
            scheduler._initial_step()
        self._last_lr = self._rates()

    def step(self) -> None:  # type: ignore[override]
        """Steps each schedule in turn."""
        for scheduler in self._schedulers:
            scheduler.step()
        self._last_lr = self._rates()


class SequentialLR(_Combined):
    """Follows each schedule in turn, changing to the next at each milestone.

    There is one milestone fewer than there are schedules, and each schedule counts from its own start.

    >>> from typedtensor.optim.lr_scheduler import ExponentialLR, LinearLR, SequentialLR
    >>> optimizer = tt.optim.SGD([nn.Parameter(tt.ones(2))], lr=1.0)
    >>> warm_up, decay = LinearLR(optimizer, 0.2, total_iters=2), ExponentialLR(optimizer, 0.5)
    >>> schedule = SequentialLR(optimizer, [warm_up, decay], milestones=[2])
    >>> for _ in range(5):
    ...     print(round(schedule.get_last_lr()[0], 3), end=" ")
    ...     optimizer.step()
    ...     schedule.step()
    0.2 0.6 1.0 0.5 0.25
    """

    def __init__(
        self,
        optimizer: Optimizer,
        schedulers: Sequence[LRScheduler],
        milestones: Sequence[int],
        last_epoch: int = -1,
    ) -> None:
        super().__init__(schedulers, optimizer)
        if len(milestones) != len(schedulers) - 1:
            raise ArgumentError(
                f"{len(schedulers)} schedulers need {len(schedulers) - 1} milestones, not {len(milestones)}"
            )
        require(list(milestones) == sorted(milestones), "milestones", "in increasing order", milestones)
        self._milestones = list(milestones)
        self.last_epoch = last_epoch + 1
        # Constructing each schedule has already applied its first step.
        self._return_to_initial_rates()
        self._rewind()
        self._initial_step()

    def _initial_step(self) -> None:
        self._schedulers[0]._initial_step()
        self._last_lr = self._rates()

    def step(self) -> None:  # type: ignore[override]
        """Steps the schedule whose turn it is."""
        self.last_epoch += 1
        scheduler = self._schedulers[bisect_right(self._milestones, self.last_epoch)]
        if self.last_epoch not in self._milestones:
            scheduler.step()
        elif isinstance(scheduler, _Combined):
            self._return_to_initial_rates()
            scheduler._initial_step()
        else:
            scheduler.step(0)
        self._last_lr = self._rates()
