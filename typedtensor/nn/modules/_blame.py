"""Says in which submodule an error arose. Nothing here runs until one has."""

from __future__ import annotations

import sys
from collections.abc import Sequence

from ..._core.modes import local
from ..._core.tensor.base import Tensor
from ..._rules.errors import TensorError
from ..._rules.shapes import show
from ._members import Members, dotted

_NOTE = "In the submodule "


def _path(root: Members, module: Members) -> str | None:
    waiting, seen = [("", root)], set()
    while waiting:
        path, held = waiting.pop()
        if held is module:
            return path
        if held is not None and id(held) not in seen:
            seen.add(id(held))
            waiting += [(dotted(path, name), each) for name, each in vars(held).get("_modules", {}).items()][
                ::-1
            ]
    return None


def _callers() -> list[Members]:
    """The modules whose methods are running, outermost first. That may be `generate` as well as `forward`."""
    found, frame = [], sys._getframe().f_back
    while frame is not None:
        if frame.f_code.co_varnames[:1] == ("self",) and issubclass(
            type(frame.f_locals.get("self")), Members
        ):
            found.append(frame.f_locals["self"])
        frame = frame.f_back
    return found[::-1]


def blame(error: Exception, module: Members, arguments: Sequence[object]) -> None:
    """The innermost module that has a name takes the blame. The checker names the calls instead."""
    notes = vars(error).get("__notes__", [])
    if local.mode.symbolic or vars(error).get("submodule") or any(_NOTE in str(each) for each in notes):
        return
    path, kind = next(filter(None, (_path(each, module) for each in _callers())), ""), type(module).__name__
    if not isinstance(error, TensorError):
        if path:
            vars(error)["__notes__"] = [*notes, f"{_NOTE}{path} ({kind})"]
    elif path:
        # A layer may have moved or added axes before the operator saw them.
        first = arguments[0] if arguments else None
        shape = show(first.shape) if isinstance(first, Tensor) and not first.is_nested else ""
        error.submodule = f"{path} ({kind}{f', given {shape}' * (shape not in error.context)})"
