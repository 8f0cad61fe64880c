"""Gradient clipping. `foreach` picks between PyTorch's two implementations, and here there is one."""

from __future__ import annotations

from collections.abc import Iterable

import typedtensor as tt

from ..._core.tensor.base import Tensor
from ..._rules.errors import ArgumentError


def _listed(tensors: Tensor | Iterable[Tensor]) -> list[Tensor]:
    return [tensors] if isinstance(tensors, Tensor) else list(tensors)


def _on(tensor: Tensor, like: Tensor) -> Tensor:
    return tensor if tensor._spec.device is like._spec.device else tensor.to(like.device)


def _grads(parameters: Tensor | Iterable[Tensor]) -> list[Tensor]:
    return [grad.detach() for each in _listed(parameters) if (grad := each.grad) is not None]


def get_total_norm(
    tensors: Tensor | Iterable[Tensor],
    norm_type: float | str = 2.0,
    error_if_nonfinite: bool = False,
    foreach: bool | None = None,
) -> Tensor:
    """The norm that the tensors would have as one vector."""
    order = float(norm_type)
    norms = [tt.linalg.vector_norm(each.detach(), order) for each in _listed(tensors)]
    if not norms:
        return tt.zeros(())
    total = tt.linalg.vector_norm(tt.stack([_on(each, norms[0]) for each in norms]), order)
    if error_if_nonfinite and not total.isfinite():
        raise ArgumentError(f"the total norm is {total.item()}")
    return total


def clip_grads_with_norm_(
    parameters: Tensor | Iterable[Tensor], max_norm: float, total_norm: Tensor, foreach: bool | None = None
) -> None:
    """Shrinks gradients whose norm is `total_norm` to a norm of at most `max_norm`."""
    factor = (max_norm / (total_norm.detach() + 1e-6)).clamp(max=1.0)
    for grad in _grads(parameters):
        grad.mul_(_on(factor, grad))


def clip_grad_norm_(
    parameters: Tensor | Iterable[Tensor],
    max_norm: float,
    norm_type: float | str = 2.0,
    error_if_nonfinite: bool = False,
    foreach: bool | None = None,
) -> Tensor:
    """Shrinks all gradients alike to a joint norm of at most `max_norm`, and returns the norm they had."""
    listed = _listed(parameters)
    total = get_total_norm(
        [grad for each in listed if (grad := each.grad) is not None], norm_type, error_if_nonfinite
    )
    clip_grads_with_norm_(listed, max_norm, total)
    return total


def clip_grad_value_(
    parameters: Tensor | Iterable[Tensor], clip_value: float, foreach: bool | None = None
) -> None:
    """Clamps each element of the gradients to within `clip_value` of zero."""
    for grad in _grads(parameters):
        grad.clamp_(-clip_value, clip_value)
