"""The values of small tensors, with which programs compute sizes. They are worked out only if asked for."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Final

import numpy as np

from typedtensor._backends.devices import CPU, Device
from typedtensor._core import modes
from typedtensor._core.tensor.base import Tensor
from typedtensor._rules.errors import ShapeError
from typedtensor.nn import Embedding

from ..core.forgetting import forget_data
from ..core.state import LIBRARY_STEPS, run
from ..core.values import MISSING

MAX_ELEMENTS: Final = 2048
_MAX_OPERATIONS: Final = 64

# The operators whose results follow from their arguments, at a cost that follows from their sizes.
_EXACT: Final = frozenset(
    """tensor as_tensor new_tensor arange linspace zeros ones full add radd sub rsub mul rmul div truediv
    rtruediv floordiv rfloordiv floor_divide mod remainder pow rpow neg abs sqrt exp log log2 log10 floor ceil
    round trunc clamp clip minimum maximum min max amin amax sum prod mean cumsum cumprod all any eq ne lt le
    gt ge and or invert to long int float double bool clone detach contiguous getitem select split chunk
    unbind view reshape flatten squeeze unsqueeze flip cat concatenate stack where
    t transpose permute repeat""".split()  # noqa: SIM905
)


@dataclass(eq=False)
class Recipe:
    # Keeps the tensor's id from being used again.
    tensor: Tensor
    make: Callable[[], Any]
    parts: list[Recipe]
    cost: int
    is_spoilt: bool = False

    def spoil(self) -> None:
        """It may share memory with any tensor that it was made from."""
        run.events += not self.is_spoilt
        self.is_spoilt = True
        for part in self.parts:
            part.spoil()

    def is_good(self) -> bool:
        return not self.is_spoilt and all(part.is_good() for part in self.parts)


def _real(value: Any) -> Any:
    if isinstance(value, Tensor):
        return run.recipes[id(value)].make()
    if isinstance(value, (list, tuple)):
        return (list if isinstance(value, list) else tuple)(map(_real, value))
    return CPU if isinstance(value, Device) else value


def _is_small(tensor: Any) -> bool:
    if not isinstance(tensor, Tensor) or any(type(size) is not int for size in tensor.shape):
        return False
    return max((tensor.shape.numel(), *tensor.shape)) <= MAX_ELEMENTS


def remember(
    name: str,
    result: Any,
    given: Sequence[Tensor],
    function: Any,
    arguments: Any,
    keywords: Mapping[str, Any],
) -> None:
    """Notes how `result` is made. `function` is None if a number that went into it is not known."""
    parts = [run.recipes[id(each)] for each in given if id(each) in run.recipes]
    if name not in _EXACT or "out" in keywords:
        for part in parts:
            part.spoil()
        return
    cost = 1 + sum(part.cost for part in parts)
    is_known = len(parts) == len(given) and cost <= _MAX_OPERATIONS and function is not None

    def make(place: int | None) -> Any:
        made = function(*_real(arguments), **{key: _real(value) for key, value in keywords.items()})
        return made if place is None else made[place]

    for place, tensor in enumerate(result) if isinstance(result, tuple) else [(None, result)]:
        if is_known and _is_small(tensor):
            run.recipes.setdefault(id(tensor), Recipe(tensor, partial(make, place), parts, cost))
        elif parts and isinstance(tensor, Tensor) and tensor._base is not None:
            for each in given:
                forget_data(each)


def values_of(tensor: Any) -> Any:
    """The elements as Python numbers in nested lists, or `MISSING`."""
    recipe = run.recipes.get(id(tensor))
    if recipe is None or not recipe.is_good():
        return MISSING
    run.events += 1
    run.spend(LIBRARY_STEPS * recipe.cost)
    with modes.using(symbolic=False, device=CPU, autocast=None):
        try:
            return recipe.make().tolist()
        except (RuntimeError, ArithmeticError):
            return MISSING


def beyond_table(first: Any = None, second: Any = None, *others: Any) -> ShapeError | None:
    """Positions that are counted out, as by `arange`, may be more than a table has."""
    indices, table = (second, first.weight) if isinstance(first, Embedding) else (first, second)
    rows = table.shape[0] if isinstance(table, Tensor) else None
    if type(rows) is not int or (values := values_of(indices)) is MISSING:
        return None
    largest = np.max(values, initial=0)
    return (
        ShapeError(f"index {largest} is out of range for a table of {rows} rows")
        if largest >= rows > 0
        else None
    )
