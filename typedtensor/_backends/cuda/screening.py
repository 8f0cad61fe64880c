"""Errors that the GPU finds, and that the host learns of when it next waits anyway."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from ..._rules.errors import TensorError
from ..backend import Array, Backend, Check
from ..formulas.fusing import Fused
from .kernels import running
from .memory import outside_pool

# The different checks that can be pending. One more makes the host wait.
_MOST_CHECKS = 512

_fused = lru_cache(None)(Fused)


class Screen:
    """Each check has a flag on the GPU, which is 0 until a kernel writes a bad value there."""

    def __init__(self, xp: Backend) -> None:
        self._xp = xp
        self._pending: dict[Check, int] = {}
        self._lock = threading.RLock()

    @cached_property
    def flags(self) -> Array:
        with outside_pool(self._xp):
            return self._xp.zeros(_MOST_CHECKS, np.int64)

    def run(
        self, formula: Callable[..., Any], operands: Sequence[Any], outputs: Sequence[Array], check: Check
    ) -> bool:
        """`Backend.screen`."""
        xp, shape = self._xp, outputs[0].shape
        dtypes = [*(each.dtype for each in outputs), self.flags.dtype]
        trace = outputs[0].size and _fused(formula).trace(xp, operands, dtypes, outputs[0].size)
        if not trace or os.environ.get("CUDA_LAUNCH_BLOCKING") == "1":
            return False
        with self._lock:
            if len(self._pending) == _MOST_CHECKS and check not in self._pending:
                self.raise_errors()
            flag = self.flags[self._pending.setdefault(check, len(self._pending)), ...]
            inputs = trace.inputs(xp, operands)
            running.run_formula(xp, trace.formula, trace.constants, inputs, [*outputs, flag], shape, (), True)
        return True

    def raise_errors(self) -> None:
        """Waits for the checks that are pending, if any are. The GPU must be the current one."""
        with self._lock:
            if not self._pending:
                return
            self._xp.streams.meet()
            values = self.flags[: len(self._pending)].get().tolist()
            failed = [(check, value) for check, value in zip(self._pending, values) if value]
            self._pending.clear()
            if failed:
                self.flags.fill(0)
                self._xp.streams.meet()
        for (function, *arguments), value in failed:
            try:
                function(value, *arguments)
            except TensorError as error:
                raise type(error)(
                    f"{error}. An earlier operator on cuda:{self._xp.index} met this, and what was computed "
                    "from its result is wrong; with CUDA_LAUNCH_BLOCKING=1 that operator raises"
                ) from None
