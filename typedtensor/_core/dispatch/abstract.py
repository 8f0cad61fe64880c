"""Runs the library for the checker, on tensors that have a dtype, symbolic sizes and no data."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeVar

from ..._backends.devices import META
from ..._rules.branching import explore
from ..._rules.dtypes import DType
from .. import modes
from ..tensor.base import Tensor, wrap
from ..tensor.spec import Spec

T = TypeVar("T")


def abstract_tensor(shape: Sequence[int], dtype: DType) -> Tensor:
    return wrap(None, Spec(tuple(shape), dtype, META, inference=False))


def evaluate(call: Callable[[], T]) -> list[T]:
    """The result of `call` on each way through it. Raises a `TensorError` only if every way fails.

    `call` may run many times, so it builds its own tensors. It raises `Undecidable` if it needs a value.
    """
    with modes.using(symbolic=True, device=META, grad=False, inference=False, autocast=None):
        return explore(call)
