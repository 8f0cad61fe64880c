"""`amp`, with the device set to "cuda"."""

from __future__ import annotations

from functools import partial
from typing import Any

from ... import amp
from ..._rules.dtypes import DTypeLike, float16

__all__ = ["GradScaler", "autocast", "custom_bwd", "custom_fwd"]

custom_fwd = partial(amp.custom_fwd, device_type="cuda")
custom_bwd = partial(amp.custom_bwd, device_type="cuda")


class autocast(amp.autocast):
    """`amp.autocast` for tensors on a GPU.

    >>> with tt.cuda.amp.autocast(enabled=tt.cuda.is_available()):
    ...     (tt.ones(2, 2) @ tt.ones(2, 2)).dtype  # on the CPU, so unchanged
    typedtensor.float32
    """

    def __init__(self, enabled: bool = True, dtype: DTypeLike = float16, cache_enabled: bool = True) -> None:
        super().__init__("cuda", dtype, enabled, cache_enabled)


class GradScaler(amp.GradScaler):
    """`amp.GradScaler`, which is disabled if there is no GPU.

    >>> tt.cuda.amp.GradScaler(enabled=False).scale(tt.tensor(2.0))
    FloatTensor0D(2.)
    """

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__("cuda", *arguments, **options)
