"""What a primitive's rule returns: the result's type, and how to compute it and its gradient."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, NoReturn, TypeAlias

from ..._backends.backend import Backend
from ..._backends.devices import Device
from ..._backends.tiles import Merge
from ..._rules.dtypes import DType
from ..._rules.errors import UnsupportedError


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Prepared:
    """A kernel that sets up once for each step: `make(xp)` returns a function of the arrays alone."""

    make: Callable[[Backend], Callable[..., Any]]
    # Promises what a ufunc does, so that it is not checked: a new array, in the operands' dtype, that is
    # contiguous unless the plan keeps its order.
    exact: bool = False


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Tiling:
    """Says that a kernel gives the right part of the result for any tile of its broadcast operands.

    A large job then runs in tiles, which spares converted operands, copies of overlaps and temporaries.
    """

    # The axes that the kernel works along.
    axes: Sequence[int] = ()
    # For a reduction that can take its lines in pieces, what merges their results.
    merge: Merge | None = None
    # About how many times an operand's size the kernel's own temporaries take.
    temporaries: int = 0


EACH_ELEMENT = Tiling()

# `kernel(xp, *arrays)` takes one argument for each parameter that can hold tensors, in order.
# A string names a ufunc of `xp` that gives the result as it is.
Kernel: TypeAlias = Callable[..., Any] | Prepared | str

# `gradient(grad, ...)` names what it needs saved: operands by their parameter names, and `result`.
# A mapping has one function for each differentiable operand. A lone function returns the first operand's
# gradient or a tuple with one for each operand, and may take `needs`, which says which are wanted.
# Autograd undoes broadcasting and promotion.
Gradient: TypeAlias = Callable[..., Any] | Mapping[str, Callable[..., Any]]


def refused_gradient(operator: str) -> Gradient:
    """For a result that depends on its operands, whose gradient would otherwise be zero in silence."""

    def refuse(grad: Any) -> NoReturn:
        raise UnsupportedError(f"{operator} has no gradient; detach() its operands")

    return refuse


@dataclass(slots=True, eq=False, repr=False)
class Plan:
    """One result. A size that depends on the data is `unknown_size()`."""

    shape: Sequence[int]
    dtype: DType
    kernel: Kernel
    gradient: Gradient | None = None
    _: KW_ONLY
    # Converts every operand, numbers too, to an array of this dtype before the kernel runs.
    operands: DType | None = None
    # Hands halves to the kernel in single precision. A kernel that only moves elements turns this off.
    widen: bool = True
    # Whether the kernel returns a view of its first operand.
    view: bool | Literal["if possible"] = False
    # Keeps the memory order that the kernel chose, where otherwise the result is made contiguous.
    keep_order: bool = False
    # Where the result lives, if not with the operands.
    device: Device | None = None
    tiling: Tiling | None = None


@dataclass(slots=True, eq=False, repr=False)
class Plans:
    """Several results from one kernel. The gradient gets `grad` and `result` as tuples.

    In `grad`, an unused result has zeros, and one that is not floating or complex has None.
    """

    results: Sequence[tuple[Sequence[int], DType]]
    kernel: Callable[..., Any]
    gradient: Gradient | None = None
    _: KW_ONLY
    operands: DType | None = None
    widen: bool = True
    keep_order: bool = False
    device: Device | None = None
    # The positions of floating results that have no gradient.
    constant: Sequence[int] = ()
    tiling: Tiling | None = None
