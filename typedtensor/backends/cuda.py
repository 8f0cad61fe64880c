"""The switches of cuBLAS, and of attention, which has one kernel whatever they say."""

from contextlib import AbstractContextManager
from functools import partial

from .._backends.cuda import device_count
from .._backends.precision import Precision
from .._rules.errors import ArgumentError
from ._libraries import switched


class _Products:
    # These only allow less precision. Halves are always summed in float32.
    allow_fp16_reduced_precision_reduction = allow_bf16_reduced_precision_reduction = True

    @property
    def allow_tf32(self) -> bool:
        return Precision.allows_tf32()

    @allow_tf32.setter
    def allow_tf32(self, allowed: bool) -> None:
        Precision.of_products = "high" if allowed else "highest"

    @property
    def fp32_precision(self) -> str:
        return "tf32" if self.allow_tf32 else "none"

    @fp32_precision.setter
    def fp32_precision(self, precision: str) -> None:
        if precision not in ("tf32", "ieee", "none"):
            raise ArgumentError(f"fp32_precision must be 'tf32', 'ieee' or 'none', not {precision!r}")
        self.allow_tf32 = precision == "tf32"


matmul = _Products()

_attention = dict.fromkeys(("enable_flash", "enable_math", "enable_mem_efficient", "enable_cudnn"), True)


def _enable(name: str, enabled: bool) -> None:
    _attention[name] = enabled


enable_flash_sdp, enable_math_sdp, enable_mem_efficient_sdp, enable_cudnn_sdp = (
    partial(_enable, name) for name in _attention
)
flash_sdp_enabled, math_sdp_enabled, mem_efficient_sdp_enabled, cudnn_sdp_enabled = (
    partial(_attention.__getitem__, name) for name in _attention
)


def sdp_kernel(
    enable_flash: bool = True,
    enable_math: bool = True,
    enable_mem_efficient: bool = True,
    enable_cudnn: bool = True,
) -> AbstractContextManager[None]:
    """Sets the switches of attention for a block."""
    return switched(_attention, locals())


def is_built() -> bool:
    """Whether CuPy can use a GPU."""
    return device_count() > 0
