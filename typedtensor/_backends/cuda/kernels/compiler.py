"""Compiles a kernel's source with NVRTC.

`RawKernel` and `ElementwiseKernel` would add `-ftz=true` after any options, and flush subnormal numbers.
"""

from __future__ import annotations

import hashlib
from functools import cache
from typing import Any

from ...backend import Backend
from ...kernel_cache import kept_or_compiled

# Each pass computes its values again, and they must come out the same: a product that is fused into a
# subtraction in one pass could exceed the maximum that another found.
OPTIONS = ("--std=c++17", "--fmad=false", "--ftz=false")


@cache
def kernel_for(xp: Backend, source: str) -> Any:
    """The function `formula` of the source, loaded on the backend's GPU, which must be the current one."""
    cuda = xp.cuda
    facts = (source, OPTIONS, cuda.Device().compute_capability, cuda.nvrtc.getVersion())
    name = f"cuda{hashlib.sha256(repr(facts).encode()).hexdigest()[:32]}"
    module = cuda.Module()
    module.load(
        kept_or_compiled(
            name, lambda: cuda.compiler.compile_using_nvrtc(source, OPTIONS, cache_in_memory=True)[0]
        )
    )
    # The function keeps its module alive.
    return module.get_function("formula")
