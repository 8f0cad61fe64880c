"""Scaling the loss, so that half-precision gradients do not vanish."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

import numpy as np

from .._backends.cpu import quiet
from .._backends.cuda import device_count
from .._backends.devices import Device
from .._core import modes
from .._core.tensor.base import Tensor
from .._core.trees import tree_map
from .._ops.views.joining import stack
from .._rules import dtypes
from .._rules.errors import ArgumentError, ArgumentTypeError, AutogradError, DTypeError, warn

Outputs = TypeVar("Outputs", bound=Tensor | Iterable[Any])


class _Optimizer(Protocol):
    @property
    def param_groups(self) -> Iterable[Mapping[str, Any]]: ...
    def step(self) -> Any: ...


@dataclass
class _Progress:
    """What has happened to one optimiser since the last `update`."""

    overflowed: bool
    stepped: bool = False


def _single_precision(value: float) -> float:
    return float(quiet().run(np.float32, value))


def _scaled(output: object, scale: float) -> Tensor:
    if not isinstance(output, Tensor):
        raise ArgumentTypeError(f"only tensors can be scaled, not {type(output).__name__}")
    return output * output.new_full((), scale, dtype=dtypes.float32)


class GradScaler:
    """Multiplies the loss by a scale, skips the steps whose gradients overflow, and adapts the scale.

    The scale is a Python number, so one scaler serves tensors on any device.

    It keeps small gradients from vanishing in float16.

    >>> weight, scaler = nn.Parameter(tt.ones(2)), tt.amp.GradScaler("cpu")
    >>> optimizer = tt.optim.SGD([weight], lr=0.5)
    >>> scaler.scale(weight.sum()).backward()
    >>> scaler.step(optimizer)
    >>> scaler.update()
    >>> weight.detach()
    FloatTensor1D[2]([0.5000, 0.5000])
    """

    def __init__(
        self,
        device: str = "cuda",
        init_scale: float = 2.0**16,
        growth_factor: float = 2.0,
        backoff_factor: float = 0.5,
        growth_interval: int = 2000,
        enabled: bool = True,
    ) -> None:
        self._enabled = enabled and (Device(device).type != "cuda" or device_count() > 0)
        if enabled and not self._enabled:
            warn("there is no GPU, so this GradScaler is disabled; pass 'cpu' to scale on the CPU")
        self._scale = _single_precision(init_scale)
        self.set_growth_factor(growth_factor)
        self.set_backoff_factor(backoff_factor)
        self.set_growth_interval(growth_interval)
        self._clean_steps = 0
        self._progress: dict[int, _Progress] = {}

    def scale(self, outputs: Outputs) -> Outputs:
        """A tensor, or each of several, times the scale."""
        if not self._enabled:
            return outputs
        scaled: Outputs = tree_map(_scaled, outputs, self._scale)
        return scaled

    def unscale_(self, optimizer: _Optimizer) -> None:
        """Divides an optimiser's gradients by the scale now, for example to clip them before `step`."""
        if not self._enabled:
            return
        if id(optimizer) in self._progress:
            raise AutogradError("this optimiser's gradients are unscaled already; call update() first")
        parameters = (each for group in optimizer.param_groups for each in group["params"])
        grads = [each.grad for each in parameters if each.grad is not None]
        if any(each.dtype is dtypes.float16 for each in grads):
            raise DTypeError("float16 gradients cannot be unscaled; keep the parameters in float32")
        values = (each.coalesce().values() if each.is_sparse else each for each in grads)
        # One read, since a GPU makes the host wait for each.
        finite = [each.isfinite().all() for each in values]
        overflowed = bool(finite) and not stack([each.to(finite[0].device) for each in finite]).all()
        with modes.using(grad=False):
            for each in grads:
                each.mul_(_single_precision(1 / self._scale) if self._scale else math.inf)
        self._progress[id(optimizer)] = _Progress(overflowed)

    def step(self, optimizer: _Optimizer, *args: Any, **kwargs: Any) -> Any:
        """Unscales the gradients if need be, and steps the optimiser unless one is infinite or NaN."""
        if not self._enabled:
            return optimizer.step(*args, **kwargs)
        if "closure" in kwargs:
            raise ArgumentError("a closure would compute gradients that are not unscaled")
        if id(optimizer) not in self._progress:
            self.unscale_(optimizer)
        progress = self._progress[id(optimizer)]
        if progress.stepped:
            raise AutogradError("this optimiser has stepped already; call update() first")
        progress.stepped = True
        return None if progress.overflowed else optimizer.step(*args, **kwargs)

    def update(self, new_scale: float | Tensor | None = None) -> None:
        """Ends an iteration: lowers the scale after an overflow, and raises it after enough clean steps."""
        if not self._enabled:
            return
        if new_scale is not None:
            self._scale = _single_precision(float(new_scale))
        elif not self._progress:
            raise AutogradError("update() must follow step() or unscale_()")
        elif any(each.overflowed for each in self._progress.values()):
            self._scale, self._clean_steps = _single_precision(self._scale * self._backoff_factor), 0
        else:
            self._clean_steps += 1
            if self._clean_steps >= self._growth_interval:
                grown = _single_precision(self._scale * self._growth_factor)
                self._scale, self._clean_steps = grown if math.isfinite(grown) else self._scale, 0
        self._progress.clear()

    def is_enabled(self) -> bool:
        return self._enabled

    def get_scale(self) -> float:
        return self._scale if self._enabled else 1.0

    def get_growth_factor(self) -> float:
        return self._growth_factor

    def set_growth_factor(self, new_factor: float) -> None:
        if not new_factor > 1:
            raise ArgumentError(f"growth_factor must be above 1, not {new_factor}")
        self._growth_factor = new_factor

    def get_backoff_factor(self) -> float:
        return self._backoff_factor

    def set_backoff_factor(self, new_factor: float) -> None:
        if not 0 < new_factor < 1:
            raise ArgumentError(f"backoff_factor must be between 0 and 1, not {new_factor}")
        self._backoff_factor = new_factor

    def get_growth_interval(self) -> int:
        return self._growth_interval

    def set_growth_interval(self, new_interval: int) -> None:
        if new_interval < 1:
            raise ArgumentError(f"growth_interval must be positive, not {new_interval}")
        self._growth_interval = new_interval

    def state_dict(self) -> dict[str, Any]:
        """The scale and its schedule as plain numbers, or nothing if the scaler is disabled."""
        return {key: getattr(self, name) for key, name in _STATE.items()} if self._enabled else {}

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        if not self._enabled:
            return
        if missing := [key for key in _STATE if key not in state_dict]:
            raise ArgumentError(f"the state lacks {', '.join(missing)}; a disabled scaler saves nothing")
        for key, name in _STATE.items():
            setattr(self, name, state_dict[key])


_STATE = {
    "scale": "_scale",
    "growth_factor": "_growth_factor",
    "backoff_factor": "_backoff_factor",
    "growth_interval": "_growth_interval",
    "_growth_tracker": "_clean_steps",
}
