"""Turning autograd on and off, per thread."""

from __future__ import annotations

from typing import Any, Self, overload

from ..._core import modes
from ..._core.dispatch.declare import public
from ..._core.scope import Function, Scope
from ..._rules.errors import ArgumentTypeError


def _require_flag(mode: object) -> bool:
    if not isinstance(mode, bool):
        raise ArgumentTypeError(f"mode must be bool, not {type(mode).__name__}")
    return mode


def _recording(enabled: bool) -> dict[str, Any]:
    return {"grad": enabled and not modes.local.mode.inference}


class _BareDecorator(Scope):
    """A scope that also decorates without parentheses."""

    @overload
    def __new__(cls, /) -> Self: ...
    @overload
    def __new__(cls, function: Function, /) -> Function: ...  # type: ignore[misc]
    def __new__(cls, function: Any = None, /) -> Any:
        scope = super().__new__(cls)
        if function is not None and not callable(function):
            raise ArgumentTypeError(f"{cls.__name__} decorates a function, not {type(function).__name__}")
        return scope if function is None else scope(function)


@public()
class no_grad(_BareDecorator):
    """Inside this block or decorated function, autograd records nothing.

    That saves memory when evaluating, and lets parameters be changed in place. It does not turn dropout off,
    which `Module.eval` does.

    >>> x = tt.ones(2, requires_grad=True)
    >>> with tt.no_grad():
    ...     (x * 2).requires_grad
    False
    """

    def _changes(self) -> dict[str, Any]:
        return {"grad": False}


@public()
class enable_grad(_BareDecorator):
    """Inside this block or decorated function, autograd records even within `no_grad`.

    >>> x = tt.ones(2, requires_grad=True)
    >>> with tt.no_grad(), tt.enable_grad():
    ...     (x * 2).requires_grad
    True
    """

    def _changes(self) -> dict[str, Any]:
        return _recording(True)


@public()
class set_grad_enabled(Scope):
    """Turns recording on or off: from now on, for a block, or for a decorated function.

    >>> x, training = tt.ones(2, requires_grad=True), False
    >>> with tt.set_grad_enabled(training):
    ...     (x * 2).requires_grad
    False
    """

    def __init__(self, mode: bool) -> None:
        self.mode = _require_flag(mode)
        self._before: dict[str, Any] = modes.exchange(self._changes())

    def _changes(self) -> dict[str, Any]:
        return _recording(self.mode)

    def _undo_construction(self) -> None:
        modes.change(**self._before)
        self._before = {}

    def __enter__(self) -> None:
        self._undo_construction()
        super().__enter__()

    def __call__(self, function: Function) -> Function:
        self._undo_construction()
        return super().__call__(function)


@public()
class inference_mode(Scope):
    """Like `no_grad`, and the tensors made inside can never take part in autograd.

    >>> with tt.inference_mode():
    ...     y = nn.Linear(3, 4)(tt.randn(3))
    >>> y.requires_grad, y.is_inference()
    (False, True)
    """

    @overload
    def __new__(cls, mode: bool = True) -> Self: ...
    @overload
    def __new__(cls, mode: Function) -> Function: ...  # type: ignore[misc]
    def __new__(cls, mode: Any = True) -> Any:
        scope = super().__new__(cls)
        scope.mode = callable(mode) or _require_flag(mode)
        return scope(mode) if callable(mode) else scope

    mode: bool

    def _changes(self) -> dict[str, Any]:
        return {"grad": not self.mode, "inference": self.mode}


@public()
def is_grad_enabled() -> bool:
    """Whether autograd is recording in this thread."""
    return modes.local.mode.grad


@public()
def is_inference_mode_enabled() -> bool:
    """Whether this thread is inside `inference_mode`."""
    return modes.local.mode.inference
