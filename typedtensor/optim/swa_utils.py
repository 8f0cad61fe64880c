"""Averages of a model's weights over training: plain (SWA) or exponential (EMA)."""

from __future__ import annotations

import copy
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, Literal, TypeAlias

import typedtensor as tt

from .._backends.devices import DeviceLike
from .._core.tensor.base import Tensor
from .._rules.errors import ArgumentError
from .._rules.shapes import match_shapes
from ..nn.modules.module import Module
from ..nn.modules.normalization import _BatchNorm
from ._optimizer import Optimizer
from .lr_scheduler._base import LRScheduler, per_group, require

__all__ = [
    "SWALR",
    "AveragedModel",
    "get_ema_avg_fn",
    "get_ema_multi_avg_fn",
    "get_swa_avg_fn",
    "get_swa_multi_avg_fn",
    "update_bn",
]

# Each takes the average so far, the latest weights, and how many went into that average.
Average: TypeAlias = Callable[[Tensor, Tensor, Any], Tensor]
AverageInPlace: TypeAlias = Callable[[Sequence[Tensor], Sequence[Tensor], Any], None]


def _mean(average: Tensor, latest: Tensor, count: Tensor | int) -> Tensor:
    with tt.no_grad():
        return average + (latest - average) / (count + 1)


def _fading_mean(decay: float, average: Tensor, latest: Tensor, count: object) -> Tensor:
    with tt.no_grad():
        return average + (latest - average) * (1 - decay)


def _in_place(function: Average, averages: Sequence[Tensor], latest: Sequence[Tensor], count: object) -> None:
    with tt.no_grad():
        for average, each in zip(averages, latest, strict=True):
            average.copy_(function(average, each, count))


def get_swa_avg_fn() -> Average:
    """The `avg_fn` in which all weights so far count alike."""
    return _mean


def get_ema_avg_fn(decay: float = 0.999) -> Average:
    """The `avg_fn` in which earlier weights fade by `decay` at each update."""
    require(0 <= decay <= 1, "decay", "from 0 to 1", decay)
    return partial(_fading_mean, decay)


def get_swa_multi_avg_fn() -> AverageInPlace:
    """`get_swa_avg_fn` as a `multi_avg_fn`."""
    return partial(_in_place, _mean)


def get_ema_multi_avg_fn(decay: float = 0.999) -> AverageInPlace:
    """`get_ema_avg_fn` as a `multi_avg_fn`."""
    return partial(_in_place, get_ema_avg_fn(decay))


class AveragedModel(Module):
    """A copy of a model that averages its weights. Buffers are copied, or with `use_buffers` averaged too.

    By default every update counts equally. For a moving average, pass
    `multi_avg_fn=get_ema_multi_avg_fn(decay)`.

    >>> model = nn.Linear(1, 1)
    >>> averaged = tt.optim.swa_utils.AveragedModel(model)
    >>> for value in (1.0, 2.0):
    ...     _ = nn.init.constant_(model.weight, value)
    ...     averaged.update_parameters(model)
    >>> averaged.module.weight.item()
    1.5
    """

    n_averaged: Tensor

    def __init__(
        self,
        model: Module,
        device: DeviceLike | None = None,
        avg_fn: Average | None = None,
        multi_avg_fn: AverageInPlace | None = None,
        use_buffers: bool = False,
    ) -> None:
        super().__init__()
        if avg_fn and multi_avg_fn:
            raise ArgumentError("give avg_fn or multi_avg_fn, not both")
        self.module = copy.deepcopy(model) if device is None else copy.deepcopy(model).to(device)
        self.register_buffer("n_averaged", tt.zeros((), dtype=tt.int64, device=device))
        self.avg_fn, self.multi_avg_fn, self.use_buffers = avg_fn, multi_avg_fn, use_buffers

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        return self.module(*args, **kwargs)

    def update_parameters(self, model: Module) -> None:
        """Takes the model's present weights into the average."""
        parameters = _paired(self.module.parameters(), model.parameters())
        buffers = _paired(self.module.buffers(), model.buffers())
        averaged, copied = (parameters + buffers, []) if self.use_buffers else (parameters, buffers)
        if self.n_averaged == 0:
            averaged, copied = [], parameters + buffers
        alike = defaultdict[object, list[tuple[Tensor, Tensor]]](list)
        for own, latest in averaged:
            alike[own.device, own.dtype].append((own, latest))
        update = self.multi_avg_fn or partial(_in_place, self.avg_fn or _mean)
        for pairs in alike.values():
            averages, newest = map(list, zip(*pairs))
            update(averages, newest, self.n_averaged.to(averages[0].device))
        for own, latest in copied:
            own.copy_(latest)
        self.n_averaged += 1


def _paired(own: Iterable[Tensor], given: Iterable[Tensor]) -> list[tuple[Tensor, Tensor]]:
    own, given = list(own), list(given)
    if len(own) != len(given):
        raise ArgumentError(f"the model has {len(given)} tensors where the average has {len(own)}")
    for first, second in zip(own, given):
        match_shapes(second.shape, first.shape, "the model's tensor")
    return [(first.detach(), second.detach().to(first.device)) for first, second in zip(own, given)]


def update_bn(loader: Iterable[Any], model: Module, device: DeviceLike | None = None) -> None:
    """Measures the statistics of each batch normalisation afresh, in one pass over the loader."""
    momenta = {each: each.momentum for each in model.modules() if isinstance(each, _BatchNorm)}
    if not momenta:
        return
    was_training = model.training
    for norm in momenta:
        norm.reset_running_stats()
        norm.momentum = None
    try:
        with tt.no_grad():
            model.train()
            for batch in loader:
                inputs = batch[0] if isinstance(batch, (list, tuple)) else batch
                model(inputs if device is None else inputs.to(device))
    finally:
        for norm, momentum in momenta.items():
            norm.momentum = momentum
        model.train(was_training)


class SWALR(LRScheduler):
    """Takes each rate to `swa_lr` in `anneal_epochs` epochs, and holds it there.

    >>> optimizer = tt.optim.SGD([nn.Parameter(tt.ones(2))], lr=1.0)
    >>> schedule = tt.optim.swa_utils.SWALR(optimizer, swa_lr=0.2, anneal_epochs=2)
    >>> for _ in range(5):
    ...     print(round(schedule.get_last_lr()[0], 3), end=" ")
    ...     optimizer.step()
    ...     schedule.step()
    1.0 0.6 0.2 0.2 0.2
    """

    def __init__(
        self,
        optimizer: Optimizer,
        swa_lr: float | Sequence[float],
        anneal_epochs: int = 10,
        anneal_strategy: Literal["cos", "linear"] = "cos",
        last_epoch: int = -1,
    ) -> None:
        require(anneal_strategy in ("cos", "linear"), "anneal_strategy", "'cos' or 'linear'", anneal_strategy)
        require(
            isinstance(anneal_epochs, int) and anneal_epochs >= 0, "anneal_epochs", "a count", anneal_epochs
        )
        for group, rate in zip(optimizer.param_groups, per_group(optimizer, "swa_lr", swa_lr)):
            group["swa_lr"] = rate
        self.anneal_epochs, self._anneal_strategy = anneal_epochs, anneal_strategy
        super().__init__(optimizer, last_epoch)

    def _remaining(self, epoch: int) -> float:
        """The share of the way to `swa_lr` that is still to go."""
        done = min(max(epoch, 0) / self.anneal_epochs, 1) if self.anneal_epochs else 1
        return (1 + math.cos(math.pi * done)) / 2 if self._anneal_strategy == "cos" else 1 - done

    def get_lr(self) -> list[float]:
        before, now = self._remaining(self._step_count - 2), self._remaining(self._step_count - 1)
        targets = [float(group["swa_lr"]) for group in self.optimizer.param_groups]
        return [
            target + (rate - target) * (now and now / before) for rate, target in zip(self._rates(), targets)
        ]
