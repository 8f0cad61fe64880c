"""Resilient backpropagation."""

from __future__ import annotations

from .._backends.backend import Array, Backend
from .._core.tensor.base import Tensor
from .._rules.errors import ArgumentError
from ._elementwise import ElementwiseOptimizer, Rule, filled_like
from ._optimizer import Group, Params, State, options_of
from ._separable import count_step, pair


class Rprop(ElementwiseOptimizer):
    """Follows the gradient's sign, by steps that grow while it holds and shrink when it flips.

    `etas` are the factors for shrinking and growing, and `step_sizes` the limits. It suits full batches.

    >>> weight = nn.Parameter(tt.ones(2))
    >>> optimizer = tt.optim.Rprop([weight], lr=0.1)
    >>> weight.sum().backward()
    >>> optimizer.step()
    >>> weight.detach()
    FloatTensor1D[2]([0.9000, 0.9000])
    """

    def __init__(
        self,
        params: Params,
        lr: float | Tensor = 1e-2,
        etas: tuple[float, float] = (0.5, 1.2),
        step_sizes: tuple[float, float] = (1e-6, 50),
        *,
        capturable: bool = False,
        foreach: bool | None = None,
        maximize: bool = False,
        differentiable: bool = False,
    ) -> None:
        super().__init__(params, options_of(locals()))

    def _check_options(self, group: Group) -> None:
        super()._check_options(group)
        pair(group, "step_sizes")
        shrink, growth = pair(group, "etas")
        if not 0 < shrink < 1 < growth:
            raise ArgumentError(f"etas must be a factor in (0, 1) and one above 1, not {group['etas']}")

    def _buffer_names(self, group: Group) -> tuple[str, ...]:
        return ("prev", "step_size")

    def _new_buffer(self, group: Group, parameter: Tensor, name: str) -> Tensor:
        return filled_like(parameter, float(group["lr"]) if name == "step_size" else 0)

    def _update_rule(self, group: Group, state: State) -> Rule:
        count_step(state)
        (shrink, growth), bounds = pair(group, "etas"), pair(group, "step_sizes")

        def rule(
            xp: Backend, weights: Array, gradient: Array, scratch: Array, previous: Array, size: Array
        ) -> None:
            agreement = xp.multiply(gradient, previous, scratch)
            flipped = agreement < 0
            size *= xp.where(flipped, shrink, xp.where(agreement > 0, growth, 1.0)).astype(size.dtype)
            xp.clip(size, *bounds, out=size)
            # An element that has overshot rests for one step.
            xp.copyto(previous, xp.where(flipped, xp.zero(size.dtype), gradient))
            weights -= xp.multiply(xp.sign(previous, scratch), size, scratch)

        return rule
