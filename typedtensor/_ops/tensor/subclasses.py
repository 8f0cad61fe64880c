"""Making instances of a user's subclass."""

from __future__ import annotations

from ..._core.dispatch.declare import METHOD, composite, publish
from ..._core.dispatch.kinds import Special
from ..._core.tensor.base import Tensor
from ..._core.tensor.hierarchy import class_for, declared_class
from ..._core.tensor.storage import storage_of
from ..._rules.dtypes import DType
from ..._rules.errors import ArgumentTypeError, DTypeError, ShapeError
from ..._rules.shapes import Shape, show


def require_member(cls: type[Tensor], dtype: DType, shape: Shape) -> None:
    if dtype not in cls._dtypes:
        held = " or ".join(each.name for each in cls._dtypes)
        raise DTypeError(f"a {cls.__name__} holds {held}, not {dtype.name}")
    if cls._rank not in (None, len(shape)):
        raise ShapeError(f"a {cls.__name__} is {cls._rank}D, but the shape {show(shape)} is {len(shape)}D")


def as_instance(tensor: Tensor, cls: type[Tensor]) -> Tensor:
    """Moves a new tensor, which is not yet a leaf of any graph, into an instance of `cls`."""
    if not issubclass(cls, Tensor):
        raise ArgumentTypeError(f"{cls.__name__} is not a subclass of Tensor")
    # `type(x)` also names the dtype and rank that `x` happens to have.
    cls = declared_class(cls) or cls
    require_member(cls, tensor.dtype, tensor._spec.shape)
    exact = class_for(cls, tensor._spec)
    if isinstance(tensor, Special) and exact is not tensor._spec.cls:
        tensor._settle()
    if isinstance(tensor, Special):
        tensor.__class__ = tensor._class_over(exact)
        return tensor
    if exact is type(tensor):
        return tensor
    # Assigning `__class__` would fail for a subclass that adds slots.
    instance = object.__new__(exact)
    instance._storage = storage_of(tensor)
    for name in Tensor.__slots__:
        if not name.startswith("__") and hasattr(tensor, name):
            setattr(instance, name, getattr(tensor, name))
    return instance


@composite(METHOD)
def as_subclass(input: Tensor, cls: type[Tensor]) -> Tensor:
    """A view of this tensor that is an instance of `cls`."""
    return as_instance(input.view(input.shape), cls)


def _make_subclass(cls: type[Tensor], data: Tensor, require_grad: bool = False) -> Tensor:
    """An instance of `cls` in the memory of `data`, without its history."""
    instance = as_instance(data.detach(), cls)
    return instance.requires_grad_() if require_grad else instance


publish("Tensor._make_subclass", staticmethod(_make_subclass))
