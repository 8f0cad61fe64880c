"""Stochastic gradient descent, plain and averaged."""

from __future__ import annotations

from .._backends.backend import Array, Backend
from .._core.tensor.base import Tensor
from .._rules.errors import ArgumentError
from ._elementwise import ElementwiseOptimizer, Rule, blend, descend
from ._optimizer import Group, Params, State, options_of
from ._separable import count_step, scalar


class SGD(ElementwiseOptimizer):
    """Gradient descent, with plain or Nesterov momentum if asked.

    Each step subtracts `lr` times the velocity, which is `momentum * velocity + (1 - dampening) * gradient`.
    `weight_decay` adds that multiple of the weights to the gradient.

    >>> weight = nn.Parameter(tt.ones(2))
    >>> optimizer = tt.optim.SGD([weight], lr=0.1, momentum=0.9)
    >>> weight.sum().backward()
    >>> optimizer.step()
    >>> weight.detach()
    FloatTensor1D[2]([0.9000, 0.9000])
    """

    _non_negative = ("momentum",)
    _layouts = ("dense", "sparse")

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
        super().__init__(params, options_of(locals()))

    def _check_options(self, group: Group) -> None:
        super()._check_options(group)
        if group["nesterov"] and (not group["momentum"] or group["dampening"]):
            raise ArgumentError("nesterov needs a momentum and no dampening")

    def _buffer_names(self, group: Group) -> tuple[str, ...]:
        return ("momentum_buffer",) if group["momentum"] else ()

    def _update_rule(self, group: Group, state: State) -> Rule:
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


class ASGD(ElementwiseOptimizer):
    """Gradient descent at a falling rate. From step `t0` on, the state's `ax` averages the weights.

    The rate is `lr / (1 + lambd * lr * step) ** alpha`.

    >>> weight = nn.Parameter(tt.ones(2))
    >>> optimizer = tt.optim.ASGD([weight], lr=0.1)
    >>> weight.sum().backward()
    >>> optimizer.step()
    >>> weight.detach()
    FloatTensor1D[2]([0.9000, 0.9000])
    """

    def __init__(
        self,
        params: Params,
        lr: float | Tensor = 1e-2,
        lambd: float = 1e-4,
        alpha: float = 0.75,
        t0: float = 1e6,
        weight_decay: float = 0,
        foreach: bool | None = None,
        maximize: bool = False,
        differentiable: bool = False,
        capturable: bool = False,
    ) -> None:
        super().__init__(params, options_of(locals()))

    def _buffer_names(self, group: Group) -> tuple[str, ...]:
        return ("ax",)

    def _update_rule(self, group: Group, state: State) -> Rule:
        count, lr, decay = count_step(state), float(group["lr"]), float(group["lambd"])
        # The state holds what the next step is to use.
        rate, share = float(state.setdefault("eta", scalar(lr))), float(state.setdefault("mu", scalar(1)))
        state["eta"].fill_(lr / (1 + decay * lr * count) ** group["alpha"])
        state["mu"].fill_(1 / max(count - group["t0"], 1))

        def rule(xp: Backend, weights: Array, gradient: Array, scratch: Array, average: Array) -> None:
            weights *= 1 - decay * rate
            descend(xp, weights, gradient, rate, scratch)
            if share == 1:
                xp.copyto(average, weights)
            else:
                blend(xp, average, weights, 1 - share, scratch)

        return rule
