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


def is_integer(value: object) -> bool:
    """Whether `value` can be a size: an `int`, a NumPy integer, or an integer array or tensor of no axes."""
    if hasattr(value, "dtype"):
        return getattr(value, "ndim", None) == 0 and "int" in str(value.dtype).rpartition(".")[2]
    return hasattr(type(value), "__index__") and not isinstance(value, bool)


if TYPE_CHECKING:
    Dim = TypeAliasType("Dim", int, type_params=(Value,))
else:

    class _AnyInteger(type):
        def __instancecheck__(cls, value: object) -> bool:
            return is_integer(value)

    # beartype would read an alias as a bare `int`. The run-time checks make this class subscriptable.
    class Dim(metaclass=_AnyInteger):
        """An `int` whose value is a size: `Dim[D]`."""
