"""`compile` and its companions. Nothing is compiled: every function runs eagerly, with the same results."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar, cast, overload

from ._rules.errors import ArgumentTypeError
from .nn.modules.module import Module

__all__ = [
    "allow_in_graph",
    "assume_constant_result",
    "compile",
    "cudagraph_mark_step_begin",
    "disable",
    "is_compiling",
    "is_dynamo_compiling",
    "is_exporting",
    "reset",
    "set_stance",
]

Function = TypeVar("Function", bound=Callable[..., Any])


class OptimizedModule(Module):
    """Stands for `_orig_mod`. As in PyTorch, that name starts each key of its state dict."""

    _orig_mod: Module

    def __init__(self, module: Module) -> None:
        super().__init__()
        self._orig_mod = module

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        return self._orig_mod(*args, **kwargs)

    def _is_own(self, name: str) -> bool:
        return "_orig_mod" not in vars(self) or name in vars(self) or hasattr(type(self), name)

    @property
    def training(self) -> bool:
        return self._orig_mod.training

    @training.setter
    def training(self, mode: bool) -> None:
        if "_orig_mod" in vars(self):
            self._orig_mod.training = mode

    def __getattr__(self, name: str) -> Any:
        # A special method such as `__deepcopy__` would act on the inner module alone.
        is_own = self._is_own(name) or name.startswith("__")
        return super().__getattr__(name) if is_own else getattr(self._orig_mod, name)

    def __setattr__(self, name: str, value: Any) -> None:
        if self._is_own(name):
            super().__setattr__(name, value)
        else:
            setattr(self._orig_mod, name, value)

    def __len__(self) -> int:
        return len(cast(Any, self._orig_mod))

    def __bool__(self) -> bool:
        return bool(self._orig_mod)


@overload
def compile(model: Function, *, disable: bool = False, **hints: Any) -> Function: ...
@overload
def compile(model: None = None, *, disable: bool = False, **hints: Any) -> Callable[[Function], Function]: ...
def compile(model: Any = None, *, disable: bool = False, **hints: Any) -> Any:
    """Gives a function back as it is, and a module in a wrapper that calls it."""
    if model is None:
        return lambda later: compile(later, disable=disable)
    if not callable(model):
        raise ArgumentTypeError(f"expected a function or a module, got {type(model).__name__}")
    is_wrapped = isinstance(model, Module) and not (disable or isinstance(model, OptimizedModule))
    return OptimizedModule(model) if is_wrapped else model


def allow_in_graph(fn: Function) -> Function:
    """A mark for the compiler, which leaves the function as it is."""
    return fn


assume_constant_result = allow_in_graph


@overload
def disable(fn: Function, recursive: bool = True, *, reason: str | None = None) -> Function: ...
@overload
def disable(
    fn: None = None, recursive: bool = True, *, reason: str | None = None
) -> Callable[[Function], Function]: ...
def disable(fn: Any = None, recursive: bool = True, *, reason: str | None = None) -> Any:
    """Keeps a function from being compiled, as all are."""
    return allow_in_graph if fn is None else fn


def is_compiling() -> bool:
    """Whether a graph is being captured, which it never is."""
    return False


is_dynamo_compiling = is_exporting = is_compiling


def reset() -> None:
    """There is no compiled code to drop or to tell of a new step."""


cudagraph_mark_step_begin = reset


@contextmanager
def set_stance(stance: str = "default", **hints: object) -> Iterator[None]:
    """Every stance is eager."""
    yield
