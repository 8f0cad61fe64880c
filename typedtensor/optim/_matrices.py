"""Adafactor and Muon, whose updates treat a weight as a matrix."""

from __future__ import annotations

import math
from typing import Literal

import typedtensor as tt

from .._core.tensor.base import Tensor
from .._rules.errors import ArgumentError
from .._rules.shapes import match_shapes, require_rank
from ._optimizer import Group, Params, State, options_of
from ._separable import SeparableOptimizer, count_step


def _root_mean_square(tensor: Tensor) -> float:
    return float(tensor.norm()) / math.sqrt(max(tensor.numel(), 1))


def _running(state: State, name: str, latest: Tensor, share: float) -> Tensor:
    if name not in state:
        state[name] = tt.zeros_like(latest)
    average: Tensor = state[name].lerp_(latest, share)
    return average


class Adafactor(SeparableOptimizer):
    """Keeps a mean square for each row and each column of a weight, where Adam keeps one for each element.

    A step is relative to the size of the weights, and `d` limits the root mean square of its direction.

    >>> weight = nn.Parameter(tt.ones(2))
    >>> optimizer = tt.optim.Adafactor([weight], lr=0.1)
    >>> weight.sum().backward()
    >>> optimizer.step()
    >>> weight.detach()
    FloatTensor1D[2]([0.9000, 0.9000])
    """

    _takes_complex = False

    def __init__(
        self,
        params: Params,
        lr: float | Tensor = 1e-2,
        beta2_decay: float = -0.8,
        eps: tuple[float | None, float] = (None, 1e-3),
        d: float = 1.0,
        weight_decay: float = 0.0,
        *,
        foreach: bool | None = None,
        maximize: bool = False,
    ) -> None:
        super().__init__(params, options_of(locals()))

    def _check_options(self, group: Group) -> None:
        super()._check_options(group)
        if not group["beta2_decay"] <= 0:
            raise ArgumentError(f"beta2_decay must not be positive, but is {group['beta2_decay']}")
        if not group["d"] >= 1:
            raise ArgumentError(f"d must be at least 1, not {group['d']}")
        if not all((each or 0) >= 0 for each in group["eps"]):
            raise ArgumentError(f"eps must not be negative, but is {group['eps']}")

    def _check_state(self, parameter: Tensor, state: State) -> None:
        super()._check_state(parameter, state)
        if "row_var" in state:
            match_shapes(state["row_var"].shape, (*parameter.shape[:-1], 1), "row_var")
            match_shapes(state["col_var"].shape, (*parameter.shape[:-2], 1, parameter.shape[-1]), "col_var")

    def _update_one(self, group: Group, parameter: Tensor, gradient: Tensor) -> None:
        state, lr, (floor, least_scale) = self.state[parameter], float(group["lr"]), group["eps"]
        floor = tt.finfo(parameter.dtype).eps if floor is None else floor
        count, squares = count_step(state), gradient.square()
        share = count ** group["beta2_decay"]
        if parameter.ndim < 2:
            estimate = _running(state, "variance", squares, share)
        else:
            rows = _running(state, "row_var", squares.mean(-1, keepdim=True), share)
            columns = _running(state, "col_var", squares.mean(-2, keepdim=True), share)
            estimate = rows * columns / rows.mean(-2, keepdim=True).clamp(min=floor)
        update = gradient * estimate.clamp(min=floor**2).rsqrt()
        rate = min(lr, count**-0.5) * max(_root_mean_square(parameter), least_scale)
        rate /= max(_root_mean_square(update) / group["d"], 1)
        parameter.mul_(1 - lr * group["weight_decay"]).add_(
            update, alpha=rate if group["maximize"] else -rate
        )


class Muon(SeparableOptimizer):
    """Steps along the momentum made nearly orthogonal, for the weight matrices of hidden layers.

    Every parameter must be 2D, so give the others to `AdamW`. `ns_steps` is the number of Newton-Schulz
    iterations.

    >>> model = nn.Sequential(nn.Linear(4, 4), nn.ReLU())
    >>> optimizer = tt.optim.Muon([each for each in model.parameters() if each.ndim == 2])
    >>> model(tt.randn(8, 4)).sum().backward()
    >>> optimizer.step()
    >>> optimizer.state[model[0].weight]["momentum_buffer"].shape
    typedtensor.Size([4, 4])
    """

    _non_negative = ("momentum",)
    _takes_complex = False

    def __init__(
        self,
        params: Params,
        lr: float | Tensor = 1e-3,
        weight_decay: float = 0.1,
        momentum: float = 0.95,
        nesterov: bool = True,
        ns_coefficients: tuple[float, float, float] = (3.4445, -4.775, 2.0315),
        eps: float = 1e-7,
        ns_steps: int = 5,
        adjust_lr_fn: Literal["original", "match_rms_adamw"] | None = None,
    ) -> None:
        super().__init__(params, options_of(locals()))

    def _check_options(self, group: Group) -> None:
        super()._check_options(group)
        for parameter in group["params"]:
            require_rank(parameter.shape, 2, what="a parameter of Muon")
        if (choice := group["adjust_lr_fn"]) not in (None, "original", "match_rms_adamw"):
            raise ArgumentError(f"adjust_lr_fn must be 'original' or 'match_rms_adamw', not {choice!r}")
        if len(group["ns_coefficients"]) != 3:
            raise ArgumentError(f"ns_coefficients must be three numbers, not {group['ns_coefficients']}")

    def _update_one(self, group: Group, parameter: Tensor, gradient: Tensor) -> None:
        lr, momentum, (rows, columns) = float(group["lr"]), group["momentum"], parameter.shape
        direction = _running(self.state[parameter], "momentum_buffer", gradient, 1 - momentum)
        if group["nesterov"]:
            direction = gradient.lerp(direction, momentum)
        if group["adjust_lr_fn"] == "match_rms_adamw":
            gain = 0.2 * math.sqrt(max(rows, columns))
        else:
            gain = math.sqrt(max(rows / columns, 1))
        update = (
            _flattened_spectrum(direction.T, group).T
            if rows > columns
            else _flattened_spectrum(direction, group)
        )
        parameter.mul_(1 - lr * group["weight_decay"]).add_(update, alpha=-lr * gain)


def _flattened_spectrum(wide: Tensor, group: Group) -> Tensor:
    """Newton-Schulz: an odd polynomial, applied again and again, takes each singular value close to 1."""
    linear, cubic, quintic = group["ns_coefficients"]
    matrix: Tensor = wide.bfloat16()
    matrix = matrix / matrix.norm().clamp(min=group["eps"])
    for _ in range(group["ns_steps"]):
        gram = matrix @ matrix.T
        matrix = matrix.addmm(gram.addmm(gram, gram, beta=cubic, alpha=quintic), matrix, beta=linear)
    return matrix
