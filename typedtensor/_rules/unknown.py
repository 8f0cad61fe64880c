"""A number whose value is not known."""

from __future__ import annotations

import itertools
from collections.abc import Hashable
from typing import Any, NoReturn, cast

from .branching import Undecidable, decide

_KINDS = (bool, int, float, complex)
_serials = itertools.count()


class Unknown:
    """Passes `isinstance` for its kind of number. Arithmetic stays unknown, and a comparison branches."""

    __slots__ = ("kind", "serial")

    def __init__(self, kind: type = int) -> None:
        self.kind = kind
        self.serial = next(_serials)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return self.kind

    def __repr__(self) -> str:
        return "?"

    def __format__(self, spec: str) -> str:
        return "?"

    def __hash__(self) -> int:
        return hash((Unknown, self.serial))

    def _combine(self, other: object, least: type = int) -> Any:
        kind = next((kind for kind in _KINDS if isinstance(other, kind)), None)
        if kind is None:
            return NotImplemented
        return Unknown(max(self.kind, kind, least, key=_KINDS.index))

    def _divide(self, other: object) -> Any:
        return self._combine(other, float)

    def _same_kind(self) -> Unknown:
        return Unknown(self.kind)

    def _rounded(self, digits: int | None = None) -> Unknown:
        return Unknown(int if digits is None else self.kind)

    def _needs_value(self) -> NoReturn:
        raise Undecidable

    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = _combine
    __floordiv__ = __rfloordiv__ = __mod__ = __rmod__ = __pow__ = __rpow__ = _combine
    __truediv__ = __rtruediv__ = _divide
    __neg__ = __pos__ = __abs__ = _same_kind
    __floor__ = __ceil__ = __trunc__ = __round__ = _rounded
    __index__ = __int__ = __float__ = __complex__ = _needs_value

    def __eq__(self, other: object) -> bool:
        if self is other:
            return True
        if not isinstance(other, _KINDS):
            return NotImplemented
        return decide(("==", frozenset((self.serial, _identity(other)))))

    def __bool__(self) -> bool:
        return self != 0

    def __lt__(self, other: object) -> bool:
        return _less(self, other)

    def __gt__(self, other: object) -> bool:
        return _less(other, self)

    def __le__(self, other: object) -> bool:
        return not _less(other, self)

    def __ge__(self, other: object) -> bool:
        return not _less(self, other)


def _identity(value: object) -> Hashable:
    return value.serial if type(value) is Unknown else ("value", value)


def _less(left: object, right: object) -> bool:
    if not (isinstance(left, _KINDS) and isinstance(right, _KINDS)):
        raise Undecidable
    return left is not right and decide(("<", _identity(left), _identity(right)))


def unknown_size() -> int:
    """A size that depends on data, or that the checker cannot see."""
    return cast(int, Unknown())


def is_unknown(value: object) -> bool:
    return type(value) is Unknown
