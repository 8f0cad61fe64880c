"""Masks for attention, and PyTorch's choice among its kernels."""

import enum
from collections.abc import Sequence
from contextlib import AbstractContextManager

from ..._rules.errors import ArgumentTypeError
from ...backends.cuda import sdp_kernel
from . import bias, flex_attention

__all__ = ["SDPBackend", "bias", "flex_attention", "sdpa_kernel"]


class SDPBackend(enum.Enum):
    """PyTorch's kernels for attention. Here one implementation serves for each.

    >>> with nn.attention.sdpa_kernel(nn.attention.SDPBackend.MATH):
    ...     F.scaled_dot_product_attention(*tt.randn(3, 2, 5, 8)).shape
    typedtensor.Size([2, 5, 8])
    """

    ERROR = -1
    MATH = 0
    FLASH_ATTENTION = 1
    EFFICIENT_ATTENTION = 2
    CUDNN_ATTENTION = 3
    OVERRIDEABLE = 4


def sdpa_kernel(
    backends: SDPBackend | Sequence[SDPBackend], set_priority: bool = False
) -> AbstractContextManager[None]:
    """A hint for a block or a function. The one implementation of attention serves for each backend."""
    allowed = backends if isinstance(backends, (list, tuple)) else [backends]
    if not all(isinstance(each, SDPBackend) for each in allowed):
        raise ArgumentTypeError(f"backends must be an SDPBackend or a list of them, not {backends!r}")
    return sdp_kernel(
        enable_flash=SDPBackend.FLASH_ATTENTION in allowed,
        enable_math=SDPBackend.MATH in allowed,
        enable_mem_efficient=SDPBackend.EFFICIENT_ATTENTION in allowed,
        enable_cudnn=SDPBackend.CUDNN_ATTENTION in allowed,
    )
