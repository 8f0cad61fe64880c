"""Reads numbers and nested sequences, one level at a time so that each is a few passes at C speed."""

from __future__ import annotations

import math
import numbers
from collections.abc import Sequence
from functools import reduce
from itertools import chain
from typing import Any

import numpy as np

from ..._backends.devices import CPU, backend_of
from ..._core.modes import local
from ..._core.tensor.base import Tensor
from ..._rules.dtypes import DType, Kind, default_dtype, float64, from_numpy_dtype, widened
from ..._rules.errors import ArgumentTypeError, OutOfMemoryError, ShapeError
from ..._rules.promotion import is_inexact, promote_types, scalar_dtype
from ..._rules.shapes import MAX_RANK, at_most, numel, show
from .filled import zeros
from .fitting import bounds, overflow, require_elements_fit

_PLAIN = frozenset({bool, int, float, complex})
_ABSTRACT: tuple[tuple[type, type], ...] = (
    (numbers.Integral, int),
    (numbers.Real, float),
    (numbers.Complex, complex),
)
# With more elements than this, memory is asked for first: rows that repeat can describe more than there is.
_LARGE = 1 << 24


def _is_nested(item: object) -> bool:
    if type(item) in _PLAIN or type(item) is list:
        return type(item) is list
    if isinstance(item, np.ndarray):
        return item.ndim > 0
    return isinstance(item, Sequence) and not isinstance(item, (str, bytes))


def _shape_of_first(data: Any) -> tuple[int, ...]:
    shape: list[int] = []
    while _is_nested(data):
        if len(shape) == MAX_RANK:
            raise ShapeError(f"the data contains itself, or is nested more than {MAX_RANK} deep")
        if isinstance(data, np.ndarray):
            return (*shape, *data.shape)
        try:
            shape.append(len(data))
        except OverflowError:
            raise OutOfMemoryError("the data is too long for any memory") from None
        if not shape[-1]:
            break
        data = data[0]
    return tuple(shape)


def _ragged(axis: int, expected: str, found: Any) -> ShapeError:
    described = f"a sequence of length {len(found)}" if _is_nested(found) else type(found).__name__
    return ShapeError(f"the data is ragged: at depth {axis} it has {expected}, and also {described}")


class Nested:
    """The shape of some data, the dtype that it implies, and its elements in order."""

    def __init__(self, data: object) -> None:
        self.shape = _shape_of_first(data)
        reach = math.prod(size or 1 for size in self.shape)
        if reach > _LARGE and not local.mode.symbolic:
            zeros((reach,), dtype=float64, device=CPU)
        self._dtypes: dict[DType, None] = {}
        self._blocks: list[np.ndarray[Any, Any]] = []
        self._numbers: list[Any] = []
        self._read([data])
        self.dtype = reduce(promote_types, self._dtypes or [default_dtype()])

    def _read(self, level: list[Any]) -> None:
        for axis, size in enumerate(self.shape):
            kinds = set(map(type, level))
            if kinds == {np.ndarray} and {each.shape for each in level} == {self.shape[axis:]}:
                self._dtypes = dict.fromkeys(map(from_numpy_dtype, {each.dtype for each in level}))
                self._blocks = level
                return
            if not (kinds <= {list, tuple} and set(map(len, level)) <= {size}):
                for item in level:
                    if not _is_nested(item) or len(item) != size:
                        raise _ragged(axis, f"a sequence of length {size}", item)
            level = level[0] if len(level) == 1 and kinds == {list} else list(chain.from_iterable(level))
        kinds = set(map(type, level))
        if kinds <= _PLAIN:
            self._dtypes = dict.fromkeys(scalar_dtype(kind()) for kind in kinds)
            self._numbers = level
        else:
            self._numbers = [self._number(item) for item in level]

    def _number(self, item: object) -> Any:
        """One element as a Python number, whose dtype is noted."""
        if _is_nested(item):
            raise _ragged(len(self.shape), "a number", item)
        if isinstance(item, Tensor):
            count = numel(item.shape)
            if not (at_most(count, 1) and at_most(1, count)):
                raise ShapeError(
                    f"a tensor in the data must be one number, not {show(item.shape)}; use stack"
                )
            self._dtypes[item.dtype] = None
            return item.item()
        if isinstance(item, (np.generic, np.ndarray)):
            dtype = from_numpy_dtype(item.dtype)
            self._dtypes[dtype] = None
            return item.astype(widened(dtype)._numpy).item()
        if not isinstance(item, (int, float, complex)):
            kind = next((kind for abstract, kind in _ABSTRACT if isinstance(item, abstract)), None)
            if kind is None:
                raise ArgumentTypeError(f"the data must consist of numbers, not {type(item).__name__}")
            return self._number(kind(item))
        self._dtypes[scalar_dtype(item)] = None
        return item

    def require_fits(self, dtype: DType) -> None:
        """Refuses a number that is out of range, other than a float that would merely become infinite."""
        least, greatest = bounds(dtype)
        checked = (int, float) if dtype._kind is Kind.INTEGER else (int,)
        if dtype._kind is not Kind.BOOL:
            for number in self._numbers:
                if issubclass(type(number), checked) and not least <= number <= greatest:
                    raise overflow(number, dtype)

    def array(self, dtype: DType) -> np.ndarray[Any, Any]:
        """The elements as `dtype`. Run it under `quiet`."""
        xp, target = backend_of(CPU), dtype._numpy
        if self._blocks:
            blocks = [np.stack(self._blocks)] if len(self._dtypes) == 1 else self._blocks
            for block in blocks:
                require_elements_fit(block, dtype)
            converted = [xp.convert(block, target) for block in blocks]
            flat = converted[0] if len(converted) == 1 else np.stack(converted)
            return np.ascontiguousarray(flat).reshape(self.shape)
        try:
            flat = xp.convert(np.array(self._numbers, widened(dtype)._numpy), target)
        except (OverflowError, ValueError):
            self.require_fits(dtype)
            raise
        rounds_integers = is_inexact(dtype) and any(each._kind is Kind.INTEGER for each in self._dtypes)
        if rounds_integers and not np.isfinite(xp.convert(flat, widened(dtype)._numpy)).all():
            self.require_fits(dtype)
        return np.asarray(flat).reshape(self.shape)
