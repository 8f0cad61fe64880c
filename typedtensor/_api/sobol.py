"""Sobol sequences, which fill the unit cube more evenly than random points."""

from __future__ import annotations

import importlib
from typing import Self

import numpy as np

from .._core.dispatch.arguments import converter
from .._core.dispatch.declare import public
from .._core.dispatch.mutation import write_out
from .._core.tensor.base import Tensor
from .._ops.creation.from_data import as_tensor
from .._ops.random.generator import Generator, rng_of
from .._rules.dtypes import DTypeLike, default_dtype, parse_dtype
from .._rules.errors import ArgumentError
from .._rules.promotion import FLOATING

_as_dimension = converter("dimension", int)
_as_count = converter("the number of points", int)


@public("quasirandom.SobolEngine")
class SobolEngine:
    """Draws the points of a Sobol sequence in order. A scrambled one is random, and as even.

    `draw(n)` gives [n, dimension], from 0 up to 1.

    >>> tt.quasirandom.SobolEngine(2).draw(3)
    FloatTensor2D[3, 2]([[0.0000, 0.0000],
                         [0.5000, 0.5000],
                         [0.7500, 0.2500]])
    """

    MAXBIT = 30
    MAXDIM = 21201

    def __init__(self, dimension: int, scramble: bool = False, seed: int | None = None) -> None:
        # With an import statement, mypy would read SciPy and matplotlib for every user.
        qmc = importlib.import_module("scipy.stats.qmc")
        self.dimension: int = _as_dimension(dimension)
        self.scramble, self.seed = scramble, seed
        if not 1 <= self.dimension <= self.MAXDIM:
            raise ArgumentError(f"dimension must be from 1 to {self.MAXDIM}, not {dimension}")
        source = None if seed is None else Generator().manual_seed(seed)
        rng = np.random.default_rng(rng_of(source).integers(1 << 63) if scramble else 0)
        self._engine = qmc.Sobol(self.dimension, scramble=bool(scramble), bits=self.MAXBIT, rng=rng)

    @property
    def num_generated(self) -> int:
        """The number of points drawn or skipped."""
        return int(self._engine.num_generated)

    def _available(self, n: int) -> int:
        count: int = _as_count(n)
        left = 2**self.MAXBIT - self.num_generated
        if not 0 <= count <= left:
            raise ArgumentError(f"the number of points must be from 0 to {left}, not {count}")
        return count

    def draw(self, n: int = 1, out: Tensor | None = None, dtype: DTypeLike | None = None) -> Tensor:
        """The next `n` points, one row each."""
        chosen = FLOATING.require(default_dtype() if dtype is None else parse_dtype(dtype), "dtype")
        count = self._available(n)
        # SciPy warns of a first draw that is not a power of 2, which one point is.
        parts = [self._engine.random(part) for part in (min(count, 1), count - 1) if part > 0]
        points = as_tensor(np.concatenate([np.empty((0, self.dimension)), *parts]), chosen)
        return points if out is None else write_out(points, out)

    def draw_base2(self, m: int, out: Tensor | None = None, dtype: DTypeLike | None = None) -> Tensor:
        """The next `2**m` points, which must bring the total to a power of 2."""
        if not 0 <= _as_count(m) <= self.MAXBIT or (self.num_generated + 2**m).bit_count() != 1:
            raise ArgumentError(f"{self.num_generated} points and 2**{m} more are not a power of 2; use draw")
        return self.draw(2**m, out, dtype)

    def reset(self) -> Self:
        """Goes back to the first point."""
        self._engine.reset()
        return self

    def fast_forward(self, n: int) -> Self:
        """Skips `n` points."""
        if count := self._available(n):
            self._engine.fast_forward(count)
        return self

    def __repr__(self) -> str:
        return f"SobolEngine(dimension={self.dimension}, scramble={self.scramble}, seed={self.seed})"
