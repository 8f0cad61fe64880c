"""What the losses share: pairing an input with its target, and reducing the result."""

from __future__ import annotations

import warnings
from collections.abc import Sequence

from ..._core.mutation import records
from ..._core.tensor import Tensor
from ..._rules.dtypes import DType
from ..._rules.errors import ArgumentError, AutogradError
from ..._rules.shapes import broadcast, show
from ..._rules.unknown import is_unknown


def _provably_differ(first: Sequence[int], second: Sequence[int]) -> bool:
    known = ((a, b) for a, b in zip(first, second) if not (is_unknown(a) or is_unknown(b)))
    return len(first) != len(second) or any(a != b for a, b in known)


def broadcast_pair(input: Tensor, target: Tensor) -> tuple[Tensor, Tensor]:
    """An input and its target in one shape. Having to broadcast them is legal, but usually a mistake."""
    if not _provably_differ(input.shape, target.shape):
        return input, target
    shape = broadcast(input.shape, target.shape)
    warnings.warn(
        f"the input {show(input.shape)} and the target {show(target.shape)} differ in shape, "
        f"so the loss is taken over {show(shape)}",
        UserWarning,
        stacklevel=4,
    )
    return input.expand(shape), target.expand(shape)


def choose_reduction(
    reduction: str, size_average: bool | None = None, reduce: bool | None = None, extra: Sequence[str] = ()
) -> str:
    """The checked name of a reduction. The two legacy flags override `reduction` if either is given."""
    if size_average is not None or reduce is not None:
        reduction = "none" if reduce is False else "sum" if size_average is False else "mean"
        message = f"size_average and reduce are obsolete; use reduction={reduction!r}"
        warnings.warn(message, UserWarning, stacklevel=4)
    choices = ("none", "mean", "sum", *extra)
    if reduction not in choices:
        raise ArgumentError(f"reduction must be {' or '.join(map(repr, choices))}, not {reduction!r}")
    return reduction


def reduce_loss(
    losses: Tensor, reduction: str, dtype: DType | None = None, weights: Tensor | None = None
) -> Tensor:
    """Reduces the losses and rounds them to `dtype`. A mean is over the sum of `weights`, if they are given."""
    if reduction == "mean":
        losses = losses.mean() if weights is None else losses.sum() / weights.sum()
    elif reduction == "sum":
        losses = losses.sum()
    return losses if dtype is None or dtype is losses.dtype else losses.to(dtype)


def require_constant(tensor: Tensor | None, what: str) -> None:
    if records(tensor):
        raise AutogradError(f"this loss has no gradient with respect to {what}; detach it first")
