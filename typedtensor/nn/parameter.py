"""The tensors that a module registers when they are assigned to it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Self, TypeVar, cast

from .._core.tensor.base import Tensor
from .._ops.creation.filled import empty
from .._ops.tensor.subclasses import as_instance
from .._rules.errors import ArgumentTypeError

if TYPE_CHECKING:
    # `Tensor` to the plugin. Other checkers take it for any dtype and rank.
    from .._static import SomeTensor
else:
    SomeTensor = Tensor

__all__ = ["Buffer", "Parameter"]

T = TypeVar("T", bound=Tensor)


def _detached(data: Tensor | None) -> Tensor:
    if data is None:
        return empty((0,))
    if not isinstance(data, Tensor):
        raise ArgumentTypeError(f"data must be a tensor, not {type(data).__name__}")
    return data.detach()


class Parameter(SomeTensor):
    """A leaf that a module trains. It shares the memory of `data`."""

    def __new__(cls, data: Tensor | None = None, requires_grad: bool = True) -> Self:
        return cast(Self, as_instance(_detached(data), cls).requires_grad_(requires_grad))

    def __repr__(self) -> str:
        return f"Parameter containing:\n{self.detach().requires_grad_(self.requires_grad)!r}"


def is_buffer(value: object) -> bool:
    return isinstance(value, Tensor) and "_is_buffer" in vars(value)


def _marked(data: Tensor | None, persistent: bool) -> Any:
    buffer = _detached(data).requires_grad_(data is not None and data.requires_grad)
    vars(buffer).update(_is_buffer=True, persistent=persistent)
    return buffer


if TYPE_CHECKING:

    def Buffer(data: T, *, persistent: bool = True) -> T:
        """State that a module converts and, if it is `persistent`, saves, but does not train."""

else:

    class _Marked(type):
        def __instancecheck__(cls, value: object) -> bool:
            return is_buffer(value)

    class Buffer(metaclass=_Marked):
        """State that a module converts and, if it is `persistent`, saves, but does not train."""

        def __new__(cls, data: Tensor | None = None, *, persistent: bool = True) -> Tensor:
            return _marked(data, persistent)
