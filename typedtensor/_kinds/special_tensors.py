"""What sparse, quantized, nested and named tensors do alike: indexing, copying, pickling and printing."""

from __future__ import annotations

import copy
from functools import cache
from typing import Any, Self, SupportsIndex

from .._core.dispatch.kinds import KINDS, Special
from .._core.dispatch.specialise import function_for
from .._core.tensor.base import Tensor
from .._core.tensor.hierarchy import declared_class
from .._ops.indexing.subscript import _get
from .._ops.tensor.copying import _finished, _set_state
from .._rules.errors import AutogradError
from .._rules.shapes import show


def _rebuild(kind: str, fields: dict[str, Any], cls: type[Tensor] | None, requires_grad: bool) -> Tensor:
    return _finished(KINDS[kind]._from_fields(**fields), cls, requires_grad)


@cache
def _combined(kind: type[Special], dense: type[Tensor]) -> type[Special]:
    namespace = {"__slots__": (), "__module__": dense.__module__, "_declared": declared_class(dense)}
    return type(
        dense.__name__, (kind, dense), namespace | _binary_operators() | {"__hash__": Tensor.__hash__}
    )


@cache
def _binary_operators() -> dict[str, Any]:
    """The dense ones take their own side on trust, so each kind has these in their place."""
    entries = {name: getattr(getattr(Tensor, name), "_entry_point", None) for name in dir(Tensor)}
    return {
        name: function_for(each.but(trusts_own=False), name, None)
        for name, each in entries.items()
        if each and each.infix
    }


class SpecialTensor(Special):
    """Replaces the methods that do not go through an entry point."""

    __slots__ = ()

    @classmethod
    def _class_over(cls, dense: type[Tensor]) -> type[Self]:
        combined: type[Self] = _combined(cls._kind, dense)  # type: ignore[arg-type, assignment]
        return combined

    def __getitem__(self, index: Any, /) -> Any:
        return _get(self, index)

    @property
    def data(self) -> Any:
        return self.detach()

    @data.setter
    def data(self, new_data: Tensor) -> None:
        self.shallow_copy_data(new_data)

    def _recipe(self) -> tuple[str, dict[str, Any], type[Tensor] | None, bool]:
        return self._table.adjective, self._fields(), declared_class(type(self)), self.requires_grad

    def __reduce_ex__(self, protocol: SupportsIndex) -> tuple[Any, ...]:
        return _rebuild, self._recipe(), self.__getstate__()

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        if not self.is_leaf:
            raise AutogradError("only a leaf can be deep-copied; use detach() or clone()")
        memo[id(self)] = result = _rebuild(*copy.deepcopy(self._recipe(), memo))
        if self._grad is not None:
            result._grad = self._grad.detach().clone()
        return _set_state(result, copy.deepcopy(self.__getstate__(), memo))

    def _shown(self) -> dict[str, Any]:
        return self._fields()

    def __repr__(self) -> str:
        shown = {name: each for name, each in self._shown().items() if each is not None}
        if self.requires_grad:
            shown |= {"requires_grad": True} if self.grad_fn is None else {"grad_fn": self.grad_fn}
        lines = [
            f"    {name}={each!r},".replace("\n", "\n" + " " * (len(name) + 5))
            for name, each in shown.items()
        ]
        return "\n".join([f"{type(self).__name__}{show(self._spec.shape)}(", *lines, ")"])

    def __format__(self, format_spec: str) -> str:
        return format(self.item(), format_spec) if format_spec else repr(self)
