"""The names that users write sizes with in annotations."""

from __future__ import annotations

from typing import TYPE_CHECKING, Generic, TypeVar

from typing_extensions import TypeAliasType

Left_co = TypeVar("Left_co", covariant=True)
Right_co = TypeVar("Right_co", covariant=True)
Value = TypeVar("Value")


class Add(Generic[Left_co, Right_co]):
    """The sum of two sizes: `Add[T, Literal[1]]`.

    >>> from typing import Literal, TypeVar
    >>> T = TypeVar("T")
    >>> @tt.checked
    ... def extend(x: tt.FloatTensor1D[T]) -> tt.FloatTensor1D[tt.Add[T, Literal[1]]]:
    ...     return F.pad(x, (1, 0))
    >>> extend(tt.ones(3)).shape
    typedtensor.Size([4])
    """


class Sub(Generic[Left_co, Right_co]):
    """The difference of two sizes: `Sub[T, Literal[1]]`.

    >>> from typing import Literal, TypeVar
    >>> T = TypeVar("T")
    >>> @tt.checked
    ... def steps(x: tt.FloatTensor1D[T]) -> tt.FloatTensor1D[tt.Sub[T, Literal[1]]]:
    ...     return x[1:] - x[:-1]
    >>> steps(tt.ones(3)).shape
    typedtensor.Size([2])
    """


class Mul(Generic[Left_co, Right_co]):
    """The product of two sizes: `Mul[Literal[4], D]`.

    >>> from typing import TypeVar
    >>> H, W = TypeVar("H"), TypeVar("W")
    >>> @tt.checked
    ... def pixels(image: tt.FloatTensor2D[H, W]) -> tt.FloatTensor1D[tt.Mul[H, W]]:
    ...     return image.flatten()
    >>> pixels(tt.ones(3, 4)).shape
    typedtensor.Size([12])
    """


class Div(Generic[Left_co, Right_co]):
    """The floor quotient of two sizes: `Div[D, H]`.

    >>> from typing import Literal, TypeVar
    >>> D = TypeVar("D")
    >>> @tt.checked
    ... def gate(x: tt.FloatTensor1D[D]) -> tt.FloatTensor1D[tt.Div[D, Literal[2]]]:
    ...     return F.glu(x)
    >>> gate(tt.ones(6)).shape
    typedtensor.Size([3])
    """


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
        """An `int` whose value is a size: `Dim[D]`.

        It ties an argument to the sizes of tensors.

        >>> from typing import TypeVar
        >>> N = TypeVar("N")
        >>> @tt.checked
        ... def causal_mask(length: tt.Dim[N]) -> tt.BoolTensor2D[N, N]:
        ...     return tt.ones(length, length, dtype=tt.bool).tril()
        >>> causal_mask(3).shape
        typedtensor.Size([3, 3])
        """
