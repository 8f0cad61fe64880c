"""What the host has asked of the null GPU."""

import contextlib
import re
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import typedtensor

_CALLER = re.compile(rf"{re.escape(str(Path(typedtensor.__file__).parent))}/(?!_backends|_core)(.*)")


class Request(NamedTuple):
    what: str
    # The innermost function of the library's that is not shared plumbing.
    caller: str
    arguments: tuple


@dataclass
class Counts:
    # Kernels, library calls, memsets and queued copies. A library call counts once, whatever it holds.
    launches: list[Request] = field(default_factory=list)
    # Blocking copies, and waits for a stream, an event or the device.
    waits: list[Request] = field(default_factory=list)
    # Each wait of one stream for another, with the two as its arguments.
    orders: list[Request] = field(default_factory=list)


_open = []


@contextlib.contextmanager
def counting():
    _open.append(Counts())
    try:
        yield _open[-1]
    finally:
        _open.pop()


def second_call(function, *arguments):
    """The counts of a call after the first, which fills caches."""
    function(*arguments)
    with counting() as counts:
        function(*arguments)
    return counts


def _caller():
    frame = sys._getframe()
    while frame := frame.f_back:
        if found := _CALLER.match(frame.f_code.co_filename):
            return f"{found[1]}:{frame.f_code.co_name}"
    return "shared code"


def record(kind, what, *arguments):
    for counts in _open:
        getattr(counts, kind).append(Request(what, _caller(), arguments))
