"""A tensor's elements as Python values, and the protocols of numbers and sequences."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..._backends.devices import backend_of
from ..._core.dispatch.declare import BOTH, EVERYDAY, METHOD, composite
from ..._core.modes import local
from ..._core.tensor.base import Operand, Tensor
from ..._rules.branching import Undecidable
from ..._rules.dtypes import complex32, widened
from ..._rules.errors import ArgumentTypeError, RangeError, ShapeError
from ..._rules.promotion import is_inexact
from ..._rules.shapes import at_most, numel
from ..._rules.unknown import Unknown


def host_array(input: Tensor) -> np.ndarray[Any, Any]:
    """The elements in the host's memory, shared if they are there already."""
    if local.mode.symbolic:
        raise Undecidable
    return backend_of(input.device).to_host(input._data)


def host_values(input: Tensor) -> np.ndarray[Any, Any]:
    """`host_array` in a dtype of NumPy's own."""
    return host_array(input).astype(widened(input.dtype)._numpy, copy=False)


def _may_be_one_number(input: Tensor) -> bool:
    count = numel(input._spec.shape)
    return count == 1 if type(count) is int else at_most(count, 1)


@composite(METHOD)
def item(input: Tensor) -> Any:
    """The only element, as a Python number.

    The tensor may have any rank, but only one element. The number has no history, so it suits logging.

    >>> tt.tensor([1.0, 2.0]).sum().item()
    3.0
    """
    data = input._data
    if type(data) is np.ndarray and data.size == 1 and input._spec.dtype is not complex32:
        return data.item()
    if not _may_be_one_number(input):
        raise ShapeError(f"a tensor of {numel(input.shape)} elements is not one number")
    if local.mode.symbolic:
        return Unknown((bool, int, float, complex)[input.dtype._kind])
    return host_values(input).item()


@composite(METHOD)
def tolist(input: Tensor) -> Any:
    """The elements as nested lists of Python numbers.

    A 0D tensor gives a bare number.

    >>> tt.arange(4).view(2, 2).tolist()
    [[0, 1], [2, 3]]
    """
    return host_values(input).tolist()


@composite(BOTH, "is_nonzero")
def is_nonzero(input: Tensor) -> bool:
    """Whether the only element is not zero."""
    if not _may_be_one_number(input):
        raise ShapeError(f"the truth of {numel(input.shape)} elements is ambiguous; use any() or all()")
    return bool(item(input))


@composite(names="Tensor.__bool__")
def __bool__(input: Tensor) -> bool:
    return is_nonzero(input)


def _real_item(input: Tensor) -> Any:
    value = item(input)
    if not isinstance(value, complex):
        return value
    if complex(value).imag:
        raise RangeError(f"{value} is not a real number")
    return value.real


@composite(names="Tensor.__int__")
def __int__(input: Tensor) -> int:
    value = _real_item(input)
    try:
        return int(value)
    except (ValueError, OverflowError):
        raise RangeError(f"{value} is not an integer") from None


@composite(names="Tensor.__float__")
def __float__(input: Tensor) -> float:
    return float(_real_item(input))


@composite(names="Tensor.__complex__")
def __complex__(input: Tensor) -> complex:
    return complex(item(input))


@composite(names="Tensor.__index__")
def __index__(input: Tensor) -> int:
    if is_inexact(input.dtype) or not _may_be_one_number(input):
        raise ArgumentTypeError("only an integer tensor of one element is an index")
    return int(item(input))


@composite(names="Tensor.__len__")
def __len__(input: Tensor) -> int:
    if not input._spec.ndim:
        raise ArgumentTypeError("a 0D tensor has no length")
    return input._spec.shape[0]


@composite(names="Tensor.__iter__")
def __iter__(input: Tensor) -> Iterator[Tensor]:
    if not input.ndim:
        raise ArgumentTypeError("a 0D tensor cannot be iterated over")
    if input.requires_grad and local.mode.grad:
        # Selecting row by row would give each row a gradient as large as the whole.
        return iter(input.unbind(0))
    return (input.select(0, position) for position in range(input.shape[0]))


@composite(EVERYDAY, names="Tensor.__reversed__")
def __reversed__(input: Tensor) -> Tensor:
    return input.flip(0) if input.ndim else input


@composite(names="Tensor.__contains__")
def __contains__(input: Tensor, element: Operand) -> bool:
    return bool((input == element).any())
