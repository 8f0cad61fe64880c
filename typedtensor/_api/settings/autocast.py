"""Running each operator in the precision that suits it."""

from __future__ import annotations

from typing import Any

from ..._backends.devices import Device
from ..._core import modes
from ..._core.dispatch.declare import public
from ..._core.scope import Scope
from ..._rules import dtypes
from ..._rules.dtypes import DType, DTypeLike, parse_dtype
from ..._rules.errors import DeviceError
from ..._rules.promotion import require_dtype


def _require_device_type(device_type: str) -> str:
    if not isinstance(device_type, str) or Device(device_type).type == "meta":
        raise DeviceError(f"autocast needs the device type 'cpu' or 'cuda', not {device_type!r}")
    return Device(device_type).type


def _active() -> dict[str, DType]:
    return dict(modes.local.mode.autocast or ())


@public()
def is_autocast_enabled(device_type: str = "cuda") -> bool:
    """Whether this thread is inside an enabled `autocast` for a type of device."""
    return _require_device_type(device_type) in _active()


@public()
def get_autocast_dtype(device_type: str) -> DType:
    """The lower precision that autocast uses on a type of device."""
    device_type = _require_device_type(device_type)
    return _active().get(device_type, dtypes.bfloat16 if device_type == "cpu" else dtypes.float16)


@public()
class autocast(Scope):
    """Inside this block or decorated function, products run in half precision and delicate operators in full.

    Casts are never cached, whatever `cache_enabled` allows.

    `device_type` says whose tensors it affects. Parameters keep their dtype.

    >>> with tt.autocast("cpu", dtype=tt.bfloat16):
    ...     nn.Linear(3, 4)(tt.randn(2, 3)).dtype
    typedtensor.bfloat16
    """

    def __init__(
        self,
        device_type: str,
        dtype: DTypeLike | None = None,
        enabled: bool = True,
        cache_enabled: bool | None = None,
    ) -> None:
        self.device_type = _require_device_type(device_type)
        self.dtype = get_autocast_dtype(device_type) if dtype is None else parse_dtype(dtype)
        self.enabled = enabled
        if enabled:
            require_dtype(self.dtype, (dtypes.bfloat16, dtypes.float16, dtypes.float32), "autocast's dtype")

    def _changes(self) -> dict[str, Any]:
        active = _active() | {self.device_type: self.dtype}
        if not self.enabled:
            del active[self.device_type]
        return {"autocast": tuple(sorted(active.items())) or None}
