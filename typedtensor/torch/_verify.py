"""`verify`, for PyTorch's models."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any

from .._verify.api import run

if TYPE_CHECKING:
    from .._verify.report import Report


def verify(
    model: Callable[..., Any],
    /,
    *inputs: Any,
    kwargs: Mapping[str, Any] | None = None,
    batch: Any = None,
    causal: Any = None,
    dtypes: Iterable[Any] = (),
    sizes: Mapping[Any, int | tuple[int, ...]] | None = None,
    skip: Iterable[str] = (),
) -> Report:
    """`typedtensor.verify` for a module or a function of PyTorch's tensors."""
    return run(
        f"{__package__}._framework", model, inputs, kwargs or {}, batch, causal, dtypes, sizes or {}, skip
    )
