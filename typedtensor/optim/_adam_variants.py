"""Adamax, NAdam, RAdam and SparseAdam."""

from __future__ import annotations

import math
from functools import partial

from .._backends.backend import Array, Backend
from .._core.tensor.base import Tensor
from .._rules.errors import ArgumentError
from ._adam import adam_step
from ._elementwise import ElementwiseOptimizer, Rule, blend, blend_square, descend, divide_by_root
from ._optimizer import Group, Params, State, options_of
from ._separable import SeparableOptimizer, count_step, decoupled_shrink, pair, scalar


class Adamax(ElementwiseOptimizer):
    """Adam with a fading maximum of the gradient's size in the place of its root mean square.

    >>> weight = nn.Parameter(tt.ones(2))
    >>> optimizer = tt.optim.Adamax([weight], lr=0.1)
    >>> weight.sum().backward()
    >>> optimizer.step()
    >>> weight.detach()
    FloatTensor1D[2]([0.9000, 0.9000])
    """

    _non_negative = ("eps",)

    def __init__(
        self,
        params: Params,
        lr: float | Tensor = 2e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        foreach: bool | None = None,
        *,
        maximize: bool = False,
        differentiable: bool = False,
        capturable: bool = False,
    ) -> None:
        super().__init__(params, options_of(locals()))

    def _buffer_names(self, group: Group) -> tuple[str, ...]:
        return ("exp_avg", "exp_inf")

    def _update_rule(self, group: Group, state: State) -> Rule:
        (first, second), eps = pair(group, "betas"), float(group["eps"])
        rate = float(group["lr"]) / (1 - first ** count_step(state))

        def rule(
            xp: Backend, weights: Array, gradient: Array, scratch: Array, mean: Array, peak: Array
        ) -> None:
            blend(xp, mean, gradient, first, scratch)
            peak *= second
            xp.maximum(peak, xp.add(xp.absolute(gradient, scratch), eps, scratch), out=peak)
            descend(xp, weights, xp.divide(mean, peak, scratch), rate, scratch)

        return rule


class NAdam(ElementwiseOptimizer):
    """Adam with Nesterov's momentum, which warms up at the pace of `momentum_decay`.

    >>> weight = nn.Parameter(tt.ones(2))
    >>> optimizer = tt.optim.NAdam([weight], lr=0.1)
    >>> weight.sum().backward()
    >>> optimizer.step()
    >>> weight.detach()
    FloatTensor1D[2]([0.8944, 0.8944])
    """

    _non_negative = ("eps", "momentum_decay")

    def __init__(
        self,
        params: Params,
        lr: float | Tensor = 2e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        momentum_decay: float = 4e-3,
        decoupled_weight_decay: bool = False,
        *,
        foreach: bool | None = None,
        maximize: bool = False,
        capturable: bool = False,
        differentiable: bool = False,
    ) -> None:
        super().__init__(params, options_of(locals()))

    def _buffer_names(self, group: Group) -> tuple[str, ...]:
        return ("exp_avg", "exp_avg_sq")

    def _update_rule(self, group: Group, state: State) -> Rule:
        count, (first, second) = count_step(state), pair(group, "betas")
        now, upcoming = (first * (1 - 0.96 ** (t * group["momentum_decay"]) / 2) for t in (count, count + 1))
        product = float(state.setdefault("mu_product", scalar(1)).mul_(now))
        correction = math.sqrt(1 - second**count)
        rate, eps = float(group["lr"]) * correction, float(group["eps"]) * correction
        shares = (1 - now) / (1 - product), upcoming / (1 - product * upcoming)
        shrink = decoupled_shrink(group)

        def rule(
            xp: Backend, weights: Array, gradient: Array, scratch: Array, mean: Array, square: Array
        ) -> None:
            if shrink != 1:
                weights *= shrink
            blend(xp, mean, gradient, first, scratch)
            blend_square(xp, square, gradient, second, scratch)
            for direction, share in zip((gradient, mean), shares):
                descend(
                    xp, weights, divide_by_root(xp, direction, square, eps, scratch), rate * share, scratch
                )

        return rule


class RAdam(ElementwiseOptimizer):
    """Adam that trusts the mean square only once it has seen enough gradients, so it needs no warm-up.

    >>> weight = nn.Parameter(tt.ones(2))
    >>> optimizer = tt.optim.RAdam([weight], lr=0.1)
    >>> weight.sum().backward()
    >>> optimizer.step()
    >>> weight.detach()
    FloatTensor1D[2]([0.9000, 0.9000])
    """

    _non_negative = ("eps",)

    def __init__(
        self,
        params: Params,
        lr: float | Tensor = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        decoupled_weight_decay: bool = False,
        *,
        foreach: bool | None = None,
        maximize: bool = False,
        capturable: bool = False,
        differentiable: bool = False,
    ) -> None:
        super().__init__(params, options_of(locals()))

    def _buffer_names(self, group: Group) -> tuple[str, ...]:
        return ("exp_avg", "exp_avg_sq")

    def _update_rule(self, group: Group, state: State) -> Rule:
        count, (first, second) = count_step(state), pair(group, "betas")
        rate, shrink = float(group["lr"]) / (1 - first**count), decoupled_shrink(group)
        # How many gradients the mean square amounts to: in the end, and by now.
        limit = 2 / (1 - second) - 1
        seen = limit - 2 * count * second**count / (1 - second**count)
        if seen > 5:
            trust = (seen - 4) * (seen - 2) / seen / ((limit - 4) * (limit - 2) / limit)
            rate *= math.sqrt(trust * (1 - second**count))
            eps = float(group["eps"])
            return partial(adam_step, shrink=shrink, first=first, second=second, eps=eps, rate=rate)

        def momentum_alone(
            xp: Backend, weights: Array, gradient: Array, scratch: Array, mean: Array, square: Array
        ) -> None:
            weights *= shrink
            blend(xp, mean, gradient, first, scratch)
            blend_square(xp, square, gradient, second, scratch)
            descend(xp, weights, mean, rate, scratch)

        return momentum_alone


class SparseAdam(SeparableOptimizer):
    """Adam for sparse gradients. Only the elements that a gradient lists, and their running means, change.

    >>> table = nn.Embedding.from_pretrained(tt.ones(3, 1), freeze=False, sparse=True)
    >>> optimizer = tt.optim.SparseAdam(table.parameters(), lr=0.1)
    >>> table(tt.tensor([1])).sum().backward()
    >>> optimizer.step()
    >>> table.weight.detach().flatten()
    FloatTensor1D[3]([1.0000, 0.9000, 1.0000])
    """

    _layouts = ("sparse",)
    _takes_complex = False

    def __init__(
        self,
        params: Params,
        lr: float | Tensor = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        maximize: bool = False,
    ) -> None:
        super().__init__(params, options_of(locals()))

    def _check_options(self, group: Group) -> None:
        super()._check_options(group)
        if not group["eps"] > 0:
            raise ArgumentError(f"eps must be positive, not {group['eps']}")

    def _update_one(self, group: Group, parameter: Tensor, gradient: Tensor) -> None:
        state, listed = self.state[parameter], gradient.coalesce()
        count = state["step"] = int(state.get("step", 0)) + 1
        where, values = tuple(listed.indices()), -listed.values() if group["maximize"] else listed.values()
        first, second = pair(group, "betas")
        averages = []
        for name, latest, keep in (("exp_avg", values, first), ("exp_avg_sq", values.square(), second)):
            if name not in state:
                state[name] = parameter.new_zeros(parameter.shape)
            averages.append(state[name][where].lerp(latest, 1 - keep))
            state[name][where] = averages[-1]
        rate = float(group["lr"]) * math.sqrt(1 - second**count) / (1 - first**count)
        parameter[where] -= rate * averages[0] / (averages[1].sqrt() + group["eps"])
