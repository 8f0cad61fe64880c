"""Python functions applied to each element. They are slow, and outside autograd."""

from __future__ import annotations

from collections.abc import Callable

from ..._core.dispatch.declare import METHOD, composite
from ..._core.dispatch.mutation import overwrite, require_writable
from ..._core.tensor.base import Tensor
from ..._rules.errors import AutogradError
from ..._rules.promotion import Number, same_dtype


def _map(function: Callable[..., Number], target: Tensor, *others: Tensor) -> Tensor:
    same_dtype(target, *others)
    if any(each.requires_grad for each in (target, *others)):
        raise AutogradError("a Python function cannot be differentiated; detach the tensors first")
    require_writable(target)
    operands = [each.expand(target.shape) for each in (target, *others)]
    if target._data is None:
        return target
    results = list(map(function, *(each.reshape(-1).tolist() for each in operands)))
    return overwrite(target, target.new_tensor(results).reshape(target.shape))


@composite(METHOD)
def apply_(input: Tensor, callable: Callable[..., Number]) -> Tensor:
    """Replaces each element `x` with `callable(x)`."""
    return _map(callable, input)


@composite(METHOD)
def map_(input: Tensor, other: Tensor, callable: Callable[..., Number]) -> Tensor:
    """Replaces each element `x` with `callable(x, y)`, where `y` comes from `other`."""
    return _map(callable, input, other)


@composite(METHOD)
def map2_(input: Tensor, x: Tensor, y: Tensor, callable: Callable[..., Number]) -> Tensor:
    """Replaces each element with `callable` of it and the matching elements of `x` and `y`."""
    return _map(callable, input, x, y)
