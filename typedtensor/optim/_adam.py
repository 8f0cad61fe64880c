"""Adam and AdamW."""

from __future__ import annotations

import math
from functools import partial

from .._backends.backend import Array, Backend
from .._core.tensor.base import Tensor
from ._elementwise import ElementwiseOptimizer, Rule, blend, blend_square, descend, divide_by_root
from ._optimizer import Group, Params, State, options_of
from ._separable import count_step, decoupled_shrink


def adam_step(
    xp: Backend,
    weights: Array,
    gradient: Array,
    scratch: Array,
    mean: Array,
    square: Array,
    peak: Array = None,
    *,
    shrink: float,
    first: float,
    second: float,
    eps: float,
    rate: float,
) -> None:
    if shrink != 1:
        weights *= shrink
    blend(xp, mean, gradient, first, scratch)
    blend_square(xp, square, gradient, second, scratch)
    if peak is not None:
        square = xp.maximum(peak, square, out=peak)
    descend(xp, weights, divide_by_root(xp, mean, square, eps, scratch), rate, scratch)


class Adam(ElementwiseOptimizer):
    """Steps along the running mean of the gradient, divided by the root of its running mean square.

    `betas` are the shares of the two means that each step keeps. A weight moves by about `lr` a step,
    whatever the scale of its gradient. `weight_decay` is added to the gradient, unlike in `AdamW`, and
    `amsgrad` divides by the largest mean square so far.

    >>> weight = nn.Parameter(tt.ones(2))
    >>> optimizer = tt.optim.Adam([weight], lr=0.1)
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
        betas: tuple[float | Tensor, float | Tensor] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        amsgrad: bool = False,
        *,
        foreach: bool | None = None,
        maximize: bool = False,
        capturable: bool = False,
        differentiable: bool = False,
        fused: bool | None = None,
        decoupled_weight_decay: bool = False,
    ) -> None:
        super().__init__(params, options_of(locals()))

    def _buffer_names(self, group: Group) -> tuple[str, ...]:
        return ("exp_avg", "exp_avg_sq", "max_exp_avg_sq") if group["amsgrad"] else ("exp_avg", "exp_avg_sq")

    def _update_rule(self, group: Group, state: State) -> Rule:
        count, lr = count_step(state), float(group["lr"])
        first, second = map(float, group["betas"])
        # Both bias corrections go into the scalars, which saves a pass over the arrays.
        correction = math.sqrt(1 - second**count)
        rate, eps = lr * correction / (1 - first**count), float(group["eps"]) * correction
        return partial(
            adam_step, shrink=decoupled_shrink(group), first=first, second=second, eps=eps, rate=rate
        )


class AdamW(Adam):
    """Adam whose weight decay shrinks the weights directly, and stays out of the running means.

    Each step first multiplies the weights by `1 - lr * weight_decay`. The other arguments are those of
    `Adam`.

    >>> weight = nn.Parameter(tt.ones(2))
    >>> optimizer = tt.optim.AdamW([weight], lr=0.1, weight_decay=0.5)
    >>> weight.sum().backward()
    >>> optimizer.step()
    >>> weight.detach()
    FloatTensor1D[2]([0.8500, 0.8500])
    """

    def __init__(
        self,
        params: Params,
        lr: float | Tensor = 1e-3,
        betas: tuple[float | Tensor, float | Tensor] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 1e-2,
        amsgrad: bool = False,
        *,
        foreach: bool | None = None,
        maximize: bool = False,
        capturable: bool = False,
        differentiable: bool = False,
        fused: bool | None = None,
    ) -> None:
        super().__init__(
            params,
            lr,
            betas,
            eps,
            weight_decay,
            amsgrad,
            foreach=foreach,
            maximize=maximize,
            capturable=capturable,
            differentiable=differentiable,
            fused=fused,
            decoupled_weight_decay=True,
        )

    def _check_options(self, group: Group) -> None:
        super()._check_options(group)
        # A state dict from Adam does not turn this optimiser into Adam.
        group["decoupled_weight_decay"] = True
