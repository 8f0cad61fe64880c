"""TorchScript's decorators and questions. Scripted and traced code runs eagerly, and cannot be saved."""

import builtins
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Any, Final, NoReturn, TypeVar, overload

from .._porting.futures import Future
from .._porting.left_out import NO_GRAPHS, NeverMade
from .._rules.errors import UnsupportedError
from ..compiler import allow_in_graph, is_compiling
from ..nn.modules.module import Module

if TYPE_CHECKING:
    from .._porting.added.jit import *  # noqa: F403

__all__ = [
    "Attribute",
    "Final",
    "RecursiveScriptModule",
    "ScriptFunction",
    "ScriptModule",
    "TracerWarning",
    "annotate",
    "export",
    "fork",
    "freeze",
    "ignore",
    "interface",
    "is_scripting",
    "is_tracing",
    "optimize_for_inference",
    "optimized_execution",
    "script",
    "script_if_tracing",
    "script_method",
    "trace",
    "trace_module",
    "unused",
    "wait",
]

T = TypeVar("T")

is_scripting = is_tracing = is_compiling
export = interface = script_if_tracing = script_method = _script_if_tracing = _overload = _overload_method = (
    allow_in_graph
)


class ScriptModule(Module):
    """An ordinary module, whose `script_method`s run eagerly.

    >>> class Double(tt.jit.ScriptModule):
    ...     @tt.jit.script_method
    ...     def forward(self, x):
    ...         return 2 * x
    >>> Double()(tt.ones(2))
    FloatTensor1D[2]([2., 2.])
    """

    def save(self, *arguments: object, **options: object) -> NoReturn:
        _refuse_to_save()


class RecursiveScriptModule(NeverMade):
    """What PyTorch makes of a scripted module."""


class ScriptFunction(NeverMade):
    """What PyTorch makes of a scripted function."""


class TracerWarning(Warning):
    """Never issued. Programs name it to filter it."""


def _refuse_to_save(*arguments: object, **options: object) -> NoReturn:
    raise UnsupportedError(f"a scripted or traced module cannot be saved: {NO_GRAPHS}.")


def script(obj: T, *hints: object, **more_hints: object) -> T:
    """`obj` itself. A module gains a `save` that explains why it cannot."""
    if builtins.isinstance(obj, Module) and not hasattr(obj, "save"):
        obj.save = _refuse_to_save
    return obj


def trace(func: T, *example_inputs: object, **hints: object) -> T:
    """`func` itself, which is not run. Unlike a trace, it goes on following its branches."""
    return script(func)


def freeze(mod: T, *hints: object, **more_hints: object) -> T:
    """`mod` itself, whose parameters stay parameters."""
    return script(mod)


optimize_for_inference = freeze


def trace_module(mod: T, *inputs: object, **hints: object) -> T:
    """`trace` for several methods."""
    return script(mod)


def unused(fn: T) -> T:
    """Marks a function, or a property, as not to be compiled."""
    return fn


@overload
def ignore(drop: bool = False) -> Callable[[T], T]: ...
@overload
def ignore(drop: T) -> T: ...
def ignore(drop: Any = False) -> Any:
    """`unused`, with or without parentheses."""
    return unused if builtins.isinstance(drop, bool) else drop


def fork(func: Callable[..., T], *args: Any, **kwargs: Any) -> Future[T]:
    """Calls `func` at once."""
    future = Future[T]()
    future.set_result(func(*args, **kwargs))
    return future


def wait(future: Future[T]) -> T:
    """The result of a `fork`."""
    return future.wait()


def optimized_execution(should_optimize: bool) -> AbstractContextManager[None]:
    """A hint for a block."""
    return nullcontext()


def annotate(the_type: object, the_value: T) -> T:
    """The value."""
    return the_value


def Attribute(value: T, type: object) -> T:
    """The value."""
    return value
