"""What a profile found, and its summaries. Times are in microseconds."""

from __future__ import annotations

import json
import os
from dataclasses import dataclass, field, replace
from pathlib import Path

from .._rules.errors import ArgumentError

_COLUMNS = ("self_cpu_time_total", "cpu_time_total", "cpu_time", "count")


@dataclass
class Event:
    """One call of an operator or one labelled block, or the sum of several."""

    name: str
    start: float
    input_shapes: list[list[int]] = field(default_factory=list)
    cpu_time_total: float = 0
    # Less the time of the events within it.
    self_cpu_time_total: float = 0
    count: int = 1

    @property
    def key(self) -> str:
        return self.name

    @property
    def cpu_time(self) -> float:
        return self.cpu_time_total / self.count


class EventList(list[Event]):
    """Events in the order in which they began.

    >>> with tt.profiler.profile() as session:
    ...     y = tt.ones(4).exp().exp()
    >>> {event.key: event.count for event in session.events().key_averages()}
    {'ones': 1, 'exp': 2}
    """

    @property
    def self_cpu_time_total(self) -> float:
        return sum(each.self_cpu_time_total for each in self)

    def key_averages(self, group_by_input_shape: bool = False) -> EventList:
        """One event for each name, or for each name and shapes."""
        sums: dict[object, Event] = {}
        for event in self:
            shapes = event.input_shapes if group_by_input_shape else []
            total = sums.setdefault((event.name, str(shapes)), replace(event, input_shapes=shapes, count=0))
            if total.count:
                total.cpu_time_total += event.cpu_time_total
                total.self_cpu_time_total += event.self_cpu_time_total
            total.count += event.count
        return EventList(sums.values())

    def table(self, sort_by: str | None = None, row_limit: int = 100) -> str:
        """The events as text. A negative `row_limit` shows all."""
        if sort_by not in (None, *_COLUMNS):
            raise ArgumentError(f"sort_by must be one of {', '.join(_COLUMNS)}, not {sort_by!r}")
        events = sorted(self, key=lambda each: -getattr(each, sort_by)) if sort_by else list(self)
        width = max((len(each.name) for each in events), default=0) + 4
        lines = [f"{'Name':<{width}}{'Self CPU':>12}{'CPU total':>12}{'CPU mean':>12}{'Calls':>8}"]
        for each in events[:row_limit] if row_limit >= 0 else events:
            times = "".join(f"{getattr(each, column) / 1000:>10.3f}ms" for column in _COLUMNS[:3])
            lines.append(f"{each.name:<{width}}{times}{each.count:>8}  {each.input_shapes or ''}".rstrip())
        return "\n".join([*lines, f"Self CPU time total: {self.self_cpu_time_total / 1000:.3f}ms"])

    def export_chrome_trace(self, path: str | os.PathLike[str]) -> None:
        """Writes a timeline that Perfetto and Chrome open."""
        place = {"ph": "X", "pid": os.getpid(), "tid": 0}
        spans = [{"name": each.name, "ts": each.start, "dur": each.cpu_time_total, **place} for each in self]
        Path(path).write_text(json.dumps({"traceEvents": spans}), "utf-8")

    def __str__(self) -> str:
        return self.table()
