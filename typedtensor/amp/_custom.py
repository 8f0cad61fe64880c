"""Autocast for the two halves of an `autograd.Function`."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from .._api.settings.autocast import autocast, get_autocast_dtype, is_autocast_enabled
from .._core.tensor.base import Tensor
from .._core.trees import tree_map
from .._rules.dtypes import DType, float64


def is_autocast_available(device_type: str) -> bool:
    """Whether `autocast` acts on a type of device."""
    return device_type in ("cpu", "cuda")


def custom_fwd(
    fwd: Callable[..., Any] | None = None, *, device_type: str, cast_inputs: DType | None = None
) -> Callable[..., Any]:
    """Decorates `forward`. With `cast_inputs`, autocast converts its floating inputs and is off inside it."""
    if fwd is None:
        return functools.partial(custom_fwd, device_type=device_type, cast_inputs=cast_inputs)

    def cast(value: object) -> object:
        is_eligible = isinstance(value, Tensor) and value.is_floating_point() and value.dtype is not float64
        return value.to(cast_inputs) if is_eligible and value.device.type == device_type else value  # type: ignore[attr-defined]

    @functools.wraps(fwd)
    def forward(ctx: Any, *arguments: Any, **options: Any) -> Any:
        is_active = is_autocast_enabled(device_type)
        if is_active and cast_inputs is not None:
            arguments, options = tree_map(cast, (arguments, options))
        ctx._autocast = autocast(
            device_type, get_autocast_dtype(device_type), is_active and cast_inputs is None
        )
        with ctx._autocast:
            return fwd(ctx, *arguments, **options)

    return forward


def custom_bwd(bwd: Callable[..., Any] | None = None, *, device_type: str) -> Callable[..., Any]:
    """Decorates `backward`, which then runs under the autocast that `forward` ran under."""
    if bwd is None:
        return functools.partial(custom_bwd, device_type=device_type)

    @functools.wraps(bwd)
    def backward(ctx: Any, *grads: Any) -> Any:
        with ctx._autocast.clone():
            return bwd(ctx, *grads)

    return backward
