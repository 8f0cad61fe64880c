"""The public face of the run-time checks. beartype is imported when one is first used."""

from __future__ import annotations

import importlib
import os
import sys
from functools import cache
from types import ModuleType
from typing import TypeVar

from typing_extensions import TypeForm

from .._core.dispatch.declare import public, publish
from . import libraries
from .hints import DIM, TensorOf, subscript

T = TypeVar("T")

publish("Tensor.__class_getitem__", classmethod(subscript))
publish("TensorOf", TensorOf)
DIM.__class_getitem__ = classmethod(subscript)


@cache
def _decorator() -> ModuleType:
    """With an import statement, mypy would read beartype for every user."""
    return importlib.import_module(f"{__package__}.decorator")


@public(verbatim=True)
def checked(target: T, /) -> T:
    """Enforces the annotations of a function, or of a class's methods, binding each size once per call.

    A generic class binds its own sizes per instance, at construction. With `TYPEDTENSOR_CHECKS=0` in the
    environment, `target` is returned as it is.

    >>> from typing import TypeVar
    >>> N = TypeVar("N")
    >>> @tt.checked
    ... def distance(x: tt.FloatTensor1D[N], y: tt.FloatTensor1D[N]) -> tt.FloatTensor0D:
    ...     return (x - y).norm()
    >>> distance(tt.ones(4), tt.zeros(4))
    FloatTensor0D(2.)
    >>> distance(tt.ones(4), tt.zeros(1))
    Traceback (most recent call last):
    beartype.roar.BeartypeCallHintParamViolation: distance(): parameter y must be FloatTensor1D[N], not
    float32[1]: 1 does not match N = 4 at axis 0 (sizes bound so far: N = 4)
    """
    if os.environ.get("TYPEDTENSOR_CHECKS") == "0":
        return target
    enforced: T = _decorator().enforce(target, sys._getframe(1))
    return enforced


@public(verbatim=True)
def check(value: object, hint: TypeForm[T], /) -> T:
    """Returns `value` as a `hint`, after checking that it is one.

    In the body of a checked function, the sizes that the call has bound keep their values.

    It also tells the static checker what it cannot know, such as the shape of what a file holds.

    >>> from typing import Any, Literal
    >>> tt.check(tt.zeros(5, 3), tt.FloatTensor2D[Any, Literal[3]]).shape
    typedtensor.Size([5, 3])
    """
    if not libraries.is_tracing():
        _decorator().check_value(value, hint, sys._getframe(1))
    return value  # type: ignore[return-value]
