"""A weight as a length `g` times the direction of `v`."""

from __future__ import annotations

from typing import Any, NamedTuple, TypeVar

import typedtensor as tt

from ..._core.tensor.base import Tensor
from ..._rules.errors import ArgumentError
from ..modules.module import Module
from ..parameter import Parameter

M = TypeVar("M", bound=Module)


class WeightNorm(Module):
    """Each slice along `dim` has a length of its own. With None or -1, the whole tensor has one."""

    def __init__(self, dim: int | None = 0) -> None:
        super().__init__()
        self.dim = -1 if dim is None else dim

    def forward(self, weight_g: Tensor, weight_v: Tensor) -> Tensor:
        return weight_v * (weight_g / tt.norm_except_dim(weight_v, 2, self.dim))

    def right_inverse(self, weight: Tensor) -> tuple[Tensor, Tensor]:
        return tt.norm_except_dim(weight, 2, self.dim), weight


class _Normed(NamedTuple):
    names: tuple[str, str]
    norm: WeightNorm

    def read(self, module: Any) -> Tensor:
        return self.norm.forward(*(getattr(module, name) for name in self.names))

    def write(self, module: Any, value: Tensor) -> None:
        for name, part in zip(self.names, self.norm.right_inverse(value.detach())):
            getattr(module, name).data = part


def weight_norm(module: M, name: str = "weight", dim: int | None = 0) -> M:
    """Replaces a parameter by `<name>_g` and `<name>_v`, from which it is computed whenever it is read."""
    weight, normed = module.get_parameter(name), _Normed((f"{name}_g", f"{name}_v"), WeightNorm(dim))
    for each, part in zip(normed.names, normed.norm.right_inverse(weight.detach())):
        module.register_parameter(each, Parameter(part, weight.requires_grad))
    module._compute_member(name, normed)
    return module


def remove_weight_norm(module: M, name: str = "weight") -> M:
    """Undoes `weight_norm`, and keeps the weight's present value."""
    normed = module._computed_members.get(name)
    if not isinstance(normed, _Normed):
        raise ArgumentError(f"{type(module).__name__} has no weight norm of {name!r}")
    weight = Parameter(normed.read(module), module.get_parameter(normed.names[1]).requires_grad)
    for each in (name, *normed.names):
        delattr(module, each)
    module.register_parameter(name, weight)
    return module
