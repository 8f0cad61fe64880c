"""Where the time goes: each operator's calls and time on the CPU, within labelled blocks."""

from typing import TYPE_CHECKING

from ._events import EventList
from ._session import (
    ProfilerAction,
    ProfilerActivity,
    profile,
    record_function,
    schedule,
    tensorboard_trace_handler,
)

if TYPE_CHECKING:
    from .._porting.added.profiler import *  # noqa: F403

__all__ = [
    "EventList",
    "ProfilerAction",
    "ProfilerActivity",
    "profile",
    "record_function",
    "schedule",
    "tensorboard_trace_handler",
]
