"""How operators are carried out: on how many threads, and whether in a repeatable order."""

from __future__ import annotations

import importlib
from typing import Any

from ..._backends.cpu.threads import set_thread_count, thread_count
from ..._backends.determinism import Determinism
from ..._backends.precision import Precision
from ..._core.dispatch.declare import public
from ..._rules.errors import ArgumentError


class _Hints:
    interop_threads = 1


def _blas() -> Any:
    # SciPy has a BLAS of its own, which must be loaded to be found.
    importlib.import_module("scipy.linalg")
    return importlib.import_module("threadpoolctl").ThreadpoolController().select(user_api="blas")


def _require_threads(count: int) -> int:
    if count < 1:
        raise ArgumentError(f"the number of threads must be positive, not {count}")
    return count


@public()
def set_num_threads(count: int, /) -> None:
    """Sets the threads that large operators use on the CPU."""
    set_thread_count(_require_threads(count))
    _blas().limit(limits=count)


@public()
def get_num_threads() -> int:
    """The threads that large operators use on the CPU: at first `OMP_NUM_THREADS`, or one for each core."""
    return thread_count()


@public()
def set_num_interop_threads(count: int, /) -> None:
    """A hint. Operators always run in the thread that calls them."""
    _Hints.interop_threads = _require_threads(count)


@public()
def get_num_interop_threads() -> int:
    """What `set_num_interop_threads` was given."""
    return _Hints.interop_threads


@public()
def use_deterministic_algorithms(mode: bool, *, warn_only: bool = False) -> None:
    """Makes a GPU's scattered sums repeatable, and slower. Those of the CPU always are."""
    Determinism.required, Determinism.warn_only = bool(mode), warn_only


@public()
def are_deterministic_algorithms_enabled() -> bool:
    """What `use_deterministic_algorithms` was given."""
    return Determinism.required


@public()
def is_deterministic_algorithms_warn_only_enabled() -> bool:
    """The `warn_only` that `use_deterministic_algorithms` was given. No operator has to warn or refuse."""
    return Determinism.warn_only


@public()
def set_float32_matmul_precision(precision: str) -> None:
    """With "high" or "medium", a GPU rounds the factors of float32 products to TF32, for its tensor cores."""
    if precision not in ("highest", "high", "medium"):
        raise ArgumentError(f"precision must be 'highest', 'high' or 'medium', not {precision!r}")
    Precision.of_products = precision


@public()
def get_float32_matmul_precision() -> str:
    """What `set_float32_matmul_precision` was given."""
    return Precision.of_products


@public()
def set_flush_denormal(mode: bool, /) -> bool:
    """False, which says that the CPU cannot be made to flush subnormal numbers."""
    return False
