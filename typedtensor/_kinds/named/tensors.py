"""A named tensor is a dense one in another class. An operator runs on a view of it that has no names."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeAlias

from ..._core.autograd.graph import node_of
from ..._core.dispatch.execution import wrap_view
from ..._core.dispatch.kinds import Special, Table
from ..._core.dispatch.mutation import overwrite, update_view
from ..._core.modes import local
from ..._core.tensor.base import Tensor
from ..._core.tensor.hierarchy import class_for, declared_class
from ..._ops.tensor.printing import __repr__ as dense_repr
from ..._rules.branching import Undecidable
from ..._rules.errors import ArgumentError, ArgumentTypeError, ShapeError
from ..special_tensors import SpecialTensor

Names: TypeAlias = tuple[str | None, ...]

NAMED = Table("named", "call rename(None) first")


class Named(SpecialTensor):
    __slots__ = ()
    _table = NAMED

    @classmethod
    def _store(cls, target: Tensor, result: Tensor, *, reshapes: bool) -> None:
        names = names_of(result) if reshapes else unify(names_of(target), names_of(result))
        if reshapes:
            update_view(lambda _: unnamed(result), target)
        else:
            overwrite(target, result)
        set_names(target, names)

    def _fields(self) -> dict[str, Any]:
        return {"values": unnamed(self).detach(), "names": names_of(self)}

    @classmethod
    def _from_fields(cls, **fields: Any) -> Tensor:
        return Tensor.rename_(fields["values"].detach(), fields["names"])

    def __repr__(self) -> str:
        return f"{dense_repr(self)[:-1]}, names={names_of(self)})"


def names_of(tensor: Tensor) -> Names:
    names: Names = tensor._parts if isinstance(tensor, Named) else (None,) * tensor.ndim
    return names


def checked_names(names: Sequence[Any], rank: int) -> Names:
    if len(names) != rank:
        raise ShapeError(f"{len(names)} names do not fit {rank} dimensions")
    for axis, name in enumerate(names):
        if name is not None and not isinstance(name, str):
            raise ArgumentTypeError(f"a name must be a str or None, not {type(name).__name__}")
        if name is not None and not name.isidentifier():
            raise ArgumentError(f"a name must be an identifier, not {name!r}")
        if name is not None and name in names[:axis]:
            raise ArgumentError(f"the name {name!r} is repeated in {tuple(names)}")
    return tuple(names)


def set_names(tensor: Tensor, names: Sequence[str | None]) -> Tensor:
    """Names a dense or named tensor itself. The checker's tensors never have names."""
    names = checked_names(names, tensor.ndim)
    if isinstance(tensor, Special):
        tensor._settle()
    if not local.mode.symbolic:
        dense = class_for(declared_class(type(tensor)) or Tensor, tensor._spec)
        tensor.__class__, tensor._parts = Named._class_over(dense) if any(names) else dense, names
    return tensor


def unnamed(tensor: Tensor) -> Tensor:
    """A view without names. It shares the tensor's node, so it is only for use within one operator."""
    if not isinstance(tensor, Named):
        return tensor
    node = node_of(tensor)
    view = wrap_view(tensor._data, tensor._spec, tensor)
    view._node = node
    return view


def renamed(tensor: Tensor, names: Sequence[str | None]) -> Tensor:
    return set_names(unnamed(tensor)[...], names)


def axis_named(name: str, names: Names) -> int:
    if local.mode.symbolic:
        raise Undecidable
    if name not in names:
        raise ArgumentError(f"no dimension is named {name!r}; the names are {names}")
    return names.index(name)


def unify(first: Names, second: Names) -> Names:
    """The names of two broadcast tensors. Lined up from the right, names must agree or be None."""
    rank = max(len(first), len(second))
    pairs = list(zip(*((None,) * (rank - len(each)) + each for each in (first, second))))
    result = tuple(a or b for a, b in pairs)
    for a, b in pairs:
        if a and b and a != b:
            raise ShapeError(f"the names {first} and {second} clash: {a!r} meets {b!r}")
        if (a or b) and result.count(a or b) > 1:
            raise ShapeError(
                f"the names {first} and {second} have {a or b!r} at different places; use align_as()"
            )
    return result
