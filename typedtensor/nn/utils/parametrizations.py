"""Ready-made parametrisations."""

from __future__ import annotations

from functools import partial
from typing import Any, TypeVar

from ..modules.module import Module
from ._weight_norm import WeightNorm
from .parametrize import register_parametrization

__all__ = ["weight_norm"]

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
