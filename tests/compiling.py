"""Chooses which operands the CPU compiles kernels for."""

import math
from contextlib import contextmanager
from unittest import mock

from typedtensor._backends.cpu.native import running
from typedtensor._backends.devices import CPU, backend_of
from typedtensor._core.tensor.spec import forget_plans

from .optional import require


@contextmanager
def compiling_from(work):
    with mock.patch.object(backend_of(CPU), "compiles_from", work):
        forget_plans()
        try:
            yield
        finally:
            forget_plans()


def never_compiled():
    return compiling_from(math.inf)


@contextmanager
def always_compiled(task=running.TASK):
    """With a small `task`, small operands are also cut into tasks and pieces."""
    require("llvmlite", "to compile kernels")
    with compiling_from(1), mock.patch.object(running, "TASK", task):
        running._job.cache_clear()
        try:
            yield
        finally:
            running._job.cache_clear()
