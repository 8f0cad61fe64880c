"""Notes the tensors that each line of the user's and each submodule makes, to tell where a fault enters."""

from __future__ import annotations

import contextlib
import inspect
import linecache
import os
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from types import FrameType, FunctionType
from typing import Any, NamedTuple

from .framework import Framework
from .state import State

_LIBRARIES = frozenset(("typedtensor", "torch", "einops", "numpy", "beartype", *sys.stdlib_module_names))
_LARGEST = 1 << 22


class Spot(NamedTuple):
    """A submodule, and the line of the user's that was running."""

    module: str = ""
    file: str = ""
    line: int = 0

    @property
    def source(self) -> str:
        return linecache.getline(self.file, self.line).strip()

    def __str__(self) -> str:
        file = self.file.removeprefix(os.getcwd() + os.sep)
        return ", ".join(filter(None, (self.module, file and f"{file}:{self.line}")))


class Event(NamedTuple):
    spot: Spot
    name: str
    shape: tuple[int, ...]
    # The tensor may be written to later, so its history and values are kept apart.
    tensor: Any
    node: Any
    # None on the meta device.
    values: Any
    epsilon: float


def is_users(frame: FrameType) -> bool:
    package = frame.f_globals.get("__name__", "").partition(".")[0]
    is_generated = package.startswith("namedtuple_") or frame.f_code.co_filename.startswith("<typedtensor")
    return package not in _LIBRARIES and not is_generated


def definition(name: str, function: Any) -> Spot:
    function = inspect.unwrap(getattr(function, "__func__", function))
    if not isinstance(function, FunctionType) or str(function.__module__).partition(".")[0] in _LIBRARIES:
        return Spot(name)
    return Spot(name, function.__code__.co_filename, function.__code__.co_firstlineno)


def label(state: State, module: Any) -> str:
    path, kind = state.paths.get(id(module)), type(module).__name__
    return f"{path} ({kind})" if path and path != kind else kind


def spot_in(state: State, frames: Iterable[tuple[FrameType, int]], module: Any = None) -> Spot:
    """`frames` come innermost first, each with its line."""
    file, line = "", 0
    for frame, number in frames:
        if frame.f_globals.get("__name__") == f"{__package__}.running" and frame.f_code.co_name == "_call":
            break
        if not file and is_users(frame):
            file, line = frame.f_code.co_filename, number
        if module is None and "self" in frame.f_code.co_varnames:
            owner = frame.f_locals.get("self")
            module = owner if isinstance(owner, state.framework.nn.Module) else None
    return Spot("" if module is None else label(state, module), file, line)


def stack(frame: FrameType | None) -> Iterator[tuple[FrameType, int]]:
    while frame is not None:
        yield frame, frame.f_lineno
        frame = frame.f_back


class Watcher:
    def __init__(self, framework: Framework, state: State) -> None:
        self.framework, self.state = framework, state
        # By a key that is the same in another run.
        self.events: dict[tuple[Any, ...], Event] = {}
        self._counts: Counter[tuple[Any, ...]] = Counter()

    def note(self, spot: Spot, name: str, value: Any) -> None:
        framework = self.framework
        for path, tensor in framework.tensors_in(value, name, depth=2).items():
            if not isinstance(tensor, framework.nn.Parameter) and tensor.numel() <= _LARGEST:
                self._counts[spot, path] += 1
                try:
                    values = None if tensor.is_meta else framework.values_of(tensor)
                except RuntimeError:
                    # Inside `vmap`, a tensor has no values of its own.
                    continue
                self.events[spot, path, self._counts[spot, path]] = Event(
                    spot,
                    path,
                    tuple(tensor.shape),
                    tensor,
                    tensor.grad_fn,
                    values,
                    framework.epsilon(tensor),
                )

    @contextlib.contextmanager
    def tracing(self) -> Iterator[None]:
        earlier = sys.gettrace()
        sys.settrace(self._enter)
        try:
            yield
        finally:
            sys.settrace(earlier)

    def _tensors(self, frame: FrameType) -> dict[str, tuple[Any, int]]:
        found = (
            (name, each) for name, each in frame.f_locals.items() if isinstance(each, self.framework.Tensor)
        )
        return {name: (each, 0 if each.is_inference() else each._version) for name, each in found}

    def _enter(self, frame: FrameType, event: str, argument: object) -> Any:
        if not is_users(frame):
            return None
        spot, before = spot_in(self.state, stack(frame)), self._tensors(frame)

        def step(frame: FrameType, event: str, result: object) -> Any:
            nonlocal spot, before
            now = self._tensors(frame)
            for name, (tensor, version) in now.items():
                if name not in before or before[name][0] is not tensor or before[name][1] != version:
                    self.note(spot, name, tensor)
            if event == "return":
                self.note(spot, "the result", result)
            spot, before = spot._replace(line=frame.f_lineno or spot.line), now
            return step

        return step
