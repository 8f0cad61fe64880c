"""What every schedule has."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable, Mapping, Sequence
from types import FunctionType
from typing import Any, TypeVar, cast

from ..._core.tensor.base import Tensor
from ..._rules.errors import ArgumentError, ArgumentTypeError
from .._optimizer import Optimizer

T = TypeVar("T")


class LRScheduler:
    """The base of all schedules. A subclass defines `get_lr`, in terms of `last_epoch` and `base_lrs`.

    Call its `step` after the optimiser's. An epoch is whatever lies between two such calls, which may be one
    batch.

    >>> class Harmonic(tt.optim.lr_scheduler.LRScheduler):
    ...     def get_lr(self):
    ...         return [rate / (1 + self.last_epoch) for rate in self.base_lrs]
    >>> optimizer = tt.optim.SGD([nn.Parameter(tt.ones(2))], lr=1.0)
    >>> schedule = Harmonic(optimizer)
    >>> for _ in range(5):
    ...     print(round(schedule.get_last_lr()[0], 3), end=" ")
    ...     optimizer.step()
    ...     schedule.step()
    1.0 0.5 0.333 0.25 0.2
    """

    # Attributes that are not plain values, and stay out of the state dict.
    _unsaved: tuple[str, ...] = ()
    # Whether `get_lr` is being asked for the rates to start with.
    _is_initial = False
    # Subclasses written for PyTorch warn unless this holds. Here `get_lr` may be called at any time.
    _get_lr_called_within_step = True

    def __init__(self, optimizer: Optimizer, last_epoch: int = -1) -> None:
        self.optimizer = require_optimizer(optimizer)
        for number, group in enumerate(optimizer.param_groups):
            if last_epoch == -1:
                group.setdefault("initial_lr", float(group["lr"]))
            elif "initial_lr" not in group:
                raise ArgumentError(
                    f"group {number} has no 'initial_lr' to resume from; load the optimizer's state first"
                )
        self.base_lrs: list[float] = [float(group["initial_lr"]) for group in optimizer.param_groups]
        self.last_epoch = last_epoch
        self._initial_step()

    def _initial_step(self) -> None:
        self._step_count, self._is_initial = 0, True
        try:
            self.step()
        finally:
            self._is_initial = False

    def _rewind(self) -> None:
        """Takes back the step that `_initial_step` made."""
        self.last_epoch = max(self.last_epoch - 1, -1)

    def get_lr(self) -> list[float]:
        """Works out each group's rate for `last_epoch`. To read the rates in use, call `get_last_lr`."""
        raise NotImplementedError(f"{type(self).__name__} must define get_lr")

    def get_last_lr(self) -> list[float]:
        """The rate that this schedule last gave each group."""
        return self._last_lr

    def step(self, epoch: int | None = None) -> None:
        """Moves on by one epoch, or jumps to `epoch`, and sets each group's rate."""
        self._step_count += 1
        self.last_epoch = self.last_epoch + 1 if epoch is None else epoch
        self._set_rates(self.get_lr() if epoch is None else self._get_closed_form_lr())

    def _get_closed_form_lr(self) -> list[float]:
        """The rates for `last_epoch`, whatever they were before."""
        return self.get_lr()

    def _rates(self) -> list[float]:
        return [float(group["lr"]) for group in self.optimizer.param_groups]

    def _set_rates(self, rates: Iterable[float]) -> None:
        for group, rate in zip(self.optimizer.param_groups, rates):
            if isinstance(group["lr"], Tensor):
                group["lr"].fill_(rate)
            else:
                group["lr"] = rate
        self._last_lr: list[float] = self._rates()

    def state_dict(self) -> dict[str, Any]:
        """The schedule's settings and progress. The rates themselves are in the optimiser's state dict."""
        unsaved = ("optimizer", *self._unsaved)
        return {name: copy.copy(value) for name, value in vars(self).items() if name not in unsaved}

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Returns to what `state_dict` gave."""
        vars(self).update(
            {name: copy.copy(value) for name, value in state_dict.items() if name not in self._unsaved}
        )


def require_optimizer(optimizer: Optimizer) -> Optimizer:
    if not isinstance(optimizer, Optimizer):
        raise ArgumentTypeError(f"expected an Optimizer, got {type(optimizer).__name__}")
    return optimizer


def require(holds: bool, name: str, rule: str, value: object) -> None:
    if not holds:
        raise ArgumentError(f"{name} must be {rule}, not {value!r}")


def per_group(optimizer: Optimizer, name: str, value: T | Sequence[T]) -> list[T]:
    count = len(require_optimizer(optimizer).param_groups)
    if not isinstance(value, (list, tuple)):
        return [cast(T, value)] * count
    if len(value) != count:
        raise ArgumentError(f"{name} has {len(value)} values for {count} parameter groups")
    return list(value)


def attributes_of(function: Callable[..., float] | None) -> dict[str, Any] | None:
    """What there is to save of a callable object. A function has nothing."""
    return None if isinstance(function, FunctionType) else dict(getattr(function, "__dict__", {})) or None


def restore_attributes(function: Callable[..., float] | None, attributes: Mapping[str, Any] | None) -> None:
    if attributes and function is not None:
        vars(function).update(attributes)
