"""The source of random numbers."""

from __future__ import annotations

import numpy as np

from ..._core.declare import public, publish


@public()
class Generator:
    """A stream of random numbers."""

    def __init__(self) -> None:
        self._rng = np.random.default_rng()

    def manual_seed(self, seed: int) -> Generator:
        """Restarts the stream."""
        self._rng = np.random.default_rng(seed)
        return self


default_generator = Generator()
publish("default_generator", default_generator)


def rng_of(generator: Generator | None) -> np.random.Generator:
    return (generator or default_generator)._rng


@public()
def manual_seed(seed: int) -> Generator:
    """Restarts the default stream of random numbers."""
    return default_generator.manual_seed(seed)
