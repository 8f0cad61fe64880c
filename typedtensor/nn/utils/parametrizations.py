"""Ready-made parametrisations."""

from __future__ import annotations

from functools import partial
from typing import Any, TypeVar

from ..._core.tensor.base import Tensor
from ..._rules.errors import ArgumentError
from ..modules.module import Module
from ._orthogonal import Orthogonal
from ._spectral_norm import SpectralParametrization, output_axis
from ._weight_norm import WeightNorm
from .parametrize import register_parametrization

__all__ = ["orthogonal", "spectral_norm", "weight_norm"]

M = TypeVar("M", bound=Module)


def _rename_old_keys(name: str, module: Module, state: dict[str, Any], prefix: str, *others: object) -> None:
    for place, part in enumerate("gv"):
        if (key := f"{prefix}{name}_{part}") in state:
            state[f"{prefix}parametrizations.{name}.original{place}"] = state.pop(key)


def weight_norm(module: M, name: str = "weight", dim: int | None = 0) -> M:
    """Trains a weight's length and direction apart. It also loads what `nn.utils.weight_norm` saved."""
    register_parametrization(module, name, WeightNorm(dim), unsafe=True)
    module.register_load_state_dict_pre_hook(partial(_rename_old_keys, name))
    return module


def _tensor(module: Module, name: str) -> Tensor:
    tensor = getattr(module, name, None)
    if not isinstance(tensor, Tensor):
        raise ArgumentError(f"{type(module).__name__} has no parameter or buffer {name!r}")
    return tensor


def spectral_norm(
    module: M, name: str = "weight", n_power_iterations: int = 1, eps: float = 1e-12, dim: int | None = None
) -> M:
    """Divides a weight by its largest singular value, as a matrix with `dim` for its rows."""
    norm = SpectralParametrization(_tensor(module, name), n_power_iterations, output_axis(module, dim), eps)
    return register_parametrization(module, name, norm)


def orthogonal(
    module: M, name: str = "weight", orthogonal_map: str | None = None, *, use_trivialization: bool = True
) -> M:
    """Keeps a weight orthogonal or unitary, by the map "matrix_exp", "cayley" or "householder"."""
    mapping = Orthogonal(_tensor(module, name), orthogonal_map, use_trivialization)
    return register_parametrization(module, name, mapping, unsafe=True)
