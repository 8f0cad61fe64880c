"""Operators that PyTorch runs as one compiled loop, and NumPy as several passes."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import typedtensor as tt

from ..measure import Case, rival, row, timer

STATEMENTS = {
    "softmax, 1024 x 768": "tokens.softmax(-1)",
    "layer norm, 1024 x 768": "F.layer_norm(tokens, (768,), token, token)",
    "layer norm, one token": "F.layer_norm(token, (768,), token, token)",
    "exact GELU, 1024 x 768": "F.gelu(tokens)",
    "ReLU, 1024 x 768": "tokens.relu()",
    "cross-entropy, 1024 x 768": "F.cross_entropy(tokens, words)",
    "cross-entropy, 64 x 10": "F.cross_entropy(logits, digits)",
    "zero_, 4 x 4": "small.zero_()",
    "randn, 4 x 4": "lib.randn(4, 4)",
}


def _names(library: Any) -> dict[str, Any]:
    shapes = {"tokens": (1024, 768), "token": (768,), "logits": (64, 10), "small": (4, 4)}
    return {
        **{name: library.randn(shape) for name, shape in shapes.items()},
        "words": library.randint(768, (1024,)),
        "digits": library.randint(10, (64,)),
        "lib": library,
        "F": library.nn.functional,
    }


@row("operators", "PyTorch", goal=None)
def operators() -> Iterator[Case]:
    """Common operators that take NumPy several calls, geometric mean."""
    ours, theirs = _names(tt), _names(rival("torch"))
    for name, statement in STATEMENTS.items():
        yield Case(name, timer(statement, **ours), timer(statement, **theirs))
