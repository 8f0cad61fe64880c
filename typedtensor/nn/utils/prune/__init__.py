"""Sets a part of a module's parameter to zero, by a mask that also holds through training."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

import typedtensor as tt

from ...._core.tensor.base import Tensor
from ...._rules.errors import ArgumentError, ArgumentTypeError
from ...modules.module import Module
from .._vectors import parameters_to_vector
from ._base import BasePruningMethod, PruningContainer, narrowed
from ._methods import (
    CustomFromMask,
    Identity,
    L1Unstructured,
    LnStructured,
    RandomStructured,
    RandomUnstructured,
)

__all__ = [
    "BasePruningMethod",
    "CustomFromMask",
    "Identity",
    "L1Unstructured",
    "LnStructured",
    "PruningContainer",
    "RandomStructured",
    "RandomUnstructured",
    "custom_from_mask",
    "global_unstructured",
    "identity",
    "is_pruned",
    "l1_unstructured",
    "ln_structured",
    "random_structured",
    "random_unstructured",
    "remove",
]

M = TypeVar("M", bound=Module)


def identity(module: M, name: str) -> M:
    """Attaches a mask of ones, as loading a pruned checkpoint needs."""
    Identity.apply(module, name)
    return module


def custom_from_mask(module: M, name: str, mask: Tensor) -> M:
    """Prunes where `mask` is zero."""
    CustomFromMask.apply(module, name, mask)
    return module


def random_unstructured(module: M, name: str, amount: float) -> M:
    """Prunes a count or a share of the remaining elements, at random."""
    RandomUnstructured.apply(module, name, amount)
    return module


def l1_unstructured(module: M, name: str, amount: float, importance_scores: Tensor | None = None) -> M:
    """Prunes a count or a share of the remaining elements, the smallest first."""
    L1Unstructured.apply(module, name, amount, importance_scores=importance_scores)
    return module


def random_structured(module: M, name: str, amount: float, dim: int) -> M:
    """Prunes a count or a share of the remaining slices along `dim`, at random."""
    RandomStructured.apply(module, name, amount, dim)
    return module


def ln_structured(
    module: M, name: str, amount: float, n: float | str, dim: int, importance_scores: Tensor | None = None
) -> M:
    """Prunes a count or a share of the remaining slices along `dim`, those of the lowest `n`-norm first."""
    LnStructured.apply(module, name, amount, n, dim, importance_scores=importance_scores)
    return module


def global_unstructured(
    parameters: Iterable[tuple[Module, str]],
    pruning_method: type[BasePruningMethod],
    importance_scores: Mapping[tuple[Module, str], Tensor] | None = None,
    **kwargs: Any,
) -> None:
    """Prunes several parameters as if they were one, with `pruning_method(**kwargs)`."""
    method, places = pruning_method(**kwargs), [(module, name) for module, name in parameters]
    if method.PRUNING_TYPE != "unstructured":
        raise ArgumentTypeError(f"global pruning needs an unstructured method, not {pruning_method.__name__}")
    scores = [(importance_scores or {}).get(place, getattr(*place)).detach() for place in places]
    masks = [getattr(owner, f"{name}_mask", tt.ones_like(getattr(owner, name))) for owner, name in places]
    joint = narrowed(method, parameters_to_vector(scores), parameters_to_vector(masks))
    for place, mask, part in zip(places, masks, joint.split([each.numel() for each in masks])):
        custom_from_mask(*place, part.view(mask.shape))


def remove(module: M, name: str) -> M:
    """Makes a pruning permanent: the zeros stay, and the mask goes."""
    method = module._computed_members.get(name)
    if not isinstance(method, BasePruningMethod):
        raise ArgumentError(f"{name!r} of {type(module).__name__} is not pruned")
    method.remove(module)
    return module


def is_pruned(module: Module) -> bool:
    """Whether a tensor of the module, or of one below it, has a mask."""
    computed = (each for owner in module.modules() for each in owner._computed_members.values())
    return any(isinstance(each, BasePruningMethod) for each in computed)
