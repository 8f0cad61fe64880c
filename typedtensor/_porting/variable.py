"""The wrapper that tensors once needed for autograd."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, TypeVar

from .._core.tensor.base import Tensor
from .._rules.errors import ArgumentTypeError, warn

T = TypeVar("T", bound=Tensor)


def _leaf(data: T, requires_grad: bool = False, volatile: bool = False) -> T:
    """A tensor in the memory of `data`, without its history."""
    if not isinstance(data, Tensor):
        raise ArgumentTypeError(f"data must be a tensor, not {type(data).__name__}")
    if volatile:
        warn("volatile has no effect; use no_grad()")
    leaf: Any = data.detach().requires_grad_(requires_grad)
    return leaf  # type: ignore[no-any-return]


if TYPE_CHECKING:
    Variable = _leaf
else:

    class _AnyTensor(type):
        def __instancecheck__(cls, value: object) -> bool:
            return isinstance(value, Tensor)

    class Variable(metaclass=_AnyTensor):
        """Gives a tensor without history, and every tensor counts as one."""

        def __new__(cls, data: Tensor, requires_grad: bool = False, volatile: bool = False) -> Tensor:
            return _leaf(data, requires_grad, volatile)
