"""`library.custom_op`: a Python function with a gradient of its own, which `ops` then has by name."""

from __future__ import annotations

import functools
import importlib
import inspect
from collections.abc import Callable, Iterable
from types import SimpleNamespace
from typing import Any

from .._core.tensor.base import Tensor
from .._core.trees import leaves_of
from .._rules.errors import ArgumentError, UnsupportedError
from ..autograd.function import Function
from .registrations import register_fake

DeviceTypes = str | Iterable[str] | None

_BY_NAME: dict[str, CustomOp] = {}


class CustomOp:
    """Its function runs without recording, and only `register_autograd` gives it a gradient."""

    def __init__(self, name: str, fn: Callable[..., Any], device_types: DeviceTypes) -> None:
        functools.update_wrapper(self, fn)
        self._name, self._signature = name, inspect.signature(fn)
        self._kernels: dict[str | None, Callable[..., Any]] = {}
        self.register_kernel(device_types, fn)
        self.register_autograd(self._no_backward)

    @property
    def default(self) -> CustomOp:
        """Its only overload."""
        return self

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        bound = self._signature.bind(*arguments, **options)
        bound.apply_defaults()
        return self._function.apply(*bound.args, **bound.kwargs)

    def _forward(self, *arguments: Any, **options: Any) -> Any:
        device = next((each.device.type for each in leaves_of(arguments) if isinstance(each, Tensor)), "cpu")
        if (kernel := self._kernels.get(device) or self._kernels.get(None)) is None:
            raise UnsupportedError(f"{self._name} has no kernel for the device type {device!r}")
        return kernel(*arguments, **options)

    def _no_backward(self, ctx: object, *grads: object) -> None:
        raise UnsupportedError(f"{self._name} has no gradient; give it one with register_autograd")

    def register_kernel(self, device_types: DeviceTypes, fn: Callable[..., Any] | None = None) -> Any:
        """Sets the function for some types of device, or with None for all others."""
        if fn is None:
            return functools.partial(self.register_kernel, device_types)
        listed = [device_types] if device_types is None or isinstance(device_types, str) else device_types
        self._kernels.update(dict.fromkeys(listed, fn))
        return fn

    def register_autograd(
        self, backward: Callable[..., Any], /, *, setup_context: Callable[..., None] | None = None
    ) -> None:
        """The two functions are those of an `autograd.Function`."""
        methods = {
            "forward": self._forward,
            "setup_context": setup_context or (lambda ctx, inputs, output: None),
            "backward": backward,
        }
        self._function: Any = type(
            self._name, (Function,), {name: staticmethod(each) for name, each in methods.items()}
        )

    def register_fake(self, fn: Callable[..., Any], /) -> Any:
        return register_fake(self, fn)


def custom_op(
    name: str,
    fn: Callable[..., Any] | None = None,
    /,
    *,
    mutates_args: Iterable[str] | str,
    device_types: DeviceTypes = None,
    **for_tracing: object,
) -> Any:
    """Makes `fn` the operator "namespace::name". Writes are noticed without `mutates_args`."""
    if fn is None:
        return functools.partial(custom_op, name, mutates_args=mutates_args, device_types=device_types)
    namespace, _, short = name.partition("::")
    if not (namespace.isidentifier() and short.isidentifier()):
        raise ArgumentError(f"an operator's name has the form 'namespace::name', not {name!r}")
    operator = _BY_NAME[name] = CustomOp(name, fn, device_types)
    namespaces = vars(importlib.import_module("typedtensor.ops"))
    setattr(namespaces.setdefault(namespace, SimpleNamespace()), short, operator)
    return operator


def register_autograd(
    op: str | CustomOp, backward: Callable[..., Any], /, *, setup_context: Callable[..., None] | None = None
) -> None:
    """The method of this name, for an operator or its name."""
    if isinstance(op, str) and op not in _BY_NAME:
        raise ArgumentError(f"custom_op has made no operator {op!r}")
    (_BY_NAME[op] if isinstance(op, str) else op).register_autograd(backward, setup_context=setup_context)
