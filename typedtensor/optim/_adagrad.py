"""Adagrad."""

from __future__ import annotations

from .._backends.backend import Array, Backend
from .._core.tensor.base import Tensor
from ._elementwise import ElementwiseOptimizer, Rule, descend, divide_by_root, filled_like
from ._optimizer import Group, Params, State, options_of
from ._separable import count_step, scalar


class Adagrad(ElementwiseOptimizer):
    """Divides the gradient by the root of the sum of all its squares so far.

    The rate is `lr / (1 + lr_decay * earlier steps)`.

    >>> weight = nn.Parameter(tt.ones(2))
    >>> optimizer = tt.optim.Adagrad([weight], lr=0.1)
    >>> weight.sum().backward()
    >>> optimizer.step()
    >>> weight.detach()
    FloatTensor1D[2]([0.9000, 0.9000])
    """

    _non_negative = ("lr_decay", "initial_accumulator_value", "eps")
    _layouts = ("dense", "sparse")

    def __init__(
        self,
        params: Params,
        lr: float | Tensor = 1e-2,
        lr_decay: float = 0,
        weight_decay: float = 0,
        initial_accumulator_value: float = 0,
        eps: float = 1e-10,
        foreach: bool | None = None,
        *,
        maximize: bool = False,
        differentiable: bool = False,
        fused: bool | None = None,
    ) -> None:
        super().__init__(params, options_of(locals()))
        for group in self.param_groups:
            for parameter in group["params"]:
                self.state[parameter] = {"step": scalar(0), "sum": self._new_buffer(group, parameter, "sum")}

    def _buffer_names(self, group: Group) -> tuple[str, ...]:
        return ("sum",)

    def _new_buffer(self, group: Group, parameter: Tensor, name: str) -> Tensor:
        return filled_like(parameter, group["initial_accumulator_value"])

    def _update_rule(self, group: Group, state: State) -> Rule:
        rate = float(group["lr"]) / (1 + (count_step(state) - 1) * float(group["lr_decay"]))
        eps = float(group["eps"])

        def rule(xp: Backend, weights: Array, gradient: Array, scratch: Array, total: Array) -> None:
            total += xp.square(gradient, scratch)
            descend(xp, weights, divide_by_root(xp, gradient, total, eps, scratch), rate, scratch)

        return rule
