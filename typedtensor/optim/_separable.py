"""What the optimisers share that update each parameter by itself, from its gradient and its own state."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeAlias, overload

import numpy as np

import typedtensor as tt

from .._backends.devices import CPU
from .._core import modes
from .._core.dispatch.mutation import require_writable
from .._core.tensor.base import Tensor, wrap
from .._core.tensor.spec import spec_of
from .._rules.dtypes import float32, float64
from .._rules.errors import ArgumentError, ArgumentTypeError, DeviceError, UnsupportedError
from .._rules.promotion import FLOATING, INEXACT
from .._rules.shapes import match_shapes
from ._optimizer import Group, Loss, Optimizer, State

# A parameter with its options and its gradient.
Work: TypeAlias = tuple[Group, Tensor, Tensor]

# The entries of a state that have the parameter's shape.
_BUFFERS = frozenset(
    ("acc_delta", "ax", "exp_avg", "exp_avg_sq", "exp_inf", "grad_avg", "max_exp_avg_sq", "momentum_buffer")
) | {"prev", "square_avg", "step_size", "sum", "variance"}


class SeparableOptimizer(Optimizer):
    """Checks every parameter before it updates any."""

    _non_negative: tuple[str, ...] = ()
    # The kinds of gradient that it takes.
    _layouts: tuple[str, ...] = ("dense",)
    _takes_complex = True

    def _update_one(self, group: Group, parameter: Tensor, gradient: Tensor) -> None:
        raise NotImplementedError

    def _update_all(self, work: list[Work]) -> None:
        for each in work:
            self._update_one(*each)

    @overload
    def step(self, closure: None = None) -> None: ...
    @overload
    def step(self, closure: Callable[[], Loss]) -> Loss: ...
    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Updates each parameter that has a gradient. `closure` runs first, and its result is returned."""
        loss = None
        if closure is not None:
            with modes.using(grad=True):
                loss = closure()
        work = [
            (group, parameter, parameter._grad)
            for group in self.param_groups
            for parameter in group["params"]
            if parameter._grad is not None
        ]
        with modes.using(grad=False, autocast=None):
            for _, parameter, gradient in work:
                self._check_gradient(parameter, gradient)
                self._check_state(parameter, self.state.get(parameter, {}))
            self._update_all(work)
        return loss

    def _check_gradient(self, parameter: Tensor, gradient: Tensor) -> None:
        (INEXACT if self._takes_complex else FLOATING).require(parameter.dtype, "a parameter")
        require_writable(parameter)
        _require_alike(gradient, parameter, "the gradient")
        if (layout := "sparse" if gradient.is_sparse else "dense") not in self._layouts:
            other = "SparseAdam" if gradient.is_sparse else "Adam"
            raise UnsupportedError(f"{type(self).__name__} takes no {layout} gradients; use {other} or SGD")

    def _check_options(self, group: Group) -> None:
        for name in ("lr", "weight_decay", *self._non_negative):
            if not number(group.get(name, 0), name) >= 0:
                raise ArgumentError(f"{name} must not be negative, but is {group[name]}")
        if "betas" in self.defaults and not all(0 <= beta < 1 for beta in pair(group, "betas")):
            raise ArgumentError(f"betas must be two numbers in [0, 1), not {group['betas']}")
        if group.get("differentiable"):
            raise UnsupportedError("differentiable=True is not supported; write the update in operators")
        if group.get("capturable"):
            raise UnsupportedError("capturable=True is not supported: there are no CUDA graphs")
        if group.get("foreach") and group.get("fused"):
            raise ArgumentError("foreach and fused cannot both be True")

    def _check_state(self, parameter: Tensor, state: State) -> None:
        for name, value in state.items():
            if name in _BUFFERS and value is not None:
                _require_alike(value, parameter, name)


def number(value: Any, name: str) -> float:
    if not hasattr(value, "__float__"):
        raise ArgumentTypeError(f"{name} must be a number, not {type(value).__name__}")
    return float(value)


def pair(group: Group, name: str) -> tuple[float, float]:
    value = group[name]
    if not (isinstance(value, (tuple, list)) and len(value) == 2):
        raise ArgumentError(f"{name} must be two numbers, not {value}")
    return number(value[0], f"each of {name}"), number(value[1], f"each of {name}")


def scalar(value: float) -> Tensor:
    """A number as a state dict holds it."""
    dtype = float64 if tt.get_default_dtype() is float64 else float32
    return wrap(np.array(value, dtype._numpy), spec_of((), dtype, CPU))


def count_step(state: State) -> float:
    """Adds one to the count of steps, and returns it."""
    counter = state.get("step", 0)
    if not isinstance(counter, Tensor):
        counter = state["step"] = scalar(counter)
    count: float = counter._data.item() + 1
    counter._data.fill(count)
    return count


def decoupled_shrink(group: Group) -> float:
    """What the weights are multiplied by, if the decay stays out of the gradient."""
    return 1 - float(group["lr"]) * float(group["weight_decay"]) if group["decoupled_weight_decay"] else 1


def _require_alike(tensor: object, parameter: Tensor, what: str) -> None:
    if not isinstance(tensor, Tensor):
        raise ArgumentTypeError(f"{what} must be a tensor, not {type(tensor).__name__}")
    if tensor._spec is not parameter._spec:
        match_shapes(tensor.shape, parameter.shape, what)
        if tensor.device is not parameter.device:
            raise DeviceError(f"{what} is on {tensor.device}, but its parameter is on {parameter.device}")
