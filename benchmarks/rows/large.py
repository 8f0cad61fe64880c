"""Operators on tensors so large that only the kernel and any extra copy count."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

import typedtensor as tt

from ..measure import Case, peak_bytes, row, timer

# Ours, and the same in NumPy.
STATEMENTS = {
    "a + b": "a + b",
    "a * 2.0": "a * 2.0",
    "a > b": "a > b",
    "a.exp()": "np.exp(a)",
    "a.add_(b)": "np.add(a, b, out=a)",
    "a.sum()": "a.sum()",
    "a.mean(0)": "a.mean(0)",
    "a.amax(1)": "a.max(1)",
    "a @ w": "a @ w",
}


@row("large", "NumPy", goal=1.05, summary=max)
def large() -> Iterator[Case]:
    """Pointwise operators, reductions and matmul on 10 million elements, the slowest of them."""
    random = np.random.default_rng(0)
    shapes = {"a": (10_000, 1000), "b": (10_000, 1000), "w": (1000, 64)}
    arrays = {name: random.random(shape, np.float32) for name, shape in shapes.items()}
    tensors = {name: tt.from_numpy(array) for name, array in arrays.items()}
    for statement, equivalent in STATEMENTS.items():
        ours, theirs = timer(statement, **tensors), timer(equivalent, np=np, **arrays)
        ours(1)
        extra = (peak_bytes(ours) - peak_bytes(theirs)) / 1e6
        yield Case(statement, ours, theirs, f"{extra:+.1f} MB at peak")
