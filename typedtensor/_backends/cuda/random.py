"""Random numbers that are drawn on the GPU."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..backend import Array, Backend

# cuRAND's CURAND_RNG_PSEUDO_PHILOX4_32_10, which is counter-based and so cheap to seed.
_PHILOX = 161
# CuPy's binomial holds the number of trials in 32 bits.
_MOST_TRIALS = (1 << 31) - 1


class DeviceStream(threading.local):
    """The methods of NumPy's `Generator` that samplers use.

    CuPy cannot save the state of a generator, so that stays on the host, and seeds cuRAND for each operator.
    """

    def __init__(self, xp: Backend) -> None:
        self._xp = xp
        self._state: Any = None

    def seeded_from(self, source: np.random.Generator) -> DeviceStream:
        self._source, seed = source, int(source.bit_generator.random_raw())
        if self._state is None:
            self._state = self._xp.random.RandomState(seed, _PHILOX)
        else:
            self._state.seed(seed)
        return self

    def __getattr__(self, name: str) -> Any:
        return getattr(self._state, name)

    def random(self, size: Sequence[int], dtype: Any = np.float64) -> Array:
        return self._state.random_sample(size, dtype)

    def integers(self, low: int, high: int, size: Sequence[int], dtype: Any) -> Array:
        return self._state.randint(low, high, size, dtype)

    def lognormal(self, mean: float, sigma: float, size: Sequence[int]) -> Array:
        return self._xp.exp(self._state.standard_normal(size) * sigma + mean)

    def permutation(self, count: int) -> Array:
        # CuPy's own sorts 32-bit keys, whose ties bias a long permutation.
        return self.random((count,)).argsort()

    def binomial(self, trials: Array, chance: Array, size: Sequence[int]) -> Array:
        if (trials > _MOST_TRIALS).any():
            return self._xp.on_host(self._source.binomial, trials, chance, size)
        return self._state.binomial(trials, chance, size)
