"""Adadelta."""

from __future__ import annotations

from .._backends.backend import Array, Backend
from .._core.tensor.base import Tensor
from .._rules.errors import ArgumentError
from ._elementwise import ElementwiseOptimizer, Rule, blend_square, descend
from ._optimizer import Group, Params, State, options_of
from ._separable import count_step


class Adadelta(ElementwiseOptimizer):
    """Scales the gradient by the running size of the updates over the running size of the gradients.

    `rho` is the share of both running means that each step keeps.

    >>> weight = nn.Parameter(tt.ones(2))
    >>> optimizer = tt.optim.Adadelta([weight])
    >>> weight.sum().backward()
    >>> optimizer.step()
    >>> weight.detach()
    FloatTensor1D[2]([0.9968, 0.9968])
    """

    _non_negative = ("eps", "rho")

    def __init__(
        self,
        params: Params,
        lr: float | Tensor = 1.0,
        rho: float = 0.9,
        eps: float = 1e-6,
        weight_decay: float = 0,
        foreach: bool | None = None,
        *,
        capturable: bool = False,
        maximize: bool = False,
        differentiable: bool = False,
    ) -> None:
        super().__init__(params, options_of(locals()))

    def _check_options(self, group: Group) -> None:
        super()._check_options(group)
        if group["rho"] > 1:
            raise ArgumentError(f"rho must be from 0 to 1, not {group['rho']}")

    def _buffer_names(self, group: Group) -> tuple[str, ...]:
        return ("square_avg", "acc_delta")

    def _update_rule(self, group: Group, state: State) -> Rule:
        count_step(state)
        rate, rho, eps = (float(group[name]) for name in ("lr", "rho", "eps"))

        def rule(
            xp: Backend, weights: Array, gradient: Array, scratch: Array, square: Array, moved: Array
        ) -> None:
            blend_square(xp, square, gradient, rho, scratch)
            update = moved + eps
            update /= xp.add(square, eps, scratch)
            xp.sqrt(update, update)
            update *= gradient
            blend_square(xp, moved, update, rho, scratch)
            descend(xp, weights, update, rate, scratch)

        return rule
