"""Operators on tensors so small that dispatch is all there is to time."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import typedtensor

from ..measure import Case, Timer, rival, row, timer

STATEMENTS = (
    "a + b",
    "a * b",
    "a * 2.0",
    "a @ b",
    "a > b",
    "a.exp()",
    "a.relu()",
    "a.softmax(-1)",
    "a.sum()",
    "a.mean(1)",
    "a.view(2, 8)",
    "a.transpose(0, 1)",
    "a.unsqueeze(0)",
    "a[1]",
    "a[:, 1:3]",
    "lib.cat([a, b])",
)


def _timer(library: Any, statement: str, requires_grad: bool) -> Timer:
    a, b = (library.randn(4, 4, requires_grad=requires_grad) for _ in range(2))
    return timer(statement, lib=library, a=a, b=b)


def _cases(requires_grad: bool) -> Iterator[Case]:
    torch = rival("torch")
    for statement in STATEMENTS:
        yield Case(
            statement, _timer(typedtensor, statement, requires_grad), _timer(torch, statement, requires_grad)
        )


@row("small", "PyTorch", goal=0.8)
def small() -> Iterator[Case]:
    """16 common operators on 4x4 tensors, geometric mean."""
    return _cases(requires_grad=False)


@row("small-grad", "PyTorch", goal=1.0)
def small_grad() -> Iterator[Case]:
    """The same operators on tensors that require grad."""
    return _cases(requires_grad=True)
