"""The names that users write sizes with in annotations."""

from __future__ import annotations

from typing import TYPE_CHECKING, Generic, TypeVar

from typing_extensions import TypeAliasType

Left_co = TypeVar("Left_co", covariant=True)
Right_co = TypeVar("Right_co", covariant=True)
Value = TypeVar("Value")


class Add(Generic[Left_co, Right_co]):
    """The sum of two sizes: `Add[T, Literal[1]]`."""


class Sub(Generic[Left_co, Right_co]):
    """The difference of two sizes: `Sub[T, Literal[1]]`."""


class Mul(Generic[Left_co, Right_co]):
    """The product of two sizes: `Mul[Literal[4], D]`."""


class Div(Generic[Left_co, Right_co]):
    """The floor quotient of two sizes: `Div[D, H]`."""


if TYPE_CHECKING:
    Dim = TypeAliasType("Dim", int, type_params=(Value,))
else:

    class _AnyInteger(type):
        def __instancecheck__(cls, value: object) -> bool:
            return isinstance(value, int)

    # beartype would read an alias as a bare `int`. The run-time checks make this class subscriptable.
    class Dim(metaclass=_AnyInteger):
        """An `int` whose value is a size: `Dim[D]`."""
