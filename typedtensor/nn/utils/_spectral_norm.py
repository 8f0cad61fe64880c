"""A weight divided by its largest singular value, which a power iteration tracks from call to call."""

from __future__ import annotations

from typing import Any, TypeVar

import typedtensor as tt

from ..._core.tensor.base import Tensor
from ..._rules.errors import ArgumentError
from ..._rules.shapes import wrap_axis
from .. import functional as F
from ..modules.conv import _ConvTranspose
from ..modules.module import Module
from ..parameter import Parameter

M = TypeVar("M", bound=Module)

# Enough for the first estimate to be close.
_FIRST_ITERATIONS = 15


class _PowerIteration:
    def __init__(self, weight: Tensor, n_power_iterations: int, dim: int, eps: float) -> None:
        super().__init__()
        if n_power_iterations < 1:
            raise ArgumentError(f"n_power_iterations must be positive, not {n_power_iterations}")
        self.n_power_iterations, self.dim, self.eps = n_power_iterations, wrap_axis(dim, weight.ndim), eps

    def _matrix(self, weight: Tensor) -> Tensor:
        return weight.movedim(self.dim, 0).reshape(weight.shape[self.dim], -1)

    def _first_vectors(self, weight: Tensor) -> list[Tensor]:
        draws = (weight.new_empty(size).normal_() for size in self._matrix(weight).shape)
        return [F.normalize(each, dim=0, eps=self.eps) for each in draws]

    def _iterate(self, matrix: Tensor, left: Tensor, right: Tensor, count: int) -> None:
        with tt.no_grad():
            for _ in range(count):
                left.copy_(F.normalize(matrix.mv(right), dim=0, eps=self.eps))
                right.copy_(F.normalize(matrix.mH.mv(left), dim=0, eps=self.eps))

    def _divided(self, weight: Tensor, u: Tensor, v: Tensor) -> Tensor:
        # A second call moves the vectors before the first one's backward pass reads them.
        return weight / u.clone().vdot(self._matrix(weight).mv(v.clone()))


class SpectralParametrization(_PowerIteration, Module):
    """In training, each reading improves the estimate. A vector is simply normalised."""

    def __init__(self, weight: Tensor, n_power_iterations: int, dim: int, eps: float) -> None:
        super().__init__(weight, n_power_iterations, dim, eps)
        if weight.ndim > 1:
            for name, vector in zip(("_u", "_v"), self._first_vectors(weight)):
                self.register_buffer(name, vector)
            self._iterate(self._matrix(weight), self._u, self._v, _FIRST_ITERATIONS)

    def forward(self, weight: Tensor) -> Tensor:
        if weight.ndim == 1:
            return F.normalize(weight, dim=0, eps=self.eps)
        self._iterate(self._matrix(weight), self._u, self._v, self.n_power_iterations if self.training else 0)
        return self._divided(weight, self._u, self._v)

    def right_inverse(self, value: Tensor) -> Tensor:
        return value


class SpectralNorm(_PowerIteration):
    """Both the computed weight, and the hook that improves its estimate before each call in training."""

    def __init__(self, name: str, weight: Tensor, n_power_iterations: int, dim: int, eps: float) -> None:
        super().__init__(weight, n_power_iterations, dim, eps)
        self.name, self.names, self.has_run = name, [f"{name}_{part}" for part in ("orig", "u", "v")], False

    def _parts(self, module: Module) -> list[Tensor]:
        return [getattr(module, name) for name in self.names]

    def __call__(self, module: Module, inputs: object) -> None:
        weight, u, v = self._parts(module)
        self._iterate(self._matrix(weight).mH, v, u, self.n_power_iterations if module.training else 0)
        self.has_run = True

    def read(self, module: Any) -> Tensor:
        # Models are often initialised through `weight` after they were wrapped.
        return self._divided(*self._parts(module)) if self.has_run else self._parts(module)[0].detach()

    def write(self, module: Any, value: Tensor) -> None:
        self._parts(module)[0].data = value


def output_axis(module: Module, dim: int | None) -> int:
    return int(isinstance(module, _ConvTranspose)) if dim is None else dim


def spectral_norm(
    module: M, name: str = "weight", n_power_iterations: int = 1, eps: float = 1e-12, dim: int | None = None
) -> M:
    """Replaces a parameter by `<name>_orig` over its spectral norm, as a matrix with `dim` for its rows."""
    if name in module._computed_members:
        raise ArgumentError(f"{name!r} of {type(module).__name__} is already computed from other tensors")
    weight = module.get_parameter(name)
    norm = SpectralNorm(name, weight, n_power_iterations, output_axis(module, dim), eps)
    for each, vector in zip(norm.names[1:], norm._first_vectors(weight)):
        module.register_buffer(each, vector)
    module.register_parameter(norm.names[0], weight)
    module._compute_member(name, norm)
    module.register_forward_pre_hook(norm)
    return module


def remove_spectral_norm(module: M, name: str = "weight") -> M:
    """Undoes `spectral_norm`, and keeps the normalised weight."""
    norm = module._computed_members.get(name)
    if not isinstance(norm, SpectralNorm):
        raise ArgumentError(f"{type(module).__name__} has no spectral norm of {name!r}")
    parts = norm._parts(module)
    weight = Parameter(norm._divided(*parts), parts[0].requires_grad)
    for each in (name, *norm.names):
        delattr(module, each)
    module._forward_pre_hooks.discard(norm)
    module.register_parameter(name, weight)
    return module
