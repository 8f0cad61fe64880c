"""Stochastic gradient descent."""

from __future__ import annotations

from .._backends.backend import Array, Backend
from .._core.tensor.base import Tensor
from .._rules.errors import ArgumentError
from ._elementwise import ElementwiseOptimizer, Rule, descend
from ._optimizer import Group, Params, State


class SGD(ElementwiseOptimizer):
    """Gradient descent, with plain or Nesterov momentum if asked."""

    _non_negative = ("momentum",)

    def __init__(
        self,
        params: Params,
        lr: float | Tensor = 1e-3,
        momentum: float = 0,
        dampening: float = 0,
        weight_decay: float | Tensor = 0,
        nesterov: bool = False,
        *,
        maximize: bool = False,
        foreach: bool | None = None,
        differentiable: bool = False,
        fused: bool | None = None,
    ) -> None:
        defaults = {
            "lr": lr,
            "momentum": momentum,
            "dampening": dampening,
            "weight_decay": weight_decay,
            "nesterov": nesterov,
            "maximize": maximize,
            "foreach": foreach,
            "differentiable": differentiable,
            "fused": fused,
        }
        super().__init__(params, defaults)

    def _check_options(self, group: Group) -> None:
        super()._check_options(group)
        if group["nesterov"] and (not group["momentum"] or group["dampening"]):
            raise ArgumentError("nesterov needs a momentum and no dampening")

    def _buffers(self, group: Group) -> tuple[str, ...]:
        return ("momentum_buffer",) if group["momentum"] else ()

    def _rule(self, group: Group, state: State) -> Rule:
        rate, momentum, nesterov = float(group["lr"]), float(group["momentum"]), group["nesterov"]
        share = 1.0 if state.get("momentum_buffer") is None else 1 - float(group["dampening"])

        def rule(
            xp: Backend, weights: Array, gradient: Array, scratch: Array, velocity: Array = None
        ) -> None:
            direction = gradient
            if velocity is not None:
                velocity *= momentum
                velocity += gradient if share == 1 else xp.multiply(gradient, share, scratch)
                direction = velocity
                if nesterov:
                    direction = xp.add(xp.multiply(velocity, momentum, scratch), gradient, scratch)
            descend(xp, weights, direction, rate, scratch)

        return rule
