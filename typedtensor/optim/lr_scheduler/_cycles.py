"""Schedules that fall and rise."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

from ..._rules.errors import ArgumentError
from .._optimizer import Group, Optimizer
from ._base import LRScheduler, attributes_of, per_group, require, restore_attributes


def _cosine(start: float, end: float, progress: float) -> float:
    return end + (start - end) * (1 + math.cos(math.pi * progress)) / 2


def _linear(start: float, end: float, progress: float) -> float:
    return start + (end - start) * progress


class CosineAnnealingLR(LRScheduler):
    """Takes the rate to `eta_min` in `T_max` epochs, along half a cosine.

    After that it rises again.

    >>> optimizer = tt.optim.SGD([nn.Parameter(tt.ones(2))], lr=1.0)
    >>> schedule = tt.optim.lr_scheduler.CosineAnnealingLR(optimizer, T_max=4)
    >>> for _ in range(5):
    ...     print(round(schedule.get_last_lr()[0], 3), end=" ")
    ...     optimizer.step()
    ...     schedule.step()
    1.0 0.854 0.5 0.146 0.0
    """

    def __init__(self, optimizer: Optimizer, T_max: int, eta_min: float = 0.0, last_epoch: int = -1) -> None:
        require(T_max > 0, "T_max", "positive", T_max)
        self.T_max, self.eta_min = T_max, eta_min
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[float]:
        if self._is_initial:
            return self._rates()
        before, now = (_cosine(1, 0, epoch / self.T_max) for epoch in (self.last_epoch - 1, self.last_epoch))
        floor = self.eta_min
        # From the trough, scaling the height above the floor would get nowhere.
        if (self.last_epoch - 1) % (2 * self.T_max) == self.T_max:
            return [rate + (base - floor) * now for rate, base in zip(self._rates(), self.base_lrs)]
        return [floor + (rate - floor) * now / before for rate in self._rates()]

    def _get_closed_form_lr(self) -> list[float]:
        return [_cosine(base, self.eta_min, self.last_epoch / self.T_max) for base in self.base_lrs]


class CosineAnnealingWarmRestarts(LRScheduler):
    """Cosine annealing that restarts: after `T_0` epochs, and then after periods `T_mult` times as long.

    >>> optimizer = tt.optim.SGD([nn.Parameter(tt.ones(2))], lr=1.0)
    >>> schedule = tt.optim.lr_scheduler.CosineAnnealingWarmRestarts(optimizer, T_0=3)
    >>> for _ in range(5):
    ...     print(round(schedule.get_last_lr()[0], 3), end=" ")
    ...     optimizer.step()
    ...     schedule.step()
    1.0 0.75 0.25 1.0 0.75
    """

    def __init__(
        self, optimizer: Optimizer, T_0: int, T_mult: int = 1, eta_min: float = 0.0, last_epoch: int = -1
    ) -> None:
        require(isinstance(T_0, int) and T_0 > 0, "T_0", "a positive int", T_0)
        require(isinstance(T_mult, int) and T_mult > 0, "T_mult", "a positive int", T_mult)
        self.T_0, self.T_i, self.T_mult, self.eta_min = T_0, T_0, T_mult, eta_min
        self.T_cur: float = last_epoch
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[float]:
        return [_cosine(base, self.eta_min, self.T_cur / self.T_i) for base in self.base_lrs]

    def _rewind(self) -> None:
        super()._rewind()
        self.T_cur, self.T_i = self.last_epoch, self.T_0

    def step(self, epoch: float | None = None) -> None:
        """Moves on by one epoch, or jumps to `epoch`, which may be fractional."""
        if epoch is None:
            self.last_epoch, self.T_cur = self.last_epoch + 1, self.T_cur + 1
        else:
            require(0 <= epoch < math.inf, "epoch", "at least 0", epoch)
            self.last_epoch, self.T_cur, self.T_i = math.floor(epoch), epoch, self.T_0
        if self.T_mult == 1:
            self.T_cur %= self.T_i
        while self.T_cur >= self.T_i:
            self.T_cur, self.T_i = self.T_cur - self.T_i, self.T_i * self.T_mult
        self._set_rates(self.get_lr())


def _require_momentum(optimizer: Optimizer) -> None:
    if not optimizer.defaults.keys() & {"momentum", "betas"}:
        raise ArgumentError(f"{type(optimizer).__name__} has no momentum to cycle; pass cycle_momentum=False")


def _set_momentum(group: Group, momentum: float) -> None:
    if "betas" in group:
        group["betas"] = (momentum, *group["betas"][1:])
    else:
        group["momentum"] = momentum


class CyclicLR(LRScheduler):
    """Moves the rate up and down between `base_lr` and `max_lr`, and the momentum the other way.

    `step_size_up` and `step_size_down` count steps. The `mode` "triangular2" halves the height each cycle,
    and "exp_range" multiplies it by `gamma` each step.

    >>> optimizer = tt.optim.SGD([nn.Parameter(tt.ones(2))], lr=1.0)
    >>> schedule = tt.optim.lr_scheduler.CyclicLR(optimizer, base_lr=0.1, max_lr=0.5, step_size_up=2)
    >>> for _ in range(5):
    ...     print(round(schedule.get_last_lr()[0], 3), end=" ")
    ...     optimizer.step()
    ...     schedule.step()
    0.1 0.3 0.5 0.3 0.1
    """

    _unsaved = ("_scale_fn_custom",)

    def __init__(
        self,
        optimizer: Optimizer,
        base_lr: float | Sequence[float],
        max_lr: float | Sequence[float],
        step_size_up: int = 2000,
        step_size_down: int | None = None,
        mode: Literal["triangular", "triangular2", "exp_range"] = "triangular",
        gamma: float = 1.0,
        scale_fn: Callable[[float], float] | None = None,
        scale_mode: Literal["cycle", "iterations"] = "cycle",
        cycle_momentum: bool = True,
        base_momentum: float | Sequence[float] = 0.8,
        max_momentum: float | Sequence[float] = 0.9,
        last_epoch: int = -1,
    ) -> None:
        modes = ("triangular", "triangular2", "exp_range")
        require(scale_fn is not None or mode in modes, "mode", f"one of {modes}", mode)
        require(scale_mode in ("cycle", "iterations"), "scale_mode", "'cycle' or 'iterations'", scale_mode)
        require(step_size_up > 0, "step_size_up", "positive", step_size_up)
        down = step_size_up if step_size_down is None else step_size_down
        require(down >= 0, "step_size_down", "at least 0", down)
        starts: list[float] = per_group(optimizer, "base_lr", base_lr)
        self.max_lrs: list[float] = per_group(optimizer, "max_lr", max_lr)
        self.base_momentums: list[float] = per_group(optimizer, "base_momentum", base_momentum)
        self.max_momentums: list[float] = per_group(optimizer, "max_momentum", max_momentum)
        if cycle_momentum:
            _require_momentum(optimizer)
        self.total_size = float(step_size_up + down)
        self.step_ratio = step_size_up / self.total_size
        self.mode, self.gamma, self.cycle_momentum = mode, gamma, cycle_momentum
        self._scale_fn_custom = scale_fn
        self.scale_mode = scale_mode if scale_fn else "iterations" if mode == "exp_range" else "cycle"
        self.optimizer = optimizer
        if last_epoch == -1:
            self._set_rates(starts)
        super().__init__(optimizer, last_epoch)
        self.base_lrs = starts

    def scale_fn(self, x: float) -> float:
        """The height of the peak, for a cycle's number or an iteration's."""
        if self._scale_fn_custom is not None:
            return self._scale_fn_custom(x)
        if self.mode == "exp_range":
            return float(self.gamma**x)
        return float(0.5 ** (x - 1)) if self.mode == "triangular2" else 1.0

    def get_lr(self) -> list[float]:
        finished, position = divmod(self.last_epoch, self.total_size)
        share, peak = position / self.total_size, self.step_ratio
        height = share / peak if share <= peak else (1 - share) / (1 - peak)
        height *= self.scale_fn(int(finished) + 1 if self.scale_mode == "cycle" else self.last_epoch)
        if self.cycle_momentum:
            for group, high, low in zip(self.optimizer.param_groups, self.max_momentums, self.base_momentums):
                _set_momentum(group, _linear(high, low, height))
        return [_linear(low, high, height) for low, high in zip(self.base_lrs, self.max_lrs)]

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"_scale_fn_custom": attributes_of(self._scale_fn_custom)}

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        restore_attributes(self._scale_fn_custom, state_dict["_scale_fn_custom"])
        super().load_state_dict(state_dict)


class OneCycleLR(LRScheduler):
    """One rise to `max_lr` and one long fall, with the momentum going the other way. Step it every batch.

    Give `total_steps`, or `epochs` and `steps_per_epoch`. It starts at `max_lr / div_factor`, rises for the
    share `pct_start` of the steps, and ends `final_div_factor` times lower than it started.

    >>> optimizer = tt.optim.SGD([nn.Parameter(tt.ones(2))], lr=1.0)
    >>> schedule = tt.optim.lr_scheduler.OneCycleLR(optimizer, max_lr=1.0, total_steps=10)
    >>> for _ in range(5):
    ...     print(round(schedule.get_last_lr()[0], 3), end=" ")
    ...     optimizer.step()
    ...     schedule.step()
    0.04 0.52 1.0 0.95 0.812
    """

    def __init__(
        self,
        optimizer: Optimizer,
        max_lr: float | Sequence[float],
        total_steps: int | None = None,
        epochs: int | None = None,
        steps_per_epoch: int | None = None,
        pct_start: float = 0.3,
        anneal_strategy: Literal["cos", "linear"] = "cos",
        cycle_momentum: bool = True,
        base_momentum: float | Sequence[float] = 0.85,
        max_momentum: float | Sequence[float] = 0.95,
        div_factor: float = 25.0,
        final_div_factor: float = 1e4,
        three_phase: bool = False,
        last_epoch: int = -1,
    ) -> None:
        if total_steps is None:
            if epochs is None or steps_per_epoch is None:
                raise ArgumentError("give total_steps, or both epochs and steps_per_epoch")
            require(epochs > 0, "epochs", "positive", epochs)
            total_steps = epochs * steps_per_epoch
        require(
            isinstance(total_steps, int) and total_steps > 0, "total_steps", "a positive int", total_steps
        )
        require(0 <= pct_start <= 1, "pct_start", "in [0, 1]", pct_start)
        require(anneal_strategy in ("cos", "linear"), "anneal_strategy", "'cos' or 'linear'", anneal_strategy)
        require(div_factor > 0, "div_factor", "positive", div_factor)
        require(final_div_factor > 0, "final_div_factor", "positive", final_div_factor)
        peaks: list[float] = per_group(optimizer, "max_lr", max_lr)
        lows: list[float] = per_group(optimizer, "base_momentum", base_momentum)
        highs: list[float] = per_group(optimizer, "max_momentum", max_momentum)
        if cycle_momentum:
            _require_momentum(optimizer)
        self.total_steps, self.cycle_momentum, self._anneal_func_type = (
            total_steps,
            cycle_momentum,
            anneal_strategy,
        )
        rise = pct_start * total_steps - 1
        # The step of each turning point, and the keys under which a group holds its rate and momentum there.
        self._turns = [
            (0.0, "initial_lr", "max_momentum"),
            (rise, "max_lr", "base_momentum"),
            *([(2 * rise, "initial_lr", "max_momentum")] if three_phase else []),
            (total_steps - 1.0, "min_lr", "max_momentum"),
        ]
        if last_epoch == -1:
            for group, peak, low, high in zip(optimizer.param_groups, peaks, lows, highs):
                start = peak / div_factor
                group.update(initial_lr=start, max_lr=peak, min_lr=start / final_div_factor)
                if cycle_momentum:
                    group.update(max_momentum=high, base_momentum=low)
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[float]:
        step = self.last_epoch
        if step > self.total_steps:
            raise ArgumentError(f"step {step} is past the end of a cycle of {self.total_steps} steps")
        phases = list(zip(self._turns, self._turns[1:]))
        start, end = next((phase for phase in phases if step <= phase[1][0]), phases[-1])
        progress = (step - start[0]) / (end[0] - start[0]) if end[0] != start[0] else 1.0
        anneal = _cosine if self._anneal_func_type == "cos" else _linear
        if self.cycle_momentum:
            for group in self.optimizer.param_groups:
                _set_momentum(group, anneal(group[start[2]], group[end[2]], progress))
        return [anneal(group[start[1]], group[end[1]], progress) for group in self.optimizer.param_groups]
