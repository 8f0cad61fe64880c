"""Runs an update rule on the raw arrays, in place and in blocks that stay in the cache between passes."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeAlias, overload

import numpy as np

from .._backends.backend import Array, Backend
from .._backends.cpu import quiet
from .._backends.devices import CPU, backend_of
from .._core import modes
from .._core.dispatch.mutation import count_write, require_writable
from .._core.tensor.base import Tensor, wrap
from .._core.tensor.spec import spec_of
from .._rules.dtypes import float32, widened
from .._rules.errors import ArgumentError, ArgumentTypeError, DeviceError, UnsupportedError
from .._rules.promotion import INEXACT
from .._rules.shapes import match_shapes
from ._optimizer import Group, Loss, Optimizer, State

BLOCK_BYTES = 1 << 19

# `rule(xp, weights, gradient, scratch, *buffers)`, all flat and real. It must not write to the gradient.
Rule: TypeAlias = Callable[..., None]


class ElementwiseOptimizer(Optimizer):
    """An optimiser whose state is a count of steps and some buffers of each parameter's shape."""

    _non_negative: tuple[str, ...] = ()

    def _buffers(self, group: Group) -> tuple[str, ...]:
        """The buffers that the rule takes."""
        raise NotImplementedError

    def _rule(self, group: Group, state: State) -> Rule:
        """The next update. It is asked for before any missing buffer is made."""
        raise NotImplementedError

    def _decay_in_gradient(self, group: Group) -> float:
        return float(group["weight_decay"])

    def _new_buffer(self, group: Group, parameter: Tensor) -> Tensor:
        return parameter.new_zeros(parameter.shape)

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
        with modes.using(grad=False):
            for _, parameter, gradient in work:
                INEXACT.require(parameter.dtype, "a parameter")
                require_writable(parameter)
                _require_alike(gradient, parameter, "the gradient")
                self._check_state(parameter, self.state.get(parameter, {}))
            scratch: dict[object, Array] = {}
            for group, parameter, gradient in work:
                self._update(group, parameter, gradient, scratch)
        return loss

    def _update(
        self, group: Group, parameter: Tensor, gradient: Tensor, scratch: dict[object, Array]
    ) -> None:
        names = self._buffers(group)
        state = self.state[parameter] if names else {}
        rule = _on_adjusted_gradient(
            self._rule(group, state), self._decay_in_gradient(group), group["maximize"]
        )
        for name in names:
            if state.get(name) is None:
                state[name] = self._new_buffer(group, parameter)
        written = [parameter, *(state[name] for name in names)]
        if parameter._data is not None:
            xp = backend_of(parameter.device)
            quiet().run(xp.bind(_run_in_blocks), xp, rule, written, gradient, scratch)
        for tensor in written:
            count_write(tensor)

    def _check_options(self, group: Group) -> None:
        for name in ("lr", "weight_decay", *self._non_negative):
            if not number(group[name], name) >= 0:
                raise ArgumentError(f"{name} must not be negative, but is {group[name]}")
        if group["differentiable"]:
            raise UnsupportedError("differentiable=True is not supported; write the update in operators")
        if group.get("capturable"):
            raise UnsupportedError("capturable=True is not supported: there are no CUDA graphs")
        if group["foreach"] and group.get("fused"):
            raise ArgumentError("foreach and fused cannot both be True")

    def _check_state(self, parameter: Tensor, state: State) -> None:
        for name, value in state.items():
            if name in _BUFFERS and value is not None:
                _require_alike(value, parameter, name)


_BUFFERS = frozenset(
    ("momentum_buffer", "exp_avg", "exp_avg_sq", "max_exp_avg_sq", "square_avg", "grad_avg", "sum")
)


def number(value: Any, name: str) -> float:
    if not hasattr(value, "__float__"):
        raise ArgumentTypeError(f"{name} must be a number, not {type(value).__name__}")
    return float(value)


def step_counter(count: float) -> Tensor:
    return wrap(np.array(count, np.float32), spec_of((), float32, CPU))


def count_step(state: State) -> float:
    """Adds one to the count of steps, and returns it."""
    counter = state.get("step", 0)
    if not isinstance(counter, Tensor):
        counter = state["step"] = step_counter(counter)
    count: float = counter._data.item() + 1
    counter._data.fill(count)
    return count


def _require_alike(tensor: object, parameter: Tensor, what: str) -> None:
    if not isinstance(tensor, Tensor):
        raise ArgumentTypeError(f"{what} must be a tensor, not {type(tensor).__name__}")
    if tensor._spec is not parameter._spec:
        match_shapes(tensor.shape, parameter.shape, what)
        if tensor.device is not parameter.device:
            raise DeviceError(f"{what} is on {tensor.device}, but its parameter is on {parameter.device}")


def _on_adjusted_gradient(rule: Rule, decay: float, maximize: bool) -> Rule:
    """`rule`, given one of the two scratch arrays, and a gradient that heeds the two options."""

    def adjusted(
        xp: Backend, gradient: Array, spare: Array, scratch: Array, weights: Array, *rest: Array
    ) -> None:
        if decay:
            xp.multiply(weights, decay, spare)
            gradient = (xp.subtract if maximize else xp.add)(spare, gradient, spare)
        elif maximize:
            gradient = xp.negative(gradient, spare)
        rule(xp, weights, gradient, scratch, *rest)

    return adjusted


def _run_in_blocks(
    xp: Backend, rule: Rule, written: list[Tensor], gradient: Tensor, scratch: dict[object, Array]
) -> None:
    # Halves are updated in single precision, and a complex number as two real ones.
    wide = widened(written[0].dtype)
    real = wide.to_real()._numpy
    arrays = [
        each._data
        if each.dtype is wide and each._data.flags.c_contiguous
        else xp.ascontiguousarray(xp.convert(each._data, wide._numpy))
        for each in (gradient, *written)
    ]
    flat = [array.ravel().view(real) if wide.is_complex else array.ravel() for array in arrays]
    size = flat[0].size
    block = max(min(size, BLOCK_BYTES // real.itemsize) if xp.block_bytes else size, 1)
    spares = scratch.get((xp, real))
    if spares is None or spares.shape[1] < block:
        spares = scratch[xp, real] = xp.empty((2, block), real)
    for start in range(0, size, block):
        piece, *pieces = [array[start : start + block] for array in flat]
        rule(xp, piece, spares[0, : piece.size], spares[1, : piece.size], *pieces)
    for tensor, array in zip(written, arrays[1:]):
        if array is not tensor._data:
            xp.copyto(tensor._data, xp.convert(array, tensor.dtype._numpy).reshape(tensor.shape))


def blend(xp: Backend, average: Array, value: Array, keep: float, scratch: Array) -> None:
    """`average = keep * average + (1 - keep) * value`."""
    xp.subtract(value, average, scratch)
    scratch *= 1 - keep
    average += scratch


def blend_square(xp: Backend, average: Array, value: Array, keep: float, scratch: Array) -> None:
    """`average = keep * average + (1 - keep) * value ** 2`."""
    xp.multiply(value, 1 - keep, scratch)
    scratch *= value
    average *= keep
    average += scratch


def divide_by_root(xp: Backend, value: Array, square: Array, eps: float, out: Array) -> Array:
    """`out = value / (sqrt(square) + eps)`."""
    xp.sqrt(square, out)
    out += eps
    return xp.divide(value, out, out)


def descend(xp: Backend, weights: Array, direction: Array, rate: float, scratch: Array) -> None:
    """`weights -= rate * direction`."""
    weights -= xp.multiply(direction, rate, scratch)
