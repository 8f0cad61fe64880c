"""Limited-memory BFGS."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import typedtensor as tt

from .._core import modes
from .._core.tensor.base import Tensor
from .._rules.errors import ArgumentError
from ._line_search import Trial, WolfeSearch
from ._optimizer import Group, Loss, Optimizer, Params, State, options_of
from ._separable import number

# A pair of a step and a change of gradient with less curvature than this would spoil the estimate.
_LEAST_CURVATURE = 1e-10


def _real(tensor: Tensor) -> Tensor:
    return tt.view_as_real(tensor) if tensor.is_complex() else tensor


def _direction(state: State, gradient: Tensor, history_size: int) -> Tensor:
    """Learns from the last step, and applies the estimated inverse Hessian by the two-loop recursion."""
    if state["n_iter"] == 1:
        state.update(old_dirs=[], old_stps=[], ro=[], H_diag=1)
        return -gradient
    history = state["old_dirs"], state["old_stps"], state["ro"]
    change, moved = gradient - state["prev_flat_grad"], state["d"] * state["t"]
    if (curvature := change.dot(moved)) > _LEAST_CURVATURE:
        for kept, latest in zip(history, (change, moved, 1 / curvature)):
            kept.append(latest)
            del kept[:-history_size]
        state["H_diag"] = curvature / change.dot(change)
    direction, shares, pairs = -gradient, [], list(zip(*history))
    for change, moved, weight in reversed(pairs):
        shares.append(float(moved.dot(direction) * weight))
        direction.sub_(change, alpha=shares[-1])
    direction *= state["H_diag"]
    for change, moved, weight in pairs:
        direction.add_(moved, alpha=shares.pop() - float(change.dot(direction) * weight))
    return direction


class LBFGS(Optimizer):
    """A quasi-Newton method on all parameters as one vector. Each step calls its closure several times.

    The closure clears the gradients, computes the loss, calls `backward` and returns the loss.
    `line_search_fn` is None or "strong_wolfe".

    >>> weight = nn.Parameter(tt.ones(2))
    >>> optimizer = tt.optim.LBFGS([weight])
    >>> def closure():
    ...     optimizer.zero_grad()
    ...     loss = (weight - 2.5).square().sum()
    ...     loss.backward()
    ...     return loss
    >>> first_loss = optimizer.step(closure)
    >>> weight.detach()
    FloatTensor1D[2]([2.5000, 2.5000])
    """

    def __init__(
        self,
        params: Params,
        lr: float | Tensor = 1,
        max_iter: int = 20,
        max_eval: int | None = None,
        tolerance_grad: float = 1e-7,
        tolerance_change: float = 1e-9,
        history_size: int = 100,
        line_search_fn: str | None = None,
    ) -> None:
        max_eval = max_iter * 5 // 4 if max_eval is None else max_eval
        super().__init__(params, options_of(locals()))

    def add_param_group(self, param_group: dict[str, Any]) -> None:
        if self.param_groups:
            raise ArgumentError("LBFGS takes only one parameter group")
        super().add_param_group(param_group)

    def _check_options(self, group: Group) -> None:
        if not number(group["lr"], "lr") >= 0:
            raise ArgumentError(f"lr must not be negative, but is {group['lr']}")
        if group["history_size"] < 1:
            raise ArgumentError(f"history_size must be positive, not {group['history_size']}")
        if group["line_search_fn"] not in (None, "strong_wolfe"):
            raise ArgumentError(
                f"line_search_fn must be 'strong_wolfe' or None, not {group['line_search_fn']!r}"
            )

    def _measure(self, closure: Callable[[], Any]) -> tuple[Any, Tensor]:
        with modes.using(grad=True):
            loss = closure()
        grads = (
            tt.zeros_like(each) if each.grad is None else each.grad.to_dense()
            for each in self._grouped_parameters()
        )
        return loss, tt.cat([_real(each).reshape(-1) for each in grads])

    def _move(self, direction: Tensor, length: float) -> None:
        weights = [_real(each) for each in self._grouped_parameters()]
        for weight, part in zip(weights, direction.split([each.numel() for each in weights])):
            weight.add_(part.view(weight.shape), alpha=length)

    def _search(
        self, closure: Callable[[], Any], direction: Tensor, start: Trial, budget: int
    ) -> WolfeSearch:
        origins = [each.clone() for each in self._grouped_parameters()]

        def evaluate(length: float) -> Trial:
            self._move(direction, length)
            try:
                loss, gradient = self._measure(closure)
            finally:
                for parameter, origin in zip(self._grouped_parameters(), origins):
                    parameter.copy_(origin)
            return Trial(length, float(loss), gradient, float(gradient.dot(direction)))

        return WolfeSearch(evaluate, start, budget)

    def step(self, closure: Callable[[], Loss]) -> Loss:  # type: ignore[override]
        """Runs up to `max_iter` iterations. `closure` recomputes the gradients, and returns the loss."""
        state = self.state[self._grouped_parameters()[0]]
        with modes.using(grad=False):
            first_loss: Loss
            first_loss, gradient = self._measure(closure)
            state.setdefault("func_evals", 0)
            state.setdefault("n_iter", 0)
            state["func_evals"] += 1
            self._iterate(closure, state, number(first_loss, "the closure's result"), gradient)
        return first_loss

    def _iterate(self, closure: Callable[[], Any], state: State, loss: float, gradient: Tensor) -> None:
        group = self.param_groups[0]
        negligible, last_evaluation = group["tolerance_change"], state["func_evals"] - 1 + group["max_eval"]
        for remaining in reversed(range(group["max_iter"])):
            if gradient.abs().max() <= group["tolerance_grad"]:
                return
            state["n_iter"] += 1
            direction, length = _direction(state, gradient, group["history_size"]), float(group["lr"])
            if state["n_iter"] == 1:
                length /= max(float(gradient.abs().sum()), 1)
            state.update(d=direction, t=length, prev_flat_grad=gradient, prev_loss=loss)
            slope, reach = float(gradient.dot(direction)), float(direction.abs().max())
            if slope > -negligible:
                return
            if group["line_search_fn"]:
                start = Trial(0, loss, gradient, slope)
                search = self._search(closure, direction, start, last_evaluation - state["func_evals"])
                state["t"], loss, gradient, _ = search.run(length, reach)
                state["func_evals"] += search.evaluations
            self._move(direction, state["t"])
            if remaining and not group["line_search_fn"]:
                measured, gradient = self._measure(closure)
                loss = float(measured)
                state["func_evals"] += 1
            is_stalled = reach * abs(state["t"]) <= negligible or abs(loss - state["prev_loss"]) < negligible
            if is_stalled or state["func_evals"] >= last_evaluation:
                return
