"""Has queues, pipes and new processes share a tensor's memory, where they would copy it."""

from __future__ import annotations

import os
import sys
from contextlib import suppress
from multiprocessing.reduction import ForkingPickler
from typing import Any

from .._core.dispatch.kinds import Special
from .._core.tensor.base import Tensor
from .._ops.tensor.shared_memory import send_by_descriptor
from .._rules.errors import ArgumentError, AutogradError

_strategy = "file_descriptor"


def _share(pickler: ForkingPickler, value: object) -> Any:
    if isinstance(value, Tensor):
        if not value.is_leaf:
            raise AutogradError("a tensor's history cannot go to another process; detach() it")
        if value.is_cpu and value.numel() and not isinstance(value, Special) and os.name == "posix":
            value.share_memory_()
    return NotImplemented


send_by_descriptor()
# The table of reducers goes by exact class, and tensors have a class for each dtype, rank and subclass.
ForkingPickler.reducer_override = _share  # type: ignore[assignment, method-assign]


def get_all_sharing_strategies() -> set[str]:
    """The names that `set_sharing_strategy` takes."""
    return {"file_descriptor", "file_system"}


def get_sharing_strategy() -> str:
    """The name that `set_sharing_strategy` was given."""
    return _strategy


def set_sharing_strategy(new_strategy: str) -> None:
    """Memory is always shared by descriptor. "file_system" lifts the limit on how many can be open."""
    global _strategy
    if new_strategy not in get_all_sharing_strategies():
        raise ArgumentError(f"the strategies are 'file_descriptor' and 'file_system', not {new_strategy!r}")
    _strategy = new_strategy
    if new_strategy == "file_system" and sys.platform != "win32":
        import resource

        most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        # macOS reports a limit that it does not grant.
        with suppress(ValueError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
