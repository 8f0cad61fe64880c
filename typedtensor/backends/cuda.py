"""The switches of cuBLAS and of attention. There is one kernel for each job, in full precision."""

from contextlib import AbstractContextManager
from functools import partial
from types import SimpleNamespace

from .._backends.cuda import device_count
from ._libraries import switched

matmul = SimpleNamespace(
    allow_tf32=False,
    allow_fp16_reduced_precision_reduction=True,
    allow_bf16_reduced_precision_reduction=True,
    fp32_precision="none",
)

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
