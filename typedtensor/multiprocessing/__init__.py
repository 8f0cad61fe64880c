"""Python's `multiprocessing`, with `spawn`. Once it is imported, sending a tensor shares its memory."""

import multiprocessing as _standard
from multiprocessing import *  # noqa: F403

from ._sharing import get_all_sharing_strategies, get_sharing_strategy, set_sharing_strategy
from ._spawning import (
    ProcessContext,
    ProcessException,
    ProcessExitedException,
    ProcessRaisedException,
    spawn,
    start_processes,
)

__all__ = [
    "ProcessContext",
    "ProcessException",
    "ProcessExitedException",
    "ProcessRaisedException",
    "get_all_sharing_strategies",
    "get_sharing_strategy",
    "set_sharing_strategy",
    "spawn",
    "start_processes",
]
__all__ += _standard.__all__
