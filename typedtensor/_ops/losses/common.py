"""What the losses share: pairing an input with its target, and reducing the result."""

from __future__ import annotations

from collections.abc import Sequence

from ..._core.dispatch.mutation import records
from ..._core.modes import local
from ..._core.tensor.base import Tensor
from ..._rules.dtypes import DType
from ..._rules.errors import ArgumentError, AutogradError, warn
from ..._rules.shapes import broadcast, show
from ..._rules.suspicion import suspect
from ..._rules.unknown import is_unknown
from ..pointwise.rules import widen


def _provably_differ(first: Sequence[int], second: Sequence[int]) -> bool:
    known = ((a, b) for a, b in zip(first, second) if not (is_unknown(a) or is_unknown(b)))
    return len(first) != len(second) or any(a != b for a, b in known)


def broadcast_pair(input: Tensor, target: Tensor) -> tuple[Tensor, Tensor]:
    """An input and its target in one shape. Having to broadcast them is legal, but usually a mistake."""
    if not _provably_differ(input.shape, target.shape):
        return input, target
    message = "the input and the target differ in shape, so the loss broadcasts them"
    suspect("broadcast", f"{message}; give the target the shape of the input", input.shape, target.shape)
    shape = broadcast(input.shape, target.shape)
    if not local.mode.symbolic:
        warn(f"{message}: {show(input.shape)} and {show(target.shape)} become {show(shape)}")
    return input.expand(shape), target.expand(shape)


def choose_reduction(
    reduction: str, size_average: bool | None = None, reduce: bool | None = None, extra: Sequence[str] = ()
) -> str:
    """The checked name of a reduction. The two legacy flags override `reduction` if either is given."""
    if size_average is not None or reduce is not None:
        reduction = "none" if reduce is False else "sum" if size_average is False else "mean"
        warn(f"size_average and reduce are obsolete; use reduction={reduction!r}")
    choices = ("none", "mean", "sum", *extra)
    if reduction not in choices:
        raise ArgumentError(f"reduction must be {' or '.join(map(repr, choices))}, not {reduction!r}")
    return reduction


def reduce_loss(
    losses: Tensor, reduction: str, dtype: DType | None = None, weights: Tensor | None = None
) -> Tensor:
    """Reduces the losses and rounds them to `dtype`. A mean divides by the sum of any `weights`."""
    if reduction == "mean":
        losses = losses.mean() if weights is None else losses.sum() / widen(weights).sum()
    elif reduction == "sum":
        losses = losses.sum()
    return losses if dtype is None or dtype is losses.dtype else losses.to(dtype)


def require_constant(tensor: Tensor | None, what: str) -> None:
    if records(tensor):
        raise AutogradError(f"this loss has no gradient with respect to {what}; detach it first")
