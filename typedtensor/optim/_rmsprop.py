"""RMSprop."""

from __future__ import annotations

from .._backends.backend import Array, Backend
from .._core.tensor.base import Tensor
from ._elementwise import ElementwiseOptimizer, Rule, blend, blend_square, descend, divide_by_root
from ._optimizer import Group, Params, State, options_of
from ._separable import count_step


class RMSprop(ElementwiseOptimizer):
    """Divides the gradient by the root of its running mean square, or with `centered` of its variance.

    `alpha` is the share of the mean square that each step keeps. The mean starts at zero, so the first steps
    are larger than `lr`.

    >>> weight = nn.Parameter(tt.ones(2))
    >>> optimizer = tt.optim.RMSprop([weight], lr=0.01)
    >>> weight.sum().backward()
    >>> optimizer.step()
    >>> weight.detach()
    FloatTensor1D[2]([0.9000, 0.9000])
    """

    _non_negative = ("alpha", "eps", "momentum")

    def __init__(
        self,
        params: Params,
        lr: float | Tensor = 1e-2,
        alpha: float = 0.99,
        eps: float = 1e-8,
        weight_decay: float = 0,
        momentum: float = 0,
        centered: bool = False,
        capturable: bool = False,
        foreach: bool | None = None,
        maximize: bool = False,
        differentiable: bool = False,
    ) -> None:
        super().__init__(params, options_of(locals()))

    def _buffer_names(self, group: Group) -> tuple[str, ...]:
        wanted = {"square_avg": True, "momentum_buffer": group["momentum"], "grad_avg": group["centered"]}
        return tuple(name for name, is_wanted in wanted.items() if is_wanted)

    def _update_rule(self, group: Group, state: State) -> Rule:
        count_step(state)
        rate, alpha, eps, momentum = (float(group[name]) for name in ("lr", "alpha", "eps", "momentum"))
        centered = group["centered"]

        def rule(
            xp: Backend, weights: Array, gradient: Array, scratch: Array, square: Array, *rest: Array
        ) -> None:
            blend_square(xp, square, gradient, alpha, scratch)
            if centered:
                mean = rest[-1]
                blend(xp, mean, gradient, alpha, scratch)
                square = xp.subtract(square, xp.square(mean, scratch), scratch)
            direction = divide_by_root(xp, gradient, square, eps, scratch)
            if momentum:
                velocity = rest[0]
                velocity *= momentum
                direction = xp.add(velocity, direction, velocity)
            descend(xp, weights, direction, rate, scratch)

        return rule
