"""The tensors that a module registers when they are assigned to it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NoReturn, Self, TypeGuard, TypeVar, cast

from .._backends.devices import DeviceLike
from .._core import modes
from .._core.tensor.base import Tensor
from .._core.tensor.hierarchy import class_for, declared_class
from .._ops.creation.filled import empty
from .._ops.tensor.subclasses import as_instance
from .._rules.dtypes import DTypeLike, parse_dtype
from .._rules.errors import ArgumentError, ArgumentTypeError, type_name

if TYPE_CHECKING:
    # `Tensor` to the plugin. Other checkers take it for any dtype and rank.
    from .._static import SomeTensor
else:
    SomeTensor = Tensor

__all__ = ["Buffer", "Parameter", "UninitializedBuffer", "UninitializedParameter", "is_lazy"]

T = TypeVar("T", bound=Tensor)


def _detached(data: Tensor | None) -> Tensor:
    if data is None:
        return empty((0,))
    if not isinstance(data, Tensor):
        raise ArgumentTypeError(f"data must be a tensor, not {type_name(data)}")
    return data.detach()


class Parameter(SomeTensor):
    """A leaf that a module trains. It shares the memory of `data`.

    Assigning one to a module puts it in `parameters()` and `state_dict()`, which a plain tensor is not.

    >>> module = nn.Module()
    >>> module.scale = nn.Parameter(tt.ones(3))
    >>> list(module.state_dict()), module.scale.requires_grad
    (['scale'], True)
    """

    def __new__(cls, data: Tensor | None = None, requires_grad: bool = True) -> Self:
        return cast(Self, as_instance(_detached(data), cls).requires_grad_(requires_grad))

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        # A copy of a model starts without gradients, where a copy of a plain tensor keeps its own.
        twin = super().__deepcopy__(memo)
        twin.grad = None
        return twin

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
        """State that a module converts and, if it is `persistent`, saves, but does not train.

        Assigning one to a module registers it, as `register_buffer` does.
        """

else:

    class _Marked(type):
        def __instancecheck__(cls, value: object) -> bool:
            return is_buffer(value)

    class Buffer(metaclass=_Marked):
        """State that a module converts and, if it is `persistent`, saves, but does not train.

        Assigning one to a module registers it, as `register_buffer` does.

        >>> module = nn.Module()
        >>> module.count = nn.Buffer(tt.zeros(3))
        >>> list(module.state_dict()), list(module.parameters())
        (['count'], [])
        """

        def __new__(cls, data: Tensor | None = None, *, persistent: bool = True) -> Tensor:
            return _marked(data, persistent)


def _blank(shape: Sequence[int], device: DeviceLike | None, dtype: DTypeLike | None) -> Tensor:
    return empty(
        shape, device=modes.resolve_device(device), dtype=None if dtype is None else parse_dtype(dtype)
    )


class UninitializedTensorMixin(Tensor):
    """A tensor whose shape is not known yet. It has a dtype and a device, and refuses all else."""

    def _refuse(self) -> NoReturn:
        raise ArgumentError(
            f"this {type(self).__name__} has no shape or values yet; call its lazy module on an input first"
        )

    def _ignore(self, array: object) -> None:
        pass

    _data = property(_refuse, _ignore)
    shape = property(_refuse)
    # Programs initialise this before the first call, which in PyTorch too reaches no element.
    data = property(lambda self: _blank((0,), self.device, self.dtype), cast(Any, Tensor).data.fset)

    @classmethod
    def _placeholder(cls, requires_grad: bool, device: DeviceLike | None, dtype: DTypeLike | None) -> Self:
        return cast(Self, as_instance(_blank((0,), device, dtype), cls).requires_grad_(requires_grad))

    def _convert(self, convert: Callable[[Tensor], Tensor]) -> None:
        self._spec = convert(_blank((0,), self.device, self.dtype))._spec

    def materialize(
        self, shape: Sequence[int], device: DeviceLike | None = None, dtype: DTypeLike | None = None
    ) -> None:
        """Becomes an ordinary tensor of this shape, and stays the same object."""
        with modes.using(inference=False):
            values = _blank(shape, self.device if device is None else device, dtype or self.dtype)
        self.__class__ = class_for(Parameter if isinstance(self, Parameter) else Tensor, values._spec)  # type: ignore[assignment]
        self.data = values

    def detach(self) -> Self:
        return self

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        return declared_class(type(self)), (self.requires_grad, self.device, self.dtype)

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        cls, arguments = self.__reduce_ex__(0)
        return cls(*arguments)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}>"


class UninitializedParameter(UninitializedTensorMixin, Parameter):
    """A parameter of a lazy module, before its first call.

    `materialize` gives it a shape, and makes it an ordinary `Parameter`.

    >>> weight = nn.UninitializedParameter()
    >>> weight.materialize((4, 3))
    >>> weight.shape
    typedtensor.Size([4, 3])
    """

    def __new__(
        cls, requires_grad: bool = True, device: DeviceLike | None = None, dtype: DTypeLike | None = None
    ) -> Self:
        return cls._placeholder(requires_grad, device, dtype)


class UninitializedBuffer(UninitializedTensorMixin):
    """A buffer of a lazy module, before its first call.

    >>> isinstance(nn.LazyBatchNorm1d().running_mean, nn.UninitializedBuffer)
    True
    """

    def __new__(
        cls,
        requires_grad: bool = False,
        device: DeviceLike | None = None,
        dtype: DTypeLike | None = None,
        persistent: bool = True,
    ) -> Self:
        buffer = cls._placeholder(requires_grad, device, dtype)
        vars(buffer).update(_is_buffer=True, persistent=persistent)
        return buffer


def is_lazy(param: object) -> TypeGuard[UninitializedTensorMixin]:
    """Whether a parameter or a buffer still waits for its shape."""
    return isinstance(param, UninitializedTensorMixin)
