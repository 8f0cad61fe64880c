"""Schedules that scale the rate by a factor."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from .._optimizer import Optimizer
from ._base import LRScheduler, attributes_of, per_group, require, restore_attributes


class _FromFunctions(LRScheduler):
    _unsaved = ("lr_lambdas",)

    def __init__(
        self,
        optimizer: Optimizer,
        lr_lambda: Callable[[int], float] | Sequence[Callable[[int], float]],
        last_epoch: int = -1,
    ) -> None:
        self.lr_lambdas: list[Callable[[int], float]] = per_group(optimizer, "lr_lambda", lr_lambda)
        require(all(map(callable, self.lr_lambdas)), "lr_lambda", "callable", lr_lambda)
        super().__init__(optimizer, last_epoch)

    def _scaled(self, rates: list[float]) -> list[float]:
        return [rate * function(self.last_epoch) for rate, function in zip(rates, self.lr_lambdas)]

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"lr_lambdas": [attributes_of(each) for each in self.lr_lambdas]}

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        for function, attributes in zip(self.lr_lambdas, state_dict["lr_lambdas"]):
            restore_attributes(function, attributes)
        super().load_state_dict(state_dict)


class LambdaLR(_FromFunctions):
    """The initial rate times a function of the epoch.

    `lr_lambda` may be a list, with a function for each group of parameters.

    >>> optimizer = tt.optim.SGD([nn.Parameter(tt.ones(2))], lr=1.0)
    >>> schedule = tt.optim.lr_scheduler.LambdaLR(optimizer, lambda epoch: min(1, (epoch + 1) / 4))
    >>> for _ in range(5):
    ...     print(round(schedule.get_last_lr()[0], 3), end=" ")
    ...     optimizer.step()
    ...     schedule.step()
    0.25 0.5 0.75 1.0 1.0
    """

    def get_lr(self) -> list[float]:
        return self._scaled(self.base_lrs)


class MultiplicativeLR(_FromFunctions):
    """The previous rate times a function of the epoch.

    >>> optimizer = tt.optim.SGD([nn.Parameter(tt.ones(2))], lr=1.0)
    >>> schedule = tt.optim.lr_scheduler.MultiplicativeLR(optimizer, lambda epoch: 1 / epoch)
    >>> for _ in range(5):
    ...     print(round(schedule.get_last_lr()[0], 3), end=" ")
    ...     optimizer.step()
    ...     schedule.step()
    1.0 1.0 0.5 0.167 0.042
    """

    def get_lr(self) -> list[float]:
        return self._rates() if self._is_initial else self._scaled(self._rates())


class _Scaling(LRScheduler):
    """Each step scales the rate that it finds, so that several schedules can drive one optimiser."""

    def _total(self, epoch: int) -> float:
        """The product of the changes up to `epoch`."""
        raise NotImplementedError

    def _change(self, epoch: int) -> float:
        if epoch == 0:
            return self._total(0)
        before = self._total(epoch - 1)
        return self._total(epoch) / before if before and not self._is_initial else 1.0

    def get_lr(self) -> list[float]:
        return [rate * self._change(self.last_epoch) for rate in self._rates()]

    def _get_closed_form_lr(self) -> list[float]:
        return [rate * self._total(self.last_epoch) for rate in self.base_lrs]


class StepLR(_Scaling):
    """Multiplies the rate by `gamma` every `step_size` epochs.

    >>> optimizer = tt.optim.SGD([nn.Parameter(tt.ones(2))], lr=1.0)
    >>> schedule = tt.optim.lr_scheduler.StepLR(optimizer, step_size=2, gamma=0.1)
    >>> for _ in range(5):
    ...     print(round(schedule.get_last_lr()[0], 3), end=" ")
    ...     optimizer.step()
    ...     schedule.step()
    1.0 1.0 0.1 0.1 0.01
    """

    def __init__(
        self, optimizer: Optimizer, step_size: int, gamma: float = 0.1, last_epoch: int = -1
    ) -> None:
        require(step_size > 0, "step_size", "positive", step_size)
        self.step_size, self.gamma = step_size, gamma
        super().__init__(optimizer, last_epoch)

    def _total(self, epoch: int) -> float:
        return self.gamma ** (epoch // self.step_size)

    def _change(self, epoch: int) -> float:
        return self.gamma if epoch and not epoch % self.step_size else 1.0


class MultiStepLR(_Scaling):
    """Multiplies the rate by `gamma` at each milestone.

    >>> optimizer = tt.optim.SGD([nn.Parameter(tt.ones(2))], lr=1.0)
    >>> schedule = tt.optim.lr_scheduler.MultiStepLR(optimizer, milestones=[1, 4])
    >>> for _ in range(5):
    ...     print(round(schedule.get_last_lr()[0], 3), end=" ")
    ...     optimizer.step()
    ...     schedule.step()
    1.0 0.1 0.1 0.1 0.01
    """

    def __init__(
        self, optimizer: Optimizer, milestones: Iterable[int], gamma: float = 0.1, last_epoch: int = -1
    ) -> None:
        self.milestones: Mapping[int, int] = Counter(map(int, milestones))
        self.gamma = gamma
        super().__init__(optimizer, last_epoch)

    def _total(self, epoch: int) -> float:
        return self.gamma ** sum(count for milestone, count in self.milestones.items() if milestone <= epoch)

    def _change(self, epoch: int) -> float:
        return self.gamma ** self.milestones.get(epoch, 0)


class ExponentialLR(_Scaling):
    """Multiplies the rate by `gamma` every epoch.

    >>> optimizer = tt.optim.SGD([nn.Parameter(tt.ones(2))], lr=1.0)
    >>> schedule = tt.optim.lr_scheduler.ExponentialLR(optimizer, gamma=0.8)
    >>> for _ in range(5):
    ...     print(round(schedule.get_last_lr()[0], 3), end=" ")
    ...     optimizer.step()
    ...     schedule.step()
    1.0 0.8 0.64 0.512 0.41
    """

    def __init__(self, optimizer: Optimizer, gamma: float, last_epoch: int = -1) -> None:
        self.gamma = gamma
        super().__init__(optimizer, last_epoch)

    def _total(self, epoch: int) -> float:
        return self.gamma**epoch

    def _change(self, epoch: int) -> float:
        return 1.0 if self._is_initial else self.gamma


class ConstantLR(_Scaling):
    """Scales the rate by `factor` for the first `total_iters` epochs.

    >>> optimizer = tt.optim.SGD([nn.Parameter(tt.ones(2))], lr=1.0)
    >>> schedule = tt.optim.lr_scheduler.ConstantLR(optimizer, factor=0.5, total_iters=2)
    >>> for _ in range(5):
    ...     print(round(schedule.get_last_lr()[0], 3), end=" ")
    ...     optimizer.step()
    ...     schedule.step()
    0.5 0.5 1.0 1.0 1.0
    """

    def __init__(
        self, optimizer: Optimizer, factor: float = 1 / 3, total_iters: int = 5, last_epoch: int = -1
    ) -> None:
        require(0 < factor <= 1, "factor", "in (0, 1]", factor)
        self.factor, self.total_iters = factor, total_iters
        super().__init__(optimizer, last_epoch)

    def _total(self, epoch: int) -> float:
        return self.factor if epoch < self.total_iters else 1.0

    def _change(self, epoch: int) -> float:
        return self._total(epoch) / (self._total(epoch - 1) if epoch else 1.0)


class LinearLR(_Scaling):
    """Scales the rate by a factor that goes from `start_factor` to `end_factor` in `total_iters` epochs.

    >>> optimizer = tt.optim.SGD([nn.Parameter(tt.ones(2))], lr=1.0)
    >>> schedule = tt.optim.lr_scheduler.LinearLR(optimizer, start_factor=0.25, total_iters=3)
    >>> for _ in range(5):
    ...     print(round(schedule.get_last_lr()[0], 3), end=" ")
    ...     optimizer.step()
    ...     schedule.step()
    0.25 0.5 0.75 1.0 1.0
    """

    def __init__(
        self,
        optimizer: Optimizer,
        start_factor: float = 1 / 3,
        end_factor: float = 1.0,
        total_iters: int = 5,
        last_epoch: int = -1,
    ) -> None:
        require(0 < start_factor <= 1, "start_factor", "in (0, 1]", start_factor)
        require(0 <= end_factor <= 1, "end_factor", "in [0, 1]", end_factor)
        self.start_factor, self.end_factor, self.total_iters = start_factor, end_factor, total_iters
        super().__init__(optimizer, last_epoch)

    def _total(self, epoch: int) -> float:
        return self.start_factor + (self.end_factor - self.start_factor) * _progress(epoch, self.total_iters)


class PolynomialLR(_Scaling):
    """Takes the rate to zero in `total_iters` epochs, along a polynomial.

    >>> optimizer = tt.optim.SGD([nn.Parameter(tt.ones(2))], lr=1.0)
    >>> schedule = tt.optim.lr_scheduler.PolynomialLR(optimizer, total_iters=4)
    >>> for _ in range(5):
    ...     print(round(schedule.get_last_lr()[0], 3), end=" ")
    ...     optimizer.step()
    ...     schedule.step()
    1.0 0.75 0.5 0.25 0.0
    """

    def __init__(
        self, optimizer: Optimizer, total_iters: int = 5, power: float = 1.0, last_epoch: int = -1
    ) -> None:
        require(power >= 0, "power", "at least 0", power)
        self.total_iters, self.power = total_iters, power
        super().__init__(optimizer, last_epoch)

    def _total(self, epoch: int) -> float:
        return float((1 - _progress(epoch, self.total_iters)) ** self.power)


def _progress(epoch: int, total: int) -> float:
    return min(epoch, total) / total if total > 0 else 0.0
