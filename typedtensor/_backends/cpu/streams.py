"""Large draws in single precision, each element of which is a function of one key and its position.

So any thread can draw any part, and the result is the same with or without compiled kernels.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..backend import Array, Backend
from ..formulas.fusing import evaluate

# Draws of fewer elements than this come from the generator itself.
BULK = 1 << 14
_ROW = 1 << 10


def _unit(xp: Backend, key: Array, rows: Array, columns: Array) -> Array:
    return (xp.random_bits(key, rows + columns) & 0xFFFFFF).astype(np.float32) * 2.0**-24


def _below(xp: Backend, key: Array, rows: Array, columns: Array, chance: float) -> Array:
    return _unit(xp, key, rows, columns) < chance


def _normal(xp: Backend, key: Array, rows: Array, columns: Array) -> Array:
    """Box and Muller's transform."""
    tail = ((xp.random_bits(~key, rows + columns) & 0x7FFFFFFF).astype(np.float32) + 0.5) * 2.0**-31
    return xp.sqrt(xp.log(tail) * -2) * xp.cos(_unit(xp, key, rows, columns) * math.tau)


class BulkStream:
    """A generator whose commonest draws are formulas."""

    def __init__(self, xp: Backend, source: np.random.Generator) -> None:
        self._xp, self._source = xp, source

    def __getattr__(self, name: str) -> Any:
        return getattr(self._source, name)

    def _drawn(
        self, formula: Callable[..., Array], size: Sequence[int], dtype: Any, *parameters: float
    ) -> Array:
        result = np.empty(size, dtype)
        key, flat = np.asarray(self._source.integers(1 << 63)), result.reshape(-1)
        whole = flat.size - flat.size % _ROW
        for start, part in ((0, flat[:whole].reshape(-1, _ROW)), (whole, flat[whole:][None])):
            if part.size:
                rows = np.arange(start, start + part.size, _ROW)[:, None]
                evaluate(self._xp, formula, (key, rows, np.arange(part.shape[1]), *parameters), (part,))
        return result

    def random(self, size: Sequence[int], dtype: Any = np.float64) -> Array:
        return self._drawn(_unit, size, dtype) if dtype == np.float32 else self._source.random(size, dtype)

    def standard_normal(self, size: Sequence[int], dtype: Any = np.float64) -> Array:
        return (
            self._drawn(_normal, size, dtype)
            if dtype == np.float32
            else self._source.standard_normal(size, dtype)
        )

    def below(self, size: Sequence[int], chance: float) -> Array:
        """`random(size, float32) < chance`."""
        return self._drawn(_below, size, bool, chance)


def random_bits(key: Array, positions: Array) -> Array:
    """SplitMix64, as the compiled kernels have it."""
    mixed = key.astype(np.uint64) + positions.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed ^= mixed >> np.uint64(shift)
        mixed *= np.uint64(factor)
    return (mixed >> np.uint64(32)).astype(np.int32)
